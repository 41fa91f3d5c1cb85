"""The search: screen every candidate on a few telling elements, and confirm the rest on all."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import product

import numpy as np

from mmaspec.errors import InputError
from mmaspec.formats import BF16, F32, TF32
from mmaspec.identifying.orders import space
from mmaspec.identifying.orders.dump import Dump, Places
from mmaspec.identifying.orders.fits import Fit, Fits
from mmaspec.identifying.orders.screening import Layouts, Screen
from mmaspec.matmul.operand_pieces import SCHEMES
from mmaspec.matmul.order import Order
from mmaspec.matmul.route import Route, route_of, scalar_format
from mmaspec.units.catalog import noted
from mmaspec.units.instruction import Instruction

Unit = Sequence[Instruction]
"""The instructions of one arithmetic, each architecture's most usual one first."""

_ROUNDS = 1, 2, 4, 8
"""How many of the ranked elements have been tried after each round."""
_WITNESSES = 12
"""So many of the elements that refute one candidate are tried on the others."""
_PROMOTIONS = "fma", "multiply-add", "each-fma", "each-multiply-add"


def search(dump: Dump, units: Sequence[Unit], limit: int, tick: Callable[[], object]) -> Fits:
    """What fits one reading of a dump. It stops once it has confirmed `limit` candidates."""
    confirmer = _Confirmer(dump)
    for tiled in (False, True):
        for some, common, from_c in _families(dump, units):
            for unit, order in _survivors(confirmer, some, common, from_c, tiled):
                if len(confirmer.confirmed) >= limit:
                    confirmer.fits.complete = False
                    return confirmer.fits
                confirmer.confirm(unit, order)
                tick()
            tick()
        if confirmer.fits:
            break
    return confirmer.fits


class _Confirmer:
    """Runs `gemm` on all of a dump, once for the candidates that do the same arithmetic."""

    def __init__(self, dump: Dump) -> None:
        self.dump, self.fits = dump, Fits()
        self.verdicts: dict[Hashable, bool] = {}
        self.confirmed: set[Hashable] = set()
        """The pairs of arithmetic and signature that fit."""
        self.witnesses = np.empty(0, np.intp)
        """Elements that the last candidate got wrong."""
        self._listed: set[Hashable] = set()

    def confirm(self, unit: Unit, order: Order) -> None:
        dump, done = self.dump, set()
        routes: dict[int, tuple[Route, Hashable]] = {}
        for op in unit:
            if op.arch in done:
                continue
            with suppress(InputError):  # Its k does not suit the order, or its C the dump's.
                if op.k not in routes:
                    route = route_of(order, op, dump.length)
                    routes[op.k] = route, space.signature(route, dump.formats["D"], dump.addends)
                route, signature = routes[op.k]
                padded = order.tile or any(len(x) % op.k for one in route.slices for x in one)
                key = op.arithmetic, signature, op.k if padded else 0
                if key not in self.verdicts:
                    self.verdicts[key] = False
                    self.witnesses = dump.mismatches(op, order)[:_WITNESSES]
                    self.verdicts[key] = not self.witnesses.size
                done.add(op.arch)
                if self.verdicts[key] and (op, signature) not in self._listed:
                    self._listed.add((op, signature))
                    self.confirmed.add(key[:2])
                    output = dump.formats["D"].name
                    self.fits.append(Fit(noted(op), _tidy(route), output, dump.transposed, dump))


def _tidy(route: Route) -> Order:
    order = route.order
    usual = order.merge == route.total_format.name or (route.count == 1 and not order.tile)
    return replace(order, merge=None) if usual else order


def _families(dump: Dump, units: Sequence[Unit]) -> Iterator[tuple[list[Unit], Order, bool]]:
    """What can be screened together: its units, what its orders share, and if they start from C."""
    f32 = dump.formats["A"] == F32
    starts = [True] * (dump.addends - {"promote_scale_a"} == {"C"}) + [False]
    promotions = _PROMOTIONS if "promote_scale" in dump.blocks else _PROMOTIONS[:1]
    for operands, how, from_c in product(SCHEMES if f32 else [None], promotions, starts):
        format = {"tf32": TF32, "bf16": BF16}.get((operands or "")[:4])
        if format:
            some = [x for x in units if (x[0].a_format, x[0].d_format) == (format, F32)]
        else:
            some = [x for x in units if not (f32 and x[0].a_format == BF16)]
        split = SCHEMES[operands].products > 1
        common = Order(operands=operands, promote_with=how, promote_every=1 if split else None)
        if some:
            yield some, common, from_c


