"""Rule 6, of CDNA2: a tree of IEEE 754 operations that flushes subnormals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mmaspec.arithmetic.agreement import Unspecified
from mmaspec.arithmetic.ieee import ieee_convert, ieee_sum
from mmaspec.arithmetic.integers import not_, select
from mmaspec.arithmetic.numbers import Number, decode
from mmaspec.arithmetic.parameters import Role, parameter
from mmaspec.arithmetic.rounding import Rounding
from mmaspec.arithmetic.rule import Arithmetic, Operands
from mmaspec.arithmetic.stages import stage
from mmaspec.formats import Format


def _below_normal(bits: int, format: Format) -> bool:
    number = decode(bits, format)
    return (number.significand >> format.fraction_bits == 0) & not_(number.nan)


@stage
def flush_input(bits: int, format: Format) -> int:
    """A subnormal or a zero becomes +0."""
    return select(_below_normal(bits, format), 0, bits)


@stage
def flush_result(bits: int, format: Format) -> int:
    """A subnormal becomes a zero of the same sign."""
    return select(_below_normal(bits, format), bits & format.sign_bit, bits)


@stage
def flushing_multiply(product: Number, format: Format, rounding: Rounding) -> int:
    """An IEEE 754 multiplication, given its exact product, flushed after rounding."""
    return flush_result(ieee_convert(product, format, rounding), format)


@stage
def flushing_add(x: Number, y: Number, format: Format, rounding: Rounding) -> int:
    """An IEEE 754 addition, flushed after rounding."""
    return flush_result(ieee_sum([x, y], format, rounding), format)


@dataclass(frozen=True, kw_only=True)
class PairwiseSum(Arithmetic):
    """Round each product, add neighbours pair by pair, and add c last."""

    number = 6
    name = "pairwise-sum"
    unspecified = frozenset({Unspecified.NAN_BITS, Unspecified.ZERO_SIGN})
    flushes = True

    block_size: int = parameter(Role.SIZE, "L", "blocks of {}, summed in pairs")
    rounding: Rounding = parameter(
        Role.ROUNDING, "", "every step {}; subnormals flushed", Rounding.NEAREST_EVEN
    )

    def dot(
        self,
        a: Sequence[int],
        b: Sequence[int],
        c: int,
        scale_a: Sequence[int] = (),
        scale_b: Sequence[int] = (),
    ) -> int:
        a = [flush_input(bits, self.a_format) for bits in a]
        b = [flush_input(bits, self.b_format) for bits in b]
        return super().dot(a, b, flush_input(c, self.c_format))

    def block(self, operands: Operands) -> int:
        *products, c = self.terms(operands)
        return flushing_add(c, self.tree(products), self.d_format, self.rounding)

    def tree(self, products: Sequence[Number]) -> Number:
        """p0 for one product, p0 + p1 for two, (p0 + p1) + (p2 + p3) for four."""
        if len(products) == 1:
            bits = flushing_multiply(products[0], self.d_format, self.rounding)
        else:
            half = len(products) // 2
            left, right = self.tree(products[:half]), self.tree(products[half:])
            bits = flushing_add(left, right, self.d_format, self.rounding)
        return decode(bits, self.d_format)

    def faults(self, k: int) -> Iterator[str]:
        yield from super().faults(k)
        if self.block_size.bit_count() != 1:
            yield f"block_size must be a power of two, not {self.block_size}"
