"""Linear layers that quantise their operands, each along the K of the product that it enters."""

from __future__ import annotations

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from mmaspec.errors import InputError
from mmaspec.formats import UE4M3
from mmaspec.matmul import quantisation
from mmaspec.torch.unit import CannotEmulate, MatrixUnit, require_dense
from mmaspec.units.defaults import operand_types, types_of
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import round_to

_in_layer = ContextVar("in_layer", default=False)


@dataclass(frozen=True)
class Recipe:
    """How a layer's operands are quantised, and the instruction that takes them."""

    op: Instruction
    round_scales_up: bool

    @classmethod
    def of(cls, unit: MatrixUnit, type: str, round_scales_up: bool) -> Self:
        """The recipe for `emulate`'s options, if the architecture has the type."""
        types = operand_types(type)
        if types.a != types.b or not (types.scale or (types.a.width == 8 and not types.a.integer)):
            raise InputError(
                f"type is fp8, bf8 or one block-scaled type such as mxfp8 or nvfp4, not {type!r}. "
                "For 16 bits use autocast, and for tf32 pass tf32=True"
            )
        quantisation.check_rounding_up(round_scales_up, types.scale)
        try:
            return cls(unit.choose_for(types), round_scales_up)
        except CannotEmulate as absent:
            raise InputError(str(absent)) from None

    @property
    def type(self) -> str:
        """The type's name."""
        return quantisation.type_name(types_of(self.op))

    def takes(self, a: Tensor, b: Tensor) -> bool:
        """Whether these hold real values that are still to be quantised."""
        require_dense(a, b)
        return a.is_floating_point() and a.element_size() > 1

    def multiply(
        self, unit: MatrixUnit, a: Tensor, b: Tensor, dtype: torch.dtype, alpha: float, **more: Any
    ) -> Tensor:
        """As `MatrixUnit.multiply`. The tensors' scales join alpha."""
        (a, scale_a, factor_a), (b, scale_b, factor_b) = (
            self._quantise(a, -1),
            self._quantise(b, -2),
        )
        more |= {"scale_a": scale_a, "scale_b": scale_b, "alpha": alpha * factor_a * factor_b}
        return unit.multiply(
            "linear", self.op, a, b, dtype, fast_accum=False, type=self.type, **more
        )

    def _quantise(self, x: Tensor, axis: int) -> tuple[Tensor, Tensor | None, float]:
        """The elements, any block scales, and the tensor's scale."""
        if self.op.scale_format is None:
            largest = quantisation.largest_value(self.op.a_format)
            factor = quantisation.scale_to_fit(quantisation.real_values(x, "an operand"), largest)
            return round_to(x.double() / factor, self.op.a_format, saturate=True), None, factor
        outer = quantisation.nvfp4_tensor_scale(x) if self.op.scale_format == UE4M3 else None
        elements, scales = quantisation.quantise(
            x, self.type, axis=axis, tensor_scale=outer, round_scales_up=self.round_scales_up
        )
        return elements, scales, outer or 1.0


def is_layer(operator: str, args: tuple[Any, ...]) -> bool:
    """Whether a product belongs to a linear layer. GPT-2 spells one as addmm with a vector."""
    marked = _in_layer.get() and operator in ("mm", "addmm")
    return marked or (operator == "addmm" and args[0].ndim == 1)


def layer_product(a: Tensor, b: Tensor, bias: Tensor | None) -> Tensor:
    """a @ b + bias, marked as a layer's. So are its gradients."""
    apply: Any = _LayerProduct.apply
    result: Tensor = apply(a, b, bias)
    return result


class _LayerProduct(torch.autograd.Function):
    @staticmethod
    def forward(a: Tensor, b: Tensor, bias: Tensor | None) -> Tensor:
        token = _in_layer.set(True)
        try:
            return torch.mm(a, b) if bias is None else torch.addmm(bias, a, b)
        finally:
            _in_layer.reset(token)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.save_for_backward(*inputs[:2])

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (a, b), (gradient,) = ctx.saved_tensors, gradients
        for_a, for_b, for_bias = ctx.needs_input_grad
        return (
            layer_product(gradient, b.mT, None) if for_a else None,
            layer_product(gradient.mT, a, None).mT if for_b else None,
            gradient.sum(0) if for_bias else None,
        )
