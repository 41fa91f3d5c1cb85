"""A bound on the accumulation error of a whole product, built from the bounds of its steps.

The steps' bounds are the theorems `error-bound`, `correctly-rounded` and `ieee-operations`. Their
sum along K, here, is not machine-checked. Each step's bound depends on the size of the accumulator,
which is at most that of the exact partial sum plus the bound so far.

The bound holds for every finite result.
"""

from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.arithmetic import (
    AlignedSum,
    Arithmetic,
    ExactSum,
    FlooredSum,
    FmaChain,
    GroupedSum,
    PairwiseSum,
    Rounding,
    ScalarSum,
    WidenedHalves,
)
from mmaspec.arithmetic.chaining import padded_length
from mmaspec.formats import F32, F64, Format
from mmaspec.matmul.order import Order
from mmaspec.matmul.quantisation import Values
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import pad_along
from mmaspec.values.exact import fixed_value
from mmaspec.workloads.operand_rounding import Operand

_BOUNDED = range(1, 9)
"""The numbers of the rules whose steps' bounds are proved. Any other has no bound."""
_NO_EXPONENT = -8000
"""A zero's: below any floor when two are added, and within int16."""
_SAFETY = 1 + 2.0**-20
"""Covers the roundings of this module's own float64 sums of positive terms."""
_TINY = 2.0**F64.min_exponent
"""Covers an underflow in this module's own arithmetic, even with flush-to-zero on."""


@dataclass(frozen=True)
class _Sum:
    """An accumulator: the exact value that it stands for, and a bound on its distance from it."""

    exact: Values
    error: Values


@dataclass(frozen=True)
class _Terms:
    """The operands of some products, with K last in both, and the exponents that align them."""

    a: Values
    b: Values
    a_exponents: NDArray[np.int16]
    b_exponents: NDArray[np.int16]

    def __getitem__(self, positions: Any) -> "_Terms":
        exponents = self.a_exponents[:, positions], self.b_exponents[:, positions]
        return _Terms(self.a[:, positions], self.b[:, positions], *exponents)

    def total(self) -> Values:
        return self.a @ self.b.T

    def absolute_total(self) -> Values:
        return np.abs(self.a) @ np.abs(self.b).T

    def largest_exponents(self) -> NDArray[np.int16]:
        return reduce(np.maximum, map(np.add.outer, self.a_exponents.T, self.b_exponents.T))


def product_bound(op: Instruction, a: Operand, b: Operand, c: Values, order: Order) -> Values:
    """For each element of a·bᵀ + c, a bound on `gemm`'s error. It is infinite where there is none.

    The order must start from c, and add its slices in ascending order, in the type of their totals.
    """
    rule = op.arithmetic
    if rule.number not in _BOUNDED:
        return np.full((len(a.bits), len(b.bits)), np.inf)
    formats = rule.half if isinstance(rule, WidenedHalves) else rule
    (a_values, a_exponents), (b_values, b_exponents) = (
        _padded(operand, format, op)
        for operand, format in ((a, formats.a_format), (b, formats.b_format))
    )
    terms = _Terms(a_values, b_values, a_exponents, b_exponents)
    with np.errstate(all="ignore"):
        error = _Bounder(terms, c).product(op, order).error * _SAFETY
    return np.where(np.isnan(error), np.inf, error)


def _padded(operand: Operand, format: Format, op: Instruction) -> tuple[Values, NDArray[np.int16]]:
    """The values and their unnormalised exponents, padded with zeros to whole instructions."""
    values, exponents = operand.values(), _exponents(operand.elements(), format)
    if isinstance(op.arithmetic, GroupedSum):
        exponents = np.zeros_like(exponents)
    if operand.scale_format:
        exponents += _exponents(operand.scales(), operand.scale_format)
    exponents[values == 0] = _NO_EXPONENT
    length = padded_length(values.shape[1], op.k)
    return pad_along(values, 1, length), pad_along(exponents, 1, length, _NO_EXPONENT)


def _exponents(values: Values, format: Format) -> NDArray[np.int16]:
    return np.asarray(np.maximum(np.frexp(values)[1] - 1, format.min_exponent), np.int16)


def _binade(magnitudes: Values, format: Format) -> Values:
    """2**exponent, for the largest exponent that a number of that magnitude has in the format."""
    powers = (magnitudes.view(np.int64) & F64.infinity).view(np.float64)
    return np.maximum(powers, 2.0**format.min_exponent)


def _ulp(magnitudes: Values, format: Format) -> Values:
    return _binade(magnitudes, format) * 2.0**-format.fraction_bits


def _narrower_range(rule: Arithmetic) -> Format:
    """C's format or D's: an accumulator has the first until the first block ends."""
    return max(rule.c_format, rule.d_format, key=lambda format: format.min_exponent)


def _compounded(operations: int, format: Format, rounding: Rounding) -> float:
    """The relative error of that many roundings in a row, short of underflow."""
    unit = rounding.half_places_lost / 2 * 2.0**-format.fraction_bits
    return float(np.expm1(operations * np.log1p(unit)))


