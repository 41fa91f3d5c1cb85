"""When two results count as the same."""

from collections.abc import Collection
from enum import StrEnum
from typing import Any

from mmaspec.arithmetic.numbers import classify
from mmaspec.formats import Format


class Unspecified(StrEnum):
    """Bits of a result that nobody has established. Nothing may rest on them."""

    NAN_BITS = "nan-bits"
    ZERO_SIGN = "zero-sign"


def same_value(
    first: Any, second: Any, format: Format, aside: Collection[Unspecified] = tuple(Unspecified)
) -> Any:
    """The codes are equal, or both zero, or both NaN. `aside` may allow only one of the last two.

    It takes ints, symbolic integers, and arrays of unsigned integers.
    """
    same, x, y = first == second, classify(first, format), classify(second, format)
    if Unspecified.ZERO_SIGN in aside:
        same = same | (x.zero & y.zero)
    if Unspecified.NAN_BITS in aside:
        same = same | (x.nan & y.nan)
    return same


def open_bits(bits: int, format: Format) -> Unspecified | None:
    """What another code of the same value could differ in."""
    kind = classify(bits, format)
    return Unspecified.NAN_BITS if kind.nan else Unspecified.ZERO_SIGN if kind.zero else None
