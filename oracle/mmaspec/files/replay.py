"""Replaying recorded results against the oracle."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from mmaspec.errors import InputError
from mmaspec.fast import engine
from mmaspec.fast.schedule import Progress
from mmaspec.files.vectors import Vector
from mmaspec.units.calls import stored_rows
from mmaspec.units.defaults import types_of
from mmaspec.units.instruction import Instruction
from mmaspec.values.recode import Bits

_PRODUCTS_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Mismatch:
    """A recorded result that is not the oracle's."""

    place: int
    """The line of a vector file, from 1, or the row of bulk data, from 0."""
    vector: Vector
    expected: int


def moved_to(op: Instruction, vector: Vector) -> Vector:
    """The same operands and result, as those of another instruction with the same formats."""
    ours, theirs = (f"{types_of(x)}, C {x.c_format}, D {x.d_format}" for x in (op, vector.op))
    if ours != theirs:
        raise InputError(f"its formats are {theirs}, but those of {op.name} are {ours}")
    return replace(vector, op=op, selected=vector.selected if op.sparsity else None)


def replay_vectors(vectors: Mapping[int, Vector], progress: Progress) -> Iterator[Mismatch]:
    """The mismatches among vectors that are given by line, by the readable oracle."""
    for done, (line, vector) in enumerate(vectors.items(), 1):
        if not vector.matches(expected := vector.expected()):
            yield Mismatch(line, vector, expected)
        progress(done, len(vectors))


def replay_bulk(
    op: Instruction, arrays: Mapping[str, Bits], progress: Progress
) -> Iterator[Mismatch]:
    """The mismatches among the rows of a, b, c, d and any scales, by the compiled kernels."""
    rows = _as_rows(arrays)
    selected = rows.get("selected")
    a, b, c, d, *scales = (bits for name, bits in rows.items() if name != "selected")
    first = op.operands(a[0].tolist(), b[0].tolist(), int(c[0]), *(s[0].tolist() for s in scales))
    if op.sparsity:
        a, b = stored_rows(op, a, b, selected)
    step = max(1, _PRODUCTS_AT_ONCE // len(first.a))
    for start in range(0, len(d), step):
        part = slice(start, start + step)
        expected = engine.dot(op.arithmetic, op.dense.k, *(x[part] for x in (a, b, c, *scales)))
        for row in (start + np.flatnonzero(~op.agrees(d[part], expected))).tolist():
            vector = Vector(op, **{name: bits[row].tolist() for name, bits in rows.items()})
            yield Mismatch(row, vector, int(expected[row - start]))
        progress(min(start + step, len(d)), len(d))


def _as_rows(arrays: Mapping[str, Bits]) -> dict[str, Bits]:
    """a, b, c, d and any scales in that order, with one leading dimension."""
    shape = arrays["a"].shape
    if not shape:
        raise InputError("a must have a row for each dot product, and not be one number")
    rows = {}
    for name in ("a", "b", "c", "d", "scale_a", "scale_b", "selected"):
        if (bits := arrays.get(name)) is None:
            continue
        last = shape[-1:] if name in "ab" else () if name in "cd" else bits.shape[-1:] or (1,)
        if bits.shape not in (shape[:-1] + last, shape[:-1] + (last or (1,))):
            raise InputError(
                f"{name} must have shape {shape[:-1] + last}, as a has {shape}, not {bits.shape}: "
                "bulk data has one dot product in each row"
            )
        rows[name] = bits.reshape(-1, *last)
    return rows
