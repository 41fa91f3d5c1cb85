"""What is stated of rule 4."""

from mmaspec.arithmetic import FmaChain
from mmaspec_proofs.rules.stating import Statements, ieee_operands, states, usual, where


@states(FmaChain)
def fma_chain(rule: FmaChain) -> Statements:
    return usual(rule) | {
        "ieee-operations/fused-multiply-add": where(ieee_operands(rule, rule.d_format)),
        "correctly-rounded/exact-sum": True,
        "correctly-rounded/ascending-sum": None,
        "monotonic/in-a-product": True,
    }
