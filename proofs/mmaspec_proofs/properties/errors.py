"""Rule 1: a block's error bound, in the exact values that a property speaks of.

Those are hundreds of bits wide. So each step is proved without the shift that its values share,
and is then shifted into place by linear arithmetic.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from mmaspec.arithmetic import AlignedSum, Operands
from mmaspec.arithmetic.fixed_point import Fixed, add, spread, truncate
from mmaspec.arithmetic.integers import all_, any_, maximum, minimum, not_, select
from mmaspec.arithmetic.numbers import (
    Number,
    Special,
    decode,
    find_special,
    largest_exponent,
    multiply,
)
from mmaspec.backends.smtlib import Theory
from mmaspec.backends.symbolic import bounds
from mmaspec.formats import Format
from mmaspec.values.exact import fixed_value, floor_log2
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.properties.grids import shifts_distribute
from mmaspec_proofs.theorems.definitions import finite, implies, result, terms_of
from mmaspec_proofs.theorems.stage_facts import (
    Ending,
    bounded_by,
    calls_in,
    exponent_is_largest,
    use_well_formed,
    well_formed,
)


@dataclass(frozen=True, slots=True)
class _Shifted:
    """±(count << places) · 2**-fraction_bits."""

    negative: Any
    count: int
    places: int
    fraction_bits: int

    @classmethod
    def of(cls, x: Number) -> Self:
        places = maximum(x.exponent - x.min_exponent, 0)
        return cls(x.negative, x.significand, places, x.fraction_bits - x.min_exponent)

    @classmethod
    def aligned(cls, x: Fixed, floor: int) -> Self:
        return cls(False, x.count, maximum(x.exponent - floor, 0), x.fraction_bits - floor)

    @property
    def unit(self) -> Self:
        return replace(self, negative=False, count=1)

    def value(self, further: int = 0) -> Fixed:
        size = self.count << (self.places + further)
        return Fixed(select(self.negative, -size, size), 0, self.fraction_bits)


def _times(x: Fixed, count: int, places: int = 0) -> Fixed:
    """x · count · 2**places."""
    return Fixed(x.count * count, 0, x.fraction_bits - places)


def _at_most(x: Fixed, *addends: Fixed) -> Any:
    return add([*addends, _times(x, -1)]).count >= 0


def _is_within(x: Fixed, y: Fixed, *distances: Fixed) -> Any:
    return _at_most(x, y, *distances) & _at_most(y, x, *distances)


def _are_near(parts: Sequence[_Shifted], further: int = 0) -> Any:
    """The first two are within the third of each other."""
    return _is_within(*(part.value(further) for part in parts))


def _narrowed(parts: Sequence[_Shifted]) -> tuple[list[_Shifted], int]:
    shared = minimum(*(part.places for part in parts))
    return [replace(part, places=maximum(part.places - shared, 0)) for part in parts], shared


@Lemma.tight
def _shifting_keeps_near(parts: Sequence[_Shifted], places: int) -> Implication:
    return Implication(_are_near(parts), _are_near(parts, places))


@_shifting_keeps_near.proof
def _(proof: Proof, parts: Sequence[_Shifted], places: int) -> None:
    proof.theory = Theory.LINEAR
    proof.split(places, range(bounds(places)[1] + 1))


def _truncation(term: Number, exponent: int, floor: int, bits: int) -> list[_Shifted]:
    kept = _Shifted.aligned(truncate(term, exponent, bits), floor)
    return [_Shifted.of(term), kept, kept.unit]


@Lemma.tight
def _truncation_is_near(term: Number, exponent: int, floor: int, bits: int) -> Implication:
    given = well_formed(term) & bounded_by(term, exponent)
    return Implication(given, _are_near(_truncation(term, exponent, floor, bits)))


@_truncation_is_near.proof
def _(proof: Proof, term: Number, exponent: int, floor: int, bits: int) -> None:
    narrow, shared = _narrowed(_truncation(term, exponent, floor, bits))
    proof.have(_are_near(narrow))
    proof.use(_shifting_keeps_near, narrow, shared)
    proof.hide(narrow[1].count)
    proof.theory = Theory.LINEAR


def _rounding(rule: AlignedSum, total: Fixed, d: Number) -> list[_Shifted]:
    ours = _Shifted.of(d)
    lost = replace(ours.unit, fraction_bits=ours.fraction_bits - _log_ulps(rule))
    return [ours, _Shifted.aligned(total, rule.exponent_floor), lost]


def _log_ulps(rule: AlignedSum) -> int:
    return floor_log2(fixed_value(rule.error_bound()[1]))


@Lemma.tight
def _ending_is_near(rule: AlignedSum, total: Fixed, special: Special) -> Implication:
    """The result's exponent is not far from E, so the shifts that are left are short."""
    d = decode(Ending.of(rule).result(total, special), rule.d_format)
    reach = abs(rule.d_format.min_exponent - rule.exponent_floor) + rule.fraction_bits + 8
    narrow, _ = _narrowed(_rounding(rule, total, d))
    short = [replace(part, places=minimum(part.places, reach)) for part in narrow]
    near = all_(part.places <= reach for part in narrow) & _are_near(short)
    ordinary = not_(special.nan | special.infinite)
    return Implication(finite(d), ordinary & select(total.count == 0, d.significand == 0, near))


