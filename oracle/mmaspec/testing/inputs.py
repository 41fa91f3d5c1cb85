"""`exact_inputs`."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mmaspec.errors import InputError
from mmaspec.formats import Format, format_named
from mmaspec.workloads.distributions import seeded
from mmaspec.workloads.shapes import check_elements, read_shape

_MOST_ELEMENTS = 1 << 30
_LARGEST = 3
"""Every operand type but b1 holds the integers up to this."""
_FEWEST_KEPT_BITS = 13
"""Of the fp8 accumulators of Ada and Hopper."""


def exact_inputs(
    shape: str | Sequence[int], *, narrowest: str | Format = "bf16", seed: int = 0
) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.float32]]:
    """A, B and their product D, which every unit gives exactly in every order: compare with ==.

    All are float32 arrays of small integers, to be cast to the kernel's types. A holds 1, 2 and 3.
    B holds 0 and 1, with so few ones in a column that no sum is ever rounded. No number is
    negative, because RDNA3 does not subtract even small integers exactly.

    :param shape: M, N and K.
    :param narrowest: The narrowest type that holds any sum: an accumulator, a merge or the output.
        A column of B has at most 85 ones for bf16, 682 for f16 and 2,730 for f32. Every k is in
        some column if N times that is at least K.
    :param seed: The same seed gives the same matrices.
    """
    (rows, columns, length), format = read_shape(shape), format_named(narrowest)
    check_elements(max(rows * columns, max(rows, columns) * length), _MOST_ELEMENTS, "a matrix")
    most = min(2 << format.fraction_bits, 1 << _FEWEST_KEPT_BITS) // _LARGEST
    if not format.signed or 2 ** (format.max_exponent + 1) <= most * _LARGEST:
        raise InputError(f"narrowest is a type for sums, such as bf16, f16 or f32, not {format}")
    generator, ones = seeded(seed), min(most, -(-length // min(columns, 2)))
    A = generator.integers(1, _LARGEST + 1, (rows, length)).astype(np.float32)
    B, together = np.zeros((length, columns), np.float32), -(-length // ones)
    for first in range(0, columns, together):  # These columns share out all of K.
        places = np.resize(generator.permutation(length), (together, ones))[: columns - first]
        B[places, first + np.arange(len(places))[:, None]] = 1
    return A, B, A @ B
