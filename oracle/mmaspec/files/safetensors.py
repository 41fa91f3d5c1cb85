"""Reading and writing .safetensors files: a header's length, a JSON header, then the data.

The safetensors package needs torch for bf16 and every narrower type.
"""

import json
import math
from collections.abc import Callable
from functools import partial
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from mmaspec.errors import InputError
from mmaspec.files.reading import (
    check_size,
    checked_shape,
    located,
    parse_json,
    read_array_bytes,
    size_of,
)
from mmaspec.values.dtypes import dtype_named
from mmaspec.values.text import quoted

MAX_HEADER_BYTES = 16 << 20

_DTYPES = {
    "BOOL": "bool",
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "BF16": "bfloat16",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
    "F8_E4M3FNUZ": "float8_e4m3fnuz",
    "F8_E5M2FNUZ": "float8_e5m2fnuz",
    "F8_E8M0": "float8_e8m0fnu",
    "F4": "float4_e2m1fn",
}


def safetensors_arrays(file: BinaryIO) -> dict[str, Callable[[], NDArray[Any]]]:
    """For each tensor of an open file, a function that reads it and nothing else."""
    size = size_of(file)
    length = int.from_bytes(file.read(8), "little")
    if 8 + length > size:
        raise InputError("it is truncated, or is not a .safetensors file")
    check_size(length, MAX_HEADER_BYTES, "a header")
    with located("its header"):
        header = parse_json(file.read(length))
    if not isinstance(header, dict):
        raise InputError("its header is damaged: it is not a JSON object")
    header.pop("__metadata__", None)
    start = 8 + length
    end = start + max((_offsets(entry)[1] for entry in header.values()), default=0)
    if end != size:
        raise InputError(
            f"it is truncated or damaged: its header calls for {end:,} bytes, "
            f"and there are {size:,}"
        )
    return {name: partial(_read_tensor, file, start, entry) for name, entry in header.items()}


def _offsets(entry: object) -> tuple[int, int]:
    match entry:
        case {"data_offsets": [int(begin), int(end)]} if 0 <= begin <= end < 1 << 63:
            return begin, end
    raise InputError(f"its header is damaged: {quoted(entry)} gives no place for a tensor")


def _read_tensor(file: BinaryIO, start: int, entry: dict[str, Any]) -> NDArray[Any]:
    kind, shape = str(entry.get("dtype")), checked_shape(entry.get("shape"))
    if kind not in _DTYPES:
        raise InputError(f"its dtype, {quoted(kind)}, is none of {', '.join(_DTYPES)}")
    dtype, count, (begin, end) = dtype_named(_DTYPES[kind]), math.prod(shape), _offsets(entry)
    file.seek(start + begin)
    needed = -(-count // 2) if kind == "F4" else count * dtype.itemsize
    words = np.frombuffer(read_array_bytes(file, needed, end - begin), f"<u{dtype.itemsize}")
    if kind == "F4":  # two to a byte, the first in the low bits
        words = np.stack([words & 15, words >> 4], axis=-1).reshape(-1)[:count]
    return words.astype(f"u{dtype.itemsize}", copy=False).view(dtype).reshape(shape)


def write_safetensors(file: BinaryIO, name: str, array: NDArray[Any]) -> None:
    """Write a file of one tensor, whose elements are whole bytes."""
    kind = next(kind for kind, name in _DTYPES.items() if name == array.dtype.name)
    entry = {"dtype": kind, "shape": array.shape, "data_offsets": [0, array.nbytes]}
    header = json.dumps({name: entry}).encode()
    header += b" " * (-len(header) % 8)
    file.write(len(header).to_bytes(8, "little") + header)
    file.write(array.view(f"u{array.itemsize}").astype(f"<u{array.itemsize}").tobytes())


def has_dtype(dtype: np.dtype[Any]) -> bool:
    """Whether `write_safetensors` can write this dtype."""
    return dtype.name in _DTYPES.values() and dtype.name != _DTYPES["F4"]
