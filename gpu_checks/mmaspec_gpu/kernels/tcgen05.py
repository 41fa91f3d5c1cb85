"""tcgen05.mma: A and B in shared memory, and the accumulator, scales and indices in tensor memory.

The host lays out an image of tensor memory too. Thread t moves lane t of it, in and out.

Under cta_group::2 both blocks of a pair do all of that for their own half, and the even one issues
the instruction. The pair meets three times: before it allocates, multiplies and frees.
"""

import numpy as np

from mmaspec.units.instruction import Instruction
from mmaspec_gpu.kernels.fragments import Fragment
from mmaspec_gpu.kernels.program import ONCE, Program, Schedule, cluster_size, operand
from mmaspec_gpu.kernels.ptx import PtxKernel, vector
from mmaspec_gpu.kernels.staging import stage_operands
from mmaspec_gpu.layouts import Indices
from mmaspec_gpu.layouts.descriptors import instruction_descriptor, tcgen05_descriptor
from mmaspec_gpu.layouts.tensor_memory import (
    LANES,
    QUARTER,
    accumulator_cell,
    index_cell,
    scale_cell,
    strips,
)
from mmaspec_gpu.packing import Record

_COLUMNS_A_MOVE = 8
_SIDE_COLUMNS = 8
"""The room for one operand's scales, which is enough for 256 rows, or for the indices."""
_PATIENCE = 2**33
"""The cycles, some seconds, after which a kernel stops waiting for its products and traps."""
_BARRIERS = {
    1: ("bar.sync 0",),
    2: ("barrier.cluster.arrive.release.aligned", "barrier.cluster.wait.acquire.aligned"),
}
"""By how many thread blocks meet."""


def generate(op: Instruction, schedule: Schedule = ONCE) -> Program:
    """The kernel for a tcgen05.mma of a thread block or a pair, with or without .ws and .sp."""
    kernel, d_columns = PtxKernel(op, LANES, schedule), op.n // _strips(op)
    names = ["scale_a", "scale_b"] * bool(op.scale_format) + ["indices"] * bool(op.sparsity)
    beside = {name: d_columns + _SIDE_COLUMNS * place for place, name in enumerate(names)}
    columns = d_columns + _SIDE_COLUMNS * len(beside)
    allocated = max(32, 1 << (columns - 1).bit_length())
    image = _accumulator(kernel.inputs, op, "C", columns)
    for name, first_column in beside.items():
        (_place_indices if name == "indices" else _place_scales)(kernel, name, image, first_column)

    descriptors = stage_operands(kernel, tcgen05_descriptor)
    _allocate(kernel, allocated)
    words = kernel.load("word", image)
    for address, group in _moves(words):
        kernel.emit(f"tcgen05.st.sync.aligned.32x32b.x{_COLUMNS_A_MOVE}.b32 {address}, {group}")
    kernel.emit("tcgen05.wait::st.sync.aligned", *_synchronise(kernel.cluster))

    _multiply(kernel, descriptors, beside)

    for address, group in _moves(words[:d_columns]):
        kernel.emit(f"tcgen05.ld.sync.aligned.32x32b.x{_COLUMNS_A_MOVE}.b32 {group}, {address}")
    kernel.emit("tcgen05.wait::ld.sync.aligned")
    kernel.store(words[:d_columns], _accumulator(kernel.outputs, op, "D", d_columns))
    kernel.emit(
        *_synchronise(kernel.cluster),
        "@%follower bra FREED",
        f"tcgen05.dealloc.cta_group::{kernel.cluster}.sync.aligned.b32 %tensor, {allocated}",
        "FREED:",
    )
    return kernel.finish()


def _synchronise(blocks: int = 1) -> list[str]:
    before, after = (f"tcgen05.fence::{side}_thread_sync" for side in ("before", "after"))
    return [before, *_BARRIERS[blocks], after]


def _rows(op: Instruction) -> int:
    """The rows of A and of D that one thread block holds."""
    return op.m // cluster_size(op)


def _strips(op: Instruction) -> int:
    return strips(op.form.variant, bool(op.sparsity), _rows(op))


def _cell(op: Instruction, row: Indices, column: Indices) -> tuple[Indices, Indices]:
    return accumulator_cell(row, column, _rows(op), op.n, _strips(op) > 1)


def _first_bit(image: Fragment, lane: Indices, column: Indices) -> Indices:
    return 8 * (image.start + lane * image.thread_bytes + 4 * column)


def _accumulator(record: Record, op: Instruction, name: str, columns: int) -> Fragment:
    """Add an image of tensor memory to a record, with C or D in its first columns."""
    image = Fragment(record.reserve(LANES * 4 * columns), 4 * columns)
    format, shape = operand(op, name)
    row, column = np.indices(shape[1:])
    rank, own_row = np.divmod(row, _rows(op))
    first_bit = _first_bit(image, *_cell(op, own_row, column))
    record.place(name, shape, format.width, (0, row, column), first_bit, rank)
    return image


