"""The specification's Notation and Formats pages, formula by formula. Nothing here calls a rule.

The functions are marked as stages only so that a proof can take them one at a time.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mmaspec.arithmetic import Rounding
from mmaspec.arithmetic.integers import all_, any_, low_bits, maximum, not_, select, total
from mmaspec.arithmetic.stages import stage
from mmaspec.formats import Format, Specials


@dataclass(frozen=True, slots=True)
class Real:
    """count · 2**unit."""

    count: int
    unit: int


@dataclass(frozen=True, slots=True)
class Term:
    """±significand / 2**places · 2**exponent, unless it is infinite or NaN."""

    negative: bool
    significand: int
    exponent: int
    absent: bool
    """Whether it is zero. A group of rule 3 that merely cancels is not absent."""
    infinite: bool
    nan: bool
    places: int
    least: int
    """The least exponent that its formats allow."""


def e_min(format: Format) -> int:
    """The exponent of the smallest normal number."""
    return (1 if format.subnormals else 0) - format.bias


def e_max(format: Format) -> int:
    """The exponent of the largest finite number, in a format laid out as IEEE 754's are."""
    return (1 << format.exponent_bits) - 2 - format.bias


def encoded(negative: Any, field: int, fraction: int, format: Format) -> int:
    """The code with this sign, exponent field and fraction."""
    top = select(negative, 1 << format.exponent_bits, 0) + field
    return ((top << format.fraction_bits) + fraction) << format.padding_bits


def infinity(negative: Any, format: Format) -> int:
    """The infinity of a sign."""
    return encoded(negative, (1 << format.exponent_bits) - 1, 0, format)


def quiet_nan(negative: bool, format: Format) -> int:
    """The NaN whose fraction has only its top bit set."""
    return encoded(negative, (1 << format.exponent_bits) - 1, 1 << format.fraction_bits - 1, format)


@stage
def decoded(bits: int, format: Format) -> Term:
    """The term that a code stands for."""
    w, code = format.fraction_bits, bits >> format.padding_bits
    f, t = low_bits(code >> w, format.exponent_bits), low_bits(code, w)
    s = format.signed and low_bits(code >> (w + format.exponent_bits), 1) == 1
    top = f == (1 << format.exponent_bits) - 1
    nan = {
        Specials.IEEE: top & (t != 0),
        Specials.ALL_ONES_NAN: top & (t == (1 << w) - 1),
        Specials.NEGATIVE_ZERO_NAN: s & (f == 0) & (t == 0),
        Specials.NONE: False,
    }[format.specials]
    significand = (select(f == 0, 0, 1 << w) if format.subnormals else 1 << w) + t
    exponent = (maximum(f, 1) if format.subnormals else f) - format.bias
    infinite = format.specials is Specials.IEEE and top & (t == 0)
    zero = (significand == 0) & not_(nan)
    return Term(s, significand, exponent, zero, infinite, nan, w, e_min(format))


@stage
def product(x: Term, y: Term) -> Term:
    """The exact product, with the rule for products of special values."""
    zero, infinite = x.absent | y.absent, x.infinite | y.infinite
    nan = x.nan | y.nan | (zero & infinite)
    return Term(
        x.negative != y.negative,
        x.significand * y.significand,
        x.exponent + y.exponent,
        zero & not_(nan),
        infinite & not_(nan),
        nan,
        x.places + y.places,
        x.least + y.least,
    )


def floor(x: Real, q: int) -> int:
    """⌊x / 2**q⌋: how many times 2**q goes into floor(x, q)."""
    return x.count << maximum(x.unit - q, 0) >> maximum(q - x.unit, 0)


def trunc(x: Term, q: int) -> int:
    """sign(x) · ⌊|x| / 2**q⌋: how many times 2**q goes into trunc(x, q)."""
    size = floor(Real(x.significand, x.exponent - x.places), q)
    return select(x.negative, -size, size)


def value(x: Term) -> Real:
    """The value of a finite term."""
    return Real(select(x.negative, -x.significand, x.significand), x.exponent - x.places)


def lead(x: Real, format: Format) -> int:
    """⌊log2 |x|⌋ for x ≠ 0, held at the subnormal range."""
    return maximum(x.unit + abs(x.count).bit_length() - 1, e_min(format))


