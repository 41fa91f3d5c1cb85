"""Rule 9, of RDNA3: pairs of products, added in ones' complement."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mmaspec.arithmetic.fixed_point import Fixed, add, truncate
from mmaspec.arithmetic.integers import maximum, minimum, select
from mmaspec.arithmetic.numbers import Number, classify, largest_exponent
from mmaspec.arithmetic.parameters import Role, parameter
from mmaspec.arithmetic.rdna import RdnaSum
from mmaspec.arithmetic.rounding import Rounding, round_to_format
from mmaspec.arithmetic.rule import Operands
from mmaspec.arithmetic.stages import intercept, stage
from mmaspec.formats import F32, Format

NEAREST = Rounding.NEAREST_EVEN


def is_flushed(format: Format) -> bool:
    """Subnormals are flushed in formats with f32's range, and kept in f16."""
    return format.exponent_bits >= F32.exponent_bits


@stage
def flush_subnormal(bits: int, format: Format) -> int:
    """A subnormal input becomes a zero of the same sign."""
    return select(classify(bits, format).field == 0, bits & format.sign_bit, bits)


def _flush(bits: int, format: Format) -> int:
    return flush_subnormal(bits, format) if is_flushed(format) else bits


@stage
def complement(term: Fixed, negative: bool, c_negative: bool) -> Fixed:
    """A term whose sign bit is not c's gains one unit of magnitude, even if it is zero."""
    unit = select(negative ^ c_negative, select(negative, -1, 1), 0)
    return replace(term, count=term.count + unit)


@stage
def round_and_flush(value: Fixed, format: Format) -> int:
    """Round to nearest even as if exponents had no lower limit. Below the normals comes +0."""
    # One more binade at the bottom is as good as any number: what lies there is flushed.
    bits, binade = format.fraction_bits, 1 << format.fraction_bits
    wider = Format(f"wider {format}", format.exponent_bits + 1, bits, format.bias + 1)
    with intercept(None):
        rounded = round_to_format(value, wider, NEAREST, bits) & wider.all_ones
    code = minimum(maximum(rounded - binade, 0), format.infinity)
    return select(code < binade, 0, select(value.count < 0, format.sign_bit | code, code))


@dataclass(frozen=True, kw_only=True)
class ComplementSum(RdnaSum):
    """Truncate the terms, negate in ones' complement those that oppose c, add, and round."""

    number = 9
    name = "complement-sum"

    block_size: int = parameter(Role.SIZE, "L", "blocks of {}, added in ones' complement", 2)

    def block(self, operands: Operands) -> int:
        operands = self.flush(operands)
        terms = self.terms(operands)
        return self.finish(operands, terms, self.round(self.sum_terms(terms)))

    def flushes_format(self, format: Format) -> bool:
        return is_flushed(format)

    def flush(self, operands: Operands) -> Operands:
        """The operands, with zeros for the subnormals that are flushed."""
        a = [_flush(bits, self.a_format) for bits in operands.a]
        b = [_flush(bits, self.b_format) for bits in operands.b]
        return Operands(a, b, _flush(operands.c, self.c_format))

    def sum_terms(self, terms: Sequence[Number]) -> Fixed:
        """Each is truncated to the grid, and a product that opposes c is complemented."""
        *products, c = terms
        exponent = self.grid_exponent(largest_exponent(products, self.no_product), c.exponent)
        *aligned, aligned_c = (truncate(term, exponent, self.grid_bits) for term in terms)
        pairs = zip(aligned, products, strict=True)
        return add([*(complement(x, term.negative, c.negative) for x, term in pairs), aligned_c])

    def error_bound(self) -> tuple[int, Fixed]:
        return self.block_size + 1, self.ulps_lost

    def round(self, total: Fixed) -> int:
        """To nearest even, and flushed unless the result is f16."""
        format = self.rounded_format
        return round_and_flush(total, format) if is_flushed(format) else super().round(total)
