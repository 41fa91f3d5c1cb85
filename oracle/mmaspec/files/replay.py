"""Replaying recorded results against the oracle."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mmaspec.arithmetic import Operands, Unspecified
from mmaspec.arithmetic.agreement import same_value
from mmaspec.backends.integer_array import interpret
from mmaspec.errors import InputError
from mmaspec.files.line_batches import LineBatch
from mmaspec.files.reading import located
from mmaspec.files.vectors import Vector, parse_line
from mmaspec.units.calls import stored_rows
from mmaspec.units.defaults import types_of
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import pad_along
from mmaspec.values.recode import Bits, bits_dtype

Progress = Callable[[int, int], object]

_PRODUCTS_AT_ONCE = 1 << 22
_INTERPRETED_AT_ONCE = 1 << 18
_FEW = 32
"""For fewer vectors, the oracle is quicker on plain ints than on arrays."""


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


def replay_lines(
    lines: Mapping[int, str],
    batches: Sequence[LineBatch],
    progress: Progress,
    target: Callable[[Instruction], Instruction] | None = None,
) -> Iterator[Mismatch]:
    """The mismatches among vector lines, by the readable oracle, which runs on arrays of them.

    `target` gives the instruction on which to replay another's lines. Any error comes first.
    """

    def vector(number: int, op: Instruction) -> Vector:
        own = parse_line(number, lines[number])
        with located(f"line {number}"):
            return own if own.op == op else moved_to(op, own)

    def operands(batch: LineBatch, op: Instruction) -> list[Bits]:
        vector(batch.numbers[0], op)
        try:
            return _operands(op, batch.arrays())
        except InputError:  # A row does not have the sparse pattern: name its line.
            for number in batch.numbers:
                vector(number, op)
            raise

    done, wrong = 0, []
    for batch in batches:
        op, inputs = batch.first.op, operands(batch, batch.first.op)
        if target:
            with located(f"line {batch.numbers[0]}"):
                op = target(op)
            inputs = operands(batch, op)
        *inputs, d = inputs
        aside = tuple(Unspecified) if batch.first.match == "value" else op.unspecified
        step = max(_FEW, _INTERPRETED_AT_ONCE // max(op.k, len(batch.first.a)))
        for start in range(0, len(d), step):
            part = slice(start, start + step)
            expected = _by_the_oracle(op, [x[part] for x in inputs])
            for row in np.flatnonzero(~same_value(d[part], expected, op.d_format, aside)).tolist():
                wrong.append((batch.numbers[start + row], op, int(expected[row])))
            progress(done := done + len(expected), len(lines))
    return (Mismatch(number, vector(number, op), bits) for number, op, bits in sorted(wrong))


def _operands(op: Instruction, arrays: Mapping[str, Bits]) -> list[Bits]:
    """What the rule sees of a batch, and then d."""
    a, b, selected = arrays["a"], arrays["b"], arrays.get("selected")
    if op.sparsity:
        length = a.shape[1] if selected is None else 2 * selected.shape[1]
        a, b = stored_rows(op, pad_along(a, 1, length), b, selected) if length else (a, b)
    return [a, b, arrays["c"][:, 0], arrays["scale_a"], arrays["scale_b"], arrays["d"][:, 0]]


def _by_the_oracle(op: Instruction, rows: Sequence[Bits]) -> Bits:
    if len(rows[0]) >= _FEW:
        return interpret(op.arithmetic, op.dense.k, *rows)
    each = zip(*(x.tolist() for x in rows), strict=True)
    return np.array([op.chain(Operands(*x)) for x in each], bits_dtype(op.d_format))


def replay_bulk(
    op: Instruction, arrays: Mapping[str, Bits], progress: Progress
) -> Iterator[Mismatch]:
    """The mismatches among the rows of a, b, c, d and any scales, by the compiled kernels."""
    from mmaspec.fast import engine  # Vector lines need no LLVM.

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
