"""Trying every unit, layout and merge at once, on a few elements.

A chain that several layouts have is computed once, and chains of about one length go to a unit in
one call. Zeros pad the short ones, and −0 pads the layouts that have few slices.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from mmaspec.arithmetic.agreement import same_value
from mmaspec.fast.paths import paths_of
from mmaspec.formats import F32, Format
from mmaspec.identifying.orders.dump import Dump, Places
from mmaspec.identifying.orders.space import places
from mmaspec.matmul.epilogue import Numbers, add, convert, multiply, multiply_add
from mmaspec.matmul.merging import Addends, merged, summed
from mmaspec.matmul.operand_pieces import SCHEMES
from mmaspec.matmul.order import Order
from mmaspec.matmul.route import Route, scalar_format
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import pad_along, round_to, to_bits
from mmaspec.values.recode import Bits, Flags, bits_dtype

Table = NDArray[np.intp]
"""Rows of numbers of chains or of slices, which −1 pads."""

_AT_ONCE = 1 << 21
"""How many products are gathered for one call."""


class Layouts:
    """Routes, as tables of their distinct chains and slices."""

    def __init__(self, routes: Iterable[Route], length: int, step: int, *, from_c: bool) -> None:
        """`step` is a multiple of every unit's k. With `from_c` the first chain starts from C."""
        chains: dict[tuple[bytes, bool], int] = {}
        slices: dict[tuple[str, bool, tuple[int, ...]], int] = {}
        self.orders, rows, exact = [], [], False
        for route in routes:
            kind = "promoted" if route.promoted else route.order.stripe_sequence
            exact |= SCHEMES[route.order.operands].products > 1
            row = []
            for index in range(route.count):
                stripes = route.slices[index * route.stripes : (index + 1) * route.stripes]
                first = from_c and not index
                own: list[int] = []
                for columns in (columns for stripe in stripes for columns in stripe or [range(0)]):
                    key = places(columns), first and not own and not route.promoted
                    own.append(chains.setdefault(key, len(chains)))
                row.append(slices.setdefault((kind, first, tuple(own)), len(slices)))
            self.orders.append(route.order)
            rows.append(row)
        self.slots, self.reversed = _table(rows), _table([row[::-1] for row in rows])
        self.counts = (self.slots >= 0).sum(1)
        self.slice_count, self.chain_count = len(slices), len(chains)
        self.starts = np.array([*(int.from_bytes(x[:4], "little") for x, _ in chains), 0])
        kinds: dict[tuple[str, bool, int], dict[int, tuple[int, ...]]] = defaultdict(dict)
        for (kind, first, numbers), number in slices.items():
            kinds[kind, first, len(numbers).bit_length()][number] = numbers
        self.sums = [(key, np.array(list(x)), _table(list(x.values()))) for key, x in kinds.items()]
        self.buckets = _buckets(chains, length, step, exact)


def _table(rows: Sequence[Sequence[int]]) -> Table:
    table = np.full((len(rows), max(map(len, rows), default=0)), -1, np.intp)
    for line, row in zip(table, rows, strict=True):
        line[: len(row)] = row
    return table


