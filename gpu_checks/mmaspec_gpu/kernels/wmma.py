"""wmma: its fragments are opaque, so wmma.load and wmma.store move plain matrices."""

import numpy as np

from mmaspec.formats import F16
from mmaspec.units.instruction import Instruction
from mmaspec_gpu.kernels.program import Program, operand
from mmaspec_gpu.kernels.ptx import PtxKernel, vector
from mmaspec_gpu.layouts.registers import WARP


def generate(op: Instruction) -> Program:
    """The kernel for a wmma.mma instruction."""
    kernel = PtxKernel(op, WARP)
    a, b, c, d = (_fragment(kernel, name) for name in "ABCD")
    for name, fragment in zip("ABC", (a, b, c), strict=True):
        qualifiers, start, stride = _matrix(kernel, name)
        kernel.emit(f"wmma.load.{qualifiers} {fragment}, [%input+{start}], {stride}")
    kernel.emit(f"{op.name} {d}, {a}, {b}, {c}")
    qualifiers, start, stride = _matrix(kernel, "D")
    kernel.emit(f"wmma.store.{qualifiers} [%output+{start}], {d}, {stride}")
    return kernel.finish()


def _fragment(kernel: PtxKernel, name: str) -> str:
    """Declare a fragment's registers. An f16 A or B has eight, whatever its shape."""
    format, (_, rows, columns) = operand(kernel.op, name)
    bits = max(32, format.width)
    count = 8 if name in "AB" and format == F16 else rows * columns * format.width // (bits * WARP)
    return vector(kernel.registers(name.lower(), count, bits))


def _matrix(kernel: PtxKernel, name: str) -> tuple[str, int, int]:
    """Add a matrix to its record. Return the qualifiers that move it, its offset and its stride."""
    op, record = kernel.op, kernel.outputs if name == "D" else kernel.inputs
    format, shape = operand(op, name)
    _, rows, columns = shape
    row, column = np.indices((rows, columns))
    if name == "B":
        order, stride, index = "col", rows, column * rows + row
    else:
        order, stride, index = "row", columns, row * columns + column
    start = record.reserve(rows * columns * format.width // 8)
    record.place(name, shape, format.width, (0, row, column), 8 * start + index * format.width)
    qualifiers = f"{name.lower()}.sync.aligned.{order}.m{op.m}n{op.n}k{op.k}.global.{format}"
    return qualifiers, start, stride