class _Bounder:
    """Follows the accumulators of a product along K."""

    def __init__(self, terms: _Terms, c: Values) -> None:
        length, sizes = terms.a.shape[1], terms.absolute_total() + np.abs(c)
        self.terms = terms
        self.slack = (length + 2) * (sizes * 2.0**-F64.fraction_bits + _TINY)
        """How far a float64 partial sum can be from the exact one."""
        self.zero = _Sum(np.zeros_like(sizes), np.zeros_like(sizes))
        self.c = _Sum(c, self.zero.error)

    def product(self, op: Instruction, order: Order) -> _Sum:
        add = partial(self.add, format=order.total_format)
        totals = []
        for index, spans in enumerate(order.slices):
            start = self.zero if index else self.c
            if order.promoted:
                totals.append(reduce(add, (self.chain(op, x, self.zero) for x in spans), start))
            else:
                totals.append(self.chain(op, spans[0], start))
        return reduce(add, totals)

    def chain(self, op: Instruction, span: range, total: _Sum) -> _Sum:
        rule = op.arithmetic
        for start in range(span.start, span.stop + -len(span) % op.k, rule.block_size):
            total = self.block(rule, total, self.terms[start : start + rule.block_size])
        return total

    def block(self, rule: Arithmetic, c: _Sum, terms: _Terms) -> _Sum:
        match rule:
            case AlignedSum() | FlooredSum():
                return self.aligned(rule, c, terms)
            case ExactSum():
                return self.rounded(self.extended(c, terms), rule.d_format, rule.rounding)
            case FmaChain():
                return self.rounded(self.extended(c, terms), rule.d_format)
            case PairwiseSum():
                return self.pairwise(rule, c, terms)
            case WidenedHalves():
                first = np.arange(rule.block_size) % 4 < 2
                half = self.aligned(rule.half, self.zero, terms[first])
                return self.add(c, self.aligned(rule.half, half, terms[~first]), rule.d_format)
            case ScalarSum():  # No term passes through more than 4 f32 roundings before the last.
                sizes = terms.absolute_total() + self.size(c)
                lost = _compounded(4, F32, Rounding.NEAREST_EVEN) * sizes
                return self.rounded(self.extended(c, terms, lost), rule.d_format)
        raise NotImplementedError(f"rule {rule.number} has no bound")

    def size(self, total: _Sum) -> Values:
        """At least the magnitude of what the accumulator holds."""
        size: Values = np.abs(total.exact) + self.slack + total.error
        return size * _SAFETY

    def extended(self, c: _Sum, terms: _Terms, lost: Any = 0.0) -> _Sum:
        return _Sum(c.exact + terms.total(), c.error + lost)

    def rounded(
        self, total: _Sum, format: Format, rounding: Rounding = Rounding.NEAREST_EVEN
    ) -> _Sum:
        lost = rounding.half_places_lost / 2 * _ulp(self.size(total), format)
        return _Sum(total.exact, total.error + lost + _TINY)

    def add(self, x: _Sum, y: _Sum, format: Format) -> _Sum:
        return self.rounded(_Sum(x.exact + y.exact, x.error + y.error), format)

    def aligned(self, rule: AlignedSum | FlooredSum, c: _Sum, terms: _Terms) -> _Sum:
        """Rules 1, 2, 3 and 7."""
        floor = rule.exponent_floor if isinstance(rule, AlignedSum) else _NO_EXPONENT
        products = np.ldexp(1.0, np.maximum(terms.largest_exponents(), floor))
        top = np.maximum(products, _binade(self.size(c), _narrower_range(rule)))
        units, rounding = rule.error_bound()
        total = self.extended(c, terms, units * np.ldexp(top, -rule.fraction_bits))

        # The theorem counts ulps of d, and d itself may exceed the sum by those ulps.
        format, ulps = rule.d_format, float(fixed_value(rounding))
        room = 1 - ulps * 2.0**-format.fraction_bits
        least_ulp = 2.0 ** (format.min_exponent - format.fraction_bits)
        d = (self.size(total) + ulps * least_ulp) * (1 / room if room > 0 else np.inf)
        return _Sum(total.exact, total.error + ulps * _ulp(d, format) + _TINY)

    def pairwise(self, rule: PairwiseSum, c: _Sum, terms: _Terms) -> _Sum:
        """Rule 6. A flushed operand loses its products, and a flushed result less than a normal."""
        a, b = np.abs(terms.a), np.abs(terms.b)
        tiny_a, tiny_b = a < 2.0**rule.a_format.min_exponent, b < 2.0**rule.b_format.min_exponent
        flushed = (a * tiny_a) @ b.T + (a * ~tiny_a) @ (b * tiny_b).T
        relative = _compounded(rule.block_size.bit_length(), rule.d_format, rule.rounding)
        underflows = (2 * rule.block_size + 1) * 2.0 ** _narrower_range(rule).min_exponent
        lost = flushed + relative * (a @ b.T) + (1 + relative) * underflows
        return self.rounded(self.extended(c, terms, lost), rule.d_format, rule.rounding)
