"""Operands whose products cancel, so that a result is nothing but the kernel's rounding errors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.formats import Format
from mmaspec.values.arrays import round_to

_NEAR = 64


def cancelling(
    shape: tuple[int, int, int], a: Format, b: Format, seed: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """A and B for (M, N, K). Pairs of places have opposite columns of A and equal rows of B.

    Half of the rows and columns pair places from anywhere, which shows how slices meet. The others
    pair places close by, or a narrow merge would hide the unit. Where the halves cross, nothing
    cancels.
    """
    random, (rows, columns, length) = np.random.default_rng(seed), shape
    A, B = (
        random.standard_normal((side, length)) * 2.0 ** random.integers(-3, 3, (side, length))
        for side in (rows, columns)
    )
    for half, reach in enumerate((length, _NEAR)):
        order = np.argsort(np.arange(length) // reach + random.random(length))
        first, second, lines = order[:-1:2], order[1::2], np.s_[(half + seed) % 2 :: 2]
        A[lines, order[-1]] *= 1 - length % 2
        A[lines, second], B[lines, second] = -A[lines, first], B[lines, first]
    return round_to(A, a, saturate=True), round_to(np.ascontiguousarray(B.T), b, saturate=True)
