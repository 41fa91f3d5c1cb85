"""Rule 1: its definition, which rules 2 and 3 share, and what is stated of it."""

from mmaspec.arithmetic import AlignedSum, Operands
from mmaspec.formats import F16
from mmaspec_proofs.rules.stating import ALIGNING, Statements, kernels, states, usual, where
from mmaspec_proofs.theorems.definition import rule_pages
from mmaspec_proofs.theorems.definition.notation import (
    rounded,
    truncated_sum,
    unless_special,
    without_minus_zero,
)


@rule_pages.block.register
def _aligned_sum(rule: AlignedSum, x: Operands) -> int:
    summands, d = rule_pages.terms(rule, x), rule.d_format
    s = truncated_sum(summands, rule.exponent_floor, rule.fraction_bits)
    finite = without_minus_zero(rounded(s, d, rule.rounding, rule.result_bits), d)
    return unless_special(summands, finite, d, (1 << d.exponent_bits + d.fraction_bits) - 1)


@states(AlignedSum)
def aligned_sum(rule: AlignedSum) -> Statements:
    volta_f16 = rule.a_format == rule.d_format == F16 and rule.fraction_bits == 23
    return (
        usual(rule)
        | ALIGNING
        | kernels(rule)
        | {
            "block-order/any-order": where(rule.block_size > 1),
            "single-product/above-the-floor": True,
            "single-product/at-any-exponent": not volta_f16,
            "monotonic/in-c": c_outweighs(rule, rule.block_size),
            "zero-padding/shorter-block": where(rule.block_size % 2 == 0),
        }
    )


def c_outweighs(rule: AlignedSum, terms: int) -> bool:
    """c's step at a power of two is no less than what the other terms lose as E rises with it."""
    return bool(terms <= 2 ** (rule.fraction_bits - rule.c_format.fraction_bits))
