"""Exact values of bit patterns, as fractions."""

import math
from collections.abc import Hashable, Iterable
from fractions import Fraction

from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec.arithmetic.fixed_point import Fixed
from mmaspec.arithmetic.numbers import Number, decode
from mmaspec.formats import Format

Value = Fraction | float
"""A finite value is a fraction. Only the infinities and NaN are floats."""


def value_of(bits: int, format: Format) -> Value:
    """The value of a bit pattern."""
    return number_value(decode(bits, format))


def number_value(number: Number) -> Value:
    """The value of a decoded number."""
    if number.nan:
        return math.nan
    if number.infinite:
        return -math.inf if number.negative else math.inf
    magnitude = number.significand * Fraction(2) ** (number.exponent - number.fraction_bits)
    return -magnitude if number.negative else magnitude


def fixed_value(value: Fixed) -> Fraction:
    """The value of a fixed-point number."""
    return value.count * Fraction(2) ** (value.exponent - value.fraction_bits)


def value_key(value: Value) -> Hashable:
    """Keys that are equal where values are, NaNs included: NaN equals no float, not even itself."""
    return str(value) if isinstance(value, float) else value


def total(values: Iterable[Value]) -> Value:
    """The exact sum, unless an infinity or a NaN decides it."""
    addends = list(values)
    if special := [value for value in addends if isinstance(value, float)]:
        return sum(special)
    return sum(addends, Fraction(0))


def difference(x: Value, y: Value) -> Value:
    """x - y, which is 0 between two NaNs and between two like infinities."""
    return Fraction(0) if value_key(x) == value_key(y) else total([x, -y])


def product(*factors: Value) -> Value:
    """The exact product, unless an infinity or a NaN decides it."""
    if all(isinstance(x, Fraction) for x in factors):
        return math.prod(factors)
    return math.prod(x if isinstance(x, float) else float((x > 0) - (x < 0)) for x in factors)


def exact_terms(rule: Arithmetic, x: Operands) -> list[Value]:
    """c, and then each product with its scales. The scales are an instruction's: one to a block."""
    terms = [value_of(x.c, rule.c_format)]
    for index, (a, b) in enumerate(zip(x.a, x.b, strict=True)):
        factors = [value_of(a, rule.a_format), value_of(b, rule.b_format)]
        if format := rule.scale_format:
            block = index // rule.scale_block
            factors += [value_of(x.scale_a[block], format), value_of(x.scale_b[block], format)]
        terms.append(product(*factors) if rule.multiplies else Fraction(a != b))
    return terms


def exact_dot(rule: Arithmetic, operands: Operands) -> Value:
    """a·b + c with no rounding at all."""
    return total(exact_terms(rule, operands))


def floor_log2(value: Fraction) -> int:
    """The exponent of a non-zero value's leading bit."""
    exponent = abs(value.numerator).bit_length() - value.denominator.bit_length()
    return exponent if Fraction(2) ** exponent <= abs(value) else exponent - 1


def ulp(value: Fraction, format: Format) -> Fraction:
    """The spacing of the format's numbers around a value."""
    exponent = max(floor_log2(value), format.min_exponent) if value else format.min_exponent
    return Fraction(2) ** (exponent - format.fraction_bits)
