"""Rule 2, of NVIDIA's kind::mxf8f6f4: rule 1 over scaled products."""

from dataclasses import dataclass

from mmaspec.arithmetic.aligned_sum import AlignedSum
from mmaspec.arithmetic.numbers import Number, decode, multiply
from mmaspec.arithmetic.parameters import Role, parameter
from mmaspec.arithmetic.rule import Operands
from mmaspec.arithmetic.stages import stage
from mmaspec.formats import Format


@stage
def scale(term: Number, scale_a: int, scale_b: int, format: Format) -> Number:
    """A term times its two scales, exactly. Their exponents add to its own."""
    return multiply(term, multiply(decode(scale_a, format), decode(scale_b, format)))


@dataclass(frozen=True, kw_only=True)
class ScaledSum(AlignedSum):
    """Multiply each product by its two scales, then go on as rule 1."""

    number = 2
    name = "scaled-sum"

    scale_format: Format = parameter(Role.FORMAT)
    scale_block: int = parameter(Role.SCALE_BLOCK)

    def products(self, operands: Operands) -> list[Number]:
        unscaled = super().products(operands)
        return [
            scale(product, operands.scale_a[i], operands.scale_b[i], self.scale_format)
            for i, product in enumerate(unscaled)
        ]
