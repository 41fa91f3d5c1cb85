"""What is stated of rule 2."""

from mmaspec.arithmetic import ScaledSum
from mmaspec_proofs.rules.aligned_sum import aligned_sum
from mmaspec_proofs.rules.stating import Statements, states, where


@states(ScaledSum)
def scaled_sum(rule: ScaledSum) -> Statements:
    own_scales = rule.scale_block < rule.block_size
    return aligned_sum(rule) | {
        "block-order/any-order": where(rule.block_size > 1 and not own_scales),
        "block-order/symmetries": where(own_scales),
        "zero-padding/shorter-block": None,
    }
