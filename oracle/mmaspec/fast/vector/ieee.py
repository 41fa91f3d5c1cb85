"""The steps of the rules that are made of IEEE 754 operations: 4, 5, 6 and m8n8k4's 8.

The host's own arithmetic carries a doubt from c into the result.
"""

from dataclasses import dataclass
from functools import reduce
from typing import ClassVar

from mmaspec.arithmetic import Rounding
from mmaspec.backends.lanes import FLOAT32, FLOAT64, INT32, Lanes
from mmaspec.fast.vector.packing import BYTES
from mmaspec.fast.vector.rounding import Narrowing
from mmaspec.fast.vector.steps import Products, Step

_SMALLEST_NORMAL = 2.0 ** (1 - FLOAT32.bias)


@dataclass(frozen=True, kw_only=True)
class FmaStep(Step):
    """Rule 4."""

    def add(self, products: Products, c: Lanes) -> Lanes:
        for k in range(self.length):
            a, b = products.factors(k)
            c = a.call("fma", b, c)
        return c


@dataclass(frozen=True, kw_only=True)
class DirectedStep(Step):
    """Rule 4, up, down or toward zero: the nearest float, or its neighbour on the exact sum's side.

    That side is found by Boldo and Muller's ErrFma, which is exact where nothing underflows.
    """

    width: ClassVar[int] = 16

    rounding: Rounding

    def add(self, products: Products, c: Lanes) -> Lanes:
        # Rounding down is rounding the opposite up, even in the sign of a zero.
        sign = -1 if self.rounding is Rounding.DOWN else 1
        c *= sign
        for k in range(self.length):
            a, b = products.factors(k)
            c = self._fma(a * sign, b, c)
        return c * sign

    def _fma(self, a: Lanes, b: Lanes, c: Lanes) -> Lanes:
        nearest, product = a.call("fma", b, c), a * b
        low, first = _two_sum(c, a.call("fma", b, product * -1))
        high, second = _two_sum(product, low)
        rest = ((high - nearest) - second) - first
        toward_rest = (rest.bits ^ nearest.bits) >> c.element.bits - 1 | 1
        inward = rest.differs(0) & (toward_rest < 0)
        moves = inward if self.rounding is Rounding.TOWARD_ZERO else rest > 0
        rounded = moves.select(nearest.bits + toward_rest, nearest.bits).view(c.element)
        return rounded.unless(rest.exponent > c.element.bias)


@dataclass(frozen=True, kw_only=True)
class ExactStep(Step):
    """Rule 5, where the terms lie so close together that their sum is exact in f64."""

    product_bits: int
    """How many fraction bits a product has."""

    def add(self, products: Products, c: Lanes) -> Lanes:
        exponents = [products.exponent(k) for k in range(self.length)]
        largest = reduce(Lanes.maximum, exponents).to(INT32).maximum(c.exponent)
        # This turns the bytes' circle so that the zero products come last.
        turn = BYTES.zero - 2 * BYTES.least
        smallest = reduce(Lanes.minimum, (exponent + turn for exponent in exponents))
        last_place = smallest.to(INT32) - (turn + self.product_bits)
        c_last_place = c.equals(0).select(last_place, c.exponent - FLOAT32.fraction_bits)
        span = largest + 2 + self.length.bit_length() - last_place.minimum(c_last_place)
        (c,) = products.sweep.restart(c.unless(span > FLOAT64.fraction_bits + 1))
        return FmaStep(length=self.length).add(products, c.to(FLOAT64)).to(FLOAT32)


@dataclass(frozen=True, kw_only=True)
class CompensatedStep(Step):
    """Rule 5, for any terms. They are added in f64, and the rounding errors are kept apart."""

    width: ClassVar[int] = 16

    def add(self, products: Products, c: Lanes) -> Lanes:
        total, excesses = c.to(FLOAT64), []
        for k in range(self.length):
            total, excess = _two_sum(total, products.value(k))
            excesses.append(excess)
        excess, size = excesses[0], abs(excesses[0])
        for other in excesses[1:]:
            excess, size = excess + other, size + abs(other)
        total, excess, size = products.sweep.restart(total, excess, size)
        nearest = total - (excess + 0)
        # The sum is nearest + rest, give or take the error in adding up the excesses.
        rest, error = (total - nearest) - excess, size * (self.length * 2.0**-52)
        doubt = error > abs(nearest) * 2.0**-56

        # Only where the f64 lies midway between two f32 can the rest change the result.
        dropped = FLOAT64.fraction_bits - FLOAT32.fraction_bits
        tie = (nearest.bits & (1 << dropped) - 1).equals(1 << dropped - 1)
        doubt |= tie & (abs(rest) < error)
        toward_rest = (rest.bits ^ nearest.bits) >> 63 | 1
        nudged = (tie & rest.differs(0)).select((nearest.bits + toward_rest).view(FLOAT64), nearest)
        doubt |= (abs(nearest) < _SMALLEST_NORMAL) & nearest.differs(0)
        return nudged.unless(doubt).to(FLOAT32)


def _two_sum(x: Lanes, y: Lanes) -> tuple[Lanes, Lanes]:
    """The rounded sum, and by exactly how much it exceeds the true one (Knuth's TwoSum)."""
    total = x + y
    y_part = total - x
    return total, ((total - y_part) - x) + (y_part - y)


@dataclass(frozen=True, kw_only=True)
class PairwiseStep(Step):
    """Rule 6, for one instruction."""

    block_size: int
    underflows: bool
    """Whether the operands may let a product or sum be subnormal."""

    def add(self, products: Products, c: Lanes) -> Lanes:
        c += 0  # -0 becomes +0
        for first in range(0, self.length, self.block_size):
            c = self._flushed(c + self._tree(products, first, self.block_size))
        return c

    def _tree(self, products: Products, first: int, count: int) -> Lanes:
        if count == 1:
            return self._flushed(products.value(first))
        half = count // 2
        left, right = self._tree(products, first, half), self._tree(products, first + half, half)
        return self._flushed(left + right)

    def _flushed(self, x: Lanes) -> Lanes:
        if not self.underflows:
            return x
        tiny = (abs(x) < _SMALLEST_NORMAL).to(x.bits.element)
        return (x.bits & ~tiny.shift_unsigned(1)).view(x.element)


@dataclass(frozen=True, kw_only=True)
class ScalarStep(Step):
    """Rule 8, for m8n8k4. Its products are exact in f32, so no addition needs to be fused."""

    narrowing: Narrowing

    def add(self, products: Products, c: Lanes) -> Lanes:
        p0, p1, p2, p3 = map(products.value, range(self.length))
        if self.narrowing.kept_bits < FLOAT32.fraction_bits:
            return self.narrowing.to_nearest((c + (p0 + p1)) + (p2 + p3))
        return c + (p0 + 0 + p1 + p2 + p3)
