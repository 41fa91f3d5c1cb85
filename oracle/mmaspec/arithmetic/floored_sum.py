"""Rule 7, of CDNA3: truncate the products, then round down twice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mmaspec.arithmetic.fixed_point import Fixed, add, as_fixed, round_down, truncate
from mmaspec.arithmetic.integers import low_bits, maximum, not_, select
from mmaspec.arithmetic.numbers import Number, apply_special, find_special, largest_exponent
from mmaspec.arithmetic.parameters import Role, parameter
from mmaspec.arithmetic.rounding import Rounding, make_zero_positive, round_to_format
from mmaspec.arithmetic.rule import Arithmetic, Operands
from mmaspec.arithmetic.stages import stage
from mmaspec.formats import Format


@stage
def overflow(product: Number, format: Format) -> Number:
    """A product beyond the format's largest binade is infinite."""
    leading = product.exponent - product.fraction_bits + product.significand.bit_length() - 1
    too_large = (leading > format.max_exponent) & (product.significand != 0) & not_(product.nan)
    return replace(product, infinite=product.infinite | too_large)


@stage
def drop_distant(c: Fixed, exponent: int, reach: int) -> Fixed:
    """A c more than `reach` binades below the exponent adds nothing."""
    return replace(c, count=select(c.exponent < exponent - reach, 0, c.count))


@stage
def normalise_down(value: Fixed, format: Format, kept_bits: int) -> Fixed:
    """Round toward -inf, to `kept_bits` below the leading bit or the smallest normal."""
    unit = value.exponent - value.fraction_bits
    leading = maximum(abs(value.count).bit_length() - 1, format.min_exponent - unit)
    dropped = low_bits(value.count, maximum(leading - kept_bits, 0))
    return replace(value, count=value.count - dropped)


@dataclass(frozen=True, kw_only=True)
class FlooredSum(Arithmetic):
    """Sum the truncated products, round that sum and c down as they meet, and round twice."""

    number = 7
    name = "floored-sum"

    fraction_bits: int = parameter(Role.KEPT_BITS, "F", "products and c keep {} fraction bits")
    """How many bits a product, and c, keep below the exponent that they are aligned to."""
    sum_bits: int = parameter(Role.KEPT_BITS, "W", "the products' sum rounded down at {}")
    """How many bits the sum of the products keeps when it meets c."""
    normalised_bits: int = parameter(Role.KEPT_BITS, "N", ", the total at {}")
    """How many bits the total keeps below its leading one, before the last rounding."""
    lanes: int = parameter(Role.SIZE, r"\Lambda", ", in {} lanes", 1)
    """With 2, the even and the odd positions are summed apart."""
    c_reach: int | None = parameter(Role.KEPT_BITS, "K", "c dropped if over {} binades below", None)
    """If given, a c whose exponent is further below the largest adds nothing."""
    rounding: Rounding = parameter(Role.ROUNDING, "", "then {}", Rounding.NEAREST_EVEN)

    def products(self, operands: Operands) -> list[Number]:
        return [overflow(product, self.d_format) for product in super().products(operands)]

    def block(self, operands: Operands) -> int:
        terms, format = self.terms(operands), self.d_format
        with_c = self.add_c(self.sum_products(terms[:-1]), as_fixed(terms[-1]))
        normalised = normalise_down(with_c, format, self.normalised_bits)
        rounded = round_to_format(normalised, format, self.rounding, format.fraction_bits)
        finite = make_zero_positive(rounded, format)
        nan = format.sign_bit | format.quiet_nan
        return apply_special(find_special(terms), finite, format, nan)

    def sum_products(self, products: Sequence[Number]) -> Fixed:
        """Each lane truncates to its own largest exponent. The lanes meet, rounded down."""
        below_all = min(products[0].min_exponent, self.c_format.min_exponent)
        sums = []
        for lane in (products[start :: self.lanes] for start in range(self.lanes)):
            exponent = largest_exponent(lane, below_all)
            sums.append(add([truncate(term, exponent, self.fraction_bits) for term in lane]))
        if self.lanes == 1:
            return sums[0]
        exponent = maximum(*(lane_sum.exponent for lane_sum in sums))
        return add([round_down(lane_sum, exponent, self.fraction_bits) for lane_sum in sums])

    def add_c(self, products: Fixed, c: Fixed) -> Fixed:
        """Both round down to the larger exponent. A zero c has the smallest normal exponent."""
        exponent = maximum(products.exponent, c.exponent)
        if self.c_reach is not None:
            c = drop_distant(c, exponent, self.c_reach)
        products = round_down(products, exponent, self.sum_bits)
        return add([products, round_down(c, exponent, self.fraction_bits)])

    def error_bound(self) -> tuple[int, Fixed]:
        """What a block can lose: in units of c's last kept bit, and then in ulps of the result."""
        lanes = self.lanes if self.lanes > 1 else 0
        products = 1 << max(self.fraction_bits - self.sum_bits, 0)
        c = 1 if self.c_reach is None else 1 << max(self.fraction_bits - self.c_reach, 0)
        normalising = Fixed(1, 0, self.normalised_bits - self.d_format.fraction_bits)
        rounding = Fixed(self.rounding.half_places_lost, 0, 1)
        return self.block_size + lanes + products + c, add([normalising, rounding])

    def faults(self, k: int) -> Iterator[str]:
        yield from super().faults(k)
        if self.block_size % self.lanes:
            yield "lanes must divide block_size"
