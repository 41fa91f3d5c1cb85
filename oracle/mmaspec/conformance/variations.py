"""Small departures from a rule, as a designer or another model might make them.

Each is mixed into a rule's class by `vary`. Like the rules, none branches on data, so they run on
batches and on symbolic integers too. A variation's docstring describes it to the user.
"""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from functools import cache
from typing import Any

from mmaspec.arithmetic import (
    AlignedSum,
    Arithmetic,
    FlooredSum,
    GroupedSum,
    Operands,
    PairwiseSum,
    WidenedHalves,
)
from mmaspec.arithmetic.compiled import NEAREST
from mmaspec.arithmetic.fixed_point import Fixed, add, as_fixed, round_down, truncate
from mmaspec.arithmetic.ieee import ieee_convert, ieee_sum
from mmaspec.arithmetic.integers import low_bits, maximum, select
from mmaspec.arithmetic.numbers import Number, apply_special, decode, find_special, largest_exponent
from mmaspec.arithmetic.pairwise_sum import flush_result
from mmaspec.arithmetic.rounding import Rounding, make_zero_positive, round_to_format
from mmaspec.arithmetic.tailored_sum import TailoredSum, round_term, saturate
from mmaspec.formats import Format, Specials

Codes = Sequence[int]


def vary(rule: Arithmetic, variation: type[Arithmetic]) -> Arithmetic:
    """The rule, with its parameters, and with the variation's methods before its own."""
    parameters = {field.name: getattr(rule, field.name) for field in fields(rule)}
    return _mixed(variation, type(rule))(**parameters)


@cache
def _mixed(variation: Any, rule: Any) -> Callable[..., Arithmetic]:
    bases = (variation,) if issubclass(variation, rule) else (variation, rule)
    return type(f"{rule.__name__}With{variation.__name__}", bases, {})


def _normalise(number: Number, integer_bits: int) -> Number:
    """The same value, with its leading one at its exponent."""
    width = number.fraction_bits + integer_bits - 1
    length = number.significand.bit_length()
    return replace(
        number,
        significand=low_bits(number.significand << maximum(width + 1 - length, 0), width + 1),
        exponent=number.exponent + length - 1 - number.fraction_bits,
        fraction_bits=width,
        min_exponent=number.min_exponent - number.fraction_bits - 1,
    )


def _flush(bits: int, format: Format) -> int:
    if format.specials is Specials.NEGATIVE_ZERO_NAN:
        return select(flush_result(bits, format) == bits, bits, 0)
    return flush_result(bits, format)


class FlushedOperands(Arithmetic):
    """Subnormals in a and b are read as zero."""

    def dot(self, a: Codes, b: Codes, c: int, scale_a: Codes = (), scale_b: Codes = ()) -> int:
        a = [_flush(bits, self.a_format) for bits in a]
        b = [_flush(bits, self.b_format) for bits in b]
        return super().dot(a, b, c, scale_a, scale_b)


class FlushedC(Arithmetic):
    """A subnormal c is read as zero."""

    def dot(self, a: Codes, b: Codes, c: int, scale_a: Codes = (), scale_b: Codes = ()) -> int:
        return super().dot(a, b, _flush(c, self.c_format), scale_a, scale_b)


class FlushedResult(Arithmetic):
    """A subnormal result becomes zero."""

    def dot(self, a: Codes, b: Codes, c: int, scale_a: Codes = (), scale_b: Codes = ()) -> int:
        result = super().dot(a, b, c, scale_a, scale_b)
        return select(flush_result(result, self.d_format) == result, result, 0)


class UnflushedInputs(PairwiseSum):
    """Subnormals in a, b and c are kept."""

    def dot(self, a: Codes, b: Codes, c: int, scale_a: Codes = (), scale_b: Codes = ()) -> int:
        return Arithmetic.dot(self, a, b, c)


class LateC(Arithmetic):
    """The products are summed from zero, and c is added last, to nearest even."""

    def dot(self, a: Codes, b: Codes, c: int, scale_a: Codes = (), scale_b: Codes = ()) -> int:
        products = decode(super().dot(a, b, 0, scale_a, scale_b), self.d_format)
        return ieee_sum([products, decode(c, self.c_format)], self.d_format, NEAREST)


class DescendingBlocks(Arithmetic):
    """The blocks are taken from the last to the first."""

    def dot(self, a: Codes, b: Codes, c: int, scale_a: Codes = (), scale_b: Codes = ()) -> int:
        return super().dot(a[::-1], b[::-1], c, scale_a[::-1], scale_b[::-1])


class InterleavedProducts(Arithmetic):
    """The products at even positions come before those at odd positions."""

    def dot(self, a: Codes, b: Codes, c: int, scale_a: Codes = (), scale_b: Codes = ()) -> int:
        return super().dot([*a[::2], *a[1::2]], [*b[::2], *b[1::2]], c)


