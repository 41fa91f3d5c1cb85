"""Crossing between torch tensors and NumPy arrays. It never imports torch itself."""

import re
import sys
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.errors import InputTypeError
from mmaspec.values.dtypes import dtype_named


def is_tensor(value: object) -> bool:
    """Whether a value is a torch tensor."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, getattr(torch, "Tensor", ()))


def tensor_to_array(tensor: Any, name: str, k_axis: int) -> NDArray[Any]:
    """The same bits in the NumPy dtype of the same name. Packed fp4 is unpacked along k."""
    torch = sys.modules["torch"]
    if tensor.dtype in (torch.float16, torch.float32, torch.float64):
        with suppress(TypeError, RuntimeError):  # it is on a GPU, or needs the care taken below
            return np.asarray(tensor.numpy())
    dtype = str(tensor.dtype).removeprefix("torch.")
    if tensor.layout != torch.strided or tensor.is_meta or tensor.is_quantized or tensor.is_nested:
        raise InputTypeError(f"{name} must be a dense tensor that holds data")
    tensor = tensor.detach().resolve_neg()
    if re.fullmatch(r"bool|u?int(8|16|32|64)", dtype):
        return np.asarray(tensor.cpu().numpy())
    if not tensor.is_floating_point():
        raise InputTypeError(f"{name} must hold real numbers, not {tensor.dtype}")
    integers = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
    raw = np.asarray(tensor.view(integers[tensor.element_size()]).cpu().numpy())
    if dtype != "float4_e2m1fn_x2":
        return raw.view(dtype_named(dtype))
    if raw.ndim < -k_axis:
        raise InputTypeError(f"{name} is packed fp4, but has no k dimension to unpack")
    return unpack_nibbles(raw, k_axis).view(dtype_named("float4_e2m1fn"))


def unpack_nibbles(packed: NDArray[np.uint8], axis: int) -> NDArray[np.uint8]:
    """Two codes from each byte, the low one first, along an axis that counts from the end."""
    shape = list(packed.shape)
    shape[axis] *= 2
    return np.stack([packed & 15, packed >> 4], axis=axis).reshape(shape)


def like_inputs(result: NDArray[Any], *inputs: object) -> Any:
    """The result as a tensor on the first tensor's device, if any input is a tensor.

    Where torch has no such dtype, as for one 6- or 4-bit value, it holds uint8 bit patterns.
    """
    tensor: Any = next((value for value in inputs if is_tensor(value)), None)
    if tensor is None:
        return result
    torch = sys.modules["torch"]
    if tensor.is_cpu and result.dtype.type in (np.float16, np.float32, np.float64):
        return torch.from_numpy(result)
    raw = result.view("u1" if result.itemsize == 1 else f"i{result.itemsize}")
    dtype = getattr(torch, result.dtype.name, torch.uint8)
    return torch.from_numpy(raw).view(dtype).to(tensor.device)
