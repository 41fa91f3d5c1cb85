"""Writing wanted terms as operands: as c, or as the two factors of a product."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from mmaspec.arithmetic import Operands
from mmaspec.formats import Format
from mmaspec.units.instruction import Instruction

_TRIAL_DIVISORS = 1 << 12


class Addend(NamedTuple):
    """A wanted term, count · 2**place. The count is odd, and has the sign."""

    count: int  # type: ignore[assignment]
    place: int
    factor: int = 0
    """As a product, b's share of the count, where that matters. 1.5 × 1.5 has exponent 0."""

    @classmethod
    def of(cls, count: int, place: int, factor: int = 0) -> "Addend":
        """The addend of any count but 0."""
        zeros = (count & -count).bit_length() - 1
        return cls(count >> zeros, place + zeros, factor)

    @property
    def leading(self) -> int:
        """The place of its leading bit."""
        return self.place + self.count.bit_length() - 1


class Placed(NamedTuple):
    """A term as bit patterns, and the exponent by which rule 1 aligns it. For c, `b` is unused."""

    a: int
    b: int
    exponent: int


def lowest_place(*formats: Format) -> int:
    """The place of the smallest product of numbers of these formats."""
    return sum(format.min_exponent - format.fraction_bits for format in formats)


def highest_place(*formats: Format) -> int:
    """The place of the largest product of powers of two of these formats."""
    return sum(format.max_exponent for format in formats)


def as_number(addend: Addend, format: Format) -> Placed | None:
    """The addend as one number, if the format holds it."""
    exponent = max(addend.leading, format.min_exponent)
    shift = addend.place - exponent + format.fraction_bits
    if shift < 0:
        return None
    code = ((exponent - format.min_exponent) << format.fraction_bits) + (abs(addend.count) << shift)
    code <<= format.padding_bits
    sign = format.sign_bit if addend.count < 0 else 0
    return Placed(code | sign, 0, exponent) if code <= format.largest else None


@lru_cache(maxsize=1 << 12)
def split_count(count: int, a_bits: int, b_bits: int) -> tuple[int, int] | None:
    """Two factors of an odd count that have at most so many fraction bits each."""
    if count >> (a_bits + b_bits + 2):
        return None
    for factor in range(1, min(2 << b_bits, _TRIAL_DIVISORS), 2):
        if count % factor == 0 and count // factor < 2 << a_bits:
            return count // factor, factor
    return (1, count) if count < 2 << b_bits else None


@lru_cache(maxsize=1 << 12)
def next_product(count: int, a_bits: int, b_bits: int) -> Addend | None:
    """A product that is the odd count, or whose bits below place 0 are all that it adds."""
    for extra in range(min(a_bits + b_bits + 3 - count.bit_length(), 6)):
        for longer in range(count << extra | 1, (count + 1) << extra, 2):
            if split_count(longer, a_bits, b_bits):
                return Addend(longer, -extra)
    return None


@lru_cache(maxsize=1 << 16)
def as_product(addend: Addend, a: Format, b: Format, raised: bool = False) -> Placed | None:
    """The addend as a product, with the least exponent; or with the greatest, if `raised`.

    A subnormal factor raises a product's exponent above its leading bit.
    """
    if addend.factor:
        counts: tuple[int, int] | None = abs(addend.count) // addend.factor, addend.factor
    else:
        counts = split_count(abs(addend.count), a.fraction_bits, b.fraction_bits)
    if counts is None:
        return None
    a_length, b_length = (count.bit_length() - 1 for count in counts)
    low = max(lowest_place(a), addend.place - b.max_exponent + b_length)
    high = min(a.max_exponent - a_length, addend.place - lowest_place(b))
    just_normal = min(max(a.min_exponent - a_length, low), high)
    found = []
    for place in (low, high) if raised else (just_normal, just_normal + 1):
        x = as_number(Addend(counts[0] if addend.count > 0 else -counts[0], place), a)
        y = as_number(Addend(counts[1], addend.place - place), b)
        if x and y:
            found.append(Placed(x.a, y.a, x.exponent + y.exponent))
    return (max if raised else min)(found, key=lambda placed: placed.exponent, default=None)


def in_one_block(op: Instruction, products: Sequence[Placed], c: int, start: int) -> Operands:
    """A row with these products from a position on, and +0 elsewhere."""
    before, after = [0] * start, [0] * (op.k - start - len(products))
    a, b = [product.a for product in products], [product.b for product in products]
    return Operands(before + a + after, before + b + after, c)
