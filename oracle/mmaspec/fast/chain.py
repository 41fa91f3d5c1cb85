"""One thread's share of a product, a stretch of K at a time."""

from collections.abc import Sequence

import numpy as np

from mmaspec.arithmetic import Arithmetic
from mmaspec.arithmetic.chaining import padded_length
from mmaspec.arithmetic.sparsity import Sparsity
from mmaspec.fast.paths import Tick, paths_of
from mmaspec.values.arrays import pad_along
from mmaspec.values.recode import Bits
from mmaspec.values.selection import columns_at

STRETCH = 256
"""About how much of K is packed at once, and is done again where the vector path has a doubt."""


def chain(
    rule: Arithmetic, k: int, operands: Sequence[Bits], tick: Tick, sparsity: Sparsity | None = None
) -> Bits:
    """D for A, B, C and any scales, as for `engine.multiply`."""
    A, B, D, *scales = operands
    length = k * max(1, STRETCH // k)
    for start in range(0, A.shape[2], length):
        size = padded_length(min(length, A.shape[2] - start), k)
        D = add_stretch(rule, k, [A, B, D, *scales], range(start, start + size), tick, sparsity)
        tick(D.size * size)
    return D


def add_stretch(
    rule: Arithmetic,
    k: int,
    operands: Sequence[Bits],
    span: range,
    tick: Tick,
    sparsity: Sparsity | None,
) -> Bits:
    """C plus whole instructions along K. Past the operands' end they take +0, with scales of 1."""
    A, B, C, *scales = operands
    A, B = _cut(A, B, start=span.start, size=len(span), fill=0)
    if format := rule.scale_format:
        block = rule.scale_block << bool(sparsity)
        scales = _cut(*scales, start=span.start // block, size=len(span) // block, fill=format.one)
    if not sparsity:
        return paths_of(rule, k).multiply(A, B, C, *scales, tick=tick)
    stored, selected = np.ascontiguousarray(A[..., ::2]), columns_at(A[..., 1::2], sparsity)
    return paths_of(rule, k // 2).multiply(stored, B, C, *scales, selected=selected, tick=tick)


def _cut(rows: Bits, columns: Bits, *, start: int, size: int, fill: int) -> list[Bits]:
    rows, columns = rows[:, :, start : start + size], columns[:, start : start + size]
    return [pad_along(rows, 2, size, fill), pad_along(columns, 1, size, fill)]
