"""The dtype of each format. ml_dtypes, which is slow to import, loads only when one needs it."""

from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from mmaspec.formats import E4M3, F32, TF32, UE4M3, Format, format_named

_DTYPES = (
    "float64 float32 float16 bfloat16 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz "
    "float6_e3m2fn float6_e2m3fn float4_e2m1fn float8_e8m0fnu"
)
_FORMATS = {name: format_named(name) for name in _DTYPES.split()}
_FORMATS["float8_e3m4"] = format_named("e3m4")
_INTEGER_OPERANDS = ("int8", "uint8", "int4", "uint4", "b1")
_NAMES = {format: name for name, format in _FORMATS.items()}
_NAMES |= {TF32: _NAMES[F32], UE4M3: _NAMES[E4M3]}


@cache
def dtype_named(name: str) -> np.dtype[Any]:
    """The dtype that NumPy or ml_dtypes calls so."""
    kind: type[np.generic] = getattr(np if hasattr(np, name) else import_module("ml_dtypes"), name)
    return np.dtype(kind)


def has_own_dtype(format: Format) -> bool:
    """Whether some dtype holds the format's bit patterns as they are."""
    return format in _NAMES


def is_own_dtype(dtype: np.dtype[Any], format: Format) -> bool:
    """Whether this is that dtype."""
    return dtype.isnative and dtype.type.__name__ == _NAMES.get(format)


@cache
def dtype_of(format: Format) -> np.dtype[Any]:
    """A format's own dtype; for a custom format that has none, float32 or float64.

    An integer's is NumPy's smallest that holds it.
    """
    if format.integer:
        return np.dtype(f"{'i' if format.signed else 'u'}{format.storage_bits // 8}")
    fits_f32 = format.exponent_bits <= 8 and format.fraction_bits <= 23
    return dtype_named(_NAMES.get(format, "float32" if fits_f32 else "float64"))


def format_of(dtype: np.dtype[Any]) -> Format | None:
    """The format of a floating-point dtype."""
    return _FORMATS.get(dtype.type.__name__) if dtype.isnative else None


def type_of(dtype: np.dtype[Any]) -> Format | None:
    """The operand type that an array's dtype names, where no type is given."""
    name = "b1" if dtype == np.bool_ else dtype.type.__name__
    return format_named(name) if name in _INTEGER_OPERANDS else format_of(dtype)
