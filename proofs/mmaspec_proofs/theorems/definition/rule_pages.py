"""Each rule as its page defines it. Of an arithmetic, only the name and the parameters are read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec.arithmetic.integers import all_, maximum, not_, select, total
from mmaspec.arithmetic.stages import stage
from mmaspec.formats import F16, F32, Format
from mmaspec_proofs.theorems.definition.notation import (
    Real,
    Term,
    decoded,
    e_max,
    e_min,
    encoded,
    floor,
    ieee,
    lead,
    product,
    quiet_nan,
    rounded,
    special_sum,
    trunc,
    unless_special,
    value,
)


def plain_products(rule: Arithmetic, x: Operands) -> list[Term]:
    """Each a_i · b_i."""
    pairs = zip(x.a, x.b, strict=True)
    return [product(decoded(a, rule.a_format), decoded(b, rule.b_format)) for a, b in pairs]


def scaled(rule: Arithmetic, term: Term, x: Operands, position: int) -> Term:
    """A term times the two scales of a position, if the rule has scales."""
    if (format := rule.scale_format) is None:
        return term
    alpha, beta = (decoded(scales[position], format) for scales in (x.scale_a, x.scale_b))
    return product(term, product(alpha, beta))


def products_and_c(rule: Arithmetic, x: Operands) -> list[Term]:
    """Each product with its scales, and last c."""
    products = [scaled(rule, p, x, i) for i, p in enumerate(plain_products(rule, x))]
    return [*products, decoded(x.c, rule.c_format)]


def terms(rule: Any, x: Operands) -> list[Term]:
    """A block's terms. In rule 3 the groups stand for the products. In rule 7 those overflow."""
    if rule.name == "grouped-sum":
        products, size = plain_products(rule, x), rule.group_size
        starts = range(0, len(products), size)
        groups = [scaled(rule, group(products[i : i + size]), x, i) for i in starts]
        return [*groups, decoded(x.c, rule.c_format)]
    *products, c = products_and_c(rule, x)
    if rule.name == "floored-sum":
        products = [overflowed(p, rule.d_format) for p in products]
    return [*products, c]


# Rules 1, 2 and 3


@stage
def group(products: Sequence[Term]) -> Term:
    """The special value or the exact sum, with exponent 0. It is absent if all its products are."""
    nan, plus, minus = special_sum(products)
    unit = products[0].least - products[0].places
    count = total(trunc(p, unit) for p in products)
    negative, absent = select(plus | minus, minus, count < 0), all_(p.absent for p in products)
    return Term(negative, abs(count), 0, absent, plus | minus, nan, -unit, 0)


def largest(summands: Sequence[Term], e_0: int) -> int:
    """The largest of e_0 and the exponents of the terms that are present."""
    return maximum(e_0, *(select(x.absent, e_0, x.exponent) for x in summands))


@stage
def truncated_sum(summands: Sequence[Term], e_0: int, f: int) -> Real:
    """Σ trunc(x, E - F), where E is the largest exponent."""
    q = largest(summands, e_0) - f
    return Real(total(trunc(x, q) for x in summands), q)


@stage
def without_minus_zero(bits: int, format: Format) -> int:
    """+0 in place of -0."""
    return select(bits == encoded(True, 0, 0, format), 0, bits)


def _aligned_sum(rule: Any, x: Operands) -> int:
    summands, d = terms(rule, x), rule.d_format
    s = truncated_sum(summands, rule.exponent_floor, rule.fraction_bits)
    finite = without_minus_zero(rounded(s, d, rule.rounding, rule.result_bits), d)
    return unless_special(summands, finite, d, (1 << d.exponent_bits + d.fraction_bits) - 1)


# Rules 4, 5 and 6


def _fma_chain(rule: Any, x: Operands) -> int:
    return ieee(terms(rule, x), rule.d_format)


def _exact_sum(rule: Any, x: Operands) -> int:
    return ieee(terms(rule, x), rule.d_format, rule.rounding)


def _is_tiny(x: Term) -> Any:
    """Whether it is subnormal or zero."""
    return (x.significand < 1 << x.places) & not_(x.nan)


@stage
def flushed_input(bits: int, format: Format) -> int:
    """+0 in place of a subnormal or a zero."""
    return select(_is_tiny(decoded(bits, format)), 0, bits)


@stage
def flushed(bits: int, format: Format) -> int:
    """The zero of the same sign in place of a subnormal."""
    x = decoded(bits, format)
    return select(_is_tiny(x), encoded(x.negative, 0, 0, format), bits)


def _pairwise_sum(rule: Any, x: Operands) -> int:
    def operation(*operands: Term) -> int:
        return flushed(ieee(operands, rule.d_format, rule.rounding), rule.d_format)

    *level, c = terms(rule, x)
    level = [decoded(operation(p), rule.d_format) for p in level]
    while len(level) > 1:
        level = [decoded(bits, rule.d_format) for bits in map(operation, level[::2], level[1::2])]
    return operation(c, *level)


# Rule 7


@stage
def overflowed(p: Term, format: Format) -> Term:
    """A product of magnitude 2**(e_max + 1) or more is the infinity of its sign."""
    return replace(p, infinite=p.infinite | ((trunc(p, e_max(format) + 1) != 0) & not_(p.nan)))


