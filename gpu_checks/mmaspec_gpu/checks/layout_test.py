"""The test of the harness: products of small integers, which every arithmetic gets exactly right.

A narrow format has too few integers to give each position its own. So there are several tiles, and
each position has its own sequence of integers through them.

RDNA3 is exact only if no term opposes c, not even a zero. So no float is zero, and the signs of
floats go by row, by column and by k, which gives all the terms of a sum one sign.
"""

from collections.abc import Sequence
from math import isqrt, log2

import numpy as np
from numpy.typing import NDArray

from mmaspec.arithmetic.sparsity import Sparsity
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import to_bits, to_values
from mmaspec.values.selection import Places
from mmaspec_gpu import sparse
from mmaspec_gpu.errors import DeviceError
from mmaspec_gpu.kernels.program import INPUTS, operand
from mmaspec_gpu.runner import Runner

Values = NDArray[np.float64]
_LARGEST_FACTOR, _LARGEST_C = 4, 100
_SCALES = (1, 2, 4)


def _integers(op: Instruction, name: str, steps: int) -> Sequence[int]:
    """What an operand is drawn from. Even with a bf16 result, no sum has a bit to lose."""
    format, _ = operand(op, name)
    if name not in "AB":
        return range(1, _LARGEST_C + 1) if name == "C" else _SCALES
    if format.integer:
        return sorted({int(x) for x in np.linspace(-format.sign_bit, format.largest, 8)})
    room = (2 << op.d_format.fraction_bits) - _LARGEST_C
    return range(1, min(_LARGEST_FACTOR, isqrt(room // (op.dense.k * steps))) + 1)


def integer_operands(op: Instruction, steps: int = 1) -> tuple[list[Values], Places | None]:
    """The values of A, B, C and any scales, as batches of tiles; and the places of a sparse A."""
    random, operands, places = np.random.default_rng(0), [], None
    rounds = 16 if op.a_format.width == 1 else 8
    for name in INPUTS[: 5 if op.scale_format else 3]:
        integers, (_, shape) = _integers(op, name, steps), operand(op, name, steps)
        base = len(integers)
        length = min(rounds, int(62 / log2(base)))
        labels = random.choice(base**length, shape, replace=False)
        digits = [labels // base ** (place % length) % base for place in range(rounds)]
        operands.append(np.array(integers, np.float64)[np.concatenate(digits)])
    A, B, C, *scales = operands
    if sparsity := op.sparsity:
        # Whether indices may descend or repeat is a question for the check of the arithmetic.
        ascending = Sparsity(sparsity.group, sparsity.run).choices
        places = sparse.varied_places(ascending, A.shape, random)
        A = sparse.spread(A, places, sparsity)
    if not op.a_format.integer:
        sizes = (len(C), op.m, 1), (len(C), B.shape[1], 1), (len(C), 1, op.n)
        by_row, by_k, by_column = (random.choice([-1, 1], size) for size in sizes)
        A, B, C = A * by_row * by_k.swapaxes(1, 2), B * by_k * by_column, C * by_row * by_column
    return [A, B, C, *scales], places


def exact_result(op: Instruction, A: Values, B: Values, C: Values, *scales: Values) -> Values:
    """D for small integers."""
    if not op.arithmetic.multiplies:
        return A @ (1 - B) + (1 - A) @ B + C
    if scales:
        A = A * np.repeat(scales[0], op.scale_block, axis=2)
        B = B * np.repeat(scales[1], op.scale_block, axis=1)
    return A @ B + C


def check_layout(runner: Runner) -> None:
    """Raise DeviceError unless the kernel multiplies the matrices that it is given."""
    op = runner.op
    values, places = integer_operands(op, runner.program.schedule.steps)
    bits = [
        to_bits(value, operand(op, name)[0], name)
        for name, value in zip(INPUTS, values, strict=False)
    ]
    expected = exact_result(op, *values)
    got = to_values(runner.tiles(*bits, places=places), op.d_format)
    if len(wrong := np.argwhere(got != expected)):
        first = tuple(wrong[0])
        raise DeviceError(
            f"the layout test failed at {len(wrong)} of {got.size} elements: D[{first[1]}, "
            f"{first[2]}] is {got[first]:.10g}, not {expected[first]:.10g}. Its integers leave "
            "nothing to round, so the fault is the harness's, and says nothing about the arithmetic"
        )
