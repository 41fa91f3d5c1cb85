"""Zero products change nothing."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import Any

from mmaspec.arithmetic import (
    AlignedSum,
    Arithmetic,
    ExactSum,
    FlooredSum,
    FmaChain,
    Operands,
    PairwiseSum,
    Rounding,
    WidenedHalves,
)
from mmaspec.arithmetic.agreement import same_value
from mmaspec.arithmetic.compiled import widen
from mmaspec.arithmetic.fixed_point import Fixed, add, spread
from mmaspec.arithmetic.integers import all_, not_, select
from mmaspec.arithmetic.numbers import Number, decode, multiply
from mmaspec.arithmetic.pairwise_sum import flush_input
from mmaspec.arithmetic.rounding import round_to_format
from mmaspec.backends.smtlib import Theory
from mmaspec.backends.symbolic import any_code, bounds
from mmaspec.formats import F16, Format
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.candidates import code, lay_out
from mmaspec_proofs.theorems.claims import Arguments, Claim, Theorem
from mmaspec_proofs.theorems.definitions import finite, implies, last_rounding, result
from mmaspec_proofs.theorems.paired_runs import relate_runs
from mmaspec_proofs.theorems.relations import SAME
from mmaspec_proofs.theorems.stage_facts import calls_in, unsigned_rounding


def _cleared(a: int, b: int, a_format: Format, b_format: Format) -> tuple[int, int]:
    """+0 and +0 in place of a zero and a finite number."""
    x, y = decode(a, a_format), decode(b, b_format)
    zero = (x.zero | y.zero) & finite(x, y)
    return select(zero, 0, a), select(zero, 0, b)


def all_cleared(rule: Arithmetic, x: Operands) -> Operands:
    """The operands, with +0 × +0 for every product that is zero."""
    pairs = [_cleared(a, b, rule.a_format, rule.b_format) for a, b in zip(x.a, x.b, strict=True)]
    return replace(x, a=[a for a, _ in pairs], b=[b for _, b in pairs])


def _factor(kind: type[Arithmetic], bits: int, format: Format) -> Number:
    """An operand as the rule's multiplier gets it."""
    if kind is WidenedHalves:
        return decode(widen(bits, format), F16)
    return decode(flush_input(bits, format) if kind is PairwiseSum else bits, format)


def _factors(kind: type[Arithmetic], a: int, b: int, *formats: Format) -> list[list[Number]]:
    runs = ((a, b), _cleared(a, b, *formats))
    return [[_factor(kind, *one) for one in zip(run, formats, strict=True)] for run in runs]


@Lemma
def product_is_unchanged(kind: type[Arithmetic], a: int, b: int, *formats: Format) -> Implication:
    first, second = _factors(kind, a, b, *formats)
    return Implication(True, SAME.numbers(multiply(*first), multiply(*second)))


@product_is_unchanged.proof
def _(proof: Proof, kind: type[Arithmetic], a: int, b: int, *formats: Format) -> None:
    (x, y), (p, q) = _factors(kind, a, b, *formats)
    equal = x.significand * y.significand == p.significand * q.significand
    proof.theory = Theory.LINEAR
    proof.have(implies((x.significand == p.significand) & (y.significand == q.significand), equal))
    proof.theory = Theory.BITS


@Lemma
def same_is_same_value(x: int, y: int, format: Format) -> Implication:
    return Implication(SAME.codes(x, y, format), same_value(x, y, format))


@Lemma
def any_zero_will_do(rule: Arithmetic, x: Operands) -> Implication:
    first, second = result(rule, x), result(rule, all_cleared(rule, x))
    return Implication(True, same_value(first, second, rule.d_format))


@any_zero_will_do.proof
def _(proof: Proof, rule: Arithmetic, x: Operands) -> None:
    y = all_cleared(rule, x)
    kind = type(rule) if isinstance(rule, WidenedHalves | PairwiseSum) else Arithmetic
    for a, b in zip(x.a, x.b, strict=True):
        proof.use(product_is_unchanged, kind, a, b, rule.a_format, rule.b_format)
    relate_runs(proof, SAME, rule, x, y)
    proof.use(same_is_same_value, result(rule, x), result(rule, y), rule.d_format)


def _short_and_padded(rule: Arithmetic, x: Operands) -> tuple[Arithmetic, Operands, Operands]:
    half = rule.block_size // 2
    a, b, zeros = x.a[:half], x.b[:half], [0] * half
    padded = replace(x, a=[*a, *zeros], b=[*b, *zeros])
    return replace(rule, block_size=half), replace(x, a=a, b=b), padded