@stage
def joined(lanes: Sequence[Real], f: int) -> Real:
    """Σ floor(S_l, P - F), where the unit of each S_l is P_l - F."""
    q = maximum(*(s.unit + f for s in lanes)) - f
    return Real(total(floor(s, q) for s in lanes), q)


@stage
def with_c(s: Real, c: Term, rule: Any) -> Real:
    """T = floor(S, E - W) + floor(c, E - F), where the unit of S is P - F."""
    f, w = rule.fraction_bits, rule.sum_bits
    e, finest = maximum(s.unit + f, c.exponent), max(f, w)
    near = rule.c_reach is None or c.exponent >= e - rule.c_reach
    of_c = floor(replace(value(c), count=select(near, value(c).count, 0)), e - f)
    return Real((floor(s, e - w) << (finest - w)) + (of_c << (finest - f)), e - finest)


@stage
def rounded_down(t: Real, format: Format, n: int) -> Real:
    """U = floor(T, lead(T) - N). T is already a multiple of anything finer than its unit."""
    places = maximum(lead(t, format) - n - t.unit, 0)
    return Real(t.count >> places << places, t.unit)


def _floored_sum(rule: Any, x: Operands) -> int:
    summands, d, f = terms(rule, x), rule.d_format, rule.fraction_bits
    *products, c = summands
    # No product and no c has a lower exponent than this, so it serves for -inf.
    bottom = min(e_min(rule.a_format) + e_min(rule.b_format), e_min(rule.c_format))
    lanes = [truncated_sum(products[lane :: rule.lanes], bottom, f) for lane in range(rule.lanes)]
    u = rounded_down(with_c(joined(lanes, f), c, rule), d, rule.normalised_bits)
    finite = without_minus_zero(rounded(u, d, rule.rounding, d.fraction_bits), d)
    return unless_special(summands, finite, d, quiet_nan(True, d))


# Rule 8


@stage
def widened(bits: int, format: Format) -> int:
    """The f16 of the same value."""
    return ieee([decoded(bits, format)], F16)


def _widened_halves(rule: Any, x: Operands) -> int:
    a = [widened(bits, rule.a_format) for bits in x.a]
    b = [widened(bits, rule.b_format) for bits in x.b]
    t = 0
    for half in (0, 1):
        a_half, b_half = ([v for i, v in enumerate(row) if i % 4 // 2 == half] for row in (a, b))
        t = _aligned_sum(rule.half, Operands(a_half, b_half, t))
    return ieee([decoded(x.c, rule.c_format), decoded(t, rule.d_format)], rule.d_format)


def _scalar_sum(rule: Any, x: Operands) -> int:
    def f32(*operands: Term) -> Term:
        return decoded(ieee(operands, F32), F32)

    *p, c = terms(rule, x)
    if rule.d_format == F16:
        u, v = f32(p[1], f32(p[0])), f32(p[3], f32(p[2]))
        return ieee([f32(f32(c, u), v)], F16)
    return ieee([c, f32(p[3], f32(p[2], f32(p[1], f32(p[0], decoded(0, F32)))))], F32)


BLOCKS: dict[str, Callable[[Any, Operands], int]] = {
    "aligned-sum": _aligned_sum,
    "scaled-sum": _aligned_sum,
    "grouped-sum": _aligned_sum,
    "fma-chain": _fma_chain,
    "exact-sum": _exact_sum,
    "pairwise-sum": _pairwise_sum,
    "floored-sum": _floored_sum,
    "widened-halves": _widened_halves,
    "scalar-sum": _scalar_sum,
}
"""What one block returns, by the rule's name."""


def block_at(rule: Arithmetic, x: Operands, start: int) -> Operands:
    """The operands of the block that starts at a position. Each position has its own scales."""
    at = range(start, start + rule.block_size)
    a, b = ([row[i] for i in at] for row in (x.a, x.b))
    alpha, beta = ([s[i // rule.scale_block] for i in at if s] for s in (x.scale_a, x.scale_b))
    return Operands(a, b, x.c, alpha, beta)


def after_each_block(rule: Arithmetic, x: Operands) -> Iterator[int]:
    """d_1, d_2 and so on. The last is the instruction's result."""
    if rule.name == "pairwise-sum":
        a = [flushed_input(bits, rule.a_format) for bits in x.a]
        b = [flushed_input(bits, rule.b_format) for bits in x.b]
        x = Operands(a, b, flushed_input(x.c, rule.c_format))
    for start in range(0, len(x.a), rule.block_size):
        x = replace(x, c=BLOCKS[rule.name](rule, block_at(rule, x, start)))
        rule = replace(rule, c_format=rule.d_format)
        yield x.c


def instructions_of(rule: Arithmetic, k: int, x: Operands) -> Iterator[Operands]:
    """A dot product of any length, padded with +0 and scales of 1, and cut in instructions."""

    def cut(row: Sequence[int], step: int, size: int, filler: int) -> list[int]:
        return [row[i] if i < len(row) else filler for i in range(step * size, (step + 1) * size)]

    format = rule.scale_format
    size, one = (
        (k // rule.scale_block, encoded(False, format.bias, 0, format)) if format else (0, 0)
    )
    for step, _ in enumerate(range(0, max(len(x.a), 1), k)):
        a, b = (cut(row, step, k, 0) for row in (x.a, x.b))
        yield Operands(a, b, x.c, cut(x.scale_a, step, size, one), cut(x.scale_b, step, size, one))
