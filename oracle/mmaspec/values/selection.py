"""Structured sparsity on arrays: which columns of A are stored."""

from contextlib import suppress
from functools import cache, reduce
from operator import or_
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.arithmetic.numbers import classify
from mmaspec.arithmetic.sparsity import Sparsity
from mmaspec.errors import InputError, InputTypeError
from mmaspec.formats import Format
from mmaspec.values.arrays import as_array
from mmaspec.values.recode import Bits

Places = NDArray[np.int8]
Columns = NDArray[np.int32]


def stored_places(A: Bits, format: Format, sparsity: Sparsity, selected: Any, name: str) -> Places:
    """As `Sparsity.select` for every row, but counting each column from the start of its group."""
    group, half, count = sparsity.group, sparsity.group // 2, A.shape[-1] // sparsity.group
    zero = np.asarray(classify(A, format).zero).reshape(*A.shape[:-1], count, group)  # type: ignore[arg-type]
    used = reduce(or_, ((~zero[..., place]).view(np.uint8) << place for place in range(group)))
    if selected is None:
        places = _first_choices(sparsity).take(used, 0)
        wrong = places[..., 0] < 0
    else:
        columns = _checked(selected, (*A.shape[:-1], count * half), name)
        given = columns.reshape(*used.shape, half) - np.arange(0, A.shape[-1], group)[:, None]
        places = given.clip(0, group - 1).astype(np.int8)
        held = _held(sparsity)[tuple(np.moveaxis(places, -1, 0))]
        wrong = (held == 0) | (places != given).any(-1) | (used & ~held != 0)
    if wrong.any():  # The specification says what is wrong.
        row = tuple(map(int, np.argwhere(wrong)[0][:-1]))
        place = f"{name}[{''.join(f'{index}, ' for index in row)}{{}}]"
        chosen = None if selected is None else columns[row].tolist()
        sparsity.select(A[row].tolist(), format, chosen, place)
    return places.reshape(*A.shape[:-1], count * half)


def columns_at(places: NDArray[Any], sparsity: Sparsity) -> Columns:
    """The same columns, counted from the start of the row."""
    starts = np.arange(0, 2 * places.shape[-1], sparsity.group).repeat(sparsity.group // 2)
    return np.asarray(np.add(places, starts, dtype=np.int32, casting="unsafe"))


def _mask(choice: tuple[int, ...]) -> int:
    return sum(1 << place for place in set(choice))


@cache
def _first_choices(sparsity: Sparsity) -> Places:
    """By the mask of a group's non-zero values. It is -1 where no choice holds them all."""
    table = np.full((1 << sparsity.group, sparsity.group // 2), -1, np.int8)
    for choice in reversed(sparsity.choices):
        table[np.arange(len(table)) & ~_mask(choice) == 0] = choice
    return table


@cache
def _held(sparsity: Sparsity) -> NDArray[np.uint8]:
    """The mask of the places that each choice holds. It is 0 for what is no choice."""
    table = np.zeros((sparsity.group,) * (sparsity.group // 2), np.uint8)
    for choice in sparsity.choices:
        table[choice] = _mask(choice)
    return table


def _checked(selected: Any, shape: tuple[int, ...], name: str) -> NDArray[np.intp]:
    columns = as_array(selected, "selected")
    if columns.dtype.kind not in "iu":
        raise InputTypeError(f"selected holds columns, which are integers, not {columns.dtype}")
    with suppress(ValueError):
        if columns.shape[-1:] == shape[-1:]:
            return np.broadcast_to(columns.astype(np.intp), shape)
    raise InputError(
        f"selected must have shape {shape}, with the columns of half of each row of {name}, "
        f"not {columns.shape}"
    )
