"""From users' arrays to bit patterns and back: exactly, or with a clear error."""

import math
import sys
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.errors import InputError, InputTypeError
from mmaspec.formats import F64, Format, Specials, format_named
from mmaspec.values.dtypes import dtype_of, format_of, has_own_dtype, is_own_dtype
from mmaspec.values.recode import Bits, bits_dtype, recode
from mmaspec.values.tensors import is_tensor, like_inputs, tensor_to_array

MOST_EMPTY_SIDE = 1 << 24


def as_array(value: Any, name: str, k_axis: int = -1) -> NDArray[Any]:
    """A NumPy array in the host's byte order. It may share the caller's memory: never write."""
    if type(value) is np.ndarray and value.dtype.isnative:
        return value
    if is_tensor(value):
        return tensor_to_array(value, name, k_axis)
    if (
        "numpy.ma" in sys.modules
        and isinstance(value, np.ma.MaskedArray)
        and np.ma.is_masked(value)
    ):
        raise InputTypeError(f"{name} has masked elements: fill them first")
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise InputError(f"{name} is not a rectangular array: {error}") from None
    except (TypeError, RuntimeError) as error:
        raise InputTypeError(f"{name} must be one array or one tensor: {error}") from None
    if isinstance(value, list | tuple) and array.dtype == np.float64 and _has_huge(array):
        return np.asarray(value, object)  # Among floats, NumPy has rounded any huge integer.
    if array.dtype.isnative or array.dtype.names is not None:
        return array
    return array.byteswap().view(array.dtype.newbyteorder("="))


def check_empty(shape: tuple[int, ...], name: str) -> None:
    """No data limits an empty array's other sizes, and yet work along them is not free."""
    if 0 in shape and (max(shape) > MOST_EMPTY_SIDE or math.prod(filter(None, shape)) >= 1 << 31):
        raise InputError(
            f"{name} is empty, and its other sizes are too large: {shape}. "
            f"The limit is {MOST_EMPTY_SIDE:,} for each, and 2^31 for their product"
        )


def _has_huge(array: NDArray[Any]) -> bool:
    """Whether any finite magnitude lies where float64 no longer holds every integer."""
    magnitudes = abs(array.astype(np.float64, copy=False))
    return bool(((magnitudes >= 2.0**53) & (magnitudes < np.inf)).any())


def to_bits(value: Any, format: Format, name: str, k_axis: int = -1) -> Bits:
    """An operand's bit patterns. They may share the caller's memory: never write to them.

    `k_axis` is the axis along which torch's packed fp4 holds two values to a byte.
    """
    array, unsigned = as_array(value, name, k_axis), bits_dtype(format)
    raw_bytes = array.dtype.type is np.void and array.dtype.names is None
    if format.integer and not (raw_bytes and format.width < 8):  # .npy loses int4's dtype
        return _integer_codes(array, format, name)
    own = is_own_dtype(array.dtype, format)
    if own or array.dtype == unsigned or (raw_bytes and array.itemsize == unsigned.itemsize):
        return _checked_patterns(array.view(unsigned), format, name)
    if raw_bytes:
        raise InputTypeError(
            f"{name} was saved as raw {array.itemsize}-byte items, but {format} takes "
            f"{unsigned.itemsize}: give the type that it was saved from"
        )
    if _holds_integers(array):
        if array.any():
            raise InputTypeError(
                f"{name} holds {array.dtype} integers, which could be values or bit patterns. "
                f"For values pass floats, as in np.asarray({name}, dtype=float); for {format} "
                f"bit patterns pass {unsigned}, as in np.asarray({name}, dtype=np.{unsigned})"
            )
        array = np.zeros(array.shape, np.float16)
    source, patterns, held = _float_patterns(array, format, name)
    bits, exact = recode(patterns, source, format)
    exact &= held
    if not exact.all():
        index = _first(~exact)
        shown = float(to_values(patterns[index], source)) if held is True else array[index]
        argument = name if name.isidentifier() else "..."
        raise InputError(
            f"{_element(name, index)} = {shown!s} is not exactly representable in {format}. "
            f"To round, pass mmaspec.round_to({argument}, '{format}'), or --round to a command"
        )
    if not has_own_dtype(format) and array.dtype == dtype_of(format):
        _copy_payloads(patterns, source, bits, format)
    return bits


def _copy_payloads(patterns: Bits, source: Format, codes: Bits, target: Format) -> None:
    """Give each NaN among the codes the leading fraction bits of its pattern, unless all are 0."""
    if (nan := patterns & source.all_ones > source.infinity).any():
        fraction = (patterns[nan] & source.all_ones - source.infinity).astype(np.uint64)
        places = target.fraction_bits - source.fraction_bits
        payload = (fraction << max(places, 0) >> max(-places, 0)).astype(codes.dtype)
        infinity = codes[nan] & (target.sign_bit | target.infinity)
        codes[nan] = np.where(payload != 0, infinity | payload, codes[nan])


def _integer_codes(array: NDArray[Any], format: Format, name: str) -> Bits:
    """Whatever an integer operand's dtype, it holds values."""
    if array.dtype.type is np.void:
        raise InputTypeError(
            f"{name} holds raw bytes, and {format} takes values: give the type it was saved from"
        )
    least, most, whole = -format.sign_bit, format.largest, array.dtype.kind in "iu"
    values, exact = (array, True) if whole else _doubles(array, name)
    if values.size and not (whole and least <= int(values.min()) <= int(values.max()) <= most):
        wrong = ~(exact & (values >= least) & (values <= most) & (values == np.rint(values)))
        if wrong.any():
            index = _first(wrong)
            raise InputError(
                f"{_element(name, index)} = {array[index]} is not {format}, whose values are the "
                f"integers from {least} to {most}"
            )
    codes = values.astype(dtype_of(format), copy=False).view(bits_dtype(format))
    return codes if format.width == format.storage_bits else np.asarray(codes & 2**format.width - 1)


