"""A sparse product: each row of A multiplies the rows of B that it selects."""

from collections.abc import Sequence

import numpy as np

from mmaspec.arithmetic import Arithmetic
from mmaspec.arithmetic.sparsity import Sparsity
from mmaspec.fast.chain import chain
from mmaspec.fast.paths import Tick
from mmaspec.values.arrays import pad_along
from mmaspec.values.recode import Bits, bits_dtype
from mmaspec.values.selection import columns_at


def sparse_chain(
    rule: Arithmetic, k: int, sparsity: Sparsity, operands: Sequence[Bits], tick: Tick
) -> Bits:
    """As `chain`, for instructions of k columns, and an A as `engine.multiply` describes."""
    A, B, C, *scales = operands
    B, columns = pad_along(B, 1, A.shape[2]), columns_at(A[..., 1::2], sparsity)
    D = np.empty(C.shape, bits_dtype(rule.d_format))
    for row in range(A.shape[1]):
        one = np.s_[:, row : row + 1]
        selected = B[np.arange(len(B))[:, None], columns[:, row]]
        parts = [
            A[one][..., ::2],
            selected,
            C[one],
            *([scales[0][one], scales[1]] if scales else []),
        ]
        D[one] = chain(rule, k // 2, parts, lambda work: tick(2 * work))
    return D
