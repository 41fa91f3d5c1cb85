"""What rules 9 and 10 share, in their definitions and their proofs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mmaspec.arithmetic import Operands, Rounding
from mmaspec.arithmetic.fixed_point import Fixed, add
from mmaspec.arithmetic.integers import all_, any_, maximum, select
from mmaspec.arithmetic.numbers import Special, decode
from mmaspec.arithmetic.rdna import RdnaSum, keep_top_bits
from mmaspec.arithmetic.stages import stage
from mmaspec.formats import BF16, F16, F32, Format
from mmaspec.values.exact import fixed_value
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.rules.stating import Statements, usual
from mmaspec_proofs.theorems.definition.matching import match
from mmaspec_proofs.theorems.definition.notation import (
    Real,
    decoded,
    infinity,
    product,
    rounded,
    special_sum,
    without_minus_zero,
)
from mmaspec_proofs.theorems.definitions import as_read, finite
from mmaspec_proofs.theorems.error_bound import Bound, bound_by_an_ending, bound_of
from mmaspec_proofs.theorems.stage_facts import Ending, calls_in

_NANS = {F32: (0xFFC00A3D, 0xFFC00000), F16: (0xFE3D, 0xFE00), BF16: (0xFFFD, 0xFFC0)}
"""By the result's format: for an operand that is NaN, and for an invalid operation."""


@stage
def result_of(a: Sequence[int], b: Sequence[int], c: int, rounded_sum: int, rule: RdnaSum) -> int:
    """The first line of the table of special values that applies, or else the rounded sum."""
    d = rule.d_format
    pairs = [
        (decoded(p, rule.a_format), decoded(q, rule.b_format)) for p, q in zip(a, b, strict=True)
    ]
    invalid_products, plus, minus = special_sum([product(*pair) for pair in pairs])
    z, (from_operand, invalid) = decoded(c, rule.c_format), _NANS[d]
    if rule.a_format.width <= 8 and rule.b_format.width <= 8:
        invalid = from_operand
    lines = [
        (any_(p.nan | q.nan for p, q in pairs), from_operand),
        (invalid_products, invalid),
        (z.nan, c | 1 << (d.fraction_bits - 1)),
        (z.infinite & select(z.negative, plus, minus), invalid),
        (plus | minus, infinity(minus, d)),
        (z.infinite, c),
    ]
    bits = rounded_sum >> 16 if d == BF16 else rounded_sum
    for applies, given in reversed(lines):
        bits = select(applies, given, bits)
    return bits


def _finished(a: Sequence[int], b: Sequence[int], c: int, bits: int, rule: RdnaSum) -> int:
    return rule.finish(Operands(a, b, c), rule.terms(Operands(a, b, c)), bits)


match(result_of, _finished)


def rounded_once(s: Real, format: Format) -> int:
    """To nearest even, with subnormals and infinity. A zero is +0."""
    bits = rounded(s, format, Rounding.NEAREST_EVEN, format.fraction_bits)
    return without_minus_zero(bits, format)


@dataclass(frozen=True)
class _Ending(Ending):
    """How the sum becomes a result where no term is infinite or NaN."""

    rule: Any = None

    def result(self, total: Fixed, special: Special) -> int:
        bits: int = self.rule.round(total)
        return keep_top_bits(bits, F32, BF16) if self.format == BF16 else bits


def _ending(rule: RdnaSum) -> _Ending:
    return _Ending(rule.d_format, Rounding.NEAREST_EVEN, rule.precision, 0, rule=rule)


@Lemma
def _finite_is_the_rounded_sum(rule: RdnaSum, x: Operands, rounded_sum: int) -> Implication:
    bits, format = rule.finish(x, rule.terms(x), rounded_sum), rule.d_format
    plain = keep_top_bits(rounded_sum, F32, BF16) if format == BF16 else rounded_sum
    return Implication(finite(decode(bits, format)), bits == plain)


def _error_is_bounded(proof: Proof, rule: RdnaSum, x: Operands) -> None:
    rounded_sum = rule.round(calls_in(rule, x, add)[-1].result)
    proof.use(_finite_is_the_rounded_sum, rule, as_read(rule, x), rounded_sum)
    bound_by_an_ending(proof, rule, x, _ending(rule))


@bound_of.register
def _on_the_grid(rule: RdnaSum) -> Bound:
    units, ulps = rule.error_bound()
    flushed = 1 << rule.d_format.fraction_bits if rule.flushes_format(rule.d_format) else 0
    return Bound(units, rule.grid_bits, fixed_value(ulps), flushed)


@Lemma
def grid_is_above(rule: RdnaSum, products: Sequence[int], c: int) -> Implication:
    exponent, gap = rule.grid_exponent(maximum(*products), c), rule.grid_bits - rule.fraction_bits
    return Implication(True, all_(p + gap <= exponent for p in products) & (c <= exponent))


def stated(rule: RdnaSum) -> Statements:
    """What is stated of both rules, where the table of special values has the result's format."""
    if rule.d_format not in _NANS:
        return {}
    return usual(rule) | {
        "error-bound/one-block": _error_is_bounded,
        "sign-symmetry/negation": False,
    }
