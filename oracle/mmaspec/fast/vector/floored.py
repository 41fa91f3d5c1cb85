"""The steps of rules 7 and 11."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import add

from mmaspec.backends.lanes import FLOAT32, INT32, Lanes
from mmaspec.fast.vector.alignment import Alignment, larger, places_between
from mmaspec.fast.vector.steps import Products, Step

LOW_BITS = 8
"""An int32 without this many low bits is an exact f32."""


@dataclass(frozen=True, kw_only=True)
class FlooredStep(Step):
    """The total is too wide for a lane, so it is held as whole units and a fraction of one."""

    alignment: Alignment
    extra_bits: int
    """How many more bits the products' sum keeps than c does: the width of the fraction."""
    normalised_bits: int
    lanes: int
    c_reach: int | None

    def add(self, products: Products, c: Lanes) -> Lanes:
        count, largest = self._sum_products(products)
        binade = larger(largest, c.binade)
        places = places_between(binade, largest)
        near = places.minimum(self.extra_bits)
        count >>= (places - near).minimum(31)
        fraction = (count << (self.extra_bits - near)) & (1 << self.extra_bits) - 1
        whole, unit = (count >> near) + self._floor_c(c, binade), self.alignment.unit(binade)
        if self.alignment.reaches_lowest:
            unit = unit.unless(self.alignment.is_too_low(c.binade))
        return self._round(whole, fraction) * unit

    def _sum_products(self, products: Products) -> tuple[Lanes, Lanes]:
        """The sum, and the binade that it is aligned to."""
        lanes = [range(lane, self.length, self.lanes) for lane in range(self.lanes)]
        binades = [self.alignment.largest(products, positions) for positions in lanes]
        largest = reduce(larger, binades)
        sums = (
            self.alignment.truncated_sum(products, positions, binade)
            >> places_between(largest, binade).minimum(31)
            for positions, binade in zip(lanes, binades, strict=True)
        )
        return reduce(add, sums), largest

    def _floor_c(self, c: Lanes, binade: Lanes) -> Lanes:
        """c in whole units, rounded down."""
        if self.c_reach is not None:
            c = (places_between(binade, c.binade) > self.c_reach).select(0, c)
        # A negative c far below the unit must not underflow on its way to -1.
        far = c.binade.bits.minimum(binade.bits - (32 << FLOAT32.fraction_bits))
        near = (far + (32 << FLOAT32.fraction_bits)).view(FLOAT32)
        return (c * self.alignment.scale(c.equals(0).select(binade, near))).call("floor").to(INT32)

    def _round(self, whole: Lanes, fraction: Lanes) -> Lanes:
        """Round down to `normalised_bits`, and then to nearest by one f32 addition."""
        surplus = (whole ^ whole >> 31) >> self.normalised_bits - self.extra_bits
        last_kept = (surplus | 1).to(FLOAT32).binade.to(INT32)
        low = ((whole & (1 << LOW_BITS) - 1) << self.extra_bits | fraction) & (0 - last_kept)
        high = (whole & -(1 << LOW_BITS)).to(FLOAT32)
        return high + low.to(FLOAT32) * 2.0**-self.extra_bits


@dataclass(frozen=True, kw_only=True)
class NarrowStep(FlooredStep):
    """Rule 11: consecutive products are summed in groups, which keep fewer bits."""

    group_size: int
    group_bits: int

    def _sum_products(self, products: Products) -> tuple[Lanes, Lanes]:
        starts = range(0, self.length, self.group_size)
        groups = [range(first, first + self.group_size) for first in starts]
        binades = [self.alignment.largest(products, positions) for positions in groups]
        largest = reduce(larger, binades)
        coarse = replace(self.alignment, fraction_bits=self.group_bits)
        sums = (
            coarse.truncated_sum(products, positions, binade)
            << self.alignment.fraction_bits - self.group_bits
            >> places_between(largest, binade).minimum(31)
            for positions, binade in zip(groups, binades, strict=True)
        )
        return reduce(add, sums), largest
