"""An exact sum, held between two integers. Part of the theorems' definitions.

Written out, the exact sum of a block takes up to a thousand bits. Interval arithmetic needs a
few dozen: each exact term lies between its floor and its ceiling in some unit, and so their sum
lies between the sums of those. What is proved of every number in between holds of the exact sum.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import singledispatch
from typing import Any

from mmaspec.arithmetic import AlignedSum, Arithmetic, FlooredSum, Operands
from mmaspec.arithmetic.fixed_point import Fixed, as_fixed
from mmaspec.arithmetic.integers import all_, maximum, select, total
from mmaspec.arithmetic.numbers import Number
from mmaspec_proofs.theorems.definitions import terms_of


@dataclass(frozen=True, slots=True)
class Enclosure:
    """If `valid`, the value is from `low` to `high` units of 2**(exponent - fraction_bits)."""

    low: int
    high: int
    exponent: int
    fraction_bits: int
    valid: Any


def point(value: Fixed) -> Enclosure:
    """The value itself."""
    return Enclosure(value.count, value.count, value.exponent, value.fraction_bits, True)


def align(x: Enclosure, exponent: int, fraction_bits: int) -> Enclosure:
    """The same value in other units, rounded outwards. The exponent may not go down."""
    finer = max(fraction_bits - x.fraction_bits, 0)
    places = maximum(exponent - x.exponent, 0) + max(x.fraction_bits - fraction_bits, 0)
    low, high = (x.low << finer) >> places, -((-x.high << finer) >> places)
    valid = x.valid & ((x.exponent <= exponent) | ((x.low == 0) & (x.high == 0)))
    return Enclosure(low, high, exponent, fraction_bits, valid)


def add_up(parts: Sequence[Enclosure]) -> Enclosure:
    """The sum of values that have one exponent."""
    exponent, bits = parts[0].exponent, max(part.fraction_bits for part in parts)
    low = total(part.low << (bits - part.fraction_bits) for part in parts)
    high = total(part.high << (bits - part.fraction_bits) for part in parts)
    valid = all_(part.valid & (part.exponent == exponent) for part in parts)
    return Enclosure(low, high, exponent, bits, valid)


def aligned_sum(terms: Sequence[Number], floor: int, fraction_bits: int) -> Enclosure:
    """The sum of terms, at the largest of their exponents and the floor."""
    exponent = maximum(floor, *(select(term.zero, floor, term.exponent) for term in terms))
    return add_up([align(point(as_fixed(term)), exponent, fraction_bits) for term in terms])


@singledispatch
def enclose_sum(rule: Arithmetic, x: Operands) -> Enclosure:
    """A block's exact sum, at the exponent E of its rule.

    It is aligned where the rule aligns, and as finely. So it is a single point exactly when no
    alignment of the rule drops a bit.
    """
    raise NotImplementedError(f"the file of {rule.name} in the proofs registers no enclosure")


@enclose_sum.register
def _all_at_once(rule: AlignedSum, x: Operands) -> Enclosure:
    return aligned_sum(terms_of(rule, x), rule.exponent_floor, rule.fraction_bits)


@enclose_sum.register
def _by_lanes(rule: FlooredSum, x: Operands) -> Enclosure:
    *products, c = terms_of(rule, x)
    floor, bits = min(products[0].min_exponent, c.min_exponent), rule.fraction_bits
    lanes = [aligned_sum(products[at :: rule.lanes], floor, bits) for at in range(rule.lanes)]
    return meet(rule, lanes, c)


def meet(rule: FlooredSum, parts: Sequence[Enclosure], c: Number) -> Enclosure:
    """Sums of some products each meet one another, and then c, as in rule 7."""
    exponent, bits = maximum(*(part.exponent for part in parts)), rule.fraction_bits
    alone = len(parts) == 1 and parts[0].fraction_bits == bits
    together = parts[0] if alone else add_up([align(part, exponent, bits) for part in parts])
    exponent = maximum(exponent, c.exponent)
    return add_up(
        [align(together, exponent, rule.sum_bits), align(point(as_fixed(c)), exponent, bits)]
    )
