"""Rule 11, of CDNA4's 8-, 6- and 4-bit operands: rule 7, after groups that keep few bits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mmaspec.arithmetic.fixed_point import Fixed, add, round_down, truncate
from mmaspec.arithmetic.floored_sum import FlooredSum
from mmaspec.arithmetic.integers import maximum
from mmaspec.arithmetic.numbers import Number, largest_exponent
from mmaspec.arithmetic.parameters import Role, parameter
from mmaspec.arithmetic.rule import Arithmetic, Operands, below_every_term
from mmaspec.arithmetic.scaled_sum import scale
from mmaspec.formats import UE8M0, Format, Specials


@dataclass(frozen=True, kw_only=True)
class NarrowSum(FlooredSum):
    """Truncate the products within each group, round the groups down, and go on as rule 7."""

    number = 11
    name = "narrow-sum"

    fraction_bits: int = parameter(Role.KEPT_BITS, "F", "groups and c keep {} fraction bits")
    """How many bits a group's sum, and c, keep below the exponent that they are aligned to."""
    lanes: int = 1
    group_size: int = parameter(Role.SIZE, "G", "groups of {}")
    """How many consecutive products are aligned to one another first."""
    group_bits: int = parameter(Role.KEPT_BITS, "H", "a product keeps {} bits in its group")
    """How many bits a product keeps below the largest exponent of its group."""

    def products(self, operands: Operands) -> list[Number]:
        return Arithmetic.products(self, operands)  # None is ever too large.

    def sum_products(self, products: Sequence[Number]) -> Fixed:
        """Each group truncates to its own largest exponent."""
        sums = []
        for start in range(0, len(products), self.group_size):
            group = products[start : start + self.group_size]
            exponent = largest_exponent(group, below_every_term(self))
            sums.append(add([truncate(term, exponent, self.group_bits) for term in group]))
        return self.join(sums)

    def join(self, sums: Sequence[Fixed]) -> Fixed:
        """The groups meet, rounded down."""
        exponent = maximum(*(group_sum.exponent for group_sum in sums))
        return add([round_down(group_sum, exponent, self.fraction_bits) for group_sum in sums])

    @property
    def groups_are_exact(self) -> bool:
        """Whether the operands' ranges are too small for a product to lose a bit in its group."""
        formats = self.a_format, self.b_format
        span = sum(x.max_exponent - x.min_exponent + x.fraction_bits for x in formats)
        return span <= self.group_bits and all(x.specials is Specials.NONE for x in formats)

    def error_bound(self) -> tuple[int, Fixed]:
        units, ulps = super().error_bound()
        each = 0 if self.groups_are_exact else 1 << max(self.fraction_bits - self.group_bits, 0)
        return units + self.block_size * (each - 1) + self.block_size // self.group_size, ulps

    def faults(self, k: int) -> Iterator[str]:
        yield from super().faults(k)
        if self.block_size % self.group_size:
            yield "group_size must divide block_size"


@dataclass(frozen=True, kw_only=True)
class ScaledNarrowSum(NarrowSum):
    """The same, with a block's two scales added to the exponent of each of its products."""

    name = "scaled-narrow-sum"

    scale_format: Format = parameter(Role.FORMAT)
    scale_block: int = parameter(Role.SCALE_BLOCK)

    def products(self, operands: Operands) -> list[Number]:
        return [
            scale(product, operands.scale_a[i], operands.scale_b[i], self.scale_format)
            for i, product in enumerate(super().products(operands))
        ]

    def faults(self, k: int) -> Iterator[str]:
        yield from super().faults(k)
        if self.scale_format != UE8M0 or self.scale_block % self.block_size:
            yield "the scales must be ue8m0, and scale_block a multiple of block_size"
