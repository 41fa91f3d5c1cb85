"""Operands as the kernels read them: values and exponents."""

from dataclasses import dataclass
from typing import NamedTuple

from mmaspec.backends.lanes import FLOAT32, INT8, INT16, INT32, MASK, Element, Lanes
from mmaspec.formats import BF16, F32, F64, TF32, Format, Specials

_NATIVE = {F32: 32, F64: 64}


@dataclass(frozen=True)
class Exponents:
    """How exponents are held. A non-zero operand whose own is out of range is doubtful."""

    element: Element
    least: int
    most: int

    @property
    def zero(self) -> int:
        """What stands for a zero's exponent. Sums of exponents saturate."""
        return -(1 << self.element.bits - 1)

    @property
    def zero_product(self) -> int:
        """The most that a zero product's exponent can be."""
        return self.zero + self.most


BYTES = Exponents(INT8, -32, 31)
"""Enough for everyday data in any format, with twice the lanes to a register."""
WORDS = Exponents(INT16, -512, 511)


class Decoded(NamedTuple):
    """±significand · 2**exponent, where the significand is a float below 2."""

    sign: Lanes
    """In the top bit."""
    significand: Lanes
    exponent: Lanes
    special: Lanes


def decode(bits: Lanes, format: Format, element: Element) -> Decoded:
    """Read bit patterns of at most 32 bits."""
    bits = bits.unsigned(INT32)
    code = (bits & format.all_ones) >> format.padding_bits
    exponent = ((code >> format.fraction_bits) - format.bias).maximum(format.min_exponent)
    count = code - ((exponent + (format.bias - 1)) << format.fraction_bits)
    special = code > format.largest >> format.padding_bits
    if format.specials is Specials.NEGATIVE_ZERO_NAN:
        special = bits.equals(format.sign_bit)
    significand = count.to(element) * 2.0**-format.fraction_bits
    return Decoded(bits << 32 - format.width, significand, exponent, special)


@dataclass(frozen=True, kw_only=True)
class Packing:
    """How one operand's bit patterns become floats and exponents."""

    format: Format
    element: Element = FLOAT32
    exponents: Exponents | None = None
    scale_format: Format | None = None
    scale_block: int = 0
    lift: int = 0
    """Values are multiplied by 2**lift, so that the format's subnormals are normal floats."""
    lowest: int | None = F32.min_exponent
    """Non-zero values under 2**lowest are doubtful. With None, no value is too small."""
    flush: bool = False
    """Rule 6: subnormals and zeros become +0."""
    scale_exponents: bool = False
    """Rule 3: an element's exponent is its scale's alone."""
    widened_to: Format | None = None
    """Rule 8: an element takes its exponent in this format."""

    def unpack(self, bits: Lanes, scale: Decoded | None = None) -> tuple[Lanes, Lanes, Lanes]:
        """The values, their exponents, and where those are doubtful."""
        if self.format.integer:
            value = (bits.unsigned(INT32) ^ self.format.sign_bit) - self.format.sign_bit
            return value.to(self.element), value.like(0), bits.code.constant(0, MASK, bits.width)
        if _NATIVE.get(self.format) == self.element.bits and not (self.exponents or self.flush):
            value = bits.view(self.element)
            return value, value.exponent, self._too_small(value) & (bits << 1).differs(0)
        if (
            self.format in (BF16, TF32)
            and self.element == FLOAT32
            and self.exponents == BYTES
            and not scale
        ):
            return self._top_of_f32(bits)
        sign, significand, exponent, doubt = decode(bits, self.format, self.element)
        if self.flush:
            subnormal = significand < 1
            sign, significand = subnormal.select(0, sign), subnormal.select(0, significand)
        if scale:
            significand, exponent = significand * scale.significand, exponent + scale.exponent
            doubt |= scale.special
        power, zero = exponent + self.lift, significand.equals(0)
        clamped = power.maximum(1 - self.element.bias).minimum(self.element.bias - 2)
        value = significand * clamped.power_of_two(self.element)
        outside = clamped.differs(power) | self._too_small(value)
        if scale and self.scale_exponents:
            exponent = scale.exponent
        if self.widened_to:
            exponent = value.exponent.maximum(self.widened_to.min_exponent)
        if held := self.exponents:
            outside |= (exponent < held.least) | (exponent > held.most)
            exponent = zero.select(held.zero, exponent)
        return value.with_sign_of(sign.to(value.bits.element)), exponent, doubt | outside & ~zero

    def _top_of_f32(self, bits: Lanes) -> tuple[Lanes, Lanes, Lanes]:
        """A short cut for codes that are f32's leading bits, with everyday exponents."""
        format, magnitude = self.format, bits & self.format.all_ones
        exponent = (magnitude >> format.fraction_bits + format.padding_bits) - format.bias
        zero, outside = magnitude.equals(0), (exponent < BYTES.least) | (exponent > BYTES.most)
        value = (bits & -(1 << format.padding_bits)).unsigned(INT32) << 32 - format.width
        return value.view(FLOAT32), zero.select(BYTES.zero, exponent), outside & ~zero

    def _too_small(self, values: Lanes) -> Lanes:
        """It reads the floats as integers, which no mode of the host affects."""
        return values.exponent < (-self.element.bias if self.lowest is None else self.lowest)


def encode(values: Lanes, format: Format) -> Lanes:
    """The bits of floats that a format holds exactly."""
    element = values.element
    if format.fraction_bits == element.fraction_bits:
        return values.bits
    exponent = values.exponent.maximum(format.min_exponent)
    count = abs(values) * (1 - exponent).power_of_two(element) * 2.0 ** (format.fraction_bits - 1)
    code = ((exponent - format.min_exponent) << format.fraction_bits) + count.to(exponent.element)
    sign = (values.bits >> element.bits - 1) & format.sign_bit
    return (code | sign).to(Element(format.storage_bits))
