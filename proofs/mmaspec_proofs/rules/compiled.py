"""What is stated of rule 8."""

from mmaspec.arithmetic import ScalarSum, WidenedHalves
from mmaspec_proofs.rules.stating import Statements, states, usual


@states(WidenedHalves)
def widened_halves(rule: WidenedHalves) -> Statements:
    return usual(rule) | {"ieee-operations/add": True}


@states(ScalarSum)
def scalar_sum(rule: ScalarSum) -> Statements:
    return usual(rule) | {
        "ieee-operations/multiply": True,
        "ieee-operations/add": True,
        "ieee-operations/fused-multiply-add": True,
        "monotonic/in-a-product": True,
    }
