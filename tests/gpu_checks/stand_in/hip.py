"""AMD's kernels: the types, addresses and modifiers are read from the source.

The layouts are AMD's, and go from an element to its place.
"""

import re
from functools import cache

import numpy as np

from mmaspec import instruction, instructions
from mmaspec.formats import F64
from mmaspec.values.recode import bits_dtype
from mmaspec_gpu.kernels.amd import call

_SIZES = {"double": 8, "long long": 8, "float": 4, "int": 4, "_Float16": 2, "short": 2, "__bf16": 2}


def place(op, name, format):
    """(lane, slot) of each (block, row, column) of an operand. Indices lie as A does."""
    stored, count = op.dense.k, op.k // (op.scale_block or 1)
    shapes = {"A": (op.m, stored), "B": (op.k, op.n)}
    shapes |= {"SCALE_A": (op.m, count), "SCALE_B": (count, op.n)}
    block, row, column = np.indices((op.blocks, *shapes.get(name, (op.m, op.n))))
    line, k = (column, row) if name.endswith("B") else (row, column)
    depth = k.max() + 1
    if op.arch.startswith("RDNA3"):
        wide = 32 // format.width
        return (line, k) if name in "AB" else (column + 16 * (row % 2), row // 2 * wide)
    if op.arch == "RDNA4":
        if name in "CD":
            return column + 16 * (row // 8), row % 8
        if format.width == 16:
            quarter, slot = np.divmod(k, depth // 4)
            return line + 16 * (quarter % 2), quarter // 2 * (depth // 4) + slot
        return line + 16 * (k // (depth // 2)), k % (depth // 2)
    if name not in "CD":
        per_lane = depth * op.m * op.blocks // 64
        if per_lane * format.width == 256:
            half, k = np.divmod(k, depth // 2)
            group, slot = np.divmod(k, per_lane // 2)
            return line + op.m * group, half * per_lane // 2 + slot
        group, slot = np.divmod(k, per_lane)
        return line + op.m * (block + op.blocks * group), slot
    if op.d_format == F64:
        return column + op.n * block + 16 * (row % 4), row // 4
    group, lane_group = np.divmod((block * op.m + row) // 4, 64 // op.n)
    return column + op.n * lane_group, 4 * group + row % 4


@cache
def mnemonics(arch):
    """By builtin. That the compiler agrees is for the tests of assembly to show."""
    return {call(op).split("(")[0]: op.name.split()[0] for op in instructions(arch)}


def called(body, arch):
    builtin, arguments = re.search(r"\[lane\] = (\w+)\((.*)\);", body).groups()
    name = mnemonics(arch)[builtin]
    if found := re.fullmatch(r"(\d), a, (\d), b, c, (?:indices, )?(\d)", arguments):
        name += f" neg_lo:[{found[1]},{found[2]},0]" + " clamp" * int(found[3])
    elif found := re.fullmatch(
        r"a, b, c, (\d), (\d), 0, (?:0, 0, 0|(scale_a, 0, scale_b))", arguments
    ):
        name = name if found[3] else name.replace("_scale", "")
        name += f" cbsz:{found[1]} blgp:{found[2]}"
    else:
        assert re.fullmatch(r"a, b, c(, indices)?(, 0)*", arguments)
    return instruction(arch, name)


def run(body, arch, launch, outputs, multiply):
    op = called(body, arch)
    assert launch.threads == (32 if arch.startswith("RDNA") else 64)

    def addresses(name, records, lane, first_bit):
        """The first bits in a record, of some bits of some lanes' operands."""
        scalar, count = re.search(rf"typedef ([\w ]+) {name}\b(?:.*\((\d+)\))?", body).groups()
        lane_bytes = _SIZES[scalar] * int(count or 1)
        address = re.search(rf"\b{name}\*\)\(\w+ \+ block \* (\d+) \+ (\d+)\)\)\[lane\]", body)
        stride, start = map(int, address.groups())
        assert stride == records.shape[1] and start % lane_bytes == stride % lane_bytes == 0
        assert first_bit.max() < 8 * lane_bytes
        return 8 * (start + lane * lane_bytes) + first_bit

    def read(name, format, lane, slot, width):
        first = addresses(name, launch.inputs, lane, slot * width)
        if width >= 8:
            codes = launch.inputs.view(bits_dtype(format))[:, first // width]
        else:
            low, high = (
                launch.inputs[:, bit // 8].astype(int) for bit in (first, first + width - 1)
            )
            codes = ((low | high << 8) >> first % 8 & 2**width - 1).astype(np.uint8)
        return codes.reshape(-1, *first.shape[1:])

    formats = {"A": op.a_format, "B": op.b_format, "C": op.c_format}
    if op.scale_format:
        formats |= {"SCALE_A": op.scale_format, "SCALE_B": op.scale_format}
    operands, indices = [], None
    for name, format in formats.items():
        lane, slot = place(op, name, format)
        operands.append(read(name, format, lane, slot, format.width))
        if arch.startswith("RDNA3") and name in "AB":
            copy = read(name, format, lane + 16, slot, format.width)
            assert (copy == operands[-1]).all(), "the halves of the wave differ"
    if op.sparsity:
        indices = read("INDICES", None, *place(op, "A", op.a_format), 2)
    (lane, slot), width = place(op, "D", op.d_format), op.d_format.width
    words = addresses("D", outputs, lane, slot * width) // width
    D = multiply(op, *operands, indices=indices)
    outputs.view(bits_dtype(op.d_format))[:, words] = D.reshape(-1, *words.shape)
