"""Rule 12, of every integer instruction: exact sums, which wrap or saturate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from mmaspec.arithmetic.fixed_point import Fixed, add_exactly
from mmaspec.arithmetic.integers import low_bits, maximum, minimum
from mmaspec.arithmetic.numbers import Number, decode
from mmaspec.arithmetic.parameters import Role, parameter
from mmaspec.arithmetic.rule import Arithmetic, Operands
from mmaspec.arithmetic.stages import stage
from mmaspec.formats import B1, Format


@stage
def wrap(total: Fixed, format: Format) -> int:
    """The low bits of the sum."""
    return low_bits(total.count, format.width)


@stage
def saturate(total: Fixed, format: Format) -> int:
    """The format's nearest integer to the sum."""
    return low_bits(minimum(maximum(total.count, -format.sign_bit), format.largest), format.width)


@stage
def differ(x: Number, y: Number) -> Number:
    """The exclusive or of two bits."""
    return replace(x, significand=x.significand ^ y.significand, zero=x.zero ^ y.zero ^ True)


@dataclass(frozen=True, kw_only=True)
class WrappingSum(Arithmetic):
    """Add c and the products exactly, and keep the low bits."""

    number = 12
    name = "wrapping-sum"
    integer = True

    block_size: int = parameter(Role.SIZE, "L", "an exact sum, which wraps", 4)
    """It changes no result."""

    def block(self, operands: Operands) -> int:
        return wrap(add_exactly(self.terms(operands)), self.d_format)


@dataclass(frozen=True, kw_only=True)
class SaturatingSum(Arithmetic):
    """Add c and a block's products exactly, and clamp the sum to the result's range."""

    number = 12
    name = "saturating-sum"
    integer = True

    block_size: int = parameter(Role.SIZE, "L", "blocks of {}, each summed exactly and clamped")

    def block(self, operands: Operands) -> int:
        return saturate(add_exactly(self.terms(operands)), self.d_format)


@dataclass(frozen=True, kw_only=True)
class XorCount(WrappingSum):
    """Add to c the number of places where two rows of bits differ, and keep the low bits."""

    name = "xor-count"
    multiplies = False

    block_size: int = parameter(Role.SIZE, "L", "a count of the bits that differ, which wraps", 4)
    """It changes no result."""

    def products(self, operands: Operands) -> list[Number]:
        pairs = zip(operands.a, operands.b, strict=True)
        return [differ(decode(a, self.a_format), decode(b, self.b_format)) for a, b in pairs]

    def faults(self, k: int) -> Iterator[str]:
        yield from super().faults(k)
        if not self.a_format == self.b_format == B1:
            yield f"rule {self.name} takes b1 operands"
