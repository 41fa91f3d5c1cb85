"""A and B in shared memory: the host lays out its image, and the kernel copies it in."""

from collections.abc import Callable

import numpy as np

from mmaspec_gpu.kernels.program import operand, slot_bits
from mmaspec_gpu.kernels.ptx import PtxKernel, vector
from mmaspec_gpu.layouts.shared_memory import ALIGNMENT, CHUNK, element_bit, tile_offset
from mmaspec_gpu.packing import round_up

Descriptor = Callable[[int, int, int], int]
"""From a start address, a count of rows and a panel width to a matrix descriptor."""


def stage_operands(kernel: PtxKernel, descriptor: Descriptor) -> list[tuple[str, str]]:
    """Copy A and B to shared memory. Return the registers of each step's two descriptors.

    Each block of a pair takes half of A's rows and half of B's columns, at the same addresses.
    The caller must synchronise the blocks before a matrix instruction reads them.
    """
    op, schedule = kernel.op, kernel.schedule
    m, n = op.m // kernel.cluster, op.n // kernel.cluster
    a_step = op.dense.k * slot_bits(op, op.a_format) // 8
    b_step = op.k * slot_bits(op, op.b_format) // 8
    b_offset = round_up(m * a_step * schedule.steps, ALIGNMENT)
    size = round_up(b_offset + n * b_step * schedule.steps, kernel.threads * CHUNK)
    start = kernel.inputs.reserve(size)
    _place(kernel, "A", start, m)
    _place(kernel, "B", start + b_offset, n)
    _copy(kernel, start, size)

    # The descriptors are made for an image at address 0. Adding %origin moves their start field.
    kernel.declare(".reg .b64 %origin")
    kernel.emit(
        "cvt.u64.u32 %origin, %tiles",
        "and.b64 %origin, %origin, 0x3ffff",
        "shr.u64 %origin, %origin, 4",
    )
    a = kernel.registers("a_descriptor", schedule.steps, 64)
    b = kernel.registers("b_descriptor", schedule.steps, 64)
    for registers, offset, rows, step_bytes in ((a, 0, m, a_step), (b, b_offset, n, b_step)):
        for step, register in enumerate(registers):
            first = offset + tile_offset(0, step * step_bytes, rows, schedule.width)
            kernel.emit(
                f"add.u64 {register}, %origin, {descriptor(first, rows, schedule.width):#x}"
            )
    return list(zip(a, b, strict=True))


def _place(kernel: PtxKernel, name: str, start: int, rows: int) -> None:
    op, schedule = kernel.op, kernel.schedule
    format, shape = operand(op, name, schedule.steps)
    rank, row, k = np.indices((kernel.cluster, rows, shape[2] if name == "A" else shape[1]))
    bit = element_bit(k, format.width, slot_bits(op, format))
    # No element crosses the end of a chunk, so the rest of it follows its first byte.
    byte = start + tile_offset(row, bit // 8, rows, schedule.width)
    position = (0, rank * rows + row, k) if name == "A" else (0, k, rank * rows + row)
    kernel.inputs.place(name, shape, format.width, position, 8 * byte + bit % 8, rank)


def _copy(kernel: PtxKernel, start: int, size: int) -> None:
    """Copy the image to %tiles, which is aligned here so that nothing rests on the linker."""
    kernel.declare(
        f".shared .align {CHUNK} .b8 arena[{size + ALIGNMENT}]", ".reg .b32 %tiles, %destination"
    )
    chunk = vector(kernel.registers("chunk", 4))
    kernel.emit(
        "mov.u32 %tiles, arena",
        f"add.u32 %tiles, %tiles, {ALIGNMENT - 1}",
        f"and.b32 %tiles, %tiles, {2**32 - ALIGNMENT:#x}",
        f"mad.lo.u32 %destination, %thread, {CHUNK}, %tiles",
        f"mad.wide.u32 %address, %thread, {CHUNK}, %input",
    )
    for offset in range(0, size, kernel.threads * CHUNK):
        kernel.emit(
            f"ld.global.v4.b32 {chunk}, [%address+{start + offset}]",
            f"st.shared.v4.b32 [%destination+{offset}], {chunk}",
        )
    # The tensor core reads through the async proxy, so every writer fences before the barrier.
    kernel.emit(f"fence.proxy.async.shared::{'cta' if kernel.cluster == 1 else 'cluster'}")
