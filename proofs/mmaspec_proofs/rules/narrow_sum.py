"""Rule 11: its definition, and what is stated of it."""

from collections.abc import Sequence

from mmaspec.arithmetic import Operands
from mmaspec.arithmetic.fixed_point import Fixed, add, truncate
from mmaspec.arithmetic.narrow_sum import NarrowSum, ScaledNarrowSum
from mmaspec.arithmetic.numbers import Number, largest_exponent
from mmaspec.backends.smtlib import Theory
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.rules.floored_sum import from_the_products_sum, joined
from mmaspec_proofs.rules.stating import ALIGNING, Statements, states, usual, where
from mmaspec_proofs.theorems.definition import rule_pages
from mmaspec_proofs.theorems.definition.notation import truncated_sum
from mmaspec_proofs.theorems.definitions import terms_of
from mmaspec_proofs.theorems.enclosures import Enclosure, aligned_sum, enclose_sum, meet
from mmaspec_proofs.theorems.order import same_largest_exponent, symmetries

rule_pages.terms.register(NarrowSum, rule_pages.products_and_c)  # No product overflows.


@rule_pages.block.register
def _narrow_sum(rule: NarrowSum, x: Operands) -> int:
    """A block has one pair of scales, so scaling each product scales S and adds to P."""
    summands, size, h = rule_pages.terms(rule, x), rule.group_size, rule.group_bits
    starts, bottom = range(0, rule.block_size, size), rule_pages.bottom(rule)
    groups = [truncated_sum(summands[i : i + size], bottom, h) for i in starts]
    return from_the_products_sum(rule, joined(groups, h, rule.fraction_bits), summands)


@enclose_sum.register
def _by_groups(rule: NarrowSum, x: Operands) -> Enclosure:
    (*products, c), size, floor = terms_of(rule, x), rule.group_size, rule_pages.bottom(rule)
    groups = (products[at : at + size] for at in range(0, rule.block_size, size))
    return meet(rule, [aligned_sum(group, floor, rule.group_bits) for group in groups], c)


def _group_sum(products: Sequence[Number], floor: int, bits: int) -> Fixed:
    exponent = largest_exponent(products, floor)
    return add([truncate(product, exponent, bits) for product in products])


@Lemma
def _same_group(x: Sequence[Number], y: Sequence[Number], floor: int, bits: int) -> Implication:
    """It is used, and so proved, only where y is x in another order."""
    first, second = _group_sum(x, floor, bits), _group_sum(y, floor, bits)
    return Implication(True, (first.count == second.count) & (first.exponent == second.exponent))


@_same_group.proof
def _(proof: Proof, x: Sequence[Number], y: Sequence[Number], floor: int, bits: int) -> None:
    proof.use(same_largest_exponent, x, y, floor)
    proof.hide(largest_exponent(x, floor), largest_exponent(y, floor))
    proof.theory = Theory.LINEAR


def _keeps_its_groups(proof: Proof, rule: NarrowSum, x: Operands) -> None:
    proof.theory, floor = Theory.LINEAR, rule_pages.bottom(rule)
    products, size = terms_of(rule, x)[:-1], rule.group_size
    proof.hide(products)
    for order in (range(rule.block_size), *symmetries(rule)):
        for start in range(0, rule.block_size, size):
            positions = list(order[start : start + size])
            group = [products[at] for at in positions]
            proof.hide(_group_sum(group, floor, rule.group_bits))
            if positions != sorted(positions):
                proof.use(
                    _same_group, products[start : start + size], group, floor, rule.group_bits
                )


@states(NarrowSum)
@states(ScaledNarrowSum)
def narrow_sum(rule: NarrowSum) -> Statements:
    return (
        usual(rule)
        | ALIGNING
        | {
            "definition/instruction": None,
            "block-order/any-order": where(rule.block_size > rule.group_size > 1, False),
            "block-order/symmetries": where(rule.block_size > 1, _keeps_its_groups),
            "chain-order/two-blocks": where(rule.c_format == rule.d_format, False),
            "sign-symmetry/negation": False,
            "zero-padding/shorter-block": where(
                rule.block_size % (2 * rule.group_size) == 0 and not rule.scale_format
            ),
        }
    )
