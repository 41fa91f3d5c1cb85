"""Operands that live in registers: each thread's registers lie side by side in the record."""

from collections.abc import Callable
from math import prod
from typing import NamedTuple

import numpy as np

from mmaspec.units.instruction import Instruction
from mmaspec_gpu.kernels.program import operand, slot_bits
from mmaspec_gpu.layouts import Indices
from mmaspec_gpu.packing import Position, Record

Layout = Callable[[Indices, Indices], Position]
"""From (thread, value) to (block, row, column). For B it gives (block, column, k)."""


class Fragment(NamedTuple):
    """A section of a record that has the same number of bytes for each thread."""

    start: int
    thread_bytes: int
    register_bits: int = 32

    @property
    def registers(self) -> int:
        """How many registers each thread has."""
        return self.thread_bytes * 8 // self.register_bits


def fragment(record: Record, op: Instruction, name: str, threads: int, layout: Layout) -> Fragment:
    """Add A, B, C or D to a record."""
    format, shape = operand(op, name)
    slot, values = slot_bits(op, format), prod(shape) // threads
    start = record.reserve(prod(shape) * slot // 8)
    thread, value = np.indices((threads, values))
    block, row, column = layout(thread, value)
    position = (block, column, row) if name == "B" else (block, row, column)
    # In a byte of its own, e2m1 takes the middle four bits. The 6-bit formats take the low six.
    margin = 2 if (format.width, slot) == (4, 8) else 0
    first_bit = 8 * start + (thread * values + value) * slot + margin
    record.place(name, shape, format.width, position, first_bit)
    return Fragment(start, values * slot // 8, max(slot, 32))
