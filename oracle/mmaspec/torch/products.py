"""ATen's dense products: each is `gemm`, with its epilogue in f32 and one cast."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from mmaspec.formats import S8, U8
from mmaspec.torch.quantised import Recipe
from mmaspec.torch.unit import MatrixUnit, require_dense, require_well_formed
from mmaspec.units.defaults import OperandTypes

Emulator = Callable[..., Any]
"""Takes the unit, the operator's name and then the operator's own arguments."""


def _product(
    dimensions: tuple[int, int],
    unit: MatrixUnit,
    name: str,
    a: Tensor,
    b: Tensor,
    out_dtype: torch.dtype | None = None,
    *,
    addend: Tensor | None = None,
    beta: Any = 1,
    alpha: Any = 1,
    recipe: Recipe | None = None,
) -> Tensor:
    """alpha · (a @ b) + beta · addend. cuBLAS's dot and PyTorch's gemv never use tf32."""
    dtype = out_dtype or a.dtype
    if recipe and recipe.takes(a, b):
        multiply = partial(recipe.multiply, unit)
    else:
        multiply = partial(unit.multiply, name, unit.choose(a, b, keeps_f32=dimensions[1] == 1))
    require_well_formed((a.ndim, b.ndim) == dimensions and a.dtype == b.dtype)
    rows, columns = a if a.ndim > 1 else a[None], b if b.ndim > 1 else b[:, None]
    require_well_formed(
        rows.shape[:-2] == columns.shape[:-2] and rows.shape[-1] == columns.shape[-2]
    )
    shape = a.shape[:-1] + (b.shape[-1:] if b.ndim > 1 else ())
    if addend is not None:
        require_dense(addend)
        require_well_formed(addend.dtype in (a.dtype, dtype) and _broadcasts(addend.shape, shape))

    epilogue = {"alpha": alpha}
    if addend is not None and beta != 0:  # As in BLAS, a NaN does not survive beta = 0.
        epilogue |= {"addend": addend if b.ndim > 1 else addend[..., None], "beta": beta}
    return multiply(rows, columns, dtype, **epilogue).reshape(shape).contiguous()


def _added_product(
    dimensions: tuple[int, int],
    unit: MatrixUnit,
    name: str,
    addend: Tensor,
    *arguments: Any,
    **factors: Any,
) -> Tensor:
    return _product(dimensions, unit, name, *arguments, addend=addend, **factors)


def _int_mm(unit: MatrixUnit, name: str, a: Tensor, b: Tensor) -> Tensor:
    """int8 or uint8 times int8. The int32 accumulator is the result."""
    require_dense(a, b)
    require_well_formed(a.ndim == b.ndim == 2 and a.size(1) == b.size(0))
    require_well_formed(a.dtype in (torch.int8, torch.uint8) and b.dtype == torch.int8)
    op = unit.choose_for(OperandTypes(S8 if a.dtype == torch.int8 else U8, S8))
    return unit.multiply(name, op, a, b)


def _grouped_mm(
    unit: MatrixUnit,
    name: str,
    a: Tensor,
    b: Tensor,
    offs: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
) -> Tensor:
    """A product for each group. `offs` has the groups' ends along M, N or, for two matrices, K."""
    multiply = partial(unit.multiply, name, unit.choose(a, b), dtype=a.dtype)
    require_well_formed(a.dtype == b.dtype)
    # The CPU's kernel checks the arguments, and gives the result its padded strides.
    result: Tensor = torch.ops.aten._grouped_mm(a, b, offs, bias, out_dtype).zero_()
    if offs is None:
        return result.copy_(multiply(a, b))
    for group, (start, stop) in enumerate(pairwise([0, *offs.tolist()])):
        if b.ndim == 3:
            result[start:stop] = multiply(a[start:stop], b[group])
        elif a.ndim == 3:
            result[:, start:stop] = multiply(a[group], b[:, start:stop])
        else:
            result[group] = multiply(a[:, start:stop], b[start:stop])
    return result


def _broadcasts(shape: tuple[int, ...], target: tuple[int, ...]) -> bool:
    pairs = zip(reversed(shape), reversed(target), strict=False)
    return len(shape) <= len(target) and all(size in (1, wanted) for size, wanted in pairs)


DENSE_PRODUCTS: dict[str, Emulator] = {
    "mm": partial(_product, (2, 2)),
    "bmm": partial(_product, (3, 3)),
    "mv": partial(_product, (2, 1)),
    "dot": partial(_product, (1, 1)),
    "vdot": partial(_product, (1, 1)),
    "addmm": partial(_added_product, (2, 2)),
    "baddbmm": partial(_added_product, (3, 3)),
    "addmv": partial(_added_product, (2, 1)),
    "_int_mm": _int_mm,
    "_grouped_mm": _grouped_mm,
}
