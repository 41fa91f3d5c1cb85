"""Rules 4, 5, 6 and 8: every step is an exact operation and a rounding, and each keeps order."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from mmaspec.arithmetic import Arithmetic, Operands, Rounding
from mmaspec.arithmetic.fixed_point import Fixed, add_exactly, spread
from mmaspec.arithmetic.ieee import ieee_convert, ieee_sum
from mmaspec.arithmetic.integers import all_, not_, select
from mmaspec.arithmetic.numbers import Number, decode, multiply
from mmaspec.arithmetic.pairwise_sum import flush_input, flush_result
from mmaspec.arithmetic.rounding import round_to_format
from mmaspec.backends.smtlib import Theory
from mmaspec.backends.symbolic import bounds
from mmaspec.formats import Format
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.definitions import finite, implies, rank
from mmaspec_proofs.theorems.ordering.comparisons import at_most, codes_ordered
from mmaspec_proofs.theorems.stage_facts import (
    binade_starts,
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


@Lemma
def flushing_keeps_order(flush: Any, x: int, y: int, format: Format) -> Implication:
    flushed = flush(x, format), flush(y, format)
    return Implication(codes_ordered(x, y, format), codes_ordered(*flushed, format))


def _rounded_rank(value: Fixed, format: Format, *how: Any) -> int:
    return rank(round_to_format(value, format, *how), format)


def _within(value: Fixed, piece: tuple[int, int]) -> Any:
    return (piece[0] <= value.count) & (value.count <= piece[1])


@Lemma
def piece_keeps_order(piece: tuple[int, int], x: Fixed, y: Fixed, *how: Any) -> Implication:
    given = _within(x, piece) & _within(y, piece) & (x.count <= y.count)
    return Implication(given, _rounded_rank(x, *how) <= _rounded_rank(y, *how))


@Lemma
def piece_rounds_within_its_ends(piece: tuple[int, int], x: Fixed, *how: Any) -> Implication:
    low, high = (_rounded_rank(replace(x, count=end), *how) for end in piece)
    rounded = _rounded_rank(x, *how)
    return Implication(_within(x, piece), (low <= rounded) & (rounded <= high))


@piece_keeps_order.proof
@piece_rounds_within_its_ends.proof
def _(proof: Proof, piece: tuple[int, int], *arguments: Any) -> None:
    for value in arguments:
        if isinstance(value, Fixed):
            proof.split(value.count, [piece[0], piece[1] + 1])


@Lemma
def order_is_kept_above(least: int, x: Fixed, y: Fixed, *how: Any) -> Implication:
    given = (least <= x.count) & (x.count <= y.count)
    return Implication(given, _rounded_rank(x, *how) <= _rounded_rank(y, *how))


@order_is_kept_above.proof
def _(proof: Proof, least: int, x: Fixed, y: Fixed, format: Format, *how: Any) -> None:
    """Order holds within each piece of the counts, and the pieces' ends carry it across them."""
    inside = (start for start in binade_starts(x, format, 16) if start > least)
    proof.theory = Theory.LINEAR
    for start, end in pairwise(sorted({least, *inside, bounds(y.count)[1] + 1})):
        proof.use(piece_keeps_order, (start, end - 1), x, y, format, *how)
        for value in (x, y):
            proof.use(piece_rounds_within_its_ends, (start, end - 1), value, format, *how)
            proof.hide(_rounded_rank(value, format, *how))


@Lemma
def rounding_keeps_order(x: Fixed, y: Fixed, *how: Any) -> Implication:
    return Implication(x.count <= y.count, _rounded_rank(x, *how) <= _rounded_rank(y, *how))


@rounding_keeps_order.proof
def _(proof: Proof, x: Fixed, y: Fixed, *how: Any) -> None:
    """Where a rounding ignores the sign, the magnitudes are enough."""
    if how[1] in (Rounding.UP, Rounding.DOWN):
        proof.use(order_is_kept_above, bounds(x.count)[0], x, y, *how)
        proof.theory = Theory.LOGIC
        return
    p, q = (replace(value, count=abs(value.count)) for value in (x, y))
    proof.use(order_is_kept_above, 0, p, q, *how)
    proof.use(order_is_kept_above, 0, q, p, *how)
    ordered, signs = x.count <= y.count, [x.count < 0, y.count < 0]
    by_sign = select(signs[1], signs[0] & (q.count <= p.count), signs[0] | (p.count <= q.count))
    proof.theory = Theory.LINEAR
    proof.have(implies(ordered, by_sign))
    proof.hide(ordered, signs, p.count <= q.count, q.count <= p.count)
    proof.hide(round_to_format(p, *how), round_to_format(q, *how))
    proof.theory = Theory.BITS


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
