"""What a rule is given, and what it must provide: one step along K, for a tile of results."""

from abc import ABC, abstractmethod
from contextlib import ExitStack
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

from mmaspec.backends.lanes import INT8, INT64, Element, Lanes
from mmaspec.fast.writing import Index, Kernel, Memory

GROUP = 32
"""How many rows of A, or columns of B, lie side by side."""


class Sweep:
    """A loop over a tile's vectors. What is written inside its `with` runs for each of them."""

    def __init__(self, kernel: Kernel, height: Lanes, width: int) -> None:
        self._kernel, self._height, self._width = kernel, height, width

    def __enter__(self) -> Self:
        self._loops = ExitStack()
        self.row = self._loops.enter_context(self._kernel.loop(self._height))
        self.lane = self._loops.enter_context(self._kernel.loop(GROUP, self._width))
        return self

    def __exit__(self, *exception: object) -> None:
        self._loops.close()

    def new_tile(self, element: Element) -> Memory:
        """Room for a value in each place of the tile."""
        return self._kernel.scratch(GROUP * GROUP, element, self._width)

    def within(self, tile: Memory) -> Memory:
        """The current vector's place."""
        return tile.at(self.row * GROUP + self.lane)

    def restart(self, *carried: Lanes) -> list[Lanes]:
        """Finish the whole tile up to here before going on. Only the given lanes survive.

        A processor overlaps the turns of a short loop, but waits out the latencies of a long one.
        """
        tiles = [self.new_tile(lanes.element) for lanes in carried]
        for tile, lanes in zip(tiles, carried, strict=True):
            self.within(tile).store(lanes)
        self.__exit__()
        self.__enter__()
        return [self.within(tile).load() for tile in tiles]


class Panel(NamedTuple):
    """GROUP lines of an operand, side by side along K."""

    values: Memory
    exponents: Memory

    def at(self, offset: Index) -> "Panel":
        """Further on."""
        return Panel(self.values.at(offset), self.exponents.at(offset))


class Selection(NamedTuple):
    """For each row of a sparse A, where in B's panel the factor of each stored value lies."""

    offsets: Memory
    row_bytes: Lanes


@dataclass(frozen=True)
class Products:
    """The products of one step, by their positions in it, for a sweep's current vector."""

    sweep: Sweep
    rows: Panel
    columns: Panel
    paired: bool
    selection: Selection | None = None

    def factors(self, position: int) -> tuple[Lanes, Lanes]:
        """The two values."""
        return self._read(self.rows.values, self.columns.values, position)

    def exponents(self, position: int) -> tuple[Lanes, Lanes]:
        """The two exponents."""
        return self._read(self.rows.exponents, self.columns.exponents, position)

    def value(self, position: int) -> Lanes:
        """The product, in the type of its factors."""
        a, b = self.factors(position)
        return a * b

    def exponent(self, position: int) -> Lanes:
        """The sum of the two exponents."""
        a, b = self.exponents(position)
        return a.call("sadd.sat", b)

    def _read(self, rows: Memory, columns: Memory, position: int) -> tuple[Lanes, Lanes]:
        place: Index = position * GROUP
        if self.selection:
            offsets, row_bytes = self.selection
            place = offsets.at(self.sweep.row * row_bytes, INT8).at(position).load().to(INT64)
        b = columns.at(self.sweep.lane).at(place).load()
        if self.paired:
            return rows.at(self.sweep.lane).at(position * GROUP).load(), b
        copies = rows.at(self.sweep.row).at(position * GROUP).by(1).load()
        return copies.spread(b.width * b.element.bits // rows.element.bits).view(b.element), b


@dataclass(frozen=True, kw_only=True)
class Step(ABC):
    """Some products added to c: a block of a rule, or a few blocks."""

    width: ClassVar[int] = GROUP
    """How many lanes go at once: enough to hide latencies, and few enough to fit in registers."""

    length: int
    """How many products it takes."""

    @abstractmethod
    def add(self, products: Products, c: Lanes) -> Lanes:
        """The new c. It is not finite where there is any doubt, and wherever c is not."""
