"""A user's function as a unit: bit patterns in and out, and a log of every answer."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mmaspec.arithmetic import Operands
from mmaspec.backends.integer_array import interpret
from mmaspec.errors import InputError
from mmaspec.identifying.dumps import keeps_nan_bits
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import as_array, from_bits, to_bits, to_values
from mmaspec.values.recode import Bits, bits_dtype


class Rows(NamedTuple):
    """Dot products as bit patterns: a and b are (count, k), and c is (count,)."""

    a: Bits
    b: Bits
    c: Bits

    @classmethod
    def of(cls, op: Instruction, rows: Sequence[Operands]) -> "Rows":
        """Operands of exactly k products each."""
        return cls(
            np.array([row.a for row in rows], bits_dtype(op.a_format)).reshape(-1, op.k),
            np.array([row.b for row in rows], bits_dtype(op.b_format)).reshape(-1, op.k),
            np.array([row.c for row in rows], bits_dtype(op.c_format)),
        )

    @classmethod
    def joined(cls, parts: Sequence[Sequence[Bits]]) -> "Rows":
        """The rows of several (a, b, c), one after another."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, chosen: NDArray[Any]) -> "Rows":
        """The rows at some indices."""
        return Rows(self.a[chosen], self.b[chosen], self.c[chosen])

    def results(self, op: Instruction) -> Bits:
        """What a known unit gives."""
        # A kernel would be compiled for each guess.
        return interpret(op.arithmetic, op.k, *self)


class BlackBox:
    """Calls a function as `characterise` promises to. `shape` is any unit of its formats and k."""

    def __init__(
        self, dot: Callable[..., Any], shape: Instruction, *, bits: bool, batched: bool
    ) -> None:
        self.shape = shape
        self._dot, self._bits, self._batched = dot, bits, batched
        self._questions: list[Rows] = []
        self._answers: list[Bits] = []

    def __call__(self, rows: Rows) -> Bits:
        """The unit's results."""
        results = self._read(self._ask(rows), rows.c.size)
        self._questions.append(rows)
        self._answers.append(results)
        return results

    def log(self) -> tuple[Rows, Bits]:
        """Every question so far, and its answer."""
        return Rows.joined(self._questions), np.concatenate(self._answers)

    def _ask(self, rows: Rows) -> Any:
        op = self.shape
        operands: list[NDArray[Any]] = [bits.copy() for bits in rows]
        if not self._bits:
            convert = from_bits if self._batched else to_values
            operands = list(map(convert, operands, (op.a_format, op.b_format, op.c_format)))
        if self._batched:
            return self._dot(*operands)
        return [self._dot(*row) for row in zip(*(x.tolist() for x in operands), strict=True)]

    def _read(self, answer: Any, count: int) -> Bits:
        format, name = self.shape.d_format, "the function's result"
        if self._bits and isinstance(answer, list) and all(type(d) is int for d in answer):
            answer = np.array(
                answer, np.uint64 if all(0 <= d < 1 << 64 for d in answer) else object
            )
        array = as_array(answer, name)
        if array.shape != (count,):
            raise InputError(
                f"{name} has shape {array.shape}: it must be one number for each of {count} dot "
                "products. For a function that takes one at a time, pass batched=False"
            )
        if self._bits and array.dtype.kind in "iu":
            if (wrong := array[(array < 0) | (array >= 1 << format.width)]).size:
                raise InputError(f"{name} {wrong[0]:#x} is not a {format} bit pattern")
            return array.astype(bits_dtype(format))
        bits = to_bits(array, format, name).copy()
        if not keeps_nan_bits(array, format):  # Then any NaN stands for rule 1's.
            bits[array != array] = format.all_ones
        return bits
