"""The edge sampler for integers: extreme operands, and a c that takes a partial sum to a limit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.arithmetic import Arithmetic
from mmaspec.formats import Format
from mmaspec.search.contest import Inputs


def integer_inputs(
    rule: Arithmetic, positions: Sequence[int], most: int, random: np.random.Generator, size: int
) -> Inputs:
    """A batch in which each input has at most `most` products, at these positions."""
    shape = len(positions), size

    def operands(format: Format) -> NDArray[np.int64]:
        least, largest = -format.sign_bit, format.largest
        landmarks = random.choice([1, 1, max(least, -1) or 1, least or 1, largest], shape)
        anything = random.integers(least, largest, shape, endpoint=True)
        return np.where(random.random(shape) < random.random(size), landmarks, anything)

    live = np.argsort(random.random(shape), axis=0) < random.integers(most + 1, size=size)
    a, b = operands(rule.a_format) * live, operands(rule.b_format) * live
    sums = np.cumsum(np.vstack([np.zeros(size, np.int64), a * b if rule.multiplies else a ^ b]), 0)
    partial = sums[random.integers(len(sums), size=size), np.arange(size)]
    low, high = -rule.c_format.sign_bit, rule.c_format.largest
    aimed = np.where(partial < 0, low, high) - partial * random.integers(2, size=size)
    near, anywhere = aimed + random.integers(-1, 2, size), random.integers(low, high + 1, size)
    choices = [near, aimed, 0 * aimed, anywhere]
    c = np.choose(random.choice([0, 0, 1, 1, 2, 3], size), choices).clip(low, high)

    def codes(values: Any, format: Format) -> NDArray[np.uint64]:
        return np.asarray(values & (1 << format.width) - 1, np.uint64)

    none = np.zeros((0, size), np.uint64)
    x, y, z = map(codes, (a, b, c), (rule.a_format, rule.b_format, rule.c_format))
    return Inputs(positions, x, y, z, none, none)
