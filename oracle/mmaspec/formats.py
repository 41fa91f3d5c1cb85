"""Number formats, as data."""

import re
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import ClassVar

from mmaspec.errors import InputError, InputTypeError, suggest


class Specials(Enum):
    """Which codes of a format are not finite numbers."""

    IEEE = "infinities and NaNs as in IEEE 754"
    ALL_ONES_NAN = "no infinity; exponent and fraction all ones is NaN"
    NEGATIVE_ZERO_NAN = "no infinity and no negative zero; the sign bit alone is NaN"
    NONE = "every code is finite"


@dataclass(frozen=True, repr=False)
class Format:
    """A binary format: from the top, a sign, an exponent field, a fraction and any padding."""

    name: str
    exponent_bits: int
    fraction_bits: int
    bias: int
    specials: Specials = Specials.IEEE
    signed: bool = True
    """Unsigned formats ignore any bit above the exponent field."""
    subnormals: bool = True
    """Without subnormals there is no zero either: field 0 is an exponent like any other."""
    padding_bits: int = 0
    """Low bits of the word that are dropped before anything else."""
    integer: ClassVar[bool] = False

    def __repr__(self) -> str:
        return self.name

    def __hash__(self) -> int:
        return hash(self.name)

    @cached_property
    def width(self) -> int:
        """The number of bits in a code."""
        bits = self.exponent_bits + self.fraction_bits + self.padding_bits
        return bits + 1 if self.signed else max(bits, 8)

    @cached_property
    def storage_bits(self) -> int:
        """The width of the unsigned integer that holds one code in an array."""
        return max(8, 1 << (self.width - 1).bit_length())

    @property
    def min_exponent(self) -> int:
        """The exponent of the smallest normal number, which the subnormals share."""
        return self.subnormals - self.bias

    @property
    def max_exponent(self) -> int:
        """The exponent of the largest finite number."""
        return (self.largest >> self.padding_bits >> self.fraction_bits) - self.bias

    @property
    def sign_bit(self) -> int:
        """The mask of the sign: 0 in an unsigned format."""
        return self.signed << (self.width - 1)

    @property
    def one(self) -> int:
        """The code of 1."""
        return self.bias << self.fraction_bits << self.padding_bits

    @property
    def all_ones(self) -> int:
        """The code with a clear sign whose exponent field and fraction are all ones."""
        return ((1 << (self.exponent_bits + self.fraction_bits)) - 1) << self.padding_bits

    @property
    def infinity(self) -> int:
        """The code of +inf, where the special values are IEEE 754's."""
        return ((1 << self.exponent_bits) - 1) << self.fraction_bits << self.padding_bits

    @property
    def quiet_nan(self) -> int:
        """The code of the usual NaN, where the format has one."""
        if self.specials is Specials.IEEE:
            return self.infinity | (1 << (self.fraction_bits - 1) << self.padding_bits)
        return self.sign_bit if self.specials is Specials.NEGATIVE_ZERO_NAN else self.all_ones

    @property
    def largest(self) -> int:
        """The code of the largest finite number."""
        step = 1 << self.padding_bits
        if self.specials is Specials.IEEE:
            return self.infinity - step
        return self.all_ones - step if self.specials is Specials.ALL_ONES_NAN else self.all_ones

    def hex(self, bits: int) -> str:
        """Write a code as a bit pattern, such as ``0x3c00``."""
        return f"0x{bits:0{self.storage_bits // 4}x}"


class IntegerFormat(Format):
    """Integers: in two's complement if they are signed.

    It has no exponent field, and its one exponent puts the last place at 1. So its numbers are
    decoded, multiplied and added exactly by the same stages as any others.
    """

    integer = True

    def __init__(self, name: str, width: int, signed: bool) -> None:
        super().__init__(name, 0, width - signed, 1 - width + signed, Specials.NONE, signed)

    @cached_property
    def width(self) -> int:
        return self.fraction_bits + self.signed

    @property
    def one(self) -> int:
        return 1


