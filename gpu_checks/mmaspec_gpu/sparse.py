"""A sparse A: its stored values, their places in their groups, and the hardware's indices."""

from collections.abc import Sequence

import numpy as np

from mmaspec.arithmetic.sparsity import Sparsity
from mmaspec.values.recode import Bits
from mmaspec.values.selection import Places, columns_at


def stored(rows: Bits, places: Places, sparsity: Sparsity) -> Bits:
    """The elements that are selected from whole rows."""
    return np.take_along_axis(rows, columns_at(places, sparsity), -1)


def spread(values: Bits, places: Places, sparsity: Sparsity, others: Bits | int = 0) -> Bits:
    """Whole rows, with the values at their places, and `others` elsewhere."""
    rows = np.full((*values.shape[:-1], 2 * values.shape[-1]), others, values.dtype)
    np.put_along_axis(rows, columns_at(places, sparsity), values, -1)
    return rows


def first_places(sparsity: Sparsity, shape: tuple[int, ...]) -> Places:
    """For stored values of some shape, the first columns of every group."""
    return np.full(shape, np.arange(shape[-1]) % (sparsity.group // 2), np.int8)


def varied_places(
    choices: Sequence[tuple[int, ...]], shape: tuple[int, ...], random: np.random.Generator
) -> Places:
    """For stored values of some shape, each choice as often as any other, in a random order."""
    table = np.array(choices, np.int8)
    groups = int(np.prod(shape)) // table.shape[1]
    places: Places = table[random.permutation(groups) % len(table)].reshape(shape)
    return places


def indices(places: Places, sparsity: Sparsity) -> Bits:
    """The 2-bit indices: a group has two, and each selects a quarter of it.

    So a pair of 4-bit values has one index, and a tf32 value has one for each of its halves.
    """
    if sparsity.group == 2:
        halves = 2 * places[..., None] + np.arange(2, dtype=np.int8)
        return halves.reshape(*places.shape[:-1], 2 * places.shape[-1]).astype(np.uint8)
    return (places[..., :: sparsity.run] // sparsity.run).astype(np.uint8)
