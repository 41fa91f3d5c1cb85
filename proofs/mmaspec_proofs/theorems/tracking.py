"""Lemmas that follow the oracle's sum, stage by stage, beside an enclosure of the exact one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import singledispatch
from typing import Any

from mmaspec.arithmetic import Arithmetic, FlooredSum, Operands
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
    lossless: bool = True
    """Whether the value is the exact one wherever the enclosure is a point."""

    @property
    def holds(self) -> Any:
        count, exact = self.value.count, self.exact
        near = (count - exact.low <= self.error) & (exact.high - count <= self.error)
        lossless = not self.lossless or implies(exact.low == exact.high, count == exact.low)
        return exact.valid & (exact.low <= exact.high) & near & lossless


def truncated(term: Number, exponent: int, bits: int) -> Tracked:
    """A term, aligned toward zero."""
    return Tracked(truncate(term, exponent, bits), align(point(as_fixed(term)), exponent, bits), 1)


@Lemma
def truncation_tracks(term: Number, exponent: int, bits: int) -> Implication:
    given = well_formed(term) & bounded_by(term, exponent)
    return Implication(given, truncated(term, exponent, bits).holds)


def _summed(parts: Sequence[Tracked]) -> Tracked:
    value = add([part.value for part in parts])
    error = sum(part.error << (value.fraction_bits - part.value.fraction_bits) for part in parts)
    return Tracked(
        value, add_up([part.exact for part in parts]), error, all(x.lossless for x in parts)
    )


@Lemma
def sum_tracks(parts: Sequence[Tracked]) -> Implication:
    return Implication(all_(part.holds for part in parts), _summed(parts).holds)


@sum_tracks.proof
def _(proof: Proof, parts: Sequence[Tracked]) -> None:
    proof.theory = Theory.LINEAR


def _floored(part: Tracked, exponent: int, bits: int, gap: int) -> Tracked:
    finer = bits - part.value.fraction_bits - gap
    error = (part.error << finer if finer >= 0 else -(-part.error >> -finer)) + 1
    return Tracked(round_down(part.value, exponent, bits), align(part.exact, exponent, bits), error)


@Lemma
def floor_tracks(part: Tracked, exponent: int, bits: int, gap: int) -> Implication:
    given = part.holds & (part.value.exponent + gap <= exponent)
    return Implication(given, _floored(part, exponent, bits, gap).holds)


@floor_tracks.proof
def _(proof: Proof, part: Tracked, exponent: int, bits: int, gap: int) -> None:
    """The two floors are a few units apart before the shift, and so they are after it."""
    finer, coarser = (max(sign * (bits - part.value.fraction_bits), 0) for sign in (1, -1))
    places, proof.theory = maximum(exponent - part.value.exponent, 0) + coarser, Theory.LINEAR
    count, low, high = (x << finer for x in (part.value.count, part.exact.low, part.exact.high))
    for x, y, error in ((count, low, part.error), (high, count, part.error), (low, high, 0)):
        near = error << finer, gap + coarser
        proof.use(_shifts_stay_near, Fixed(x, 0, 0), Fixed(y, 0, 0), places, *near)
    ends = Fixed(part.exact.low, 0, 0), Fixed(part.exact.high, 0, 0)
    proof.use(_ceiling_is_next, ends[1], finer, places)
    proof.use(_only_a_point_gives_one, *ends, finer, places)


@Lemma
def _only_a_point_gives_one(low: Fixed, high: Fixed, finer: int, places: int) -> Implication:
    point = (low.count << finer) >> places == -((-high.count << finer) >> places)
    return Implication(point & (low.count <= high.count), low.count == high.count)


@Lemma
def _shifts_stay_near(x: Fixed, y: Fixed, places: int, error: int, gap: int) -> Implication:
    near = (x.count >> places) - (y.count >> places) <= -(-error >> gap)
    return Implication((x.count - y.count <= error) & (places >= gap), near)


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
def maximum_is_largest(exponents: Sequence[int]) -> Implication:
    return Implication(True, all_(exponent <= maximum(*exponents) for exponent in exponents))


def summed(proof: Proof, parts: Sequence[Tracked]) -> Tracked:
    """Their sum, which `holds` if they do."""
    proof.use(sum_tracks, parts)
    return _summed(parts)


def floored(proof: Proof, part: Tracked, exponent: int, bits: int, gap: int = 0) -> Tracked:
    """It is rounded down at an exponent at least `gap` above its own, and `holds` if it did."""
    proof.use(floor_tracks, part, exponent, bits, gap)
    return _floored(part, exponent, bits, gap)


@singledispatch
def track_sum(rule: Arithmetic, proof: Proof, x: Operands) -> Tracked:
    """Add the facts that show `holds` of the sum that a block goes on to round."""
    return truncated_sums(proof, rule, x)[0]


def _truncate(proof: Proof, term: Number, exponent: int, bits: int) -> Tracked:
    proof.use(truncation_tracks, term, exponent, bits)
    return truncated(term, exponent, bits)


def truncated_sums(
    proof: Proof, rule: Arithmetic, x: Operands, each: Callable[..., Tracked] = _truncate
) -> list[Tracked]:
    """The sum of each run of terms that is truncated to its largest exponent."""
    calls = calls_in(rule, x, decode, multiply, sum_group, largest_exponent, truncate)
    bits = next(call.arguments[2] for call in calls if call.stage is truncate)
    proof.theory, sums = Theory.LOGIC, []
    use_well_formed(
        proof, [call for call in calls if call.stage not in (largest_exponent, truncate)]
    )
    for call in (call for call in calls if call.stage is largest_exponent):
        proof.use(exponent_is_largest, *call.arguments)
        sums.append(summed(proof, [each(proof, x, call.result, bits) for x in call.arguments[0]]))
    return sums


@track_sum.register
def _floored_sums(rule: FlooredSum, proof: Proof, x: Operands) -> Tracked:
    return track_meeting(rule, proof, x, truncated_sums(proof, rule, x))


def track_meeting(rule: FlooredSum, proof: Proof, x: Operands, sums: Sequence[Tracked]) -> Tracked:
    """Sums of some products each meet one another, and then c, as in rule 7."""
    bits = rule.fraction_bits
    exponents, c = [lane.value.exponent for lane in sums], decode(x.c, rule.c_format)
    inner = maximum(*exponents)
    outer = maximum(inner, c.exponent)
    proof.use(maximum_is_largest, exponents)
    proof.use(maximum_is_largest, [inner, c.exponent])
    products = sums[0]
    if sums[1:] or products.value.fraction_bits != bits:
        products = summed(proof, [floored(proof, lane, inner, bits) for lane in sums])
    proof.use(c_tracks, c, outer, bits, rule.c_reach)
    products = floored(proof, products, outer, rule.sum_bits)
    return summed(proof, [products, _c_floored(c, outer, bits, rule.c_reach)])
