"""The products that the benchmarks time, and their yardstick."""

from functools import partial
from typing import Any

import numpy as np

import mmaspec
from benchmarks.figures import Figure
from benchmarks.timing import best_times
from mmaspec.search.sampling import sample
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import from_bits

SIDE = 1024


def normal_operands(op: Instruction, side: int = SIDE, length: int = SIDE) -> dict[str, Any]:
    """`gemm`'s arguments for standard normal matrices, with scales near 1 if it takes any."""
    a, b, _, *scales = sample(op, side, length=length)
    if op.arithmetic.integer:
        a, b = from_bits(a, op.a_format), from_bits(b, op.b_format)
    operands = {"A": a, "B": b.T.copy(), "arch": op}
    return operands | ({"scale_a": scales[0], "scale_b": scales[1].T.copy()} if scales else {})


def against_numpy(
    name: str, arguments: dict[str, Any], at_most: float | None = None, plain: tuple[Any, ...] = ()
) -> Figure:
    """One thread's time for a product, as a multiple of NumPy's for `plain`, or for SIDE³."""
    A, B = plain or np.random.default_rng(0).standard_normal((2, SIDE, SIDE), np.float32)
    gemm, matmul = partial(mmaspec.gemm, **arguments, threads=1), partial(np.matmul, A, B)
    rounds = 6 if len(A) > 1 else 100  # enough to outlast a slow spell of the machine
    ours, *theirs = best_times(gemm, matmul, matmul, rounds=rounds)
    detail = f"{1000 * ours:.{ours < 0.05:d}f} ms against {1000 * min(theirs):.1f}"
    return Figure(name, ours / min(theirs), at_most=at_most, detail=detail)


def against_dense(name: str, arch: str, type: str, at_most: float) -> Figure:
    """One thread's time for a sparse product, as a multiple of the dense instruction's."""
    operands = normal_operands(mmaspec.default_instruction(arch, type))
    sparsity = mmaspec.default_instruction(arch, type, sparse=True).sparsity
    assert sparsity
    masks = np.array([np.isin(range(sparsity.group), choice) for choice in sparsity.choices])
    masks = masks[2 * masks.sum(axis=1) == sparsity.group]
    kept = np.random.default_rng(0).choice(masks, (SIDE, SIDE // sparsity.group))
    A = operands["A"] * kept.reshape(SIDE, SIDE)
    gemm = partial(mmaspec.gemm, A, operands["B"], arch=arch, type=type, threads=1)
    sparse, dense = best_times(partial(gemm, sparse=True), gemm)
    detail = f"{1000 * sparse:.0f} ms against {1000 * dense:.0f}"
    return Figure(name, sparse / dense, at_most=at_most, detail=detail)
