"""The oracle's graphs as the kernels compute them.

They are the oracle's own, but for one thing. It adds the two terms of an IEEE 754 addition in an
integer that spans their whole range: over 4,000 bits for f64. Here they meet in a narrow window.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mmaspec.arithmetic.fixed_point import Fixed, add_exactly
from mmaspec.arithmetic.integers import low_bits, maximum, minimum, not_, select
from mmaspec.arithmetic.numbers import Number, decode
from mmaspec.arithmetic.rounding import Rounding, round_to_format
from mmaspec.arithmetic.stages import intercept
from mmaspec.backends.symbolic import Symbol, bounds, in_order, node, width
from mmaspec.formats import Format, Specials

Key = tuple[int]


def substituted(root: Symbol | int, replacements: Mapping[Key, Any]) -> Any:
    """The graph, with other nodes of the same values in place of some."""
    new = dict(replacements)
    for x in in_order([root], lambda x: x.key in replacements):
        if x.key not in new:
            arguments = tuple(y if isinstance(y, int) else new[y.key] for y in x.arguments)
            new[x.key] = node(x.operator, arguments, x.low, x.high, x.text)
    return root if isinstance(root, int) else new[root.key]


def in_window(terms: Sequence[Number], format: Format) -> list[Fixed]:
    """Two terms, aligned so that their sum rounds to the format as the exact one does.

    The window starts at the larger term's leading bit, and holds that term with three bits to
    spare. The other is rounded to odd. It loses bits only if it is under a quarter of the larger,
    and then the sum keeps at least two more bits than the format does.
    """
    size = max(*(width(term.significand) for term in terms), format.fraction_bits + 1) + 3
    lengths = [term.significand.bit_length() for term in terms]
    tops = [x.exponent - x.fraction_bits + length for x, length in zip(terms, lengths, strict=True)]
    lowest = min(bounds(top)[0] for top in tops)
    top = maximum(*(select(n == 0, lowest, own) for n, own in zip(lengths, tops, strict=True)))
    aligned = []
    for term, length, own in zip(terms, lengths, tops, strict=True):
        normalised = low_bits(term.significand << size - length, size)
        places = minimum(maximum(top - own, 0), size)
        kept = normalised >> places | (low_bits(normalised, places) != 0)
        aligned.append(Fixed(select(term.negative, -kept, kept), top, size))
    return aligned


def traced(function: Callable[..., Any], *arguments: Any) -> Any:
    """What a function of the oracle's gives for symbols, with sums of two terms in a window."""
    cancelled: list[tuple[Symbol, Any]] = []

    def narrowed(body: Callable[..., Any], given: tuple[Any, ...]) -> Any:
        if body.__name__ != "ieee_sum" or len(given[0]) != 2:
            return body(*given)
        with intercept(None):
            x, y = aligned = in_window(*given[:2])
            # Rounding down asks whether the exact sum is zero, outside any stage.
            cancelled.append((add_exactly(given[0]).count == 0, x.count + y.count == 0))  # type: ignore[arg-type]
        with intercept(lambda f, xs: aligned.pop(0) if f.__name__ == "spread" else f(*xs)):
            return body(*given)

    with intercept(narrowed):
        root = function(*arguments)
    return substituted(root, {old.key: new for old, new in cancelled if isinstance(old, Symbol)})


def recoded(bits: int, source: Format, target: Format) -> int:
    """`values.recode.recode` of one code, for a floating-point target with a sign and a NaN."""
    x, roomy = decode(bits, source), replace(target, exponent_bits=target.exponent_bits + 1)
    value = Fixed(x.significand, x.exponent, x.fraction_bits)
    code = round_to_format(value, roomy, Rounding.NEAREST_EVEN, target.fraction_bits)
    overflow = target.infinity if target.specials is Specials.IEEE else target.quiet_nan
    code = select(x.infinite | (code > target.largest), overflow, code)
    code, negative = select(x.nan, target.quiet_nan, code), x.negative
    if target.specials is Specials.NEGATIVE_ZERO_NAN:
        negative &= not_(code == 0)
    return select(negative, code | target.sign_bit, code)
