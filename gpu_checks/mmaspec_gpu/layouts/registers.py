"""Register fragments: the element that a lane holds as its nth value, from the low bits up."""

from mmaspec_gpu.layouts import Index

WARP = 32
WARPGROUP = 128
WAVEFRONT = 64
WAVE32 = 32


def mma_a(lane: Index, value: Index, per_register: int) -> tuple[Index, Index]:
    """(row, k) of mma.sync's A, or of mma.sp's stored values, `per_register` to a register."""
    register = value // per_register
    row = lane // 4 + 8 * (register % 2)
    return row, (lane % 4 + 4 * (register // 2)) * per_register + value % per_register


def mma_b(lane: Index, value: Index, per_register: int) -> tuple[Index, Index]:
    """(column, k) of mma.sync's B, where a register holds `per_register` elements."""
    register = value // per_register
    return lane // 4, (lane % 4 + 4 * register) * per_register + value % per_register


def accumulator(thread: Index, value: Index) -> tuple[Index, Index]:
    """(row, column) of C and D: for the 32 lanes of mma.sync, and the 128 threads of wgmma."""
    warp, lane = thread // WARP, thread % WARP
    row = 16 * warp + lane // 4 + 8 * (value // 2 % 2)
    return row, 8 * (value // 4) + 2 * (lane % 4) + value % 2


def mma_scale_a_lane(row: Index) -> Index:
    """The lane whose scale register serves a row of A, with selectors of 0. A byte is a block."""
    return 4 * (row % 8) + row // 8


def mma_scale_b_lane(column: Index) -> Index:
    """The lane whose scale register serves a column of B, with selectors of 0."""
    return 4 * column


def sparse_index(thread: Index, value: Index, narrow: bool) -> tuple[Index, Index]:
    """(row, position) of the sixteen 2-bit indices of a thread of mma.sp or wgmma.sp.

    `narrow` operands have 8 bits or fewer. With a selector of 0, threads whose positions lie
    beyond the end of the row are passed over.
    """
    row, member = 16 * (thread // WARP) + thread % WARP // 4, thread % 4
    if narrow:
        return row + 8 * (member % 2), 16 * (member // 2) + value
    return row + 8 * (value // 8), 8 * member + value % 8


def quad_pair_operand(lane: Index, value: Index) -> tuple[Index, Index, Index]:
    """(block, row, k) of f16 m8n8k4, whose four blocks each have two groups of four lanes.

    It serves A, B, and an f16 C or D, whose columns take the place of k.
    """
    return lane % 16 // 4, lane % 4 + 4 * (lane // 16), value


def quad_pair_accumulator(lane: Index, value: Index) -> tuple[Index, Index, Index]:
    """(block, row, column) of an f32 C or D of f16 m8n8k4."""
    row = 4 * (lane // 16) + (value & 2) + (lane & 1)
    return lane % 16 // 4, row, (value & 4) + (lane & 2) + (value & 1)


def mfma_operand(
    lane: Index, value: Index, size: int, blocks: int, run: int
) -> tuple[Index, Index, Index]:
    """(block, row, k) of A or B on CDNA. `size` is m, which n equals.

    The lanes of a row take turns to hold `run` consecutive elements. Each has one turn, unless it
    holds 32 bytes: then it has two.
    """
    group, groups = lane // size, WAVEFRONT // size // blocks
    turn = value // run * groups + group // blocks
    return group % blocks, lane % size, turn * run + value % run


def mfma_accumulator(lane: Index, value: Index, size: int) -> tuple[Index, Index, Index]:
    """(block, row, column) of a 32-bit C or D on CDNA. A lane holds runs of four rows."""
    run = value // 4 * (WAVEFRONT // size) + lane // size
    stacked_row = 4 * run + value % 4
    return stacked_row // size, stacked_row % size, lane % size


def mfma_f64_accumulator(
    lane: Index, value: Index, size: int, blocks: int
) -> tuple[Index, Index, Index]:
    """(block, row, column) of v_mfma's f64 C or D."""
    return lane // size % blocks, lane // 16 + 4 * value, lane % size


def rdna3_operand(lane: Index, value: Index) -> tuple[Index, Index]:
    """(row, k) of A or B on RDNA3. Both halves of the wave must hold all of it."""
    return lane % 16, value


def rdna3_accumulator(lane: Index, value: Index) -> tuple[Index, Index]:
    """(row, column) of C or D on RDNA3. A 16-bit element takes the low half of its register."""
    return 2 * value + lane // 16, lane % 16


def rdna4_operand(lane: Index, value: Index, run: int) -> tuple[Index, Index]:
    """(row, k) of A or B on RDNA4. The halves of the wave take turns to hold `run` elements.

    A run is up to 8 bytes, and up to 16 in the B of v_swmmac.
    """
    return lane % 16, (2 * (value // run) + lane // 16) * run + value % run


def rdna4_accumulator(lane: Index, value: Index) -> tuple[Index, Index]:
    """(row, column) of C or D on RDNA4."""
    return 8 * (lane // 16) + value, lane % 16
