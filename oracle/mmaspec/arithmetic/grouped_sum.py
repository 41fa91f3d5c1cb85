"""Rule 3, of NVIDIA's kind::mxf4 and kind::mxf4nvf4: rule 1 over exact, scaled groups."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mmaspec.arithmetic.aligned_sum import AlignedSum
from mmaspec.arithmetic.fixed_point import Fixed, add_exactly
from mmaspec.arithmetic.integers import all_, select
from mmaspec.arithmetic.numbers import Number, decode, find_special
from mmaspec.arithmetic.parameters import Role, parameter
from mmaspec.arithmetic.rule import Operands
from mmaspec.arithmetic.scaled_sum import scale
from mmaspec.arithmetic.stages import stage
from mmaspec.formats import Format


@stage
def sum_group(products: Sequence[Number]) -> Number:
    """The exact sum, with exponent 0 however large. One that merely cancels is not `zero`."""
    exact, special = add_exactly(products), find_special(products)
    return Number(
        negative=select(special.infinite, special.negative, exact.count < 0),
        significand=abs(exact.count),
        exponent=0,
        zero=all_(product.zero for product in products),
        infinite=special.infinite,
        nan=special.nan,
        fraction_bits=exact.fraction_bits,
        min_exponent=0,
    )


@dataclass(frozen=True, kw_only=True)
class GroupedSum(AlignedSum):
    """Sum each group of products exactly and scale it. The groups and c are rule 1's terms."""

    number = 3
    name = "grouped-sum"

    scale_format: Format = parameter(Role.FORMAT)
    scale_block: int = parameter(Role.SCALE_BLOCK)
    group_size: int = parameter(Role.SIZE, "G", ", in exact groups of {}")
    """How many consecutive products are summed exactly."""

    def terms(self, operands: Operands) -> list[Number]:
        products = self.products(operands)
        groups = [
            scale(
                sum_group(products[start : start + self.group_size]),
                operands.scale_a[start],
                operands.scale_b[start],
                self.scale_format,
            )
            for start in range(0, len(products), self.group_size)
        ]
        return [*groups, decode(operands.c, self.c_format)]

    def error_bound(self) -> tuple[int, Fixed]:
        return self.block_size // self.group_size + 1, super().error_bound()[1]

    def faults(self, k: int) -> Iterator[str]:
        yield from super().faults(k)
        if self.block_size % self.group_size or self.scale_block % self.group_size:
            yield "group_size must divide both block_size and scale_block"
