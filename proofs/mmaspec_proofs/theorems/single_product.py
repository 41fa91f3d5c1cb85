"""One product, with c = 0, against IEEE 754 multiplication."""

from collections.abc import Iterator
from random import Random
from typing import Any

from mmaspec.arithmetic import AlignedSum, Operands, Rounding
from mmaspec.arithmetic.agreement import same_value
from mmaspec.arithmetic.fixed_point import add, as_fixed, truncate
from mmaspec.arithmetic.integers import not_
from mmaspec.arithmetic.numbers import Number, find_special, largest_exponent
from mmaspec.arithmetic.rounding import round_to_format
from mmaspec.backends.smtlib import Theory
from mmaspec.backends.symbolic import any_operands
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.candidates import code, lay_out, pair
from mmaspec_proofs.theorems.claims import Arguments, Claim, Theorem
from mmaspec_proofs.theorems.definitions import (
    exact_terms,
    finite,
    is_ieee_rounding,
    is_rounded,
    last_rounding,
    result,
)
from mmaspec_proofs.theorems.stage_facts import Ending, rounding_is_ieee


def _alone(rule: AlignedSum, x: Operands) -> Operands:
    """The first product, with +0 for every other term."""
    zeros = [0] * (rule.block_size - 1)
    scales = -(-rule.block_size // rule.scale_block) if rule.scale_block else 0
    return Operands(
        [x.a[0], *zeros], [x.b[0], *zeros], 0, [*x.scale_a[:1]] * scales, [*x.scale_b[:1]] * scales
    )


def _product(rule: AlignedSum, x: Operands) -> Number:
    return exact_terms(rule, _alone(rule, x))[0]


def _keeps_enough(term: Number, floor: int, kept: int, ending: Ending) -> Any:
    """Alignment drops no bit, or none that a rounding toward zero would keep."""
    fits = kept >= term.fraction_bits
    reach = ending.format.min_exponent - ending.kept_bits
    if ending.rounding is Rounding.TOWARD_ZERO and floor - kept <= reach:
        return fits
    return fits & (term.exponent >= floor - kept + term.fraction_bits)


@Lemma
def lone_term_is_rounded(term: Number, floor: int, kept: int, ending: Ending) -> Implication:
    total = add([truncate(term, largest_exponent([term], floor), kept)])
    rounded = round_to_format(as_fixed(term), ending.format, ending.rounding, ending.kept_bits)
    return Implication(
        finite(term) & not_(term.zero) & _keeps_enough(term, floor, kept, ending),
        same_value(ending.result(total, find_special([term])), rounded, ending.format),
    )


def _is_ieee_product(rule: AlignedSum, x: Operands, given: Any) -> Implication:
    term, bits = _product(rule, x), result(rule, _alone(rule, x))
    rounded = is_rounded(bits, as_fixed(term), *last_rounding(rule))
    return Implication(finite(term) & not_(term.zero) & given, rounded)


@Lemma
def above_the_floor(rule: AlignedSum, x: Operands) -> Implication:
    return _is_ieee_product(rule, x, _product(rule, x).exponent >= rule.exponent_floor)


@Lemma
def at_any_exponent(rule: AlignedSum, x: Operands) -> Implication:
    return _is_ieee_product(rule, x, True)


@above_the_floor.proof
@at_any_exponent.proof
def _(proof: Proof, rule: AlignedSum, x: Operands) -> None:
    term, how = _product(rule, x), last_rounding(rule)
    alignment = (rule.exponent_floor, rule.fraction_bits, Ending.of(rule))
    proof.use(rounding_is_ieee, as_fixed(term), *how)
    proof.use(lone_term_is_rounded, term, *alignment)
    proof.hide(is_ieee_rounding(round_to_format(as_fixed(term), *how), as_fixed(term), *how))
    if _keeps_enough(term, *alignment) is True and not rule.scale_format:
        proof.theory = Theory.LOGIC


def _near_ties(rule: AlignedSum, random: Random) -> Iterator[Arguments]:
    """First 1 × 1; then tiny products that lie just beside a tie of D's subnormals."""
    a, b, d = rule.a_format, rule.b_format, rule.d_format
    yield (lay_out(rule, 1, {0: pair(rule, 0)}, 0),)
    tie = d.min_exponent - rule.result_bits - 1
    for step in range(1, min(1 << a.fraction_bits, 1024)):
        significand = 1 + step / (1 << a.fraction_bits)
        x = code(a, tie // 2 - 1, significand)
        yield (lay_out(rule, 1, {0: (x, code(b, tie - tie // 2, 2 / significand) + 1)}, 0),)


_STATEMENT = (
    "With c = +0 and one finite, non-zero product{}, the result is that product as SMT-LIB's "
    "to_fp rounds it, in the rule's direction and to the bits that the result keeps. The sign of "
    "a zero aside; and toward zero, a magnitude beyond the largest binade is infinite."
)

SINGLE_PRODUCT = Theorem(
    "single-product",
    "One NVIDIA product is rounded as IEEE 754 would",
    (
        Claim(
            name="above-the-floor",
            statement=_STATEMENT.format(" whose exponent is at least the floor"),
            lemma=above_the_floor,
            inputs=lambda rule: (any_operands(rule, 1),),
            candidates=_near_ties,
        ),
        Claim(
            name="at-any-exponent",
            statement=_STATEMENT.format(" of any exponent"),
            lemma=at_any_exponent,
            inputs=lambda rule: (any_operands(rule, 1),),
            candidates=_near_ties,
        ),
    ),
)