@stage
def exact_sum(terms: Sequence[Term]) -> Real:
    """The sum of finite terms. Each is a whole multiple of the unit, so `trunc` drops nothing."""
    if len(terms) == 1:
        return value(terms[0])
    unit = min(x.least - x.places for x in terms)
    return Real(total(trunc(x, unit) for x in terms), unit)


def in_halves(x: Real, format: Format, kept: int) -> tuple[int, Any]:
    """For x ≠ 0, |x| / 2**(lead(x) - kept - 1): its whole part, and whether there is more."""
    dividend, places = abs(x.count) << (kept + 1), maximum(lead(x, format) - x.unit, 0)
    return dividend >> places, low_bits(dividend, places) != 0


def whole(halves: int, more: Any, negative: Any, rounding: Rounding) -> int:
    """The magnitude of a number of so many halves, and maybe more, rounded to an integer."""
    below = halves >> 1
    above = select((halves == 2 * below) & not_(more), below, below + 1)
    nearest, tie = (halves + 1) >> 1, (halves == 2 * below + 1) & not_(more)
    return {
        Rounding.TOWARD_ZERO: below,
        Rounding.NEAREST_EVEN: select(tie & (low_bits(below, 1) == 0), below, nearest),
        Rounding.NEAREST_AWAY: nearest,
        Rounding.UP: select(negative, below, above),
        Rounding.DOWN: select(negative, above, below),
        Rounding.ODD: select(low_bits(below, 1) == 1, below, above),
    }[rounding]


@stage
def rounded(x: Real, format: Format, rounding: Rounding, kept: int) -> int:
    """round(x), keeping `kept` fraction bits: r is n · 2**(lead(x) - kept)."""
    negative = x.count < 0
    n = whole(*in_halves(x, format, kept), negative, rounding)
    exponent = lead(x, format) + select(n == 2 << kept, 1, 0)
    field = low_bits(select(n < 1 << kept, 0, exponent + format.bias), format.exponent_bits)
    finite = encoded(negative, field, low_bits(n, kept) << (format.fraction_bits - kept), format)
    too_large = exponent > e_max(format)
    return select(x.count == 0, 0, select(too_large, infinity(negative, format), finite))


def special_sum(terms: Sequence[Term]) -> tuple[Any, Any, Any]:
    """The rule for sums: whether the sum is NaN, and else whether it is +inf, or -inf."""
    plus, minus = (any_(x.infinite & (x.negative == s) for x in terms) for s in (False, True))
    nan = any_(x.nan for x in terms) | (plus & minus)
    return nan, plus & not_(nan), minus & not_(nan)


@stage
def unless_special(terms: Sequence[Term], finite: int, format: Format, nan: int) -> int:
    """The terms' special value if they have one, with these bits for NaN, and else `finite`."""
    is_nan, plus, minus = special_sum(terms)
    return select(is_nan, nan, select(plus | minus, infinity(minus, format), finite))


@stage
def unless_minus_zeros(terms: Sequence[Term], bits: int, format: Format) -> int:
    """-0 if every term is -0, and else `bits`."""
    return select(all_(x.absent & x.negative for x in terms), encoded(True, 0, 0, format), bits)


def ieee(terms: Sequence[Term], format: Format, rounding: Rounding = Rounding.NEAREST_EVEN) -> int:
    """One IEEE 754 operation."""
    bits = rounded(exact_sum(terms), format, rounding, format.fraction_bits)
    bits = unless_minus_zeros(terms, bits, format)
    return unless_special(terms, bits, format, quiet_nan(False, format))


def largest(summands: Sequence[Term], e_0: int) -> int:
    """The largest of e_0 and the exponents of the terms that are present."""
    return maximum(e_0, *(select(x.absent, e_0, x.exponent) for x in summands))


@stage
def truncated_sum(summands: Sequence[Term], e_0: int, f: int) -> Real:
    """Σ trunc(x, E - F), where E is the largest exponent."""
    q = largest(summands, e_0) - f
    return Real(total(trunc(x, q) for x in summands), q)


@stage
def without_minus_zero(bits: int, format: Format) -> int:
    """+0 in place of -0."""
    return select(bits == encoded(True, 0, 0, format), 0, bits)


def is_tiny(x: Term) -> Any:
    """Whether it is subnormal or zero."""
    return (x.significand < 1 << x.places) & not_(x.nan)
