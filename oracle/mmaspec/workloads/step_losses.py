"""The steps of `Recurrence` as linear inequalities, which can be summed over unknown blocks.

The recurrence runs on vectors of coefficients. Each of its steps grows with its arguments, so a
number may stand for its binade, and the larger of each coefficient for the larger of two numbers.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from mmaspec.arithmetic import Arithmetic
from mmaspec.formats import Format
from mmaspec.workloads.recurrence import Recurrence, Sum


class Loss(NamedTuple):
    """After a step, the error is at most the sum of each of these times what it names."""

    fixed: float
    """1: what underflow can lose."""
    error: float
    """The error before the step."""
    before: float
    """The magnitude of the exact partial sum before it."""
    after: float
    """That of the one after it."""
    power: float
    """The largest 2**exponent of the block's products."""
    absolute: float
    """The sum of their magnitudes."""
    flushed: float
    """The same, of those that have a subnormal factor."""


_FIXED, _ERROR, _BEFORE, _AFTER, _POWER, _ABSOLUTE, _FLUSHED = np.eye(len(Loss._fields))


class _Linear(Recurrence):
    """An exact sum is known only by what is in it: the accumulator, some products, or both."""

    zero = 0 * _FIXED

    def power(self, exponent: int) -> Any:
        return np.ldexp(_FIXED, exponent)

    def maximum(self, x: Any, y: Any) -> Any:
        return np.maximum(x, y)

    def magnitude(self, exact: Any) -> Any:
        if exact @ _BEFORE:
            return _AFTER if exact @ _ABSOLUTE else _BEFORE
        return np.minimum(exact, _ABSOLUTE)

    def binade(self, size: Any) -> Any:
        return size


class _AnyProducts:
    def total(self) -> Any:
        return _ABSOLUTE

    def absolute_total(self) -> Any:
        return _ABSOLUTE

    def largest_power(self) -> Any:
        return _POWER

    def flushed_total(self, rule: Arithmetic) -> Any:
        return _FLUSHED

    def halves(self) -> tuple["_AnyProducts", "_AnyProducts"]:
        return self, self


@cache
def block_loss(rule: Arithmetic) -> Loss:
    """One block of a rule."""
    return Loss(*_Linear().block(rule, Sum(_BEFORE, _ERROR), _AnyProducts()).error.tolist())


@cache
def rounding_loss(format: Format) -> Loss:
    """One rounding to nearest of an exact result, as in an addition."""
    steps = _Linear()
    return Loss(*steps.add(Sum(_BEFORE, _ERROR), steps.start(_ABSOLUTE), format).error.tolist())
