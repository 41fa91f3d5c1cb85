"""Rule 14, of custom units only: rule 1 with flushing, saturation, or rounded terms."""

from collections.abc import Sequence
from dataclasses import dataclass

from mmaspec.arithmetic.fixed_point import Fixed, add, truncate
from mmaspec.arithmetic.integers import low_bits, maximum, select
from mmaspec.arithmetic.numbers import Number, apply_special, find_special, largest_exponent
from mmaspec.arithmetic.pairwise_sum import flush_input, flush_result
from mmaspec.arithmetic.parameters import Role, parameter
from mmaspec.arithmetic.rounding import Rounding, make_zero_positive, round_to_format, rounds_away
from mmaspec.arithmetic.rule import Arithmetic, Operands, below_every_term
from mmaspec.arithmetic.stages import requires, stage
from mmaspec.formats import Format


@stage
@requires(lambda term, exponent, *_: term.zero | (term.exponent <= exponent))
def round_term(term: Number, exponent: int, fraction_bits: int, rounding: Rounding) -> Fixed:
    """Align a term to an exponent no less than its own, rounding in any direction."""
    gained = fraction_bits + 1 - term.fraction_bits
    widened = term.significand << max(gained, 0)
    places = maximum(exponent - term.exponent, 0) + max(-gained, 0)
    halves, rest = widened >> places, low_bits(widened, places) != 0
    away = rounds_away(rounding, term.negative, (halves & 2) != 0, (halves & 1) != 0, rest)
    magnitude = (halves >> 1) + select(away, 1, 0)
    return Fixed(select(term.negative, -magnitude, magnitude), exponent, fraction_bits)


def largest_result(format: Format, kept_bits: int) -> int:
    """The bits of the largest finite number that has so many fraction bits."""
    return format.infinity - (1 << (format.fraction_bits - kept_bits))


@stage
def saturate(bits: int, format: Format, kept_bits: int) -> int:
    """An overflow becomes the largest finite number of its sign."""
    overflows = (bits & format.all_ones) == format.infinity
    return select(overflows, (bits & format.sign_bit) | largest_result(format, kept_bits), bits)


@dataclass(frozen=True, kw_only=True)
class TailoredSum(Arithmetic):
    """Rule 1, with subnormals flushed, overflow saturated, or the aligned terms rounded."""

    number = 14
    name = "tailored-sum"

    # It is not an AlignedSum, so that nothing known of rule 1 is taken to hold of it.
    fraction_bits: int = parameter(Role.KEPT_BITS, "F", "terms keep {} fraction bits")
    term_rounding: Rounding = parameter(Role.ROUNDING, "", ", each {}", Rounding.TOWARD_ZERO)
    exponent_floor: int = parameter(Role.EXPONENT, "E_0", "exponent floor {}", below_every_term)
    rounding: Rounding = parameter(Role.ROUNDING, "", "{}", Rounding.TOWARD_ZERO)
    result_bits: int = parameter(
        Role.RESULT_BITS, "R", ", at {} fraction bits", lambda x: x.d_format.fraction_bits
    )
    flush_operands: bool = parameter(Role.SWITCH, "", "subnormal a and b flushed", False)
    flush_c: bool = parameter(Role.SWITCH, "", "a subnormal c flushed", False)
    flush_result: bool = parameter(Role.SWITCH, "", "a subnormal result flushed", False)
    saturate: bool = parameter(Role.SWITCH, "", "an overflow saturates", False)

    def block(self, operands: Operands) -> int:
        terms = self.terms(operands)
        finite = make_zero_positive(self.round(self.total(terms)), self.d_format)
        return apply_special(find_special(terms), finite, self.d_format, self.d_format.all_ones)

    def flushed(self, x: Operands) -> Operands:
        """The operands as the block reads them."""
        a, b = x.a, x.b
        if self.flush_operands:
            a = [flush_input(bits, self.a_format) for bits in a]
            b = [flush_input(bits, self.b_format) for bits in b]
        return Operands(a, b, flush_input(x.c, self.c_format) if self.flush_c else x.c)

    def terms(self, operands: Operands) -> list[Number]:
        return super().terms(self.flushed(operands))

    def align(self, term: Number, exponent: int) -> Fixed:
        """A term on the block's grid."""
        if self.term_rounding is Rounding.TOWARD_ZERO:
            return truncate(term, exponent, self.fraction_bits)
        return round_term(term, exponent, self.fraction_bits, self.term_rounding)

    def total(self, terms: Sequence[Number]) -> Fixed:
        """The sum of the terms, each aligned to the largest exponent."""
        exponent = largest_exponent(terms, self.exponent_floor)
        return add([self.align(term, exponent) for term in terms])

    def round(self, total: Fixed) -> int:
        """Round the sum, and only then saturate or flush it."""
        bits = round_to_format(total, self.d_format, self.rounding, self.result_bits)
        bits = saturate(bits, self.d_format, self.result_bits) if self.saturate else bits
        return flush_result(bits, self.d_format) if self.flush_result else bits
