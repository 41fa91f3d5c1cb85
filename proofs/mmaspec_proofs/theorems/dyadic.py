"""Exact binary fractions for linear statements. Part of the theorems' definitions."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from mmaspec.arithmetic.integers import maximum


@dataclass(frozen=True)
class Dyadic:
    """count · 2**exponent. The exponent is a parameter, so all of this is linear in the count."""

    count: int
    exponent: int

    def _beside(self, other: "Dyadic") -> tuple[int, int, int]:
        """Both counts in one unit, and its exponent."""
        unit = min(self.exponent, other.exponent)
        return self.count << (self.exponent - unit), other.count << (other.exponent - unit), unit

    def __add__(self, other: "Dyadic") -> "Dyadic":
        x, y, unit = self._beside(other)
        return Dyadic(x + y, unit)

    def __sub__(self, other: "Dyadic") -> "Dyadic":
        return self + other * -1

    def __mul__(self, constant: float | Fraction) -> "Dyadic":
        """The constant's denominator is a power of two."""
        numerator, denominator = constant.as_integer_ratio()
        return Dyadic(self.count * numerator, self.exponent + 1 - denominator.bit_length())

    def __abs__(self) -> "Dyadic":
        return Dyadic(abs(self.count), self.exponent)

    def __le__(self, other: "Dyadic") -> Any:
        x, y, _ = self._beside(other)
        return x <= y

    def larger(self, other: "Dyadic") -> "Dyadic":
        """The larger of the two."""
        x, y, unit = self._beside(other)
        return Dyadic(maximum(x, y), unit)

    def is_within(self, distance: "Dyadic", other: "Dyadic") -> Any:
        """Whether the two are no further apart than that."""
        return (self - other <= distance) & (other - self <= distance)
