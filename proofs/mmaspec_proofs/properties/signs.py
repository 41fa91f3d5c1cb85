"""Rules 1 and 2: products of one sign never move the result the other way from c."""

from typing import Any

from mmaspec.arithmetic import AlignedSum, Operands
from mmaspec.arithmetic.fixed_point import Fixed, add, truncate
from mmaspec.arithmetic.integers import all_, maximum, not_, select
from mmaspec.arithmetic.numbers import (
    Number,
    Special,
    decode,
    find_special,
    largest_exponent,
    multiply,
)
from mmaspec.backends.smtlib import Theory
from mmaspec.formats import Format
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.properties.values import Float
from mmaspec_proofs.theorems.definitions import finite, implies, result, terms_of
from mmaspec_proofs.theorems.stage_facts import Ending, calls_in, exponent_is_largest, same_special


def _has_sign(term: Number, sign: int) -> Any:
    return finite(term) & (term.zero | (term.negative == (sign < 0)))


def products_have_sign(rule: AlignedSum, x: Operands, sign: int) -> Any:
    """Each product is finite, and is zero or has this sign, which is 1 or -1."""
    return all_(_has_sign(term, sign) for term in terms_of(rule, x)[:-1])


def _passes(d: Float, c: Float, sign: int) -> Any:
    return c.is_nan | (d >= c if sign > 0 else d <= c)


@Lemma.tight
def moves_with_its_products(rule: AlignedSum, x: Operands, sign: int) -> Implication:
    d, c = Float(result(rule, x), rule.d_format), Float(x.c, rule.c_format)
    return Implication(products_have_sign(rule, x, sign), _passes(d, c, sign))


def _zero_is_flagged(x: Number) -> Any:
    return implies(finite(x), x.zero == (x.significand == 0))


@Lemma
def _decoding_flags_zero(bits: int, format: Format) -> Implication:
    return Implication(True, _zero_is_flagged(decode(bits, format)))


@Lemma
def _multiplying_flags_zero(x: Number, y: Number) -> Implication:
    return Implication(_zero_is_flagged(x) & _zero_is_flagged(y), _zero_is_flagged(multiply(x, y)))


@Lemma
def _aligning_keeps_the_sign(term: Number, exponent: int, bits: int, sign: int) -> Implication:
    """A term that sets the exponent is worth a unit at least, which makes up for what c loses."""
    least = select(not_(term.zero) & (term.exponent == exponent), 1, 0)
    given = _has_sign(term, sign) & _zero_is_flagged(term)
    return Implication(given, truncate(term, exponent, bits).count * sign >= least)


@Lemma
def _ending_passes_c(
    total: Fixed, special: Special, c: int, format: Format, floor: int, ending: Ending, sign: int
) -> Implication:
    term = decode(c, format)
    own = maximum(floor, select(term.zero, floor, term.exponent))
    rest = total.count - truncate(term, total.exponent, total.fraction_bits).count
    given = (total.exponent >= own) & (rest * sign >= select(total.exponent > own, 1, 0))
    d = Float(ending.result(total, special), ending.format)
    given &= same_special(special, find_special([term]))
    return Implication(given, _passes(d, Float(c, format), sign))


@moves_with_its_products.proof
def _(proof: Proof, rule: AlignedSum, x: Operands, sign: int) -> None:
    terms, bits, floor = terms_of(rule, x), rule.fraction_bits, rule.exponent_floor
    exponent = largest_exponent(terms, floor)
    aligned = [truncate(term, exponent, bits) for term in terms]
    for call in calls_in(rule, x, decode, multiply):
        lemma = _decoding_flags_zero if call.stage is decode else _multiplying_flags_zero
        proof.use(lemma, *call.arguments)
        proof.hide(call.result)
    proof.use(exponent_is_largest, terms, floor)
    for term in terms[:-1]:
        proof.use(_aligning_keeps_the_sign, term, exponent, bits, sign)
    how = x.c, rule.c_format, floor, Ending.of(rule), sign
    proof.use(_ending_passes_c, add(aligned), find_special(terms), *how)
    d, c = Float(result(rule, x), rule.d_format), Float(x.c, rule.c_format)
    proof.hide(exponent, aligned, _passes(d, c, sign))
    proof.theory = Theory.LINEAR
