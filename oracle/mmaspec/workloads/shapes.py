"""Reading the shape of a GEMM."""

import operator
import re
from collections.abc import Sequence

from mmaspec.errors import InputError

Shape = tuple[int, int, int]
"""M, N and K: A is M × K, and B is K × N."""


def read_shape(shape: str | Sequence[int]) -> Shape:
    """Three positive sizes, given as such or as text like 4096x4096x4095."""
    try:
        if isinstance(shape, str):
            m, n, k = map(int, re.split(r"[xX×,]", shape))
        else:
            m, n, k = map(operator.index, shape)
    except (TypeError, ValueError):
        raise InputError(f"a shape is M, N and K, such as 128x256x4096, not {shape!r}") from None
    if not 0 < min(m, n, k) <= max(m, n, k) < 2**63:
        raise InputError("M, N and K must each be at least 1, and below 2^63")
    return m, n, k


def show_shape(shape: Shape) -> str:
    """A shape as `read_shape` takes it."""
    return "x".join(map(str, shape))


def check_elements(count: int, limit: int, what: str) -> None:
    """Refuse a size that a few digits can ask for, and no memory can hold."""
    if count > limit:
        raise InputError(f"{count:,} elements are past the limit of {limit:,} for {what}")
