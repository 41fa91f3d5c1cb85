"""Where alignment cuts terms off, measured with no assumption about rounding.

Rule 1 keeps a bit if it lies at most `fraction_bits` below the terms' largest exponent, and no
lower than `exponent_floor - fraction_bits`. A probe is two rows that differ in one small bit. If
their results differ, that bit was kept, which bounds both parameters. The other terms are there
to make it show: they cancel, or add up to a number that the result holds, or to a tie.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice, product
from typing import NamedTuple

from mmaspec.arithmetic import Operands
from mmaspec.formats import Format
from mmaspec.identifying.probing.black_box import BlackBox, Rows
from mmaspec.identifying.probing.placing import (
    Addend,
    as_number,
    as_product,
    highest_place,
    in_one_block,
    lowest_place,
    next_product,
    split_count,
)
from mmaspec.units.instruction import Instruction

_ALONE = Addend(0, 0)
"""As the last addend, it makes the small bit a term of its own. Any other has the bit appended."""
_ONE, _MINUS_ONE = Addend(1, 0), Addend(-1, 0)


class Cuts(NamedTuple):
    """The bits that were seen to be kept."""

    depth: int
    """The greatest distance below the largest exponent."""
    place: int
    """The lowest place."""


class _Probe(NamedTuple):
    first: Operands
    second: Operands
    proves: Cuts | None


@dataclass(frozen=True)
class _Setting:
    """Terms around the small bit. They slide as one, as high as that bit's depth lets them."""

    op: Instruction
    addends: Sequence[Addend]
    """Their places are relative to an origin, from which the small bit's depth is counted too."""
    in_c: int | None
    """The addend that is c. The others are products."""
    origins: range = range(0)
    raised: bool = False
    beside_giants: bool = False
    """Whether two more products, the largest that there are, cancel each other."""

    def formats(self, index: int) -> tuple[Format, ...]:
        op = self.op
        return (op.c_format,) if index == self.in_c else (op.a_format, op.b_format)

    def within(self, low: int, high: int) -> "_Setting":
        """The same, with those origins in a range at which the formats can hold every addend."""
        for index, addend in enumerate(self.addends):
            if addend != _ALONE:
                low = max(low, lowest_place(*self.formats(index)) - addend.place)
                high = min(high, highest_place(*self.formats(index)) - addend.leading)
        return replace(self, origins=range(low, high + 1))

    def depths(self) -> range:
        host, least = self.formats(len(self.addends) - 1), 1 - min(p.place for p in self.addends)
        most = self.origins[-1] - lowest_place(*host)
        if self.addends[-1] != _ALONE:
            width = sum(format.fraction_bits + 1 for format in host)
            most = min(most, width - 1 - self.addends[-1].leading)
        return range(max(least, self.origins[0] - highest_place(*host)), most + 1)

    def probe(self, depth: int) -> _Probe | None:
        origin = min(self.origins[-1], highest_place(*self.formats(len(self.addends) - 1)) + depth)
        *others, host = (addend._replace(place=addend.place + origin) for addend in self.addends)
        place = origin - depth
        if host.count:
            hosts = self._appended(host, place), host
        else:
            hosts = Addend(1, place), Addend(-1, place)
        first, second = (self._row([*others, host]) for host in hosts)
        if not (first and second):
            return None
        # Were the largest exponents to differ, another bit might be what changes the result. A lone
        # power of two that is aligned to its own place has no such bit.
        lone = not others and not self.beside_giants and second[1] == host.place
        sound = first[1] == second[1] or (lone and first[1] < second[1])
        return _Probe(first[0], second[0], Cuts(first[1] - place, place) if sound else None)

    def _appended(self, host: Addend, place: int) -> Addend:
        """The addend with a bit at a lower place, and any lower ones that it takes to factor."""
        longer = Addend(abs(host.count) << (host.place - place) | 1, 0)
        formats = self.formats(len(self.addends) - 1)
        if len(formats) == 2:
            longer = next_product(longer.count, *(one.fraction_bits for one in formats)) or longer
        return Addend(longer.count if host.count > 0 else -longer.count, place + longer.place)

    def _row(self, addends: Sequence[Addend]) -> tuple[Operands, int] | None:
        """The operands, and their largest exponent."""
        op, top = self.op, highest_place(self.op.a_format, self.op.b_format)
        giants = [Addend(1, top), Addend(-1, top)] if self.beside_giants else []
        placed = [
            as_number(addend, op.c_format)
            if index == self.in_c
            else as_product(addend, op.a_format, op.b_format, self.raised and index == 0)
            for index, addend in enumerate([*addends, *giants])
        ]
        terms = [term for term in placed if term]
        if len(terms) < len(placed):
            return None
        exponent = max(term.exponent for term in terms)
        # Only the first block gets c as it is, and only the last one's result comes out as it is.
        if self.in_c is None:
            return in_one_block(op, terms, 0, op.k - op.arithmetic.block_size), exponent
        c = terms.pop(self.in_c).a
        return in_one_block(op, terms, c, 0), exponent


