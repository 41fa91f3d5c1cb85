"""Negating a and c negates the result."""

from dataclasses import replace

from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec.arithmetic.agreement import same_value
from mmaspec.arithmetic.integers import select
from mmaspec.arithmetic.numbers import decode
from mmaspec.formats import Format, Specials
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.claims import Claim, Theorem
from mmaspec_proofs.theorems.definitions import result
from mmaspec_proofs.theorems.paired_runs import relate_runs
from mmaspec_proofs.theorems.relations import NEGATED


def opposite(bits: int, format: Format) -> int:
    """The code with the other sign. A format with one zero keeps that zero, and its NaN."""
    if format.specials is Specials.NEGATIVE_ZERO_NAN:
        return select((bits & format.all_ones) == 0, bits, bits ^ format.sign_bit)
    return bits ^ format.sign_bit


def negated(rule: Arithmetic, x: Operands) -> Operands:
    """The operands of the second run."""
    return replace(x, a=[opposite(a, rule.a_format) for a in x.a], c=opposite(x.c, rule.c_format))


@Lemma
def opposite_is_negated(bits: int, format: Format) -> Implication:
    return Implication(True, NEGATED.codes(bits, opposite(bits, format), format))


@Lemma
def negated_is_opposite(x: int, y: int, format: Format) -> Implication:
    related = NEGATED.numbers(decode(x, format), decode(y, format))
    return Implication(related, same_value(opposite(x, format), y, format))


@Lemma
def symmetric(rule: Arithmetic, x: Operands) -> Implication:
    first, second = result(rule, x), result(rule, negated(rule, x))
    return Implication(True, same_value(opposite(first, rule.d_format), second, rule.d_format))


@symmetric.proof
def _(proof: Proof, rule: Arithmetic, x: Operands) -> None:
    y = negated(rule, x)
    for a in x.a:
        proof.use(opposite_is_negated, a, rule.a_format)
    proof.use(opposite_is_negated, x.c, rule.c_format)
    relate_runs(proof, NEGATED, rule, x, y)
    proof.use(negated_is_opposite, result(rule, x), result(rule, y), rule.d_format)


SIGN_SYMMETRY = Theorem(
    "sign-symmetry",
    "Negating a and c negates a block's result",
    (
        Claim(
            name="negation",
            statement="For all operands, negating every a and c negates the result, bit for bit; "
            "or else both results are zero, or both are NaN.",
            lemma=symmetric,
        ),
    ),
)
