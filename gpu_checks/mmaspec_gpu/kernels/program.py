"""What a kernel generator returns."""

import re
from dataclasses import dataclass

from mmaspec.formats import Format, IntegerFormat
from mmaspec.units.instruction import Instruction
from mmaspec_gpu.layouts.shared_memory import MODES
from mmaspec_gpu.packing import Record

INPUTS = ("A", "B", "C", "scale_a", "scale_b")
INDEX = IntegerFormat("index", 2, signed=False)


@dataclass(frozen=True)
class Schedule:
    """How a dense wgmma or tcgen05.mma goes through its operands in shared memory."""

    mode: str = "none"
    """The swizzle."""
    steps: int = 1
    """How many instructions are chained along k."""
    iterations: int = 1
    """How many times the chain adds its product to C."""

    @property
    def width(self) -> int:
        """The swizzle's panel width, in bytes."""
        return MODES[self.mode]


ONCE = Schedule()


@dataclass(frozen=True, eq=False)
class Program:
    """A kernel's source, and the plans of its records.

    Every kernel takes two pointers, to the input records and the output records. Thread block i
    reads record i, issues the instruction, and writes record i. Under cta_group::2, blocks 2i and
    2i + 1 share one instruction. The kernel itself asks for such clusters, so a plain launch does.
    """

    op: Instruction
    source: str
    threads: int
    inputs: Record
    """It places the operands that INPUTS names, and a sparse instruction's indices."""
    outputs: Record
    """It places D; for a kernel with a schedule, also the cycles that its iterations took."""
    schedule: Schedule = ONCE

    @property
    def entry(self) -> str:
        """The kernel's name in a module."""
        return entry_name(self.op, self.schedule)


def entry_name(op: Instruction, schedule: Schedule = ONCE) -> str:
    """An identifier that differs between any two kernels of a module."""
    suffix = "" if schedule == ONCE else f"_{schedule.mode}_{schedule.steps}_{schedule.iterations}"
    return "run_" + re.sub(r"\W+", "_", op.name) + suffix


def cluster_size(op: Instruction) -> int:
    """How many thread blocks share the instruction."""
    return 2 if op.form.variant == "cta_group::2" else 1


def operand(op: Instruction, name: str, steps: int = 1) -> tuple[Format, tuple[int, int, int]]:
    """The format and the (blocks, rows, columns) of A, B, C, D, scale_a, scale_b or indices.

    A sparse instruction's A is its stored values.
    """
    k = op.k * steps
    tiles = {
        "A": (op.a_format, op.m, k // 2 if op.sparsity else k),
        "B": (op.b_format, k, op.n),
        "C": (op.c_format, op.m, op.n),
        "D": (op.d_format, op.m, op.n),
    }
    if op.scale_format:
        tiles["scale_a"] = op.scale_format, op.m, k // op.scale_block
        tiles["scale_b"] = op.scale_format, k // op.scale_block, op.n
    if op.sparsity:
        tiles["indices"] = INDEX, op.m, 2 * k // op.sparsity.group
    format, rows, columns = tiles[name]
    return format, (op.blocks, rows, columns)


def slot_bits(op: Instruction, format: Format) -> int:
    """The room that an element takes. Only NVIDIA's f8f6f4 kinds pad narrow ones to a byte."""
    return format.storage_bits if "f8f6f4" in op.form.kind else format.width
