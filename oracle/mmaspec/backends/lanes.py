"""Values that write LLVM instructions, as text, when Python's operators are used on them."""

import struct
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Element:
    """The type of a lane."""

    bits: int
    fraction_bits: int = 0
    """0 for integers."""

    @property
    def bias(self) -> int:
        """A float's exponent bias."""
        return (1 << (self.bits - self.fraction_bits - 2)) - 1

    def llvm(self, width: int = 1) -> str:
        """LLVM's type for that many lanes. One lane is a scalar."""
        name = {0: f"i{self.bits}", 23: "float", 52: "double"}[self.fraction_bits]
        return name if width == 1 else f"<{width} x {name}>"


MASK, INT8, INT16, INT32, INT64 = (Element(bits) for bits in (1, 8, 16, 32, 64))
FLOAT32, FLOAT64 = Element(32, 23), Element(64, 52)


@dataclass(eq=False)
class Code:
    """The instructions that have been written so far, and the intrinsics that they call."""

    lines: list[str] = field(default_factory=list)
    declarations: dict[str, None] = field(default_factory=dict)

    def assign(self, instruction: str) -> str:
        """Write an instruction, and return the name of its result."""
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def constant(self, number: float, element: Element = INT64, width: int = 1) -> "Lanes":
        """A number in every lane. An integer wraps, and a float must be exact."""
        if element.fraction_bits:
            text = "0x" + struct.pack(">d", number).hex()
        else:
            half = 1 << element.bits - 1
            text = str((int(number) + half) % (2 * half) - half)
        splat = text if width == 1 else f"splat ({element.llvm()} {text})"
        return Lanes(self, splat, element, width)


def _operator(integer: str, floating: str = "") -> Callable[["Lanes", "Lanes | float"], "Lanes"]:
    def apply(x: "Lanes", y: "Lanes | float") -> "Lanes":
        opcode = floating if x.element.fraction_bits else integer
        return x.derive(f"{opcode} {x}, {x.like(y).name}", MASK if "cmp" in opcode else x.element)

    return apply


@dataclass(frozen=True, eq=False)
class Lanes:
    """A vector. Integers are signed and wrap, and no floating-point operation is ever reordered."""

    code: Code
    name: str
    element: Element
    width: int

    __add__, __sub__ = _operator("add", "fadd"), _operator("sub", "fsub")
    __mul__ = _operator("mul", "fmul")
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    __lshift__, __rshift__ = _operator("shl"), _operator("ashr")
    __floordiv__, __mod__, shift_unsigned = _operator("udiv"), _operator("urem"), _operator("lshr")
    __lt__, __gt__ = _operator("icmp slt", "fcmp olt"), _operator("icmp sgt", "fcmp ogt")
    equals, differs = _operator("icmp eq", "fcmp oeq"), _operator("icmp ne", "fcmp one")
    below_unsigned, above_unsigned = _operator("icmp ult"), _operator("icmp ugt")

    def __str__(self) -> str:
        return f"{self.element.llvm(self.width)} {self.name}"

    def __rsub__(self, number: float) -> "Lanes":
        return self.like(number) - self

    def __invert__(self) -> "Lanes":
        return self ^ -1

    def __abs__(self) -> "Lanes":
        """The magnitude. That of the least integer is itself, which only looks right unsigned."""
        return self.call("fabs") if self.element.fraction_bits else self.maximum(0 - self)

    def __bool__(self) -> bool:
        raise TypeError("lanes have no value until the kernel runs: use select")

    def derive(self, instruction: str, element: Element) -> "Lanes":
        """The result of an instruction that has as many lanes."""
        return Lanes(self.code, self.code.assign(instruction), element, self.width)

    def like(self, other: "Lanes | float") -> "Lanes":
        """A number in every lane, with this type. Lanes stay as they are."""
        if isinstance(other, Lanes):
            return other
        return self.code.constant(other, self.element, self.width)

    def call(self, intrinsic: str, *others: "Lanes") -> "Lanes":
        """One of LLVM's intrinsics, such as fma, whose result has its first operand's type."""
        operands, kind = (self, *others), "f" if self.element.fraction_bits else "i"
        suffix = f"{f'v{self.width}' * (self.width > 1)}{kind}{self.element.bits}"
        function = f"{self.element.llvm(self.width)} @llvm.{intrinsic}.{suffix}"
        types = ", ".join(x.element.llvm(x.width) for x in operands)
        self.code.declarations[f"declare {function}({types})"] = None
        return self.derive(f"call {function}({', '.join(map(str, operands))})", self.element)

    def select(self, if_true: "Lanes | float", if_false: "Lanes") -> "Lanes":
        """Choose by this mask."""
        instruction = f"select {self}, {if_false.like(if_true)}, {if_false}"
        return if_false.derive(instruction, if_false.element)

    def maximum(self, other: "Lanes | float") -> "Lanes":
        """The larger of two integers."""
        return self.call("smax", self.like(other))

    def minimum(self, other: "Lanes | float") -> "Lanes":
        """The smaller of two integers."""
        return self.call("smin", self.like(other))

    def shuffled(self, other: "Lanes", places: list[int]) -> "Lanes":
        """The lanes at some places of these followed by the others."""
        mask = f"{INT32.llvm(len(places))} <{', '.join(f'i32 {place}' for place in places)}>"
        name = self.code.assign(f"shufflevector {self}, {other}, {mask}")
        return Lanes(self.code, name, self.element, len(places))

    def spread(self, width: int) -> "Lanes":
        """This scalar in every lane."""
        if width == 1:
            return self
        name = self.code.assign(f"insertelement {self.element.llvm(2)} poison, {self}, i32 0")
        pair = Lanes(self.code, name, self.element, 2)
        return pair.shuffled(pair, [0] * width)

    def view(self, element: Element) -> "Lanes":
        """The same bits, as another type."""
        width = self.width * self.element.bits // element.bits
        name = self.code.assign(f"bitcast {self} to {element.llvm(width)}")
        return Lanes(self.code, name, element, width)

    @property
    def bits(self) -> "Lanes":
        """The same bits, as integers."""
        return self.view(Element(self.element.bits))

    def to(self, element: Element) -> "Lanes":
        """The same values, as another type. A float out of an integer's range gives any integer."""
        source, wider = self.element, element.bits > self.element.bits
        if element == source:
            return self
        if source.fraction_bits and not element.fraction_bits:
            return self.derive(f"freeze {self._cast('fptosi', element)}", element)
        if source.fraction_bits:
            return self._cast("fpext" if wider else "fptrunc", element)
        return self._cast(
            "sitofp" if element.fraction_bits else "sext" if wider else "trunc", element
        )

    def unsigned(self, element: Element) -> "Lanes":
        """These integers, widened with zeros or cut short."""
        return self._cast("zext", element) if element.bits > self.element.bits else self.to(element)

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

    def _cast(self, opcode: str, element: Element) -> "Lanes":
        return self.derive(f"{opcode} {self} to {element.llvm(self.width)}", element)
