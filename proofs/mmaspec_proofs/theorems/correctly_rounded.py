"""Whether a block is its exact sum, rounded once."""

from collections.abc import Sequence
from typing import Any

from mmaspec.arithmetic import Arithmetic, ExactSum, FmaChain, Operands, Rounding
from mmaspec.arithmetic.agreement import same_value
from mmaspec.arithmetic.fixed_point import add_exactly, spread
from mmaspec.arithmetic.ieee import ieee_sum
from mmaspec.arithmetic.integers import all_, any_, select
from mmaspec.arithmetic.numbers import Number, decode, multiply
from mmaspec.arithmetic.rounding import round_to_format
from mmaspec.backends.smtlib import Theory
from mmaspec.formats import Format
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.claims import Claim, Theorem
from mmaspec_proofs.theorems.definitions import (
    exact_sum,
    exact_terms,
    finite,
    implies,
    is_ieee_rounding,
    is_rounded,
    last_rounding,
    numbers_in,
    result,
)
from mmaspec_proofs.theorems.stage_facts import (
    calls_in,
    rounding_is_a_function,
    rounding_is_ieee,
    use_well_formed,
    well_formed,
    zero_spreads_to_zero,
)


@Lemma.tight
def sum_is_rounded_once(terms: Sequence[Number], format: Format, rounding: Rounding) -> Implication:
    """The IEEE 754 sum of finite terms: -0 if all are -0, else their exact sum, rounded."""
    bits, how = ieee_sum(terms, format, rounding), (format, rounding, format.fraction_bits)
    exact = exact_sum(terms)
    rounded = round_to_format(exact, *how)
    all_negative_zeros = all_(term.zero & term.negative for term in terms)
    return Implication(
        finite(*terms) & all_(map(well_formed, terms)),
        (bits == select(all_negative_zeros, format.sign_bit, rounded))
        & same_value(bits, rounded, format)
        & is_ieee_rounding(rounded, exact, *how),
    )


@sum_is_rounded_once.proof
def _(proof: Proof, terms: Sequence[Number], format: Format, rounding: Rounding) -> None:
    ours, exact, how = (
        add_exactly(terms),
        exact_sum(terms),
        (format, rounding, format.fraction_bits),
    )
    rounded = round_to_format(exact, *how)
    proof.theory = Theory.LINEAR
    for term in terms:
        proof.use(zero_spreads_to_zero, term)
    proof.have(ours.count == exact.count)
    proof.have(implies(all_(term.zero for term in terms), rounded == 0))
    proof.use(rounding_is_a_function, ours, exact, *how)
    proof.use(rounding_is_ieee, exact, *how)
    proof.hide(ours.count == exact.count, is_ieee_rounding(rounded, exact, *how))
    proof.hide(rounded, round_to_format(ours, *how), [spread(t).count == 0 for t in terms])
    proof.theory = Theory.BITS


@Lemma
def rounded_once(rule: Arithmetic, x: Operands) -> Implication:
    bits, exact = result(rule, x), exact_sum(exact_terms(rule, x))
    format, own, kept = last_rounding(rule)
    directions = dict.fromkeys([(own, kept), (Rounding.NEAREST_EVEN, format.fraction_bits)])
    rounded = any_(is_rounded(bits, exact, format, *direction) for direction in directions)
    return Implication(finite(*numbers_in(rule, x)), rounded)


@rounded_once.proof
def _(proof: Proof, rule: Arithmetic, x: Operands) -> None:
    proof.theory = Theory.LOGIC
    if isinstance(rule, ExactSum | FmaChain):
        use_well_formed(proof, calls_in(rule, x, decode, multiply))
        proof.use(sum_is_rounded_once, exact_terms(rule, x), *last_rounding(rule)[:2])


@Lemma
def ascending_sum(rule: Arithmetic, x: Operands) -> Implication:
    *products, partial = exact_terms(rule, x)
    bits: Any = None
    for product in products:
        bits = ieee_sum([product, partial], rule.d_format, Rounding.NEAREST_EVEN)
        partial = decode(bits, rule.d_format)
    return Implication(
        finite(*numbers_in(rule, x)), same_value(result(rule, x), bits, rule.d_format)
    )


@ascending_sum.proof
def _(proof: Proof, rule: Arithmetic, x: Operands) -> None:
    proof.theory = Theory.LOGIC


CORRECTLY_ROUNDED = Theorem(
    "correctly-rounded",
    "A block is the correctly rounded exact sum",
    (
        Claim(
            name="exact-sum",
            statement="For finite operands, a block's result is the exact sum of its products and "
            "c, rounded once: to nearest even, or as the rule's own last step rounds. The sign "
            "of a zero aside.",
            lemma=rounded_once,
        ),
        Claim(
            name="ascending-sum",
            statement="For finite operands, a block's result is that of IEEE 754 fused "
            "multiply-adds in D's format, from c, in ascending order. The sign of a zero aside.",
            lemma=ascending_sum,
        ),
    ),
)
