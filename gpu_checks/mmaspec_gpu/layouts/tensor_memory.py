"""Tensor memory: 128 lanes, by up to 512 columns of 32-bit words."""

from mmaspec_gpu.layouts import Index

LANES = 128
QUARTER = 32
"""A warp reaches only its own quarter of the lanes."""


def accumulator_cell(
    row: Index, column: Index, m: int, n: int, weight_stationary: bool
) -> tuple[Index, Index]:
    """(lane, column) of an element of C and D. An f16 takes the low half of its word."""
    if weight_stationary:
        strip = n * m // LANES
        return row + m * (column // strip), column % strip
    per_quarter = m * QUARTER // LANES
    return QUARTER * (row // per_quarter) + row % per_quarter, column


def scale_cell(row: Index, quarter: Index) -> tuple[Index, Index]:
    """(lane, column) of the scales of a row of A or a column of B. A byte is a block.

    Every quarter of the lanes needs its own copy.
    """
    return QUARTER * quarter + row % QUARTER, row // QUARTER


def index_cell(row: Index, position: Index, narrow: bool) -> tuple[Index, Index]:
    """(line, first bit) of a 2-bit index of tcgen05.mma.sp. `narrow` operands have 8 bits or fewer.

    A line lies in the lane of that row of D. Under .ws, each of the row's lanes needs a copy.
    """
    if narrow:
        return row, 2 * position
    line = 16 * (row // 16) + 8 * (position // 8) + row % 8
    return line, 16 * (row // 8 % 2) + 2 * (position % 8)
