"""Tensor memory: 128 lanes, by up to 512 columns of 32-bit words.

Each thread block has its own. Under cta_group::2 the even block of a pair holds the first half of
the rows and the odd block the second, so a row and m count only one block's rows here.
"""

from mmaspec_gpu.layouts import Index

LANES = 128
QUARTER = 32
"""A warp reaches only its own quarter of the lanes."""


def strips(variant: str, sparse: bool, m: int) -> int:
    """Into how many strips D's columns are cut, so that a block's m rows fill all the lanes."""
    return LANES // m if variant == "ws" or (variant == "cta_group::2" and not sparse) else 1


def accumulator_cell(
    row: Index, column: Index, m: int, n: int, in_strips: bool
) -> tuple[Index, Index]:
    """(lane, column) of an element of C and D. An f16 takes the low half of its word."""
    if in_strips:
        strip = n * m // LANES
        return row + m * (column // strip), column % strip
    per_quarter = m * QUARTER // LANES
    return QUARTER * (row // per_quarter) + row % per_quarter, column


def scale_cell(row: Index, quarter: Index) -> tuple[Index, Index]:
    """(lane, column) of the scales of a row of A or a column of B. A byte is a block.

    Every quarter of the lanes needs its own copy. Where D is cut into strips, a quarter holds B's
    scales for its own strip alone, whose columns count from 0.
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
