"""What is stated of rule 5."""

from mmaspec.arithmetic import ExactSum
from mmaspec_proofs.rules.stating import Statements, states, usual, where


@states(ExactSum)
def exact_sum(rule: ExactSum) -> Statements:
    return usual(rule) | {
        "block-order/any-order": where(rule.block_size > 1),
        "correctly-rounded/exact-sum": True,
        "monotonic/in-a-product": True,
        "zero-padding/shorter-block": where(rule.block_size % 2 == 0),
    }
