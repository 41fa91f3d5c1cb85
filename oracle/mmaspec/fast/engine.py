"""Running a rule on arrays of bit patterns that have been checked already.

K is padded to whole instructions of k products, and those are chained.
"""

from functools import partial

from mmaspec.arithmetic import Arithmetic
from mmaspec.arithmetic.chaining import padded_length
from mmaspec.arithmetic.sparsity import Sparsity
from mmaspec.fast.chain import add_stretch, chain
from mmaspec.fast.paths import paths_of, uncounted
from mmaspec.fast.pieces import Batch
from mmaspec.fast.schedule import run_pieces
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
    operands, length = (A, B, C, *scales), A.shape[2]
    if C.size * length <= _SMALL:
        span = range(padded_length(length, k))
        return add_stretch(rule, k, operands, span, uncounted, sparsity)
    task, paths = partial(chain, rule, k, sparsity=sparsity), paths_of(rule, k >> bool(sparsity))
    return run_pieces(task, paths, Batch(C.shape[:1], operands), rule.d_format)
