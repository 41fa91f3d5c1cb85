"""The test of the harness: products of small integers, which every arithmetic gets exactly right.

A 4-bit format has too few integers to give each position its own. So there are several tiles, and
each position has its own sequence of integers through them.
"""

import numpy as np
from numpy.typing import NDArray

from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import to_bits, to_values
from mmaspec_gpu.errors import DeviceError
from mmaspec_gpu.kernels.program import INPUTS, operand
from mmaspec_gpu.runner import Runner

_ROUNDS = 8
_FACTORS = (-4, -3, -2, -1, 1, 2, 3, 4)
_SCALES = (1, 2, 4)
_INTEGERS = (_FACTORS, _FACTORS, range(-100, 101), _SCALES, _SCALES)


def integer_operands(op: Instruction, steps: int = 1) -> list[NDArray[np.float64]]:
    """The values of A, B, C and any scales, as batches of tiles."""
    random, operands = np.random.default_rng(0), []
    for name, integers in zip(INPUTS[: 5 if op.scale_format else 3], _INTEGERS, strict=False):
        _, shape = operand(op, name, steps)
        base = len(integers)
        labels = random.choice(base**_ROUNDS, shape, replace=False)
        digits = np.concatenate([labels // base**place % base for place in range(_ROUNDS)])
        operands.append(np.array(integers, np.float64)[digits])
    return operands


def check_layout(runner: Runner) -> None:
    """Raise DeviceError unless the kernel multiplies the matrices that it is given."""
    op, steps = runner.op, runner.program.schedule.steps
    values = integer_operands(op, steps)
    bits = [
        to_bits(value, operand(op, name)[0], name)
        for name, value in zip(INPUTS, values, strict=False)
    ]
    A, B, C, *scales = values
    if scales:
        A = A * np.repeat(scales[0], op.scale_block, axis=2)
        B = B * np.repeat(scales[1], op.scale_block, axis=1)
    expected, got = A @ B + C, to_values(runner.tiles(*bits), op.d_format)
    if len(wrong := np.argwhere(got != expected)):
        first = tuple(wrong[0])
        raise DeviceError(
            f"the layout test failed at {len(wrong)} of {got.size} elements: D[{first[1]}, "
            f"{first[2]}] is {got[first]:g}, not {expected[first]:g}. Its integers leave nothing "
            "to round, so the fault is the harness's, and says nothing about the arithmetic"
        )
