"""Integers by the thousand: the oracle's own source runs on them, on many inputs at once.

This makes searching fast for any rule, neighbours included. Values are int64 while they fit, and
Python's own integers beyond that, so nothing overflows.
"""

import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec.arithmetic.chaining import chain

_WORD = 62
_POWERS = 1 << np.arange(_WORD + 1)


def _values(operand: Any) -> Any:
    return operand.values if isinstance(operand, IntegerArray) else operand


def _width(operand: Any) -> int:
    """The bit length of the largest magnitude."""
    if not isinstance(operand, IntegerArray):
        return int(operand).bit_length()
    if operand.values.dtype == object:
        return _WORD + 1
    return max(int(operand.values.max()), -int(operand.values.min())).bit_length()


def _apply(function: Callable[..., Any], *operands: Any, width: int = 0) -> "IntegerArray":
    """Apply a function, on unbounded integers if its result's width or a constant needs them."""
    values = [_values(operand) for operand in operands]
    if width > _WORD or any(type(value) is int and value.bit_length() > _WORD for value in values):
        values = [np.asarray(value, dtype=object) for value in values]
    return IntegerArray(function(*values))


def _binary(function: Callable[..., Any], width: Callable[[Any, Any], int] | None = None) -> Any:
    """An operator's method and its reflection, given how wide the result can be."""

    def method(x: Any, y: Any) -> "IntegerArray":
        return _apply(function, x, y, width=width(x, y) if width else 0)

    return method, lambda x, y: method(y, x)


def _sum_width(x: Any, y: Any) -> int:
    return max(_width(x), _width(y)) + 1


class IntegerArray:
    """One integer, or one condition, for each of many inputs."""

    __slots__ = ("values",)

    def __init__(self, values: NDArray[Any]) -> None:
        if values.dtype == np.uint64 and int(values.max(initial=0)).bit_length() > _WORD:
            values = values.astype(object)
        elif values.dtype != np.bool_:
            with suppress(OverflowError):
                values = values.astype(np.int64, copy=False)
        self.values = values

    __add__, __radd__ = _binary(operator.add, _sum_width)
    __sub__, __rsub__ = _binary(operator.sub, _sum_width)
    __mul__, __rmul__ = _binary(operator.mul, lambda x, y: _width(x) + _width(y))
    __and__, __rand__ = _binary(operator.and_)
    __or__, __ror__ = _binary(operator.or_)
    __xor__, __rxor__ = _binary(operator.xor)
    __lt__, __gt__ = _binary(operator.lt)
    __le__, __ge__ = _binary(operator.le)
    __eq__ = _binary(operator.eq)[0]
    __ne__ = _binary(operator.ne)[0]
    __lshift__, __rlshift__ = _binary(
        operator.lshift, lambda x, places: _width(x) + int(np.max(_values(places)))
    )
    __rshift__ = _binary(operator.rshift)[0]

    def __rrshift__(self, value: int) -> "IntegerArray | int":
        return value and _apply(operator.rshift, value, self)  # Most products are a plain zero.

    def __neg__(self) -> "IntegerArray":
        return _apply(operator.neg, self, width=_width(self))

    def __abs__(self) -> "IntegerArray":
        return _apply(abs, self, width=_width(self))

    def __bool__(self) -> bool:
        raise TypeError("a batch has no single truth value: use select")

    def bit_length(self) -> "IntegerArray":
        """As `int.bit_length`."""
        if _width(self) > _WORD:
            return IntegerArray(np.frompyfunc(int.bit_length, 1, 1)(self.values))
        return IntegerArray(np.searchsorted(_POWERS, np.abs(self.values), side="right"))

    # What `mmaspec.arithmetic.integers` hands over.

    @staticmethod
    def select(condition: "IntegerArray", if_true: Any, if_false: Any) -> "IntegerArray":
        return _apply(np.where, condition, if_true, if_false)

    @staticmethod
    def maximum(values: Sequence[Any]) -> Any:
        return _apply(lambda *arrays: reduce(np.maximum, arrays), *values)

    @staticmethod
    def minimum(values: Sequence[Any]) -> Any:
        return _apply(lambda *arrays: reduce(np.minimum, arrays), *values)

    @staticmethod
    def total(values: Sequence[Any]) -> Any:
        width = max(map(_width, values)) + len(values).bit_length()
        return _apply(lambda *arrays: sum(arrays), *values, width=width)

    @staticmethod
    def low_bits(value: Any, count: Any) -> Any:
        negative = np.min(_values(value)) < 0
        if not negative and (width := _width(value)) <= _WORD:
            count = (
                IntegerArray.minimum([count, width]) if isinstance(count, IntegerArray) else count
            )
        return value & ((1 << count) - 1)


def as_operands(*operands: NDArray[Any]) -> Operands:
    """Many inputs as one. Of a, b, c and any scales, c is (count,) and the others (count, any)."""
    a, b, c, *scales = (x.T for x in operands)
    rows: list[Any] = [list(map(IntegerArray, x)) for x in (a, b, *scales)]
    rows.insert(2, IntegerArray(c))
    return Operands(*rows)


def interpret(rule: Arithmetic, k: int, *operands: NDArray[Any]) -> NDArray[Any]:
    """Chained dot products of such inputs, with nothing compiled."""
    result: Any = chain(rule, k, as_operands(*operands))
    return np.asarray(result.values, f"u{rule.d_format.storage_bits // 8}")
