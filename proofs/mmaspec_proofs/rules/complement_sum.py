"""Rule 9: its definition, and what is stated of it."""

from collections.abc import Sequence

from mmaspec.arithmetic import Operands, Rounding
from mmaspec.arithmetic.complement_sum import ComplementSum, flush_subnormal, round_and_flush
from mmaspec.arithmetic.fixed_point import Fixed
from mmaspec.arithmetic.integers import low_bits, maximum, select, total
from mmaspec.arithmetic.numbers import Number
from mmaspec.arithmetic.stages import stage
from mmaspec.formats import BF16, F16, F32, Format
from mmaspec_proofs.rules import rdna
from mmaspec_proofs.rules.stating import Statements, states, usual
from mmaspec_proofs.theorems.definition import rule_pages
from mmaspec_proofs.theorems.definition.matching import each_alignment, match
from mmaspec_proofs.theorems.definition.notation import (
    Real,
    Term,
    decoded,
    e_max,
    e_min,
    encoded,
    floor,
    infinity,
    is_tiny,
    whole,
)


@stage
def without_subnormal(bits: int, format: Format) -> int:
    """The zero of the same sign in place of a subnormal."""
    x = decoded(bits, format)
    return select(is_tiny(x), encoded(x.negative, 0, 0, format), bits)


@stage
def complemented_sum(summands: Sequence[Term], rule: ComplementSum) -> Real:
    """Steps 1 to 3: a term of m units adds m if it has c's sign bit, and else -m - 1."""
    *products, c = summands
    of_c = c.exponent - rule.c_bits
    g = maximum(of_c, *(select(p.absent, of_c, p.exponent - rule.fraction_bits) for p in products))
    counts = (floor(Real(x.significand, x.exponent - x.places), g) for x in summands)
    s = total(
        select(x.negative == c.negative, m, -m - 1) for x, m in zip(summands, counts, strict=True)
    )
    return Real(select(c.negative, -s, s), g)


@stage
def rounded_and_flushed(s: Real, format: Format) -> int:
    """To nearest even with no lower limit on exponents. Then +0 below the normal numbers."""
    w, negative, size = format.fraction_bits, s.count < 0, abs(s.count)
    dividend, lead = size << (w + 1), maximum(size.bit_length() - 1, 0)
    n = whole(dividend >> lead, low_bits(dividend, lead) != 0, negative, Rounding.NEAREST_EVEN)
    exponent = s.unit + lead + select(n == 2 << w, 1, 0)
    field = low_bits(exponent + format.bias, format.exponent_bits)
    normal = encoded(negative, field, low_bits(n, w), format)
    bits = select(exponent > e_max(format), infinity(negative, format), normal)
    return select((size == 0) | (exponent < e_min(format)), 0, bits)


def _summed(terms: Sequence[Number], rule: ComplementSum) -> Fixed:
    return rule.sum_terms(terms)


match(without_subnormal, flush_subnormal)
match(complemented_sum, _summed, each_alignment(_summed), tight=True)
match(rounded_and_flushed, round_and_flush)


@rule_pages.block.register
def _complement_sum(rule: ComplementSum, x: Operands) -> int:
    def read(bits: int, format: Format) -> int:
        return without_subnormal(bits, format) if format in (BF16, F32) else bits

    a, b = [read(p, rule.a_format) for p in x.a], [read(q, rule.b_format) for q in x.b]
    c = read(x.c, rule.c_format)
    s = complemented_sum(rule_pages.terms(rule, Operands(a, b, c)), rule)
    finite = rdna.rounded_once(s, F16) if rule.d_format == F16 else rounded_and_flushed(s, F32)
    return rdna.result_of(a, b, c, finite, rule)


@states(ComplementSum)
def complement_sum(rule: ComplementSum) -> Statements:
    return usual(rule) | {}
