"""`assert_close` and `check_close`: from a user's arrays to a verdict."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from mmaspec.arithmetic.fma_chain import DirectedFmaChain
from mmaspec.errors import InputError, InputTypeError
from mmaspec.formats import TF32, Format, format_named
from mmaspec.matmul.operand_pieces import SCHEMES
from mmaspec.matmul.operands import Arrays, batch_of, check_matrices, instruction_for
from mmaspec.matmul.order import Order, as_order
from mmaspec.matmul.product import operand_bits, read_scalar, result_format, with_epilogue
from mmaspec.matmul.quantisation import Values
from mmaspec.matmul.route import route_of
from mmaspec.testing.trial import Trial
from mmaspec.testing.verdict import Verdict, verdict_of
from mmaspec.units.catalog import ArchLike, as_unit, representatives
from mmaspec.units.defaults import OperandTypes, types_of
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import as_array, to_bits, to_values
from mmaspec.values.dtypes import format_of
from mmaspec.workloads.envelope import Product
from mmaspec.workloads.operand_rounding import Operand
from mmaspec.workloads.order_family import Family
from mmaspec.workloads.recurrence import has_bound


def assert_close(D: Any, A: Any, B: Any, C: Any = None, *, arch: ArchLike, **options: Any) -> None:
    """Raise `AssertionError` if a correct kernel can't have given D for alpha·A·B + beta·C + bias.

    It takes the arguments of `check_close`, and its message is that function's verdict.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line.
    verdict = check_close(D, A, B, C, arch=arch, **options)
    if not verdict.ok:
        raise AssertionError(str(verdict))


