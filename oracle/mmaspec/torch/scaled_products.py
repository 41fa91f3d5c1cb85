"""torch._scaled_mm and torch.nn.functional.scaled_mm, with scales laid out as on CUDA or ROCm."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial
from typing import Any

import torch
from torch import Tensor

from mmaspec.errors import InputError
from mmaspec.formats import UE4M3, UE8M0, Format
from mmaspec.matmul.quantisation import unswizzled
from mmaspec.torch.products import Emulator
from mmaspec.torch.unit import (
    SCALED_PROMOTION,
    CannotEmulate,
    MatrixUnit,
    dtype_name,
    require_dense,
)

_SCALE_FORMATS = {"float8_e8m0fnu": UE8M0, "float8_e4m3fn": UE4M3}


class _Recipe(IntEnum):
    """PyTorch's ScalingType."""

    TENSOR = 0
    ROW = 1
    BLOCK_16 = 2
    BLOCK_32 = 3
    BLOCK_128 = 4
    SQUARE_128 = 5


@dataclass
class _Scales:
    """One operand's scales, by where they apply. B's are held as those of its transpose."""

    block: int = 0
    format: Format | None = None
    for_gemm: dict[str, Tensor] = field(default_factory=dict)
    """The instruction's scales or the promotion's, under the stem of `gemm`'s argument."""
    in_epilogue: Tensor | None = None


