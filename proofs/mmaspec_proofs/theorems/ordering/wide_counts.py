"""Rounding keeps the order of exact sums, which have up to 4,200 bits.

The counts are cut into pieces of a few binades. Each piece rounds as the lowest normal one does,
but for a constant, so the solver compares two roundings only there, on few bits.
"""

from dataclasses import replace
from itertools import pairwise
from typing import Any

from mmaspec.arithmetic import Rounding
from mmaspec.arithmetic.fixed_point import Fixed
from mmaspec.arithmetic.integers import maximum, minimum, select
from mmaspec.arithmetic.rounding import round_to_format
from mmaspec.backends.smtlib import Theory
from mmaspec.backends.symbolic import bounds
from mmaspec.formats import Format
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.definitions import implies, leading_exponent, rank
from mmaspec_proofs.theorems.stage_facts import normal_starts

Piece = tuple[int, int]
"""The least count and the greatest."""


def _rounded_rank(value: Fixed, format: Format, *how: Any) -> int:
    return rank(round_to_format(value, format, *how), format)


def _within(value: Fixed, piece: Piece) -> Any:
    return (piece[0] <= value.count) & (value.count <= piece[1])


def _binades_up(piece: Piece, x: Fixed, format: Format) -> int:
    """How far the piece begins above the smallest normal number."""
    least = max(piece[0], -piece[1], 0)
    return least and max(leading_exponent(replace(x, count=least)) - format.min_exponent, 0)


def _lowered(piece: Piece, x: Fixed, format: Format, _: Rounding, kept: int) -> Fixed:
    """The value moved down so far, with a sticky bit for what lies well below its last place."""
    bits, unit = kept + 3, x.exponent - x.fraction_bits
    dropped = format.min_exponent + _binades_up(piece, x, format) - bits - unit + 1
    if dropped <= 1:
        return x
    top = x.count >> dropped
    return Fixed((top << 1) + select(top << dropped == x.count, 0, 1), format.min_exponent, bits)


@Lemma.tight
def piece_rounds_as_the_lowest(piece: Piece, x: Fixed, format: Format, *how: Any) -> Implication:
    low = _rounded_rank(_lowered(piece, x, format, *how), format, *how)
    step = _binades_up(piece, x, format) << (format.fraction_bits + format.padding_bits)
    raised = low - step if piece[1] < 0 else low + step
    expected = maximum(minimum(raised, format.infinity), -format.infinity)
    return Implication(_within(x, piece), _rounded_rank(x, format, *how) == expected)


@Lemma.tight
def piece_keeps_order(piece: Piece, x: Fixed, y: Fixed, *how: Any) -> Implication:
    given = _within(x, piece) & _within(y, piece) & (x.count <= y.count)
    return Implication(given, _rounded_rank(x, *how) <= _rounded_rank(y, *how))


@Lemma.tight
def piece_rounds_within_its_ends(piece: Piece, x: Fixed, *how: Any) -> Implication:
    low, high = (_rounded_rank(replace(x, count=end), *how) for end in piece)
    rounded = _rounded_rank(x, *how)
    return Implication(_within(x, piece), (low <= rounded) & (rounded <= high))


def _by_lowering(lemma: Lemma) -> None:
    @lemma.proof
    def _(proof: Proof, piece: Piece, *arguments: Any) -> None:
        values, how = arguments[:-3], arguments[-3:]
        for value in values:
            proof.split(value.count, [piece[0], piece[1] + 1])
        ranks = [_rounded_rank(value, *how) for value in values]
        if any(bounds(value.count) != piece for value in values) or isinstance(ranks[0], int):
            proof.theory = Theory.LOGIC
            return
        lowered = [_lowered(piece, value, *how) for value in values]
        if lowered[0] is not values[0]:
            for value, low in zip(values, lowered, strict=True):
                proof.use(piece_rounds_as_the_lowest, piece, value, *how)
                proof.hide(_rounded_rank(low, *how))
            ends = (_lowered(piece, replace(values[0], count=end), *how).count for end in piece)
            proof.use(lemma, tuple(ends), *lowered, *how)
            proof.hide(ranks)
            proof.theory = Theory.LINEAR


_by_lowering(piece_keeps_order)
_by_lowering(piece_rounds_within_its_ends)


@Lemma
def order_is_kept_above(least: int, x: Fixed, y: Fixed, *how: Any) -> Implication:
    given = (least <= x.count) & (x.count <= y.count)
    return Implication(given, _rounded_rank(x, *how) <= _rounded_rank(y, *how))


@order_is_kept_above.proof
def _(proof: Proof, least: int, x: Fixed, y: Fixed, format: Format, *how: Any) -> None:
    """Order holds within each piece of the counts, and the pieces' ends carry it across them."""
    inside = (start for start in normal_starts(x, format, 16) if start > least)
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
