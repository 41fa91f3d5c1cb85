"""The order in which a kernel goes along K."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

from mmaspec.errors import InputError, InputTypeError
from mmaspec.formats import F32, F64, Format, Specials, format_named
from mmaspec.units.instruction import Instruction


@dataclass(frozen=True)
class Order:
    """Where K is cut, and how the parts meet again."""

    slices: tuple[tuple[range, ...], ...]
    """Split-K's slices, each cut into its chains of instructions. Only K = 0 has none."""
    promoted: bool
    """Whether each chain starts from +0, and is added to its slice's f32 total."""
    fused: bool
    """Whether a scaled promotion is one fused multiply-add."""
    c_format: Format
    total_format: Format
    """The format of a slice's result."""
    partial_format: Format
    sequence: tuple[int, ...] | None
    """The order in which the slices' results are added. None is pairwise."""
    c_first: bool


def read_order(
    op: Instruction,
    length: int,
    *,
    split_k: int | Iterable[int] = 1,
    partial_type: str | Format | None = None,
    partial_order: str | Iterable[int] = "ascending",
    promote_every: int | None = None,
    promote_with: str = "fma",
    add_c: str = "first",
) -> Order:
    """Check `gemm`'s order options, for a K of `length`."""
    grain = op.k if promote_every is None else _promotion_interval(op, promote_every)
    chains = max(length, 1) if promote_every is None else grain
    slices = tuple(
        tuple(range(start, min(start + chains, stop)) for start in range(first, stop, chains))
        for first, stop in pairwise(_boundaries(split_k, length, grain))
    )
    if op.c_format != op.d_format and (length > op.k or promote_every):
        raise InputError(
            f"{op.name} can't be chained or promoted along K = {length}, "
            f"because its C is {op.c_format} and its D is {op.d_format}"
        )
    total = op.d_format if promote_every is None else F32
    partial = total if partial_type is None else format_named(partial_type)
    if total.integer:
        if partial != total:
            raise InputError(f"{op.name} keeps its partial sums in {total}, not in {partial}")
    elif partial.specials is not Specials.IEEE or partial.padding_bits:
        raise InputError(f"partial_type must be laid out as in IEEE 754, like f16, not {partial}")
    return Order(
        slices=slices,
        promoted=promote_every is not None,
        fused=_choice("promote_with", promote_with, "fma", "multiply-add") == "fma",
        c_format=op.c_format if promote_every is None else F32,
        total_format=total,
        partial_format=partial,
        sequence=_sequence(partial_order, len(slices)),
        c_first=_choice("add_c", add_c, "first", "last") == "first",
    )


def positive_integer(name: str, value: Any) -> int:
    """An option that counts something."""
    number = _integer(name, value)
    if number < 1:
        raise InputError(f"{name} must be at least 1, not {number}")
    return number


def _integer(name: str, value: Any) -> int:
    try:
        if not isinstance(value, bool):
            return operator.index(value)
    except TypeError:
        pass
    raise InputTypeError(f"{name} must be an integer, not {value!r}")


def _is_list(value: object) -> bool:
    scalar = isinstance(value, str | bytes) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Iterable) and not scalar


def _choice(name: str, value: Any, *choices: str) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} is {' or '.join(map(repr, choices))}, not {value!r}")
    return value


def _promotion_interval(op: Instruction, promote_every: int) -> int:
    interval = positive_integer("promote_every", promote_every)
    if interval % op.k:
        raise InputError(
            f"promote_every must be a multiple of k = {op.k} for {op.name}, not {interval}"
        )
    if op.d_format == F64 or op.d_format.integer:
        raise InputError(f"promotion is into f32, and {op.name} accumulates in {op.d_format}")
    return interval


def _boundaries(split_k: Any, length: int, grain: int) -> list[int]:
    """0, and the end of each slice. Every slice but the last is a whole number of grains."""
    if not _is_list(split_k):
        size = grain * max(1, -(-length // (grain * positive_integer("split_k", split_k))))
        return [*range(0, length, size), length]
    sizes = [positive_integer("a slice of split_k", size) for size in split_k]
    if sum(sizes) != length or any(size % grain for size in sizes[:-1]):
        raise InputError(
            f"split_k's slices must add up to K = {length}, and all but the last be multiples "
            f"of {grain}, not {sizes}"
        )
    return [0, *accumulate(sizes)]


def _sequence(order: Any, count: int) -> tuple[int, ...] | None:
    if not _is_list(order):
        name = _choice("partial_order", order, "ascending", "descending", "pairwise")
        step = 1 if name == "ascending" else -1
        return None if name == "pairwise" else tuple(range(count)[::step])
    sequence = tuple(_integer("a slice in partial_order", index) for index in order)
    if sorted(sequence) != list(range(count)):
        raise InputError(
            f"partial_order must name each of the {count} slices once, from 0, not {list(sequence)}"
        )
    return sequence
