"""Lemmas that follow a block through a kernel: its largest exponent, its sum, and its rounding."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add as plus
from typing import Any

from mmaspec.arithmetic import FlooredSum
from mmaspec.arithmetic.fixed_point import Fixed, add, as_fixed, round_down, truncate
from mmaspec.arithmetic.integers import all_, any_, maximum, not_, select, total
from mmaspec.arithmetic.numbers import Number, Special, apply_special, decode, largest_exponent
from mmaspec.backends.lanes import FLOAT32, INT32, Lanes
from mmaspec.backends.smtlib import Theory
from mmaspec.fast.vector.alignment import Alignment
from mmaspec.fast.vector.floored import FlooredStep
from mmaspec.fast.vector.packing import Exponents
from mmaspec.formats import F32, Format
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.definitions import finite, implies
from mmaspec_proofs.theorems.kernels import products as lemmas
from mmaspec_proofs.theorems.kernels import rounding
from mmaspec_proofs.theorems.kernels.machine import Machine, float_multiply, to_integer
from mmaspec_proofs.theorems.kernels.products import (
    is_aligned_to,
    is_in_range,
    is_in_reach,
    is_small,
    stands_for,
)
from mmaspec_proofs.theorems.kernels.statements import as_total, holds, is_finite
from mmaspec_proofs.theorems.ordering.endings import in_units
from mmaspec_proofs.theorems.stage_facts import Ending

_DOUBT = F32.infinity


@dataclass
class _Cut:
    """An alignment whose largest exponents and sums of products are given, in the order of use."""

    real: Alignment
    machine: Machine
    exponents: list[int]
    parts: list[int]
    binades: list[int] = field(default_factory=list)
    lanes: list[list[int]] = field(default_factory=list)
    """The positions that are aligned together."""
    groups: list[list[int]] = field(default_factory=list)
    """The positions of each part."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self.real, name)

    @property
    def sure(self) -> Any:
        """No binade is a doubt."""
        return all_(binade != _DOUBT for binade in self.binades)

    def largest(self, products: Any, positions: Iterable[int], *others: Lanes) -> Lanes:
        exponent = self.machine.lanes(self.exponents.pop(0), self.real.exponents.element)
        binade = self.real.largest(_Exponent(exponent), [0], *others)  # type: ignore[arg-type]
        self.binades.append(self.machine[binade])
        self.lanes.append(list(positions))
        return binade

    def truncated_sum(self, products: Any, positions: Iterable[int], binade: Lanes) -> Lanes:
        self.groups.append(list(positions))
        return self.machine.lanes(self.parts.pop(0), INT32)


@dataclass(frozen=True)
class _Exponent:
    lanes: Lanes

    def exponent(self, position: int) -> Lanes:
        return self.lanes


def run_cut(
    step: Any, before: int, exponents: Sequence[int], parts: Sequence[int], calls: Any = None
) -> tuple[Any, _Cut]:
    """The total after a step, and what it asked of its alignment. `calls` notes its rounding."""
    machine = Machine()
    cut = _Cut(step.alignment, machine, [*exponents], [*parts])
    step = replace(step, alignment=cut)
    if calls is not None and isinstance(step, FlooredStep):
        vars(step)["_round"] = rounding.watched(replace(step), "_round", calls)._round
    elif calls is not None:
        step = replace(step, narrowing=rounding.watched(step.narrowing, "round_integers", calls))
    return machine[step.add(None, machine.lanes(before, FLOAT32))], cut


def bare(x: Number) -> Number:
    """All of a number that finding the largest exponent looks at."""
    return Number(False, 0, x.exponent, x.zero, False, False, 0, 0)


def _of_products(largest: int, floor: int, zero_product: int) -> int:
    return select(largest <= zero_product, floor, maximum(largest, floor))


@Lemma
def maximum_is_largest(values: Sequence[int]) -> Implication:
    largest = maximum(*values)
    return Implication(
        True, all_(x <= largest for x in values) & any_(x == largest for x in values)
    )


@maximum_is_largest.proof
def _(proof: Proof, values: Sequence[int]) -> None:
    proof.theory = Theory.LINEAR
    if len(values) > 1:
        proof.use(maximum_is_largest, values[:-1])
        proof.hide(maximum(*values[:-1]))


