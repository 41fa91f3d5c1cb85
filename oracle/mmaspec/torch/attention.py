"""scaled_dot_product_attention, with the types of a fused GPU kernel.

Both products take operands of the query's dtype and give f32. The softmax between them is in f32,
and the result is cast once. A fused kernel's tiles, and its running rescaling, are not modelled.
PyTorch's fused kernel for f32 ignores its tf32 setting, so this does too.
"""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from mmaspec.torch.unit import CannotEmulate, MatrixUnit, require_dense, require_well_formed


class _WideProduct(torch.autograd.Function):
    """Cast both operands to a dtype and multiply them into f32. Its gradients do the same."""

    @staticmethod
    def forward(a: Tensor, b: Tensor, dtype: torch.dtype, unit: MatrixUnit) -> Tensor:
        a, b = a.to(dtype), b.to(dtype)
        return unit.multiply("attention", unit.choose(a, b, flag=None), a, b)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        a, b, ctx.dtype, ctx.unit = inputs
        ctx.save_for_backward(a, b)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (a, b), (gradient,) = ctx.saved_tensors, gradients
        for_a, for_b = ctx.needs_input_grad[:2]
        return (
            _wide_product(gradient, b.mT, ctx.dtype, ctx.unit) if for_a else None,
            _wide_product(a.mT, gradient, ctx.dtype, ctx.unit) if for_b else None,
            None,
            None,
        )


def _wide_product(a: Tensor, b: Tensor, dtype: torch.dtype, unit: MatrixUnit) -> Tensor:
    apply: Any = _WideProduct.apply
    result: Tensor = apply(a, b, dtype, unit)
    return result


def attention(
    unit: MatrixUnit,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """The arguments are PyTorch's."""
    unit.choose(query, key, flag=None)
    require_dense(value)
    dtype = query.dtype
    require_well_formed(
        dtype == key.dtype == value.dtype
        and min(query.ndim, key.ndim, value.ndim) >= 2
        and (query.size(-1), value.size(-2)) == (key.size(-1), key.size(-2))
        and (attn_mask is None or attn_mask.dtype in (torch.bool, torch.float32, dtype))
    )
    if torch._C._are_functorch_transforms_active():
        raise CannotEmulate("torch.func can't transform it")
    if enable_gqa:
        key, value = (x.repeat_interleave(query.size(-3) // x.size(-3), -3) for x in (key, value))
    if scale is None:
        scale = 1 / math.sqrt(max(query.size(-1), 1))

    scores = _wide_product(query, key.mT, dtype, unit) * scale
    if is_causal:
        scores = _masked(scores, scores.new_ones(scores.shape[-2:], dtype=torch.bool).tril())
    if attn_mask is not None:
        scores = _masked(scores, attn_mask)
    weights = torch.ops.aten._safe_softmax(scores, -1)  # A fully masked row gives zeros.
    weights = torch.dropout(weights, dropout_p, train=True)
    return _wide_product(weights, value, dtype, unit).to(dtype)


def _masked(scores: Tensor, mask: Tensor) -> Tensor:
    return scores.masked_fill(~mask, -math.inf) if mask.dtype == torch.bool else scores + mask
