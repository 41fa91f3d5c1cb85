"""Rule 4, of f64 everywhere and f32 on AMD: a chain of fused multiply-adds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mmaspec.arithmetic.agreement import Unspecified
from mmaspec.arithmetic.fixed_point import add_exactly
from mmaspec.arithmetic.ieee import ieee_sum
from mmaspec.arithmetic.integers import any_, not_, select
from mmaspec.arithmetic.numbers import Number, classify, find_special
from mmaspec.arithmetic.parameters import Role, parameter
from mmaspec.arithmetic.rounding import Rounding, rounds_away
from mmaspec.arithmetic.rule import Arithmetic, Operands
from mmaspec.arithmetic.stages import intercept, stage
from mmaspec.formats import Format


@dataclass(frozen=True, kw_only=True)
class FmaChain(Arithmetic):
    """One IEEE 754 fused multiply-add for each product, starting from c."""

    number = 4
    name = "fma-chain"
    unspecified = frozenset({Unspecified.NAN_BITS})

    block_size: int = parameter(
        Role.SIZE, "L", "one IEEE 754 fused multiply-add for each product", 1
    )

    def block(self, operands: Operands) -> int:
        product, c = self.terms(operands)
        return ieee_sum([product, c], self.d_format, Rounding.NEAREST_EVEN)

    def faults(self, k: int) -> Iterator[str]:
        yield from super().faults(k)
        if self.block_size != 1:
            yield "an FMA chain has block_size 1: its length is k"


@stage
def direct(bits: int, terms: Sequence[Number], format: Format, rounding: Rounding) -> int:
    """IEEE 754's results for an overflow and for a cancellation, which depend on the direction."""
    result, special = classify(bits, format), find_special(terms)
    outward = rounds_away(rounding, result.negative, odd=True, half=True, rest=True)
    bits = select(result.infinite & not_(special.infinite | outward), bits - 1, bits)
    if rounding is not Rounding.DOWN:
        return bits
    with intercept(None):
        cancelled = result.zero & (add_exactly(terms).count == 0)
    return select(cancelled & any_(term.negative for term in terms), format.sign_bit, bits)


@dataclass(frozen=True, kw_only=True)
class DirectedFmaChain(FmaChain):
    """The same, in another of IEEE 754's directions."""

    name = "directed-fma-chain"

    rounding: Rounding = parameter(Role.ROUNDING, "", "{}")

    def block(self, operands: Operands) -> int:
        terms, format = self.terms(operands), self.d_format
        return direct(ieee_sum(terms, format, self.rounding), terms, format, self.rounding)
