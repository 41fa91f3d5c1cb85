"""Rounding a fixed-point value into a floating-point format."""

from enum import StrEnum

from mmaspec.arithmetic.fixed_point import Fixed
from mmaspec.arithmetic.integers import low_bits, maximum, minimum, not_, select
from mmaspec.arithmetic.stages import stage
from mmaspec.formats import Format


class Rounding(StrEnum):
    """The rounding directions of IEEE 754, and rounding to odd."""

    TOWARD_ZERO = "toward-zero"
    NEAREST_EVEN = "nearest-even"
    NEAREST_AWAY = "nearest-away"
    UP = "up"
    DOWN = "down"
    ODD = "odd"
    """Toward zero, and then the last kept bit is set if any bit was lost."""

    @property
    def half_places_lost(self) -> int:
        """The most that it changes a value by, in halves of the last place that it keeps."""
        return 1 if self in (Rounding.NEAREST_EVEN, Rounding.NEAREST_AWAY) else 2


def rounds_away(rounding: Rounding, negative: bool, odd: bool, half: bool, rest: bool) -> bool:
    """Whether a magnitude goes up. `half` is the first bit dropped, `rest` any later one."""
    match rounding:
        case Rounding.TOWARD_ZERO:
            return False
        case Rounding.NEAREST_EVEN:
            return half & (rest | odd)
        case Rounding.NEAREST_AWAY:
            return half
        case Rounding.UP:
            return not_(negative) & (half | rest)
        case Rounding.DOWN:
            return negative & (half | rest)
        case Rounding.ODD:
            return not_(odd) & (half | rest)


@stage
def round_to_format(value: Fixed, format: Format, rounding: Rounding, kept_bits: int) -> int:
    """The bits of a value rounded to `kept_bits` fraction bits, subnormal results included.

    Unlike in IEEE 754, a rounded magnitude beyond the format's range is infinite in every
    direction. A value of 0 gives +0, and an underflow keeps its sign.
    """
    negative, magnitude = value.count < 0, abs(value.count)
    unit = value.exponent - value.fraction_bits
    exponent = maximum(unit + magnitude.bit_length() - 1, format.min_exponent)

    widened, places = magnitude << (kept_bits + 1), maximum(exponent - unit, 0)
    halves, rest = widened >> places, low_bits(widened, places) != 0
    away = rounds_away(rounding, negative, (halves & 2) != 0, (halves & 1) != 0, rest)
    significand = (halves >> 1) + select(away, 1, 0)

    # The significand's leading one, and any carry out of it, add into the exponent field.
    code = ((exponent - format.min_exponent) << kept_bits) + significand
    code <<= format.fraction_bits - kept_bits + format.padding_bits
    code = select(magnitude == 0, 0, minimum(code, format.infinity))
    return select(negative, format.sign_bit | code, code)


@stage
def make_zero_positive(bits: int, format: Format) -> int:
    """Turn -0 into +0."""
    return select(bits == format.sign_bit, 0, bits)
