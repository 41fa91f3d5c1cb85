"""A rule's own kernel: the oracle is run on symbolic integers, and its graph is printed as LLVM.

Each lane is one element of D. Nothing here knows any rule.
"""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.arithmetic import Arithmetic
from mmaspec.arithmetic.stages import intercept
from mmaspec.backends.lanes import INT8, INT32, INT64, MASK, Element, Lanes
from mmaspec.backends.llvm import write_graph
from mmaspec.backends.symbolic import any_operands, in_order, width
from mmaspec.fast.compiling import compiled
from mmaspec.fast.writing import Array, Kernel
from mmaspec.formats import Format
from mmaspec.values.recode import Bits, bits_dtype
from mmaspec.values.selection import Columns

_LANES = 8
MOST_WORDS = 50_000
"""A graph whose nodes take more 64-bit words than this would compile for too long."""
MOST_PRODUCTS = 1024
_MOST_OPTIMISED_WORDS = 7000
"""Optimising takes more than linear time: with wide nodes, or with more than this, far more."""
_MOST_WIDE_WORDS = 32
"""Nodes wider than a word are written out for each lane. With more of them, there is one lane."""
_DENSE = np.empty((0, 0, 0), np.int32)


def storage(format: Format) -> Element:
    """The type of a format's codes in an array."""
    return Element(format.storage_bits)


def step_length(rule: Arithmetic, k: int) -> int:
    """How many products a kernel takes at a time, for instructions of k.

    It repeats a block, and so serves every k, unless the rule has a `dot` of its own.
    """
    repeats = type(rule).dot is Arithmetic.dot and rule.c_format == rule.d_format
    return math.lcm(rule.block_size, rule.scale_block or 1) if repeats else k


def generated(rule: Arithmetic, k: int) -> "Generated":
    """The kernel for instructions of k products."""
    return _shared(rule, step_length(rule, k))


class Generated:
    """The kernel that chains `length` products at a time. It is compiled at its first call."""

    def __init__(self, rule: Arithmetic, length: int) -> None:
        self._rule, self._length = rule, length

    @cached_property
    def _root(self) -> Any:
        x = any_operands(self._rule, self._length)
        with intercept(None):
            return self._rule.dot(x.a, x.b, x.c, x.scale_a, x.scale_b)

    @cached_property
    def _words(self) -> list[int]:
        return [-(-width(x) // 64) for x in in_order([self._root])]

    @cached_property
    def fits(self) -> bool:
        """Whether the graph is small enough to compile."""
        return self._length <= MOST_PRODUCTS and sum(self._words) <= MOST_WORDS

    @cached_property
    def vectorised(self) -> bool:
        """Whether it works on several results at once."""
        return self.fits and sum(size for size in self._words if size > 1) <= _MOST_WIDE_WORDS

    def __call__(
        self, A: Bits, B: Bits, C: Bits, *scales: Bits, selected: Columns | None = None
    ) -> Bits:
        """D, for operands as in `Paths.multiply`, in whole steps."""
        D = np.empty(C.shape, bits_dtype(self._rule.d_format))
        self._run(D.size, 0, _DENSE if selected is None else selected, D, A, B, C, *scales)
        return D

    def redo(
        self, D: Bits, places: NDArray[np.int64], *operands: Bits, selected: Columns | None = None
    ) -> None:
        """Compute only the elements of D that have these flat indices, which lie side by side."""
        selected = _DENSE if selected is None else selected
        self._run(places.size, places.ctypes.data, selected, D, *operands)

    @cached_property
    def _run(self) -> Callable[..., None]:
        kernel, rule = Kernel(), self._rule
        lanes = _LANES if self.vectorised else 1
        count, places, selected = kernel.number(), kernel.number(), kernel.array(INT32)
        formats = {"d": rule.d_format, "a": rule.a_format, "b": rule.b_format, "c": rule.c_format}
        if rule.scale_format:
            formats |= {"scale_a": rule.scale_format, "scale_b": rule.scale_format}
        arrays = {name: kernel.array(storage(format)) for name, format in formats.items()}
        places_in = arrays | {"selected_a": selected}
        offsets = {name: kernel.scratch(lanes, INT64) for name in places_in}
        index = kernel.scratch(1, INT64)

        def read(name: str, k: Lanes, count: int) -> list[Lanes]:
            array = arrays[name]
            stride = array.strides[2 if name.endswith("a") else 1]
            codes = kernel.scratch(count * lanes, array.data.element, lanes)
            sparse = selected.shape[2] > 0 if name == "b" else kernel.constant(0, MASK)
            with kernel.only_if(~sparse):
                kernel.gather(array.data.at(k * stride, INT8), offsets[name], stride, count, codes)
            if name == "b":
                with kernel.only_if(sparse), kernel.loop(lanes) as lane, kernel.loop(count) as at:
                    own = offsets["selected_a"].at(lane).load() + (k + at) * selected.strides[2]
                    row = selected.data.at(own, INT8).load().to(INT64)
                    code = array.data.at(offsets[name].at(lane).load() + row * stride, INT8)
                    codes.at(at * lanes + lane).store(code.load())
            return [codes.at(place * lanes).load() for place in range(count)]

        with kernel.loop(count, lanes) as first:
            with kernel.loop(lanes) as lane:  # past the end, the last element repeats
                index.store((first + lane).minimum(count - 1))
                with kernel.only_if(places.differs(0)):
                    index.store(kernel.memory(places, INT64).at(index.load()).load())
                for name, offset in _offsets(places_in, index.load()).items():
                    offsets[name].at(lane).store(offset)
            carried = Element(max(rule.c_format.storage_bits, rule.d_format.storage_bits))
            total = kernel.scratch(lanes, carried, lanes)
            with kernel.loop(lanes) as lane:
                c = arrays["c"].data.at(offsets["c"].at(lane).load(), INT8).load()
                total.at(lane).store(c.unsigned(carried))
            with kernel.loop(arrays["a"].shape[2], self._length) as k:
                inputs = {"c": total.load()}
                for name in sorted(arrays.keys() - {"c", "d"}):
                    block = rule.scale_block if name.startswith("scale") else 1
                    codes = read(name, k // block, self._length // block)
                    inputs |= {f"{name}{place}": code for place, code in enumerate(codes)}
                total.store(write_graph(kernel, self._root, inputs, carried))
            with kernel.loop(lanes) as lane:
                d = arrays["d"].data.at(offsets["d"].at(lane).load(), INT8)
                d.store(total.at(lane).by(1).load().unsigned(d.element))
        large = sum(self._words) > _MOST_OPTIMISED_WORDS
        return compiled(kernel, 0 if large else 2 if self.vectorised else 1)


_shared = lru_cache(maxsize=1024)(Generated)


def _offsets(arrays: dict[str, Array], index: Lanes) -> dict[str, Lanes]:
    """Where an element of D lies, and where its row and its column start."""
    _, rows, columns = arrays["d"].shape
    line, column = index // columns, index % columns
    batch, row = line // rows, line % rows
    return {
        name: array.offset(batch, 0 if name[-1] == "b" else row, 0 if name[-1] == "a" else column)
        for name, array in arrays.items()
    }
