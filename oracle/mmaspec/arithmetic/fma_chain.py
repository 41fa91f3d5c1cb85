"""Rule 4, of f64 everywhere and f32 on AMD: a chain of fused multiply-adds."""

from collections.abc import Iterator
from dataclasses import dataclass

from mmaspec.arithmetic.agreement import Unspecified
from mmaspec.arithmetic.ieee import ieee_sum
from mmaspec.arithmetic.parameters import Role, parameter
from mmaspec.arithmetic.rounding import Rounding
from mmaspec.arithmetic.rule import Arithmetic, Operands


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