def _parts_of(x: Number) -> tuple[Fixed, Fixed, Fixed]:
    """Its exact value, its magnitude, and its last place."""
    shifted = _Shifted.of(x)
    return spread(x), replace(shifted, negative=False).value(), shifted.unit.value()


def _is_normal(x: Number) -> Any:
    return x.significand >= 1 << x.fraction_bits


def _power(x: Number) -> Fixed:
    """2**exponent."""
    return _times(_parts_of(x)[2], 1, x.fraction_bits)


@Lemma
def _product_is_normal(a: tuple[int, Format], b: tuple[int, Format]) -> Implication:
    x, y = decode(*a), decode(*b)
    return Implication(_is_normal(x) & _is_normal(y), _is_normal(multiply(x, y)))


@Lemma.tight
def _normal_is_large(x: Number) -> Implication:
    return Implication(_is_normal(x), _at_most(_power(x), _parts_of(x)[1]))


@Lemma.tight
def _zero_is_nothing(x: _Shifted) -> Implication:
    return Implication(x.count == 0, x.value().count == 0)


def _top(exponent: int, floor: int) -> Fixed:
    """2**E."""
    return _Shifted.aligned(Fixed(1, exponent, 0), floor).value()


@Lemma.tight
def _sets_the_top(term: Number, exponent: int, floor: int, bits: int) -> Implication:
    top = implies(term.exponent == exponent, _at_most(_top(exponent, floor), _power(term)))
    nothing = implies(term.significand == 0, truncate(term, exponent, bits).count == 0)
    return Implication(True, top & nothing)


@Lemma.tight
def _floor_sets_the_top(exponent: int, floor: int) -> Implication:
    return Implication(exponent == floor, _at_most(_top(exponent, floor), _top(floor, floor)))


@Lemma.tight
def _close_to_the_sum(rule: AlignedSum, x: Operands) -> Implication:
    """`error-bound`; where E is the exponent of a term, unless none is above the floor."""
    terms, d = terms_of(rule, x), decode(result(rule, x), rule.d_format)
    floor, units = rule.exponent_floor, rule.error_bound()[0]
    top = _top(largest_exponent(terms, floor), floor)
    value, _, ulp = _parts_of(d)
    exact = add([spread(term) for term in terms])
    rounding = _times(ulp, 1, _log_ulps(rule))
    close = _is_within(value, exact, _times(top, units, -rule.fraction_bits), rounding)
    zeros = implies(all_(term.zero for term in terms), (exact.count == 0) & (value.count == 0))
    by_a_term = any_(not_(term.zero) & _at_most(top, _power(term)) for term in terms)
    below = all_(bounded_by(term, floor) for term in terms)
    by_the_floor = below & _at_most(top, _top(floor, floor))
    return Implication(finite(d), finite(*terms) & close & zeros & (by_a_term | by_the_floor))


@_close_to_the_sum.proof
def _(proof: Proof, rule: AlignedSum, x: Operands) -> None:
    terms, floor, bits = terms_of(rule, x), rule.exponent_floor, rule.fraction_bits
    exponent = largest_exponent(terms, floor)
    aligned = [truncate(term, exponent, bits) for term in terms]
    use_well_formed(proof, calls := calls_in(rule, x, decode, multiply))
    proof.use(exponent_is_largest, terms, floor)
    proof.use(_floor_sets_the_top, exponent, floor)
    for term in terms:
        proof.use(_truncation_is_near, term, exponent, floor, bits)
        proof.use(_sets_the_top, term, exponent, floor, bits)
    proof.use(shifts_distribute, [part.count for part in aligned], maximum(exponent - floor, 0))
    total, d = add(aligned), decode(result(rule, x), rule.d_format)
    proof.use(_ending_is_near, rule, total, find_special(terms))
    proof.use(_shifting_keeps_near, *_narrowed(_rounding(rule, total, d)))
    for part in (*map(_Shifted.of, (*terms, d)), _Shifted.aligned(total, floor)):
        proof.use(_zero_is_nothing, part)
    proof.hide([call.result for call in calls], aligned, d, list(map(_parts_of, terms)))
    proof.theory = Theory.LINEAR


def bound_error(proof: Proof, rule: AlignedSum, x: Operands) -> None:
    """Add a block's bound, and how its E follows from the terms. Hide what is not linear."""
    proof.use(_close_to_the_sum, rule, x)
    for a, b in zip(x.a, x.b, strict=True):
        factors = (a, rule.a_format), (b, rule.b_format)
        proof.use(_product_is_normal, *factors)
        proof.hide([decode(*factor) for factor in factors])
    d = decode(result(rule, x), rule.d_format)
    for number in (*terms_of(rule, x), d):
        proof.use(_normal_is_large, number)
        proof.hide(number.significand, number.exponent, _parts_of(number)[1:])
    proof.hide(result(rule, x), d, largest_exponent(terms_of(rule, x), rule.exponent_floor))
