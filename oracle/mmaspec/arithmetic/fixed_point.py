"""Fixed-point values: how terms are aligned and added."""

from collections.abc import Sequence
from dataclasses import dataclass

from mmaspec.arithmetic.integers import all_, maximum, select, total
from mmaspec.arithmetic.numbers import Number
from mmaspec.arithmetic.stages import requires, stage


@dataclass(frozen=True, slots=True)
class Fixed:
    """count · 2**(exponent - fraction_bits), where the count is a signed integer."""

    count: int
    exponent: int
    fraction_bits: int  # a parameter, not data
    origin: int = 0  # as a Number's


def as_fixed(number: Number) -> Fixed:
    """A finite number's exact value, at its own exponent."""
    count = select(number.negative, -number.significand, number.significand)
    return Fixed(count, number.exponent, number.fraction_bits, number.origin)


def _shift(count: int, places: int) -> int:
    """count · 2**places, rounded down. `places` is a parameter."""
    return count << places if places >= 0 else count >> -places


@stage
@requires(lambda term, exponent, _: term.zero | (term.exponent <= exponent))
def truncate(term: Number, exponent: int, fraction_bits: int) -> Fixed:
    """Align a term to an exponent no less than its own, rounding toward zero."""
    magnitude = _shift(term.significand, fraction_bits - term.fraction_bits)
    magnitude >>= maximum(exponent - term.exponent, 0)
    return Fixed(select(term.negative, -magnitude, magnitude), exponent, fraction_bits)


@stage
@requires(lambda value, exponent, _: (value.count == 0) | (value.exponent <= exponent))
def round_down(value: Fixed, exponent: int, fraction_bits: int) -> Fixed:
    """Align a value to an exponent no less than its own, rounding toward -inf."""
    count = _shift(value.count, fraction_bits - value.fraction_bits)
    return Fixed(count >> maximum(exponent - value.exponent, 0), exponent, fraction_bits)


@stage
@requires(lambda values: all_(value.exponent == values[0].exponent for value in values))
def add(values: Sequence[Fixed]) -> Fixed:
    """The exact sum of values that are aligned to one exponent."""
    fraction_bits = max(value.fraction_bits for value in values)
    count = total(value.count << (fraction_bits - value.fraction_bits) for value in values)
    return Fixed(count, values[0].exponent, fraction_bits)


@stage
@requires(lambda term: term.exponent >= term.min_exponent)
def spread(term: Number) -> Fixed:
    """Align a term to exponent 0, with as many bits as its formats could ever need."""
    magnitude = term.significand << maximum(term.exponent - term.min_exponent, 0)
    count = select(term.negative, -magnitude, magnitude)
    return Fixed(count, 0, term.fraction_bits - term.min_exponent)


def add_exactly(terms: Sequence[Number]) -> Fixed:
    """The sum of finite terms, with no bit lost."""
    return add([spread(term) for term in terms])
