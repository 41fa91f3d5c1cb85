"""Rule 10: its definition, and what is stated of it."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from typing import Any

from mmaspec.arithmetic import Operands, Rounding
from mmaspec.arithmetic.fixed_point import Fixed, add, as_fixed, round_down, truncate
from mmaspec.arithmetic.integers import all_, maximum, not_, select, total
from mmaspec.arithmetic.numbers import Number, decode, find_special, largest_exponent, multiply
from mmaspec.arithmetic.round_down_sum import RoundDownSum, drop_small
from mmaspec.arithmetic.stages import stage
from mmaspec.backends.smtlib import Theory
from mmaspec.formats import BF16, F32, Format
from mmaspec_proofs.encoding import calls_of
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.rules import rdna
from mmaspec_proofs.rules.stating import Refuted, Statements, states, where
from mmaspec_proofs.theorems.candidates import code, lay_out, pair
from mmaspec_proofs.theorems.claims import Arguments
from mmaspec_proofs.theorems.definition import rule_pages
from mmaspec_proofs.theorems.definition.matching import (
    aligning_is_truncation,
    each_alignment,
    match,
    rounding_down_is_floor,
)
from mmaspec_proofs.theorems.definition.notation import (
    Real,
    Term,
    e_min,
    floor,
    largest,
    trunc,
    value,
)
from mmaspec_proofs.theorems.definition.reading import read, same
from mmaspec_proofs.theorems.definitions import finite, implies, numbers_in, rank, result, terms_of
from mmaspec_proofs.theorems.enclosures import (
    Enclosure,
    add_up,
    align,
    aligned_sum,
    enclose_sum,
    point,
)
from mmaspec_proofs.theorems.ordering.comparisons import codes_ordered, exceeds_by_at_most
from mmaspec_proofs.theorems.ordering.endings import ending_keeps_order, in_units, units_keep_order
from mmaspec_proofs.theorems.ordering.sums import floored_sum_loses_little, loss, sums_are_ordered
from mmaspec_proofs.theorems.preconditions import preconditions_hold
from mmaspec_proofs.theorems.stage_facts import (
    Ending,
    bounded_by,
    calls_in,
    exponent_is_largest,
    use_well_formed,
    well_formed,
    zero_factor,
)
from mmaspec_proofs.theorems.tracking import Tracked, floored, summed, track_sum
from mmaspec_proofs.theorems.zero_padding import all_cleared


@stage
def floored_group(products: Sequence[Term], rule: RoundDownSum) -> Real:
    """G = Σ floor(p, Q - F). With no product, Q is too low to set the grid."""
    none = rule_pages.bottom(rule) - max(rule.fraction_bits, rule.c_bits)
    q = largest(products, none) - rule.fraction_bits
    return Real(total(floor(value(p), q) for p in products), q)


@stage
def on_the_grid(groups: Sequence[Real], c: Term, rule: RoundDownSum) -> Real:
    """S = Σ floor(G, g) + floor(c, g), without a c below 2**g if g is above e_min."""
    g = maximum(*(group.unit for group in groups), c.exponent - rule.c_bits)
    dropped = (trunc(c, g) == 0) & (g > e_min(rule.d_format))
    return Real(total(floor(x, g) for x in groups) + select(dropped, 0, floor(value(c), g)), g)


def _group(products: Sequence[Number], rule: RoundDownSum) -> Fixed:
    return rule.sum_group(products)


def _with_c(groups: Sequence[Fixed], c: Number, rule: RoundDownSum) -> Fixed:
    return rule.add_c(groups, c)


@Lemma
def _small_is_truncated_to_zero(c: Number, exponent: int, bits: int, format: Format) -> Implication:
    kept = round_down(drop_small(as_fixed(c), exponent - bits, format), exponent, bits).count
    dropped = (truncate(c, exponent, bits).count == 0) & (exponent - bits > format.min_exponent)
    every_bit = round_down(as_fixed(c), exponent, bits).count
    return Implication(c.exponent <= exponent, kept == select(dropped, 0, every_bit))


def _with_c_hints(proof: Proof, groups: Sequence[Fixed], c: Number, rule: RoundDownSum) -> None:
    each_alignment(_with_c)(proof, groups, c, rule)
    alignment = c, rule.add_c(groups, c).exponent, rule.grid_bits
    proof.use(rounding_down_is_floor, as_fixed(c), *alignment[1:])
    proof.use(aligning_is_truncation, *alignment)
    proof.use(_small_is_truncated_to_zero, *alignment, rule.rounded_format)


match(floored_group, _group, each_alignment(_group))
match(on_the_grid, _with_c, _with_c_hints)


@rule_pages.block.register
def _round_down_sum(rule: RoundDownSum, x: Operands) -> int:
    (*products, c), size = rule_pages.terms(rule, x), rule.group_size
    groups = [floored_group(products[i : i + size], rule) for i in range(0, len(products), size)]
    format = F32 if rule.d_format == BF16 else rule.d_format
    return rdna.result_of(
        x.a, x.b, x.c, rdna.rounded_once(on_the_grid(groups, c, rule), format), rule
    )


def _groups(rule: RoundDownSum, x: Operands) -> tuple[list[list[Number]], Number]:
    (*products, c), size = terms_of(rule, x), rule.group_size
    return [products[at : at + size] for at in range(0, rule.block_size, size)], c


@enclose_sum.register
def _by_groups(rule: RoundDownSum, x: Operands) -> Enclosure:
    groups, c = _groups(rule, x)
    sums = [aligned_sum(group, rule.no_product, rule.fraction_bits) for group in groups]
    exponent = rule.grid_exponent(maximum(*(s.exponent for s in sums)), c.exponent)
    return add_up([align(s, exponent, rule.grid_bits) for s in (*sums, point(as_fixed(c)))])


def _term(term: Number, exponent: int, bits: int, small: Format | None) -> Tracked:
    """A product, or else c, which may be too small for this format."""
    exact = as_fixed(term)
    kept = drop_small(exact, exponent - bits, small) if small else exact
    return Tracked(round_down(kept, exponent, bits), align(point(exact), exponent, bits), 1)


@Lemma
def term_tracks(term: Number, exponent: int, *how: Any) -> Implication:
    given = well_formed(term) & bounded_by(term, exponent)
    return Implication(given, _term(term, exponent, *how).holds)


@track_sum.register
def _tracked(rule: RoundDownSum, proof: Proof, x: Operands) -> Tracked:
    def tracked(*arguments: Any) -> Tracked:
        proof.use(term_tracks, *arguments)
        return _term(*arguments)

    (groups, c), fine, bits, sums = _groups(rule, x), rule.grid_bits, rule.fraction_bits, []
    proof.theory = Theory.LOGIC
    use_well_formed(proof, calls_in(rule, x, decode, multiply))
    for group in groups:
        proof.use(exponent_is_largest, group, rule.no_product)
        own = largest_exponent(group, rule.no_product)
        sums.append(summed(proof, [tracked(p, own, bits, None) for p in group]))
    exponents = [s.value.exponent for s in sums]
    exponent = rule.grid_exponent(maximum(*exponents), c.exponent)
    proof.use(rdna.grid_is_above, rule, exponents, c.exponent)
    parts = [floored(proof, s, exponent, fine, fine - bits) for s in sums]
    return summed(proof, [*parts, tracked(c, exponent, fine, rule.rounded_format)])


def _zeros_have_no_count(proof: Proof, rule: RoundDownSum, x: Operands) -> None:
    use_well_formed(proof, calls_in(rule, x, decode, multiply))
    preconditions_hold.hints(proof, rule, x)


def _count_alike(p: Number, q: Number) -> Any:
    """They are the same, or both zero."""
    zeros = p.zero & q.zero & well_formed(p) & well_formed(q)
    return zeros | all_(getattr(p, field.name) == getattr(q, field.name) for field in fields(p))


@Lemma
def _clearing_keeps_the_product(rule: RoundDownSum, a: int, b: int) -> Implication:
    x = Operands([a], [b], 0)
    (p,), (q,) = (rule.products(z) for z in (x, all_cleared(rule, x)))
    numbers = zip(numbers_in(rule, x), numbers_in(rule, all_cleared(rule, x)), strict=True)
    return Implication(True, _count_alike(p, q) & all_(u.nan == v.nan for u, v in numbers))


@_clearing_keeps_the_product.proof
def _(proof: Proof, rule: RoundDownSum, a: int, b: int) -> None:
    runs = Operands([a], [b], 0), all_cleared(rule, Operands([a], [b], 0))
    (p,), (q,) = map(rule.products, runs)
    proof.theory = Theory.LINEAR
    proof.have(implies((runs[1].a[0] == a) & (runs[1].b[0] == b), p.significand == q.significand))
    for x in runs:
        proof.use(zero_factor, *(number.significand for number in numbers_in(rule, x)[:2]))
    proof.hide(p.significand, q.significand)
    proof.theory = Theory.BITS


def _any_zero_will_do(proof: Proof, rule: RoundDownSum, x: Operands) -> None:
    runs, proof.theory = (x, all_cleared(rule, x)), Theory.LINEAR
    for a, b in zip(x.a, x.b, strict=True):
        proof.use(_clearing_keeps_the_product, rule, a, b)
    for z in runs:
        proof.hide(rule.products(z), [number.nan for number in numbers_in(rule, z)[:-1]])
    for calls in zip(*(calls_in(rule, z, round_down) for z in runs), strict=True):
        for call in calls:
            proof.use(rdna.zero_aligns_to_zero, round_down, *call.arguments)
        proof.have(same(*(read(call.result) for call in calls)))
        proof.hide([call.result.count for call in calls])


def _addends(rule: RoundDownSum, groups: Sequence[Fixed], c: int) -> Sequence[Fixed]:
    (call,) = calls_of(lambda: rule.add_c(groups, decode(c, rule.c_format)), add)
    addends: Sequence[Fixed] = call.arguments[0]
    return addends


def _c_grows(rule: RoundDownSum, x: int, y: int) -> Any:
    format = rule.c_format
    return finite(decode(x, format), decode(y, format)) & (rank(x, format) <= rank(y, format))


@Lemma
def _c_gains_enough(rule: RoundDownSum, groups: Sequence[Fixed], x: int, y: int) -> Implication:
    old, new = (_addends(rule, groups, c)[-1] for c in (x, y))
    gain = exceeds_by_at_most(old, new, -loss(old.exponent, new.exponent, len(groups)))
    return Implication(_c_grows(rule, x, y), gain)


@Lemma
def _totals_are_ordered(rule: RoundDownSum, groups: Sequence[Fixed], x: int, y: int) -> Implication:
    old, new = (add(_addends(rule, groups, c)) for c in (x, y))
    return Implication(_c_grows(rule, x, y), exceeds_by_at_most(old, new, 0))


@_totals_are_ordered.proof
def _(proof: Proof, rule: RoundDownSum, groups: Sequence[Fixed], x: int, y: int) -> None:
    old, new, proof.theory = _addends(rule, groups, x), _addends(rule, groups, y), Theory.LINEAR
    for group in groups:
        proof.use(floored_sum_loses_little, group, old[0].exponent, new[0].exponent, rule.grid_bits)
    proof.use(_c_gains_enough, rule, groups, x, y)
    proof.use(sums_are_ordered, old, new, len(groups))


@Lemma
def _results_are_ordered(
    rule: RoundDownSum, rounded: Sequence[int], d: Sequence[int]
) -> Implication:
    format = rule.rounded_format
    given = all_(not_(decode(bits, format).nan) for bits in rounded)
    given &= all_(p == rdna.cut(rule, bits) for p, bits in zip(d, rounded, strict=True))
    ordered = rank(d[0], rule.d_format) <= rank(d[1], rule.d_format)
    return Implication(given & codes_ordered(rounded[0], rounded[1], format), ordered)


@Lemma
def _rounded_is_not_nan(rule: RoundDownSum, s: Fixed) -> Implication:
    return Implication(True, not_(decode(rule.round(s), rule.rounded_format).nan))


def _grows_with_c(proof: Proof, rule: RoundDownSum, x: Operands, larger: int) -> None:
    runs, format, proof.theory = (x, replace(x, c=larger)), rule.rounded_format, Theory.LOGIC
    sums, nothing = [rdna.total_of(rule, z) for z in runs], (find_special([]),) * 2
    ending = Ending(format, Rounding.NEAREST_EVEN, format.fraction_bits, format.all_ones)
    proof.use(
        _totals_are_ordered, rule, list(map(rule.sum_group, _groups(rule, x)[0])), x.c, larger
    )
    proof.use(units_keep_order, *sums)
    proof.use(ending_keeps_order, *map(in_units, sums), *nothing, ending)
    for z, s in zip(runs, sums, strict=True):
        proof.use(_rounded_is_not_nan, rule, s)
        proof.use(rdna.sum_is_the_result, rule, z, rule.round(s))
    proof.use(_results_are_ordered, rule, [*map(rule.round, sums)], [result(rule, z) for z in runs])


def _beyond_a_tie(rule: RoundDownSum) -> Iterator[Arguments]:
    """1 and three quarters of an ulp, which a cut does not round up."""
    small = pair(rule, -rule.d_format.fraction_bits - 1, 1.5)
    yield (lay_out(rule, rule.block_size, {0: small}, code(rule.c_format, 0)),)


@states(RoundDownSum)
def round_down_sum(rule: RoundDownSum) -> Statements:
    return (shared := rdna.stated(rule)) and shared | {
        "preconditions/stages": _zeros_have_no_count,
        "block-order/any-order": where(rule.block_size > rule.group_size > 1, False),
        "block-order/symmetries": where(rule.block_size > 1),
        "lossless/aligned": rule.d_format != BF16 or Refuted(_beyond_a_tie),
        "sign-symmetry/negation": False,
        "monotonic/in-c": _grows_with_c,
        "zero-padding/any-zero": _any_zero_will_do,
        "zero-padding/shorter-block": where(rule.block_size % (2 * rule.group_size) == 0),
    }
