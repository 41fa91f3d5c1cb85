"""Two runs of the oracle, stage by stage: related arguments give related results.

Each stage has one lemma, whose conclusion is word for word a condition of the next stage's. So
the solver composes them with propositional logic alone.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from mmaspec.arithmetic import Arithmetic, FlooredSum, Operands, Rounding
from mmaspec.arithmetic.complement_sum import round_and_flush
from mmaspec.arithmetic.fixed_point import Fixed, add, round_down, spread, truncate
from mmaspec.arithmetic.floored_sum import drop_distant, normalise_down, overflow
from mmaspec.arithmetic.grouped_sum import sum_group
from mmaspec.arithmetic.ieee import ieee_convert, ieee_sum
from mmaspec.arithmetic.integers import all_, maximum, not_, select
from mmaspec.arithmetic.numbers import Number, apply_special, decode, largest_exponent, multiply
from mmaspec.arithmetic.pairwise_sum import flush_input, flush_result
from mmaspec.arithmetic.rounding import make_zero_positive, round_to_format
from mmaspec.backends.smtlib import Theory
from mmaspec.backends.symbolic import bounds
from mmaspec.formats import Format
from mmaspec_proofs.encoding import Call, calls_of
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.definitions import finite, implies, leading_exponent
from mmaspec_proofs.theorems.relations import DOUBLED, SAME, Relation
from mmaspec_proofs.theorems.stage_facts import (
    binade_starts,
    calls_in,
    identical,
    normal_starts,
    unsigned_rounding,
    zero_factor,
    zero_spreads_to_zero,
)

Stage = Callable[..., Any]
_LEMMAS: dict[Stage, Lemma] = {}


def stays_in_range(run: Callable[[], Any]) -> Any:
    """No alignment is at its floor, and nothing that is rounded is subnormal or overflows."""
    conditions = []
    roundings = round_to_format, round_and_flush
    for call in calls_of(run, largest_exponent, *roundings, normalise_down, overflow):
        value, parameter = call.arguments[:2]
        if call.stage is largest_exponent:
            conditions.append(call.result > parameter)
        elif call.stage is overflow:
            conditions.append(not_(call.result.infinite))
        else:
            conditions.append(
                (value.count == 0) | (leading_exponent(value) >= parameter.min_exponent)
            )
        if call.stage in roundings:
            conditions.append(finite(decode(call.result, parameter)))
    return all_(conditions)


def _about(*stages: Stage, tight: bool = False) -> Callable[..., Lemma]:
    """Make a lemma from a statement about two calls of a stage."""

    def register(about_calls: Callable[[Relation, Call, Call], Implication]) -> Lemma:
        def statement(relation: Relation, stage: Stage, first: Any, second: Any) -> Implication:
            claim = about_calls(relation, *(Call(stage, x, stage(*x)) for x in (first, second)))
            in_range = not relation.shift or stays_in_range(lambda: (stage(*first), stage(*second)))
            return Implication(claim.given & in_range, claim.then)

        statement.__name__ = about_calls.__name__
        lemma = Lemma.tight(statement) if tight else Lemma(statement)
        _LEMMAS.update(dict.fromkeys(stages, lemma))
        return lemma

    return register


def _all_related(relation: Relation, first: Call, second: Call) -> Any:
    return all_(map(relation.numbers, first.arguments[0], second.arguments[0]))


def _not_cancelled(x: Number) -> Any:
    """Only a group of rule 3 can have no significand and yet not count as zero."""
    return x.zero | x.nan | (x.significand != 0)


@_about(multiply)
def related_products(relation: Relation, first: Call, second: Call) -> Implication:
    """A factor that both runs share is related to itself as the same."""
    factors = zip(first.arguments, second.arguments, strict=True)
    given = all_((SAME if identical(x, y) else relation).numbers(x, y) for x, y in factors)
    x, y = first.arguments
    given &= implies(y.infinite, _not_cancelled(x)) & implies(x.infinite, _not_cancelled(y))
    return Implication(given, relation.numbers(first.result, second.result))


@related_products.proof
def _(proof: Proof, relation: Relation, stage: Stage, first: Any, second: Any) -> None:
    proof.theory = Theory.LINEAR
    for x, y in (first, second):
        proof.use(zero_factor, x.significand, y.significand)


@_about(overflow)
def related_overflows(relation: Relation, first: Call, second: Call) -> Implication:
    given = relation.numbers(first.arguments[0], second.arguments[0])
    return Implication(given, relation.numbers(first.result, second.result))


@_about(largest_exponent)
def related_exponents(relation: Relation, first: Call, second: Call) -> Implication:
    given = _all_related(relation, first, second) & finite(*first.arguments[0])
    return Implication(given, relation.exponents(first.result, second.result))


def _in_step(relation: Relation, x: Fixed, y: Fixed, floor: int) -> Any:
    """Two largest exponents so far are related, or both still at the floor."""
    at_the_floor = (x.exponent == floor) & (y.exponent == floor)
    return (x.exponent >= floor) & (relation.exponents(x.exponent, y.exponent) | at_the_floor)


def _raised(so_far: Fixed, term: Number, floor: int) -> Fixed:
    return Fixed(0, maximum(so_far.exponent, select(term.zero, floor, term.exponent)), 0)


@Lemma
def _one_more_term(
    relation: Relation, x: Fixed, y: Fixed, first: Number, second: Number, floor: int
) -> Implication:
    given = _in_step(relation, x, y, floor) & relation.numbers(first, second) & finite(first)
    raised = _raised(x, first, floor), _raised(y, second, floor)
    return Implication(given, _in_step(relation, *raised, floor))


@related_exponents.proof
def _(proof: Proof, relation: Relation, stage: Stage, first: Any, second: Any) -> None:
    floor = first[1]
    x = y = Fixed(0, floor, 0)
    for old, new in zip(first[0], second[0], strict=True):
        proof.use(_one_more_term, relation, x, y, old, new, floor)
        x, y = _raised(x, old, floor), _raised(y, new, floor)
    proof.theory = Theory.LOGIC
    all_related = all_(map(relation.numbers, first[0], second[0])) & finite(*first[0])
    proof.have(implies(all_related, _in_step(relation, x, y, floor)))
    proof.hide(x, y, all_related)
    proof.theory = Theory.LINEAR


@_about(truncate)
def related_truncations(relation: Relation, first: Call, second: Call) -> Implication:
    (x, x_exponent, _), (y, y_exponent, _) = first.arguments, second.arguments
    given = relation.numbers(x, y) & finite(x) & relation.exponents(x_exponent, y_exponent)
    return Implication(given, relation.counts(first.result, second.result))


@_about(spread, tight=True)
def related_spreads(relation: Relation, first: Call, second: Call) -> Implication:
    (x,), (y,) = first.arguments, second.arguments
    zeros = implies(x.zero, (first.result.count == 0) & (second.result.count == 0))
    related = relation.counts(first.result, second.result)
    return Implication(relation.numbers(x, y) & finite(x), related & zeros)


@related_spreads.proof
def _(proof: Proof, relation: Relation, stage: Stage, first: Any, second: Any) -> None:
    proof.theory = Theory.LINEAR
    for (term,) in (first, second):
        proof.use(zero_spreads_to_zero, term)
    if relation.shift:
        places = [term.exponent - term.min_exponent for (term,) in (first, second)]
        proof.use(_one_more_place, first[0].significand, *places)


@Lemma.tight
def _one_more_place(x: int, places: int, more: int) -> Implication:
    return Implication(more == places + 1, x << more == (x << places) << 1)


@_one_more_place.proof
def _(proof: Proof, x: int, places: int, more: int) -> None:
    """A shift by at least n places is built as one by n fewer and one by n, so these two match."""
    proof.split(more, [bounds(places)[0] + 1])
    proof.theory = Theory.LINEAR


@_about(add)
def related_sums(relation: Relation, first: Call, second: Call) -> Implication:
    zeros = (
        implies(all_(x.count == 0 for x in call.arguments[0]), call.result.count == 0)
        for call in (first, second)
    )
    given = all_(map(relation.counts, first.arguments[0], second.arguments[0]))
    return Implication(given, relation.counts(first.result, second.result) & all_(zeros))


@related_sums.proof
def _(proof: Proof, *_: Any) -> None:
    proof.theory = Theory.LINEAR


@_about(round_down, drop_distant, normalise_down)
def related_floors(relation: Relation, first: Call, second: Call) -> Implication:
    (x, x_exponent, _), (y, y_exponent, _) = first.arguments, second.arguments
    aligned = first.stage is normalise_down or relation.exponents(x_exponent, y_exponent)
    return Implication(relation.fixed(x, y) & aligned, relation.fixed(first.result, second.result))


@_about(round_to_format)
def related_roundings(relation: Relation, first: Call, second: Call) -> Implication:
    (x, format, *_), (y, *_) = first.arguments, second.arguments
    zeros = implies(x.count == 0, (first.result == 0) & (second.result == 0))
    related = relation.codes(first.result, second.result, format)
    return Implication(relation.fixed(x, y), related & zeros)


def _twice(x: Fixed) -> Fixed:
    return replace(x, count=x.count << 1)


@Lemma.tight
def doubling_raises_the_field(x: Fixed, format: Format, *how: Any) -> Implication:
    once, twice = round_to_format(x, format, *how), round_to_format(_twice(x), format, *how)
    size, step = once & format.all_ones, 1 << (format.fraction_bits + format.padding_bits)
    raised = (twice == once + step) | ((twice & format.all_ones) == format.infinity)
    normal = (x.count != 0) & (leading_exponent(x) >= format.min_exponent)
    return Implication(normal, raised & (size >= step) & (size <= format.infinity))


@doubling_raises_the_field.proof
def _(proof: Proof, x: Fixed, format: Format, *_: Any) -> None:
    proof.split(x.count, normal_starts(x, format, 32))


def _double_wide_counts(proof: Proof, x: Fixed, y: Fixed, *how: Any) -> None:
    """One count is put in terms of the other, and the sign aside if the rounding ignores it."""
    signed = how[1] in (Rounding.UP, Rounding.DOWN)
    p, q = (value if signed else replace(value, count=abs(value.count)) for value in (x, y))
    once, twice, other = (round_to_format(value, *how) for value in (p, _twice(p), q))
    doubled, zero = DOUBLED.counts(x, y), x.count == 0
    proof.theory = Theory.LINEAR
    proof.have(implies(doubled, (twice == other) & ((x.count < 0) == (y.count < 0))))
    proof.have(implies(zero, (once == 0) & (twice == 0) & not_(x.count < 0)))
    proof.have(zero == (p.count == 0))
    proof.use(doubling_raises_the_field, p, *how)
    proof.hide(once, twice, other, doubled, p.count == 0)
    proof.hide([(z.count == 0, z.count < 0, leading_exponent(z)) for z in (x, y)])
    proof.theory = Theory.BITS


@related_roundings.proof
def _(proof: Proof, relation: Relation, stage: Stage, first: Any, second: Any) -> None:
    (x, *how), (y, *_) = first, second
    sizes = unsigned_rounding(x, *how), unsigned_rounding(y, *how)
    if relation.shift:
        if binade_starts(x, how[0], 64):
            _double_wide_counts(proof, x, y, *how)
    elif relation.flip:
        proof.theory = Theory.LINEAR
        proof.have((sizes[0] == sizes[1]) & implies(x.count == 0, sizes[0] == 0))
        proof.hide(sizes)
        proof.theory = Theory.BITS
    else:
        proof.theory = Theory.LINEAR
        proof.have(stage(*first) == stage(*second))
        proof.have(implies(x.count == 0, stage(*first) == 0))
        proof.hide(stage(*first), stage(*second))
        proof.theory = Theory.BITS


@_about(make_zero_positive, flush_input, flush_result)
def related_codes(relation: Relation, first: Call, second: Call) -> Implication:
    (x, format), (y, _) = first.arguments, second.arguments
    return Implication(
        relation.codes(x, y, format), relation.codes(first.result, second.result, format)
    )


@_about(apply_special)
def related_results(relation: Relation, first: Call, second: Call) -> Implication:
    (special, x, format, _), (other, y, _, _) = first.arguments, second.arguments
    finite_parts = special.nan | special.infinite | relation.codes(x, y, format)
    given = relation.specials(special, other) & finite_parts
    return Implication(given, relation.codes(first.result, second.result, format))


@_about(sum_group, ieee_sum, ieee_convert, tight=True)
def related_exact_sums(relation: Relation, first: Call, second: Call) -> Implication:
    if first.stage is ieee_convert:
        given = relation.numbers(first.arguments[0], second.arguments[0])
    else:
        given = _all_related(relation, first, second)
    if first.stage is sum_group:
        return Implication(given, relation.numbers(first.result, second.result))
    return Implication(given, relation.codes(first.result, second.result, first.arguments[1]))


@related_exact_sums.proof
def _(proof: Proof, relation: Relation, stage: Stage, first: Any, second: Any) -> None:
    inner = (spread, add, round_to_format)
    runs = (calls_of(partial(stage, *arguments), *inner) for arguments in (first, second))
    for x, y in zip(*runs, strict=True):
        proof.use(_LEMMAS[x.stage], relation, x.stage, x.arguments, y.arguments)
        if x.stage is round_to_format:
            proof.hide(x.result, y.result, [leading_exponent(z.arguments[0]) for z in (x, y)])
        elif stage is not sum_group:
            proof.hide(
                relation.counts(x.result, y.result), x.result.count == 0, y.result.count == 0
            )
    if stage is sum_group:
        proof.theory = Theory.LINEAR


@Lemma
def code_is_itself(bits: int, format: Format) -> Implication:
    x = decode(bits, format)
    lowest = implies(x.zero, x.exponent == format.min_exponent)
    return Implication(True, SAME.numbers(x, x) & _not_cancelled(x) & lowest)


def relate_runs(
    proof: Proof, relation: Relation, rule: Arithmetic, x: Operands, y: Operands
) -> None:
    """Add the lemma of every stage in two runs, given how their inputs are related."""
    runs = (calls_in(rule, z, decode, *_LEMMAS) for z in (x, y))
    proof.theory = Theory.LINEAR if isinstance(rule, FlooredSum) else Theory.LOGIC
    for first, second in zip(*runs, strict=True):
        shared = identical(first.arguments, second.arguments)
        if first.stage is decode:
            proof.use(code_is_itself, *first.arguments)
        elif not (shared and first.stage in (flush_input, ieee_convert)):
            arguments = (first.stage, first.arguments, second.arguments)
            proof.use(_LEMMAS[first.stage], SAME if shared else relation, *arguments)
        if proof.theory is Theory.LINEAR:
            _keep_only_the_glue(proof, first, second)


def _keep_only_the_glue(proof: Proof, first: Call, second: Call) -> None:
    """Rule 7 takes maxima between its stages, and those need arithmetic."""
    if first.stage is decode:
        proof.use(code_is_itself, *second.arguments)
    for value in (first.result, second.result):
        if isinstance(value, Number):
            proof.hide(value.significand, value.exponent)
        elif isinstance(value, Fixed):
            proof.hide(value.count)
        else:
            proof.hide(value)
