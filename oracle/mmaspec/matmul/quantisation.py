"""Quantising real values to the block-scaled types, and back.

MXFP8, MXFP6 and MXFP4 follow the OCP Microscaling Formats specification, version 1.0. NVFP4
follows the formulas in the documentation of NVIDIA's Transformer Engine.
"""

import math
import operator
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.errors import InputError, InputTypeError, suggest
from mmaspec.formats import E2M1, F32, F64, UE4M3, UE8M0, Format, Specials
from mmaspec.units.defaults import SCALED_TYPES, OperandTypes
from mmaspec.values.arrays import as_array, check_empty, from_bits, round_to, to_bits, to_values
from mmaspec.values.exact import value_of
from mmaspec.values.recode import Bits, bits_dtype, nearest_codes
from mmaspec.values.tensors import like_inputs

__all__ = ["dequantise", "nvfp4_tensor_scale", "quantise"]

Values = NDArray[np.float64]

_TILE_ROWS, _TILE_COLUMNS = 128, 4
_CHUNK = 1 << 15
_Index = tuple[slice, ...]


def quantise(
    values: Any,
    type: str,
    *,
    axis: int = -1,
    tensor_scale: float | None = None,
    sparse: bool = False,
    round_scales_up: bool = False,
    swizzle: bool = False,
) -> tuple[Any, Any]:
    """Quantise real values to a block-scaled type, and return (elements, scales).

    The types are mxfp8 (e4m3), mxfp8_e5m2, mxfp6 (e2m3), mxfp6_e3m2, mxfp4 and nvfp4. Blocks run
    along `axis`, which is K: -1 for A and -2 for B. The last block may be short.

    Elements round to nearest even and saturate. A block that holds a NaN gets a NaN scale.
    nvfp4 may have a `tensor_scale`, such as `nvfp4_tensor_scale` gives, which divides all values.
    With `sparse`, blocks are twice as long, as a sparse instruction takes both A's and B's.

    :param round_scales_up: Choose MX scales as Transformer Engine does: the block's largest
        magnitude over the largest element, rounded up to a power of two. Default: OCP's rule.
    :param swizzle: Give each matrix's scales flat, padded and in cuBLAS's tiles, as
        `torch._scaled_mm` takes them on an NVIDIA GPU.
    """
    element, scale, block = _scaled_type(type, sparse)
    divisor = _tensor_scale(tensor_scale, scale)
    check_rounding_up(round_scales_up, scale)
    reals = as_array(values, "values")
    axis = _axis(axis, reals.ndim, swizzle)
    elements, scales = quantise_bits(reals, element, scale, block, axis, divisor, round_scales_up)
    if swizzle:
        scales = _swizzled(scales.swapaxes(axis, -1))
    return (
        like_inputs(from_bits(elements, element), values),
        like_inputs(from_bits(scales, scale), values),
    )