class LowPayloadNan(Arithmetic):
    """A NaN stays a NaN when its whole payload lies in the bits that tf32 drops."""

    def dot(self, a: Codes, b: Codes, c: int, scale_a: Codes = (), scale_b: Codes = ()) -> int:
        def quiet(bits: int, format: Format) -> int:
            nan = (bits & (format.sign_bit - 1)) > format.infinity
            return select(nan & (format.padding_bits > 0), format.quiet_nan, bits)

        a = [quiet(bits, self.a_format) for bits in a]
        b = [quiet(bits, self.b_format) for bits in b]
        return super().dot(a, b, c, scale_a, scale_b)


class RoundedProducts(Arithmetic):
    """Each product is rounded to the result's format before it is added."""

    def products(self, operands: Operands) -> list[Number]:
        format, exact = self.d_format, super().products(operands)
        return [decode(ieee_convert(product, format, NEAREST), format) for product in exact]


class NormalisedProducts(Arithmetic):
    """Each product, or group of products, is normalised before the terms are aligned."""

    def terms(self, operands: Operands) -> list[Number]:
        *products, c = super().terms(operands)
        integer_bits = 4  # two factors and two scales, each below 2
        if isinstance(self, GroupedSum):
            largest = self.a_format.max_exponent + self.b_format.max_exponent
            integer_bits += largest + self.group_size.bit_length()
        return [*(_normalise(product, integer_bits) for product in products), c]


class NormalisedC(Arithmetic):
    """A subnormal c is normalised before the terms are aligned."""

    def terms(self, operands: Operands) -> list[Number]:
        *products, c = super().terms(operands)
        return [*products, _normalise(c, 1)]


class CountedZeros(Arithmetic):
    """A zero product's exponent counts in finding the largest exponent."""

    def terms(self, operands: Operands) -> list[Number]:
        *products, c = super().terms(operands)
        return [*(replace(product, zero=False) for product in products), c]


class IgnoredCancellation(GroupedSum):
    """A group that cancels to zero does not count in finding the largest exponent."""

    def terms(self, operands: Operands) -> list[Number]:
        return [replace(term, zero=term.significand == 0) for term in super().terms(operands)]


class _OpenAlignedSum(AlignedSum):
    """Rule 1, with two of its steps open to change."""

    def align(self, term: Number, exponent: int) -> Fixed:
        return truncate(term, exponent, self.fraction_bits)

    def finish(self, bits: int) -> int:
        return make_zero_positive(bits, self.d_format)

    def block(self, operands: Operands) -> int:
        terms, format = self.terms(operands), self.d_format
        exponent = largest_exponent(terms, self.exponent_floor)
        total = add([self.align(term, exponent) for term in terms])
        finite = self.finish(round_to_format(total, format, self.rounding, self.result_bits))
        return apply_special(find_special(terms), finite, format, format.all_ones)


class FlooredTerms(_OpenAlignedSum):
    """Aligning a term rounds it toward -inf, not toward zero."""

    def align(self, term: Number, exponent: int) -> Fixed:
        return round_down(as_fixed(term), exponent, self.fraction_bits)


class SignedUnderflow(_OpenAlignedSum):
    """A negative sum that rounds to zero gives -0."""

    def finish(self, bits: int) -> int:
        return bits


@cache
def rounded_terms(direction: Rounding) -> type[AlignedSum]:
    """The variation in which aligning a term rounds it in another direction."""

    def align(self: AlignedSum, term: Number, exponent: int) -> Fixed:
        return round_term(term, exponent, self.fraction_bits, direction)

    return type(f"Terms{direction.name.title()}", (_OpenAlignedSum,), {"align": align})


class Saturated(_OpenAlignedSum):
    """An overflow gives the largest finite number."""

    def finish(self, bits: int) -> int:
        return super().finish(saturate(bits, self.d_format, self.result_bits))


class SignedZeros(TailoredSum):
    """A negative sum that rounds to zero, or is flushed, gives -0."""

    def block(self, operands: Operands) -> int:
        terms, format = self.terms(operands), self.d_format
        finite = self.round(self.total(terms))
        return apply_special(find_special(terms), finite, format, format.all_ones)


class TruncatedC(FlooredSum):
    """Aligning c rounds it toward zero, not toward -inf."""

    def add_c(self, products: Fixed, c: Fixed) -> Fixed:
        exponent = maximum(products.exponent, c.exponent)
        kept = round_down(replace(c, count=abs(c.count)), exponent, self.fraction_bits)
        signed = replace(kept, count=select(c.count < 0, -kept.count, kept.count))
        return super().add_c(products, signed)


class FiniteProducts(FlooredSum):
    """A product beyond the result's range stays finite, so that it can cancel."""

    def products(self, operands: Operands) -> list[Number]:
        return Arithmetic.products(self, operands)


class EarlyC(WidenedHalves):
    """The first half starts from c, and no scalar addition follows."""

    def block(self, operands: Operands) -> int:
        return self.halves(operands, operands.c)