def _survivors(
    confirmer: _Confirmer, units: Sequence[Unit], common: Order, from_c: bool, tiled: bool
) -> Iterator[tuple[Unit, Order]]:
    """The candidates that no element has refuted yet, the simplest first."""
    dump, ops = confirmer.dump, [min(unit, key=lambda op: op.k) for unit in units]
    op, interval = max(ops, key=lambda op: op.k), dump.blocks.get("promote_scale")
    if tiled and (interval or common.promote_every):
        return
    if tiled:
        orders = [x for x in space.by_tile(op) if x.stream or _tile(dump, x, 0)[1] > 1]
        orders = [route.order for route in _routes(orders, op, dump.length)]
        counts = np.array([2 if order.stream else 1 for order in orders])
    else:
        split = common.operands if common.promote_every else None
        layouts = _layouts(op, dump.length, interval, split, from_c)
        orders, counts = layouts.orders, layouts.counts
    screen = _screen(dump, ops, common, from_c, counts)

    def sift(elements: Places) -> None:
        if not tiled and elements.size and screen.alive.any():
            screen.sift(layouts, elements)
        for element in elements if tiled else ():
            _sift_by_tile(screen, orders, op, from_c, int(element))

    for start, stop in zip((0, *_ROUNDS), _ROUNDS, strict=False):
        sift(dump.ranked[start:stop])
    for layout, ending, unit in np.argwhere(screen.alive):
        if screen.alive[layout, ending, unit]:
            screen.alive[layout, ending, unit], end = False, screen.endings[ending]
            confirmer.witnesses = np.empty(0, np.intp)
            order = replace(orders[layout], merge=end.merge, sequence=end.sequence)
            order = replace(order, epilogue=end.epilogue, promote_with=common.promote_with)
            yield units[unit], replace(order, operands=common.operands)
            sift(confirmer.witnesses)


def _screen(
    dump: Dump, ops: Sequence[Instruction], common: Order, from_c: bool, counts: Places
) -> Screen:
    wide, output = scalar_format(ops[0].d_format), dump.formats["D"]
    late = set() if from_c else dump.addends & {"C", "bias", "alpha"}
    epilogues: Sequence[str | None] = ["fma-alpha"] if late else [None]
    if late - {"alpha"} and dump.addends - {"C", "promote_scale_a"}:
        epilogues = ["fma-alpha", "fma-beta", "add"]
    merges = space.merges({op.d_format for op in ops}, wide, output, bool(late))
    endings = [replace(merge, epilogue=epilogue) for merge in merges for epilogue in epilogues]
    alive = np.ones((len(counts), len(endings), len(ops)), np.bool_)
    alive[counts == 1, len(epilogues) :] = False
    for index, ending in enumerate(endings):
        if ending.merge not in (wide.name, output.name, "parts", "serial"):
            alive[:, index] &= [op.d_format.name == ending.merge for op in ops]
    return Screen(dump, ops, endings, common, alive)


def _routes(orders: Iterable[Order], op: Instruction, length: int) -> Iterator[Route]:
    for order in orders:
        with suppress(InputError):
            yield route_of(order, op, length)


@lru_cache(maxsize=8)
def _layouts(
    op: Instruction, length: int, interval: int | None, split: str | None, from_c: bool
) -> Layouts:
    """The distinct layouts at this K. Promotion scales and split operands need promotion."""
    if interval or split:
        orders = space.promoted(op, length, (interval,) if interval else (32, 16, 64, 128))
    else:
        orders = space.layouts(op, length)

    def distinct() -> Iterator[Route]:
        seen = set()
        for route in _routes((replace(x, operands=split) for x in orders), op, length):
            if (key := hash(space.chains_of(route))) not in seen:
                seen.add(key)
                yield route

    return Layouts(distinct(), length, max(op.k, 16), from_c=from_c)


def _tile(dump: Dump, order: Order, element: int) -> tuple[int, int]:
    """The number of an element's tile, and how many tiles there are."""
    assert order.tile
    rows, columns = dump.bits["D"].shape[-2:]
    height, width = order.tile[0] or rows, order.tile[1] or columns
    row, column, across = element // columns % rows, element % columns, -(-columns // width)
    return row // height * across + column // width, -(-rows // height) * across


def _sift_by_tile(
    screen: Screen, orders: Sequence[Order], op: Instruction, from_c: bool, element: int
) -> None:
    dump, left = screen.dump, np.flatnonzero(screen.alive.any((1, 2))).tolist()
    if left:
        routes = (
            route_of(orders[i], op, dump.length, *_tile(dump, orders[i], element)) for i in left
        )
        layouts = Layouts(routes, dump.length, max(op.k, 16), from_c=from_c)
        own = replace(screen, alive=screen.alive[left])
        own.sift(layouts, np.array([element]))
        screen.alive[left] = own.alive
