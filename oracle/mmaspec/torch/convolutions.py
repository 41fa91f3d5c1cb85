"""Convolutions and their gradients, each as an implicit GEMM with a batch entry for each group.

K goes through the kernel's positions in row-major order, and at each through the group's channels.
For the weight's gradient it goes through the batch, and in each sample through the positions.
The CPU's kernel runs first: it checks the arguments, and gives the result its shape and strides.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from mmaspec.torch.products import Emulator
from mmaspec.torch.unit import MatrixUnit, require_well_formed


@dataclass(frozen=True)
class _Convolution:
    multiply: Callable[[Tensor, Tensor], Tensor]
    stride: Sequence[int]
    padding: Sequence[int]
    dilation: Sequence[int]
    groups: int

    def fill_output(self, output: Tensor, x: Tensor, weight: Tensor, transposed: bool) -> None:
        """The convolution of x. An input's gradient is one that is transposed the other way."""
        patches = self._patches(x, output.shape[2:], weight.shape[2:], transposed)
        filters = torch.unflatten(weight.flatten(2), 0, (self.groups, -1))
        filters = filters.permute(0, 3, 1, 2) if transposed else filters.permute(0, 3, 2, 1)
        last = output.movedim(1, -1)
        last.copy_(self.multiply(patches, filters.flatten(1, 2)).movedim(0, 1).reshape(last.shape))

    def fill_weight(self, gradient: Tensor, x: Tensor, y: Tensor) -> None:
        """The weight's gradient, where each position of y sees a patch of x."""
        patches = self._patches(x, y.shape[2:], gradient.shape[2:], transposed=False)
        channels = torch.unflatten(y.movedim(1, 0).flatten(1), 0, (self.groups, -1))
        last = gradient.movedim(1, -1)
        last.copy_(self.multiply(channels, patches).reshape(last.shape))

    def _patches(self, x: Tensor, size: torch.Size, kernel: torch.Size, transposed: bool) -> Tensor:
        """(groups, batch × positions, kernel × channels), with +0 where x has no element."""
        count, places = len(size), []
        for axis, length in enumerate(x.shape[2:]):
            stride, padding, dilation = (  # One number may stand for all the axes.
                values[axis % len(values)] for values in (self.stride, self.padding, self.dilation)
            )
            outputs = torch.arange(size[axis], device="cpu")[:, None]
            offsets = torch.arange(kernel[axis], device="cpu") * dilation - padding
            if transposed:
                spaced = outputs - offsets
                sources = torch.where(spaced % stride == 0, spaced // stride, -1)
            else:
                sources = outputs * stride + offsets
            shape = [1] * 2 * count
            shape[axis], shape[count + axis] = sources.shape
            places.append(sources.clamp(-1, length).reshape(shape))
        # One zero after the end of each axis is both its place -1 and its place `length`.
        padded = torch.constant_pad_nd(x, (0, 1) * count).movedim(1, -1)
        index: tuple[Any, ...] = (slice(None), *places)
        patches = padded[index].reshape(len(x) * size.numel(), kernel.numel(), self.groups, -1)
        return patches.movedim(2, 0).flatten(2)


def _prepare(
    unit: MatrixUnit, name: str, x: Tensor, weight: Tensor, settings: Sequence[Any]
) -> _Convolution:
    stride, padding, dilation, transposed, _, groups = settings[:6]
    require_well_formed(x.dtype == weight.dtype and x.ndim == weight.ndim > 2)
    depthwise = not transposed and x.size(1) == groups > 1
    op = unit.choose(x, weight, flag="convolution", keeps_f32=depthwise)
    multiply = partial(unit.multiply, name, op, dtype=x.dtype)
    return _Convolution(multiply, stride, padding, dilation, groups)


def _forward(
    unit: MatrixUnit, name: str, x: Tensor, weight: Tensor, bias: Tensor | None, *settings: Any
) -> Tensor:
    """As with cuDNN, the bias is added after the cast."""
    convolution = _prepare(unit, name, x, weight, settings)
    output: Tensor = torch.ops.aten.convolution(x, weight, bias, *settings[:6])
    if x.numel() and weight.numel():
        convolution.fill_output(output, x, weight, transposed=settings[3])
        if bias is not None:
            output.movedim(1, -1).add_(bias)
    return output


def _backward(
    unit: MatrixUnit,
    name: str,
    gradient: Tensor,
    x: Tensor,
    weight: Tensor,
    bias_sizes: Any,
    *settings: Any,
) -> Any:
    convolution, transposed, wanted = (
        _prepare(unit, name, x, weight, settings),
        settings[3],
        settings[6],
    )
    results = torch.ops.aten.convolution_backward(gradient, x, weight, bias_sizes, *settings)
    if x.numel() and weight.numel():
        if wanted[0]:
            convolution.fill_output(results[0], gradient, weight, not transposed)
        if wanted[1]:
            convolution.fill_weight(results[1], *((gradient, x) if transposed else (x, gradient)))
    return results


CONVOLUTIONS: dict[str, Emulator] = {
    "convolution": _forward,
    "_convolution": _forward,
    "convolution_backward": _backward,
}
