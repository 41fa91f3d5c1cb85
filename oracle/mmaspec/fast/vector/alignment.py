"""Aligning products to their largest exponent.

A product is an exact f32. Times a power of two it is exact still, and converting it to an integer
truncates it just as the hardware does. The exponent E is carried as its binade, the float 2**E,
which is infinite where there is a doubt: so the doubt reaches the result at no cost.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import add

from mmaspec.backends.lanes import FLOAT32, INT32, Lanes
from mmaspec.fast.vector.packing import Exponents
from mmaspec.fast.vector.steps import Products

_BIAS, _POINT = FLOAT32.bias, FLOAT32.fraction_bits


@dataclass(frozen=True, kw_only=True)
class Alignment:
    """The exponents at which f32 arithmetic is exact, and the bits that are kept below them."""

    fraction_bits: int
    exponents: Exponents
    lowest: int
    """The least exponent that is aligned to."""
    reaches_lowest: bool
    """Whether the true one can be less. If so, that is a doubt."""
    highest: int
    """A product with a larger exponent is doubtful."""
    lift: int
    """The packed products are 2**lift times too large."""

    def largest(self, products: Products, positions: Iterable[int], *others: Lanes) -> Lanes:
        """The binade to align to, among these products and any other binades."""
        exponent = reduce(Lanes.maximum, map(products.exponent, positions))
        field = exponent.maximum(1 - _BIAS if self.reaches_lowest else self.lowest) + _BIAS
        if self.highest < 2 * self.exponents.most:
            field = (exponent > self.highest).select(2 * _BIAS + 1, field)
        if self.reaches_lowest:
            field = (exponent > self.exponents.zero_product).select(field, field.like(0))
        binade = reduce(larger, others, (field.unsigned(INT32) << _POINT).view(FLOAT32))
        if not self.reaches_lowest:
            return binade
        floor = binade.like(2.0**self.lowest)
        return self.is_too_low(binade).select(math.inf, larger(binade, floor))

    def is_too_low(self, binade: Lanes) -> Lanes:
        """Where a binade is below `lowest`, and not zero."""
        return (binade.bits > 0) & (binade.bits < self.lowest + _BIAS << _POINT)

    def scale(self, binade: Lanes) -> Lanes:
        """The factor that moves the last kept bit to the units' place."""
        return ((self.fraction_bits + 2 * _BIAS << _POINT) - binade.bits).view(FLOAT32)

    def unit(self, binade: Lanes) -> Lanes:
        """The value of the last kept bit."""
        return binade * 2.0**-self.fraction_bits

    def truncated_sum(self, products: Products, positions: Iterable[int], binade: Lanes) -> Lanes:
        """The sum of the aligned products, in units."""
        scale = self.scale(binade)
        if self.lift:
            scale *= 2.0**-self.lift
        return reduce(add, ((products.value(k) * scale).to(INT32) for k in positions))


def larger(x: Lanes, y: Lanes) -> Lanes:
    """The larger of two binades."""
    return x.bits.maximum(y.bits).view(FLOAT32)


def places_between(high: Lanes, low: Lanes) -> Lanes:
    """How many binades one lies above another."""
    return (high.bits - low.bits) >> _POINT
