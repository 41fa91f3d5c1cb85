"""Rule 14: its definition, its error bound, and what is stated of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from mmaspec.arithmetic import Operands, Rounding
from mmaspec.arithmetic.fixed_point import Fixed, add, as_fixed
from mmaspec.arithmetic.integers import low_bits, maximum, select, total
from mmaspec.arithmetic.numbers import (
    Number,
    Special,
    apply_special,
    decode,
    find_special,
    largest_exponent,
    multiply,
)
from mmaspec.arithmetic.pairwise_sum import flush_result
from mmaspec.arithmetic.rounding import make_zero_positive
from mmaspec.arithmetic.stages import stage
from mmaspec.arithmetic.tailored_sum import TailoredSum, largest_result, round_term, saturate
from mmaspec.backends.smtlib import Theory
from mmaspec.formats import Format
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.rules.pairwise_sum import flushed, flushed_input
from mmaspec_proofs.rules.stating import Statements, defined, states
from mmaspec_proofs.theorems.definition import rule_pages
from mmaspec_proofs.theorems.definition.matching import match
from mmaspec_proofs.theorems.definition.notation import (
    Real,
    Term,
    decoded,
    e_max,
    encoded,
    largest,
    rounded,
    truncated_sum,
    unless_special,
    whole,
    without_minus_zero,
)
from mmaspec_proofs.theorems.definition.reading import read
from mmaspec_proofs.theorems.definitions import as_read, finite, last_rounding, terms_of
from mmaspec_proofs.theorems.enclosures import Enclosure, align, aligned_sum, enclose_sum, point
from mmaspec_proofs.theorems.error_bound import Bound, bound_by_an_ending, bound_of, is_covered
from mmaspec_proofs.theorems.stage_facts import (
    Ending,
    bounded_by,
    calls_in,
    exponent_is_largest,
    use_well_formed,
    well_formed,
)
from mmaspec_proofs.theorems.tracking import Tracked, summed, track_sum

# The definition


def to_multiple(x: Term, e: int, f: int, rounding: Rounding) -> int:
    """How many times 2**(e - f) goes into x, rounded. Only a zero has an exponent above e."""
    dividend, places = x.significand << (f + 1), maximum(e - x.exponent + x.places, 0)
    size = whole(dividend >> places, low_bits(dividend, places) != 0, x.negative, rounding)
    return select(x.negative, -size, size)


@stage
def rounded_sum(summands: Sequence[Term], e_0: int, f: int, rounding: Rounding) -> Real:
    """The sum of the terms, each rounded to a multiple of 2**(E - F)."""
    e = largest(summands, e_0)
    return Real(total(to_multiple(x, e, f, rounding) for x in summands), e - f)


@stage
def saturated(bits: int, format: Format, kept: int) -> int:
    """±(2 - 2**-kept) · 2**e_max in place of an infinity."""
    x, ones = decoded(bits, format), (1 << kept) - 1 << (format.fraction_bits - kept)
    return select(x.infinite, encoded(x.negative, e_max(format) + format.bias, ones, format), bits)


@rule_pages.terms.register
def _flushed_terms(rule: TailoredSum, x: Operands) -> list[Term]:
    a, b = x.a, x.b
    if rule.flush_operands:
        a = [flushed_input(bits, rule.a_format) for bits in a]
        b = [flushed_input(bits, rule.b_format) for bits in b]
    c = flushed_input(x.c, rule.c_format) if rule.flush_c else x.c
    return rule_pages.products_and_c(rule, Operands(a, b, c))


@rule_pages.block.register
def _tailored_sum(rule: TailoredSum, x: Operands) -> int:
    summands, d = rule_pages.terms(rule, x), rule.d_format
    if rule.term_rounding is Rounding.TOWARD_ZERO:
        s = truncated_sum(summands, rule.exponent_floor, rule.fraction_bits)
    else:
        s = rounded_sum(summands, rule.exponent_floor, rule.fraction_bits, rule.term_rounding)
    bits = rounded(s, d, rule.rounding, rule.result_bits)
    bits = saturated(bits, d, rule.result_bits) if rule.saturate else bits
    bits = without_minus_zero(flushed(bits, d) if rule.flush_result else bits, d)
    return unless_special(summands, bits, d, (1 << d.exponent_bits + d.fraction_bits) - 1)


def _rounded_sum(terms: Sequence[Number], floor: int, bits: int, rounding: Rounding) -> Fixed:
    exponent = largest_exponent(terms, floor)
    return add([round_term(term, exponent, bits, rounding) for term in terms])


@Lemma
def aligning_is_rounding(term: Number, exponent: int, bits: int, rounding: Rounding) -> Implication:
    ours = round_term(term, exponent, bits, rounding).count
    given = well_formed(term) & bounded_by(term, exponent)
    return Implication(given, ours == to_multiple(read(term), exponent, bits, rounding))


def _term_by_term(
    proof: Proof, terms: Sequence[Number], floor: int, bits: int, rounding: Rounding
) -> None:
    exponent, proof.theory = largest_exponent(terms, floor), Theory.LINEAR
    proof.use(exponent_is_largest, terms, floor)
    proof.hide(exponent)
    for term in terms:
        proof.use(aligning_is_rounding, term, exponent, bits, rounding)
        proof.hide(round_term(term, exponent, bits, rounding).count)
        proof.hide(to_multiple(read(term), exponent, bits, rounding))


match(rounded_sum, _rounded_sum, _term_by_term)
match(saturated, saturate)


# The error's bound


@as_read.register
def _as_flushed(rule: TailoredSum, x: Operands) -> Operands:
    return rule.flushed(x)


@enclose_sum.register
def _all_at_once(rule: TailoredSum, x: Operands) -> Enclosure:
    return aligned_sum(terms_of(rule, x), rule.exponent_floor, rule.fraction_bits)


@bound_of.register
def _bound(rule: TailoredSum) -> Bound:
    d, kept = rule.d_format, rule.result_bits
    ulps = Fraction(rule.rounding.half_places_lost << (d.fraction_bits - kept), 2)
    provisos = {
        "from the sum of the flushed operands": rule.flush_operands or rule.flush_c,
        f"and 2^{d.min_exponent} more if the result is zero": rule.flush_result,
        "unless the result has the largest finite magnitude": rule.saturate,
    }
    return Bound(
        rule.block_size + 1,
        rule.fraction_bits,
        ulps,
        flushed=rule.flush_result << d.fraction_bits,
        saturated=largest_result(d, kept) if rule.saturate else None,
        provisos=tuple(words for words, applies in provisos.items() if applies),
    )


def _aligned(rule: TailoredSum, term: Number, exponent: int) -> Tracked:
    exact = align(point(as_fixed(term)), exponent, rule.fraction_bits)
    return Tracked(rule.align(term, exponent), exact, 1)


@Lemma
def _aligning_tracks(rule: TailoredSum, term: Number, exponent: int) -> Implication:
    given = well_formed(term) & bounded_by(term, exponent)
    return Implication(given, _aligned(rule, term, exponent).holds)


@track_sum.register
def _tracked(rule: TailoredSum, proof: Proof, x: Operands) -> Tracked:
    terms, proof.theory = terms_of(rule, x), Theory.LOGIC
    use_well_formed(proof, calls_in(rule, x, decode, multiply))
    proof.use(exponent_is_largest, terms, rule.exponent_floor)
    exponent = largest_exponent(terms, rule.exponent_floor)
    for term in terms:
        proof.use(_aligning_tracks, rule, term, exponent)
    return summed(proof, [_aligned(rule, term, exponent) for term in terms])


@dataclass(frozen=True)
class _Flushing(Ending):
    def round(self, total: Fixed) -> int:
        return flush_result(super().round(total), self.format)


@Lemma
def _saturation_is_aside(rule: TailoredSum, s: Fixed, special: Special) -> Implication:
    """A result that the bound covers is what the sum gives without saturation."""
    format = rule.d_format
    ours, plain = (
        make_zero_positive(one.round(s), format) for one in (rule, replace(rule, saturate=False))
    )
    bits = apply_special(special, ours, format, format.all_ones)
    return Implication(is_covered(rule, bits), (bits == plain) & finite(decode(bits, format)))


def _error_is_bounded(proof: Proof, rule: TailoredSum, x: Operands) -> None:
    terms, kind = terms_of(rule, x), _Flushing if rule.flush_result else Ending
    proof.use(_saturation_is_aside, rule, rule.total(terms), find_special(terms))
    bound_by_an_ending(proof, rule, x, kind(*last_rounding(rule), rule.d_format.all_ones))


@states(TailoredSum)
def tailored_sum(rule: TailoredSum) -> Statements:
    return defined(rule) | {
        "definition/instruction": True,
        "definition/terms": True,
        "ieee-rounding/decoding": True,
        "ieee-rounding/rounding": True,
        "error-bound/one-block": _error_is_bounded,
    }
