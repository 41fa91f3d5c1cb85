"""`gemm`."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np

from mmaspec.errors import InputError, InputTypeError
from mmaspec.fast.paths import paths_of
from mmaspec.fast.schedule import run_pieces
from mmaspec.formats import F32, Format, Specials, format_named
from mmaspec.matmul.operands import Arrays, batch_of, check_matrices, instruction_for
from mmaspec.matmul.order import positive_integer, read_order
from mmaspec.matmul.summation import Summation
from mmaspec.units.calls import scale_bits, with_places
from mmaspec.units.catalog import ArchLike
from mmaspec.units.defaults import OperandTypes
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import as_array, from_bits, to_bits
from mmaspec.values.recode import Bits, bits_dtype
from mmaspec.values.tensors import like_inputs


def gemm(
    A: Any,
    B: Any,
    C: Any = None,
    *,
    arch: ArchLike,
    instruction: str | None = None,
    type: str | Format | OperandTypes | None = None,
    accumulator: str | Format | None = None,
    output_type: str | Format | None = None,
    scale_a: Any = None,
    scale_b: Any = None,
    sparse: bool = False,
    selected: Any = None,
    split_k: int | Sequence[int] = 1,
    partial_type: str | Format | None = None,
    partial_order: str | Sequence[int] = "ascending",
    promote_every: int | None = None,
    promote_scale_a: Any = None,
    promote_scale_b: Any = None,
    promote_with: str = "fma",
    add_c: str = "first",
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Any:
    """D = A·B + C, with the bits of a kernel that goes along K in the stated order.

    By default that is one ascending chain of instructions, which starts from C. A closed library
    may choose another order, and then gets other bits.

    :param A: (..., M, K). Leading dimensions are batches, and broadcast.
    :param B: (..., K, N). K is padded with +0 to a multiple of the instruction's k.
    :param C: Anything that broadcasts to (..., M, N). Default: +0.
    :param arch: An architecture, product or target; a custom unit; or a unit's file.
    :param instruction: Its name. Default: `default_instruction` for the type.
    :param type: The type of A and B. Default: their dtypes. Integer operands hold values.
    :param accumulator: The type of C and D. Default: f32; f64 for f64; s32 for integers.
    :param output_type: The type that the result is rounded to at the end, to nearest even.
    :param scale_a: Block scales, (..., M, ⌈K/block⌉), which select a block-scaled instruction.
    :param scale_b: Block scales, (..., ⌈K/block⌉, N).
    :param sparse: Use a sparse instruction. A is given whole, with its zeros.
    :param selected: The columns of A's stored values, (..., M, K/2), where zeros leave them open.
        It implies `sparse`.
    :param split_k: How many slices K is cut into, or the length of each.
    :param partial_type: The type in which the slices' results are kept and added.
    :param partial_order: "ascending", "descending", "pairwise", or the slices' numbers in order.
    :param promote_every: After this many elements of K, add the accumulator to an f32 total and
        start it again from +0.
    :param promote_scale_a: f32 scales, (..., M, ⌈K/promote_every⌉). One row may also serve
        `promote_every` rows of A, or all of them.
    :param promote_scale_b: The same for B's columns, (..., ⌈K/promote_every⌉, N).
    :param promote_with: "fma" or "multiply-add": how a scaled accumulator joins the total.
    :param add_c: "first" starts the sum from C. "last" adds C to the finished sum.
    :param threads: Default: OMP_NUM_THREADS, or every CPU. It never changes the result.
    :param executor: Any `concurrent.futures.Executor`, to run the pieces in place of threads.
    :param progress: Called now and then with the multiply-adds done and their total.
    """
    optional = {"C": C, "scale_a": scale_a, "scale_b": scale_b}
    optional |= {"promote_scale_a": promote_scale_a, "promote_scale_b": promote_scale_b}
    given = {"A": A, "B": B} | {key: value for key, value in optional.items() if value is not None}
    arrays = {key: as_array(value, key, -2 if key == "B" else -1) for key, value in given.items()}
    sparse = bool(sparse) or selected is not None
    check_matrices(arrays, sparse)
    _check_scheduling(threads, executor, progress)
    op = instruction_for(arrays, arch, instruction, type, accumulator, sparse)
    order = read_order(
        op,
        arrays["A"].shape[-1],
        split_k=split_k,
        partial_type=partial_type,
        partial_order=partial_order,
        promote_every=promote_every,
        promote_with=promote_with,
        add_c=add_c,
    )
    output = result_format(op, promote_every, output_type)
    bits = _bits(op, arrays, order.c_format)
    if op.sparsity:
        bits["A"] = with_places(op, bits["A"], selected, "A")
    batch = batch_of(op, bits, promote_every)
    task = Summation(op, order, output)
    D = run_pieces(
        task,
        paths_of(op.arithmetic, op.dense.k),
        batch,
        output,
        threads=threads,
        executor=executor,
        progress=progress,
    )
    return like_inputs(from_bits(D, output), *given.values())


def _check_scheduling(threads: object, executor: object, progress: object) -> None:
    if threads is not None:
        positive_integer("threads", threads)
    if executor is not None and not isinstance(executor, Executor):
        raise InputTypeError(
            f"executor must be a concurrent.futures.Executor, not {executor!r}. "
            "A Dask client gives one through client.get_executor()"
        )
    if executor is not None and threads is not None:
        raise InputError("give threads or executor, not both: an executor has its own workers")
    if progress is not None and not callable(progress):
        raise InputTypeError(f"progress must be a function of (done, total), not {progress!r}")


def result_format(
    op: Instruction, promote_every: int | None, output_type: str | Format | None
) -> Format:
    """The format of what `gemm` returns."""
    if output_type is None:
        return op.d_format if promote_every is None else F32
    format = format_named(output_type)
    if op.arithmetic.integer or format.integer:
        if format != op.d_format:
            raise InputError(f"{op.name} gives {op.d_format}, which is never rounded to {format}")
    elif not format.signed or format.specials is Specials.NONE:
        raise InputError(f"output_type must have a sign and a NaN, which {format} has not")
    return format


def _bits(op: Instruction, arrays: Arrays, c_format: Format) -> dict[str, Bits]:
    formats = {"A": op.a_format, "B": op.b_format, "C": c_format}
    formats |= {"promote_scale_a": F32, "promote_scale_b": F32}
    bits = {key: to_bits(arrays[key], formats[key], key) for key in formats if key in arrays}
    bits.setdefault("C", np.zeros((), bits_dtype(c_format)))
    scales = scale_bits(op, arrays.get("scale_a"), arrays.get("scale_b"))
    return bits | dict(zip(("scale_a", "scale_b"), scales, strict=False))
