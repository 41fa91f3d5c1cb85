"""One instruction's error on one pair of matrices."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mmaspec.arithmetic.integer_sum import SaturatingSum
from mmaspec.formats import F16, F32, Format
from mmaspec.matmul import gemm
from mmaspec.matmul.order import Order
from mmaspec.matmul.product import result_format, with_epilogue
from mmaspec.matmul.quantisation import Values, largest_value, real_values, type_name
from mmaspec.matmul.route import Route
from mmaspec.units.defaults import types_of
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import round_to
from mmaspec.workloads.exact_matrix import ExactMatrix
from mmaspec.workloads.operand_rounding import Operand
from mmaspec.workloads.order_bound import worst_error
from mmaspec.workloads.order_family import Family
from mmaspec.workloads.traits import flushed_formats

_USUAL_PROMOTION = 128


@dataclass(frozen=True)
class Errors:
    """Computed minus exact, over the root mean square of the exact product."""

    rms: float
    bias: float
    """The mean, with its sign."""
    worst: float
    """The largest magnitude."""

    def __repr__(self) -> str:
        return f"<Errors: rms {self.rms:.2e}, bias {self.bias:+.2e}, worst {self.worst:.2e}>"


@dataclass(frozen=True)
class AccuracyRow:
    """The error of one instruction at one K. After an overflow, the figures are not finite."""

    arch: str
    instruction: str
    type: str
    k: int
    total: Errors
    """The result against the exact product of the real matrices."""
    input: Errors
    """The exact product of the rounded operands against that of the real matrices."""
    accumulation: Errors
    """The result against the exact product of the rounded operands."""
    bound: float | None
    """What `accumulation.worst` can't exceed, on the same scale. None where there is no bound."""
    warnings: tuple[str, ...]
    sampled: bool = False
    """Whether only some results were measured. The bound then says nothing of the rest."""

    def __repr__(self) -> str:
        parts = (f"{x} {getattr(self, x).rms:.2e}" for x in ("total", "input", "accumulation"))
        return f"<AccuracyRow {self.arch} {self.type}, K = {self.k}: rms {', '.join(parts)}>"


_OVERFLOWED = Errors(math.inf, math.nan, math.inf)


class Reference:
    """The exact product of the real matrices, which sets the scale of every error."""

    def __init__(self, exact: ExactMatrix) -> None:
        self.exact = exact
        values, self._exponent = exact.approximate()
        self._rms = _rms(values)
        if not self._rms:  # Then errors are absolute.
            self._rms, self._exponent = 1.0, 0

    def relative(self, value: float, exponent: int = 0) -> float:
        """value · 2**exponent, on this scale."""
        fraction, own = math.frexp(value)
        with np.errstate(all="ignore"):
            return float(np.ldexp(fraction / self._rms, own + exponent - self._exponent))

    def errors(self, computed: ExactMatrix | None, exact: ExactMatrix | None) -> Errors:
        """The figures of a difference. None stands for a matrix that is not finite."""
        if computed is None or exact is None:
            return _OVERFLOWED
        gaps, exponent = (computed - exact).approximate()
        figures = _rms(gaps), gaps.mean(), np.abs(gaps).max()
        return Errors(*map(partial(self.relative, exponent=exponent), figures))


def _rms(values: Values) -> float:
    return math.sqrt(np.square(values).mean())


