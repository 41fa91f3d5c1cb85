"""What rules 9 and 10 share, in their definitions and their proofs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from mmaspec.arithmetic import Operands, Rounding
from mmaspec.arithmetic.agreement import same_value
from mmaspec.arithmetic.complement_sum import flush_subnormal
from mmaspec.arithmetic.fixed_point import Fixed, add, as_fixed, round_down, truncate
from mmaspec.arithmetic.integers import all_, any_, maximum, select
from mmaspec.arithmetic.numbers import Number, Special, decode, multiply
from mmaspec.arithmetic.rdna import RdnaSum, keep_top_bits
from mmaspec.arithmetic.stages import stage
from mmaspec.backends.smtlib import Theory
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
from mmaspec_proofs.theorems.definitions import as_read, finite, implies, last_rounding, numbers_in
from mmaspec_proofs.theorems.error_bound import Bound, bound_by_an_ending, bound_of
from mmaspec_proofs.theorems.paired_runs import stays_in_range
from mmaspec_proofs.theorems.scaling import can_double, commutes, double, doubled
from mmaspec_proofs.theorems.stage_facts import Ending, calls_in, use_well_formed, well_formed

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


def total_of(rule: RdnaSum, x: Operands) -> Fixed:
    """The sum that a block goes on to round."""
    s: Fixed = calls_in(rule, x, add)[-1].result
    return s


def cut(rule: RdnaSum, bits: int) -> int:
    """What a rounded sum gives where no term is infinite or NaN."""
    return keep_top_bits(bits, F32, BF16) if rule.d_format == BF16 else bits


def finished(rule: RdnaSum, x: Operands, bits: int) -> int:
    """What a rounded sum gives beside these operands."""
    return rule.finish(y := as_read(rule, x), rule.terms(y), bits)


@Lemma
def sum_is_the_result(rule: RdnaSum, x: Operands, bits: int) -> Implication:
    d = finished(rule, x, bits)
    given = finite(decode(d, rule.d_format)) | finite(*numbers_in(rule, x))
    return Implication(given, d == cut(rule, bits))


# The error's bound


@dataclass(frozen=True)
class _Ending(Ending):
    rule: Any = None

    def result(self, total: Fixed, special: Special) -> int:
        return cut(self.rule, self.rule.round(total))


def _error_is_bounded(proof: Proof, rule: RdnaSum, x: Operands) -> None:
    proof.use(sum_is_the_result, rule, x, rule.round(total_of(rule, x)))
    bound_by_an_ending(proof, rule, x, _Ending(*last_rounding(rule), 0, rule=rule))


@bound_of.register
def _on_the_grid(rule: RdnaSum) -> Bound:
    units, ulps = rule.error_bound()
    flushed = 1 << rule.d_format.fraction_bits if rule.flushes_format(rule.d_format) else 0
    return Bound(units, rule.grid_bits, fixed_value(ulps), flushed)


@Lemma
def grid_is_above(rule: RdnaSum, products: Sequence[int], c: int) -> Implication:
    exponent, gap = rule.grid_exponent(maximum(*products), c), rule.grid_bits - rule.fraction_bits
    return Implication(True, all_(p + gap <= exponent for p in products) & (c <= exponent))


# Doubling


def alike(x: Number, y: Number, flip: bool, shift: int) -> Any:
    """y is x times ±2**shift, field by field. A zero keeps its exponent."""
    same = (
        getattr(x, name) == getattr(y, name) for name in ("significand", "zero", "infinite", "nan")
    )
    moved = y.exponent == x.exponent + select(x.zero, 0, shift)
    return all_(same) & (x.negative ^ y.negative == flip) & moved & well_formed(x)


def operand(rule: RdnaSum, bits: int, format: Format) -> Number:
    """An operand as the rule reads it."""
    return decode(flush_subnormal(bits, format) if rule.flushes_format(format) else bits, format)


@Lemma
def _operand_is_doubled(rule: RdnaSum, bits: int, format: Format) -> Implication:
    x, y = operand(rule, bits, format), operand(rule, double(bits, format), format)
    full = x.zero | (abs(as_fixed(x).count).bit_length() == format.fraction_bits + 1)
    zero = (x.zero == decode(bits, format).zero) & implies(
        x.zero, x.exponent == format.min_exponent
    )
    return Implication(can_double(bits, format), alike(x, y, False, 1) & full & zero)


@Lemma
def _operand_stays_finite(rule: RdnaSum, bits: int, format: Format) -> Implication:
    return Implication(finite(decode(bits, format)), finite(operand(rule, bits, format)))


@Lemma
def zero_aligns_to_zero(stage: Callable[..., Fixed], x: Any, *where: int) -> Implication:
    count = x.significand if stage is truncate else x.count
    return Implication(count == 0, stage(x, *where).count == 0)


def _is_twice(s: Fixed, t: Fixed) -> Any:
    return (s.count == t.count) & (s.exponent + 1 == t.exponent)


@Lemma.tight
def _sum_is_doubled(rule: RdnaSum, x: Operands) -> Implication:
    sums = total_of(rule, x), total_of(rule, doubled(rule, x))
    return Implication(commutes.statement(rule, x).given, _is_twice(*sums))


@_sum_is_doubled.proof
def _(proof: Proof, rule: RdnaSum, x: Operands) -> None:
    proof.theory, runs = Theory.LINEAR, (x, doubled(rule, x))
    for bits, format in (*((a, rule.a_format) for a in x.a), (x.c, rule.c_format)):
        proof.use(_operand_is_doubled, rule, bits, format)
        proof.use(_operand_stays_finite, rule, bits, format)
    for b in x.b:
        proof.use(_operand_stays_finite, rule, b, rule.b_format)
    for z in runs:
        use_well_formed(proof, calls_in(rule, z, decode, multiply))
        proof.hide([call.result for call in calls_in(rule, z, decode)])
        proof.hide(rule.round(total_of(rule, z)), total_of(rule, z).count.bit_length())
        for call in calls_in(rule, z, truncate, round_down):
            proof.use(zero_aligns_to_zero, call.stage, *call.arguments)
    given = commutes.statement(rule, x).given
    aligned = (calls_in(rule, z, truncate, round_down) for z in runs)
    for first, second in zip(*aligned, strict=True):
        proof.have(implies(given, _is_twice(first.result, second.result)))


@Lemma
def _rounding_is_doubled(rule: RdnaSum, s: Fixed, t: Fixed) -> Implication:
    given = _is_twice(s, t) & stays_in_range(lambda: (rule.round(s), rule.round(t)))
    return Implication(
        given, double(cut(rule, rule.round(s)), rule.d_format) == cut(rule, rule.round(t))
    )


@Lemma
def _result_is_doubled(rule: RdnaSum, x: Operands, first: int, second: int) -> Implication:
    format, y = rule.d_format, doubled(rule, x)
    given = finite(*numbers_in(rule, x)) & can_double(x.c, rule.c_format)
    given &= all_(can_double(a, rule.a_format) for a in x.a)
    given &= double(cut(rule, first), format) == cut(rule, second)
    d, twice = finished(rule, x, first), finished(rule, y, second)
    return Implication(given, same_value(double(d, format), twice, format))


def _commutes(proof: Proof, rule: RdnaSum, x: Operands) -> None:
    sums, proof.theory = [total_of(rule, z) for z in (x, doubled(rule, x))], Theory.LOGIC
    proof.use(_sum_is_doubled, rule, x)
    proof.use(_rounding_is_doubled, rule, *sums)
    proof.use(_result_is_doubled, rule, x, *map(rule.round, sums))


def stated(rule: RdnaSum) -> Statements:
    """What is stated of both rules, where the table of special values has the result's format."""
    if rule.d_format not in _NANS:
        return {}
    return usual(rule) | {
        "error-bound/one-block": _error_is_bounded,
        "scaling/doubling": _commutes,
    }
