"""Rules 4, 5, 6 and 8: every step is an exact operation and a rounding, and each keeps order."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mmaspec.arithmetic import Arithmetic, Operands, Rounding
from mmaspec.arithmetic.fixed_point import add_exactly, spread
from mmaspec.arithmetic.ieee import ieee_convert, ieee_sum
from mmaspec.arithmetic.integers import all_, not_, select
from mmaspec.arithmetic.numbers import Number, decode, multiply
from mmaspec.arithmetic.pairwise_sum import flush_input, flush_result
from mmaspec.arithmetic.rounding import round_to_format
from mmaspec.backends.smtlib import Theory
from mmaspec.backends.symbolic import bounds
from mmaspec.formats import Format
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.definitions import finite, implies
from mmaspec_proofs.theorems.ordering.comparisons import at_most, codes_ordered
from mmaspec_proofs.theorems.ordering.wide_counts import rounding_keeps_order
from mmaspec_proofs.theorems.stage_facts import (
    calls_in,
    identical,
    rounding_is_not_nan,
    use_well_formed,
    well_formed,
    zero_spreads_to_zero,
)


def _ordered(x: Number, y: Number) -> Any:
    """One is NaN, or x is no greater than y."""
    extremes = (x.infinite & x.negative) | (y.infinite & not_(y.negative))
    return x.nan | y.nan | extremes | (finite(x, y) & at_most(x, y))


@Lemma
def values_follow_codes(x: int, y: int, format: Format) -> Implication:
    return Implication(codes_ordered(x, y, format), _ordered(decode(x, format), decode(y, format)))


@Lemma.tight
def shifts_keep_order(x: int, places: int, y: int, more: int, one: int) -> Implication:
    """Significands, below twice `one`, are shifted by their exponents."""
    given = select(places == more, x <= y, (places < more) & (y >= one))
    return Implication(given, x << places <= y << more)


@shifts_keep_order.proof
def _(proof: Proof, x: int, places: int, y: int, more: int, one: int) -> None:
    """Intervals decide between distant shifts. Near ones are all alike, but for a constant."""
    low, high = bounds(places)
    proof.split(places, range(0, high + 1, 8))
    proof.split(more, [low, high + 1])
    if bounds(more) != (low, high):
        proof.split(y, [one])
        proof.theory = Theory.LINEAR
    elif low:
        proof.use(shifts_keep_order, x, places - low, y, more - low, one)
        proof.theory = Theory.LINEAR


@values_follow_codes.proof
def _(proof: Proof, first: int, second: int, format: Format) -> None:
    x, y = decode(first, format), decode(second, format)
    p, q = (spread(replace(number, negative=False)).count for number in (x, y))
    shifts = [(number.significand, number.exponent - number.min_exponent) for number in (x, y)]
    for lower, higher in (shifts, shifts[::-1]):
        proof.use(shifts_keep_order, *lower, *higher, 1 << format.fraction_bits)
    for number in (x, y):
        proof.use(zero_spreads_to_zero, number)
    zeros = (x.significand == 0) & (y.significand == 0)
    by_sign = select(y.negative, select(x.negative, q <= p, zeros), x.negative | (p <= q))
    proof.theory = Theory.LINEAR
    proof.have(implies(by_sign, at_most(x, y)))
    proof.hide(p <= q, q <= p, at_most(x, y), [spread(number).count == 0 for number in (x, y)])
    proof.theory = Theory.BITS


@Lemma
def flushing_keeps_order(flush: Any, x: int, y: int, format: Format) -> Implication:
    flushed = flush(x, format), flush(y, format)
    return Implication(codes_ordered(x, y, format), codes_ordered(*flushed, format))


@Lemma.tight
def sum_keeps_order(
    x: Sequence[Number], y: Sequence[Number], format: Format, rounding: Rounding
) -> Implication:
    given = all_(map(_ordered, x, y)) & all_(map(well_formed, [*x, *y]))
    results = ieee_sum(x, format, rounding), ieee_sum(y, format, rounding)
    return Implication(given, codes_ordered(*results, format))


@sum_keeps_order.proof
def _(
    proof: Proof, x: Sequence[Number], y: Sequence[Number], format: Format, rounding: Rounding
) -> None:
    sums, how = (add_exactly(x), add_exactly(y)), (format, rounding, format.fraction_bits)
    proof.theory = Theory.LINEAR
    for term in (*x, *y):
        proof.use(zero_spreads_to_zero, term)
    proof.have(implies(all_(map(at_most, x, y)), sums[0].count <= sums[1].count))
    for terms, exact in zip((x, y), sums, strict=True):
        proof.have(implies(all_(term.zero for term in terms), round_to_format(exact, *how) == 0))
        proof.use(rounding_is_not_nan, exact, *how)
    proof.hide([round_to_format(exact, *how) for exact in sums])
    proof.hide([spread(term).count == 0 for term in (*x, *y)])
    proof.use(rounding_keeps_order, *sums, *how)
    proof.hide(sums[0].count <= sums[1].count, list(map(at_most, x, y)))
    proof.theory = Theory.BITS


@Lemma.tight
def conversion_keeps_order(x: Number, y: Number, format: Format, rounding: Rounding) -> Implication:
    given = _ordered(x, y) & well_formed(x) & well_formed(y)
    results = ieee_convert(x, format, rounding), ieee_convert(y, format, rounding)
    return Implication(given, codes_ordered(*results, format))


@conversion_keeps_order.proof
def _(proof: Proof, x: Number, y: Number, format: Format, rounding: Rounding) -> None:
    proof.use(sum_keeps_order, [x], [y], format, rounding)
    for term in (x, y):
        proof.use(_conversion_is_a_sum, term, format, rounding)
        proof.hide(ieee_convert(term, format, rounding), ieee_sum([term], format, rounding))
    proof.hide(at_most(x, y))


@Lemma.tight
def _conversion_is_a_sum(x: Number, format: Format, rounding: Rounding) -> Implication:
    return Implication(True, ieee_convert(x, format, rounding) == ieee_sum([x], format, rounding))


@_conversion_is_a_sum.proof
def _(proof: Proof, x: Number, *_: Any) -> None:
    low, high = bounds(x.exponent)
    proof.split(x.exponent, range(low, high, 8))


def order_scalar_steps(proof: Proof, rule: Arithmetic, x: Operands, y: Operands) -> None:
    """Add, for each step at which two runs differ, the fact that it keeps order."""
    stages = (decode, ieee_sum, ieee_convert, flush_input, flush_result)
    for z in (x, y):
        use_well_formed(proof, calls_in(rule, z, decode, multiply))
    for first, second in zip(calls_in(rule, x, *stages), calls_in(rule, y, *stages), strict=True):
        if identical(first.arguments, second.arguments):
            continue
        arguments = (first.arguments[0], *second.arguments)
        if first.stage is decode:
            proof.use(values_follow_codes, *arguments)
        elif first.stage in (flush_input, flush_result):
            proof.use(flushing_keeps_order, first.stage, *arguments)
        else:
            proof.use(
                sum_keeps_order if first.stage is ieee_sum else conversion_keeps_order, *arguments
            )
