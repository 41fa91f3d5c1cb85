"""What every rule shares: its formats, and the chain of blocks along k."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from mmaspec.arithmetic.agreement import Unspecified
from mmaspec.arithmetic.numbers import Number, decode, multiply
from mmaspec.arithmetic.parameters import Role, parameter, parameters_of, values_of
from mmaspec.formats import F32, F64, S32, Format, Specials

RULES: dict[str, type["Arithmetic"]] = {}
"""Every rule, by its name. A class is entered as it is defined, if it has a name of its own."""


@dataclass(frozen=True, slots=True)
class Operands:
    """The bit patterns that one block reads. With scales, each product has its own two."""

    a: Sequence[int]
    b: Sequence[int]
    c: int
    scale_a: Sequence[int] = ()
    scale_b: Sequence[int] = ()


@dataclass(frozen=True, kw_only=True)
class Arithmetic(ABC):
    """A rule with its parameters: a function from a, b and c to one element of D."""

    number: ClassVar[int]
    """The rule's number in the specification."""
    name: ClassVar[str]
    unspecified: ClassVar[frozenset[Unspecified]] = frozenset()
    flushes: ClassVar[bool] = False
    """Whether it takes subnormal numbers for zero."""
    compiled: ClassVar[bool] = False
    """Whether it describes a compiler's code and not a circuit. No custom unit follows those."""
    integer: ClassVar[bool] = False
    """Whether its formats are integers."""
    multiplies: ClassVar[bool] = True
    """Whether it sums products. If not, it counts the places where a and b differ."""

    a_format: Format = parameter(Role.FORMAT)
    b_format: Format = parameter(Role.FORMAT, default=lambda x: x.a_format)
    c_format: Format = parameter(Role.FORMAT, default=lambda x: x.d_format)
    d_format: Format = parameter(Role.FORMAT, default=lambda x: usual_accumulator(x.a_format))
    block_size: int = parameter(Role.SIZE, "L", "blocks of {}")
    """How many consecutive products go into one rounded result."""
    scale_format: Format | None = None
    scale_block: int = 0
    """How many consecutive products share a pair of scales: 0 without scales."""

    @abstractmethod
    def block(self, operands: Operands) -> int:
        """The bits of c plus one block of products."""

    def dot(
        self,
        a: Sequence[int],
        b: Sequence[int],
        c: int,
        scale_a: Sequence[int] = (),
        scale_b: Sequence[int] = (),
    ) -> int:
        """One instruction: the blocks in ascending order, each result the next block's c."""
        scale_a = [scale for scale in scale_a for _ in range(self.scale_block)]
        scale_b = [scale for scale in scale_b for _ in range(self.scale_block)]
        rule = self
        for start in range(0, len(a), self.block_size):
            part = slice(start, start + self.block_size)
            c = rule.block(Operands(a[part], b[part], c, scale_a[part], scale_b[part]))
            if rule.c_format != rule.d_format:
                rule = replace(rule, c_format=rule.d_format)
        return c

    def products(self, operands: Operands) -> list[Number]:
        """The block's exact products."""
        return [
            multiply(decode(a, self.a_format), decode(b, self.b_format))
            for a, b in zip(operands.a, operands.b, strict=True)
        ]

    def terms(self, operands: Operands) -> list[Number]:
        """What the block adds up: its products, and c."""
        return [*self.products(operands), decode(operands.c, self.c_format)]

    @property
    def precision(self) -> int:
        """How many fraction bits a result keeps."""
        return int(min([self.d_format.fraction_bits, *values_of(self, Role.RESULT_BITS)]))

    def faults(self, k: int) -> Iterator[str]:
        """Why these parameters don't go together, in an instruction of k products."""
        for format in (self.a_format, self.b_format, self.c_format, d := self.d_format):
            if format.integer != self.integer:
                kind = "integer" if self.integer else "floating-point"
                yield f"rule {self.name} takes {kind} formats, which {format} is not"
        for format in (self.a_format, self.b_format, self.c_format):
            if not (format.signed or format.integer):
                yield f"{format} is a format for scales, not for a, b or c"
        if not self.integer and (d.specials is not Specials.IEEE or d.padding_bits):
            yield f"d_format must have IEEE 754's layout, infinities and NaNs, which {d} has not"
        if k % self.block_size:
            yield f"k = {k} must be a multiple of block_size = {self.block_size}"
        if self.scale_format and (self.scale_format.signed or self.scale_format.integer):
            yield "scale_format must be ue8m0 or ue4m3"
        if self.scale_format and k % self.scale_block:
            yield f"k = {k} must be a multiple of scale_block"
        if any(getattr(self, x) > d.fraction_bits for x in parameters_of(self, Role.RESULT_BITS)):
            yield f"{d} has only {d.fraction_bits} result_bits"

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            RULES[cls.name] = cls


def usual_accumulator(operand: Format) -> Format:
    """The format of C and D, unless another is asked for."""
    return S32 if operand.integer else F64 if operand == F64 else F32


def below_every_term(rule: Arithmetic) -> int:
    """An exponent that no term and no result lies below."""
    scales = 2 * rule.scale_format.min_exponent if rule.scale_format else 0
    products = min(rule.a_format.min_exponent + rule.b_format.min_exponent, 0) + scales
    return min(products, rule.c_format.min_exponent, rule.d_format.min_exponent)