@Lemma
def largest_is_found(
    packed: Sequence[int], products: Sequence[Number], floor: int, held: Exponents, least: int
) -> Implication:
    given = all_(stands_for(*pair, held, least) for pair in zip(packed, products, strict=True))
    largest, zero_product = maximum(*packed), held.zero_product
    found = largest_exponent(products, floor) == _of_products(largest, floor, zero_product)
    above = all_(x.zero | ((x.exponent <= largest) & (largest > zero_product)) for x in products)
    in_range = (largest <= zero_product) | is_in_range(largest, held, least)
    return Implication(given, found & above & in_range)


@largest_is_found.proof
def _(
    proof: Proof, packed: Sequence[int], products: Sequence[Number], floor: int, *rest: int
) -> None:
    proof.theory = Theory.LINEAR
    for values in (packed, [floor, *(select(x.zero, floor, x.exponent) for x in products)]):
        proof.use(maximum_is_largest, values)
        proof.hide(maximum(*values))


@dataclass(frozen=True, slots=True)
class Block:
    """What the lemmas about a step share: the kernel's step, its total, and the oracle's c."""

    step: Any
    format: Format
    least: int
    """Of a total."""
    reach: int
    """No product that is not zero has a lower exponent."""
    before: int
    c: int

    @property
    def given(self) -> Any:
        return not_(is_finite(self.before)) | holds(self.before, self.c, self.format, self.least)


@dataclass(frozen=True, slots=True)
class Lane:
    """Products that are aligned together: their largest packed exponent, and the oracle's own."""

    largest: int
    exponent: int
    floor: int

    def is_found(self, block: Block) -> Any:
        zero_product = block.step.alignment.exponents.zero_product
        found = self.exponent == _of_products(self.largest, self.floor, zero_product)
        return found & (
            (self.largest <= zero_product)
            | is_in_range(self.largest, block.step.alignment.exponents, block.reach)
        )


def binades_of(block: Block, lanes: Sequence[Lane]) -> list[int]:
    _, cut = run_cut(block.step, block.before, [x.largest for x in lanes], [0] * block.step.length)
    return list(cut.binades)


def exponent_of(block: Block, lane: Lane) -> int:
    """Rule 1 aligns c with the products, and rule 7 does not."""
    c = decode(block.c, block.format)
    with_c = not isinstance(block.step, FlooredStep)
    return (
        maximum(lane.exponent, select(c.zero, lane.floor, c.exponent)) if with_c else lane.exponent
    )


@Lemma
def binade_is_right(block: Block, lanes: Sequence[Lane], at: int) -> Implication:
    lane, alignment, binade = lanes[at], block.step.alignment, binades_of(block, lanes)[at]
    exponent = exponent_of(block, lane)
    exact = (lane.largest <= alignment.highest) & (exponent >= alignment.lowest)
    right = is_aligned_to(binade, exponent, alignment) & (exponent >= lane.exponent)
    right &= (lane.largest <= alignment.exponents.zero_product) | exact
    return Implication(block.given & lane.is_found(block), (binade == _DOUBT) | right)


def wrapped_sum(values: Sequence[int]) -> Any:
    machine = Machine()
    return machine[reduce(plus, (machine.lanes(value, INT32) for value in values))]


def _is_part(part: int, size: int, alignment: Alignment) -> Any:
    most = size * ((4 << alignment.fraction_bits) - 1)
    return (part <= most) & (part >= -most)


@Lemma
def part_is_exact(
    alignment: Alignment, ours: Sequence[int], theirs: Sequence[Fixed]
) -> Implication:
    pairs = zip(ours, theirs, strict=True)
    given = all_((x == y.count) & is_small(y.count, alignment) for x, y in pairs)
    part = wrapped_sum(ours)
    right = (part == total(y.count for y in theirs)) & _is_part(part, len(ours), alignment)
    return Implication(given, right & implies(all_(y.count == 0 for y in theirs), part == 0))


@part_is_exact.proof
def _(proof: Proof, alignment: Alignment, ours: Sequence[int], theirs: Sequence[Fixed]) -> None:
    proof.theory = Theory.LINEAR
    if len(ours) > 1:
        proof.use(part_is_exact, alignment, ours[:-1], theirs[:-1])
        proof.hide(wrapped_sum(ours[:-1]))


