"""Rule 4, in every direction: its definition, and what is stated of it."""

from collections.abc import Sequence
from typing import Any

from mmaspec.arithmetic import FmaChain, Operands, Rounding
from mmaspec.arithmetic.fixed_point import add_exactly
from mmaspec.arithmetic.fma_chain import DirectedFmaChain, direct
from mmaspec.arithmetic.integers import all_, not_, select
from mmaspec.arithmetic.numbers import Number
from mmaspec.arithmetic.stages import stage
from mmaspec.backends.smtlib import Theory
from mmaspec.formats import Format
from mmaspec_proofs.lemmas import Proof
from mmaspec_proofs.rules.stating import Statements, defined, ieee_operands, states, usual, where
from mmaspec_proofs.theorems.definition import rule_pages
from mmaspec_proofs.theorems.definition.matching import match
from mmaspec_proofs.theorems.definition.notation import (
    Term,
    decoded,
    encoded,
    exact_sum,
    ieee,
    special_sum,
)
from mmaspec_proofs.theorems.definition.reading import read


@rule_pages.block.register
def _fma_chain(rule: FmaChain, x: Operands) -> int:
    return ieee(rule_pages.terms(rule, x), rule.d_format)


@stage
def directed(terms: Sequence[Term], bits: int, format: Format, rounding: Rounding) -> int:
    """What IEEE 754 has in place of `ieee`'s result, for an overflow (7.4) and a zero sum (6.3).

    An overflow that is not rounded away from zero is the largest finite number. Rounding down, an
    exact zero is -0 unless every term is positive.
    """
    x, (_, plus, minus) = decoded(bits, format), special_sum(terms)
    inward = {
        Rounding.TOWARD_ZERO: True,
        Rounding.ODD: True,
        Rounding.UP: x.negative,
        Rounding.DOWN: not_(x.negative),
    }.get(rounding, False)
    top = (1 << format.exponent_bits) - 2, (1 << format.fraction_bits) - 1
    bits = select(x.infinite & not_(plus | minus) & inward, encoded(x.negative, *top, format), bits)
    zero = x.absent & (exact_sum(terms).count == 0) & not_(all_(not_(t.negative) for t in terms))
    return select(zero & (rounding is Rounding.DOWN), encoded(True, 0, 0, format), bits)


def _without_the_wide_sum(proof: Proof, terms: Sequence[Number], *_: Any) -> None:
    zeros = add_exactly(terms).count == 0, exact_sum(read(terms)).count == 0
    proof.theory = Theory.LINEAR
    proof.have(zeros[0] == zeros[1])
    proof.hide(zeros)
    proof.theory = Theory.BITS


match(directed, lambda terms, bits, *how: direct(bits, terms, *how), _without_the_wide_sum, True)


@rule_pages.block.register
def _directed_fma_chain(rule: DirectedFmaChain, x: Operands) -> int:
    terms, how = rule_pages.terms(rule, x), (rule.d_format, rule.rounding)
    return directed(terms, ieee(terms, *how), *how)


@states(FmaChain)
def fma_chain(rule: FmaChain) -> Statements:
    return usual(rule) | {
        "ieee-operations/fused-multiply-add": where(ieee_operands(rule, rule.d_format)),
        "correctly-rounded/exact-sum": True,
        "correctly-rounded/ascending-sum": None,
        "monotonic/in-a-product": True,
    }


@states(DirectedFmaChain)
def directed_fma_chain(rule: DirectedFmaChain) -> Statements:
    """Few claims are stated, because most proofs about f64 are slow."""
    return defined(rule) | {
        "definition/terms": True,
        "ieee-rounding/decoding": True,
        "chain-order/two-blocks": where(rule.c_format == rule.d_format, False),
        "correctly-rounded/ascending-sum": False,
        "special-values/propagation": where(rule.rounding not in (Rounding.UP, Rounding.DOWN)),
        "sign-symmetry/negation": where(rule.rounding in (Rounding.UP, Rounding.DOWN), False),
    }
