"""`gemm`."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from itertools import chain, product
from numbers import Real
from typing import Any

import numpy as np

from mmaspec.errors import InputError, InputTypeError
from mmaspec.fast.pieces import Batch
from mmaspec.fast.schedule import Progress
from mmaspec.formats import F32, Format, Specials, format_named
from mmaspec.matmul.engine import Engine
from mmaspec.matmul.epilogue import Numbers
from mmaspec.matmul.operands import Arrays, batch_of, check_matrices, instruction_for
from mmaspec.matmul.order import Order, as_order
from mmaspec.matmul.resident import bits_of
from mmaspec.matmul.route import Route, order_of_options, promotion_step, route_of, scalar_format
from mmaspec.matmul.summation import Summation
from mmaspec.units.calls import scale_bits, with_places
from mmaspec.units.catalog import ArchLike
from mmaspec.units.defaults import OperandTypes
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import as_array, round_to, to_bits
from mmaspec.values.recode import Bits, bits_dtype

MOST_TILES = 1 << 18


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
    order: Order | str | None = None,
    alpha: float = 1,
    beta: float = 1,
    bias: Any = None,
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
    """D = alpha·A·B + beta·C + bias, with the bits of a kernel that sums in the stated order.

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
    :param order: An `Order`, or its text or name. The options from `split_k` to `add_c`, but for
        the scales, are shorthand for one.
    :param alpha: Multiplies the sum in the epilogue. It is rounded to f32, or for f64 to f64.
    :param beta: The same for C. With 0, C is not read.
    :param bias: Anything that broadcasts to (..., M, N), which the epilogue adds.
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
    optional = {"C": C, "bias": bias, "scale_a": scale_a, "scale_b": scale_b}
    optional |= {"promote_scale_a": promote_scale_a, "promote_scale_b": promote_scale_b}
    given = {"A": A, "B": B} | {key: value for key, value in optional.items() if value is not None}
    engine = executor if isinstance(executor, Engine) else Engine(threads, executor)
    arrays = {key: engine.array(x, key, -2 if key == "B" else -1) for key, x in given.items()}
    sparse = bool(sparse) or selected is not None
    check_matrices(arrays, sparse)
    if progress is not None and not callable(progress):
        raise InputTypeError(f"progress must be a function of (done, total), not {progress!r}")
    shorthand = order_of_options(
        split_k=split_k,
        partial_type=partial_type,
        partial_order=partial_order,
        promote_every=promote_every,
        promote_with=promote_with,
        add_c=add_c,
    )
    order = one_order(order, shorthand)
    if order.operands and type is None and instruction is None:
        type = order.operands[:4]
    op = instruction_for(arrays, arch, instruction, type, accumulator, sparse)
    scalars = read_scalar("alpha", alpha, op), read_scalar("beta", beta, op)
    order = with_epilogue(order, scaled=any(scalars) or bias is not None)
    route = route_of(order, op, arrays["A"].shape[-1])
    output = result_format(op, order.promote_every, output_type)
    bits = operand_bits(op, arrays, route)
    if op.sparsity:
        bits["A"] = with_places(op, np.asarray(bits["A"]), selected, "A")
    batch = batch_of(op, bits, order.promote_every)
    reads_c = beta != 0 and (C is not None or order.epilogue == "add")
    D = _by_tiles(Summation(op, route, output, *scalars, reads_c), batch, engine, progress)
    return engine.result(D, output, given.values())


def one_order(order: Order | str | None, shorthand: Order) -> Order:
    """The order that is given whole, or else the one that the shorthand options stand for."""
    if order is not None and shorthand != Order():
        raise InputError(f"give order or its shorthand options, not both: those say {shorthand}")
    return shorthand if order is None else as_order(order)


def with_epilogue(order: Order, *, scaled: bool) -> Order:
    """The order, with an epilogue that can apply an alpha, a beta or a bias if there is one."""
    if scaled and order.epilogue == "first":
        raise InputError("epilogue=first starts the sum from C, and has no alpha, beta or bias")
    return replace(order, epilogue=order.epilogue or "fma-alpha") if scaled else order


def read_scalar(name: str, value: Any, op: Instruction) -> Numbers | None:
    """alpha or beta, unless it is 1."""
    array = as_array(value, name)
    if (
        array.ndim
        or isinstance(value, str)
        or not (isinstance(value, Real) or array.dtype != object)
    ):
        raise InputTypeError(f"{name} must be one number, not {value!r}")
    if array == 1:
        return None
    if (format := scalar_format(op.d_format)).integer:
        if name == "beta" and array == 0:
            return Numbers(np.zeros((), bits_dtype(format)), format)
        raise InputError(f"{op.name} gives integers, for which alpha is 1, and beta is 0 or 1")
    return Numbers(to_bits(round_to(array, format), format, name), format)


def _by_tiles(task: Summation, batch: Batch, engine: Engine, progress: Progress | None) -> Any:
    """D, a tile at a time where the route depends on the output's tile."""
    op, order, (count, rows, columns) = task.op, task.route.order, batch.results
    length = batch.operands[1].shape[-2]
    if not (order.tile and (order.stagger or order.stream) and count * rows * columns):
        return engine.run(task, batch, progress)
    height, width = order.tile[0] or rows, order.tile[1] or columns
    down, across = range(0, rows, height), range(0, columns, width)
    if (tiles := len(down) * len(across)) > MOST_TILES:
        raise InputError(f"the order has {tiles:,} output tiles, past the limit of {MOST_TILES:,}")
    D, done = engine.empty((*batch.shape, rows, columns), bits_dtype(task.output_format)), 0
    for number, (row, column) in enumerate(product(down, across)):
        tile = np.s_[row : row + height, column : column + width]
        route = route_of(order, op, length, number, tiles)
        D[..., *tile] = part = engine.run(replace(task, route=route), batch.within(*tile), None)
        done += part.size * length
        if progress:
            progress(done, D.size * length)
    return D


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


def operand_bits(op: Instruction, arrays: Arrays, route: Route) -> dict[str, Bits]:
    """The bit patterns of each operand, by its name. C is always among them."""
    c_format, order = route.c_format, route.order
    operands = (F32, F32) if order.operands else (op.a_format, op.b_format)
    formats = {"A": operands[0], "B": operands[1], "C": c_format, "bias": route.scalar_format}
    formats |= {"promote_scale_a": F32, "promote_scale_b": F32}
    if "promote_scale_a" in arrays and order.promote_every:
        for columns in chain.from_iterable(route.slices):
            promotion_step(order, columns)
    bits = {key: bits_of(arrays[key], formats[key], key) for key in formats if key in arrays}
    bits.setdefault("C", np.zeros((), bits_dtype(c_format)))
    scales = scale_bits(op, arrays.get("scale_a"), arrays.get("scale_b"), bits_of)
    return bits | dict(zip(("scale_a", "scale_b"), scales, strict=False))
