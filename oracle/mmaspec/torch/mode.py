"""The dispatch mode, which sees every operator and decides what becomes of it."""

from __future__ import annotations

import warnings
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode, _get_current_dispatch_mode_stack
from torch.utils._pytree import tree_leaves

from mmaspec.errors import InputError
from mmaspec.torch import quantised, routing
from mmaspec.torch.attention import attention
from mmaspec.torch.convolutions import CONVOLUTIONS
from mmaspec.torch.hidden_products import why_not_emulated
from mmaspec.torch.products import DENSE_PRODUCTS
from mmaspec.torch.scaled_products import SCALED_PRODUCTS
from mmaspec.torch.unit import (
    CannotEmulate,
    MatrixUnit,
    dtype_name,
    require_dense,
    require_well_formed,
)

_EMULATORS = DENSE_PRODUCTS | SCALED_PRODUCTS | CONVOLUTIONS


class EmulatingMode(TorchDispatchMode):
    """Emulates the products that it can, and records the others."""

    supports_higher_order_operators = True

    def __init__(self, unit: MatrixUnit, recipe: quantised.Recipe | None, strict: bool) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.unit, self.recipe, self.strict = unit, recipe, strict
        self.suspended = False
        """Whether an emulation inside this one has taken over."""
        self._last_product: tuple[str, Tensor] | None = None

    def __torch_dispatch__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        self.watch_backward()
        if self.suspended:
            return func(*args, **kwargs)
        if not isinstance(func, torch._ops.OpOverload):
            reason = "any products inside a higher-order operator can't be seen"
            return self._skip(func.name(), reason, func, args, kwargs)
        if any(type.__torch_dispatch__ is not Tensor.__torch_dispatch__ for type in types):
            return NotImplemented  # A subclass unwraps itself first, and then comes back here.

        name = func.overloadpacket.__name__
        why = why_not_emulated(func.namespace, name)
        try:
            if routing.is_composite(func):  # These arrive whole under inference_mode.
                require_dense(*_tensors(args))
                with self:
                    return compose(func, *args, **kwargs)
            if func.namespace == "aten" and name.removesuffix("_") in _EMULATORS:
                return self._emulate(name, args, kwargs)
        except CannotEmulate as refusal:
            why = why and str(refusal)
        return self._skip(name, why, func, args, kwargs) if why else func(*args, **kwargs)

    def _emulate(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        options, operator = dict(kwargs), name.removesuffix("_")
        destination: Tensor | None = args[0] if name != operator else options.pop("out", None)
        if self.recipe and quantised.is_layer(operator, args):
            options["recipe"] = self.recipe
        result = _EMULATORS[operator](self.unit, operator, *args, **options)
        if destination is not None:
            if destination.dtype != result.dtype:
                raise RuntimeError(f"{name} gives {result.dtype}, but out is {destination.dtype}")
            resized = destination if name != operator else destination.resize_(result.shape)
            result = resized.copy_(result)
        if isinstance(result, Tensor):
            self._last_product = operator, result
        return result

    def _skip(self, name: str, reason: str, func: Any, args: Any, kwargs: Any) -> Any:
        if self.strict:
            raise InputError(f"{name} can't be emulated: {reason}")
        result, tensors = func(*args, **kwargs), _tensors(args)
        self.unit.tally.skipped(name, dtype_name(tensors[0]) if tensors else "no tensor", reason)
        return result

    def watch_backward(self) -> None:
        """Have the latest product speak up if its backward pass runs outside any emulation.

        Autograd makes its node only after the mode has returned the product.
        """
        if self._last_product is None:
            return
        (operator, result), self._last_product = self._last_product, None
        name, type, tally = f"{operator} backward", dtype_name(result), self.unit.tally

        def check(gradients: object) -> None:
            if active_mode() is None:
                tally.skipped(name, type, "backward ran outside the with block")
                message = "backward() ran outside emulate(), so it has the CPU's arithmetic"
                warnings.warn(message, RuntimeWarning, stacklevel=1)

        if result.grad_fn is not None:
            result.grad_fn.register_prehook(check)


def active_mode() -> EmulatingMode | None:
    """The innermost emulation of this thread."""
    modes = reversed(_get_current_dispatch_mode_stack())
    return next((mode for mode in modes if isinstance(mode, EmulatingMode)), None)


def compose(operator: Any, *args: Any, **kwargs: Any) -> Any:
    """Run a composite operator as its parts: linear and attention as a GPU would cut them."""
    mode = active_mode()
    if mode is not None and operator in routing.ROUTED:
        with suppress(CannotEmulate):  # Then the parts are reported.
            if operator == torch.ops.aten.linear.default:
                return _linear(mode, *args, **kwargs)
            return attention(mode.unit, *args, **kwargs)
    return routing.decompose(operator, *args, **kwargs)


def _linear(
    mode: EmulatingMode, input: Tensor, weight: Tensor, bias: Tensor | None = None
) -> Tensor:
    """One product over all leading dimensions, whatever their strides, with the bias inside it."""
    if not (mode.recipe and mode.recipe.takes(input, weight)):
        mode.unit.choose(input, weight)
    require_well_formed(input.ndim >= 1 and weight.ndim == 2 and (bias is None or bias.ndim <= 1))
    rows = input.reshape(input.shape[:-1].numel(), input.size(-1))
    if mode.recipe:
        result = quantised.layer_product(rows, weight.t(), bias)
    else:
        result = torch.mm(rows, weight.t()) if bias is None else torch.addmm(bias, rows, weight.t())
    shape = (*input.shape[:-1], weight.size(0))
    return result if input.ndim == 2 else torch.ops.aten._unsafe_view(result, shape)


def _tensors(args: tuple[Any, ...]) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(args) if isinstance(leaf, Tensor)]
