"""Lemmas that carry a fact about every aligned term through their sum and its rounding."""

from collections.abc import Sequence
from typing import Any

from mmaspec.arithmetic import Rounding
from mmaspec.arithmetic.fixed_point import Fixed
from mmaspec.arithmetic.integers import all_, low_bits, maximum, minimum, total
from mmaspec.arithmetic.numbers import Number, largest_exponent
from mmaspec.arithmetic.rounding import round_to_format
from mmaspec.backends.smtlib import Theory
from mmaspec.formats import Format
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.stage_facts import bounded_by


def unit(value: Fixed) -> int:
    """The exponent of a value's last place."""
    return value.exponent - value.fraction_bits


def in_ratio(x: int, y: int, gap: int, gaps: range) -> bool:
    """x · 2**gap = y, where a gap outside the range is allowed only between zeros.

    Each gap is a case of its own, so that this is linear arithmetic.
    """
    within = all_((gap != n) | (x << max(n, 0) == y << max(-n, 0)) for n in gaps)
    return within & (((gap >= gaps.start) & (gap < gaps.stop)) | ((x == 0) & (y == 0)))


def is_multiple(count: int, places: int, width: int) -> bool:
    """Whether a count of fewer than `width` bits is a multiple of 2**places."""
    return low_bits(count, minimum(maximum(places, 0), width)) == 0


def alike_above(x: Number, y: Number, ceiling: int) -> Any:
    """Whether two terms count alike toward any largest exponent above the ceiling."""
    same = (x.zero == y.zero) & (x.exponent == y.exponent)
    return same | (bounded_by(x, ceiling) & bounded_by(y, ceiling))


@Lemma
def terms_lie_below_the_largest(terms: Sequence[Number], floor: int) -> Implication:
    largest = largest_exponent(terms, floor)
    return Implication(True, all_(bounded_by(term, largest) for term in terms))


@terms_lie_below_the_largest.proof
def _(proof: Proof, terms: Any, floor: int) -> None:
    proof.theory = Theory.LINEAR


@Lemma
def alike_terms_align_alike(
    xs: Sequence[Number], ys: Sequence[Number], floors: tuple[int, int], ceiling: int
) -> Implication:
    x, y = map(largest_exponent, (xs, ys), floors)
    termwise = all_(alike_above(*pair, ceiling) for pair in zip(xs, ys, strict=True))
    return Implication(termwise, (x == y) | ((x <= ceiling) & (y <= ceiling)))


@alike_terms_align_alike.proof
def _(proof: Proof, xs: Any, ys: Any, floors: tuple[int, int], ceiling: int) -> None:
    proof.theory = Theory.LINEAR


@Lemma
def equal_terms_have_equal_sums(
    xs: Sequence[int], ys: Sequence[int], gap: int, gaps: range
) -> Implication:
    termwise = all_(in_ratio(x, y, gap, gaps) for x, y in zip(xs, ys, strict=True))
    return Implication(termwise, in_ratio(total(xs), total(ys), gap, gaps))


@equal_terms_have_equal_sums.proof
def _(proof: Proof, xs: Any, ys: Any, gap: int, gaps: range) -> None:
    proof.split(gap, [*gaps, gaps.stop])
    proof.theory = Theory.LINEAR


@Lemma
def multiples_sum_to_a_multiple(counts: Sequence[int], places: int, width: int) -> Implication:
    termwise = all_(is_multiple(count, places, width) for count in counts)
    return Implication(termwise, is_multiple(total(counts), places, width))


@Lemma
def rounding_sees_only_the_value(
    x: Fixed, y: Fixed, gap: int, gaps: range, how: tuple[Format, Rounding, int]
) -> Implication:
    given = (gap == unit(x) - unit(y)) & in_ratio(x.count, y.count, gap, gaps)
    return Implication(given, round_to_format(x, *how) == round_to_format(y, *how))


@rounding_sees_only_the_value.proof
def _(proof: Proof, x: Fixed, y: Fixed, gap: int, gaps: range, how: Any) -> None:
    proof.split(gap, [*gaps, gaps.stop])
