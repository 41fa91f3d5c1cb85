"""Decoding and rounding agree with SMT-LIB's theory of IEEE 754."""

from dataclasses import replace
from typing import Any

from mmaspec.arithmetic import Arithmetic, Operands, Rounding
from mmaspec.arithmetic.fixed_point import as_fixed
from mmaspec.arithmetic.integers import all_
from mmaspec.arithmetic.numbers import decode
from mmaspec.arithmetic.rounding import round_to_format
from mmaspec.backends.smtlib import Theory
from mmaspec.formats import Format, Specials
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems import float_theory
from mmaspec_proofs.theorems.claims import Claim, Theorem
from mmaspec_proofs.theorems.definitions import finite, implies, is_ieee_rounding
from mmaspec_proofs.theorems.float_theory import FloatTerm, holds
from mmaspec_proofs.theorems.stage_facts import calls_in, rounding_is_ieee


def _special_codes(bits: int, format: Format) -> tuple[Any, Any]:
    """Whether a code is NaN, and whether it is infinite."""
    if format.specials is Specials.IEEE:
        x = float_theory.from_bits(bits, format)
        return holds("fp.isNaN", x), holds("fp.isInfinite", x)
    if format.specials is Specials.ALL_ONES_NAN:
        return (bits & format.all_ones) == format.all_ones, False
    return format.specials is Specials.NEGATIVE_ZERO_NAN and bits == format.sign_bit, False


@Lemma
def code_is_decoded(bits: int, format: Format) -> Implication:
    """The code's fields, copied into an IEEE format with room to spare, have its value.

    That format has its own bias, so the two values differ by a fixed power of two.
    """
    exponent_bits, fraction_bits = format.exponent_bits + 1, format.fraction_bits + 2
    magnitude = ((bits & format.all_ones) >> format.padding_bits) + (not format.subnormals)
    sign = (bits & format.sign_bit) >> (format.width - 1)
    fields = (sign, 1, magnitude >> format.fraction_bits, exponent_bits)
    copy = FloatTerm("(fp {} {} {})", (*fields, magnitude << 2, fraction_bits))
    rebias = format.bias + (not format.subnormals) - ((1 << format.exponent_bits) - 1)

    number, (nan, infinite) = decode(bits, format), _special_codes(bits, format)
    ours = float_theory.from_fixed(replace(as_fixed(number), exponent=number.exponent + rebias))
    wide = (15, 60, Rounding.TOWARD_ZERO)
    equal = holds("=", float_theory.convert(copy, *wide), float_theory.convert(ours, *wide))
    zero = holds("fp.isZero", copy)
    value = (number.zero == zero) & ((number.significand == 0) == zero) & (zero | equal)
    classes = (number.nan == nan) & (number.infinite == infinite) & (number.negative == sign)
    return Implication(True, classes & implies(finite(number), value))


def _one_code_of_each(rule: Arithmetic, x: Operands) -> list[tuple[int, Format]]:
    codes: dict[Format, Any] = {}
    for call in calls_in(rule, x, decode):
        codes.setdefault(call.arguments[1], call.arguments)
    return list(codes.values())


@Lemma
def decoding(rule: Arithmetic, x: Operands) -> Implication:
    decoded = _one_code_of_each(rule, x)
    return Implication(True, all_(code_is_decoded.statement(*code).holds for code in decoded))


@decoding.proof
def _(proof: Proof, rule: Arithmetic, x: Operands) -> None:
    proof.theory = Theory.LOGIC
    for code in _one_code_of_each(rule, x):
        proof.use(code_is_decoded, *code)


@Lemma
def roundings(rule: Arithmetic, x: Operands) -> Implication:
    calls = calls_in(rule, x, round_to_format)
    return Implication(True, all_(is_ieee_rounding(call.result, *call.arguments) for call in calls))


@roundings.proof
def _(proof: Proof, rule: Arithmetic, x: Operands) -> None:
    proof.theory = Theory.LOGIC
    for call in calls_in(rule, x, round_to_format):
        proof.use(rounding_is_ieee, *call.arguments)


IEEE_ROUNDING = Theorem(
    "ieee-rounding",
    "Decoding and rounding are IEEE 754's",
    (
        Claim(
            name="decoding",
            statement="Every code of every format that a block reads is decoded to the value, "
            "sign and class that SMT-LIB's theory gives its fields. In a format without IEEE "
            "754's special values, the NaN codes are those that the format lists.",
            lemma=decoding,
        ),
        Claim(
            name="rounding",
            statement="Every rounding to a format in a block gives the bits that SMT-LIB's to_fp "
            "gives for the same value, direction and precision, and +0 for 0. The exception: "
            "toward zero (or up or down), a magnitude beyond the largest binade becomes infinite. "
            "Rule 10's cut from f32 to bf16 does not count as a rounding.",
            lemma=roundings,
        ),
    ),
)
