"""Rule 1, of NVIDIA's tensor cores: align, truncate, add."""

from dataclasses import dataclass

from mmaspec.arithmetic.fixed_point import Fixed, add, truncate
from mmaspec.arithmetic.numbers import apply_special, find_special, largest_exponent
from mmaspec.arithmetic.parameters import Role, parameter
from mmaspec.arithmetic.rounding import Rounding, make_zero_positive, round_to_format
from mmaspec.arithmetic.rule import Arithmetic, Operands, below_every_term


@dataclass(frozen=True, kw_only=True)
class AlignedSum(Arithmetic):
    """Align every term to the largest exponent, drop what falls off, add, and round once."""

    number = 1
    name = "aligned-sum"

    fraction_bits: int = parameter(Role.KEPT_BITS, "F", "terms keep {} fraction bits")
    """How many bits a term keeps below the largest exponent."""
    exponent_floor: int = parameter(Role.EXPONENT, "E_0", "exponent floor {}", below_every_term)
    """The least that the largest exponent is taken to be."""
    rounding: Rounding = parameter(Role.ROUNDING, "", "{}", Rounding.TOWARD_ZERO)
    result_bits: int = parameter(
        Role.RESULT_BITS, "R", ", at {} fraction bits", lambda x: x.d_format.fraction_bits
    )
    """How many fraction bits the result keeps."""

    def block(self, operands: Operands) -> int:
        terms = self.terms(operands)
        exponent = largest_exponent(terms, self.exponent_floor)
        aligned = [truncate(term, exponent, self.fraction_bits) for term in terms]
        rounded = round_to_format(add(aligned), self.d_format, self.rounding, self.result_bits)
        finite = make_zero_positive(rounded, self.d_format)
        return apply_special(find_special(terms), finite, self.d_format, self.d_format.all_ones)

    def error_bound(self) -> tuple[int, Fixed]:
        """What a block can lose: in units of the last kept bit, and then in ulps of the result."""
        shortfall = self.d_format.fraction_bits - self.result_bits
        return self.block_size + 1, Fixed(self.rounding.half_places_lost, shortfall, 1)
