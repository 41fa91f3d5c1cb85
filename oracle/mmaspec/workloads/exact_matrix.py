"""Matrices of exact values, and exact products of float64 matrices."""

from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mmaspec.formats import F64
from mmaspec.matmul.quantisation import Values

Integers = NDArray[np.int64]

_PRECISION = F64.fraction_bits + 1
_SQUARABLE_BITS = 400


@dataclass(frozen=True)
class ExactMatrix:
    """counts · 2**exponent, where the counts are Python's unbounded integers."""

    counts: NDArray[Any]
    exponent: int

    @classmethod
    def of(cls, values: Values) -> Self:
        """The values of finite floats."""
        signs, significands, places, exponent = _decode(values)
        return cls((signs * significands).astype(object) << places.astype(object), exponent)

    @classmethod
    def product(cls, A: Values, B: Values) -> Self:
        """A @ B for finite floats, with no rounding.

        Each matrix is cut into digits so short that a float64 product of two is exact.
        """
        width = (_PRECISION - A.shape[1].bit_length()) // 2
        (a_digits, a_exponent), (b_digits, b_exponent) = _digits(A, width), _digits(B, width)
        sums: dict[int, Integers] = {}
        for (a_place, a), (b_place, b) in product(a_digits.items(), b_digits.items()):
            sums[a_place + b_place] = sums.get(a_place + b_place, 0) + (a @ b).astype(np.int64)
        counts = np.zeros((len(A), B.shape[1]), object)
        for place, total in sums.items():
            counts += total.astype(object) << place
        return cls(counts, a_exponent + b_exponent)

    def __add__(self, other: Self) -> Self:
        exponent = min(self.exponent, other.exponent)
        ours, theirs = (x.counts << (x.exponent - exponent) for x in (self, other))
        return type(self)(ours + theirs, exponent)

    def __sub__(self, other: Self) -> Self:
        return self + type(self)(-other.counts, other.exponent)

    def __mul__(self, other: Self) -> Self:
        """The product element by element."""
        return type(self)(self.counts * other.counts, self.exponent + other.exponent)

    def approximate(self) -> tuple[Values, int]:
        """Floats that can be squared without overflow, and the exponent that scales them."""
        excess = max(int(abs(self.counts).max()).bit_length() - _SQUARABLE_BITS, 0)
        return (self.counts >> excess).astype(np.float64), self.exponent + excess


def _decode(values: Values) -> tuple[Integers, Integers, Integers, int]:
    """Each value as sign · significand · 2**(place + exponent), with no place below 0."""
    words = values.view(np.int64)
    fields = (words & F64.infinity) >> F64.fraction_bits
    leading_ones = np.minimum(fields, 1) << F64.fraction_bits
    significands = words & ((1 << F64.fraction_bits) - 1) | leading_ones
    units = np.maximum(fields, 1) - F64.bias - F64.fraction_bits
    exponent = int(units.min(initial=0, where=significands != 0))
    places = np.where(significands == 0, 0, units - exponent)
    return np.where(words < 0, -1, 1), significands, places, exponent


def _digits(values: Values, width: int) -> tuple[dict[int, Values], int]:
    """Signed digits by their place, which sum to the values over 2**exponent."""
    signs, significands, places, exponent = _decode(values)
    digits = {}
    for place in range(0, int(places.max()) + _PRECISION, width):
        moved = significands >> np.clip(place - places, 0, _PRECISION)
        digit = (moved << np.clip(places - place, 0, width)) & ((1 << width) - 1)
        if digit.any():
            digits[place] = (signs * digit).astype(np.float64)
    return digits, exponent