@Lemma
def parts_add_up(
    parts: Sequence[int], groups: Sequence[Sequence[Fixed]], others: Sequence[Fixed]
) -> Implication:
    given = all_(
        part == total(y.count for y in group) for part, group in zip(parts, groups, strict=True)
    )
    whole = total(y.count for group in (*groups, others) for y in group)
    return Implication(given, whole == total([*parts, *(y.count for y in others)]))


@parts_add_up.proof
def _(proof: Proof, *_: Any) -> None:
    proof.theory = Theory.LINEAR


def _together(sums: Sequence[Fixed]) -> Fixed:
    exponent = maximum(*(lane.exponent for lane in sums))
    return add([round_down(x, exponent, x.fraction_bits) for x in sums]) if sums[1:] else sums[0]


def _oracles_total(rule: FlooredSum, sums: Sequence[Fixed], c: Number) -> Fixed:
    return rule.add_c(_together(sums), as_fixed(c))


def _ending_given(
    block: Block, lanes: Sequence[Lane], parts: Sequence[int], sums: Sequence[Fixed], cut: _Cut
) -> Any:
    """For each lane: a doubt, or else its parts are the oracle's sum."""
    alignment, c, given = block.step.alignment, decode(block.c, block.format), True
    for at, (lane, exact) in enumerate(zip(lanes, sums, strict=True)):
        own = [
            (part, len(group))
            for part, group in zip(parts, cut.groups, strict=True)
            if group[0] in cut.lanes[at]
        ]
        with_c = (
            []
            if isinstance(block.step, FlooredStep)
            else [truncate(c, exact.exponent, exact.fraction_bits).count]
        )
        right = exact.count == total([*(part for part, _ in own), *with_c])
        right &= all_(_is_part(*one, alignment) for one in own)
        empty = lane.largest <= alignment.exponents.zero_product
        right &= implies(empty, all_(part == 0 for part, _ in own))
        given &= lane.is_found(block) & (exact.exponent == exponent_of(block, lane))
        given &= (cut.binades[at] == _DOUBT) | right
    return given


def _met(block: Block, lanes: Sequence[Lane], parts: Sequence[int]) -> tuple[Any, _Cut]:
    """The sum of all the lanes of rule 7, and its binade, as the kernel takes them."""
    cut = _Cut(block.step.alignment, Machine(), [x.largest for x in lanes], [*parts])
    return [cut.machine[x] for x in replace(block.step, alignment=cut)._sum_products(None)], cut


@Lemma
def lanes_meet(
    block: Block, lanes: Sequence[Lane], parts: Sequence[int], sums: Sequence[Fixed]
) -> Implication:
    ((count, _), cut), alignment = _met(block, lanes, parts), block.step.alignment
    empty = all_(lane.largest <= alignment.exponents.zero_product for lane in lanes)
    right = (count == _together(sums).count) & _is_part(count, block.step.length, alignment)
    given = cut.sure & _ending_given(block, lanes, parts, sums, cut)
    return Implication(given, right & implies(empty, count == 0))


@Lemma
def c_is_aligned(
    format: Format, c: int, before: int, factor: int, theirs: int, ours: int, bits: int
) -> Implication:
    """The kernel scales its total to one exponent, and the oracle truncates c to another."""
    x, restated = decode(c, format), ours - bits + lemmas.KEPT
    given = finite(x) & (before == as_total(c, format)) & lemmas.scales_to(factor, restated)
    given &= x.zero | ((x.exponent <= ours) & (ours == theirs))
    count = to_integer(float_multiply(before, factor))
    leads = (x.exponent == ours) & (x.significand >> x.fraction_bits != 0)
    size = (abs(count) < 2 << bits) & implies(x.zero, count == 0)
    size &= implies(leads, abs(count) >= 1 << bits)
    return Implication(given, (count == truncate(x, theirs, bits).count) & size)


@c_is_aligned.proof
def _(proof: Proof, format: Format, c: int, before: int, factor: int, *alignment: int) -> None:
    _, ours, bits = alignment
    proof.use(lemmas.scaling_truncates, before, factor, ours - bits + lemmas.KEPT)
    proof.hide(to_integer(float_multiply(before, factor)))


