"""Rule 1: a block is exact if its terms are small multiples of one power of two."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mmaspec.arithmetic import AlignedSum, Operands
from mmaspec.arithmetic.fixed_point import Fixed, add, spread, truncate
from mmaspec.arithmetic.integers import all_, maximum, minimum, not_, total
from mmaspec.arithmetic.numbers import (
    Number,
    Special,
    decode,
    find_special,
    largest_exponent,
    multiply,
)
from mmaspec.backends.smtlib import Theory
from mmaspec.backends.symbolic import bounds
from mmaspec.formats import Format
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.definitions import finite, implies, result, terms_of
from mmaspec_proofs.theorems.stage_facts import Ending, bounded_by, exponent_is_largest, well_formed


@dataclass(frozen=True)
class Grid:
    """The multiples of 2**exponent, up to `limit` of them, in a unit that keeps so many bits."""

    exponent: int
    limit: int
    bits: int

    @property
    def top(self) -> int:
        """The largest exponent to which its numbers can be aligned without loss."""
        return self.exponent + self.bits

    def count(self, x: Number) -> int:
        """Which multiple a number on the grid is."""
        return truncate(x, self.top, self.bits).count

    def holds(self, x: Number) -> Any:
        """Whether a number is on the grid."""
        count, exact = self.count(x), spread(x)
        places = self.exponent + exact.fraction_bits
        same = exact.count << max(-places, 0) == count << max(places, 0)
        small = bounded_by(x, self.top) & (count >= -self.limit) & (count <= self.limit)
        return finite(x) & well_formed(x) & same & small

    def places(self, exponent: int) -> int:
        """How far aligning to this exponent shifts a non-zero count up."""
        return minimum(maximum(self.top - exponent, 0), self.bits + 1)


@Lemma
def stays_on_a_grid(bits: int, format: Format, coarse: Grid, fine: Grid) -> Implication:
    x = decode(bits, format)
    return Implication(coarse.holds(x), fine.holds(x))


@Lemma
def product_is_on_a_grid(
    a: tuple[int, Format], b: tuple[int, Format], of_a: Grid, of_b: Grid, grid: Grid
) -> Implication:
    x, y = decode(*a), decode(*b)
    return Implication(of_a.holds(x) & of_b.holds(y), grid.holds(multiply(x, y)))


@Lemma
def values_commute(a: tuple[int, Format], b: tuple[int, Format]) -> Implication:
    x, y = decode(*a), decode(*b)
    return Implication(True, spread(multiply(x, y)).count == spread(multiply(y, x)).count)


@Lemma
def equal_counts_have_equal_bits(x: int, y: int, format: Format, *grids: Grid) -> Implication:
    first, second = decode(x, format), decode(y, format)
    given = grids[0].holds(first) & grids[1].holds(second)
    given &= (x != format.sign_bit) & (y != format.sign_bit)
    return Implication(given & (grids[0].count(first) == grids[1].count(second)), x == y)


def _is_the_count(bits: int, format: Format, count: int, grid: Grid) -> Any:
    d = decode(bits, format)
    return grid.holds(d) & (grid.count(d) == count) & (bits != format.sign_bit)


@Lemma.tight
def exact_on_a_grid(
    rule: AlignedSum, x: Operands, of_products: Grid, of_c: Grid, grid: Grid
) -> Implication:
    """The three grids differ only in their limits."""
    *products, c = terms = terms_of(rule, x)
    given = all_(map(of_products.holds, products)) & of_c.holds(c)
    count = total(map(grid.count, terms))
    return Implication(given, _is_the_count(result(rule, x), rule.d_format, count, grid))


@Lemma
def _aligning_shifts(term: Number, exponent: int, grid: Grid) -> Implication:
    given = grid.holds(term) & bounded_by(term, exponent) & (exponent <= grid.top)
    shifted = truncate(term, exponent, grid.bits).count == grid.count(term) << grid.places(exponent)
    return Implication(
        given, shifted & implies(exponent < grid.exponent - 1, grid.count(term) == 0)
    )


@Lemma.tight
def shifts_distribute(counts: Sequence[int], places: int) -> Implication:
    return Implication(True, total(count << places for count in counts) == total(counts) << places)


@shifts_distribute.proof
def _(proof: Proof, counts: Sequence[int], places: int) -> None:
    proof.theory = Theory.LINEAR
    proof.split(places, range(bounds(places)[1] + 1))


@Lemma
def _ending_is_exact(
    aligned: Fixed, special: Special, count: int, ending: Ending, grid: Grid
) -> Implication:
    given = (aligned.count == count << grid.places(aligned.exponent)) & (abs(count) <= grid.limit)
    given &= (aligned.exponent <= grid.top) & not_(special.nan | special.infinite)
    given &= implies(aligned.exponent < grid.exponent - 1, count == 0)
    bits = ending.result(aligned, special)
    return Implication(given, _is_the_count(bits, ending.format, count, grid))


@exact_on_a_grid.proof
def _(proof: Proof, rule: AlignedSum, x: Operands, products: Grid, c: Grid, grid: Grid) -> None:
    terms = terms_of(rule, x)
    exponent, counts = largest_exponent(terms, rule.exponent_floor), list(map(grid.count, terms))
    aligned = [truncate(term, exponent, grid.bits) for term in terms]
    proof.use(exponent_is_largest, terms, rule.exponent_floor)
    for term in terms:
        proof.use(_aligning_shifts, term, exponent, c if term is terms[-1] else products)
    proof.use(shifts_distribute, counts, grid.places(exponent))
    special = find_special(terms)
    proof.use(_ending_is_exact, add(aligned), special, total(counts), Ending.of(rule), grid)
    exact = _is_the_count(result(rule, x), rule.d_format, total(counts), grid)
    proof.hide(terms, exponent, counts, aligned, list(map(spread, terms)), exact)
    proof.theory = Theory.LINEAR