def _place_scales(kernel: PtxKernel, name: str, image: Fragment, first_column: int) -> None:
    """Each quarter of a block's lanes gets the scales of the block's rows and of its own strip."""
    op, quarters = kernel.op, LANES // QUARTER
    _, shape = operand(op, name)
    lines = _rows(op) if name == "scale_a" else op.n // _strips(op)
    rank, quarter, line, block = np.indices(
        (kernel.cluster, quarters, lines, op.k // op.scale_block)
    )
    lane, offset = scale_cell(line, quarter)
    first_bit = _first_bit(image, lane, first_column + offset) + 8 * block
    if name == "scale_a":
        position = 0, rank * lines + line, block
    else:
        position = 0, block, quarter * _strips(op) // quarters * lines + line
    kernel.inputs.place(name, shape, 8, position, first_bit, rank)


def _place_indices(kernel: PtxKernel, name: str, image: Fragment, first_column: int) -> None:
    op = kernel.op
    format, shape = operand(op, name)
    strip, row, position = np.indices((_strips(op), *shape[1:]))
    rank, own_row = np.divmod(row, _rows(op))
    line, bit = index_cell(own_row, position, op.a_format.width <= 8)
    lane, _ = _cell(op, line, strip * op.n // _strips(op))
    first_bit = _first_bit(image, lane, first_column + bit // 32) + bit % 32
    kernel.inputs.place(name, shape, format.width, (0, row, position), first_bit, rank)


def _moves(words: list[str]) -> list[tuple[str, str]]:
    """The address and the registers of each tcgen05.st or tcgen05.ld of a thread's lane."""
    return [
        (f"[%quarter+{column}]", vector(words[column : column + _COLUMNS_A_MOVE]))
        for column in range(0, len(words), _COLUMNS_A_MOVE)
    ]


def _allocate(kernel: PtxKernel, columns: int) -> None:
    """Warp 0 sets up the barrier and gets %tensor. %quarter is each warp's own part of it."""
    group = f"cta_group::{kernel.cluster}"
    kernel.declare(
        ".shared .align 8 .b64 finished",
        ".shared .align 16 .b32 allocation",
        ".reg .b32 %warp, %tensor, %quarter, %barrier, %slot",
        ".reg .pred %first, %follower",
    )
    kernel.emit(
        "mov.u32 %barrier, finished",
        "mov.u32 %slot, allocation",
        "shr.u32 %warp, %thread, 5",
        "setp.eq.u32 %first, %thread, 0",
        "setp.ne.u32 %follower, %warp, 0",
        "@%first mbarrier.init.shared::cta.b64 [%barrier], 1",
        "fence.mbarrier_init.release.cluster",
        "bar.warp.sync 0xffffffff",
        # A pair allocates together, so each block must know that the other has started.
        *(_BARRIERS[2] if kernel.cluster == 2 else ()),
        "@%follower bra ALLOCATED",
        f"tcgen05.alloc.{group}.sync.aligned.shared::cta.b32 [%slot], {columns}",
        f"tcgen05.relinquish_alloc_permit.{group}.sync.aligned",
        "ALLOCATED:",
        *_synchronise(),
        "ld.shared.b32 %tensor, [%slot]",
        f"mad.lo.u32 %quarter, %warp, {QUARTER << 16:#x}, %tensor",
    )


def _multiply(
    kernel: PtxKernel, descriptors: list[tuple[str, str]], beside: dict[str, int]
) -> None:
    """One thread issues the products. One of each block waits for them, and its block for it."""
    op = kernel.op
    kernel.declare(
        ".reg .b32 %types, %scale_a, %scale_b, %indices",
        ".reg .b64 %deadline, %now",
        ".reg .pred %elected, %accumulate, %done, %late",
    )
    kernel.emit(
        f"mov.b32 %types, {instruction_descriptor(op):#010x}",
        *(f"add.u32 %{name}, %tensor, {column}" for name, column in beside.items()),
        "setp.eq.u32 %accumulate, 0, 0",
        "@%follower bra MULTIPLIED",
        "elect.sync _|%elected, 0xffffffff",
        "@!%elected bra MULTIPLIED",
    )
    indices, scales = ["[%indices]"] * bool(op.sparsity), ["[%scale_a]", "[%scale_b]"]
    rest = ", ".join([*indices, "%types", *scales * bool(op.scale_format), "%accumulate"])
    products = [f"{_opcode(op)} [%tensor], {a}, {b}, {rest}" for a, b in descriptors]
    commit = f"tcgen05.commit.cta_group::{kernel.cluster}.mbarrier::arrive::one.shared::cluster"
    if kernel.cluster == 1:
        kernel.repeat(products)
        kernel.emit(f"{commit}.b64 [%barrier]")
    else:
        kernel.declare(".reg .b32 %rank", ".reg .b16 %both", ".reg .pred %leader")
        kernel.emit("mov.u32 %rank, %cluster_ctarank", "setp.eq.u32 %leader, %rank, 0")
        kernel.repeat([f"@%leader {product}" for product in products])
        kernel.emit(
            "mov.b16 %both, 3", f"@%leader {commit}.multicast::cluster.b64 [%barrier], %both"
        )
    kernel.emit(
        "mov.u64 %now, %clock64",
        f"add.u64 %deadline, %now, {_PATIENCE}",
        "WAIT:",
        "mov.u64 %now, %clock64",
        "setp.gt.u64 %late, %now, %deadline",
        "mbarrier.try_wait.parity.shared::cta.b64 %done, [%barrier], 0",
        "@%done bra WAITED",
        "@!%late bra WAIT",
        "trap",
        "WAITED:",
        "tcgen05.fence::after_thread_sync",
    )
    kernel.store_cycles("%elected")
    kernel.emit("MULTIPLIED:", "bar.warp.sync 0xffffffff", *_synchronise())


def _opcode(op: Instruction) -> str:
    """Of the two spellings of the scales, .blockN is the one that every target takes."""
    variant = ".ws" * (op.form.variant == "ws") + ".sp" * bool(op.sparsity)
    scaling = f".block_scale.block{op.dense.scale_block}" if op.scale_format else ""
    return f"tcgen05.mma{variant}.cta_group::{cluster_size(op)}.kind::{op.form.kind}{scaling}"
