"""What rules 9 and 10 share, in their definitions and their proofs."""

from collections.abc import Sequence

from mmaspec.arithmetic import Operands, Rounding
from mmaspec.arithmetic.integers import any_, select
from mmaspec.arithmetic.rdna import RdnaSum
from mmaspec.arithmetic.stages import stage
from mmaspec.formats import BF16, F16, F32, Format
from mmaspec_proofs.theorems.definition.matching import match
from mmaspec_proofs.theorems.definition.notation import (
    Real,
    decoded,
    infinity,
    product,
    rounded,
    special_sum,
    without_minus_zero,
)

_NANS = {F32: (0xFFC00A3D, 0xFFC00000), F16: (0xFE3D, 0xFE00), BF16: (0xFFFD, 0xFFC0)}
"""By the result's format: for an operand that is NaN, and for an invalid operation."""


@stage
def result_of(a: Sequence[int], b: Sequence[int], c: int, finite: int, rule: RdnaSum) -> int:
    """The first line of the table of special values that applies, or else the rounded sum."""
    d = rule.d_format
    pairs = [
        (decoded(p, rule.a_format), decoded(q, rule.b_format)) for p, q in zip(a, b, strict=True)
    ]
    invalid_products, plus, minus = special_sum([product(*pair) for pair in pairs])
    z, (from_operand, invalid) = decoded(c, rule.c_format), _NANS[d]
    if rule.a_format.width <= 8 and rule.b_format.width <= 8:
        invalid = from_operand
    lines = [
        (any_(p.nan | q.nan for p, q in pairs), from_operand),
        (invalid_products, invalid),
        (z.nan, c | 1 << (d.fraction_bits - 1)),
        (z.infinite & select(z.negative, plus, minus), invalid),
        (plus | minus, infinity(minus, d)),
        (z.infinite, c),
    ]
    bits = finite >> 16 if d == BF16 else finite
    for applies, given in reversed(lines):
        bits = select(applies, given, bits)
    return bits


def _finished(a: Sequence[int], b: Sequence[int], c: int, rounded: int, rule: RdnaSum) -> int:
    return rule.finish(Operands(a, b, c), rule.terms(Operands(a, b, c)), rounded)


match(result_of, _finished)


def has_nans(rule: RdnaSum) -> bool:
    """Whether the table has a column for the result's format."""
    return rule.d_format in _NANS


def rounded_once(s: Real, format: Format) -> int:
    """To nearest even, with subnormals and infinity. A zero is +0."""
    bits = rounded(s, format, Rounding.NEAREST_EVEN, format.fraction_bits)
    return without_minus_zero(bits, format)
