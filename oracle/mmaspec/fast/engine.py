"""Running a rule on arrays of bit patterns that have been checked already.

K is padded to whole instructions of k products, and those are chained.
"""

from functools import partial

import numpy as np

from mmaspec.arithmetic import Arithmetic
from mmaspec.arithmetic.chaining import padded_length
from mmaspec.arithmetic.sparsity import Sparsity
from mmaspec.fast.chain import chain, stretch
from mmaspec.fast.paths import paths_of, uncounted
from mmaspec.fast.pieces import Batch
from mmaspec.fast.schedule import run_pieces
from mmaspec.fast.sparse import sparse_chain
from mmaspec.values.recode import Bits

_SMALL = 1 << 13
"""Up to this many multiply-adds, arranging the work would take longer than doing it."""


def dot(rule: Arithmetic, k: int, a: Bits, b: Bits, c: Bits, *scales: Bits) -> Bits:
    """Dot products: a and b are (count, K), c is (count,), and any scales (count, K/block)."""
    scaled = [scales[0][:, None], scales[1][:, :, None]] if scales else []
    return multiply(rule, k, a[:, None], b[:, :, None], c[:, None, None], *scaled)[:, 0, 0]


def multiply(
    rule: Arithmetic,
    k: int,
    A: Bits,
    B: Bits,
    C: Bits,
    *scales: Bits,
    sparsity: Sparsity | None = None,
) -> Bits:
    """Products of (count, M, K), (count, K, N) and (count, M, N).

    A scaled rule also takes scale_a, (count, M, K/block), and scale_b, (count, K/block, N).
    With `sparsity`, A alternates between a stored value and its place in its group.
    """
    if sparsity:
        return sparse_chain(rule, k, sparsity, [A, B, C, *scales], uncounted)
    paths, length = paths_of(rule, k), A.shape[2]
    if C.size * length <= _SMALL:
        if length % k or not length:
            A, B, *padded = stretch(rule, [A, B, *scales], 0, padded_length(length, k))
            scales = tuple(padded)
        return np.ascontiguousarray(paths.multiply(A, B, C, *scales))
    batch = Batch(C.shape[:1], (A, B, C, *scales))
    return run_pieces(partial(chain, rule, k), paths, batch, rule.d_format)
