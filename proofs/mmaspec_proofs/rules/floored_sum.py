"""What is stated of rule 7."""

from mmaspec.arithmetic import FlooredSum
from mmaspec_proofs.rules.stating import ALIGNING, Statements, kernels, states, usual, where


@states(FlooredSum)
def floored_sum(rule: FlooredSum) -> Statements:
    return (
        usual(rule)
        | ALIGNING
        | kernels(rule)
        | {
            "block-order/any-order": where(rule.block_size > 1, rule.lanes == 1),
            "block-order/symmetries": where(rule.lanes > 1),
            "sign-symmetry/negation": False,
            "zero-padding/shorter-block": where(rule.block_size % (2 * rule.lanes) == 0),
        }
    )
