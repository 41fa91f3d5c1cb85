"""tcgen05.mma: A and B in shared memory, and the accumulator, scales and indices in tensor memory.

The host lays out an image of tensor memory too. Thread t moves lane t of it, in and out.
"""

import numpy as np

from mmaspec.units.instruction import Instruction
from mmaspec_gpu.kernels.fragments import Fragment
from mmaspec_gpu.kernels.program import ONCE, Program, Schedule, operand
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
)
from mmaspec_gpu.packing import Record

_COLUMNS_A_MOVE = 8
_SIDE_COLUMNS = 8
"""The room for one operand's scales, which is enough for 256 rows, or for the indices."""
_PATIENCE = 2**33
"""The cycles, some seconds, after which a kernel stops waiting for its products and traps."""
_SYNCHRONISE = (
    "tcgen05.fence::before_thread_sync",
    "bar.sync 0",
    "tcgen05.fence::after_thread_sync",
)


def generate(op: Instruction, schedule: Schedule = ONCE) -> Program:
    """The kernel for a tcgen05.mma of one thread block, with or without .ws and .sp."""
    kernel = PtxKernel(op, LANES, schedule)
    d_columns = op.n * op.m // LANES if op.form.variant == "ws" else op.n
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
    kernel.emit("tcgen05.wait::st.sync.aligned", *_SYNCHRONISE)

    _multiply(kernel, descriptors, beside)

    for address, group in _moves(words[:d_columns]):
        kernel.emit(f"tcgen05.ld.sync.aligned.32x32b.x{_COLUMNS_A_MOVE}.b32 {group}, {address}")
    kernel.emit("tcgen05.wait::ld.sync.aligned")
    kernel.store(words[:d_columns], _accumulator(kernel.outputs, op, "D", d_columns))
    kernel.emit(
        *_SYNCHRONISE,
        "@%follower bra FREED",
        f"tcgen05.dealloc.cta_group::1.sync.aligned.b32 %tensor, {allocated}",
        "FREED:",
    )
    return kernel.finish()


def _first_bit(image: Fragment, lane: Indices, column: Indices) -> Indices:
    return 8 * (image.start + lane * image.thread_bytes + 4 * column)


def _accumulator(record: Record, op: Instruction, name: str, columns: int) -> Fragment:
    """Add an image of tensor memory to a record, with C or D in its first columns."""
    image = Fragment(record.reserve(LANES * 4 * columns), 4 * columns)
    format, shape = operand(op, name)
    row, column = np.indices(shape[1:])
    cell = accumulator_cell(row, column, op.m, op.n, op.form.variant == "ws")
    record.place(name, shape, format.width, (0, row, column), _first_bit(image, *cell))
    return image


def _place_scales(kernel: PtxKernel, name: str, image: Fragment, first_column: int) -> None:
    _, shape = operand(kernel.op, name)
    quarter, row, column = np.indices((LANES // QUARTER, *shape[1:]))
    line, block = (row, column) if name == "scale_a" else (column, row)
    lane, offset = scale_cell(line, quarter)
    first_bit = _first_bit(image, lane, first_column + offset) + 8 * block
    kernel.inputs.place(name, shape, 8, (0, row, column), first_bit)


def _place_indices(kernel: PtxKernel, name: str, image: Fragment, first_column: int) -> None:
    op, weight_stationary = kernel.op, kernel.op.form.variant == "ws"
    format, shape = operand(op, name)
    copies = LANES // op.m if weight_stationary else 1
    copy, row, position = np.indices((copies, *shape[1:]))
    line, bit = index_cell(row, position, op.a_format.width <= 8)
    lane, _ = accumulator_cell(line, copy * op.n // copies, op.m, op.n, weight_stationary)
    first_bit = _first_bit(image, lane, first_column + bit // 32) + bit % 32
    kernel.inputs.place(name, shape, format.width, (0, row, position), first_bit)


def _moves(words: list[str]) -> list[tuple[str, str]]:
    """The address and the registers of each tcgen05.st or tcgen05.ld of a thread's lane."""
    return [
        (f"[%quarter+{column}]", vector(words[column : column + _COLUMNS_A_MOVE]))
        for column in range(0, len(words), _COLUMNS_A_MOVE)
    ]


def _allocate(kernel: PtxKernel, columns: int) -> None:
    """Warp 0 sets up the barrier and gets %tensor. %quarter is each warp's own part of it."""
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
        "@%follower bra ALLOCATED",
        f"tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%slot], {columns}",
        "tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned",
        "ALLOCATED:",
        *_SYNCHRONISE,
        "ld.shared.b32 %tensor, [%slot]",
        f"mad.lo.u32 %quarter, %warp, {QUARTER << 16:#x}, %tensor",
    )


def _multiply(
    kernel: PtxKernel, descriptors: list[tuple[str, str]], beside: dict[str, int]
) -> None:
    """One thread issues the products and waits for them. The block waits for that thread."""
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
    kernel.repeat([f"{_opcode(op)} [%tensor], {a}, {b}, {rest}" for a, b in descriptors])
    kernel.emit(
        "tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%barrier]",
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
    kernel.emit("MULTIPLIED:", "bar.warp.sync 0xffffffff", *_SYNCHRONISE)


def _opcode(op: Instruction) -> str:
    """Of the two spellings of the scales, .blockN is the one that every target takes."""
    variant = ".ws" * (op.form.variant == "ws") + ".sp" * bool(op.sparsity)
    scaling = f".block_scale.block{op.dense.scale_block}" if op.scale_format else ""
    return f"tcgen05.mma{variant}.cta_group::1.kind::{op.form.kind}{scaling}"
