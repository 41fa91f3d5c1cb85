"""Which operands a search may use."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cache

from mmaspec.arithmetic.integers import not_
from mmaspec.arithmetic.numbers import decode
from mmaspec.formats import Format
from mmaspec.values.exact import Value, value_of


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Limits on every operand. Zero is always allowed."""

    finite: bool = False
    """No infinity and no NaN."""
    normal: bool = False
    """Finite, and no subnormal."""
    magnitudes: tuple[Value, Value] | None = None
    """The least and the greatest magnitude in a, b and c. Scales are exempt."""

    def codes(self, format: Format) -> range:
        """The codes of the positive, finite numbers allowed; of integers, the magnitudes."""
        return _codes(self, format)

    def allows(self, bits: int, format: Format) -> bool:
        """Whether a code is allowed. It runs on batches and on symbolic integers too."""
        if self == Limits():
            return True
        codes, magnitude, number = self.codes(format), bits & format.all_ones, decode(bits, format)
        if format.integer:
            magnitude = number.significand
        within = (magnitude >= codes.start) & (magnitude < codes.stop) & not_(number.nan)
        return number.zero | within


@cache
def _codes(limits: Limits, format: Format) -> range:
    if format.integer:
        low, high = limits.magnitudes or (1, math.inf)
        top = max(format.largest, format.sign_bit)
        return range(math.ceil(min(max(low, 1), top + 1)), math.floor(min(high, top)) + 1)
    step = 1 << format.padding_bits
    first = format.subnormals * step << (format.fraction_bits if limits.normal else 0)
    codes = range(first, format.largest + step, step)
    if limits.magnitudes is None or not format.signed:
        return codes
    least, greatest = limits.magnitudes

    def value(code: int) -> Value:
        return value_of(code, format)

    return codes[bisect_left(codes, least, key=value) : bisect_right(codes, greatest, key=value)]
