"""Finding a kernel's order.

The CPU seconds of `find_order` on a 256 × 256 bf16 dump with K = 4096 and standard normal operands,
over all architectures. A search that does not list the true order, or that lists one for the buggy
dump, counts as an infinite time. The first also lays out the candidates and loads the kernels.
"""

import math
import time
from collections.abc import Iterator

import numpy as np

import mmaspec
from benchmarks.figures import Figure

_KERNELS = (
    ("H100", "chain"),
    ("A100", "cutlass2-universal,slices=7"),
    ("MI300X", "cublas-f32,slices=32"),
    ("MI300X", "tensile"),
)


def run() -> Iterator[Figure]:
    """The figures."""
    A, B = mmaspec.round_to(np.random.default_rng(0).normal(size=(2, 256, 4096)), "bf16")
    cases = {
        f"{arch}, {order}": (
            mmaspec.gemm(A, B.T, arch=arch, order=order, output_type="bf16"),
            order,
        )
        for arch, order in _KERNELS
    }
    buggy = mmaspec.gemm(A[:, 16:], B.T[16:], arch="H100", output_type="bf16")
    for name, (D, order) in (cases | {"H100, with 16 of K lost": (buggy, "")}).items():
        start = time.process_time()
        fits = mmaspec.find_order(A, B.T, D)
        seconds = time.process_time() - start
        right = any(fit.same_as(order) for fit in fits) if order else not fits
        detail = f"orders that fit: {len({fit.order for fit in fits})}"
        yield Figure(name, seconds if right else math.inf, "s", at_most=15, detail=detail)
