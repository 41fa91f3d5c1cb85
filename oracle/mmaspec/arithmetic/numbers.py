"""Decoded numbers, their exact products, and their special values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mmaspec.arithmetic.integers import any_, maximum, not_, select
from mmaspec.arithmetic.stages import stage
from mmaspec.formats import Format, Specials


@dataclass(frozen=True, slots=True)
class Number:
    """±significand · 2**(exponent - fraction_bits), unless it is infinite or NaN.

    It is never normalised: 1.5 × 1.5 has exponent 0, and 2.25 × 1 has exponent 1.
    """

    negative: bool
    significand: int
    exponent: int
    zero: bool
    infinite: bool
    nan: bool
    # These two follow from the formats alone, not from the data.
    fraction_bits: int
    min_exponent: int
    origin: int = 0
    """In a trace, the inputs that it comes from: bit 0 is c, and bit i + 1 is product i."""


@dataclass(frozen=True, slots=True)
class Special:
    """What the special values among some terms make of their sum. NaN comes first."""

    nan: bool
    infinite: bool
    negative: bool


class Code(NamedTuple):
    """The fields of a bit pattern, and its class."""

    negative: bool
    field: int
    fraction: int
    zero: bool
    infinite: bool
    nan: bool


def classify(bits: int, format: Format) -> Code:
    """Take a bit pattern apart."""
    code = bits >> format.padding_bits
    top_field, top_fraction = (1 << format.exponent_bits) - 1, (1 << format.fraction_bits) - 1
    field, fraction = (code >> format.fraction_bits) & top_field, code & top_fraction
    negative = (bits & format.sign_bit) != 0

    infinite = nan = False
    if format.specials is Specials.IEEE:
        infinite = (field == top_field) & (fraction == 0)
        nan = (field == top_field) & (fraction != 0)
    elif format.specials is Specials.ALL_ONES_NAN:
        nan = (field == top_field) & (fraction == top_fraction)
    elif format.specials is Specials.NEGATIVE_ZERO_NAN:
        nan = negative & (field == 0) & (fraction == 0)
    zero = (field == 0) & format.subnormals & (fraction == 0) & not_(nan)
    if format.integer:
        zero = bits == 0
    return Code(negative, field, fraction, zero, infinite, nan)


@stage
def decode(bits: int, format: Format) -> Number:
    """Read a bit pattern. A subnormal keeps the smallest normal exponent."""
    negative, field, fraction, zero, infinite, nan = classify(bits, format)
    if format.integer:
        fraction = select(negative, format.sign_bit - fraction, fraction)
    subnormal = (field == 0) & format.subnormals
    return Number(
        negative=negative,
        significand=select(subnormal, fraction, fraction | (1 << format.fraction_bits)),
        exponent=maximum(field - format.bias, format.min_exponent),
        zero=zero,
        infinite=infinite,
        nan=nan,
        fraction_bits=format.fraction_bits,
        min_exponent=format.min_exponent,
    )


@stage
def multiply(x: Number, y: Number) -> Number:
    """The exact product. Its exponent is the sum of the two exponents."""
    nan = x.nan | y.nan | (x.infinite & y.zero) | (x.zero & y.infinite)
    return Number(
        negative=x.negative ^ y.negative,
        significand=x.significand * y.significand,
        exponent=x.exponent + y.exponent,
        zero=(x.zero | y.zero) & not_(nan),
        infinite=(x.infinite | y.infinite) & not_(nan),
        nan=nan,
        fraction_bits=x.fraction_bits + y.fraction_bits,
        min_exponent=x.min_exponent + y.min_exponent,
    )


@stage
def largest_exponent(terms: Sequence[Number], floor: int) -> int:
    """The largest exponent among the non-zero terms, and at least the floor."""
    return maximum(floor, *(select(term.zero, floor, term.exponent) for term in terms))


@stage
def find_special(terms: Sequence[Number]) -> Special:
    """A NaN, or infinities of both signs, make a sum NaN. Otherwise an infinity is the sum."""
    above = any_(term.infinite & not_(term.negative) for term in terms)
    below = any_(term.infinite & term.negative for term in terms)
    nan = any_(term.nan for term in terms) | (above & below)
    return Special(nan=nan, infinite=(above | below) & not_(nan), negative=below)


@stage
def apply_special(special: Special, finite: int, format: Format, nan: int) -> int:
    """The bits of the NaN or the infinity, if there is one, else those of the finite result."""
    infinity = select(special.negative, format.sign_bit | format.infinity, format.infinity)
    return select(special.nan, nan, select(special.infinite, infinity, finite))
