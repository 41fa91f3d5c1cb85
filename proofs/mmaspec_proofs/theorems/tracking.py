"""Lemmas that follow the oracle's sum, stage by stage, beside an enclosure of the exact one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mmaspec.arithmetic import AlignedSum, FlooredSum, Operands
from mmaspec.arithmetic.fixed_point import Fixed, add, as_fixed, round_down, truncate
from mmaspec.arithmetic.floored_sum import drop_distant
from mmaspec.arithmetic.grouped_sum import sum_group
from mmaspec.arithmetic.integers import all_, maximum
from mmaspec.arithmetic.numbers import Number, decode, largest_exponent, multiply
from mmaspec.backends.smtlib import Theory
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.definitions import implies
from mmaspec_proofs.theorems.enclosures import Enclosure, add_up, align, point
from mmaspec_proofs.theorems.stage_facts import (
    bounded_by,
    calls_in,
    exponent_is_largest,
    use_well_formed,
    well_formed,
)


@dataclass(frozen=True, slots=True)
class Tracked:
    """A value of the oracle's, an enclosure of what it stands for, and a bound on the gap."""

    value: Fixed
    exact: Enclosure
    error: int

    @property
    def holds(self) -> Any:
        count, exact = self.value.count, self.exact
        near = (count - exact.low <= self.error) & (exact.high - count <= self.error)
        lossless = implies(exact.low == exact.high, count == exact.low)
        return exact.valid & (exact.low <= exact.high) & near & lossless


def _truncated(term: Number, exponent: int, bits: int) -> Tracked:
    return Tracked(truncate(term, exponent, bits), align(point(as_fixed(term)), exponent, bits), 1)


@Lemma
def truncation_tracks(term: Number, exponent: int, bits: int) -> Implication:
    given = well_formed(term) & bounded_by(term, exponent)
    return Implication(given, _truncated(term, exponent, bits).holds)


def _summed(parts: Sequence[Tracked]) -> Tracked:
    value = add([part.value for part in parts])
    error = sum(part.error << (value.fraction_bits - part.value.fraction_bits) for part in parts)
    return Tracked(value, add_up([part.exact for part in parts]), error)


@Lemma
def sum_tracks(parts: Sequence[Tracked]) -> Implication:
    return Implication(all_(part.holds for part in parts), _summed(parts).holds)


@sum_tracks.proof
def _(proof: Proof, parts: Sequence[Tracked]) -> None:
    proof.theory = Theory.LINEAR


def _floored(part: Tracked, exponent: int, bits: int) -> Tracked:
    finer = bits - part.value.fraction_bits
    error = (part.error << finer if finer >= 0 else -(-part.error >> -finer)) + 1
    return Tracked(round_down(part.value, exponent, bits), align(part.exact, exponent, bits), error)


@Lemma
def floor_tracks(part: Tracked, exponent: int, bits: int) -> Implication:
    given = part.holds & (part.value.exponent <= exponent)
    return Implication(given, _floored(part, exponent, bits).holds)


@floor_tracks.proof
def _(proof: Proof, part: Tracked, exponent: int, bits: int) -> None:
    """The two floors are a few units apart before the shift, and so they are after it."""
    finer = max(bits - part.value.fraction_bits, 0)
    places = maximum(exponent - part.value.exponent, 0) + max(part.value.fraction_bits - bits, 0)
    count, low, high = (x << finer for x in (part.value.count, part.exact.low, part.exact.high))
    for x, y in ((count, low), (high, count), (low, high)):
        proof.use(_shifts_stay_near, Fixed(x, 0, 0), Fixed(y, 0, 0), places, part.error << finer)
    for x in (part.exact.low, part.exact.high):
        proof.use(_ceiling_is_next, Fixed(x, 0, 0), finer, places)


@Lemma
def _shifts_stay_near(x: Fixed, y: Fixed, places: int, error: int) -> Implication:
    near = (x.count >> places) - (y.count >> places) <= error
    return Implication(x.count - y.count <= error, near)


@Lemma
def _ceiling_is_next(x: Fixed, finer: int, places: int) -> Implication:
    gap = -((-x.count << finer) >> places) - ((x.count << finer) >> places)
    return Implication(True, (gap >= 0) & (gap <= 1))


def _c_floored(c: Number, exponent: int, bits: int, reach: int | None) -> Tracked:
    value = as_fixed(c) if reach is None else drop_distant(as_fixed(c), exponent, reach)
    error = 1 if reach is None else 1 << max(bits - reach, 0)
    return Tracked(
        round_down(value, exponent, bits), align(point(as_fixed(c)), exponent, bits), error
    )


@Lemma
def c_tracks(c: Number, exponent: int, bits: int, reach: int | None) -> Implication:
    return Implication(c.exponent <= exponent, _c_floored(c, exponent, bits, reach).holds)


@Lemma
def _maximum_is_largest(exponents: Sequence[int]) -> Implication:
    return Implication(True, all_(exponent <= maximum(*exponents) for exponent in exponents))


def track_sum(proof: Proof, rule: AlignedSum | FlooredSum, x: Operands) -> Tracked:
    """Add the facts that show `holds` of the sum that a block goes on to round."""

    def summed(parts: list[Tracked]) -> Tracked:
        proof.use(sum_tracks, parts)
        return _summed(parts)

    def floored(part: Tracked, exponent: int, bits: int) -> Tracked:
        proof.use(floor_tracks, part, exponent, bits)
        return _floored(part, exponent, bits)

    proof.theory, bits, sums = Theory.LOGIC, rule.fraction_bits, []
    use_well_formed(proof, calls_in(rule, x, decode, multiply, sum_group))
    for call in calls_in(rule, x, largest_exponent):
        proof.use(exponent_is_largest, *call.arguments)
        for term in call.arguments[0]:
            proof.use(truncation_tracks, term, call.result, bits)
        sums.append(summed([_truncated(term, call.result, bits) for term in call.arguments[0]]))
    if isinstance(rule, AlignedSum):
        return sums[0]

    exponents, c = [lane.value.exponent for lane in sums], decode(x.c, rule.c_format)
    inner = maximum(*exponents)
    outer = maximum(inner, c.exponent)
    proof.use(_maximum_is_largest, exponents)
    proof.use(_maximum_is_largest, [inner, c.exponent])
    products = summed([floored(lane, inner, bits) for lane in sums]) if sums[1:] else sums[0]
    proof.use(c_tracks, c, outer, bits, rule.c_reach)
    return summed(
        [floored(products, outer, rule.sum_bits), _c_floored(c, outer, bits, rule.c_reach)]
    )
