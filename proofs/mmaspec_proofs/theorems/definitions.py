"""The words in which the theorems are stated. To trust a theorem, read these."""

from collections.abc import Sequence
from dataclasses import replace
from functools import singledispatch
from typing import Any

from mmaspec.arithmetic import Arithmetic, Operands, Rounding
from mmaspec.arithmetic.agreement import same_value
from mmaspec.arithmetic.fixed_point import Fixed
from mmaspec.arithmetic.integers import all_, not_, select, total
from mmaspec.arithmetic.numbers import Number, decode, multiply
from mmaspec.arithmetic.parameters import Role, parameters_of
from mmaspec.arithmetic.rounding import round_to_format
from mmaspec.arithmetic.scaled_sum import scale
from mmaspec.arithmetic.stages import stage
from mmaspec.formats import Format
from mmaspec_proofs.theorems import float_theory


@stage
def result(rule: Arithmetic, x: Operands) -> int:
    """What the oracle returns. It is a stage so that a witness can list the runs it is made of."""
    return rule.dot(x.a, x.b, x.c, x.scale_a, x.scale_b)


@singledispatch
def as_read(rule: Arithmetic, x: Operands) -> Operands:
    """The operands, after a rule that flushes subnormal ones has done so."""
    return x


def terms_of(rule: Arithmetic, x: Operands) -> list[Number]:
    """The exact terms of one block: its scaled products, or rule 3's groups, and last c."""
    scale_a, scale_b = (
        [scale for scale in scales for _ in range(rule.scale_block)]
        for scales in (x.scale_a, x.scale_b)
    )
    return rule.terms(replace(x, scale_a=scale_a, scale_b=scale_b))


def exact_terms(rule: Arithmetic, x: Operands) -> list[Number]:
    """Each product with its scales, and last c: nothing grouped, widened or flushed."""
    products = [
        multiply(decode(a, rule.a_format), decode(b, rule.b_format))
        for a, b in zip(x.a, x.b, strict=True)
    ]
    if format := rule.scale_format:
        products = [
            scale(term, x.scale_a[i // rule.scale_block], x.scale_b[i // rule.scale_block], format)
            for i, term in enumerate(products)
        ]
    return [*products, decode(x.c, rule.c_format)]


def numbers_in(rule: Arithmetic, x: Operands) -> list[Number]:
    """Every operand and scale, decoded."""
    codes = [(x.a, rule.a_format), (x.b, rule.b_format), ([x.c], rule.c_format)]
    if rule.scale_format:
        codes.append(([*x.scale_a, *x.scale_b], rule.scale_format))
    return [decode(bits, format) for row, format in codes for bits in row]


def implies(condition: Any, consequence: Any) -> Any:
    """The condition is false or the consequence is true."""
    return not_(condition) | consequence


def finite(*numbers: Number) -> Any:
    """None is infinite or NaN."""
    return all_(not_(number.infinite | number.nan) for number in numbers)


def rank(bits: int, format: Format) -> int:
    """Codes that are not NaN compare as their ranks do. An integer is its own rank."""
    if format.integer:
        return bits - (bits >> (format.width - 1) << format.width) if format.signed else bits
    magnitude = bits & (format.sign_bit - 1)
    return select((bits & format.sign_bit) != 0, -magnitude, magnitude)


def exact_sum(terms: Sequence[Number]) -> Fixed:
    """The sum of finite terms as one integer, in the finest unit that any of them can have."""
    unit = min(term.min_exponent - term.fraction_bits for term in terms)
    sizes = [term.significand << (term.exponent - term.fraction_bits - unit) for term in terms]
    signed = (select(term.negative, -size, size) for term, size in zip(terms, sizes, strict=True))
    return Fixed(total(signed), 0, -unit)


def leading_exponent(value: Fixed) -> int:
    """The exponent of a non-zero value's leading bit."""
    return value.exponent - value.fraction_bits + abs(value.count).bit_length() - 1


def is_ieee_rounding(bits: int, value: Fixed, format: Format, rounding: Rounding, kept: int) -> Any:
    """The bits are the value, rounded by SMT-LIB's theory to `kept` fraction bits; +0 for 0.

    The exception: in a directed rounding, a magnitude beyond the largest binade is infinite.
    """
    theirs = float_theory.convert(
        float_theory.from_fixed(value), format.exponent_bits, kept, rounding
    )
    agrees = float_theory.holds("=", theirs, float_theory.from_bits(bits, format, kept))
    agrees &= (bits & ((1 << (format.fraction_bits - kept)) - 1)) == 0
    if rounding not in (Rounding.NEAREST_EVEN, Rounding.NEAREST_AWAY):
        infinity = select(value.count < 0, format.sign_bit | format.infinity, format.infinity)
        agrees = select(leading_exponent(value) > format.max_exponent, bits == infinity, agrees)
    return select(value.count == 0, bits == 0, agrees)


def is_rounded(bits: int, value: Fixed, format: Format, rounding: Rounding, kept: int) -> Any:
    """As `is_ieee_rounding`, the sign of a zero aside."""
    rounded = round_to_format(value, format, rounding, kept)
    return same_value(bits, rounded, format) & is_ieee_rounding(
        rounded, value, format, rounding, kept
    )


def last_rounding(rule: Arithmetic) -> tuple[Format, Rounding, int]:
    """The format, the direction and the fraction bits of a rule's last rounding."""
    own = [getattr(rule, name) for name in parameters_of(rule, Role.ROUNDING)]
    return rule.d_format, [Rounding.NEAREST_EVEN, *own][-1], rule.precision
