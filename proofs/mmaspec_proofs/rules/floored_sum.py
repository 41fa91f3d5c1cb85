"""Rule 7: its definition, and what is stated of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mmaspec.arithmetic import FlooredSum, Operands
from mmaspec.arithmetic.fixed_point import Fixed, add, as_fixed, round_down
from mmaspec.arithmetic.floored_sum import normalise_down, overflow
from mmaspec.arithmetic.integers import maximum, not_, select, total
from mmaspec.arithmetic.numbers import Number
from mmaspec.arithmetic.stages import stage
from mmaspec.formats import Format
from mmaspec_proofs.rules.stating import ALIGNING, Statements, kernels, states, usual, where
from mmaspec_proofs.theorems.definition import rule_pages
from mmaspec_proofs.theorems.definition.matching import each_alignment, match
from mmaspec_proofs.theorems.definition.notation import (
    Real,
    Term,
    e_max,
    floor,
    lead,
    quiet_nan,
    rounded,
    trunc,
    truncated_sum,
    unless_special,
    value,
    without_minus_zero,
)


@stage
def overflowed(p: Term, format: Format) -> Term:
    """A product of magnitude 2**(e_max + 1) or more is the infinity of its sign."""
    return replace(p, infinite=p.infinite | ((trunc(p, e_max(format) + 1) != 0) & not_(p.nan)))


@stage
def joined(lanes: Sequence[Real], h: int, f: int) -> Real:
    """Σ floor(S_l, P - F), where the unit of each S_l is P_l - H."""
    q = maximum(*(s.unit + h for s in lanes)) - f
    return Real(total(floor(s, q) for s in lanes), q)


@stage
def with_c(s: Real, c: Term, rule: Any) -> Real:
    """T = floor(S, E - W) + floor(c, E - F), where the unit of S is P - F."""
    f, w = rule.fraction_bits, rule.sum_bits
    e, finest = maximum(s.unit + f, c.exponent), max(f, w)
    near = rule.c_reach is None or c.exponent >= e - rule.c_reach
    of_c = floor(replace(value(c), count=select(near, value(c).count, 0)), e - f)
    return Real((floor(s, e - w) << (finest - w)) + (of_c << (finest - f)), e - finest)


@stage
def rounded_down(t: Real, format: Format, n: int) -> Real:
    """U = floor(T, lead(T) - N). T is already a multiple of anything finer than its unit."""
    places = maximum(lead(t, format) - n - t.unit, 0)
    return Real(t.count >> places << places, t.unit)


def _joined(lanes: Sequence[Fixed], _: int, bits: int) -> Fixed:
    exponent = maximum(*(lane.exponent for lane in lanes))
    return add([round_down(lane, exponent, bits) for lane in lanes])


def _with_c(products: Fixed, c: Number, rule: FlooredSum) -> Fixed:
    return rule.add_c(products, as_fixed(c))


match(overflowed, overflow)
match(joined, _joined, each_alignment(_joined))
match(with_c, _with_c, each_alignment(_with_c))
match(rounded_down, normalise_down)


def from_the_products_sum(rule: FlooredSum, s: Real, summands: Sequence[Term]) -> int:
    """The result, from S on."""
    d = rule.d_format
    u = rounded_down(with_c(s, summands[-1], rule), d, rule.normalised_bits)
    finite = without_minus_zero(rounded(u, d, rule.rounding, d.fraction_bits), d)
    return unless_special(summands, finite, d, quiet_nan(True, d))


@rule_pages.terms.register
def _overflowed_terms(rule: FlooredSum, x: Operands) -> list[Term]:
    *products, c = rule_pages.products_and_c(rule, x)
    return [*(overflowed(p, rule.d_format) for p in products), c]


@rule_pages.block.register
def _floored_sum(rule: FlooredSum, x: Operands) -> int:
    summands, f, bottom = rule_pages.terms(rule, x), rule.fraction_bits, rule_pages.bottom(rule)
    lanes = [truncated_sum(summands[i : -1 : rule.lanes], bottom, f) for i in range(rule.lanes)]
    return from_the_products_sum(rule, joined(lanes, f, f), summands)


@states(FlooredSum)
def floored_sum(rule: FlooredSum) -> Statements:
    return (
        usual(rule)
        | ALIGNING
        | kernels(rule)
        | {
            "block-order/any-order": where(rule.block_size > 1, rule.lanes == 1),
            "block-order/symmetries": where(rule.lanes > 1),
            "sign-symmetry/negation": False,
            "zero-padding/shorter-block": where(rule.block_size % (2 * rule.lanes) == 0),
        }
    )
