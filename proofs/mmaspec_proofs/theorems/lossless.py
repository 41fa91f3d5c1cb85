"""Where no stage before the last drops a bit, a block is the rounded exact sum."""

from collections.abc import Sequence
from typing import Any

from mmaspec.arithmetic import Arithmetic, Operands, PairwiseSum
from mmaspec.arithmetic.fixed_point import Fixed
from mmaspec.arithmetic.floored_sum import normalise_down
from mmaspec.arithmetic.ieee import ieee_sum
from mmaspec.arithmetic.integers import total
from mmaspec.arithmetic.numbers import Number, apply_special, decode
from mmaspec.arithmetic.pairwise_sum import (
    flush_input,
    flush_result,
    flushing_add,
    flushing_multiply,
)
from mmaspec.arithmetic.rounding import round_to_format
from mmaspec.backends.smtlib import Theory
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.claims import Claim, Theorem, block_of_ones
from mmaspec_proofs.theorems.correctly_rounded import sum_is_rounded_once
from mmaspec_proofs.theorems.definitions import (
    as_read,
    exact_sum,
    exact_terms,
    finite,
    is_ieee_rounding,
    is_rounded,
    last_rounding,
    rank,
    result,
    terms_of,
)
from mmaspec_proofs.theorems.enclosures import enclose_sum
from mmaspec_proofs.theorems.stage_facts import (
    calls_in,
    decoded_is_well_formed,
    result_is_the_rounding,
    rounding_is_a_function,
    rounding_is_ieee,
)
from mmaspec_proofs.theorems.tracking import track_sum


def _as_point(rule: Arithmetic, x: Operands) -> tuple[Any, Fixed]:
    """Whether the exact sum's enclosure is a single point, and that point."""
    exact = enclose_sum(rule, x)
    return exact.low == exact.high, Fixed(exact.low, exact.exponent, exact.fraction_bits)


@Lemma
def aligned_is_exact(rule: Arithmetic, x: Operands) -> Implication:
    given, exact = _as_point(rule, x)
    given &= finite(*terms_of(rule, x))
    for call in calls_in(rule, x, normalise_down):
        given &= call.result.count == call.arguments[0].count
    rounded = is_rounded(result(rule, x), exact, *last_rounding(rule))
    return Implication(given, enclose_sum(rule, x).valid & rounded)


@Lemma
def _equality_is_transitive(x: Fixed, y: Fixed, z: Fixed) -> Implication:
    return Implication((x.count == y.count) & (y.count == z.count), x.count == z.count)


@aligned_is_exact.proof
def _(proof: Proof, rule: Arithmetic, x: Operands) -> None:
    tracked, exact, how = (
        track_sum(rule, proof, x).value,
        _as_point(rule, x)[1],
        last_rounding(rule),
    )
    *roundings, ending = calls_in(rule, x, round_to_format, apply_special)
    (special, _, format, nan), rounded = ending.arguments, round_to_format(exact, *how)
    proof.use(rounding_is_ieee, exact, *how)
    for rounding in roundings:
        proof.use(_equality_is_transitive, rounding.arguments[0], tracked, exact)
        proof.use(rounding_is_a_function, rounding.arguments[0], exact, *how)
        proof.use(result_is_the_rounding, special, rounding.result, rounded, format, nan)


def _equal(first: Sequence[Number], second: Sequence[Number]) -> Any:
    x, y = exact_sum(first), exact_sum(second)
    bits = max(x.fraction_bits, y.fraction_bits)
    return x.count << (bits - x.fraction_bits) == y.count << (bits - y.fraction_bits)


@Lemma
def tree_is_exact(rule: PairwiseSum, x: Operands) -> Implication:
    """The last addition's two operands add up to the exact sum, and it rounds their sum once."""
    *steps, last = calls_in(rule, x, flushing_multiply, flushing_add)
    terms, addends, format = exact_terms(rule, as_read(rule, x)), last.arguments[:2], rule.d_format
    given = finite(*terms)
    for step in steps:
        kept = decode(step.result, format)
        given &= finite(kept) & _equal([kept], step.arguments[:-2])
    unflushed = ieee_sum(addends, format, rule.rounding)
    rounded = is_rounded(unflushed, exact_sum(addends), *last_rounding(rule))
    flushed = result(rule, x) == flush_result(unflushed, format)
    return Implication(given, _equal(addends, terms) & rounded & flushed)


@tree_is_exact.proof
def _(proof: Proof, rule: PairwiseSum, x: Operands) -> None:
    *steps, last = calls_in(rule, x, flushing_multiply, flushing_add)
    addends, how = last.arguments[:2], last_rounding(rule)
    proof.use(decoded_is_well_formed, steps[-1].result, rule.d_format)
    proof.use(decoded_is_well_formed, flush_input(x.c, rule.c_format), rule.c_format)
    proof.use(sum_is_rounded_once, addends, *how[:2])
    rounded = round_to_format(exact_sum(addends), *how)
    proof.hide(is_ieee_rounding(rounded, exact_sum(addends), *how), rounded)
    proof.hide(ieee_sum(addends, *how[:2]), exact_terms(rule, as_read(rule, x)))
    proof.hide([decode(step.result, rule.d_format) for step in steps])
    proof.theory = Theory.LINEAR


@Lemma
def integers_are_exact(rule: Arithmetic, x: Operands) -> Implication:
    pairs = [
        (rank(a, rule.a_format), rank(b, rule.b_format)) for a, b in zip(x.a, x.b, strict=True)
    ]
    exact = total([*(a * b for a, b in pairs), rank(x.c, rule.c_format)])
    fits = (exact >= -rule.d_format.sign_bit) & (exact <= rule.d_format.largest)
    return Implication(fits, rank(result(rule, x), rule.d_format) == exact)


LOSSLESS = Theorem(
    "lossless",
    "With no bit dropped early, a block is the rounded exact sum",
    (
        Claim(
            name="aligned",
            statement="If every term is finite and no alignment (nor, in rules 7 and 11, the "
            "rounding down of the total) drops a bit, then the result is the exact sum as "
            "SMT-LIB's to_fp rounds it, in the rule's direction and to the bits that the result "
            "keeps. The sign of a zero aside; and toward zero, a magnitude beyond the largest "
            "binade is infinite.",
            lemma=aligned_is_exact,
            candidates=block_of_ones,
        ),
        Claim(
            name="pairwise",
            statement="If the operands are finite, and every multiplication and every addition "
            "but the last is exact and not flushed, then the result is the exact sum of the "
            "flushed operands' products and c, rounded once and then flushed.",
            lemma=tree_is_exact,
            candidates=block_of_ones,
        ),
        Claim(
            name="integers",
            statement="If the exact sum of c and the products of integers is within the result's "
            "range, then it is the result.",
            lemma=integers_are_exact,
        ),
    ),
)
