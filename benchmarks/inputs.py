"""Other inputs.

Time against NumPy's, as for the kernels. Masked: above the diagonal, A is zero and C is −inf. Half
zero: the negative elements of A and B are zero. Wide range: each element is multiplied by 2 to a
random power in the stated range. With special values, the target is that for normal inputs.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

import mmaspec
from benchmarks.figures import Figure
from benchmarks.products import SIDE, against_numpy

UNITS = [("Hopper", "f16", 8), ("Hopper", "bf16", 8), ("CDNA3", "bf16", 20), ("CDNA1", "bf16", 40)]
"""With each one's target for normal inputs."""

POWERS = {"f16": (-20, 12), "bf16": (-50, 50)}
SPECIAL = "a NaN in A and an infinity in B"


def _inputs(type: str) -> Iterator[tuple[str, list[Any]]]:
    random = np.random.default_rng(0)
    A, B = normal = random.standard_normal((2, SIDE, SIDE), np.float32)
    yield "masked", [np.tril(A), B, np.triu(np.full_like(A, -np.inf), 1)]
    yield "half zero", list(np.maximum(normal, 0))
    low, high = POWERS[type]
    powers = random.integers(low, high, normal.shape, endpoint=True)
    yield f"wide range, {low} to {high}", list(np.ldexp(normal, powers))
    A[300, 100], B[200, 700] = np.nan, np.inf
    yield SPECIAL, [A, B]


def run() -> Iterator[Figure]:
    """The figures."""
    for arch, type, target in UNITS:
        for name, (A, B, *C) in _inputs(type):
            operands = {"A": mmaspec.round_to(A, type), "B": mmaspec.round_to(B, type)}
            operands |= {"C": C[0] if C else None, "arch": arch}
            at_most = target if name == SPECIAL else None
            yield against_numpy(f"{arch} {type}, {name}", operands, at_most)
