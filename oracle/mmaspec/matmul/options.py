"""Checking options that count or choose something."""

import operator
from collections.abc import Iterable
from typing import Any

from mmaspec.errors import InputError, InputTypeError


def integer(name: str, value: Any) -> int:
    """An option that is an integer, and not a bool."""
    try:
        if not isinstance(value, bool):
            return operator.index(value)
    except TypeError:
        pass
    raise InputTypeError(f"{name} must be an integer, not {value!r}")


def positive_integer(name: str, value: Any) -> int:
    """An option that counts something."""
    number = integer(name, value)
    if number < 1:
        raise InputError(f"{name} must be at least 1, not {number}")
    return number


def is_list(value: object) -> bool:
    """Whether an option has several values."""
    scalar = isinstance(value, str | bytes) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Iterable) and not scalar


def counts(name: str, value: Any) -> int | tuple[int, ...]:
    """One count, or several."""
    if is_list(value):
        return tuple(positive_integer(f"each number of {name}", count) for count in value)
    return positive_integer(name, value)


def choice(name: str, value: Any, *choices: str) -> str:
    """One of some words."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} is {' or '.join(map(repr, choices))}, not {value!r}")
    return value
