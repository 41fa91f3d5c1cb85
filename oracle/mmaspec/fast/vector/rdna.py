"""The steps of rules 9 and 10, for exponents that fit `BYTES`.

There, no product underflows even when it is scaled to the grid, and every term is an int32. The
grid is carried as its spacing, a float that is 0 where every term is.
"""

from abc import abstractmethod
from dataclasses import dataclass
from functools import reduce
from operator import add

from mmaspec.backends.lanes import FLOAT32, INT32, Lanes
from mmaspec.fast.vector.alignment import larger, places_between
from mmaspec.fast.vector.packing import BYTES
from mmaspec.fast.vector.rounding import Narrowing, toward_zero
from mmaspec.fast.vector.steps import Products, Step

PRODUCT_BITS, C_BITS = 24, 26
"""The only `fraction_bits` and `c_bits` that these steps are for."""

LONGEST_BLOCK = 8
LOWEST_C = -96
"""With a c that is 0 or has at least this exponent, the grid's spacing is a normal float."""

_BIAS, _POINT = FLOAT32.bias, FLOAT32.fraction_bits


@dataclass(frozen=True, kw_only=True)
class RdnaStep(Step):
    """What the two share: c's say in the grid, and the rounding."""

    narrowing: Narrowing
    kept_bits: int
    """How many fraction bits are left of the rounded sum."""

    @abstractmethod
    def total(self, products: Products, c: Lanes) -> tuple[Lanes, Lanes]:
        """The sum as a count, and the grid's spacing."""

    def add(self, products: Products, c: Lanes) -> Lanes:
        count, unit = self.total(products, c)
        rounded = self.narrowing.round_integers(count, 1 << 31, unit)
        return toward_zero(rounded, self.kept_bits) + (c - c)  # which is NaN if c is a doubt

    def _beside(self, c: Lanes, unit: Lanes) -> Lanes:
        """The spacing that the products ask for, or c's if that is coarser."""
        binade = larger(c.binade, c.like(2.0**self.narrowing.min_exponent))
        return larger(unit, (binade.bits - (C_BITS << _POINT)).view(FLOAT32))


@dataclass(frozen=True, kw_only=True)
class ComplementStep(RdnaStep):
    """Rule 9."""

    def total(self, products: Products, c: Lanes) -> tuple[Lanes, Lanes]:
        unit = self._beside(c, _unit(products, range(self.length)))
        scale, values = _inverse(unit), list(map(products.value, range(self.length)))
        # A product gains 1 if c is negative and loses 1 if it is itself: nothing, if both are.
        counts = [(x * scale).to(INT32) + (x.bits >> 31) for x in values]
        return reduce(add, counts, (c * scale).to(INT32) - (c.bits >> 31) * self.length), unit


@dataclass(frozen=True, kw_only=True)
class RoundDownStep(RdnaStep):
    """Rule 10."""

    group_size: int

    def total(self, products: Products, c: Lanes) -> tuple[Lanes, Lanes]:
        starts = range(0, self.length, self.group_size)
        groups = [range(first, first + self.group_size) for first in starts]
        units = [_unit(products, group) for group in groups]
        unit = self._beside(c, reduce(larger, units))
        c *= _inverse(unit)
        count = _floor(((abs(c) < 1) & (unit > 2.0**self.narrowing.min_exponent)).select(0, c))
        for group, own in zip(groups, units, strict=True):
            scale = _inverse(own)
            part = reduce(add, (_floor(products.value(k) * scale) for k in group))
            count += part >> places_between(unit, own).minimum(31)
        return count, unit


def _unit(products: Products, positions: range) -> Lanes:
    """The last bit that these products keep. It is 0 if they all are."""
    exponent = reduce(Lanes.maximum, map(products.exponent, positions))
    field = (exponent > BYTES.zero_product).select(
        exponent + (_BIAS - PRODUCT_BITS), exponent.like(0)
    )
    return (field.unsigned(INT32) << _POINT).view(FLOAT32)


def _inverse(unit: Lanes) -> Lanes:
    """1/unit, and something finite for 0."""
    return ((2 * _BIAS << _POINT) - unit.bits).view(FLOAT32)


def _floor(x: Lanes) -> Lanes:
    return x.call("floor").to(INT32)
