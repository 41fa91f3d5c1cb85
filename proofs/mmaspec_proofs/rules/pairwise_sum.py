"""What is stated of rule 6."""

from mmaspec.arithmetic import PairwiseSum
from mmaspec_proofs.rules.stating import Statements, ieee_operands, states, usual, where


@states(PairwiseSum)
def pairwise_sum(rule: PairwiseSum) -> Statements:
    return usual(rule) | {
        "block-order/any-order": where(rule.block_size > 1, rule.block_size == 2),
        "block-order/symmetries": where(rule.block_size > 2),
        "ieee-operations/multiply": where(ieee_operands(rule, rule.d_format)),
        "ieee-operations/add": True,
        "ieee-operations/flushing": where(ieee_operands(rule, rule.d_format)),
        "lossless/pairwise": True,
    }