def _revealing_sums(op: Instruction, result_bits: int) -> Iterator[Sequence[Addend]]:
    """Terms whose sum a small bit tips over, in some rounding direction."""
    yield from ([_ONE, _ALONE], [_MINUS_ONE, _ALONE], [_ONE], [_MINUS_ONE])
    half, quarter = Addend(1, -result_bits - 1), Addend(-1, -result_bits - 2)
    for tie in (half, half._replace(count=-1), quarter):
        for sign in (_ONE, _MINUS_ONE):
            yield from ([sign, tie, _ALONE], [sign, tie])
    a, b, size = op.a_format, op.b_format, op.arithmetic.block_size
    odd = islice(count((2 << result_bits) + 1, 2), 32)
    factorable = [n for n in odd if split_count(n, a.fraction_bits, b.fraction_bits)]
    for whole in {(2 << result_bits) + 1, *factorable[:1]}:
        yield [Addend(whole, half.place), _ALONE]
    # Narrow operands may need a block's worth of carries to reach from a tie to the leading bit.
    if result_bits + 1 > highest_place(a, b) - lowest_place(a, b):
        x, y = ((f.largest >> f.padding_bits) % (1 << f.fraction_bits) for f in (a, b))
        largest = (x + (1 << a.fraction_bits)) * (y + (1 << b.fraction_bits))
        big = Addend.of(largest, -a.fraction_bits - b.fraction_bits)
        for many in {1, size - 1} - {0}:
            leading = Addend(big.count * many, big.place).leading
            yield [*[big] * many, Addend(1, leading + half.place), _ALONE]


def _shares_of_one(op: Instruction) -> Iterator[list[Addend]]:
    """Products that add up to 1, with exponents as low as a block's worth of them allows."""
    size = op.arithmetic.block_size
    for bits in (0, 1, 2, 4):
        x, y = (min(bits, format.fraction_bits) for format in (op.a_format, op.b_format))
        factor, unit = (2 << y) - 1, 1 << (x + y)
        large = ((2 << x) - 1) * factor
        for gain in range(1, size.bit_length() + 2):
            many, rest = divmod(unit << gain, large)
            counts = [unit] * (rest // unit - 1) + [rest % unit + unit * (rest >= unit)]
            place = -gain - x - y
            shares = [Addend(large, place, factor)] * many
            shares += [Addend.of(count, place) for count in counts if count]
            if size // 4 <= len(shares) <= size:
                yield shares


def _settings(op: Instruction, result_bits: int) -> Iterator[_Setting]:
    a, b, d = op.a_format, op.b_format, op.d_format
    top, smallest = max(highest_place(a, b), op.c_format.max_exponent), d.min_exponent - result_bits

    def arranged(addends: Sequence[Addend]) -> Iterator[_Setting]:
        ends = {0, max(len(addends) - 2, 0), len(addends) - 1}
        for in_c, giants in product([None, *sorted(ends)], (False, True)):
            if len(addends) - (in_c is not None) + 2 * giants <= op.arithmetic.block_size:
                yield _Setting(op, addends, in_c, beside_giants=giants)

    addends: Sequence[Addend]
    for setting in arranged([_ALONE]):
        yield setting.within(top + 1, top + 1)
    for addends in ([_ONE, _MINUS_ONE, _ALONE], [_ONE, _MINUS_ONE]):
        yield from (one.within(smallest, top) for one in arranged(addends) if not one.beside_giants)
    # A floor below the smallest result shows only where carries lift a sum that far.
    for shares, origin in product(_shares_of_one(op), (smallest, smallest - 1)):
        for addends in ([*shares, _ALONE], shares):
            if len(addends) <= op.arithmetic.block_size:
                yield _Setting(op, addends, None).within(origin, origin)
    for addends in _revealing_sums(op, result_bits):
        simple = all(addend.place == 0 for addend in addends)
        for setting in arranged(addends):
            for least in (smallest, smallest - 1) if simple else (d.min_exponent,):
                if lowest := setting.within(least, d.max_exponent).origins[:1]:
                    yield replace(setting, origins=lowest)
            if setting.beside_giants:
                continue
            yield setting.within(d.min_exponent, d.max_exponent)
            yield setting.within(d.max_exponent + 1, d.max_exponent + 1)  # the edge of overflow
            subnormal = lowest_place(a) + highest_place(b), highest_place(a) + lowest_place(b)
            for high in {*subnormal, lowest_place(a, b)} if setting.in_c != 0 else ():
                ceiling = min(high - addends[0].place, d.max_exponent)
                yield replace(setting, raised=True).within(smallest, ceiling)


def measure_cuts(box: BlackBox, op: Instruction, result_bits: int) -> Cuts:
    """Bisect every setting's depths, all at once. `op` has the unit's block size."""
    searches = [(one, one.depths()) for one in _settings(op, result_bits) if one.origins]
    depth, place = 0, max(highest_place(op.a_format, op.b_format), op.c_format.max_exponent) + 2
    while searches := [(setting, depths) for setting, depths in searches if depths]:
        probes = [setting.probe(depths[len(depths) // 2]) for setting, depths in searches]
        asked = [row for probe in probes if probe for row in probe[:2]]
        results = iter(box(Rows.of(op, asked)).tolist() if asked else ())
        for index, ((setting, depths), probe) in enumerate(zip(searches, probes, strict=True)):
            middle = len(depths) // 2
            kept = probe is not None and next(results) != next(results)
            searches[index] = setting, depths[middle + 1 :] if kept else depths[:middle]
            if kept and probe and probe.proves:
                depth, place = max(depth, probe.proves.depth), min(place, probe.proves.place)
    return Cuts(depth, place)
