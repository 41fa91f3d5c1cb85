"""Rule 9: its definition, and what is stated of it."""

from collections.abc import Iterator, Sequence
from typing import Any

from mmaspec.arithmetic import Operands, Rounding
from mmaspec.arithmetic.agreement import same_value
from mmaspec.arithmetic.complement_sum import (
    ComplementSum,
    complement,
    flush_subnormal,
    is_flushed,
    round_and_flush,
)
from mmaspec.arithmetic.fixed_point import Fixed, as_fixed
from mmaspec.arithmetic.integers import low_bits, maximum, select, total
from mmaspec.arithmetic.numbers import Number, decode, largest_exponent, multiply
from mmaspec.arithmetic.stages import stage
from mmaspec.backends.smtlib import Theory
from mmaspec.formats import F16, F32, Format
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.rules import rdna
from mmaspec_proofs.rules.stating import Refuted, Statements, states, where
from mmaspec_proofs.theorems.candidates import code, lay_out, negate, pair
from mmaspec_proofs.theorems.claims import Arguments
from mmaspec_proofs.theorems.definition import rule_pages
from mmaspec_proofs.theorems.definition.matching import each_alignment, match
from mmaspec_proofs.theorems.definition.notation import (
    Real,
    Term,
    decoded,
    e_max,
    e_min,
    encoded,
    floor,
    infinity,
    is_tiny,
    whole,
)
from mmaspec_proofs.theorems.definitions import as_read, terms_of
from mmaspec_proofs.theorems.enclosures import Enclosure, add_up, align, enclose_sum, point
from mmaspec_proofs.theorems.sign_symmetry import negated, opposite
from mmaspec_proofs.theorems.stage_facts import (
    bounded_by,
    calls_in,
    exponent_is_largest,
    use_well_formed,
    well_formed,
)
from mmaspec_proofs.theorems.tracking import (
    Tracked,
    summed,
    track_sum,
    truncated,
    truncation_tracks,
)


@stage
def without_subnormal(bits: int, format: Format) -> int:
    """The zero of the same sign in place of a subnormal."""
    x = decoded(bits, format)
    return select(is_tiny(x), encoded(x.negative, 0, 0, format), bits)


@stage
def complemented_sum(summands: Sequence[Term], rule: ComplementSum) -> Real:
    """Steps 1 to 3: a term of m units adds m if it has c's sign bit, and else -m - 1."""
    *products, c = summands
    of_c = c.exponent - rule.c_bits
    g = maximum(of_c, *(select(p.absent, of_c, p.exponent - rule.fraction_bits) for p in products))
    counts = (floor(Real(x.significand, x.exponent - x.places), g) for x in summands)
    s = total(
        select(x.negative == c.negative, m, -m - 1) for x, m in zip(summands, counts, strict=True)
    )
    return Real(select(c.negative, -s, s), g)


@stage
def rounded_and_flushed(s: Real, format: Format) -> int:
    """To nearest even with no lower limit on exponents. Then +0 below the normal numbers."""
    w, negative, size = format.fraction_bits, s.count < 0, abs(s.count)
    dividend, lead = size << (w + 1), maximum(size.bit_length() - 1, 0)
    n = whole(dividend >> lead, low_bits(dividend, lead) != 0, negative, Rounding.NEAREST_EVEN)
    exponent = s.unit + lead + select(n == 2 << w, 1, 0)
    field = low_bits(exponent + format.bias, format.exponent_bits)
    normal = encoded(negative, field, low_bits(n, w), format)
    bits = select(exponent > e_max(format), infinity(negative, format), normal)
    return select((size == 0) | (exponent < e_min(format)), 0, bits)


def _summed(terms: Sequence[Number], rule: ComplementSum) -> Fixed:
    return rule.sum_terms(terms)


match(without_subnormal, flush_subnormal)
match(complemented_sum, _summed, each_alignment(_summed), tight=True)
match(rounded_and_flushed, round_and_flush)


@rule_pages.block.register
def _complement_sum(rule: ComplementSum, x: Operands) -> int:
    def flush(bits: int, format: Format) -> int:
        return without_subnormal(bits, format) if format.exponent_bits >= 8 else bits

    a, b = [flush(p, rule.a_format) for p in x.a], [flush(q, rule.b_format) for q in x.b]
    c = flush(x.c, rule.c_format)
    s = complemented_sum(rule_pages.terms(rule, Operands(a, b, c)), rule)
    bits = rdna.rounded_once(s, F16) if rule.d_format == F16 else rounded_and_flushed(s, F32)
    return rdna.result_of(a, b, c, bits, rule)


as_read.register(ComplementSum, ComplementSum.flush)


def _grid(rule: ComplementSum, x: Operands) -> tuple[list[Number], int, int]:
    """The flushed terms, P, and the exponent that they are aligned to."""
    *products, c = terms = terms_of(rule, as_read(rule, x))
    largest = largest_exponent(products, rule.no_product)
    return terms, largest, rule.grid_exponent(largest, c.exponent)


@enclose_sum.register
def _on_the_grid(rule: ComplementSum, x: Operands) -> Enclosure:
    terms, _, exponent = _grid(rule, x)
    return add_up([align(point(as_fixed(term)), exponent, rule.grid_bits) for term in terms])


def _complemented(term: Number, exponent: int, bits: int, c_negative: bool) -> Tracked:
    plain = truncated(term, exponent, bits)
    return Tracked(complement(plain.value, term.negative, c_negative), plain.exact, 1, False)


