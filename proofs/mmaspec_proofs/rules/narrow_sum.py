"""Rule 11: its definition, and what is stated of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mmaspec.arithmetic import Operands
from mmaspec.arithmetic.fixed_point import Fixed, add, as_fixed, truncate
from mmaspec.arithmetic.integers import all_
from mmaspec.arithmetic.narrow_sum import NarrowSum, ScaledNarrowSum
from mmaspec.arithmetic.numbers import Number, decode, find_special, largest_exponent
from mmaspec.backends.smtlib import Theory
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.rules.floored_sum import from_the_products_sum, joined
from mmaspec_proofs.rules.stating import ALIGNING, Statements, states, usual, where
from mmaspec_proofs.theorems.definition import rule_pages
from mmaspec_proofs.theorems.definition.matching import linear
from mmaspec_proofs.theorems.definition.notation import e_min, truncated_sum
from mmaspec_proofs.theorems.definitions import terms_of
from mmaspec_proofs.theorems.enclosures import Enclosure, aligned_sum, enclose_sum, meet
from mmaspec_proofs.theorems.order import same_ending, same_largest_exponent, symmetries
from mmaspec_proofs.theorems.stage_facts import (
    Ending,
    bounded_by,
    calls_in,
    exponent_is_largest,
    identical,
    well_formed,
)
from mmaspec_proofs.theorems.tracking import (
    Tracked,
    track_meeting,
    track_sum,
    truncated,
    truncated_sums,
)

rule_pages.terms.register(NarrowSum, rule_pages.products_and_c)  # No product overflows.


def _bottom(rule: NarrowSum) -> int:
    """The Q of a group with no product: any exponent that is no more than c's would serve."""
    return min(rule_pages.bottom(rule), e_min(rule.d_format))


@rule_pages.block.register
def _narrow_sum(rule: NarrowSum, x: Operands) -> int:
    """A block has one pair of scales, so scaling each product scales S and adds to P."""
    summands, size, h = rule_pages.terms(rule, x), rule.group_size, rule.group_bits
    starts, bottom = range(0, rule.block_size, size), _bottom(rule)
    groups = [truncated_sum(summands[i : i + size], bottom, h) for i in starts]
    return from_the_products_sum(rule, joined(groups, h, rule.fraction_bits), summands)


@enclose_sum.register
def _by_groups(rule: NarrowSum, x: Operands) -> Enclosure:
    (*products, c), size, floor = terms_of(rule, x), rule.group_size, _bottom(rule)
    groups = (products[at : at + size] for at in range(0, rule.block_size, size))
    return meet(rule, [aligned_sum(group, floor, rule.group_bits) for group in groups], c)


def _is_near(term: Number, exponent: int, bits: int) -> Any:
    return term.zero | (exponent - term.exponent <= bits - term.fraction_bits)


@Lemma.tight
def _products_are_near(rule: NarrowSum, x: Operands) -> Implication:
    return Implication(
        True, all_(_is_near(*call.arguments) for call in calls_in(rule, x, truncate))
    )


@_products_are_near.proof
def _(proof: Proof, rule: NarrowSum, x: Operands) -> None:
    proof.theory = Theory.LINEAR
    for call in calls_in(rule, x, decode, largest_exponent):
        if call.stage is largest_exponent:
            proof.use(exponent_is_largest, *call.arguments)
        proof.hide(call.result)


@Lemma
def _near_loses_nothing(term: Number, exponent: int, bits: int) -> Implication:
    given = well_formed(term) & bounded_by(term, exponent) & _is_near(term, exponent, bits)
    return Implication(given, replace(truncated(term, exponent, bits), error=0).holds)


def _exactly(proof: Proof, term: Number, exponent: int, bits: int) -> Tracked:
    proof.use(_near_loses_nothing, term, exponent, bits)
    return replace(truncated(term, exponent, bits), error=0)


@track_sum.register
def _tracked(rule: NarrowSum, proof: Proof, x: Operands) -> Tracked:
    if not rule.groups_are_exact:
        return track_meeting(rule, proof, x, truncated_sums(proof, rule, x))
    proof.use(_products_are_near, rule, x)
    return track_meeting(rule, proof, x, truncated_sums(proof, rule, x, _exactly))


def _group_sum(products: Sequence[Number], floor: int, bits: int) -> Fixed:
    exponent = largest_exponent(products, floor)
    return add([truncate(product, exponent, bits) for product in products])


def _equal(x: Fixed, y: Fixed) -> Any:
    return (x.count == y.count) & (x.exponent == y.exponent)


@Lemma
def _same_group(x: Sequence[Number], y: Sequence[Number], floor: int, bits: int) -> Implication:
    """It is used, and so proved, only where y is x in another order."""
    return Implication(True, _equal(_group_sum(x, floor, bits), _group_sum(y, floor, bits)))


@_same_group.proof
def _(proof: Proof, x: Sequence[Number], y: Sequence[Number], floor: int, bits: int) -> None:
    proof.use(same_largest_exponent, x, y, floor)
    proof.hide(largest_exponent(x, floor), largest_exponent(y, floor))
    proof.theory = Theory.LINEAR


@Lemma
def _same_total(
    rule: NarrowSum, x: Sequence[Fixed], y: Sequence[Fixed], c: Number, sources: Sequence[int]
) -> Implication:
    totals = [rule.add_c(rule.join(groups), as_fixed(c)) for groups in (x, y)]
    return Implication(all_(map(_equal, (x[at] for at in sources), y)), _equal(*totals))


_same_total.proof(linear)


def _keeps_its_groups(proof: Proof, rule: NarrowSum, x: Operands) -> None:
    (*products, c), size, proof.theory = terms_of(rule, x), rule.group_size, Theory.LOGIC
    alignment = _bottom(rule), rule.group_bits
    for order in symmetries(rule):
        runs = products, [products[at] for at in order]
        groups = [[run[at : at + size] for at in range(0, len(run), size)] for run in runs]
        sources = tuple(at // size for at in order[::size])
        for source, group in zip(sources, groups[1], strict=True):
            if not identical(groups[0][source], group):
                proof.use(_same_group, groups[0][source], group, *alignment)
        sums = [[_group_sum(group, *alignment) for group in run] for run in groups]
        proof.use(_same_total, rule, *sums, c, sources)
        totals = (rule.add_c(rule.join(run), as_fixed(c)) for run in sums)
        proof.use(same_ending, *totals, *(find_special([*run, c]) for run in runs), Ending.of(rule))


@states(NarrowSum)
@states(ScaledNarrowSum)
def narrow_sum(rule: NarrowSum) -> Statements:
    groups_matter = rule.block_size > rule.group_size > 1 and not rule.groups_are_exact
    return (
        usual(rule)
        | ALIGNING
        | {
            "definition/instruction": None,
            "block-order/any-order": where(groups_matter, False),
            "block-order/symmetries": where(rule.block_size > 1, _keeps_its_groups),
            "chain-order/two-blocks": where(rule.c_format == rule.d_format, False),
            "sign-symmetry/negation": False,
            "zero-padding/shorter-block": where(
                rule.block_size % (2 * rule.group_size) == 0 and not rule.scale_format
            ),
        }
    )
