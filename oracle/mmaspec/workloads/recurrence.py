"""How a bound on an accumulator's error grows in one step along K.

It is written once, for any kind of number. `product_bound` evaluates it on arrays, and the theorem
`product-bound` proves it on unknowns. Numbers are only added, and multiplied by constants.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any, Protocol

from mmaspec.arithmetic import (
    AlignedSum,
    Arithmetic,
    ExactSum,
    FlooredSum,
    FmaChain,
    PairwiseSum,
    Rounding,
    ScalarSum,
    WidenedHalves,
)
from mmaspec.arithmetic.rdna import RdnaSum
from mmaspec.formats import F32, Format
from mmaspec.values.exact import fixed_value

NEAREST = Rounding.NEAREST_EVEN
Aligning = AlignedSum | FlooredSum | RdnaSum
"""The rules that have an `error_bound`."""


@dataclass(frozen=True)
class Sum:
    """An accumulator: the exact value that it stands for, and a bound on its distance from it."""

    exact: Any
    error: Any


class Products(Protocol):
    """What the bound needs to know of a block's products."""

    def total(self) -> Any:
        """Their exact sum."""

    def absolute_total(self) -> Any:
        """At least the sum of their magnitudes."""

    def largest_power(self) -> Any:
        """At least 2**exponent of each non-zero term. A subnormal factor counts as unnormalised."""

    def flushed_total(self, rule: Arithmetic) -> Any:
        """At least the sum of the magnitudes of those that have a subnormal factor."""

    def halves(self) -> tuple["Products", "Products"]:
        """Those of rule 8's first f16 block, and of its second."""


def has_bound(rule: Arithmetic) -> bool:
    """Whether the recurrence covers the rule, and its rounding loses less than a whole result.

    A directed FMA chain has none: it may return a finite number for any overflow.
    """
    if isinstance(rule, Aligning):
        coarse = isinstance(rule, RdnaSum) and rule.c_bits < rule.fraction_bits
        return _share_lost(rule) < 1 and not coarse
    return type(rule) in (ExactSum, FmaChain, PairwiseSum, ScalarSum, WidenedHalves)


def _share_lost(rule: Any) -> Fraction:
    return Fraction(fixed_value(rule.error_bound()[1]), 1 << rule.d_format.fraction_bits)


def _rounded_up(constant: Fraction) -> float:
    nearest = float(constant)
    return nearest if nearest >= constant else math.nextafter(nearest, math.inf)


@cache
def _unit_lost(rule: Aligning) -> float:
    """What aligning loses, as a share of the power of two that it aligns to."""
    return _rounded_up(Fraction(rule.error_bound()[0], 1 << rule.fraction_bits))


@cache
def _share_of_c(rule: RdnaSum) -> float:
    """How much finer the grid is beside c than beside a product of the same exponent."""
    return _rounded_up(Fraction(2) ** (rule.fraction_bits - rule.c_bits))


@cache
def _constants(rule: Aligning) -> tuple[float, float]:
    """What the last rounding loses of the result's binade, and how much it can enlarge a sum."""
    share = _share_lost(rule)
    return _rounded_up(share), _rounded_up(1 / (1 - share))


@cache
def _compounded(operations: int, format: Format, rounding: Rounding) -> float:
    """The relative error of that many roundings in a row, short of underflow."""
    unit = Fraction(rounding.half_places_lost, 2 << format.fraction_bits)
    return _rounded_up((1 + unit) ** operations - 1)


def _least_exponent(rule: Arithmetic) -> int:
    """C's or D's: an accumulator has the first format until the first block ends."""
    return max(rule.c_format.min_exponent, rule.d_format.min_exponent)


