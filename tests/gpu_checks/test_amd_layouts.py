"""v_mfma's layouts against those of AMD's matrix instruction calculator."""

import json

import numpy as np
import pytest

from mmaspec import instructions
from mmaspec_gpu.kernels import generate
from shared_data import SHARED, needs_shared


@needs_shared
@pytest.mark.parametrize("arch", ["CDNA1", "CDNA2", "CDNA3"])
def test_every_element_is_in_the_calculators_lane_and_bits(arch):
    reference = json.loads((SHARED / "amd_layouts.json").read_text())
    known = reference["archs"][arch.lower()]
    assert {op.name for op in instructions(arch)} == {name for name in known if "_i32_" not in name}
    for op in instructions(arch):
        program = generate(op)
        for name, placement in (program.inputs.placements | program.outputs.placements).items():
            layout = reference["layouts"][known[op.name]["layout"][name]]
            lane, register, low = (np.array(layout[key]) for key in ("lane", "reg", "lo"))
            expected = 32 * (lane * known[op.name]["regs"][name] + register) + low
            first_bits = placement.first_bits - placement.first_bits.min()
            assert list(placement.shape) == layout["shape"], (op, name)
            assert sorted(placement.elements) == list(range(len(expected))), (op, name)
            assert (first_bits == expected[placement.elements]).all(), (op, name)