def _ceil(size: int, block: int) -> int:
    return -(-size // block)


def _sizes(a: Tensor, b: Tensor) -> tuple[int, int, int]:
    if a.ndim != 2 or b.ndim != 2 or a.size(1) != b.size(0):
        raise InputError(f"matrices of shapes {tuple(a.shape)} and {tuple(b.shape)} don't multiply")
    return a.size(0), b.size(1), a.size(1) * (2 if dtype_name(a) == "float4_e2m1fn_x2" else 1)


def _shaped(scales: Tensor, *shape: int) -> Tensor:
    if scales.numel() != torch.Size(shape).numel():
        raise InputError(f"expected scales of shape {shape}, and got {tuple(scales.shape)}")
    return scales.reshape(shape)


def _plain(scales: Tensor, rows: int, columns: int) -> Tensor:
    """A GPU reads block scales as they lie in memory, so a transposed view would mislead."""
    if scales.shape != (rows, columns) and not scales.is_contiguous():
        raise InputError(f"block scales must be contiguous, or have shape ({rows}, {columns})")
    return _shaped(scales, rows, columns)


def _unswizzled(scales: Tensor, rows: int, columns: int) -> Tensor:
    codes = unswizzled(scales.view(torch.uint8).numpy(), rows, columns)
    return torch.from_numpy(codes).view(scales.dtype)


def _read_scales(
    tensors: Sequence[Tensor], recipes: Sequence[int], swizzled: bool, rows: int, length: int
) -> _Scales:
    require_dense(*tensors)
    found, steps = _Scales(), _ceil(length, SCALED_PROMOTION)
    for scales, recipe in zip(tensors, recipes, strict=True):
        in_instruction = recipe in (_Recipe.BLOCK_16, _Recipe.BLOCK_32)
        if dtype_name(scales) not in (_SCALE_FORMATS if in_instruction else ["float32"]):
            raise InputError(f"{_Recipe(recipe).name.lower()} scales can't be {scales.dtype}")
        if in_instruction:
            found.block = 16 if recipe == _Recipe.BLOCK_16 else 32
            found.format = _SCALE_FORMATS[dtype_name(scales)]
            read = _unswizzled if swizzled else _plain
            found.for_gemm["scale"] = read(scales, rows, _ceil(length, found.block))
        elif recipe in (_Recipe.TENSOR, _Recipe.ROW):
            found.in_epilogue = _shaped(scales, rows if recipe == _Recipe.ROW else 1, 1)
        elif recipe == _Recipe.BLOCK_128:
            found.for_gemm["promote_scale"] = _shaped(scales, rows, steps)
        elif recipe == _Recipe.SQUARE_128:
            found.for_gemm["promote_scale"] = scales.T[:, :steps]  # K comes first, and is padded.
        else:
            raise CannotEmulate("this recipe of scales is not emulated")
    return found


def _multiply(
    unit: MatrixUnit,
    name: str,
    a: Tensor,
    b: Tensor,
    scales: tuple[_Scales, _Scales],
    bias: Tensor | None,
    dtype: torch.dtype,
    fast_accum: bool,
    scale_result: Tensor | None = None,
) -> Tensor:
    """Scale the product, add the bias and cast. Only fp8 takes `scale_result`, and it saturates."""
    left, right = scales
    if (left.format, left.block) != (right.format, right.block):
        raise InputError("the two operands' block scales must be of one kind")
    options: dict[str, Any] = {f"{stem}_a": x for stem, x in left.for_gemm.items()}
    options |= {f"{stem}_b": x.T for stem, x in right.for_gemm.items()}
    if any("promote_scale" in side.for_gemm for side in scales):
        ones = torch.ones(1, _ceil(a.size(1), SCALED_PROMOTION), dtype=torch.float32)
        options = {"promote_scale_a": ones, "promote_scale_b": ones.T} | options
    op = unit.choose(a, b, left.format, left.block)
    multiply = partial(unit.multiply, name, op, a, b, fast_accum=fast_accum, **options)
    one = a.new_ones(1, 1, dtype=torch.float32)
    rows, columns = (one if side.in_epilogue is None else side.in_epilogue for side in scales)
    factors, bias = rows * columns.T, None if bias is None else bias.flatten()
    if factors.numel() == 1 and dtype.itemsize > 1:
        return multiply(dtype=dtype, alpha=factors.item(), addend=bias)
    result = multiply() * factors  # An order's epilogue has one alpha, and never saturates.
    if bias is not None:
        result = result + bias.float()
    if dtype.itemsize == 1:
        largest = torch.finfo(dtype).max
        result = result if scale_result is None else result * scale_result
        result = result.clamp(-largest, largest)
    return result.to(dtype)


def _scaled_mm(
    unit: MatrixUnit,
    name: str,
    a: Tensor,
    b: Tensor,
    scale_a: Tensor,
    scale_b: Tensor,
    bias: Tensor | None = None,
    scale_result: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    use_fast_accum: bool = False,
) -> Tensor:
    m, n, k = _sizes(a, b)
    scales = (
        _infer_scales(scale_a, m, k, not unit.rocm),
        _infer_scales(scale_b, n, k, not unit.rocm, transposed=True),
    )
    dtype = out_dtype or a.dtype
    return _multiply(unit, name, a, b, scales, bias, dtype, use_fast_accum, scale_result)


def _infer_scales(
    scales: Tensor, rows: int, length: int, swizzled: bool, *, transposed: bool = False
) -> _Scales:
    """_scaled_mm has no recipes: the dtype and the shape say what its scales are."""
    if format := _SCALE_FORMATS.get(dtype_name(scales)):
        recipe = _Recipe.BLOCK_32 if format == UE8M0 else _Recipe.BLOCK_16
        return _read_scales([scales], [recipe], swizzled, rows, length)
    scales = scales.t() if transposed else scales
    steps = _ceil(length, SCALED_PROMOTION)
    if scales.shape == (rows, steps) and steps > 1:
        recipe = _Recipe.BLOCK_128
    elif scales.numel() == 1 or scales.shape == (rows, 1):
        recipe = _Recipe.TENSOR if scales.numel() == 1 else _Recipe.ROW
    elif scales.shape == (_ceil(rows, SCALED_PROMOTION), steps):
        recipe, scales = _Recipe.SQUARE_128, scales.T
    else:
        raise InputError(
            "f32 scales are one for the tensor, (M, 1) and (1, N), or one for each 1 × 128 or "
            f"128 × 128 block; {scales.numel()} for a {rows} × {length} operand are none of those"
        )
    return _read_scales([scales], [recipe], False, rows, length)


def _scaled_mm_v2(
    unit: MatrixUnit,
    name: str,
    a: Tensor,
    b: Tensor,
    scale_a: Sequence[Tensor],
    recipe_a: Sequence[int],
    swizzle_a: Sequence[int],
    scale_b: Sequence[Tensor],
    recipe_b: Sequence[int],
    swizzle_b: Sequence[int],
    bias: Tensor | None,
    out_dtype: torch.dtype | None,
    contraction_dim: Sequence[int] = (),
    use_fast_accum: bool = False,
) -> Tensor:
    if [dimension % 2 for dimension in contraction_dim] not in ([], [1, 0]):
        raise CannotEmulate("only the usual contraction_dim is emulated")
    m, n, k = _sizes(a, b)
    scales = (
        _read_scales(scale_a, recipe_a, any(swizzle_a), m, k),
        _read_scales(scale_b, recipe_b, any(swizzle_b), n, k),
    )
    return _multiply(unit, name, a, b, scales, bias, out_dtype or a.dtype, use_fast_accum)


SCALED_PRODUCTS: dict[str, Emulator] = {"_scaled_mm": _scaled_mm, "_scaled_mm_v2": _scaled_mm_v2}
