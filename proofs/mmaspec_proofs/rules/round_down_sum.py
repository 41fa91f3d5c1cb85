"""Rule 10: its definition, and what is stated of it."""

from collections.abc import Sequence

from mmaspec.arithmetic import Operands
from mmaspec.arithmetic.fixed_point import Fixed, as_fixed, round_down, truncate
from mmaspec.arithmetic.integers import maximum, select, total
from mmaspec.arithmetic.numbers import Number
from mmaspec.arithmetic.round_down_sum import RoundDownSum, drop_small
from mmaspec.arithmetic.stages import stage
from mmaspec.formats import BF16, F32, Format
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.rules import rdna
from mmaspec_proofs.rules.stating import Statements, states, usual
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
    whole = round_down(as_fixed(c), exponent, bits).count
    return Implication(c.exponent <= exponent, kept == select(dropped, 0, whole))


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


@states(RoundDownSum)
def round_down_sum(rule: RoundDownSum) -> Statements:
    return usual(rule) | {}