def _doubles(array: NDArray[Any], name: str) -> tuple[NDArray[np.float64], Any]:
    """Real numbers of any dtype as float64, and where that holds them exactly."""
    if _holds_integers(array) and array.dtype != object:
        return array.astype(np.float64), True
    source, patterns, exact = _float_patterns(array, F64, name)
    return to_values(patterns, source), exact


def _checked_patterns(bits: Bits, format: Format, name: str) -> Bits:
    if format.width < format.storage_bits and bits.size and bits.max() >> format.width:
        index = _first(bits >> format.width != 0)
        raise InputError(
            f"{_element(name, index)} = {bits[index]:#x} is not a {format} bit pattern: "
            f"its code goes in the low {format.width} bits, one value to an element"
        )
    return bits


def _holds_integers(array: NDArray[Any]) -> bool:
    if array.dtype == object:
        return all(isinstance(item, Integral) for item in array.flat)
    return array.dtype.kind in "iub" or array.dtype.name.startswith(("int", "uint"))


def _float_patterns(array: NDArray[Any], target: Format, name: str) -> tuple[Format, Bits, Any]:
    """The format and the bit patterns of real numbers, and where those hold them exactly.

    What f64 can't hold is rounded to odd, so that rounding on to the target is one rounding.
    """
    if source := format_of(array.dtype):
        return source, array.view(bits_dtype(source)), True
    real_objects = array.dtype == object and all(isinstance(item, Real) for item in array.flat)
    if not (real_objects or array.dtype.name.startswith("float")):
        raise InputTypeError(f"{name} must hold real numbers, not {array.dtype}")
    with np.errstate(all="ignore"):
        try:
            doubles = array.astype(np.float64)
        except OverflowError:
            raise InputError(f"{name} holds a number beyond the range of f64") from None
        exact = np.asarray((doubles == array) | np.isnan(doubles))
        step = np.where((array > doubles) != np.signbit(doubles), 1, -1)
    patterns = doubles.view(np.int64)
    if target.fraction_bits + 2 <= F64.fraction_bits:
        patterns += step * (~exact & (patterns & 1 == 0))
    return F64, patterns.view(np.uint64), exact


def _first(mask: NDArray[np.bool_]) -> tuple[int, ...]:
    return tuple(int(i) for i in np.unravel_index(np.argmax(mask), np.shape(mask)))


def _element(name: str, index: tuple[int, ...]) -> str:
    return f"{name}[{', '.join(map(str, index))}]" if index else name


def from_bits(bits: Bits, format: Format) -> NDArray[Any]:
    """Bit patterns as an array of the format's dtype."""
    dtype = dtype_of(format)
    if format.integer:
        spare = format.storage_bits - format.width
        return np.asarray((bits.view(dtype) << spare) >> spare) if spare else bits.view(dtype)
    if has_own_dtype(format):
        return bits.view(dtype)
    wider = format_named(dtype.name)
    codes = recode(bits, format, wider)[0]
    _copy_payloads(bits, format, codes, wider)
    return codes.view(dtype)


def to_values(bits: Any, format: Format) -> NDArray[np.float64]:
    """The values of bit patterns, exactly, as float64."""
    return recode(np.asarray(bits, bits_dtype(format)), format, F64)[0].view(np.float64)


def round_to(values: Any, format: str | Format, *, saturate: bool = False) -> Any:
    """Round values to a format, to nearest even, and return them in its dtype.

    Integers are taken as values. A magnitude beyond the format's range becomes infinite, or NaN
    where it has no infinity. With `saturate`, or where it has neither, it becomes the largest.
    Beyond an integer format's range it is an error, unless `saturate` is given.
    """
    target, array = format_named(format), as_array(values, "values")
    if target.integer:
        whole = np.rint(_doubles(array, "values")[0])
        whole = np.clip(whole, -target.sign_bit, target.largest) if saturate else whole
        return like_inputs(from_bits(to_bits(whole, target, "values"), target), values)
    if _holds_integers(array):
        array = array.astype(object if array.dtype == object or _has_huge(array) else np.float64)
    source, patterns, _ = _float_patterns(array, target, "values")
    bits, exact = recode(patterns, source, target, saturate=saturate)
    if (target.specials is Specials.NONE or not target.signed) and not exact.all():
        _check_has_codes(patterns, source, target)
    return like_inputs(from_bits(bits, target), values)


def _check_has_codes(patterns: Bits, source: Format, target: Format) -> None:
    """Refuse a NaN where the target has none, and a negative number where it has no sign."""
    numbers = from_bits(patterns, source)
    with np.errstate(invalid="ignore"):
        nan = np.isnan(numbers)
    impossible = nan if target.signed else ~nan & (patterns > source.sign_bit) & source.signed
    if impossible.any():
        index = _first(impossible)
        raise InputError(f"{_element('values', index)} = {numbers[index]} has no {target} code")


def pad_along(array: NDArray[Any], axis: int, length: int, fill: int = 0) -> NDArray[Any]:
    """An array with that many elements along an axis. The added ones come last."""
    if array.shape[axis] == length:
        return array
    shape = list(array.shape)
    shape[axis] = length - shape[axis]
    return np.concatenate([array, np.full(shape, fill, array.dtype)], axis)
