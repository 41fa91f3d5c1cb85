"""Rule 3: its terms, and what is stated of it."""

from collections.abc import Sequence

from mmaspec.arithmetic import GroupedSum, Operands
from mmaspec.arithmetic.grouped_sum import sum_group
from mmaspec.arithmetic.integers import all_, select, total
from mmaspec.arithmetic.numbers import Number
from mmaspec.arithmetic.stages import stage
from mmaspec.backends.smtlib import Theory
from mmaspec_proofs.lemmas import Proof
from mmaspec_proofs.rules.aligned_sum import c_outweighs
from mmaspec_proofs.rules.stating import ALIGNING, Statements, states, usual
from mmaspec_proofs.theorems.definition import rule_pages
from mmaspec_proofs.theorems.definition.matching import match
from mmaspec_proofs.theorems.definition.notation import Term, decoded, special_sum, trunc
from mmaspec_proofs.theorems.stage_facts import group_is_well_formed


@stage
def group(products: Sequence[Term]) -> Term:
    """The special value or the exact sum, with exponent 0. It is absent if all its products are."""
    nan, plus, minus = special_sum(products)
    unit = products[0].least - products[0].places
    count = total(trunc(p, unit) for p in products)
    negative, absent = select(plus | minus, minus, count < 0), all_(p.absent for p in products)
    return Term(negative, abs(count), 0, absent, plus | minus, nan, -unit, 0)


def _linear_group(proof: Proof, products: Sequence[Number]) -> None:
    proof.use(group_is_well_formed, products)
    proof.theory = Theory.LINEAR


match(group, sum_group, _linear_group, tight=True)


@rule_pages.terms.register
def _groups_and_c(rule: GroupedSum, x: Operands) -> list[Term]:
    products, size = rule_pages.plain_products(rule, x), rule.group_size
    starts = range(0, len(products), size)
    groups = [rule_pages.scaled(rule, group(products[i : i + size]), x, i) for i in starts]
    return [*groups, decoded(x.c, rule.c_format)]


@states(GroupedSum)
def grouped_sum(rule: GroupedSum) -> Statements:
    return (
        usual(rule)
        | ALIGNING
        | {
            "block-order/symmetries": True,
            "monotonic/in-c": c_outweighs(rule, rule.block_size // rule.group_size),
            "monotonic/in-a-product": True,
        }
    )