def measure(
    op: Instruction,
    a: Operand,
    b: Operand,
    c: Values,
    reference: Reference,
    order: Order,
    output_type: str | Format | None,
) -> AccuracyRow:
    """Multiply rounded operands in an order along K, and split the error.

    Tensor scales multiply the result exactly, so c is divided by them as it is rounded. But where
    the result is cast they must come before that, and are the epilogue's alpha.
    """
    length, factor, alpha = a.bits.shape[1], a.tensor_scale * b.tensor_scale, 1.0
    output = result_format(op, order.promote_every, output_type)
    if output != result_format(op, order.promote_every, None):
        factor, alpha = 1.0, float(round_to(factor, F32))
    family = Family((op,), with_epilogue(order, scaled=alpha != 1), length, output, strict=True)
    route = family.route
    with np.errstate(over="ignore"):
        C, c_overflows = _rounded_c(c / factor, route.c_format)
    scales: Any = (
        {} if b.scale_bits is None else {"scale_a": a.scale_bits, "scale_b": b.scale_bits.T}
    )
    D = gemm(
        a.array(), b.array().T, C, arch=op, order=order, alpha=alpha, output_type=output, **scales
    )

    result, start = real_values(D, "D"), real_values(C, "C")
    scale = ExactMatrix.of(np.full((1, 1), factor))
    rounded = computed = bound = None
    if all(np.isfinite(values).all() for values in (a.values(), b.values(), start, alpha)):
        exact = ExactMatrix.product(a.values(), b.values().T) * ExactMatrix.of(
            np.full((1, 1), alpha)
        )
        exact += ExactMatrix.of(start)
        rounded = exact * scale
        if np.isfinite(result).all():
            computed = ExactMatrix.of(result) * scale
            bound = reference.relative(worst_error(family, a, b, start, alpha, exact) * factor)

    accumulation = reference.errors(computed, rounded)
    warnings = [*_overflow_warnings(family, result)] if rounded else []
    if c_overflows:
        warnings.append(f"C overflows {route.c_format}")
    if accumulation.worst and computed and rounded:
        if op.arithmetic.integer:
            warnings.append(_integer_warning(op, route, computed - rounded))
        else:
            warnings += _promotion_warnings(op, route)
    return AccuracyRow(
        arch=op.arch,
        instruction=op.name,
        type=type_name(types_of(op)),
        k=length,
        total=reference.errors(computed, reference.exact),
        input=reference.errors(rounded, reference.exact),
        accumulation=accumulation,
        bound=bound if bound is not None and math.isfinite(bound) else None,
        warnings=tuple(warnings),
    )


def _rounded_c(c: Values, format: Format) -> tuple[Any, bool]:
    """C, and whether any of it is beyond the format's range. An integer then saturates."""
    C = round_to(c, format, saturate=format.integer)
    return C, not (np.abs(C - c) <= 0.5 if format.integer else np.isfinite(C)).all()


def _integer_warning(op: Instruction, order: Route, errors: ExactMatrix) -> str:
    fate = "wrapped"
    if isinstance(op.arithmetic, SaturatingSum):  # Split-K's own additions still wrap.
        fate = "saturated" if len(order.slices) == 1 else "saturated or wrapped"
    return (
        f"{np.count_nonzero(errors.counts)} of {errors.counts.size} sums {fate} in the "
        f"{op.d_format} accumulator; any others are exact"
    )


def _overflow_warnings(family: Family, result: Values) -> Iterator[str]:
    op, kept = family.ops[0], family.merge_format if family.route.count > 1 else family.output
    if count := np.count_nonzero(~np.isfinite(result)):
        narrowest = min(op.d_format, kept, family.output, key=largest_value)
        where = f"the {narrowest} accumulator" if narrowest == op.d_format else narrowest
        yield f"{count} of {result.size} results overflow {where}"
    elif op.a_format == F16 and (count := np.count_nonzero(np.abs(result) > largest_value(F16))):
        yield f"{count} of {result.size} results exceed 65504, and would overflow if stored as f16"


def _promotion_warnings(op: Instruction, order: Route) -> Iterator[str]:
    rule, chain = op.arithmetic, len(order.slices[0][0])
    short = rule.precision < op.d_format.fraction_bits
    if chain > _USUAL_PROMOTION and (short or op.d_format.width <= F16.width):
        yield (
            f"{chain} products are summed without promotion in an accumulator of {rule.precision} "
            f"fraction bits, so the error grows with K: try --promote-every {_USUAL_PROMOTION}"
        )


def flushing_warnings(op: Instruction, a: Operand, b: Operand) -> Iterator[str]:
    """What a unit that flushes subnormals loses of these operands."""
    if not (flushed := flushed_formats(op)) and not op.arithmetic.flushes:
        return
    smallest = []
    for name, operand in ("A", a), ("B", b):
        magnitudes, normal = np.abs(operand.values()), 2.0**operand.format.min_exponent
        count = np.count_nonzero((magnitudes > 0) & (magnitudes < normal))
        if count and operand.format in flushed:
            yield (
                f"{count} of {name}'s {magnitudes.size} values are subnormal in {operand.format} "
                f"(below {normal:.3g}), and are flushed to zero"
            )
        smallest.append(magnitudes.min(axis=0, initial=np.inf, where=magnitudes >= normal))
    if op.arithmetic.flushes and (np.log2(smallest).sum(axis=0) < op.d_format.min_exponent).any():
        yield f"some products are subnormal in {op.d_format}, and are flushed to zero"
