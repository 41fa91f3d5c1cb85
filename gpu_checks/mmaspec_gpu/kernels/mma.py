"""mma.sync and mma.sp: one warp, with every operand in registers."""

import numpy as np

from mmaspec.formats import F32
from mmaspec.units.instruction import Instruction
from mmaspec_gpu.kernels.fragments import Fragment, Layout, fragment, index_fragment
from mmaspec_gpu.kernels.program import Program, operand, slot_bits
from mmaspec_gpu.kernels.ptx import PtxKernel, vector
from mmaspec_gpu.layouts import registers
from mmaspec_gpu.layouts.registers import WARP


def generate(op: Instruction) -> Program:
    """The kernel for an mma.sync or mma.sp instruction."""
    kernel = PtxKernel(op, WARP)
    sources = [
        vector(
            kernel.load(name.lower(), fragment(kernel.inputs, op, name, WARP, _layout(op, name)))
        )
        for name in "ABC"
    ]
    if op.sparsity:
        sources += [*kernel.load("indices", index_fragment(kernel.inputs, op, WARP)), "0"]
    if op.scale_format:
        for name in ("scale_a", "scale_b"):
            sources += [*kernel.load(name, _scales(kernel, name)), "{0, 0}"]
    result = fragment(kernel.outputs, op, "D", WARP, _layout(op, "D"))
    d = kernel.registers("d", result.registers, result.register_bits)
    kernel.emit(f"{op.name} {', '.join([vector(d), *sources])}")
    kernel.store(d, result)
    return kernel.finish()


def _layout(op: Instruction, name: str) -> Layout:
    format, _ = operand(op, name)
    if op.blocks > 1:
        return registers.quad_pair_accumulator if format == F32 else registers.quad_pair_operand
    if name in "CD":
        return lambda lane, value: (0, *registers.accumulator(lane, value))
    layout = registers.mma_a if name == "A" else registers.mma_b
    per_register = max(1, 32 // slot_bits(op, format))
    return lambda lane, value: (0, *layout(lane, value, per_register))


def _scales(kernel: PtxKernel, name: str) -> Fragment:
    """Add scales to the inputs. Lanes that selectors of 0 pass over hold zeros."""
    _, shape = operand(kernel.op, name)
    row, column = np.indices(shape[1:])
    if name == "scale_a":
        lane, byte = registers.mma_scale_a_lane(row), column
    else:
        lane, byte = registers.mma_scale_b_lane(column), row
    start = kernel.inputs.reserve(4 * WARP)
    kernel.inputs.place(name, shape, 8, (0, row, column), 8 * (start + 4 * lane + byte))
    return Fragment(start, 4)