def dequantise(
    elements: Any,
    scales: Any,
    type: str,
    *,
    axis: int = -1,
    tensor_scale: float | None = None,
    sparse: bool = False,
    swizzle: bool = False,
) -> Any:
    """The values that quantised elements and their scales stand for: exactly, as float64.

    Both may be in their own dtypes or be bit patterns, and fp4 may be torch's packed dtype.
    The options are those that `quantise` was given.
    """
    element, scale, block = _scaled_type(type, sparse)
    factor = _tensor_scale(tensor_scale, scale)
    axis = _axis(axis, elements.ndim if hasattr(elements, "ndim") else np.ndim(elements), swizzle)
    codes = to_bits(elements, element, "elements", axis)
    scale_codes = to_bits(scales, scale, "scales")
    expected = list(codes.shape)
    expected[axis] = -(-expected[axis] // block)
    if swizzle:
        rows = expected[-1 if axis == -2 else -2]
        scale_codes = unswizzled(scale_codes, *expected[:-2], rows, expected[axis])
        scale_codes = scale_codes.swapaxes(axis, -1)
    if list(scale_codes.shape) != expected:
        raise InputError(
            f"scales must have shape {tuple(expected)}, one for every {block} elements along "
            f"axis {axis} of {codes.shape}, not {scale_codes.shape}"
        )
    values = np.empty(codes.shape)
    for part, blocks in _chunks(codes, block, axis):
        factors = spread(
            to_values(scale_codes[blocks], scale), block, axis, codes[part].shape[axis]
        )
        with np.errstate(invalid="ignore"):
            values[part] = to_values(codes[part], element) * factors * factor
    return like_inputs(values, elements, scales)


def nvfp4_tensor_scale(values: Any) -> float:
    """NVFP4's per-tensor scale: the largest finite magnitude over 448 × 6, rounded to f32.

    It is 1 where that would be zero.
    """
    largest = largest_value(UE4M3) * largest_value(E2M1)
    array = np.atleast_1d(as_array(values, "values"))
    peaks = [_peak(real_values(array[part], "values")) for part, _ in _chunks(array, 1, -1)]
    return scale_to_fit(np.array(peaks), largest)


def scale_to_fit(values: Values, largest: float) -> float:
    """The f32 divisor that brings the largest finite magnitude to `largest`, or else 1."""
    return float(_nearest_f32(_peak(values) / largest)) or 1.0


def _peak(values: Values) -> Any:
    magnitudes = np.abs(values)
    return magnitudes.max(initial=0, where=np.isfinite(magnitudes))


def check_rounding_up(asked: bool, scale: Format | None) -> None:
    """Only scales that are powers of two are ever rounded up."""
    if asked and scale != UE8M0:
        raise InputError("round_scales_up is only for the MX types, whose scales are powers of two")


def quantise_bits(
    values: NDArray[Any],
    element: Format,
    scale: Format,
    block: int,
    axis: int,
    tensor_scale: float,
    round_up: bool = False,
) -> tuple[Bits, Bits]:
    """The bit patterns of the elements and of their scales, for what `real_values` takes."""
    check_empty(values.shape, "values")
    shape = list(values.shape)
    shape[axis] = -(-shape[axis] // block)
    elements, scales = (
        np.empty(values.shape, bits_dtype(element)),
        np.empty(shape, bits_dtype(scale)),
    )
    for part, blocks in _chunks(values, block, axis):
        reals = real_values(values[part], "values")
        codes = _quantised(reals, element, scale, block, axis, tensor_scale, round_up)
        elements[part], scales[blocks] = codes
    return elements, scales


def _chunks(array: NDArray[Any], block: int, axis: int) -> Iterator[tuple[_Index, _Index]]:
    """Parts that stay in the processor's cache, and their scales' places. No block is cut."""
    units = [block if i == axis % array.ndim else 1 for i in range(array.ndim)]
    counts = [-(-size // unit) for size, unit in zip(array.shape, units, strict=True)]
    steps = [1] * array.ndim
    for i in np.argsort(np.abs(array.strides)):  # A part is as contiguous as it can be.
        steps[i] = max(1, min(counts[i], _CHUNK // block // math.prod(steps)))
    starts = (range(0, count, step) for count, step in zip(counts, steps, strict=True))
    for corner in product(*starts) if array.size else [(0,) * array.ndim]:
        blocks = tuple(slice(at, at + step) for at, step in zip(corner, steps, strict=True))
        part = (slice(x.start * unit, x.stop * unit) for x, unit in zip(blocks, units, strict=True))
        yield tuple(part), blocks


def _quantised(
    values: Values,
    element: Format,
    scale: Format,
    block: int,
    axis: int,
    tensor_scale: float,
    round_up: bool,
) -> tuple[Bits, Bits]:
    length = values.shape[axis]
    with np.errstate(all="ignore"):
        peaks = np.maximum.reduceat(np.abs(values), np.arange(0, length, block), axis)
        if scale == UE8M0:
            wanted = (_rounded_up_scales if round_up else _power_of_two_scales)(peaks, element)
        else:
            wanted = peaks / (largest_value(element) * tensor_scale)
        scales = nearest_codes(wanted, scale)
        divisors = spread(to_values(scales, scale), block, axis, length) * tensor_scale
        quotients = np.where(divisors == 0, np.copysign(0.0, values), values / divisors)
    quotients[np.isnan(quotients)] = 0 if element.specials is Specials.NONE else np.nan
    return nearest_codes(quotients, element), scales


def _power_of_two_scales(peaks: Values, element: Format) -> Values:
    """The scales that bring each block's largest magnitude into the element's top binade."""
    top = 2.0**element.max_exponent
    clipped = np.clip(peaks, top * 2.0**UE8M0.min_exponent, top * 2.0**UE8M0.max_exponent)
    return np.where(np.isnan(peaks), np.nan, np.ldexp(0.5, np.frexp(clipped)[1]) / top)


def _rounded_up_scales(peaks: Values, element: Format) -> Values:
    """The least scales with which no element saturates."""
    ratios = peaks / largest_value(element)
    fractions, exponents = np.frexp(ratios.clip(2.0**UE8M0.min_exponent, 2.0**UE8M0.max_exponent))
    return np.where(np.isnan(peaks), np.nan, np.ldexp(1.0, exponents - (fractions == 0.5)))


def _nearest_f32(values: Any) -> Values:
    return to_values(nearest_codes(values, F32), F32)


def _swizzled(scales: Bits) -> Bits:
    """cuBLAS's layout: tiles of 128 × 4, in which rows 32 apart lie next to one another."""
    *batch, rows, columns = scales.shape
    down, across = -(-rows // _TILE_ROWS), -(-columns // _TILE_COLUMNS)
    padded = np.zeros((*batch, down * _TILE_ROWS, across * _TILE_COLUMNS), scales.dtype)
    padded[..., :rows, :columns] = scales
    tiles = padded.reshape(*batch, down, 4, 32, across, _TILE_COLUMNS).swapaxes(-4, -2)
    return tiles.reshape(*batch, down * across * _TILE_ROWS * _TILE_COLUMNS)


def unswizzled(scales: Bits, *shape: int) -> Bits:
    """Scales of a shape, (..., rows, blocks along K), out of cuBLAS's layout."""
    *batch, rows, columns = shape
    down, across = -(-rows // _TILE_ROWS), -(-columns // _TILE_COLUMNS)
    padded = (*batch, down * _TILE_ROWS, across * _TILE_COLUMNS)
    if scales.size != math.prod(padded):
        before, after = (" × ".join(map(str, sizes)) for sizes in (shape, padded))
        raise InputError(
            f"{before} block scales are padded to {after} and swizzled, as cuBLAS takes them, "
            f"but there are {scales.size}. quantise gives such scales with swizzle=True"
        )
    tiles = scales.reshape(*batch, down, across, 32, 4, _TILE_COLUMNS).swapaxes(-4, -2)
    return tiles.reshape(padded)[..., :rows, :columns]


def spread(scales: NDArray[Any], block: int, axis: int, length: int) -> NDArray[Any]:
    """Each block's scale, once for each of its elements."""
    return np.take(scales, np.arange(length) // block, axis)


def largest_value(format: Format) -> float:
    """The largest finite number of a format."""
    return float(value_of(format.largest, format))


def real_values(values: Any, name: str, k_axis: int = -1) -> Values:
    """Floats or signed integers as float64. It may share the caller's memory: never write."""
    array = as_array(values, name, k_axis)
    if array.dtype.kind == "u" or array.dtype.type is np.void:
        raise InputTypeError(
            f"{name} holds {array.dtype}, which could be the bit patterns of any format: "
            "give real values, as floats"
        )
    doubles: Values = array if array.dtype == np.float64 else round_to(array, F64)
    return doubles


def type_name(types: OperandTypes) -> str:
    """A short name for operand types: nvfp4, say, where they are a block-scaled type's."""
    own = types.a, types.scale, types.scale_block
    names = (name for name, known in SCALED_TYPES.items() if known == own and types.a == types.b)
    return next(names, str(types))


def _scaled_type(type: str, sparse: bool) -> tuple[Format, Format, int]:
    name = str(type).strip().lower().replace("-", "_")
    if name not in SCALED_TYPES:
        raise InputError(
            f"{type!r} is not a block-scaled type. {suggest(name, SCALED_TYPES)} "
            "To round without scales, use mmaspec.round_to"
        )
    element, scale, block = SCALED_TYPES[name]
    return element, scale, 2 * block if sparse else block


def _axis(axis: int, dimensions: int, swizzle: bool) -> int:
    """The axis, counted from the end."""
    try:
        index = operator.index(axis)
    except TypeError:
        raise InputTypeError(f"axis must be an integer, not {axis!r}") from None
    if not -dimensions <= index < dimensions:
        raise InputError(f"an array of {dimensions} dimensions has no axis {axis} for its blocks")
    if swizzle and (dimensions < 2 or index % dimensions < dimensions - 2):
        raise InputError("only matrices' scales are swizzled: axis must be one of their last two")
    return index % dimensions - dimensions


def _tensor_scale(given: float | None, scale: Format) -> float:
    if given is None:
        return 1.0
    if scale != UE4M3:
        raise InputError("only nvfp4 has a tensor_scale")
    if isinstance(given, bool | str):
        raise InputTypeError("tensor_scale is a number: see mmaspec.nvfp4_tensor_scale")
    single = _nearest_f32(real_values(given, "tensor_scale"))
    if single.size != 1 or not 0 < single.item() < largest_value(F32):
        raise InputError(f"tensor_scale must be one positive number in f32's range, not {given}")
    return float(single.item())
