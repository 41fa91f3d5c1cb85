"""An order, worked out for one instruction and one K: which elements go into which chain."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.errors import InputError
from mmaspec.formats import F32, F64, Format, format_named
from mmaspec.matmul.options import choice, counts, integer, is_list, positive_integer
from mmaspec.matmul.order import Order, merge_format
from mmaspec.units.instruction import Instruction

Columns = range | NDArray[np.intp]
"""The places along K that a chain takes, in its order. In an array, -1 stands for a zero."""

MOST_SLICES = 1 << 16
"""Each stripe of a slice counts as one."""
MOST_CHAINS = 1 << 20
MOST_REORDERED = 1 << 25
"""An order that rearranges K lists its places, with every zero that it adds."""
_MOST_GAP = 1 << 20


@dataclass(frozen=True, eq=False)
class Route:
    """Where K is cut, and the formats in which the parts meet again."""

    order: Order
    slices: tuple[tuple[Any, ...], ...]
    """For each stripe of each slice, the `Columns` of its chains: several only with promotion.
    Only K = 0 has none."""
    stripes: int
    """How many consecutive entries of `slices` make up one slice of split-K."""
    c_format: Format
    total_format: Format
    """The format of a stripe's result."""

    @property
    def promoted(self) -> bool:
        """Whether each chain starts from +0, and is added to an f32 total."""
        return self.order.promote_every is not None

    @property
    def scalar_format(self) -> Format:
        """The format of what a kernel computes outside the matrix unit."""
        return scalar_format(self.total_format)

    @property
    def count(self) -> int:
        """How many slices split-K has."""
        return len(self.slices) // self.stripes


def scalar_format(accumulator: Format) -> Format:
    """f32, beside any accumulator that is not f64 or an integer."""
    return accumulator if accumulator == F64 or accumulator.integer else F32


def c_format_of(op: Instruction, order: Order) -> Format:
    """The format in which C is read."""
    outside = order.promote_every or order.epilogue in ("fma-alpha", "fma-beta")
    return scalar_format(op.d_format) if outside else op.c_format


def order_of_options(
    *,
    split_k: Any = 1,
    partial_type: str | Format | None = None,
    partial_order: Any = "ascending",
    promote_every: int | None = None,
    promote_with: str = "fma",
    add_c: str = "first",
) -> Order:
    """The order that `gemm`'s shorthand options stand for."""
    if is_list(partial_order):
        sequence: Any = tuple(integer("a slice in partial_order", x) for x in partial_order)
    else:
        sequence = choice("partial_order", partial_order, "ascending", "descending", "pairwise")
    return Order(
        slices=counts("split_k", split_k),
        merge=None if partial_type is None else merge_format("partial_type", partial_type),
        sequence=sequence,
        promote_every=None
        if promote_every is None
        else positive_integer("promote_every", promote_every),
        promote_with=promote_with,
        epilogue="add" if choice("add_c", add_c, "first", "last") == "last" else None,
    )


def read_order(op: Instruction, length: int, **options: Any) -> Route:
    """The route of `gemm`'s shorthand options."""
    return route_of(order_of_options(**options), op, length)


def route_of(order: Order, op: Instruction, length: int, tile: int = 0, tiles: int = 1) -> Route:
    """The route along a K of `length`, for one of the output's tiles."""
    _check_instruction(order, op, length)
    count = order.stripes[0] if order.stripes else 1
    slices = tuple(
        _chains(order, _read(order, stripe))
        for columns in _slices(order, op, length, tile, tiles)
        for stripe in _stripes(order, _walked(order, columns, tile))
    )
    total = F32 if order.promote_every else op.d_format
    route = Route(order, slices, count, c_format_of(op, order), total)
    if isinstance(order.sequence, tuple) and sorted(order.sequence) != list(range(route.count)):
        raise InputError(
            f"the sequence, or partial_order, must name each of the {route.count} slices once, "
            f"from 0, not {list(order.sequence)}"
        )
    together = op.scale_block or (op.sparsity.group if op.sparsity else 0)
    if together and not all(_keeps_together(x, together, length) for one in slices for x in one):
        raise InputError(
            f"{op.name} takes K in whole runs of {together}, which the order {order} breaks up"
        )
    return route


