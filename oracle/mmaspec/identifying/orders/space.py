"""The orders that are searched. The guide lists the same."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np

from mmaspec.errors import InputError
from mmaspec.formats import BF16, F16, Format
from mmaspec.matmul.known_orders import KNOWN_ORDERS
from mmaspec.matmul.merging import in_turn
from mmaspec.matmul.order import Order
from mmaspec.matmul.route import Columns, Route, route_of
from mmaspec.units.instruction import Instruction

_COUNTS = range(1, 33)
_GRAINS = 64, 32, 128, 16, 8, 4, 256
_TILES = 32, 64, 128
_STRIPES = tuple(product((2, 4), (16, 32, 64)))
_SEQUENCES = "ascending", "descending", "pairwise", "halving"
_OUTPUT_TILES = (128, 128), (128, 256), (256, 128), (64, 64)
_WORKERS = 80, 108, 114, 128, 132, 148, 304
"""The multiprocessors of V100, A100, H100 PCIe, RTX 4090, H100 SXM, B200 and MI300X."""

INTERVALS = 128, 64, 32, 256, 512


def layouts(op: Instruction, length: int) -> Iterator[Order]:
    """The ways to cut K into chains, the simplest first. Some may not suit the instruction."""
    bits = op.a_format.storage_bits
    grains = [grain for grain in _GRAINS if grain * bits >= 128]

    def whole(tile: int) -> list[Order]:
        return _slicings(op, length, [x for x in grains if x >= max(tile, 32)] or [tile])

    yield from (plain := _slicings(op, length, grains))
    yield from promoted(op, length, INTERVALS)
    for tile, zeros in product(_TILES, ("after", "before")):
        floored = _slicings(op, length, [tile], "floor")
        yield from (replace(x, residue=tile, residue_zeros=zeros) for x in plain + floored)
    for count, width in _STRIPES:
        for sequence in ("ascending", "pairwise", "halving")[: count - 1]:
            for one in whole(count * width):
                yield replace(one, stripes=(count, width), stripe_sequence=sequence)
    for lanes, words, run in (4, 4, 2), (2, 4, 2), (4, 4, 1), (4, 2, 1):
        reads = lanes, words * max(32 // bits, 1), run * max(32 // bits, 1)
        yield from (replace(one, reads=reads) for one in whole(lanes * reads[1]))
    for share in ("floor", "deal"):
        yield from _slicings(op, length, list(_TILES), share)
    for order in map(Order.parse, KNOWN_ORDERS):
        if not (order.operands or order.tile):
            yield replace(order, grain=None, merge=None, sequence="ascending", epilogue=None)


def promoted(op: Instruction, length: int, intervals: tuple[int, ...]) -> Iterator[Order]:
    """The layouts that promote at one of these intervals."""
    for every in intervals:
        yield from (replace(one, promote_every=every) for one in _slicings(op, length, [every]))


def by_tile(op: Instruction) -> Iterator[Order]:
    """The layouts that depend on the output's tile."""
    for size, side in product((256, 128, 512), (128, 256, 64, 32)):
        stagger = size * 8 // op.a_format.storage_bits, 32
        yield from (Order(stagger=stagger, tile=tile) for tile in ((0, side), (side, 0)))
    for workers, tile, grain in product(_WORKERS, _OUTPUT_TILES, (64, 32)):
        yield Order(stream=workers, tile=tile, grain=grain)


def _slicings(op: Instruction, length: int, grains: list[int], share: str = "ceil") -> list[Order]:
    found: dict[Hashable, Order] = {}
    for count, grain in product(_COUNTS, grains):
        order = Order(slices=count, grain=grain, share=share) if count > 1 else Order()
        with suppress(InputError):
            found.setdefault(chains_of(route_of(order, op, length)), order)
    return list(found.values())


def merges(accumulators: set[Format], wide: Format, output: Format, late: bool) -> list[Order]:
    """The ways for slices to meet, the simplest first. `late`: if an epilogue does anything."""
    narrow = sorted(format.name for format in {output, *accumulators} & {F16, BF16})
    names = [wide.name, *["serial"] * (late or output != wide), *["parts"] * (output != wide)]
    return [
        Order(merge=name, sequence=sequence)
        for name in names + narrow
        for sequence in _SEQUENCES[: 2 if name == "serial" else None]
    ]


def places(columns: Columns) -> bytes:
    """A chain's places along K, as a key."""
    if isinstance(columns, range):
        return np.arange(columns.start, columns.stop, dtype=np.int32).tobytes()
    return columns.astype(np.int32).tobytes()


def chains_of(route: Route) -> Hashable:
    """A route's chains, and how those of one slice are added."""
    inner = route.promoted, _tree(route.order.stripe_sequence, route.stripes)
    return inner, tuple(tuple(map(places, stripe)) for stripe in route.slices)


def signature(route: Route, output: Format, addends: frozenset[str]) -> Hashable:
    """Orders with one signature do the same arithmetic, on a product that has these addends."""
    order, wide = route.order, route.scalar_format
    scaled = addends & {"alpha", "beta", "bias"}
    epilogue = order.epilogue or ("fma-alpha" if scaled else "first")
    late = bool(addends & {"C", "alpha", "bias"}) and epilogue != "first"
    if not addends & {"C", "bias"}:
        epilogue = ""
    elif late and not scaled and (epilogue != "add" or route.total_format == wide):
        epilogue = "fma-alpha"
    merge = order.merge or route.total_format.name
    if route.count == 1:
        merge = ""
    elif (output == wide and (merge == "parts" or (merge == "serial" and not late))) or (
        merge == "parts" and output == route.total_format
    ):
        merge = wide.name
    elif route.count == 2 and not late and merge == output.name != wide.name:
        merge = wide.name if output == route.total_format else "parts"
    turns = tuple(in_turn(order.sequence, route.count))
    meeting = turns if merge == "serial" else _tree(order.sequence, route.count)
    tiled = order.tile and (order.stagger or order.stream)
    tiles = tiled and (order.tile, order.stagger, order.stream, order.grain, order.sequence)
    scaling = "promote_scale_a" in addends and order.promote_with
    return chains_of(route), merge, meeting, epilogue, order.operands, scaling, tiles or None


@cache
def _tree(sequence: str | tuple[int, ...], count: int) -> Hashable:
    """Which parts are added to which. Addition commutes, so a sum is a set."""

    def tree(parts: tuple[int, ...]) -> Hashable:
        if len(parts) < 2:
            return parts
        middle = 1 << (len(parts) - 1).bit_length() - 1 if sequence == "pairwise" else -1
        halving = sequence == "halving"
        halves = (parts[::2], parts[1::2]) if halving else (parts[:middle], parts[middle:])
        return frozenset(map(tree, halves))

    return tree(tuple(in_turn(sequence, count)))