@Lemma
def padding_is_free(rule: Arithmetic, x: Operands) -> Implication:
    short, unpadded, padded = _short_and_padded(rule, x)
    first, second = result(rule, padded), short.dot(unpadded.a, unpadded.b, x.c)
    return Implication(True, same_value(first, second, rule.d_format))


def _survives(rule: Any, c: int) -> Any:
    """c is not NaN, and has no bit that the rule drops from a c that stands alone."""
    number, format = decode(c, rule.c_format), rule.c_format
    kept = min(last_rounding(rule)[2], getattr(rule, "fraction_bits", format.fraction_bits))
    fits = (c & ((1 << (format.fraction_bits - kept)) - 1)) == 0
    normal = number.zero | (number.significand >> format.fraction_bits != 0)
    return all_([not_(number.nan), fits, normal if isinstance(rule, PairwiseSum) else True])


@Lemma
def c_comes_back(rule: Arithmetic, c: int) -> Implication:
    bits = result(rule, lay_out(rule, rule.block_size, {}, c))
    return Implication(_survives(rule, c), same_value(bits, c, rule.d_format))


def _alone(c: Number, fraction_bits: int) -> Fixed:
    """The exact sum of c's magnitude and of zero products, which have so many fraction bits."""
    return add([Fixed(0, 0, fraction_bits), spread(replace(c, negative=False))])


@Lemma.tight
def magnitude_comes_back(c: Number, fraction_bits: int, format: Format) -> Implication:
    one, places = 1 << c.fraction_bits, c.exponent - c.min_exponent
    given = ((c.significand >= one) | (places == 0)) & (c.exponent <= format.max_exponent)
    bits = round_to_format(_alone(c, fraction_bits), format, Rounding.NEAREST_EVEN, c.fraction_bits)
    return Implication(given, bits == (places * one + c.significand) << format.padding_bits)


@magnitude_comes_back.proof
def _(proof: Proof, c: Number, *_: Any) -> None:
    proof.split(c.significand, [1 << c.fraction_bits])
    if bounds(c.significand)[0]:
        proof.split(c.exponent, range(c.min_exponent, bounds(c.exponent)[1], 16))
    else:
        proof.split(c.exponent, [c.min_exponent + 1])


@c_comes_back.proof
def _(proof: Proof, rule: Arithmetic, c: int) -> None:
    format, number = rule.c_format, decode(c, rule.c_format)
    if isinstance(rule, ExactSum | FmaChain) and last_rounding(rule)[1] is Rounding.NEAREST_EVEN:
        (call,) = calls_in(rule, lay_out(rule, rule.block_size, {}, c), round_to_format)
        exact, *how = call.arguments
        sizes = [unsigned_rounding(x, *how) for x in (exact, _alone(number, exact.fraction_bits))]
        negative = exact.count < 0
        proof.use(magnitude_comes_back, number, exact.fraction_bits, format)
        proof.theory = Theory.LINEAR
        proof.have(sizes[0] == sizes[1])
        proof.have(implies(sizes[0] != 0, negative == number.negative))
        proof.hide(sizes, negative)
        proof.theory = Theory.BITS
    elif not isinstance(rule, AlignedSum | FlooredSum):
        proof.split(c, range(0, 1 << format.width, 1 << (format.width - 5)))


def _one(rule: Arithmetic, random: Random) -> Iterator[Arguments]:
    yield (code(rule.c_format, 0),)


ZERO_PADDING = Theorem(
    "zero-padding",
    "Zero products change nothing in a block",
    (
        Claim(
            name="any-zero",
            statement="For all operands, putting +0 × +0 in place of every product of a zero and "
            "a finite number leaves the result as it is, the sign of a zero and a NaN's bits "
            "aside.",
            lemma=any_zero_will_do,
        ),
        Claim(
            name="shorter-block",
            statement="For all operands, a block whose second half is +0 × +0 gives what the same "
            "rule gives with blocks half as long, the sign of a zero aside.",
            lemma=padding_is_free,
        ),
        Claim(
            name="empty-block",
            statement="A block of +0 × +0 alone, with scales of 1, returns c, the sign of a zero "
            "aside. Conditions: c is not NaN; where a term or the result keeps fewer fraction bits "
            "than c has, as at 13 bits, c's others are zero; in rule 6, c is not subnormal.",
            lemma=c_comes_back,
            inputs=lambda rule: (any_code("c", rule.c_format),),
            candidates=_one,
        ),
    ),
)
