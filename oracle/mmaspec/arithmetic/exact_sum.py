"""Rule 5, of CDNA1: the exact sum of a block, rounded once."""

from dataclasses import dataclass

from mmaspec.arithmetic.agreement import Unspecified
from mmaspec.arithmetic.ieee import ieee_sum
from mmaspec.arithmetic.parameters import Role, parameter
from mmaspec.arithmetic.rounding import Rounding
from mmaspec.arithmetic.rule import Arithmetic, Operands


@dataclass(frozen=True, kw_only=True)
class ExactSum(Arithmetic):
    """Add the block's products and c exactly, and round once."""

    number = 5
    name = "exact-sum"
    unspecified = frozenset({Unspecified.NAN_BITS, Unspecified.ZERO_SIGN})

    block_size: int = parameter(Role.SIZE, "L", "blocks of {}, summed exactly with c")
    rounding: Rounding = parameter(Role.ROUNDING, "", "{}", Rounding.NEAREST_EVEN)

    def block(self, operands: Operands) -> int:
        return ieee_sum(self.terms(operands), self.d_format, self.rounding)
