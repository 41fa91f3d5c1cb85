"""Rule 11: its definition, and what is stated of it."""

from mmaspec.arithmetic import Operands
from mmaspec.arithmetic.narrow_sum import NarrowSum, ScaledNarrowSum
from mmaspec_proofs.rules.floored_sum import from_the_products_sum, joined
from mmaspec_proofs.rules.stating import ALIGNING, Statements, states, usual, where
from mmaspec_proofs.theorems.definition import rule_pages
from mmaspec_proofs.theorems.definition.notation import truncated_sum
from mmaspec_proofs.theorems.definitions import terms_of
from mmaspec_proofs.theorems.enclosures import Enclosure, aligned_sum, enclose_sum, meet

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


@states(NarrowSum)
@states(ScaledNarrowSum)
def narrow_sum(rule: NarrowSum) -> Statements:
    return (
        usual(rule)
        | ALIGNING
        | {
            "definition/instruction": None,
            "block-order/any-order": False,
            "block-order/symmetries": True,
            "chain-order/two-blocks": where(rule.c_format == rule.d_format, False),
            "sign-symmetry/negation": False,
            "zero-padding/shorter-block": where(
                rule.block_size % (2 * rule.group_size) == 0 and not rule.scale_format
            ),
        }
    )
