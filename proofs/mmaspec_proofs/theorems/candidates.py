"""Plain inputs that are likely to be counterexamples. Nothing here needs to be trusted."""

from collections.abc import Iterator
from random import Random

from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec.formats import Format
from mmaspec.search.candidates import edges
from mmaspec.search.simplifying import simplest_first

ALL_ONES = 2.0 - 2.0**-52
"""A significand that fills every fraction bit of any format."""

Pair = tuple[int, int]


def code(format: Format, exponent: int, significand: float = 1.0) -> int:
    """The code of significand · 2**exponent, rounded toward zero and kept finite."""
    below = max(format.min_exponent - exponent, 0)
    kept = int(abs(significand) * (1 << format.fraction_bits)) >> below
    bits = ((exponent + below - format.min_exponent) << format.fraction_bits) + kept
    bits = min((bits - (not format.subnormals)) << format.padding_bits, format.largest)
    return negate(bits, format) if significand < 0 else bits


def negate(bits: int, format: Format) -> int:
    """The opposite number, where zero stays +0."""
    return bits and bits ^ format.sign_bit


def pair(rule: Arithmetic, exponent: int, significand: float = 1.0) -> Pair:
    """Operands whose product is about significand · 2**exponent, normal where they can be."""
    a, b = rule.a_format, rule.b_format
    of_a = min(max(exponent // 2, exponent - b.max_exponent, a.min_exponent), a.max_exponent)
    of_a = max(min(of_a, exponent - b.min_exponent), a.min_exponent - a.fraction_bits)
    return code(a, of_a, significand), code(b, exponent - of_a)


def product_exponents(rule: Arithmetic) -> tuple[int, int]:
    """A moderate range of exponents that products of normal operands can have."""
    a, b = rule.a_format, rule.b_format
    return max(a.min_exponent + b.min_exponent, -28), min(a.max_exponent + b.max_exponent, 14)


def lay_out(rule: Arithmetic, length: int, products: dict[int, Pair], c: int) -> Operands:
    """Operands with these products at these positions, zeros elsewhere, and scales of 1."""
    a, b = zip(*(products.get(position, (0, 0)) for position in range(length)), strict=True)
    format = rule.scale_format
    scales = (code(format, 0),) * -(-length // rule.scale_block) if format else ()
    return Operands(a, b, c, scales, scales)


def edge_operands(rule: Arithmetic, random: Random, length: int) -> Iterator[Operands]:
    """The edge sampler's inputs, with normal operands and the simplest of each batch first."""
    for inputs in edges(rule, length, random.getrandbits(32), 64, extreme=False):
        yield from (inputs.one(index, length) for index in simplest_first(inputs, rule))
