"""Cutting a batch of products into independent pieces. K is never cut here."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mmaspec.fast.chain import STRETCH
from mmaspec.values.recode import Bits

_GRAIN = 32
"""The vector kernels take rows and columns in groups of this many."""

_THIN = 16
"""A piece of a few rows may be this many times wider, which spreads the cost of each call."""


class Piece(NamedTuple):
    """A part of D, whose batch dimensions are flattened."""

    batch: slice
    rows: slice
    columns: slice


def cut(shape: tuple[int, int, int], length: int, side: int, workers: int) -> Iterator[Piece]:
    """Pieces of at most side × side elements; smaller ones where workers would stand idle."""
    count, rows, columns = shape
    grain = min(side, _GRAIN)
    area = min(side * side, count * rows * columns // workers)
    widest = side if rows >= grain else side * _THIN
    width = _share(columns, max(grain, min(widest, area // min(rows, side))), grain)
    height = _share(rows, max(grain, min(side, area // width)), grain)
    # Many small products go into one piece, as long as they are no more to pack than a large one.
    lines = 2 if height == width == 1 else max(height, grain) + max(width, grain)
    cost = max(height * width, lines * max(1, min(length, STRETCH)) * side // (2 * STRETCH))
    depth = _share(count, max(1, min(side * side // cost, -(-count // workers))), 1)
    for batch in range(0, count, depth):
        for row in range(0, rows, height):
            for column in range(0, columns, width):
                yield Piece(
                    slice(batch, min(batch + depth, count)),
                    slice(row, row + height),
                    slice(column, column + width),
                )


def _share(length: int, most: int, grain: int) -> int:
    """The size of near-equal parts of about `most` at most, in whole grains."""
    size = math.ceil(length / math.ceil(length / most))
    return min(length, size + -size % grain)


@dataclass(frozen=True)
class Batch:
    """Operands whose leading dimensions broadcast to `shape`. They are never expanded whole."""

    shape: tuple[int, ...]
    operands: Sequence[Bits]
    """A, B and C, with all of C's rows and columns; then pairs of scales, for rows and columns.
    One more may follow, which is shaped like C."""

    @property
    def results(self) -> tuple[int, int, int]:
        """The shape of D, with its batch dimensions flattened."""
        return math.prod(self.shape), self.operands[0].shape[-2], self.operands[1].shape[-1]

    def part(self, piece: Piece) -> list[Bits]:
        """What a piece needs of each operand, with one batch dimension."""
        return [
            self._select(x, piece.batch) for x in self.within(piece.rows, piece.columns).operands
        ]

    def within(self, rows: slice, columns: slice) -> "Batch":
        """The products of only some rows and columns."""
        A, B, C, *others = self.operands
        parts = [A[..., rows, :], B[..., columns], C[..., rows, columns]]
        for first, second in zip(others[::2], others[1::2], strict=False):
            parts += [first[..., rows, :], second[..., columns]]
        return Batch(self.shape, parts + [x[..., rows, columns] for x in others[len(parts) - 3 :]])

    def _select(self, operand: Bits, batch: slice) -> Bits:
        shape = self.shape or (1,)
        whole = np.broadcast_to(operand, shape + operand.shape[-2:])
        first, last = (np.unravel_index(end, shape) for end in (batch.start, batch.stop - 1))
        if first[:-1] == last[:-1]:
            return whole[first[:-1]][first[-1] : last[-1] + 1]
        index: Any = np.unravel_index(np.arange(batch.start, batch.stop), shape)
        return np.asarray(whole[index])
