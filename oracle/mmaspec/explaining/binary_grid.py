"""Terms written in binary, one below another, with the bits that a stage drops in brackets."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import groupby

from mmaspec.explaining.trace import Term
from mmaspec.values.exact import floor_log2

_LONGEST_RUN = 56
"""More columns than this, in which no row changes its digit, are shortened."""


def lowest_bit(value: Fraction) -> int:
    """The exponent of a non-zero value's last 1."""
    return (value.numerator & -value.numerator).bit_length() - value.denominator.bit_length()


def drops_bits(term: Term) -> bool:
    """Whether the term has a 1 below the last place that its stage keeps."""
    value, cut = term.before, term.last_place
    return (
        isinstance(value, Fraction) and value != 0 and cut is not None and lowest_bit(value) < cut
    )


class BinaryGrid:
    """Columns that hold all the values of some terms, with the binary point after 2**`point`."""

    def __init__(self, terms: Sequence[Term], point: int | None = None) -> None:
        values = {
            abs(value)
            for term in terms
            for value in (term.before, term.after)
            if isinstance(value, Fraction) and value
        }
        top = max(map(floor_log2, values), default=point or 0)
        self.point = top if point is None else point
        ends = {term.last_place for term in terms if term.before and term.last_place is not None}
        ends |= {self.point, *map(lowest_bit, values)}
        self._bottom = min(ends)
        self._cuts = {term.last_place for term in terms if drops_bits(term)}
        counts = [self._count(value) for value in values]

        def digits(place: int) -> object:
            return place if place in ends else [self._digit(count, place) for count in counts]

        self._columns: list[int | None] = []
        for _, run in groupby(range(max(top, *ends), self._bottom - 1, -1), digits):
            places = list(run)
            self._columns += (
                places if len(places) <= _LONGEST_RUN else [*places[:3], None, *places[-3:]]
            )

    def row(self, value: Fraction, last_place: int | None = None) -> str:
        """A value's sign and magnitude, down to the last place; any bits below it are bracketed."""
        count, lowest = self._count(value), lowest_bit(value) if value else self.point
        end = min(lowest, self.point, self.point if last_place is None else last_place)
        start = max(floor_log2(value), self.point) if value else self.point
        dropped = last_place is not None and value != 0 and lowest < last_place
        if last_place is not None and dropped:
            start = max(start, last_place)
        text, started = "-" if value < 0 else "+", False
        for place in self._columns:
            if place is None:
                text += "…" if started else " "
                continue
            if place < end:
                break
            started = place <= start
            text += str(self._digit(count, place)) if started else " "
            if place == self.point:
                text += "."
            if place in self._cuts:
                text += "[" if dropped and place == last_place else " "
        return text.rstrip(" …") + ("]" if dropped else "")

    def _count(self, value: Fraction) -> int:
        return int(abs(value) / Fraction(2) ** self._bottom)

    def _digit(self, count: int, place: int) -> int:
        return (count >> (place - self._bottom)) & 1
