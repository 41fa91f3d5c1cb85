"""Making a dump by calling a user's function on cancelling inputs."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.errors import InputError, InputTypeError
from mmaspec.formats import F32, TF32, Format
from mmaspec.identifying.orders.cancelling import cancelling
from mmaspec.matmul.options import counts
from mmaspec.units.defaults import OperandTypes, operand_types
from mmaspec.values.arrays import as_array
from mmaspec.values.dtypes import dtype_of, format_of
from mmaspec.values.tensors import is_tensor, like_inputs

_ENOUGH_RESULTS, _MOST_CALLS = 256, 32


def dump_of_calls(
    function: Callable[[Any, Any], Any],
    A: Any,
    B: Any,
    type: str | Format | OperandTypes | None,
    shape: Sequence[int] | None,
    device: Any,
    seed: int,
) -> list[NDArray[Any]]:
    """A, B and D, with one entry of a batch for each call. A small shape takes several."""
    if shape is not None and type is not None and A is None and B is None:
        A, B = _examples(shape, operand_types(type), device)
    elif A is None or B is None or shape is not None or device is not None:
        raise InputError("with a function, give examples of A and B; or shape=(M, N, K) and type")
    a, b = as_array(A, "A"), as_array(B, "B")
    a_format, b_format = format_of(a.dtype), format_of(b.dtype)
    if not (a_format and b_format):
        raise InputTypeError(f"A and B must hold floats, not {a.dtype} and {b.dtype}")
    if not (a.ndim == b.ndim == 2 and a.shape[1] in b.shape and a.size and b.size):
        raise InputError(f"A is (M, K), and B is (K, N) or (N, K), not {a.shape} and {b.shape}")
    (rows, length), flipped = a.shape, b.shape[0] != a.shape[1]
    columns, calls = b.shape[not flipped], []
    for call in range(min(_MOST_CALLS, -(-_ENOUGH_RESULTS // (rows * columns)))):
        x, y = cancelling((rows, columns, length), a_format, b_format, seed * _MOST_CALLS + call)
        y = y.T if flipped else y
        D = as_array(function(_like(A, x), _like(B, y)), "the function's result")
        if D.shape != (rows, columns):
            raise InputError(
                f"the function's result must have shape {rows, columns}, not {D.shape}"
            )
        calls.append((x, y, D.copy()))
    return [np.stack(arrays) for arrays in zip(*calls, strict=True)]


def _examples(shape: Sequence[int], types: OperandTypes, device: Any) -> list[Any]:
    sizes = counts("shape", shape)
    if isinstance(sizes, int) or len(sizes) != 3:
        raise InputError(f"shape is (M, N, K), not {shape!r}")
    dtypes = [dtype_of(F32 if format == TF32 else format) for format in (types.a, types.b)]
    arrays = [np.zeros((sizes[0], sizes[2]), dtypes[0]), np.zeros((sizes[2], sizes[1]), dtypes[1])]
    if device is None:
        return arrays
    try:
        place = importlib.import_module("torch").empty(0, device=device)
    except (ImportError, RuntimeError, AssertionError, TypeError) as error:
        raise InputError(f"torch can't make tensors on the device {device!r}: {error}") from None
    return [like_inputs(array, place) for array in arrays]


def _like(example: Any, values: NDArray[Any]) -> Any:
    """The values, laid out as the example is: strides and alignment choose a library's kernel."""
    if not is_tensor(example):
        array = np.empty_like(example)
        array[...] = values
        return array
    source = like_inputs(np.ascontiguousarray(values), example)
    shape, strides, offset = example.shape, example.stride(), example.storage_offset()
    if 0 in strides:
        return source
    size = (
        offset + sum((side - 1) * stride for side, stride in zip(shape, strides, strict=True)) + 1
    )
    return source.new_zeros(size).as_strided(shape, strides, offset).copy_(source)
