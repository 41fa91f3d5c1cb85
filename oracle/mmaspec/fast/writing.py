"""Writing a kernel: its arguments, loops and memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from mmaspec.backends.lanes import INT8, INT64, MASK, Code, Element, Lanes

Index = Lanes | int
"""One 64-bit integer."""

_SQUARE = 8
"""The side of the squares in which an operand is transposed."""


@dataclass(frozen=True)
class Memory:
    """A place in an array, which is read and written `width` lanes at a time."""

    code: Code
    pointer: str
    element: Element
    width: int

    def at(self, offset: Index, step: Element | None = None) -> "Memory":
        """Further on, by so many elements, or by so many of another type."""
        index = f"i64 {offset}" if isinstance(offset, int) else offset
        instruction = f"getelementptr {(step or self.element).llvm()}, ptr {self.pointer}, {index}"
        return replace(self, pointer=self.code.assign(instruction))

    def by(self, width: int) -> "Memory":
        """The same place, for another number of lanes."""
        return replace(self, width=width)

    def load(self) -> Lanes:
        """Consecutive elements."""
        instruction = f"load {self.element.llvm(self.width)}, ptr {self.pointer}, align 1"
        return Lanes(self.code, self.code.assign(instruction), self.element, self.width)

    def store(self, lanes: Lanes) -> None:
        """Write consecutive elements."""
        self.code.lines.append(f"store {lanes}, ptr {self.pointer}, align 1")


@dataclass(frozen=True)
class Array:
    """An argument with three dimensions. Its strides count bytes."""

    data: Memory
    shape: list[Lanes]
    strides: list[Lanes]

    def offset(self, *index: Index) -> Lanes:
        """How many bytes an element lies from the first."""
        x, y, z = (stride * at for stride, at in zip(self.strides, index, strict=True))
        return x + y + z

    def at(self, *index: Index) -> Memory:
        """An element's place."""
        return self.data.at(self.offset(*index), INT8)


class Kernel(Code):
    """A function that is being written. It takes 64-bit words, as `compiling` packs them."""

    def __init__(self) -> None:
        super().__init__()
        self._stack: list[str] = []
        self._read = 0

    def text(self) -> str:
        """The module, whose one function is @kernel."""
        head = 'define void @kernel(ptr %arguments) nounwind "min-legal-vector-width"="512" {'
        return "\n".join([*self.declarations, head, *self._stack, *self.lines, "ret void", "}"])

    def number(self) -> Lanes:
        """The next argument, which is an int."""
        self._read += 1
        return Memory(self, "%arguments", INT64, 1).at(self._read - 1).load()

    def memory(self, address: Lanes, element: Element, width: int = 1) -> Memory:
        """The place at an address."""
        return Memory(self, self.assign(f"inttoptr {address} to ptr"), element, width)

    def array(self, element: Element, width: int = 1) -> Array:
        """The next argument, which is an array."""
        address, *sizes = (self.number() for _ in range(7))
        return Array(self.memory(address, element, width), sizes[:3], sizes[3:])

    def room(self, element: Element, width: int) -> Memory:
        """The next argument, which is an array to work in, from its first whole cache line."""
        address, *_ = (self.number() for _ in range(7))
        return self.memory(address + 63 & -64, element, width)

    def scratch(self, count: int, element: Element, width: int = 1) -> Memory:
        """An array on the stack."""
        name = f"%s{len(self._stack)}"
        self._stack.append(f"{name} = alloca [{count} x {element.llvm()}], align 64")
        return Memory(self, name, element, width)

    @contextmanager
    def loop(self, stop: Index, step: Index = 1, start: Index = 0) -> Iterator[Lanes]:
        """What is written inside runs for each index in range(start, stop, step)."""
        element = INT64 if isinstance(stop, int) else stop.element
        counter, label = self.scratch(1, element), f"loop{len(self.lines)}"
        counter.store(self.constant(0, element).like(start))
        self.lines += [f"br label %{label}", f"{label}:"]
        index = counter.load()
        with self.only_if(index < stop):
            yield index
            counter.store(index + step)
            self.lines += [f"br label %{label}", f"{label}.never:"]

    @contextmanager
    def only_if(self, condition: Lanes) -> Iterator[None]:
        """What is written inside runs only if the condition holds."""
        label = f"if{len(self.lines)}"
        self.lines += [f"br {condition}, label %{label}, label %{label}.end", f"{label}:"]
        yield
        self.lines += [f"br label %{label}.end", f"{label}.end:"]

    def leave(self) -> None:
        """Return at once."""
        self.lines += ["ret void", f"never{len(self.lines)}:"]

    def gather(
        self, source: Memory, offsets: Memory, stride: Lanes, length: Index, to: Memory
    ) -> None:
        """Copy lines of an array so that they lie side by side, `to.width` of them.

        Each line starts at its own offset, and has `length` elements `stride` apart, all in bytes.
        """
        size, width = source.element.bits // 8, to.width
        first, done = offsets.load(), self.scratch(1, INT64)
        length = first.like(length)
        done.store(first.like(0))
        if width >= _SQUARE:
            adjacent = self.constant(1, MASK)
            for line in range(1, width):
                adjacent &= offsets.at(line).load().equals(first + line * size)
            with self.only_if(adjacent):
                done.store(length)
                with self.loop(length) as k:
                    to.at(k * width).store(source.at(first + k * stride, INT8).by(width).load())
            with self.only_if(~adjacent & stride.equals(size)):
                done.store(length & -_SQUARE)
                with self.loop(width, _SQUARE) as lane, self.loop(done.load(), _SQUARE) as k:
                    starts = (offsets.at(lane + place).load() for place in range(_SQUARE))
                    rows = [source.at(x, INT8).at(k).by(_SQUARE).load() for x in starts]
                    for place, column in enumerate(_transposed(rows)):
                        to.at((k + place) * width + lane).store(column)
        with self.loop(length, start=done.load()) as k, self.loop(width) as lane:
            element = source.at(offsets.at(lane).load() + k * stride, INT8)
            to.at(k * width + lane).store(element.by(1).load())


def _transposed(rows: list[Lanes]) -> list[Lanes]:
    """Interleaving the first half of the rows with the second, log2 times over, transposes them."""
    side, half = len(rows), len(rows) // 2
    halves = [[x for i in range(at, at + half) for x in (i, side + i)] for at in (0, half)]
    for _ in range(side.bit_length() - 1):
        rows = [rows[i].shuffled(rows[half + i], part) for i in range(half) for part in halves]
    return rows
