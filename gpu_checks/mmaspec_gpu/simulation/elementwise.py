"""The kernel of what happens between chains: a function of each element of some arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mmaspec.arithmetic.integers import select
from mmaspec.arithmetic.rule import Arithmetic
from mmaspec.backends.lanes import INT8, INT64, Element
from mmaspec.backends.llvm import write_graph
from mmaspec.backends.symbolic import variable
from mmaspec_gpu.simulation.graphs import traced
from mmaspec_gpu.simulation.writing import THREADS, GpuKernel


@dataclass(frozen=True)
class Elementwise:
    """A function in the oracle's dialect, from unsigned integers to one."""

    function: Callable[..., Any]
    sizes: tuple[int, ...]
    """The bytes of each argument."""
    size: int
    """The bytes of the result."""
    parameters: tuple[Any, ...] = ()
    """What the function takes after its arguments."""

    def __call__(self, *codes: Any) -> Any:
        return self.function(*codes, *self.parameters) & 256**self.size - 1

    def template(self) -> str:
        """The kernel. Its arguments are the result's array, and then the others, of one shape."""
        kernel, names = GpuKernel(), [f"x{index}" for index in range(len(self.sizes))]
        result, *arrays = (kernel.array(Element(8 * size)) for size in (self.size, *self.sizes))
        unknowns = (variable(x, 0, 256**n - 1) for x, n in zip(names, self.sizes, strict=True))
        (count, rows, columns), index = result.shape, kernel.block * THREADS + kernel.thread
        with kernel.only_if(index < count * rows * columns):
            at = index // columns // rows, index // columns % rows, index % columns
            places = [array.at(*at) for array in arrays]
            if self.function is gathered:
                places[0] = places[0].at(places[1].load().to(INT64).maximum(0), INT8)
            inputs = {name: place.load() for name, place in zip(names, places, strict=True)}
            root = traced(self, *unknowns)
            result.at(*at).store(write_graph(kernel, root, inputs, result.data.element))
        return kernel.text()


def same(x: int) -> int:
    """A copy."""
    return x


def gathered(x: int, offset: int, fill: int) -> int:
    """The kernel reads x so many bytes further on. A negative offset gives `fill`."""
    return select(offset > np.iinfo(np.int64).max, fill, x)


def fused(x: int, y: int, z: int, rule: Arithmetic) -> int:
    """x · y + z."""
    return rule.dot([x], [y], z)
