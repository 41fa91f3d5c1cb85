"""The kernel of a chain: D = A·B + C, a square tile of D to each thread block.

The block goes along K in stages. First a thread decodes one step of one row of A, or of one column
of B, into shared memory. Then each thread takes its own column's words, and advances every
element that it has in that column. The elements stay in shared memory, so that the rule's graph is
written once and nothing is unrolled.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass

from mmaspec.arithmetic import Arithmetic
from mmaspec.arithmetic.sparsity import Sparsity
from mmaspec.backends.lanes import INT8, INT32, INT64, Element, Lanes
from mmaspec.backends.llvm import write_graph
from mmaspec.backends.symbolic import Symbol
from mmaspec.fast.generated import storage
from mmaspec.fast.writing import Array, Memory
from mmaspec_gpu.simulation.splitting import split_step
from mmaspec_gpu.simulation.writing import THREADS, GpuKernel

_QUAD = 4
"""How many words one access to shared memory moves."""
_DECODED_BYTES = 36 << 10
"""With a tile of f64, that is under the 48 KiB of shared memory that any CUDA kernel may have."""
_DEEPER_BYTES = 16 << 10
"""A stage has several steps only if they fit in this, which leaves room for other blocks."""


@dataclass(frozen=True)
class Tiled:
    """A kernel whose arguments are its first step and the one after its last, and then arrays:
    D, C, A, B and any scales, as for `engine.multiply`. D may be C."""

    template: str
    side: int
    """The rows, and the columns, of a tile."""
    step: int
    """How many elements of K a step takes."""
    depth: int
    """How many steps a stage has."""


def tiled(rule: Arithmetic, k: int, sparsity: Sparsity | None) -> Tiled:
    """The kernel for instructions of k products."""
    step, kernel = split_step(rule, k, sparsity), GpuKernel()
    quads = {name: -(-len(words) // _QUAD) for name, words in step.words.items()}
    line_bytes = 4 * max(1, _QUAD * sum(quads.values()) + step.length * len(step.element))
    side = next((x for x in (32, 16, 8, 4, 2) if x * line_bytes <= _DECODED_BYTES), 1)
    depth = max(1, min(THREADS // side, _DEEPER_BYTES // (side * line_bytes)))

    first, stop = kernel.number(), kernel.number()
    D, C = (kernel.array(storage(format)) for format in (rule.d_format, rule.c_format))
    formats = {"a": rule.a_format, "b": rule.b_format}
    formats |= dict.fromkeys(("scale_a", "scale_b"), rule.scale_format) if rule.scale_format else {}
    operands = {name: kernel.array(storage(format)) for name, format in formats.items()}
    carried = Element(max(32, rule.c_format.storage_bits, rule.d_format.storage_bits))
    totals = kernel.shared("totals", side * side, carried)
    decoded = {x: kernel.shared(x, depth * quads[x] * side * _QUAD, INT32, _QUAD) for x in "ab"}
    elements = kernel.shared("elements", depth * step.length * len(step.element) * side, INT32)

    _, height, width = D.shape
    down, across = (height + side - 1) // side, (width + side - 1) // side
    band = kernel.block // across
    batch, corner = band // down, {"a": band % down * side, "b": kernel.block % across * side}
    rows, column = (height - corner["a"]).minimum(side).to(INT32), kernel.thread % side
    last = {"a": height - 1, "b": width - 1}  # past the edge, the last row or column repeats

    def own_rows() -> AbstractContextManager[Lanes]:
        return kernel.loop(rows, THREADS // side, (kernel.thread // side).to(INT32))

    def place(name: str, level: Lanes, line: Lanes) -> list[Memory]:
        """A line's words. Lines lie side by side, so that a warp's accesses meet in no bank."""
        start = decoded[name].at((level.to(INT32) * (quads[name] * side) + line.to(INT32)) * _QUAD)
        return [start.at(quad * side * _QUAD) for quad in range(quads[name])]

    def words(name: str, level: Lanes, line: Lanes) -> dict[str, Lanes]:
        loaded = [quad.load() for quad in place(name, level, line)]
        each = (_lane(quad, index) for quad in loaded for index in range(_QUAD))
        return {f"word_{name}{index}": word for index, word in enumerate(each)}

    def element(level: Lanes, index: Lanes | int, line: Lanes) -> list[Memory]:
        """The words of an element of B that a sparse A may pick."""
        count = len(step.element)
        start = (level.to(INT32) * step.length + index) * (count * side) + line.to(INT32)
        return [elements.at(start).at(word * side) for word in range(count)]

    def decode(name: str, level: Lanes, line: Lanes, number: Lanes) -> None:
        """Step `number` of a row or of a column."""
        at = batch, (corner[name] + line).minimum(last[name]), number
        values = _codes(kernel, operands[name], name, *at, step.length, 0)
        lists = {name: values}
        if sparsity and name == "a":
            lists = {"a": values[::2], "place_a": values[1::2]}
        elif sparsity:
            for index, code in enumerate(values):
                for word, to in zip(step.element, element(level, index, line), strict=True):
                    to.store(write_graph(kernel, word, {"b": code}, INT32))
        if format := rule.scale_format:
            key, count = f"scale_{name}", (step.length >> bool(sparsity)) // rule.scale_block
            lists[key] = _codes(kernel, operands[key], name, *at, count, format.one)
        codes = {f"{key}{i}": code for key, row in lists.items() for i, code in enumerate(row)}
        _store(kernel, step.words[name], codes, place(name, level, line))

    def picked(level: Lanes, row_words: dict[str, Lanes]) -> Iterator[tuple[str, Lanes]]:
        for i, graph in enumerate(step.places):
            assert sparsity
            index = write_graph(kernel, graph, row_words, INT32) + 2 * i - 2 * i % sparsity.group
            for word, source in enumerate(element(level, index, column)):
                yield f"picked{i}_{word}", source.load()

    def total(row: Lanes) -> Memory:
        return totals.at(row * side + column.to(INT32))

    with own_rows() as row:
        c = C.at(batch, corner["a"] + row.to(INT64), (corner["b"] + column).minimum(last["b"]))
        total(row).store(c.load().unsigned(carried))
    with kernel.loop(stop, depth, first) as start:
        levels = (stop - start).minimum(depth)
        for name, thread in ("a", kernel.thread), ("b", THREADS - 1 - kernel.thread):
            with kernel.only_if((level := thread // side) < levels):
                decode(name, level, thread % side, start + level)
        kernel.barrier()
        with kernel.loop(levels) as level:
            inputs = words("b", level, column)
            with own_rows() as row:
                inputs |= words("a", level, row) | {"c": total(row).load()}
                inputs |= dict(picked(level, inputs))
                total(row).store(write_graph(kernel, step.result, inputs, carried))
        kernel.barrier()
    with kernel.only_if(corner["b"] + column < width), own_rows() as row:
        d = D.at(batch, corner["a"] + row.to(INT64), corner["b"] + column)
        d.store(total(row).load().unsigned(d.element))
    return Tiled(kernel.text(), side, step.length, depth)


def _codes(
    kernel: GpuKernel,
    array: Array,
    name: str,
    batch: Lanes,
    line: Lanes,
    step: Lanes,
    count: int,
    fill: int,
) -> list[Lanes]:
    """A line's codes in one step. Past its end they are `fill`, and nothing is read."""
    axis, first = 2 if name == "a" else 1, step * count
    start = array.at(batch, line, first) if name == "a" else array.at(batch, first, line)
    left = (array.shape[axis] - first).minimum(count).to(INT32)
    codes = [kernel.scratch(1, start.element) for _ in range(count)]
    with kernel.only_if(left.equals(count)):
        for code, source in zip(codes, _along(start, array.strides[axis]), strict=False):
            code.store(source.load())
    with kernel.only_if(left < count):
        for index, source in zip(range(count), _along(start, array.strides[axis]), strict=False):
            codes[index].store(kernel.constant(fill, start.element))
            with kernel.only_if(left > index):
                codes[index].store(source.load())
    return [code.load() for code in codes]


def _along(place: Memory, stride: Lanes) -> Iterator[Memory]:
    """Each place follows from the last. Multiples of the stride would each hold two registers."""
    while True:
        yield place
        place = place.at(stride, INT8)


def _store(
    kernel: GpuKernel, words: list[Symbol], codes: dict[str, Lanes], places: list[Memory]
) -> None:
    for number, place in enumerate(places):
        quad = kernel.constant(0, INT32, _QUAD)
        for index, word in enumerate(words[number * _QUAD :][:_QUAD]):
            value = write_graph(kernel, word, codes, INT32)
            quad = quad.derive(f"insertelement {quad}, {value}, i32 {index}", INT32)
        place.store(quad)


def _lane(quad: Lanes, index: int) -> Lanes:
    return Lanes(quad.code, quad.code.assign(f"extractelement {quad}, i32 {index}"), INT32, 1)
