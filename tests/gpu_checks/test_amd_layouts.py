"""AMD's layouts against its matrix instruction calculator's, and CDNA4's against rocjitsu's."""

import json
from functools import cache

import numpy as np
import pytest

from mmaspec import instructions
from mmaspec_gpu.kernels import generate
from shared_data import SHARED, needs_shared


@cache
def calculated(arch):
    """Each mnemonic's count of registers and layout, for each operand."""
    known = {}
    for file in ("amd_layouts.json", "amd_layouts_more.json"):
        reference = json.loads((SHARED / file).read_text())
        for name, entry in reference["archs"].get(arch, {}).items():
            known[name] = {
                operand: (entry["regs"].get(operand, 1), reference["layouts"][key])
                for operand, key in entry["layout"].items()
            }
    return known


def placements(op):
    """Each operand's shape, and its pairs of an element and a first bit, counted from its own."""
    program = generate(op)
    for name, placement in (program.inputs.placements | program.outputs.placements).items():
        first_bits = placement.first_bits - placement.first_bits.min()
        yield name, placement.shape, sorted(zip(placement.elements, first_bits, strict=True))


@needs_shared
@pytest.mark.parametrize(
    "arch, like",
    [(arch, arch) for arch in ("CDNA1", "CDNA2", "CDNA3", "RDNA3", "RDNA4")]
    + [("RDNA3.5", "RDNA3"), ("CDNA4", "CDNA3")],
)
def test_every_element_is_in_the_calculators_lane_and_bits(arch, like):
    known = calculated(like.lower())
    ops = [op for op in instructions(arch) if arch != "CDNA4" or op.name in known]
    missing = known.keys() - {op.name.split()[0] for op in ops}
    assert all(arch == "CDNA4" and "xf32" in name for name in missing)
    for op in ops:
        for name, shape, places in placements(op):
            count, layout = known[op.name.split()[0]]["K" if name == "indices" else name]
            expected = [
                (element, 32 * ((lane + copy) * count + register) + low)
                for element, (lane, register, low) in enumerate(
                    zip(layout["lane"], layout["reg"], layout["lo"], strict=True)
                )
                for copy in layout.get("copies", [0])
            ]
            assert (list(shape), places) == (layout["shape"], expected), (op, name)


def held_on_cdna4(op, name, j, depth):
    """The k of the values in lane i + m·j, and how many bits each takes."""
    count = depth // (64 // op.m)
    width = {"A": op.a_format.width, "B": op.b_format.width, "indices": 2}.get(name, 8)
    split = width == 8 and name in "AB" and "f8f6f4" in op.name
    if split or (name == "B" and op.sparsity and count * width == 256):
        first = np.arange(count // 2) + j * count // 2
        return [*first, *first + depth // 2], width
    return range(j * count, (j + 1) * count), width


def test_cdna4s_operands_lie_as_in_amds_emulator():
    for op in (op for op in instructions("CDNA4") if op.blocks == 1):
        for name, (_, rows, columns), places in placements(op):
            if name in "CD":
                continue
            transposed = name in ("B", "scale_b")
            expected = []
            for j in range(64 // op.m):
                ks, width = held_on_cdna4(op, name, j, rows if transposed else columns)
                room = 256 if name in "AB" and "f8f6f4" in op.name else max(32, len(ks) * width)
                expected += [
                    (
                        k * columns + i if transposed else i * columns + k,
                        (i + op.m * j) * room + bit,
                    )
                    for i in range(op.m)
                    for k, bit in zip(ks, range(0, room, width), strict=False)
                ]
            assert places == sorted(expected), (op, name)
