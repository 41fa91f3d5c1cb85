"""One thread's share of a product, a stretch of K at a time."""

from collections.abc import Sequence

from mmaspec.arithmetic import Arithmetic
from mmaspec.arithmetic.chaining import padded_length
from mmaspec.fast.paths import Tick, paths_of
from mmaspec.values.arrays import pad_along
from mmaspec.values.recode import Bits

STRETCH = 256
"""About how much of K is packed at once, and is done again where the vector path has a doubt."""


def chain(rule: Arithmetic, k: int, operands: Sequence[Bits], tick: Tick) -> Bits:
    """D for A, B, C and any scales, shaped as for `engine.multiply`."""
    A, B, D, *scales = operands
    paths, length = paths_of(rule, k), k * max(1, STRETCH // k)
    for start in range(0, A.shape[2], length):
        size = padded_length(min(length, A.shape[2] - start), k)
        a, b, *scaled = stretch(rule, [A, B, *scales], start, size)
        D = paths.multiply(a, b, D, *scaled, tick=tick)
        tick(D.size * size)
    return D


def stretch(rule: Arithmetic, operands: Sequence[Bits], start: int, size: int) -> list[Bits]:
    """A part along K of A, B and any scales. Past their end it is +0, with scales of 1."""
    parts = _cut(*operands[:2], start=start, size=size, fill=0)
    if format := rule.scale_format:
        block = rule.scale_block
        parts += _cut(*operands[2:], start=start // block, size=size // block, fill=format.one)
    return parts


def _cut(rows: Bits, columns: Bits, *, start: int, size: int, fill: int) -> list[Bits]:
    rows, columns = rows[:, :, start : start + size], columns[:, start : start + size]
    return [pad_along(rows, 2, size, fill), pad_along(columns, 1, size, fill)]
