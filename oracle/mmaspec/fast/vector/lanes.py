"""Vectors that write LLVM instructions when Python's operators are used on them.

numba would widen every integer to 64 bits, and leave the rest to the auto-vectoriser.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba.core import cgutils


@dataclass(frozen=True)
class Element:
    """The type of a lane."""

    bits: int
    fraction_bits: int = 0
    """0 for integers."""

    @property
    def llvm(self) -> Any:
        """LLVM's type."""
        if self.fraction_bits:
            return ir.FloatType() if self.bits == 32 else ir.DoubleType()
        return ir.IntType(self.bits)

    @property
    def bias(self) -> int:
        """A float's exponent bias."""
        return (1 << (self.bits - self.fraction_bits - 2)) - 1


MASK, INT8, INT16, INT32, INT64 = (Element(bits) for bits in (1, 8, 16, 32, 64))
FLOAT32, FLOAT64 = Element(32, 23), Element(64, 52)


def _operator(integer: str, floating: str = "") -> Callable[["Lanes", "Lanes | float"], "Lanes"]:
    def apply(x: "Lanes", y: "Lanes | float") -> "Lanes":
        emit = getattr(x.builder, floating if x.element.fraction_bits else integer)
        return x.holding(emit(x.value, x.like(y).value))

    return apply


def _comparison(symbol: str) -> Callable[["Lanes", "Lanes | float"], "Lanes"]:
    def apply(x: "Lanes", y: "Lanes | float") -> "Lanes":
        emit = x.builder.fcmp_ordered if x.element.fraction_bits else x.builder.icmp_signed
        return x.holding(emit(symbol, x.value, x.like(y).value), MASK)

    return apply


@dataclass(frozen=True, eq=False)
class Lanes:
    """A vector. Integers are signed and wrap, and no floating-point operation is ever reordered."""

    builder: Any
    value: Any
    element: Element

    __add__, __sub__ = _operator("add", "fadd"), _operator("sub", "fsub")
    __mul__ = _operator("mul", "fmul")
    __and__, __or__, __xor__ = _operator("and_"), _operator("or_"), _operator("xor")
    __lshift__, __rshift__ = _operator("shl"), _operator("ashr")
    shift_unsigned = _operator("lshr")
    __lt__, __gt__ = _comparison("<"), _comparison(">")
    equals, differs = _comparison("=="), _comparison("!=")

    def __rsub__(self, number: float) -> "Lanes":
        return self.like(number) - self

    def __invert__(self) -> "Lanes":
        return self.holding(self.builder.not_(self.value))

    def __abs__(self) -> "Lanes":
        return self.call("fabs") if self.element.fraction_bits else self.maximum(0 - self)

    def __bool__(self) -> bool:
        raise TypeError("lanes have no value until the kernel runs: use select")

    def holding(self, value: Any, element: Element | None = None) -> "Lanes":
        """Other lanes in the same kernel."""
        return Lanes(self.builder, value, element or self.element)

    def like(self, other: "Lanes | float") -> "Lanes":
        """A number in every lane, with this type. Lanes stay as they are."""
        if isinstance(other, Lanes):
            return other
        return self.holding(self.value.type([other] * self.value.type.count))

    def call(self, intrinsic: str, *others: "Lanes") -> "Lanes":
        """One of LLVM's intrinsics, such as fma, whose operands and result have one type."""
        vector, values = self.value.type, [x.value for x in (self, *others)]
        kind = "f" if self.element.fraction_bits else "i"
        function = cgutils.get_or_insert_function(
            self.builder.module,
            ir.FunctionType(vector, [vector] * len(values)),
            f"llvm.{intrinsic}.v{vector.count}{kind}{self.element.bits}",
        )
        return self.holding(self.builder.call(function, values))

    def select(self, if_true: "Lanes | float", if_false: "Lanes") -> "Lanes":
        """Choose by this mask."""
        chosen = self.builder.select(self.value, if_false.like(if_true).value, if_false.value)
        return if_false.holding(chosen)

    def exceeds(self, limit: int) -> "Lanes":
        """Where an integer's magnitude is above a limit. `abs` of the least integer is negative."""
        mask = self.builder.icmp_unsigned(">", abs(self).value, self.like(limit).value)
        return self.holding(mask, MASK)

    def maximum(self, other: "Lanes | float") -> "Lanes":
        """The larger."""
        return (self < other).select(other, self)

    def minimum(self, other: "Lanes | float") -> "Lanes":
        """The smaller."""
        return (self > other).select(other, self)

    def view(self, element: Element) -> "Lanes":
        """The same bits, as another type."""
        return self.holding(self.builder.bitcast(self.value, self._vector(element)), element)

    @property
    def bits(self) -> "Lanes":
        """The same bits, as integers."""
        return self.view(Element(self.element.bits))

    def to(self, element: Element) -> "Lanes":
        """The same values, as another type. A float out of an integer's range gives any integer."""
        builder, source = self.builder, self.element
        if element == source:
            return self
        wider = element.bits > source.bits
        if source.fraction_bits and not element.fraction_bits:
            poisonous = builder.fptosi(self.value, self._vector(element))
            frozen = ir.Instruction(builder.block, poisonous.type, "freeze", [poisonous])
            builder._insert(frozen)
            return self.holding(frozen, element)
        if source.fraction_bits:
            emit = builder.fpext if wider else builder.fptrunc
        elif element.fraction_bits:
            emit = builder.sitofp
        else:
            emit = builder.sext if wider else builder.trunc
        return self.holding(emit(self.value, self._vector(element)), element)

    def unsigned(self, element: Element) -> "Lanes":
        """These integers, widened with zeros."""
        return self.holding(self.builder.zext(self.value, self._vector(element)), element)

    @property
    def binade(self) -> "Lanes":
        """A float without its sign and its fraction: a power of two, zero or infinity."""
        element = self.element
        return (self.bits & 2 * element.bias + 1 << element.fraction_bits).view(element)

    @property
    def exponent(self) -> "Lanes":
        """A float's exponent. Zero's is one below the smallest normal's."""
        element = self.element
        return (self.bits << 1).shift_unsigned(element.fraction_bits + 1) - element.bias

    def power_of_two(self, element: Element) -> "Lanes":
        """2 to the power of these integers, where that is a normal number."""
        field = (self + element.bias).to(Element(element.bits))
        return (field << element.fraction_bits).view(element)

    def with_sign_of(self, other: "Lanes") -> "Lanes":
        """This magnitude, with the sign bit of other lanes as wide."""
        return (self.bits | other.bits & -(1 << self.element.bits - 1)).view(self.element)

    def unless(self, doubt: "Lanes") -> "Lanes":
        """These floats, and NaN where the mask is set."""
        return (self.bits | doubt.to(self.bits.element)).view(self.element)

    def _vector(self, element: Element) -> Any:
        return ir.VectorType(element.llvm, self.value.type.count)