@Lemma
def complement_tracks(
    term: Number, largest: int, c_negative: bool, exponent: int, bits: int, gap: int
) -> Implication:
    given = well_formed(term) & bounded_by(term, largest) & (largest + gap <= exponent)
    return Implication(given, _complemented(term, exponent, bits, c_negative).holds)


@track_sum.register
def _tracked(rule: ComplementSum, proof: Proof, x: Operands) -> Tracked:
    ((*products, c), largest, exponent), bits = _grid(rule, x), rule.grid_bits
    proof.theory = Theory.LOGIC
    use_well_formed(proof, calls_in(rule, x, decode, multiply))
    proof.use(exponent_is_largest, products, rule.no_product)
    proof.use(rdna.grid_is_above, rule, [largest], c.exponent)
    proof.use(truncation_tracks, c, exponent, bits)
    for p in products:
        proof.use(
            complement_tracks, p, largest, c.negative, exponent, bits, bits - rule.fraction_bits
        )
    parts = [_complemented(p, exponent, bits, c.negative) for p in products]
    return summed(proof, [*parts, truncated(c, exponent, bits)])


@Lemma
def _operand_is_negated(rule: ComplementSum, bits: int, format: Format) -> Implication:
    x, y = (rdna.operand(rule, one, format) for one in (bits, opposite(bits, format)))
    return Implication(True, rdna.alike(x, y, True, 0))


def _are_opposite(s: Fixed, t: Fixed) -> Any:
    return (s.count == -t.count) & (s.exponent == t.exponent)


@Lemma.tight
def _sum_is_negated(rule: ComplementSum, x: Operands) -> Implication:
    return Implication(
        True, _are_opposite(*(rdna.total_of(rule, z) for z in (x, negated(rule, x))))
    )


@_sum_is_negated.proof
def _(proof: Proof, rule: ComplementSum, x: Operands) -> None:
    proof.theory = Theory.LINEAR
    for bits, format in (*((a, rule.a_format) for a in x.a), (x.c, rule.c_format)):
        proof.use(_operand_is_negated, rule, bits, format)
    proof.hide([call.result for z in (x, negated(rule, x)) for call in calls_in(rule, z, decode)])


def _mirrored(rule: ComplementSum, first: int, second: int) -> Any:
    return ((first == 0) & (second == 0)) | (first ^ second == rule.rounded_format.sign_bit)


@Lemma
def _rounding_is_negated(rule: ComplementSum, s: Fixed, t: Fixed) -> Implication:
    return Implication(_are_opposite(s, t), _mirrored(rule, rule.round(s), rule.round(t)))


@Lemma
def _result_is_negated(rule: ComplementSum, x: Operands, first: int, second: int) -> Implication:
    d, other = rdna.finished(rule, x, first), rdna.finished(rule, negated(rule, x), second)
    same = same_value(opposite(d, rule.d_format), other, rule.d_format)
    return Implication(_mirrored(rule, first, second), same)


def _symmetric(proof: Proof, rule: ComplementSum, x: Operands) -> None:
    sums, proof.theory = [rdna.total_of(rule, z) for z in (x, negated(rule, x))], Theory.LOGIC
    proof.use(_sum_is_negated, rule, x)
    proof.use(_rounding_is_negated, rule, *sums)
    proof.use(_result_is_negated, rule, x, *map(rule.round, sums))


def _one_less_one(rule: ComplementSum) -> Iterator[Arguments]:
    """1·1 + 0·0 - 1, with either zero. It is two units, or one, and not 0."""
    for zero in (0, rule.a_format.sign_bit):
        products = {0: pair(rule, 0), 1: (zero, 0)}
        yield (lay_out(rule, rule.block_size, products, code(rule.c_format, 0, -1.0)),)


def _c_changes_sign(rule: ComplementSum) -> Iterator[Arguments]:
    """Of two products that cancel, the one that opposes c gains a unit."""
    products, tiny = {0: pair(rule, 0), 1: pair(rule, 0, -1.0)}, 1 << rule.c_format.fraction_bits
    yield lay_out(rule, rule.block_size, products, negate(tiny, rule.c_format)), tiny
    yield lay_out(rule, rule.block_size, products, rule.c_format.sign_bit), 0


def _a_zero_changes_sign(rule: ComplementSum) -> Iterator[Arguments]:
    x = lay_out(rule, rule.block_size, {1: pair(rule, 0)}, code(rule.c_format, 0, -1.0))
    yield x, rule.a_format.sign_bit, 0


def _subnormal_c(rule: ComplementSum) -> Iterator[Arguments]:
    yield (1,)


@states(ComplementSum)
def complement_sum(rule: ComplementSum) -> Statements:
    return (shared := rdna.stated(rule)) and shared | {
        "ieee-rounding/rounding": where(not is_flushed(rule.d_format)),
        "block-order/any-order": where(rule.block_size > 1),
        "lossless/aligned": Refuted(_one_less_one),
        "sign-symmetry/negation": _symmetric,
        "monotonic/in-c": Refuted(_c_changes_sign),
        "monotonic/in-a-product": Refuted(_a_zero_changes_sign),
        "zero-padding/any-zero": Refuted(_one_less_one),
        "zero-padding/shorter-block": where(rule.block_size % 2 == 0, Refuted(_one_less_one)),
        "zero-padding/empty-block": not is_flushed(rule.c_format) or Refuted(_subnormal_c),
    }
