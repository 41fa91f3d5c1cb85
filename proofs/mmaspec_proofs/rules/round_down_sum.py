"""Rule 10: its definition, and what is stated of it."""

from collections.abc import Iterator, Sequence
from typing import Any

from mmaspec.arithmetic import Operands
from mmaspec.arithmetic.fixed_point import Fixed, as_fixed, round_down, truncate
from mmaspec.arithmetic.integers import maximum, select, total
from mmaspec.arithmetic.numbers import Number, decode, largest_exponent, multiply
from mmaspec.arithmetic.round_down_sum import RoundDownSum, drop_small
from mmaspec.arithmetic.stages import stage
from mmaspec.backends.smtlib import Theory
from mmaspec.formats import BF16, F32, Format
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
from mmaspec_proofs.theorems.definitions import terms_of
from mmaspec_proofs.theorems.enclosures import (
    Enclosure,
    add_up,
    align,
    aligned_sum,
    enclose_sum,
    point,
)
from mmaspec_proofs.theorems.preconditions import preconditions_hold
from mmaspec_proofs.theorems.stage_facts import (
    bounded_by,
    calls_in,
    exponent_is_largest,
    use_well_formed,
    well_formed,
)
from mmaspec_proofs.theorems.tracking import Tracked, floored, summed, track_sum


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
        "zero-padding/shorter-block": where(rule.block_size % (2 * rule.group_size) == 0),
    }
