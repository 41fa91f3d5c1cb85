"""IEEE 754 operations: each is an exact result, rounded once.

In every direction an overflow is infinite and an exact cancellation is +0. Rule 4's directed
forms then mend those two cases.
"""

from collections.abc import Sequence

from mmaspec.arithmetic.fixed_point import Fixed, add_exactly, as_fixed
from mmaspec.arithmetic.integers import all_, select
from mmaspec.arithmetic.numbers import Number, apply_special, find_special
from mmaspec.arithmetic.rounding import Rounding, round_to_format
from mmaspec.arithmetic.stages import stage
from mmaspec.formats import Format


@stage
def ieee_sum(terms: Sequence[Number], format: Format, rounding: Rounding) -> int:
    """The exact sum, rounded once. With a product among two terms, it is a fused multiply-add."""
    return _round_once(terms, add_exactly(terms), format, rounding)


@stage
def ieee_convert(term: Number, format: Format, rounding: Rounding) -> int:
    """One term, rounded. Where the term is a product, it is a multiplication."""
    return _round_once([term], as_fixed(term), format, rounding)


def _round_once(terms: Sequence[Number], exact: Fixed, format: Format, rounding: Rounding) -> int:
    rounded = round_to_format(exact, format, rounding, format.fraction_bits)
    only_negative_zeros = all_(term.zero & term.negative for term in terms)
    rounded = select(only_negative_zeros, format.sign_bit, rounded)
    return apply_special(find_special(terms), rounded, format, format.quiet_nan)