def check_close(
    D: Any,
    A: Any,
    B: Any,
    C: Any = None,
    *,
    arch: ArchLike,
    instruction: str | None = None,
    type: str | Format | OperandTypes | None = None,
    accumulator: str | Format | None = None,
    output_type: str | Format | None = None,
    order: Order | str | None = None,
    alpha: float = 1,
    beta: float = 1,
    bias: Any = None,
    scale_a: Any = None,
    scale_b: Any = None,
    promote_scale_a: Any = None,
    promote_scale_b: Any = None,
    sparse: bool = False,
) -> Verdict:
    """Hold every element of D to a bound on what a correct kernel can lose.

    The arguments that are not listed here mean what they do for `gemm`.

    :param D: The kernel's result, (..., M, N): a NumPy array, or a tensor on any device.
    :param instruction: The only one allowed. Default: any of the architecture's for these types.
    :param accumulator: Default: f32; f64 for f64; s32 for integers.
    :param output_type: The type that the kernel rounds to at the end. Default: D's dtype.
    :param order: How the kernel sums. Default: in up to 32 contiguous slices, cut anywhere, with or
        without promotion, and merged in any sequence in the accumulator's type.
    """
    optional = {"C": C, "bias": bias, "scale_a": scale_a, "scale_b": scale_b}
    optional |= {"promote_scale_a": promote_scale_a, "promote_scale_b": promote_scale_b}
    given = {"A": A, "B": B} | {key: value for key, value in optional.items() if value is not None}
    arrays = {key: as_array(value, key, -2 if key == "B" else -1) for key, value in given.items()}
    check_matrices(arrays, sparse)
    stated = Order() if order is None else as_order(order)
    if "promote_scale_a" in arrays and not stated.promote_every:
        raise InputError("promotion scales need an order that promotes, such as order='deepgemm'")
    if stated.operands and type is None and instruction is None:
        type = stated.operands[:4]
    op = instruction_for(arrays, arch, instruction, type, accumulator, bool(sparse))
    length = arrays["A"].shape[-1]
    ops = _allowed(op, stated, length, alone=instruction is not None or bool(as_unit(arch)))
    scalars = read_scalar("alpha", alpha, op), read_scalar("beta", beta, op)
    stated = with_epilogue(stated, scaled=any(scalars)) if stated.epilogue else stated
    d, output = _results(D, op, output_type)
    family = Family(ops, stated, length, output)
    factors = (1.0 if x is None else float(to_values(*x)) for x in scalars)
    product, shape = _product(family, arrays, *factors)
    if d.shape != shape:
        raise InputError(f"D has shape {d.shape}, and the product has shape {shape}")
    if stated.tile:
        counts = (
            -(-size // (x or size or 1)) for size, x in zip(shape[-2:], stated.tile, strict=True)
        )
        family = replace(family, tiles=math.prod(counts) or 1)

    trials = []
    for trial in _readings(Trial(d.reshape(product.c.shape), product, family)):
        trials.append(trial)
        if not trial.outside.any():
            break
    return verdict_of(min(trials, key=lambda x: np.count_nonzero(x.outside)), shape)


def _allowed(op: Instruction, order: Order, length: int, *, alone: bool) -> tuple[Instruction, ...]:
    """Those that the kernel may have used. The first is one that the order fits."""
    rule = op.arithmetic
    if not rule.multiplies:
        raise InputError(f"{op.name} counts the bits that differ, and gives no product")
    if not (has_bound(rule) or rule.integer or isinstance(rule, DirectedFmaChain)):
        raise InputError(f"there is no bound on the error of {op.name}: compare with gemm's bits")
    ops = [op] if alone else _peers(op)
    for first in ops:
        with suppress(InputError):
            route_of(order, first, length)
            return first, *(x for x in ops if x is not first)
    return tuple(ops)  # None fits, which the first will report.


@cache
def _peers(op: Instruction) -> list[Instruction]:
    """It, and one of its architecture's for each other arithmetic and depth of the same types."""

    def kind(x: Instruction) -> tuple[object, ...]:
        return types_of(x), x.c_format, x.d_format, bool(x.sparsity), x.arithmetic.multiplies

    peers = {(op.arithmetic, op.k): op}
    for other in representatives(op.arch):
        if kind(other) == kind(op):
            peers.setdefault((other.arithmetic, other.k), other)
    return list(peers.values())


def _results(D: Any, op: Instruction, output_type: str | Format | None) -> tuple[Values, Format]:
    array = as_array(D, "D")
    if output_type is None and not op.arithmetic.integer:
        output_type = format_of(array.dtype)
        if output_type is None:
            raise InputTypeError(f"D holds {array.dtype}, which names no type: give output_type")
    format = result_format(op, None, output_type and format_named(output_type))
    return to_values(to_bits(array, format, "D"), format), format


def _product(
    family: Family, arrays: Arrays, alpha: float, beta: float
) -> tuple[Product, tuple[int, ...]]:
    """The operands with one batch dimension, and the shape of their product."""
    op, route = family.ops[0], family.route
    if "C" in arrays and arrays["C"].dtype.kind not in "uV":  # It holds values, not bit patterns.
        route = replace(route, c_format=route.scalar_format)
    bits = operand_bits(op, arrays, route)
    batch = batch_of(op, bits, family.order.promote_every)
    count, rows, columns = batch.results

    def flat(x: Any) -> Any:
        return np.broadcast_to(x, (*batch.shape, *x.shape[-2:])).reshape(count, *x.shape[-2:])

    def addend(name: str, format: Format, factor: float) -> Any:
        with np.errstate(all="ignore"):
            values = to_values(bits[name], format) * factor if name in bits and factor else 0.0
        return flat(np.broadcast_to(values, (*np.shape(values)[:-2], rows, columns)))

    A, B, _, *others = batch.operands
    a, b = Operand(op.a_format, flat(A)), Operand(op.b_format, flat(B).mT)
    if op.scale_format:
        scaled: dict[str, Any] = {"scale_format": op.scale_format, "scale_block": op.scale_block}
        a = replace(a, **scaled, scale_bits=flat(others.pop(0)))
        b = replace(b, **scaled, scale_bits=flat(others.pop(0)).mT)
    scales = [flat(to_values(x, route.scalar_format)) for x in others[:2] if others[1:]]
    addends = addend("C", route.c_format, beta), addend("bias", route.scalar_format, 1)
    product = Product(a, b, *addends, alpha, (scales[0], scales[1].mT) if scales else ())
    return product, (*batch.shape, rows, columns)


def _readings(trial: Trial) -> Iterator[Trial]:
    """A tf32 kernel may leave its f32 operands for the unit to truncate, or round them first."""
    yield trial
    a, b = trial.product.a, trial.product.b
    unsaid = a.format == b.format == TF32 and not trial.family.order.operands
    if unsaid and any((x.bits % (1 << TF32.padding_bits)).any() for x in (a, b)):
        for scheme in SCHEMES["tf32-away"], SCHEMES["tf32-even"]:
            yield trial.with_bits(*scheme.split(a.bits), *scheme.split(b.bits))
