"""Rounding in other directions, and to other formats, than the host's own."""

from dataclasses import dataclass

from mmaspec.backends.lanes import FLOAT32, INT32, Lanes
from mmaspec.fast.vector.alignment import larger

_PRECISION = FLOAT32.fraction_bits + 1


@dataclass(frozen=True, kw_only=True)
class Narrowing:
    """How a result is rounded. Toward zero, no result may be subnormal."""

    nearest: bool
    kept_bits: int
    min_exponent: int
    max_exponent: int

    def to_nearest(self, values: Lanes) -> Lanes:
        """f32 values rounded to nearest even. An overflow is a doubt."""
        if self.kept_bits == FLOAT32.fraction_bits:
            return values
        # Adding this power of two pushes out the very bits that must go.
        binade = larger(values.binade, values.like(2.0**self.min_exponent))
        offset = binade * 2.0 ** (FLOAT32.fraction_bits - self.kept_bits)
        magnitude = (abs(values) + offset) - offset
        largest = (2 - 2.0**-self.kept_bits) * 2.0**self.max_exponent
        return magnitude.with_sign_of(values).unless(magnitude > largest)

    def round_integers(self, counts: Lanes, bound: int, unit: Lanes) -> Lanes:
        """counts · unit, rounded, for magnitudes below the bound. A zero is +0."""
        if bound <= 1 << _PRECISION or (self.nearest and self.kept_bits == FLOAT32.fraction_bits):
            floats = counts.to(FLOAT32)
        else:
            # With the first bit that f32 can't hold cleared, the conversion rounds toward zero.
            magnitude = abs(counts)
            floats = (magnitude & ~magnitude.shift_unsigned(_PRECISION)).to(FLOAT32)
            if self.nearest:  # rounding to odd first leaves the last rounding as it would be
                inexact = floats.to(INT32).differs(magnitude).unsigned(INT32)
                floats = (floats.bits | inexact).view(FLOAT32)
            floats = floats.with_sign_of(counts)
        if self.nearest:
            return self.to_nearest(floats * unit) + 0
        return toward_zero(floats, self.kept_bits) * unit


def toward_zero(values: Lanes, kept_bits: int) -> Lanes:
    """Normal floats, cut to `kept_bits` fraction bits."""
    return (values.bits & -(1 << values.element.fraction_bits - kept_bits)).view(values.element)
