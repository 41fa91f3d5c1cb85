"""The edge sampler: a few terms, at the distances where rules part.

A candidate has a leading term. The next may cancel it or put it on a tie, and the others lie near
the last bit that some stage keeps. c plays any of these roles. Significands are simple.
The search, the suites, `sample` and the proofs' hunt for counterexamples all draw from here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.arithmetic import Arithmetic
from mmaspec.arithmetic.numbers import decode
from mmaspec.arithmetic.parameters import Role, values_of
from mmaspec.formats import Format
from mmaspec.search.contest import Codes, Contest, Inputs
from mmaspec.search.integer_candidates import integer_inputs
from mmaspec.search.limits import Limits
from mmaspec.values.recode import Flags

Integers = NDArray[np.int64]

_SLOTS = 6
_MOST_SLOTS = 64
_FAR = 1 << 20


@dataclass(frozen=True)
class _Range:
    """The format of an operand, and the exponents of its leading bit that every unit can take."""

    format: Format
    lowest: int
    lowest_normal: int
    highest: int

    def encode(self, exponent: Integers, pattern: Integers, noise: Integers) -> Codes:
        """Positive numbers with these leading bits. A pattern is 0, or one of the fractions."""
        format, bits = self.format, self.format.fraction_bits
        ones = (1 << bits) - 1
        half, short = (1 << bits) >> 1, (noise & 7) << bits >> 3
        fractions: list[Any] = [0, half, short, ones, 1, 1 << noise % 53, noise]
        significand = (np.choose(pattern, fractions) & ones) | (1 << bits)
        above = np.clip(exponent, self.lowest, self.highest) - format.min_exponent
        code = (np.maximum(above, 0) << bits) + (significand >> np.maximum(-above, 0))
        code = (code - (not format.subnormals)) << format.padding_bits
        return np.asarray(np.minimum(code, format.largest), np.uint64)


def _range(formats: Sequence[Any], limits: Limits) -> _Range:
    lows: list[int] = []
    highs: list[int] = []
    for format in formats:
        codes = limits.codes(format) or [format.largest]
        for ends, code in ((lows, codes[0]), (highs, codes[-1])):
            number = decode(code, format)
            ends.append(
                number.exponent + number.significand.bit_length() - 1 - format.fraction_bits
            )
    lowest, highest = max(lows), max(*lows, min(highs))
    normal = min(max(lowest, *(format.min_exponent for format in formats)), highest)
    return _Range(formats[0], lowest, normal, highest)


class _Draw:
    """One batch. Arrays are (role, candidate), and then (slot, candidate) with c's slot last."""

    def __init__(
        self,
        rules: Sequence[Arithmetic],
        limits: Limits,
        length: int,
        random: np.random.Generator,
        size: int,
    ) -> None:
        self.length, self.random, self.size = length, random, size
        self.a, self.b, self.c = (
            _range([getattr(rule, f"{name}_format") for rule in rules], limits) for name in "abc"
        )
        self.scale_block, self.result = rules[0].scale_block, rules[0].d_format
        self.scale = _range([x.scale_format for x in rules], limits) if self.scale_block else None
        self.rules = [*rules, *(part for rule in rules for part in values_of(rule, Role.RULE))]

    @classmethod
    def of(cls, contest: Contest, random: np.random.Generator, size: int) -> "_Draw":
        rules = [op.arithmetic for op in contest.units]
        return cls(rules, contest.limits, contest.length, random, size)

    def chance(self, probability: Any, *rows: int) -> Flags:
        return np.asarray(self.random.random((*rows, self.size), np.float32) < probability)

    def between(self, low: Any, high: Any, *rows: int) -> Integers:
        spread = self.random.random((*rows, self.size)) * (np.subtract(high, low) + 1)
        return np.asarray(low + spread.astype(np.int64))

    def among(self, values: Sequence[Any], *rows: int) -> Any:
        return np.array(values)[self.between(0, len(values) - 1, *rows)]

    def inputs(self, positions: Sequence[int], most: int, extreme: bool) -> Inputs:
        """With `extreme`, some have subnormals, zero factors, or lie at an end of the range."""
        if self.result.integer:
            return integer_inputs(self.rules[0], positions, most, self.random, self.size)
        roles = len(positions) + 1
        bottom = self.chance(0.35 * extreme)
        crowd = self.chance(0.5 if most > _SLOTS else 0.05)
        depth = self._depths(roles, bottom, crowd)
        traits = self._traits(roles, depth, crowd)

        # c leads, or follows, or is left out. The products take the other roles in any order.
        c_role = np.minimum(self.among([0, 0, 0, 1, 2, 2, 3, _FAR]), roles - 1)
        rank = np.argsort(self.random.random((roles - 1, self.size)), axis=0)
        role = np.vstack([rank + (rank >= c_role), c_role])
        products = np.where(crowd, self.between(most // 2, most), self.among([1, 2, 2, 3, 3, 4, 5]))
        products = np.minimum(products, most) * self.chance(0.97)
        live = np.vstack([rank < products, (c_role <= products) & self.chance(0.9 - bottom / 3)])
        depth, negative, *shapes = (np.take_along_axis(x, role, 0) for x in (depth, *traits))

        subnormal = self.chance(0.4 * extreme)
        exponent = self._anchor(depth, live, bottom, subnormal, extreme) - depth
        scale_a, scale_b, scaled = self._scales(positions, exponent[:-1], rank)
        first, second = self._split(exponent[:-1] - scaled, self.a, self.b, subnormal)
        a_pattern, b_pattern, a_noise, b_noise = shapes
        a = self.a.encode(first, a_pattern[:-1], a_noise[:-1]) * live[:-1]
        b = self.b.encode(second, b_pattern[:-1], b_noise[:-1]) * live[:-1]
        c = self.c.encode(exponent[-1], a_pattern[-1], a_noise[-1]) * live[-1]
        self._zero_times_largest(a, b, (rank == roles - 2) & self.chance(0.15 * extreme))
        a |= (negative[:-1] & (a != 0)) * np.uint64(self.a.format.sign_bit)
        c |= (negative[-1] & (c != 0)) * np.uint64(self.c.format.sign_bit)
        return Inputs(positions, a, b, c, scale_a, scale_b)

    def heap(self, scale: _Range) -> Inputs:
        """Full rows of positive products, scaled so that only their sum reaches D's least value."""
        length, large = self.length, self.among([0.0, 0.3, 0.6])
        a, b = (
            self.between(self.chance(large, length) * x.format.largest, x.format.largest, length)
            for x in (self.a, self.b)
        )
        least = self.result.min_exponent - self.result.fraction_bits
        total = least - self.a.highest - self.b.highest - self.between(0, length.bit_length())
        blocks = np.tile(total, (length // self.scale_block, 1))
        scale_a, scale_b = (
            scale.encode(part, np.array(0), np.array(0))
            for part in self._split(blocks, scale, scale, False)
        )
        c = np.zeros(self.size, np.uint64)
        return Inputs(range(length), a.astype(np.uint64), b.astype(np.uint64), c, scale_a, scale_b)

    def _zero_times_largest(self, a: Codes, b: Codes, where: Flags) -> None:
        """Put in the zero products that have the largest exponents."""
        side = self.chance(0.5)
        for codes, operand, large in ((a, self.a, side), (b, self.b, ~side)):
            largest = operand.encode(np.array(operand.highest), np.array(0), np.array(0))
            np.copyto(codes, largest * large, where=where)

    def _depths(self, roles: int, bottom: Flags, crowd: Flags) -> Integers:
        """How far below the anchor each role lies. At the bottom, it is D's least exponent."""
        result, ties = self.result, [rule.precision + 1 for rule in self.rules]
        kept = [bits for rule in self.rules for bits in values_of(rule, Role.KEPT_BITS) if bits]
        widths = sorted(
            {*kept, *(x for r in self.rules for x in (r.precision, r.d_format.fraction_bits))}
        )
        edge = self.among(widths, roles) + self.among([-1, 0, 0, 1, 1, 2], roles)
        floors = [min(values_of(x, Role.EXPONENT), default=result.min_exponent) for x in self.rules]
        edge += (result.min_exponent - self.among(floors)) * (bottom & self.chance(0.6))
        near, anywhere = self.among([0, 0, 1, 2], roles), self.between(0, widths[-1] + 8, roles)
        tie = self.among(ties, roles) + self.among([-2, -1, -1, 0, 0, 0, 0, 1], roles)
        kind = self.among([0, 0, 0, 0, 0, 1, 2, 3], roles)
        kind[1:2] = self.among([0, 1, 1, 2, 2, 2, 3])
        kind[0] = self.among([1, 2, 2, 2, 3])
        depth = np.choose(kind, [edge, near, tie, anywhere])
        depth = np.where(crowd, near + np.where(bottom, tie[0] + self.between(0, 5), 0), depth)
        depth[0] *= bottom
        return np.asarray(depth)

    def _traits(self, roles: int, depth: Integers, crowd: Flags) -> list[NDArray[Any]]:
        """Each role's sign and fractions. In some candidates, the second cancels the first."""
        fancy = self.among([0.0, 0.3, 0.6, 1.0])
        traits = [
            self.chance(np.where(crowd, self.among([0, 0.5, 1]), 0.5), roles),
            self.between(1, 6, roles) * self.chance(fancy, roles),
            self.between(1, 6, roles) * self.chance(fancy * fancy, roles),
            self.random.integers(0, 1 << 52, (roles, self.size)),
            self.random.integers(0, 1 << 52, (roles, self.size)),
        ]
        cancels = self.chance(0.2)
        traits[0][1:2] = np.where(cancels, ~traits[0][0], traits[0][1:2])
        for trait in (depth, *traits[1:]):
            trait[1:2] = np.where(cancels, trait[0], trait[1:2])
        return traits

    def _anchor(
        self, depth: Integers, live: Flags, bottom: Flags, subnormal: Flags, extreme: bool
    ) -> Integers:
        """The leading exponent: as near 0 as lets every term fit, unless it is an extreme."""
        factors = [self.a, self.b, *([self.scale] * 2 if self.scale else [])]
        low, high = np.empty_like(depth), np.empty_like(depth)
        low[:-1] = sum(np.where(subnormal, x.lowest, x.lowest_normal) for x in factors)
        low[-1] = np.where(subnormal, self.c.lowest, self.c.lowest_normal)
        high[:-1], high[-1] = sum(x.highest for x in factors), self.c.highest
        most = np.where(live, high + depth, self.result.max_exponent + 2).min(axis=0)
        least = np.minimum(np.where(live, low + depth, self.result.min_exponent).max(axis=0), most)
        choices = [np.clip(0, least, most), least, most, self.between(least, most)]
        anchor = np.choose(self.among([0, 1, 1, 2, 3] if extreme else [0]), choices)
        return np.where(bottom, self.result.min_exponent, anchor)

    def _split(self, total: Integers, x: _Range, y: _Range, subnormal: Any) -> list[Integers]:
        """Two factors' exponents: about equal and normal if they can be, unless `subnormal`."""
        wild = self.between(x.lowest, x.highest, len(total))
        even = np.maximum(np.minimum(total // 2, total - y.lowest_normal), x.lowest_normal)
        first = np.where(subnormal & self.chance(0.5), wild, even)
        first = np.clip(np.clip(first, total - y.highest, total - y.lowest), x.lowest, x.highest)
        return [first, total - first]

    def _scales(
        self, positions: Sequence[int], exponent: Integers, rank: Integers
    ) -> tuple[Codes, Codes, Any]:
        """Scales that suit each block's first product in rank, and each slot's exponent of them."""
        if self.scale is None:
            return np.zeros((0, self.size), np.uint64), np.zeros((0, self.size), np.uint64), 0
        size = self.scale_block
        block, blocks = np.array(positions, np.int64) // size, -(-self.length // size)
        low, high = self.a.lowest + self.b.lowest, self.a.highest + self.b.highest
        plain = np.clip(exponent, self.a.lowest_normal + self.b.lowest_normal, high)
        wanted = exponent - np.where(self.chance(0.4), plain, self.between(low, high, len(rank)))
        total = np.zeros((blocks, self.size), np.int64)
        for index in np.unique(block):
            first = rank[block == index].argmin(axis=0)
            total[index] = np.take_along_axis(wanted[block == index], first[None], 0)
        total = np.clip(total, 2 * self.scale.lowest, 2 * self.scale.highest)
        scale_a, scale_b = (
            self.scale.encode(part, self.among([0, 0, 0, 2], blocks), self.between(0, 7, blocks))
            for part in self._split(total, self.scale, self.scale, False)
        )
        return scale_a, scale_b, total[block]


def _positions(random: np.random.Generator, length: int, slots: int) -> list[int]:
    """A run of three, which a small block can hold, and others anywhere."""
    start = 4 * int(random.integers(max(length // 4, 1)))
    run = range(start, min(start + 3, length))
    return sorted(list(dict.fromkeys([*run, *random.permutation(length).tolist()]))[:slots])


def candidates(
    contest: Contest, seed: int, *, extreme: bool, most_products: int | None = None
) -> Iterator[Inputs]:
    """Batches without end, which start small. Every fourth is crowded with products."""
    random = np.random.default_rng([seed, extreme])
    for index in count():
        crowded = index % 4 == 3 and most_products is None
        positions = _positions(random, contest.length, _MOST_SLOTS if crowded else _SLOTS)
        most = len(positions) if most_products is None else min(most_products, len(positions))
        size = min(256 << min(index, 4), 1024 if crowded else 4096)
        yield _Draw.of(contest, random, size).inputs(positions, most, extreme)


def edges(
    rule: Arithmetic, length: int, seed: Any, size: int, *, extreme: bool
) -> Iterator[Inputs]:
    """Batches of one size without end, for one rule. Every other is crowded with products."""
    random, limits = np.random.default_rng(seed), Limits(normal=not extreme)
    for slots in cycle([_MOST_SLOTS, _SLOTS]):
        positions = _positions(random, length, slots)
        yield _Draw([rule], limits, length, random, size).inputs(positions, len(positions), extreme)


def heaps(contest: Contest, seed: int) -> Iterator[Inputs]:
    """Batches without end for scaled units, where narrow products seldom show a floor otherwise."""
    draw = _Draw.of(contest, np.random.default_rng(seed), 1024)
    while draw.scale:
        yield draw.heap(draw.scale)
