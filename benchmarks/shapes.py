"""Thin products, and tiny operands.

Time against NumPy's float32 `matmul` of the same shape and layout, on standard normal operands. The
first two rows are a language model's decode step. In the last two, every operand is a standard
normal value times 2^-70, so the results are subnormal and the generated kernel computes them all.
"""

from collections.abc import Iterator

import numpy as np

import mmaspec
from benchmarks.figures import Figure
from benchmarks.products import against_numpy


def run() -> Iterator[Figure]:
    """The figures."""
    random = np.random.default_rng(0)
    row, square = (random.standard_normal((rows, 4096), np.float32) for rows in (1, 4096))
    small = tuple(random.standard_normal((2, 512, 512), np.float32))
    for name, arch, plain, power, target in [
        ("Hopper bf16, 1 × 4096 × 4096", "Hopper", (row, square), 0, 5),
        ("Hopper bf16, 1 × 4096 × 4096, B transposed", "Hopper", (row, square.T), 0, 5),
        ("Hopper bf16, 512³ near 2^-70", "Hopper", small, -70, 100),
        ("CDNA3 bf16, 512³ near 2^-70", "CDNA3", small, -70, 200),
    ]:
        A, B = (mmaspec.round_to(np.ldexp(x, power), "bf16") for x in plain)
        B = np.asfortranarray(B) if plain[1].flags.f_contiguous else B
        yield against_numpy(name, {"A": A, "B": B, "arch": arch}, target, plain)