def _buckets(
    chains: Mapping[tuple[bytes, bool], int], length: int, step: int, exact: bool
) -> list[tuple[bool, Table, Bits]]:
    """Chains of about one length, with their places. `length` is the place of a zero.

    Instructions of zeros go first, where they can't change an accumulator that is still +0.
    """
    sized: dict[tuple[int, bool], list[tuple[int, bytes]]] = defaultdict(list)
    for (columns, first), number in chains.items():
        size = max(len(columns) // 4, 1)
        grain = step if exact or first else max(step, 1 << size.bit_length() >> 3)
        sized[size + -size % grain, first].append((number, columns))
    buckets = []
    for (size, first), members in sized.items():
        table = np.full((len(members), size), length, np.min_scalar_type(length))
        for row, (_, columns) in zip(table, members, strict=True):
            own = np.frombuffer(columns, np.int32)
            start = (size - own.size) // step * step
            row[start : start + own.size] = np.where(own < 0, length, own)
        buckets.append((first, np.array([number for number, _ in members]), table))
    return buckets


@dataclass
class Screen:
    """Candidates for one dump: each is a layout, an ending and a unit."""

    dump: Dump
    units: Sequence[Instruction]
    endings: Sequence[Order]
    """Each has a merge, its sequence and an epilogue."""
    common: Order
    """What all candidates share: `operands` and `promote_with`."""
    alive: Flags
    """Which have given every element so far, by layout, ending and unit."""

    @property
    def _wide(self) -> Format:
        return scalar_format(self.units[0].d_format)

    def sift(self, layouts: Layouts, elements: Places) -> None:
        """Drop the candidates that don't give these elements."""
        x, wide, output = self.dump.at(elements), self._wide, self.dump.formats["D"]
        slices = self._slices(layouts, x)
        scalars = {
            name: Numbers(to_bits(round_to(value, wide), wide, name), wide)
            for name, value in self.dump.scalars.items()
        }
        scalars |= {name.lower(): Numbers(x[name], wide) for name in ("C", "bias") if name in x}
        for index, ending in enumerate(self.endings):
            layout, unit = np.nonzero(self.alive[:, index])
            if not layout.size:
                continue
            backwards = ending.sequence == "descending"
            slots = (layouts.reversed if backwards else layouts.slots)[layout]
            count = int(layouts.counts[layout].max())
            parts = slices[slots.T[:count], unit]
            order = replace(ending, sequence="ascending") if backwards else ending
            route = Route(order, ((),) * count, 1, wide, wide)
            addends = Addends(**scalars) if ending.epilogue else Addends()
            D = merged(route, partial(_part, parts, wide), addends, output).bits
            self.alive[layout, index, unit] = same_value(D, x["D"], output).all(1)

    def _slices(self, layouts: Layouts, x: Mapping[str, Bits]) -> Bits:
        """The results of the slices that are still needed, by slice, unit and element."""
        layout, unit = np.nonzero(self.alive.any(1))
        needed = np.zeros((layouts.slice_count + 1, len(self.units)), np.bool_)
        needed[layouts.slots[layout], unit[:, None]] = True
        wanted = np.zeros((layouts.chain_count + 1, len(self.units)), np.bool_)
        pairs = [np.nonzero(needed[numbers]) for _, numbers, _ in layouts.sums]
        for (_, _, table), (row, unit) in zip(layouts.sums, pairs, strict=True):
            wanted[table[row], unit[:, None]] = True
        chains, slices = self._chains(layouts, wanted, x), self._results(needed, x)
        for (key, numbers, table), (row, unit) in zip(layouts.sums, pairs, strict=True):
            if not row.size:
                continue
            kind, first, _ = key
            parts = chains[table[row].T, unit]
            if kind == "promoted":
                total = self._promoted(parts, layouts.starts[table[row].T], x, first)
            else:
                total = summed(partial(_part, parts, self._wide), len(parts), kind, self._wide)
            slices[numbers[row], unit] = total.bits
        return slices

    def _results(self, wanted: Flags, x: Mapping[str, Bits]) -> Bits:
        results = np.zeros((*wanted.shape, x["D"].size), bits_dtype(self._wide))
        results[-1] = self._wide.sign_bit
        return results

    def _promoted(self, parts: Bits, starts: Table, x: Mapping[str, Bits], first: bool) -> Numbers:
        how, interval = self.common.promote_with, self.dump.blocks.get("promote_scale")
        total = Numbers(np.broadcast_to(x["C"] if first else np.uint32(0), parts.shape[1:]), F32)
        for bits, start in zip(parts, starts, strict=True):
            part = Numbers(bits, F32)
            if interval:
                a, b = (Numbers(x[f"promote_scale_{y}"].T[start // interval], F32) for y in "ab")
                each = how.startswith("each")
                part, b = (multiply(part, a, F32), b) if each else (part, multiply(a, b, F32))
                if how.endswith("fma"):
                    total = multiply_add(part, b, total, F32)
                    continue
                part = multiply(part, b, F32)
            total = add(part, total, F32)
        return total

    def _chains(self, layouts: Layouts, wanted: Flags, x: Mapping[str, Bits]) -> Bits:
        """The results of the chains that are wanted, by chain, unit and element."""
        results, length, count = self._results(wanted, x), self.dump.length, x["D"].size
        rows = [pad_along(x[name], 1, length + 1) for name in "AB"]
        if format := self.units[0].scale_format:
            block = self.units[0].scale_block
            spread = (x[name].repeat(block, 1)[:, :length] for name in ("scale_a", "scale_b"))
            rows += [pad_along(scales, 1, length + 1, format.one) for scales in spread]
        some = np.asarray(wanted.any(1))
        for first, numbers, table in layouts.buckets:
            chosen, most = np.flatnonzero(some[numbers]), _AT_ONCE // table.shape[1] // count + 1
            for part in (chosen[start : start + most] for start in range(0, chosen.size, most)):
                columns, own = table[part].astype(np.intp), numbers[part]
                gathered = [row.take(columns, 1) for row in rows[:2]]
                gathered += [row.take(columns[:, ::block], 1) for row in rows[2:]]
                c = Numbers(x["C"] if first else np.zeros(count, results.dtype), self._wide)
                for unit in np.flatnonzero(wanted[own].any(0)).tolist():
                    mine = wanted[own, unit]
                    operands = gathered if mine.all() else [y.compress(mine, 1) for y in gathered]
                    results[own[mine], unit] = self._run(self.units[unit], c, *operands).T
        return results

    def _run(self, op: Instruction, c: Numbers, A: Bits, B: Bits, *scales: Bits) -> Bits:
        """Chains whose operands are (element, chain, place)."""

        def shaped(a: Bits, b: Bits) -> list[Bits]:
            return [a.reshape(-1, 1, a.shape[2]), b.reshape(-1, b.shape[2], 1)]

        def chain(a: Bits, b: Bits, c: Bits) -> Bits:
            scaled = shaped(*scales) if scales else []
            return paths_of(op.arithmetic, op.k).multiply(*shaped(a, b), c, *scaled)

        if c.bits.any():
            C = convert(c, op.c_format).bits.repeat(A.shape[1])
        else:
            C = np.zeros(A.shape[0] * A.shape[1], bits_dtype(op.c_format))
        D = SCHEMES[self.common.operands].chain(chain, A, B, C[:, None, None])
        return convert(Numbers(D, op.d_format), self._wide).bits.reshape(A.shape[:2])


def _part(parts: Bits, format: Format, index: int) -> Numbers:
    return Numbers(parts[index], format)
