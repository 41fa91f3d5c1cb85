"""What is stated of rule 3."""

from mmaspec.arithmetic import GroupedSum
from mmaspec_proofs.rules.aligned_sum import c_outweighs
from mmaspec_proofs.rules.stating import ALIGNING, Statements, states, usual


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
