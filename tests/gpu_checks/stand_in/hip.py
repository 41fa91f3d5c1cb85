"""AMD's kernels: the types and addresses are read from the source, and the layouts are AMD's."""

import re

import numpy as np

from mmaspec import instructions
from mmaspec.formats import F64
from mmaspec.values.recode import bits_dtype
from mmaspec_gpu.kernels.mfma import builtin

_SIZES = {"double": 8, "long long": 8, "float": 4, "_Float16": 2, "short": 2}


def place(op, name):
    """(lane, slot) of each (block, row, column) of an operand."""
    shape = {"A": (op.m, op.k), "B": (op.k, op.n)}.get(name, (op.m, op.n))
    block, row, column = np.indices((op.blocks, *shape))
    if name in "AB":
        line, k = (row, column) if name == "A" else (column, row)
        group, slot = np.divmod(k, op.k * op.m * op.blocks // 64)
        return line + op.m * (block + op.blocks * group), slot
    if op.d_format == F64:
        return column + op.n * block + 16 * (row % 4), row // 4
    group, lane_group = np.divmod((block * op.m + row) // 4, 64 // op.n)
    return column + op.n * lane_group, 4 * group + row % 4


def run(body, arch, launch, outputs, multiply):
    called = re.search(r"(__builtin_amdgcn_mfma\w+)\(a, b, c, 0, 0, 0\)", body)[1]
    op = next(op for op in instructions(arch) if builtin(op) == called)
    assert launch.threads == 64

    def locate(name, records, format):
        scalar, count = re.search(rf"typedef ([\w ]+) {name}\b(?:.*\((\d+)\))?", body).groups()
        lane_bytes = _SIZES[scalar] * int(count or 1)
        address = re.search(rf"{name}\*\)\(\w+ \+ block \* (\d+) \+ (\d+)\)\)\[lane\]", body)
        stride, start = map(int, address.groups())
        assert stride == records.shape[1] and start % lane_bytes == stride % lane_bytes == 0
        words, (lane, slot) = records.view(bits_dtype(format)), place(op, name)
        assert (slot.max() + 1) * words.itemsize == lane_bytes
        return words, (start + lane * lane_bytes) // words.itemsize + slot

    operands = []
    for name, format in zip("ABC", (op.a_format, op.b_format, op.c_format), strict=True):
        words, index = locate(name, launch.inputs, format)
        operands.append(words[:, index].reshape(-1, *index.shape[1:]))
    words, index = locate("D", outputs, op.d_format)
    words[:, index] = multiply(op, *operands).reshape(-1, *index.shape)