class Recurrence(ABC):
    """The steps. A subclass supplies the few operations that are not linear."""

    zero: Any

    @abstractmethod
    def power(self, exponent: int) -> Any:
        """2**exponent."""

    @abstractmethod
    def maximum(self, x: Any, y: Any) -> Any:
        """The larger."""

    @abstractmethod
    def magnitude(self, exact: Any) -> Any:
        """At least the magnitude of an exact partial sum."""

    @abstractmethod
    def binade(self, size: Any) -> Any:
        """At least every power of two that is no more than `size`."""

    def padded(self, bound: Any) -> Any:
        """A bound, with room for any rounding in the arithmetic that gave it."""
        return bound

    def start(self, c: Any) -> Sum:
        """An accumulator that holds c."""
        return Sum(c, self.zero)

    def add(self, x: Sum, y: Sum, format: Format) -> Sum:
        """An IEEE 754 addition of two accumulators."""
        return self._rounded(Sum(x.exact + y.exact, x.error + y.error), format, NEAREST)

    def block(self, rule: Arithmetic, c: Sum, products: Products) -> Sum:
        """The accumulator after one more block."""
        match rule:
            case AlignedSum() | FlooredSum() | RdnaSum():
                return self._aligned(rule, c, products)
            case WidenedHalves():
                partial = self.start(self.zero)
                for half in products.halves():
                    partial = self._aligned(rule.half, partial, half)
                return self.add(c, partial, rule.d_format)
            case ExactSum() | FmaChain():
                lost = self.zero
            case PairwiseSum():
                lost = self._lost_in_pairs(rule, products)
            case ScalarSum():  # No term passes through more than 4 f32 roundings before the last.
                sizes = products.absolute_total() + self._size(c)
                underflows = self.power(F32.min_exponent - F32.fraction_bits) * 4
                lost = sizes * _compounded(4, F32, NEAREST) + underflows
            case _:
                raise NotImplementedError(f"rule {rule.number} has no bound")
        total = Sum(c.exact + products.total(), c.error + lost)
        return self._rounded(total, rule.d_format, getattr(rule, "rounding", NEAREST))

    def _size(self, total: Sum) -> Any:
        """At least the magnitude of what the accumulator holds."""
        return self.magnitude(total.exact) + total.error

    def _leading(self, size: Any, least_exponent: int) -> Any:
        """At least 2**exponent, for any number of that size. A subnormal has the least exponent."""
        return self.maximum(self.binade(self.padded(size)), self.power(least_exponent))

    def _rounded(self, total: Sum, format: Format, rounding: Rounding) -> Sum:
        leading = self._leading(self._size(total), format.min_exponent)
        lost = leading * (rounding.half_places_lost / (2 << format.fraction_bits))
        return Sum(total.exact, self.padded(total.error + lost))

    def _aligned(self, rule: Aligning, c: Sum, products: Products) -> Sum:
        """Rules 1, 2, 3, 7, 9, 10 and 11."""
        least = _least_exponent(rule)
        least = max(least, rule.exponent_floor) if isinstance(rule, AlignedSum) else least
        of_c, error = self._leading(self._size(c), least), c.error
        if isinstance(rule, RdnaSum):
            of_c = of_c * _share_of_c(rule)
            if rule.flushes_format(rule.a_format) or rule.flushes_format(rule.b_format):
                error = error + products.flushed_total(rule)
            if rule.flushes_format(rule.d_format):  # c may be flushed, and so may the result.
                error = error + self.power(least) * 2
        top = self.maximum(products.largest_power(), of_c)
        total = Sum(c.exact + products.total(), error + top * _unit_lost(rule))

        # The theorem counts ulps of d, and d itself may exceed the sum by those ulps.
        share, growth = _constants(rule)
        leading = self._leading(self._size(total) * growth, rule.d_format.min_exponent)
        return Sum(total.exact, self.padded(total.error + leading * share))

    def _lost_in_pairs(self, rule: PairwiseSum, products: Products) -> Any:
        """Rule 6. A flushed operand loses its products, and a flushed result less than a normal."""
        relative = _compounded(rule.block_size.bit_length(), rule.d_format, rule.rounding)
        underflows = self.power(_least_exponent(rule)) * (2 * rule.block_size + 1)
        rounding = (products.absolute_total() + underflows) * relative
        return products.flushed_total(rule) + rounding + underflows
