"""Rule 10, of RDNA4: small groups of products, rounded down twice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mmaspec.arithmetic.fixed_point import Fixed, add, as_fixed, round_down
from mmaspec.arithmetic.integers import maximum, select
from mmaspec.arithmetic.numbers import Number, largest_exponent
from mmaspec.arithmetic.parameters import Role, parameter
from mmaspec.arithmetic.rdna import RdnaSum
from mmaspec.arithmetic.rule import Arithmetic, Operands
from mmaspec.arithmetic.stages import stage
from mmaspec.formats import Format


@stage
def drop_small(c: Fixed, unit: int, format: Format) -> Fixed:
    """A c below one unit of the grid adds nothing, unless that unit is at most the least normal."""
    small = abs(c.count).bit_length() + c.exponent - c.fraction_bits <= unit
    return replace(c, count=select(small & (unit > format.min_exponent), 0, c.count))


def _in_32_bits(rule: Arithmetic) -> int:
    return max(32 // rule.a_format.storage_bits, 1)


@dataclass(frozen=True, kw_only=True)
class RoundDownSum(RdnaSum):
    """Round the products down within each group, round the groups and c down, add, and round."""

    number = 10
    name = "round-down-sum"

    block_size: int = parameter(Role.SIZE, "L", "blocks of {}", lambda x: 2 * _in_32_bits(x))
    group_size: int = parameter(Role.SIZE, "G", "rounded down in groups of {}", _in_32_bits)
    """How many consecutive products are aligned to one another first."""

    def block(self, operands: Operands) -> int:
        *products, c = terms = self.terms(operands)
        starts = range(0, len(products), self.group_size)
        groups = [self.sum_group(products[start : start + self.group_size]) for start in starts]
        return self.finish(operands, terms, self.round(self.add_c(groups, c)))

    def sum_group(self, products: Sequence[Number]) -> Fixed:
        """The products round down to the group's own largest exponent."""
        exponent = largest_exponent(products, self.no_product)
        return add([round_down(as_fixed(term), exponent, self.fraction_bits) for term in products])

    def add_c(self, groups: Sequence[Fixed], c: Number) -> Fixed:
        """The groups and c round down to the grid."""
        exponent = self.grid_exponent(maximum(*(group.exponent for group in groups)), c.exponent)
        kept = drop_small(as_fixed(c), exponent - self.grid_bits, self.rounded_format)
        return add([round_down(value, exponent, self.grid_bits) for value in (*groups, kept)])

    def error_bound(self) -> tuple[int, Fixed]:
        return self.block_size + self.block_size // self.group_size + 1, self.ulps_lost

    def faults(self, k: int) -> Iterator[str]:
        yield from super().faults(k)
        if self.block_size % self.group_size:
            yield "group_size must divide block_size"