F64 = Format("f64", 11, 52, 1023)
F32 = Format("f32", 8, 23, 127)
TF32 = Format("tf32", 8, 10, 127, padding_bits=13)
F16 = Format("f16", 5, 10, 15)
BF16 = Format("bf16", 8, 7, 127)
E4M3 = Format("e4m3", 4, 3, 7, Specials.ALL_ONES_NAN)
E5M2 = Format("e5m2", 5, 2, 15)
E4M3FNUZ = Format("e4m3fnuz", 4, 3, 8, Specials.NEGATIVE_ZERO_NAN)
E5M2FNUZ = Format("e5m2fnuz", 5, 2, 16, Specials.NEGATIVE_ZERO_NAN)
E3M2 = Format("e3m2", 3, 2, 3, Specials.NONE)
E2M3 = Format("e2m3", 2, 3, 1, Specials.NONE)
E2M1 = Format("e2m1", 2, 1, 1, Specials.NONE)
UE8M0 = Format("ue8m0", 8, 0, 127, Specials.ALL_ONES_NAN, signed=False, subnormals=False)
UE4M3 = Format("ue4m3", 4, 3, 7, Specials.ALL_ONES_NAN, signed=False)
S32 = IntegerFormat("s32", 32, signed=True)
S8, U8 = IntegerFormat("s8", 8, signed=True), IntegerFormat("u8", 8, signed=False)
S4, U4 = IntegerFormat("s4", 4, signed=True), IntegerFormat("u4", 4, signed=False)
B1 = IntegerFormat("b1", 1, signed=False)

FORMATS = {
    format.name: format
    for format in (
        *(F64, F32, TF32, F16, BF16),
        *(E4M3, E5M2, E4M3FNUZ, E5M2FNUZ, E3M2, E2M3, E2M1),
        *(UE8M0, UE4M3),
    )
}
INTEGER_FORMATS = {format.name: format for format in (S32, S8, U8, S4, U4, B1)}

_OTHER_NAMES = {
    F64: ("fp64", "float64", "double"),
    F32: ("fp32", "float32", "single"),
    TF32: ("xf32",),
    F16: ("fp16", "float16", "half"),
    BF16: ("bfloat16",),
    E4M3: ("e4m3fn", "float8_e4m3fn"),
    E5M2: ("float8_e5m2",),
    E4M3FNUZ: ("float8_e4m3fnuz",),
    E5M2FNUZ: ("float8_e5m2fnuz",),
    E3M2: ("float6_e3m2fn",),
    E2M3: ("float6_e2m3fn",),
    E2M1: ("fp4", "float4_e2m1fn"),
    UE8M0: ("e8m0", "float8_e8m0fnu"),
    S32: ("i32", "int32"),
    S8: ("i8", "int8"),
    U8: ("uint8",),
    S4: ("i4", "int4"),
    U4: ("uint4",),
    B1: ("int1", "uint1"),
}
_BY_NAME = {**FORMATS, **INTEGER_FORMATS}
_BY_NAME |= {name: format for format, names in _OTHER_NAMES.items() for name in names}
_NOT_MODELLED = re.compile(
    r"(u?int|[siu])(2|3|16|32|64)|(f|fp|float)(80|128)|mxint\d|nf4|hif8|b?fp24|bfp\d+|posit\d+"
    r"|complex\d*|float8_e4m3b11fnuz|ue5m3"
)


def format_named(name: str | Format) -> Format:
    """Look a format up by name or dtype. Any other ``eXmY`` is laid out as in IEEE 754."""
    if isinstance(name, Format):
        return name
    if not isinstance(name, str):
        dtype = getattr(name, "__name__", str(name)).removeprefix("torch.")
        if dtype in _BY_NAME:
            return _BY_NAME[dtype]
        raise InputTypeError(f"a format is named by a string such as 'f16', not by {name!r}")
    key = name.strip().lower()
    if key in _BY_NAME:
        return _BY_NAME[key]
    fields = re.fullmatch(r"e([1-9][0-9]{0,3})m([1-9][0-9]{0,3})", key)
    known_names = [*FORMATS, *INTEGER_FORMATS]
    if key == "fp6":
        raise InputError("fp6 could be e2m3 or e3m2: give one of those")
    if _NOT_MODELLED.fullmatch(key):
        raise InputError(
            f"{name} is a real type, but no unit that mmaspec models takes it. "
            f"Modelled: {', '.join(known_names)}."
        )
    if not fields:
        raise InputError(f"unknown format {name!r}. {suggest(key, known_names)}")
    exponent_bits, fraction_bits = map(int, fields.groups())
    if not (2 <= exponent_bits <= 11 and fraction_bits <= 52):
        raise InputError(f"{name}: a format has 2 to 11 exponent bits and 1 to 52 fraction bits")
    for known in (F64, F32, F16, BF16):
        if (known.exponent_bits, known.fraction_bits) == (exponent_bits, fraction_bits):
            return known
    return Format(key, exponent_bits, fraction_bits, (1 << (exponent_bits - 1)) - 1)
