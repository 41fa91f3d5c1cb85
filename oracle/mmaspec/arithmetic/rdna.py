"""What rules 9 and 10 share: their exponent, their NaNs, and how they reach bf16."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mmaspec.arithmetic.fixed_point import Fixed
from mmaspec.arithmetic.integers import any_, maximum, select
from mmaspec.arithmetic.numbers import Number, apply_special, classify, find_special
from mmaspec.arithmetic.parameters import Role, parameter
from mmaspec.arithmetic.rounding import Rounding, make_zero_positive, round_to_format
from mmaspec.arithmetic.rule import Arithmetic, Operands, below_every_term
from mmaspec.arithmetic.stages import stage
from mmaspec.formats import BF16, F32, Format

NAN_PAYLOAD = 0xA3D
"""A NaN that comes from an operand has as many of these low bits as fit below its quiet bit."""


@stage
def keep_top_bits(bits: int, source: Format, target: Format) -> int:
    """The result loses the low bits that its format has no room for."""
    return bits >> (source.width - target.width)


@dataclass(frozen=True, kw_only=True)
class RdnaSum(Arithmetic):
    """A sum on one grid, which is a little finer beside c than beside a product."""

    fraction_bits: int = parameter(Role.KEPT_BITS, "F", "products keep {} fraction bits", 24)
    """How many bits the terms keep below the largest exponent of a product."""
    c_bits: int = parameter(Role.KEPT_BITS, "W", "or {} below c's exponent if that is coarser", 26)
    """How many bits the terms keep below c's exponent."""

    @property
    def grid_bits(self) -> int:
        """How far below `grid_exponent` the grid's spacing lies."""
        return max(self.fraction_bits, self.c_bits)

    @property
    def no_product(self) -> int:
        """The largest exponent among no products: too low ever to set the grid."""
        return below_every_term(self) - self.grid_bits

    def grid_exponent(self, products: int, c: int) -> int:
        """The exponent that all terms are aligned to, given the products' largest and c's."""
        return maximum(products - self.fraction_bits, c - self.c_bits) + self.grid_bits

    @property
    def rounded_format(self) -> Format:
        """The format that the sum is rounded to. A bf16 result is cut from an f32 one."""
        return F32 if self.d_format == BF16 else self.d_format

    def flushes_format(self, format: Format) -> bool:
        """Whether subnormal operands and results of a format are taken for zero."""
        return False

    @abstractmethod
    def error_bound(self) -> tuple[int, Fixed]:
        """What a block can lose, flushing aside: in units of the grid, and then in ulps."""

    @property
    def ulps_lost(self) -> Fixed:
        """What the rounding, and any cut, can lose of the result's last place."""
        return Fixed(1 if self.d_format == self.rounded_format else 2, 0, 1)

    def round(self, total: Fixed) -> int:
        """To nearest even. Every zero is +0."""
        format = self.rounded_format
        rounded = round_to_format(total, format, Rounding.NEAREST_EVEN, format.fraction_bits)
        return make_zero_positive(rounded, format)

    def finish(self, operands: Operands, terms: Sequence[Number], rounded: int) -> int:
        """The result, given the bits of the rounded sum. The first case that applies counts."""
        format, (*products, c) = self.d_format, terms
        finite = keep_top_bits(rounded, F32, format) if format == BF16 else rounded
        quiet = format.quiet_nan - format.infinity
        from_operand = format.sign_bit | format.quiet_nan | NAN_PAYLOAD % quiet
        narrow = max(self.a_format.width, self.b_format.width) <= 8
        invalid = from_operand if narrow else format.sign_bit | format.quiet_nan

        codes = [classify(a, self.a_format) for a in operands.a]
        codes += [classify(b, self.b_format) for b in operands.b]
        nan = select(c.nan, operands.c | quiet, invalid)
        nan = select(find_special(products).nan, invalid, nan)
        nan = select(any_(code.nan for code in codes), from_operand, nan)
        return apply_special(find_special(terms), finite, format, nan)

    def faults(self, k: int) -> Iterator[str]:
        yield from super().faults(k)
        if self.c_format != self.d_format:
            yield f"rule {self.name} has one format for C and D"
