"""Real matrices as an instruction receives them, and what that did to them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mmaspec.formats import F32, F64, TF32, UE4M3, Format
from mmaspec.matmul.operand_pieces import SCHEMES
from mmaspec.matmul.quantisation import (
    Values,
    largest_value,
    nvfp4_tensor_scale,
    quantise_bits,
    spread,
)
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import from_bits, to_values
from mmaspec.values.recode import Bits, nearest_codes, recode

_NOTABLE_UNDERFLOW = 0.01


@dataclass(frozen=True)
class Operand:
    """A, or B transposed: K is the last axis."""

    format: Format
    bits: Bits
    scale_format: Format | None = None
    scale_block: int = 0
    scale_bits: Bits | None = None
    tensor_scale: float = 1.0

    def part(self, rows: NDArray[Any] | slice, length: int) -> Self:
        """Some rows, and the start of K."""
        part = replace(self, bits=self.bits[rows, :length])
        if self.scale_bits is None:
            return part
        return replace(part, scale_bits=self.scale_bits[rows, : -(-length // self.scale_block)])

    def array(self) -> NDArray[Any]:
        """The elements as `gemm` takes them: bit patterns, but values for integers."""
        return from_bits(self.bits, self.format) if self.format.integer else self.bits

    def elements(self) -> Values:
        """The values before any scale."""
        return to_values(self.bits, self.format)

    def scales(self) -> Values:
        """Each element's block scale: 1 where there is none."""
        if self.scale_bits is None or self.scale_format is None:
            return np.ones(self.bits.shape)
        scales = to_values(self.scale_bits, self.scale_format)
        return spread(scales, self.scale_block, -1, self.bits.shape[-1])

    def values(self) -> Values:
        """The values that the instruction multiplies. The tensor scale comes after it."""
        return self.elements() if self.scale_bits is None else self.elements() * self.scales()


def round_operand(values: Values, format: Format, op: Instruction) -> Operand:
    """Round to nearest even, or quantise. tf32 gets f32 values, and drops their low bits itself."""
    if format.integer:
        outer = _integer_scale(values, format)
        with np.errstate(over="ignore"):
            return Operand(format, nearest_codes(values / outer, format), tensor_scale=outer)
    if scale := op.scale_format:
        outer = nvfp4_tensor_scale(values) if scale == UE4M3 else 1.0
        bits, scales = quantise_bits(values, format, scale, op.scale_block, -1, outer)
        return Operand(format, bits, scale, op.scale_block, scales, outer)
    return Operand(
        format, recode(values.view(np.uint64), F64, F32 if format == TF32 else format)[0]
    )


def for_scheme(values: Values, scheme: str, op: Instruction) -> Operand:
    """What an order's `operands` multiply: f32 values that it rounds, or else splits."""
    whole = round_operand(values, F32, op)
    first, *others = SCHEMES[scheme].split(whole.bits)
    return whole if others else Operand(op.a_format, first)


def _integer_scale(values: Values, format: Format) -> float:
    """1 for the format's own integers. Else the f32 that makes the largest value its largest."""
    if np.array_equal(to_values(nearest_codes(values, format), format), values):
        return 1.0
    peak = max((np.abs(values) if format.signed else values).max(), 0)
    return float(to_values(nearest_codes(np.float64(peak / format.largest), F32), F32)) or 1.0


def rounding_warnings(name: str, values: Values, operand: Operand) -> Iterator[str]:
    """What went out of an unscaled format's range."""
    if not operand.format.signed and (count := np.count_nonzero(values < 0)):
        yield f"{count} of {name}'s values are negative, and become 0 in {operand.format}"
    if operand.scale_format or operand.format.integer:
        return
    format, rounded, largest = operand.format, operand.elements(), largest_value(operand.format)
    beyond = np.abs(values) >= largest + 2.0 ** (format.max_exponent - format.fraction_bits - 1)
    if count := np.count_nonzero(~np.isfinite(rounded) | (beyond & (format.width < 8))):
        fate = "saturate" if np.isfinite(rounded).all() else "become infinite or NaN"
        yield (
            f"{count} of {name}'s values overflow {format}, whose largest is {largest:.6g}, and "
            f"{fate}: scale {name} down, or use a type with more range"
        )
    lost, present = np.count_nonzero((rounded == 0) & (values != 0)), np.count_nonzero(values)
    if lost > _NOTABLE_UNDERFLOW * present:
        yield (
            f"{100 * lost / present:.3g}% of {name}'s non-zero values underflow to zero in "
            f"{format}: scale {name} up, or use a type with more range"
        )
