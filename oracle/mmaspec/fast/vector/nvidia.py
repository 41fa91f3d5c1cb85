"""The steps of NVIDIA's tensor cores: rules 1, 2 and 3, and fp8's rule 8."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

from mmaspec.backends.lanes import FLOAT32, FLOAT64, INT32, Lanes
from mmaspec.fast.vector.alignment import Alignment, larger
from mmaspec.fast.vector.rounding import Narrowing, toward_zero
from mmaspec.fast.vector.steps import Products, Step

_INT32_RANGE = 1 << 31


@dataclass(frozen=True, kw_only=True)
class AlignedStep(Step):
    """Rules 1 and 2."""

    alignment: Alignment
    narrowing: Narrowing

    def add(self, products: Products, c: Lanes) -> Lanes:
        return self.block(products, range(self.length), c)

    def block(self, products: Products, positions: Sequence[int], c: Lanes) -> Lanes:
        """One block, over the products at these positions."""
        alignment = self.alignment
        binade = alignment.largest(products, positions, self._binade_of(c))
        # A term is below 4 at its own exponent, so `room` terms can't overflow an int32.
        term = 4 << alignment.fraction_bits
        room, bound = _INT32_RANGE // term, term * (len(positions) + 1)
        total, unit = (c * alignment.scale(binade)).to(INT32), alignment.unit(binade)
        if len(positions) <= room:
            total += alignment.truncated_sum(products, positions, binade)
            if bound > _INT32_RANGE:  # a sum that has wrapped is still this large
                unit = unit.unless(abs(total).above_unsigned(2 * _INT32_RANGE - bound))
        else:
            wrapped = total.like(0)
            for first in range(0, len(positions), room):
                part = alignment.truncated_sum(products, positions[first : first + room], binade)
                before, total = total, total + part
                wrapped |= (before ^ total) & (part ^ total)
            unit = unit.unless(wrapped < 0)
        return self.narrowing.round_integers(total, bound, unit)

    def _binade_of(self, c: Lanes) -> Lanes:
        """A subnormal c has its own format's smallest exponent."""
        if self.narrowing.min_exponent <= self.alignment.lowest:
            return c.binade
        smallest = c.equals(0).select(0, c.like(2.0**self.narrowing.min_exponent))
        return larger(c.binade, smallest)


@dataclass(frozen=True, kw_only=True)
class WidenedStep(Step):
    """Rule 8, for fp8."""

    half: AlignedStep
    narrowing: Narrowing

    def add(self, products: Products, c: Lanes) -> Lanes:
        partial = c.like(0)
        for residues in ((0, 1), (2, 3)):
            positions = [k for k in range(self.length) if k % 4 in residues]
            partial = self.half.block(products, positions, partial)
        # f32 has more than twice f16's bits, so rounding the sum twice is rounding it once.
        return self.narrowing.to_nearest(c + partial)


@dataclass(frozen=True, kw_only=True)
class GroupedStep(Step):
    """Rule 3. A scaled group is exact in f32, and the sum of the truncated groups in f64."""

    alignment: Alignment
    group_size: int
    kept_bits: int

    def add(self, products: Products, c: Lanes) -> Lanes:
        binade = self.alignment.largest(products, range(self.length), c.binade)
        scale, terms = self.alignment.scale(binade), [c]
        for first in range(0, self.length, self.group_size):
            group = products.value(first)
            for k in range(first + 1, first + self.group_size):
                a, b = products.factors(k)
                group = a.call("fma", b, group)
            terms.append(group)
        total = reduce(add, ((term * scale).call("trunc").to(FLOAT64) for term in terms))
        return toward_zero(total, self.kept_bits).to(FLOAT32) * self.alignment.unit(binade) + 0