@Lemma
def step_ends_rightly(
    block: Block,
    ending: Ending,
    floored: Any,
    lanes: Sequence[Lane],
    parts: Sequence[int],
    sums: Sequence[Fixed],
    special: Special,
) -> Implication:
    after, cut = run_cut(block.step, block.before, [x.largest for x in lanes], parts)
    c = decode(block.c, block.format)
    given = block.given & _ending_given(block, lanes, parts, sums, cut)
    given &= implies(cut.sure & finite(c), not_(special.nan | special.infinite))
    d = ending.result(_oracles_total(floored, sums, c) if floored else sums[0], special)
    right = cut.sure & is_finite(block.before) & holds(after, d, block.format, block.least)
    return Implication(given, cut.machine.defined & implies(is_finite(after), right))


@step_ends_rightly.proof
def _(
    proof: Proof,
    block: Block,
    ending: Ending,
    floored: Any,
    lanes: Sequence[Lane],
    parts: Sequence[int],
    sums: Sequence[Fixed],
    special: Special,
) -> None:
    step, alignment, calls = block.step, block.step.alignment, list[list[Any]]()
    exact = _oracles_total(floored, sums, decode(block.c, block.format)) if floored else sums[0]
    exponent = maximum(exact.exponent, alignment.lowest)
    place, oracle = exponent - alignment.fraction_bits, (ending, in_units(exact), special)
    after, cut = run_cut(step, block.before, [x.largest for x in lanes], parts, calls)
    if lanes[1:]:
        proof.use(lanes_meet, block, lanes, parts, sums)
        proof.hide(_met(block, lanes, parts)[0][0], _together(sums).count)
    if floored:
        (whole, fraction, _), unit = calls[0], cut.machine.factors[-1][1]
        scaling = replace(
            alignment, exponents=None, lowest=0, reaches_lowest=False, highest=0, lift=0
        )
        adder, met = (
            replace(step, alignment=scaling, length=0, lanes=0),
            _met(block, lanes, parts)[0],
        )
        rule = replace(floored, block_size=1, lanes=1)
        proof.use(rounding.c_is_added, adder, rule, *met, block.before, _together(sums), block.c)
        proof.hide(whole, fraction, exact.count)
        rounder = replace(adder, alignment=None, c_reach=None)
        proof.use(
            rounding.floored_sums_round_rightly, rounder, whole, fraction, unit, place, *oracle
        )
    else:
        (count, bound, unit, _), (_, factor) = calls[0], cut.machine.factors[0]
        bound = 1 << (24 if bound <= 1 << 24 else 31)
        proof.use(
            rounding.integers_round_rightly, step.narrowing, bound, count, unit, place, *oracle
        )
        of_c = block.format, block.c, block.before, factor, exact.exponent, exponent
        proof.use(c_is_aligned, *of_c, alignment.fraction_bits)
        proof.hide(to_integer(float_multiply(block.before, factor)))
        proof.hide(
            truncate(decode(block.c, block.format), exact.exponent, exact.fraction_bits).count
        )
    d = ending.result(exact, special)
    proof.hide(after, d, as_total(d, block.format))


@Lemma
def special_c_comes_back(
    special: Special, finite_bits: int, c: int, format: Format, nan: int
) -> Implication:
    x, bits = decode(c, format), apply_special(special, finite_bits, format, nan)
    alone = not_(special.nan) & special.infinite & (special.negative == x.negative)
    return Implication(
        True,
        implies(special.nan, bits == nan)
        & implies(x.infinite & alone, bits == c)
        & not_(x.infinite & x.nan),
    )


@Lemma
def reach_follows(alignment: Alignment, product: Number, lane: Lane, exponent: int) -> Implication:
    zero_product = alignment.exponents.zero_product
    above = product.zero | ((product.exponent <= lane.largest) & (lane.largest > zero_product))
    exact = (lane.largest <= alignment.highest) & (exponent >= alignment.lowest)
    given = above & ((lane.largest <= zero_product) | exact) & (exponent >= lane.exponent)
    given &= lane.exponent == _of_products(lane.largest, lane.floor, zero_product)
    empty = implies(lane.largest <= zero_product, product.zero)
    return Implication(
        True, implies(given, is_in_reach(product, exponent, alignment)) & implies(above, empty)
    )


@Lemma
def reach_is_low(lane: Lane, least: int, reach: int) -> Implication:
    return Implication(lane.largest >= least, lane.largest >= reach)
