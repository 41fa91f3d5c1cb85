"""Calling an instruction on arrays: shapes are checked here, and the engine computes."""

import math
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from mmaspec.arithmetic import Arithmetic
from mmaspec.arithmetic.sparsity import Sparsity
from mmaspec.errors import InputError
from mmaspec.formats import Format
from mmaspec.values.arrays import from_bits, pad_along, to_bits
from mmaspec.values.recode import Bits
from mmaspec.values.selection import columns_at, stored_places
from mmaspec.values.tensors import like_inputs


class Shaped(Protocol):
    """What a call needs of an `Instruction`, which imports this module."""

    @property
    def name(self) -> str: ...
    @property
    def m(self) -> int: ...
    @property
    def n(self) -> int: ...
    @property
    def k(self) -> int: ...
    @property
    def arithmetic(self) -> Arithmetic: ...
    @property
    def scale_block(self) -> int: ...
    @property
    def sparsity(self) -> Sparsity | None: ...


def call_on_tiles(
    op: Shaped, A: Any, B: Any, C: Any, scale_a: Any, scale_b: Any, selected: Any
) -> Any:
    """D for tiles of exactly the instruction's shape."""
    bits = tile_bits(op, A, B, C, scale_a, scale_b, selected)
    return like_inputs(from_bits(bits, op.arithmetic.d_format), A, B, C, scale_a, scale_b)


def tile_bits(
    op: Shaped, A: Any, B: Any, C: Any, scale_a: Any, scale_b: Any, selected: Any
) -> Bits:
    """The same, as bit patterns."""
    from mmaspec.fast import engine  # LLVM loads on first use

    batch, (a, b, c, *scales) = tile_operands(op, A, B, C, scale_a, scale_b)
    if op.sparsity or selected is not None:
        a = with_places(op, a.reshape(*batch, op.m, op.k), selected, "A").reshape(a.shape)
    bits = engine.multiply(op.arithmetic, op.k, a, b, c, *scales, sparsity=op.sparsity)
    return bits.reshape(*batch, op.m, op.n)


def call_on_rows(
    op: Shaped, a: Any, b: Any, c: Any, scale_a: Any, scale_b: Any, selected: Any
) -> Any:
    """d for dot products of exactly k products."""
    from mmaspec.fast import engine

    batch, (x, y, *others) = row_operands(op, a, b, c, scale_a, scale_b)
    if op.sparsity or selected is not None:
        x, y = stored_rows(op, x.reshape(*batch, op.k), y, selected)
    bits = engine.dot(op.arithmetic, x.shape[1], x, y, *others).reshape(batch)
    return like_inputs(from_bits(bits, op.arithmetic.d_format), a, b, c, scale_a, scale_b)


def with_places(op: Shaped, A: Bits, selected: Any, name: str) -> Bits:
    """A sparse A as the engine takes it: each stored value, and then its place in its group.

    Its rows are padded with +0 to whole groups.
    """
    if not (sparsity := op.sparsity):
        raise InputError(f"{op.name} is not sparse, so it takes no selected")
    A = pad_along(A, -1, A.shape[-1] + -A.shape[-1] % sparsity.group)
    places = stored_places(A, op.arithmetic.a_format, sparsity, selected, name)
    placed = np.empty(A.shape, A.dtype)
    placed[..., ::2] = np.take_along_axis(A, columns_at(places, sparsity), -1)
    placed[..., 1::2] = places
    return placed


def stored_rows(op: Shaped, a: Bits, b: Bits, selected: Any) -> tuple[Bits, Bits]:
    """The stored values of rows of a, and the elements of b that they select, as (count, any)."""
    placed = with_places(op, a, selected, "a")
    assert op.sparsity
    placed = placed.reshape(len(b), placed.shape[-1])
    columns = columns_at(placed[:, 1::2], op.sparsity)
    return placed[:, ::2], np.take_along_axis(pad_along(b, 1, placed.shape[1]), columns, 1)


def tile_operands(
    op: Shaped, A: Any, B: Any, C: Any, scale_a: Any, scale_b: Any
) -> tuple[tuple[int, ...], list[Bits]]:
    """The batch shape, and the bits of A, B, C and any scales with one batch dimension."""
    operands = {
        "A": (to_bits(A, op.arithmetic.a_format, "A"), (op.m, op.k)),
        "B": (to_bits(B, op.arithmetic.b_format, "B", k_axis=-2), (op.k, op.n)),
        "C": (to_bits(C, op.arithmetic.c_format, "C"), (op.m, op.n)),
    }
    if scales := scale_bits(op, scale_a, scale_b):
        count = op.k // op.scale_block
        operands |= {"scale_a": (scales[0], (op.m, count)), "scale_b": (scales[1], (count, op.n))}
    return broadcast(op, operands)


def row_operands(
    op: Shaped, a: Any, b: Any, c: Any, scale_a: Any, scale_b: Any
) -> tuple[tuple[int, ...], list[Bits]]:
    """The batch shape, and the bits of a, b, c and any scales with one batch dimension."""
    operands: dict[str, tuple[Bits, tuple[int, ...]]] = {
        "a": (to_bits(a, op.arithmetic.a_format, "a"), (op.k,)),
        "b": (to_bits(b, op.arithmetic.b_format, "b"), (op.k,)),
        "c": (to_bits(c, op.arithmetic.c_format, "c"), ()),
    }
    if scales := scale_bits(op, scale_a, scale_b):
        count = op.k // op.scale_block
        operands |= {"scale_a": (scales[0], (count,)), "scale_b": (scales[1], (count,))}
    return broadcast(op, operands)


def scale_bits(
    op: Shaped, scale_a: Any, scale_b: Any, read: Callable[[Any, Format, str], Bits] = to_bits
) -> list[Bits]:
    """The bits of both scales for a scaled instruction, and nothing for any other."""
    format, block = op.arithmetic.scale_format, op.scale_block
    if format is None:
        if scale_a is not None or scale_b is not None:
            raise InputError(f"{op.name} takes no scales")
        return []
    if scale_a is None or scale_b is None:
        raise InputError(
            f"{op.name} needs scale_a and scale_b: "
            f"a {format} scale for every {block} elements along k"
        )
    return [read(scale_a, format, "scale_a"), read(scale_b, format, "scale_b")]


def broadcast(
    op: Shaped, operands: dict[str, tuple[Bits, Any]]
) -> tuple[tuple[int, ...], list[Bits]]:
    """Check each operand's last dimensions exactly, and broadcast and flatten the others."""
    batches = {}
    for name, (bits, shape) in operands.items():
        split = bits.ndim - len(shape)
        if split < 0 or bits.shape[split:] != shape:
            expected = ", ".join(map(str, shape))
            raise InputError(
                f"{name} must have shape (..., {expected}) for {op.name}, not {bits.shape}"
            )
        batches[name] = bits.shape[:split]
    batch = common_batch(batches)
    count, flat = math.prod(batch), []
    for name, (bits, shape) in operands.items():
        whole = bits if batches[name] == batch else np.broadcast_to(bits, batch + shape)
        flat.append(whole.reshape(count, *shape))
    return batch, flat


def common_batch(batches: dict[str, tuple[int, ...]]) -> tuple[int, ...]:
    """The shape that the operands' batch dimensions broadcast to."""
    distinct = set(batches.values())
    if len(distinct) == 1:
        return distinct.pop()
    try:
        return np.broadcast_shapes(*distinct)
    except ValueError:
        shapes = ", ".join(f"{name} has {shape}" for name, shape in batches.items())
        raise InputError(f"the batch dimensions don't broadcast: {shapes}") from None
