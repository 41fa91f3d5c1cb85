"""wgmma: one warpgroup, with A and B in shared memory and the accumulator in registers."""

from mmaspec.units.instruction import Instruction
from mmaspec_gpu.kernels.fragments import fragment, index_fragment
from mmaspec_gpu.kernels.program import ONCE, Program, Schedule
from mmaspec_gpu.kernels.ptx import PtxKernel, vector
from mmaspec_gpu.kernels.staging import stage_operands
from mmaspec_gpu.layouts import Indices
from mmaspec_gpu.layouts.descriptors import wgmma_descriptor
from mmaspec_gpu.layouts.registers import WARPGROUP, accumulator
from mmaspec_gpu.packing import Position


def generate(op: Instruction, schedule: Schedule = ONCE) -> Program:
    """The kernel for a wgmma.mma_async instruction, dense or sparse."""
    kernel = PtxKernel(op, WARPGROUP, schedule)
    descriptors = stage_operands(kernel, wgmma_descriptor)
    d = kernel.load("d", fragment(kernel.inputs, op, "C", WARPGROUP, _layout))
    options = []
    if op.sparsity:
        options += [*kernel.load("indices", index_fragment(kernel.inputs, op, WARPGROUP)), "0"]
    # Add to D, negate neither operand, and transpose neither, where the types leave the choice.
    options += (
        ["1"] + ["1", "1"] * (not op.a_format.integer) + ["0", "0"] * (op.a_format.width == 16)
    )
    rest = ", ".join(options)
    kernel.declare(".reg .pred %first")
    kernel.emit("setp.eq.u32 %first, %thread, 0", "bar.sync 0")

    kernel.repeat(
        [
            "wgmma.fence.sync.aligned",
            *(f"{op.name} {vector(d)}, {a}, {b}, {rest}" for a, b in descriptors),
            "wgmma.commit_group.sync.aligned",
            # One iteration stays in flight while the next is issued.
            *(["wgmma.wait_group.sync.aligned 1"] if schedule.iterations > 1 else []),
        ]
    )
    kernel.emit("wgmma.wait_group.sync.aligned 0")
    kernel.store_cycles("%first")
    kernel.store(d, fragment(kernel.outputs, op, "D", WARPGROUP, _layout))
    return kernel.finish()


def _layout(thread: Indices, value: Indices) -> Position:
    return 0, *accumulator(thread, value)
