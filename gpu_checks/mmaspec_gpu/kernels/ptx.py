"""Writing one PTX kernel."""

from collections.abc import Sequence

import numpy as np

from mmaspec.units.instruction import Instruction
from mmaspec_gpu.kernels.fragments import Fragment
from mmaspec_gpu.kernels.program import ONCE, Program, Schedule, cluster_size, entry_name
from mmaspec_gpu.packing import Record


def vector(registers: Sequence[str]) -> str:
    """Registers as one operand."""
    return "{" + ", ".join(registers) + "}"


class PtxKernel:
    """A kernel under construction.

    Its code finds the thread's index in %thread and its block's records at %input and %output.
    %address is scratch.
    """

    def __init__(self, op: Instruction, threads: int, schedule: Schedule = ONCE) -> None:
        self.op, self.threads, self.schedule = op, threads, schedule
        self.cluster = cluster_size(op)
        self.inputs, self.outputs = Record(self.cluster), Record(self.cluster)
        self._declarations: list[str] = []
        self._body: list[str] = []

    def declare(self, *declarations: str) -> None:
        """Add declarations."""
        self._declarations += declarations

    def emit(self, *statements: str) -> None:
        """Add instructions and labels."""
        self._body += statements

    def registers(self, name: str, count: int, bits: int = 32) -> list[str]:
        """Declare numbered registers."""
        self.declare(f".reg .b{bits} %{name}<{count}>")
        return [f"%{name}{index}" for index in range(count)]

    def load(self, name: str, fragment: Fragment) -> list[str]:
        """Load this thread's part of a fragment into new registers."""
        registers = self.registers(name, fragment.registers, fragment.register_bits)
        for register, address in zip(registers, self._addresses("%input", fragment), strict=True):
            self.emit(f"ld.global.b{fragment.register_bits} {register}, {address}")
        return registers

    def store(self, registers: Sequence[str], fragment: Fragment) -> None:
        """Store registers as this thread's part of a fragment."""
        for register, address in zip(registers, self._addresses("%output", fragment), strict=True):
            self.emit(f"st.global.b{fragment.register_bits} {address}, {register}")

    def _addresses(self, record: str, fragment: Fragment) -> list[str]:
        self.emit(f"mad.wide.u32 %address, %thread, {fragment.thread_bytes}, {record}")
        offsets = range(0, fragment.thread_bytes, fragment.register_bits // 8)
        return [f"[%address+{fragment.start + offset}]" for offset in offsets]

    def repeat(self, statements: Sequence[str]) -> None:
        """Start the clock, and run statements once for each iteration of the schedule."""
        self.declare(".reg .b64 %started")
        self.emit("mov.u64 %started, %clock64")
        if self.schedule.iterations == 1:
            self.emit(*statements)
            return
        self.declare(".reg .b32 %iteration", ".reg .pred %again")
        self.emit(
            "mov.u32 %iteration, 0",
            "ITERATE:",
            '.pragma "nounroll"',
            *statements,
            "add.u32 %iteration, %iteration, 1",
            f"setp.lt.u32 %again, %iteration, {self.schedule.iterations}",
            "@%again bra ITERATE",
        )

    def store_cycles(self, predicate: str) -> None:
        """Have the thread for which a predicate holds store the cycles since `repeat` began."""
        start, origin = self.outputs.reserve(8), np.zeros(1, np.int64)
        self.outputs.place("cycles", (1, 1, 1), 64, (0, origin, origin), origin + 8 * start)
        self.declare(".reg .b64 %cycles")
        self.emit(
            "mov.u64 %cycles, %clock64",
            "sub.u64 %cycles, %cycles, %started",
            f"@{predicate} st.global.b64 [%output+{start}], %cycles",
        )

    def finish(self) -> Program:
        """The whole kernel."""
        statements = [
            ".reg .b32 %thread, %block",
            ".reg .b64 %input, %output, %address",
            *self._declarations,
            "mov.u32 %thread, %tid.x",
            "mov.u32 %block, %ctaid.x",
            *_find_record("%input", "inputs", self.inputs),
            *_find_record("%output", "outputs", self.outputs),
            *self._body,
            "ret",
        ]
        lines = [
            f".visible .entry {entry_name(self.op, self.schedule)}"
            "(.param .u64 inputs, .param .u64 outputs)",
            f".reqntid {self.threads}",
            *[".explicitcluster", f".reqnctapercluster {self.cluster}"] * (self.cluster > 1),
            "{",
            *(line if line.endswith(":") else f"    {line};" for line in statements),
            "}\n",
        ]
        source = "\n".join(lines)
        return Program(self.op, source, self.threads, self.inputs, self.outputs, self.schedule)


def _find_record(register: str, parameter: str, record: Record) -> list[str]:
    return [
        f"ld.param.u64 {register}, [{parameter}]",
        f"cvta.to.global.u64 {register}, {register}",
        f"mad.wide.u32 {register}, %block, {record.size}, {register}",
    ]
