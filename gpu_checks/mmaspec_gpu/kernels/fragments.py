"""Operands that live in registers: each thread's registers lie side by side in the record."""

from collections.abc import Callable
from math import prod
from typing import NamedTuple

import numpy as np

from mmaspec.units.instruction import Instruction
from mmaspec_gpu.kernels.program import operand, slot_bits
from mmaspec_gpu.layouts import Indices, registers
from mmaspec_gpu.packing import Position, Record

Layout = Callable[[Indices, Indices], Position]
"""From (thread, value) to (block, row, column). For B and its scales, the column comes first."""


class Fragment(NamedTuple):
    """A section of a record that has the same number of bytes for each thread."""

    start: int
    thread_bytes: int
    register_bits: int = 32

    @property
    def registers(self) -> int:
        """How many registers each thread has."""
        return self.thread_bytes * 8 // self.register_bits


def fragment(
    record: Record,
    op: Instruction,
    name: str,
    threads: int,
    layout: Layout,
    *,
    values: int = 0,
    slot: int = 0,
    least_bytes: int = 4,
) -> Fragment:
    """Add an operand to a record.

    By default the threads share its elements evenly, each in its usual slot. If they have room for
    more `values`, those that the layout puts beyond the end of a row are left zero.
    """
    format, shape = operand(op, name)
    slot, values = slot or slot_bits(op, format), values or prod(shape) // threads
    thread_bytes = max(values * slot // 8, least_bytes)
    start = record.reserve(threads * thread_bytes)
    thread, value = np.indices((threads, values))
    block, row, column = np.broadcast_arrays(*layout(thread, value))
    if name in ("B", "scale_b"):
        row, column = column, row
    # In a byte of its own, e2m1 takes the middle four bits. The 6-bit formats take the low six.
    margin = 2 if (format.width, slot) == (4, 8) else 0
    first_bit = 8 * (start + thread * thread_bytes) + value * slot + margin
    used = column < shape[2]
    record.place(name, shape, format.width, (block[used], row[used], column[used]), first_bit[used])
    return Fragment(start, thread_bytes, max(slot, 32))


def index_fragment(record: Record, op: Instruction, threads: int) -> Fragment:
    """Add the one register of indices that mma.sp and wgmma.sp take."""

    def layout(thread: Indices, value: Indices) -> Position:
        return 0, *registers.sparse_index(thread, value, op.a_format.width <= 8)

    return fragment(record, op, "indices", threads, layout, values=16)
