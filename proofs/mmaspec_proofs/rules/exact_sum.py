"""Rule 5: its definition, and what is stated of it."""

from mmaspec.arithmetic import ExactSum, Operands
from mmaspec_proofs.rules.stating import Statements, states, usual, where
from mmaspec_proofs.theorems.definition import rule_pages
from mmaspec_proofs.theorems.definition.notation import ieee


@rule_pages.block.register
def _exact_sum(rule: ExactSum, x: Operands) -> int:
    return ieee(rule_pages.terms(rule, x), rule.d_format, rule.rounding)


@states(ExactSum)
def exact_sum(rule: ExactSum) -> Statements:
    return usual(rule) | {
        "block-order/any-order": where(rule.block_size > 1),
        "correctly-rounded/exact-sum": True,
        "monotonic/in-a-product": True,
        "zero-padding/shorter-block": where(rule.block_size % 2 == 0),
    }
