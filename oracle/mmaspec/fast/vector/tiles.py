"""The loops that all vector kernels share: along K, over tiles of D, and down a tile's rows.

An operand is packed as the loops reach it, into panels of GROUP rows of A or columns of B. A line
of a panel that holds a doubtful element is marked, and all of its results are doubted.
"""

from dataclasses import replace
from typing import NamedTuple

from mmaspec.backends.lanes import INT8, INT32, INT64, Element, Lanes
from mmaspec.fast.generated import storage
from mmaspec.fast.vector.packing import Packing, decode
from mmaspec.fast.vector.plans import Plan
from mmaspec.fast.vector.steps import GROUP, Panel, Products, Selection, Sweep
from mmaspec.fast.writing import Array, Kernel, Memory

DEEPEST = 256
"""The most of K that a panel holds."""

GAVE_UP = 2
"""The status of a kernel that met too many marks. Else it is 1 if there is any doubt, or 0."""

_PACKED_AT_ONCE = 16


class _Operand(NamedTuple):
    packing: Packing
    arrays: list[Array]
    """Its codes and any scales, each (count, K or K/block, lines)."""
    marks: Memory


class Tiles:
    """Writes the kernel of a plan. Its arguments are those that `attempt` passes.

    `paired` is for dot products: M is 1, and each column of B has a row of A to itself.
    With `sparse`, A has only its stored values, and B is packed whole for each row to select from.
    """

    def __init__(self, plan: Plan, paired: bool, sparse: bool) -> None:
        if sparse:
            plan = replace(plan, b=replace(plan.b, scale_block=2 * plan.b.scale_block))
        self.plan, self.paired, self.kernel = plan, paired, Kernel()
        kernel, width, codes = self.kernel, plan.step.width, storage(plan.c.format)
        self.depth, self.limit = kernel.number(), kernel.number()
        self.status = kernel.array(INT64).data
        self.C, self.D, self.doubts = (kernel.array(x, width) for x in (codes, codes, INT8))
        self.totals = kernel.room(plan.c.element, width)
        self.rows = Panel(kernel.room(plan.a.element, width), kernel.room(INT32, width))
        self._panels, self.panel_bytes = kernel.room(INT8, 1), 0
        marks = [kernel.room(INT8, GROUP) for _ in "ab"]
        self.a, self.b = (
            _Operand(x, [kernel.array(storage(f)) for f in (x.format, x.scale_format) if f], memory)
            for x, memory in zip((plan.a, plan.b), [marks[paired], marks[1]], strict=True)
        )
        self.selected = kernel.array(INT32) if sparse else None
        self.marked = kernel.scratch(1, INT64)
        self.marked.store(kernel.constant(0))
        with kernel.loop(self.C.shape[0]) as batch:
            self._start(batch)
            length = self.a.arrays[0].shape[1]
            with kernel.loop(length, self.depth) as first:
                self._add(batch, first, self.depth.minimum(length - first))
            self._finish(batch)

    def _take(self, element: Element, width: int) -> Memory:
        """Room for a panel, which is too large for a small thread's stack."""
        start = self._panels.at(self.panel_bytes)
        self.panel_bytes += DEEPEST * GROUP * element.bits // 8
        return replace(start, element=element, width=width)

    def _total(self, row: Lanes, left: Lanes) -> Memory:
        return self.totals.at(left * self.C.shape[1] + row * GROUP)

    def _start(self, batch: Lanes) -> None:
        kernel, (_, rows, columns) = self.kernel, self.C.shape
        for operand, lines in ((self.a, rows), (self.b, columns)):
            with kernel.loop(lines, GROUP) as line:
                operand.marks.at(line).store(kernel.constant(0, INT8, GROUP))
        with (
            kernel.loop(rows) as row,
            kernel.loop(columns, GROUP) as left,
            kernel.loop(GROUP, self.plan.step.width) as lane,
        ):
            c = self.C.at(batch, row, left + lane).load()
            self._total(row, left).at(lane).store(self.plan.start(c))

    def _add(self, batch: Lanes, first: Lanes, depth: Lanes) -> None:
        """Add one panel's depth of K to every total."""
        kernel, step, (_, rows, columns) = self.kernel, self.plan.step, self.C.shape
        if not self.paired:
            with kernel.loop(rows, GROUP) as top:
                self._pack(self.a, (batch, first, top), depth, self.rows.at(top * depth), columns)
        with kernel.loop(columns, GROUP) as left:
            whole = 2 if self.selected else 1
            b = self._new_panel(self.b, (batch, first * whole, left), depth * whole)
            own = self._new_panel(self.a, (batch, first, left), depth) if self.paired else None
            with kernel.loop(rows, GROUP) as top, kernel.loop(depth, step.length) as k:
                a = own or self.rows.at(top * depth)
                a, totals = a.at(k * GROUP), self._total(top, left)
                factors, selection = b.at(k * GROUP), None
                if selected := self.selected:  # which counts from the start of K
                    factors = b.at(first * (-2 * GROUP))
                    selection = Selection(selected.at(batch, top, first + k), selected.strides[1])
                with Sweep(kernel, (rows - top).minimum(GROUP), step.width) as sweep:
                    products = Products(sweep, a, factors, self.paired, selection)
                    total = step.add(products, sweep.within(totals).load())
                    sweep.within(totals).store(total)

    def _finish(self, batch: Lanes) -> None:
        kernel, (_, rows, columns), width = self.kernel, self.C.shape, self.plan.step.width
        with (
            kernel.loop(rows) as row,
            kernel.loop(columns, GROUP) as left,
            kernel.loop(GROUP, width) as lane,
        ):
            marks = self.b.marks.at(left + lane).by(width).load()
            if not self.paired:
                marks |= self.a.marks.at(row).by(1).load().spread(width)
            place, total = (batch, row, left + lane), self._total(row, left).at(lane).load()
            d, doubt = self.plan.finish(self.C.at(*place).load(), total, marks.differs(0))
            self.D.at(*place).store(d)
            self.doubts.at(*place).store(doubt.unsigned(INT8))
            with kernel.only_if(doubt.view(Element(width)).differs(0)):
                self.status.store(kernel.constant(1))

    def _new_panel(self, operand: _Operand, corner: tuple[Lanes, ...], depth: Lanes) -> Panel:
        held, width = operand.packing.exponents, self.plan.step.width
        elements = operand.packing.element, held.element if held else INT8
        panel = Panel(*(self._take(x, width) for x in elements))
        self._pack(operand, corner, depth, panel, self.C.shape[1])
        return panel

    def _pack(
        self, operand: _Operand, corner: tuple[Lanes, ...], depth: Lanes, to: Panel, results: Lanes
    ) -> None:
        """Fill a panel. Each of its lines goes into so many results."""
        kernel, packing, (batch, first, line) = self.kernel, operand.packing, corner
        codes = self._gather(operand.arrays[0], corner, depth)
        if block := packing.scale_block:
            blocks = (first + depth - 1) // block - first // block + 1
            scales = self._gather(operand.arrays[1], (batch, first // block, line), blocks)
        with kernel.loop(GROUP, _PACKED_AT_ONCE) as lane:
            doubted = kernel.scratch(GROUP, Element(codes.element.bits), _PACKED_AT_ONCE)
            doubted.store(kernel.constant(0, doubted.element, _PACKED_AT_ONCE))
            with kernel.loop(depth) as k:
                scale, place = None, k * GROUP + lane
                if packing.scale_format:
                    at = scales.at(((first + k) // block - first // block) * GROUP + lane)
                    scale = decode(at.load(), packing.scale_format, packing.element)
                value, exponent, doubt = packing.unpack(codes.at(place).load(), scale)
                to.values.at(place).store(value)
                if held := packing.exponents:
                    to.exponents.at(place).store(
                        _repeated(exponent.to(held.element), to.exponents.element)
                    )
                doubted.store(doubted.load() | doubt.to(doubted.element))
            marks = operand.marks.at(line + lane).by(_PACKED_AT_ONCE)
            new = doubted.load().differs(0) & marks.load().equals(0)
            marks.store(marks.load() | new.unsigned(INT8))
            count = new.view(Element(_PACKED_AT_ONCE)).call("ctpop").unsigned(INT64)
            self.marked.store(self.marked.load() + count * results)
        with kernel.only_if(self.marked.load() > self.limit):
            self.status.store(kernel.constant(GAVE_UP))
            kernel.leave()

    def _gather(self, array: Array, corner: tuple[Lanes, ...], depth: Lanes) -> Memory:
        """Codes of GROUP lines, side by side. Past the last line, it repeats."""
        kernel, (batch, first, line) = self.kernel, corner
        offsets = kernel.scratch(GROUP, INT64)
        with kernel.loop(GROUP) as lane:
            offset = array.offset(batch, first, (line + lane).minimum(array.shape[2] - 1))
            offsets.at(lane).store(offset)
        codes = self._take(array.data.element, GROUP)
        kernel.gather(array.data, offsets, array.strides[1], depth, codes)
        return codes.by(_PACKED_AT_ONCE)


def _repeated(exponent: Lanes, element: Element) -> Lanes:
    """Copies of each exponent, to fill a wider element. 32 bits are the quickest to broadcast."""
    return exponent.unsigned(element) * (
        ((1 << element.bits) - 1) // ((1 << exponent.element.bits) - 1)
    )