def promotion_step(order: Order, columns: Columns) -> int:
    """Which of the promotion scales along K is a chain's."""
    every, ends = order.promote_every or 1, np.array([*columns[:1], *columns[-1:]], np.intp)
    places = ends if isinstance(columns, range) else columns
    first, *others = set((places[places >= 0] // every).tolist()) or [0]
    if others:
        raise InputError(f"the order {order} has chains that no one promotion scale covers")
    return int(first)


def _check_instruction(order: Order, op: Instruction, length: int) -> None:
    for name in ("promote_every", "promote_first"):
        if (interval := getattr(order, name)) and interval % op.k:
            raise InputError(
                f"{name} must be a multiple of k = {op.k} for {op.name}, not {interval}"
            )
    if order.promote_every and scalar_format(op.d_format) != F32:
        raise InputError(f"promotion is into f32, and {op.name} accumulates in {op.d_format}")
    chained = length > op.k or order.promote_every or order.residue or order.reads or order.operands
    if op.c_format != op.d_format and chained:
        raise InputError(
            f"{op.name} can't be chained or promoted along K = {length}, "
            f"because its C is {op.c_format} and its D is {op.d_format}"
        )
    merge = None if order.merge in (None, "parts", "serial") else format_named(str(order.merge))
    if merge and (merge.integer or op.d_format.integer) and merge != op.d_format:
        raise InputError(f"{op.name} keeps its partial sums in {op.d_format}, not in {merge}")
    if order.operands and not (op.a_format == op.b_format == format_named(order.operands[:4])):
        raise InputError(f"operands={order.operands} goes with a {order.operands[:4]} instruction")
    if order.operands and (op.sparsity or op.d_format != F32):
        raise InputError(f"operands={order.operands} needs a dense instruction that gives f32")
    rounds = (
        order.residue or 0,
        order.stripes and order.stripes[0],
        order.reads and order.reads[0] * order.reads[1],
    )
    if max(size or 0 for size in rounds) > _MOST_GAP:
        raise InputError(f"residue, stripes and reads go up to {_MOST_GAP}")


def _slices(order: Order, op: Instruction, length: int, tile: int, tiles: int) -> list[Columns]:
    grains = (
        order.grain
        if isinstance(order.grain, tuple)
        else (order.grain or order.promote_every or op.k,)
    )
    grain = next((one for one in grains if length % one == 0), grains[-1])
    steps = -(-length // grain)
    starts: Sequence[int]
    if isinstance(sizes := order.slices, tuple):
        if sum(sizes) != length or any(size % grain for size in sizes[:-1]):
            raise InputError(
                f"split_k's slices must add up to K = {length}, and all but the last be multiples "
                f"of {grain}, not {list(sizes)}"
            )
        starts = [0, *accumulate(sizes)][:-1]
    elif order.stream:
        each, extra = divmod(steps * tiles, workers := min(order.stream, max(steps * tiles, 1)))

        def first(worker: int) -> int:
            return worker * each + min(worker, extra) - tile * steps

        within = range(*(bisect_left(range(workers), step, key=first) for step in (1, steps)))
        _check_size(order, length, len(within) + 1)
        starts = [0, *(grain * first(worker) for worker in within)][:length]
    elif order.share == "deal":
        _check_size(order, length, min(sizes, steps))
        return [_dealt(length, grain, sizes, index) for index in range(min(sizes, steps))]
    elif order.share == "floor":
        size = length // grain // sizes * grain
        starts = range(0, size * sizes, size) if size else [0][:length]
    else:
        starts = range(0, length, grain * max(1, -(-steps // sizes)))
    _check_size(order, length, len(starts))
    return [range(start, stop) for start, stop in pairwise([*starts, length])]


def _check_size(order: Order, length: int, slices: int) -> None:
    """Refuse a route that would itself take minutes or gigabytes, whatever the matrices hold."""
    parts = slices * (order.stripes[0] if order.stripes else 1)
    zeros = slices * (order.residue or 0) + parts * math.prod((order.reads or (0,))[:2])
    reorders = zeros or order.stagger or order.stripes or order.share == "deal"
    promotions = (length + zeros) // order.promote_every if order.promote_every else 0
    for count, limit, what in (
        (parts, MOST_SLICES, "slices and stripes"),
        (promotions, MOST_CHAINS, "promotions"),
        (length + zeros if reorders else 0, MOST_REORDERED, "rearranged elements and zeros"),
    ):
        if count > limit:
            raise InputError(
                f"along K = {length:,} the order has {count:,} {what}, past the limit of {limit:,}"
            )


def _dealt(length: int, width: int, count: int, index: int) -> NDArray[np.intp]:
    """The places that one of `count` takers gets, when each takes `width` in its turn."""
    starts = np.arange(min(index * width, length), length, min(count * width, length) or 1)
    places = (starts[:, None] + np.arange(min(width, length) * bool(starts.size))).ravel()
    return places[places < length]


def _array(columns: Columns) -> NDArray[np.intp]:
    return np.arange(columns.start, columns.stop) if isinstance(columns, range) else columns


def _zeros(count: int) -> NDArray[np.intp]:
    return np.full(count, -1)


def _walked(order: Order, columns: Columns, tile: int) -> Columns:
    """A slice in the order of its loop."""
    if order.stagger:
        step, count = order.stagger
        while count > 1 and count * step > len(columns):
            count //= 2
        if start := tile % count * step:
            whole, places = len(columns) // step * step, _array(columns)
            columns = np.concatenate([places[start:whole], places[:start], places[whole:]])
    if order.residue and (residue := len(columns) % order.residue):
        at = residue if order.residue_zeros == "after" else 0
        columns = np.insert(_array(columns), at, _zeros(order.residue - residue))
    return columns


def _stripes(order: Order, columns: Columns) -> Iterator[Columns]:
    if not order.stripes:
        yield columns
        return
    count, width = order.stripes
    places = _array(columns)
    yield from (places[_dealt(len(places), width, count, index)] for index in range(count))


def _read(order: Order, columns: Columns) -> Columns:
    if not order.reads:
        return columns
    lanes, width, run = order.reads
    padded = np.append(_array(columns), _zeros(-len(columns) % (lanes * width)))
    return padded.reshape(-1, lanes, width // run, run).swapaxes(1, 2).ravel()


def _chains(order: Order, columns: Columns) -> tuple[Columns, ...]:
    if not (every := order.promote_every):
        return (columns,)[: len(columns)]
    starts = [0, *range(order.promote_first or every, len(columns), every), len(columns)]
    return tuple(columns[start:stop] for start, stop in pairwise(starts) if stop)


def _keeps_together(columns: Columns, size: int, length: int) -> bool:
    """Whether each run of this size is whole and in its order, or else is all zeros."""
    if isinstance(columns, range):
        return not (columns.start % size or (columns.stop % size and columns.stop < length))
    runs = np.append(columns, _zeros(-len(columns) % size)).reshape(-1, size)
    expected = runs[:, :1] + np.arange(size)
    expected[(runs[:, :1] < 0) | (expected >= length)] = -1
    return bool((runs == expected).all() and not (runs[:, 0].clip(0) % size).any())
