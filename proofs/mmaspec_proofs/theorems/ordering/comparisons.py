"""Ways to say that one value is no greater than another."""

from typing import Any

from mmaspec.arithmetic.fixed_point import Fixed, spread
from mmaspec.arithmetic.integers import maximum
from mmaspec.arithmetic.numbers import Number, decode
from mmaspec.formats import Format
from mmaspec_proofs.theorems.definitions import rank
from mmaspec_proofs.theorems.enclosures import align, point


def at_most(x: Number, y: Number) -> Any:
    """Finite x is no greater than finite y, by their exact values."""
    return x is y or spread(x).count <= spread(y).count


def codes_ordered(x: int, y: int, format: Format) -> Any:
    """One is NaN, or x is no greater than y."""
    return decode(x, format).nan | decode(y, format).nan | (rank(x, format) <= rank(y, format))


def up_and_down(x: Fixed, y: Fixed) -> tuple[int, int]:
    """Both in half units of the larger exponent: x rounded up, and y rounded down."""
    units = maximum(x.exponent, y.exponent), x.fraction_bits + 1
    return align(point(x), *units).high, align(point(y), *units).low


def exceeds_by_at_most(x: Fixed, y: Fixed, slack: int) -> Any:
    """x exceeds y by no more than so many of those half units."""
    up, down = up_and_down(x, y)
    return up <= down + slack
