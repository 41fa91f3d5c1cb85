"""A dump of operands and results, and replaying it on any instruction that could have made it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.arithmetic.agreement import same_value
from mmaspec.arithmetic.chaining import padded_length
from mmaspec.errors import InputError
from mmaspec.fast import engine
from mmaspec.files.matrices import Matrix
from mmaspec.files.vectors import Vector
from mmaspec.formats import Format
from mmaspec.units.calls import with_places
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import as_array, from_bits, to_bits
from mmaspec.values.dtypes import format_of, type_of
from mmaspec.values.recode import Bits, bits_dtype

_STEP = 1 << 26
"""About how many multiply-adds are done between two reports of progress."""


@dataclass(frozen=True)
class Products:
    """Bit patterns in an instruction's formats, shaped as for `engine.multiply`."""

    A: Bits
    B: Bits
    C: Bits
    D: Bits
    scales: tuple[Bits, ...]
    by_value: NDArray[np.bool_]
    """Where D stands for a number, and not for its bits."""

    @property
    def depth(self) -> int:
        """K."""
        return int(self.A.shape[2])

    def padded_depth(self, op: Instruction) -> int:
        """K, as a whole number of instructions."""
        return padded_length(self.depth, op.k)

    def mismatches(self, op: Instruction, tick: Callable[[int], object]) -> int:
        """How many results the instruction would not have given. `tick` counts those done."""
        (count, rows, columns), scales = self.D.shape, self.scales
        step, wrong = max(_STEP // (count * columns * self.padded_depth(op)), 64), 0
        for part in (np.s_[:, start : start + step] for start in range(0, rows, step)):
            scaled = (scales[0][part], scales[1]) if scales else ()
            operands = self.A[part], self.B, self.C[part], *scaled
            ours = engine.multiply(op.arithmetic, op.k, *operands, sparsity=op.sparsity)
            differs = ~op.agrees(ours, theirs := self.D[part])
            loose = differs & self.by_value[part]
            differs[loose] = ~same_value(ours[loose], theirs[loose], op.d_format)
            wrong += int(np.count_nonzero(differs))
            tick(ours.size)
        return wrong


def keeps_nan_bits(results: NDArray[Any], format: Format) -> bool:
    """Whether an array holds bit patterns or the format's own dtype, and not mere numbers."""
    return results.dtype != object and format_of(results.dtype) in (None, format)


def _data(operand: Any) -> Any:
    return operand.data if isinstance(operand, Matrix) else operand


class Dump:
    """Operands as the user gave them: arrays or files' matrices named a, b, c, d and scales."""

    def __init__(
        self, operands: Mapping[str, Any], by_value: Any = False, selected: Any = None
    ) -> None:
        self._given = {
            name: value if isinstance(value, Matrix) else as_array(value, name)
            for name, value in operands.items()
            if value is not None
        }
        self._by_value, self._selected = by_value, selected
        a, b, d = (self._given[name].shape for name in "abd")
        matrices = len(a) >= 2 and len(b) >= 2 and a[-1] == b[-2] and d[-2:] == (a[-2], b[-1])
        self.size = int(np.prod(d))
        self._matrices = matrices and len(d) == max(len(a), len(b))
        if not self._matrices and not (a and a == b and self.size == np.prod(a[:-1])):
            raise InputError(
                f"a, b and d have shapes {a}, {b} and {d}: dot products have (n, k), (n, k) and "
                "(n,), and matrices have (m, k), (k, n) and (m, n)"
            )
        if not self.size:
            raise InputError("the dump has no results, so every instruction would fit it")

    @classmethod
    def of_vectors(cls, vectors: Iterable[Vector]) -> list["Dump"]:
        """A dump for each length among vectors that have the same formats."""

        def lengths(vector: Vector) -> tuple[int, ...]:
            return tuple(
                map(len, (vector.a, vector.scale_a, vector.scale_b, vector.selected or ()))
            )

        dumps = []
        for (length, *_), group in groupby(sorted(vectors, key=lengths), lengths):
            lines = list(group)
            op, operands = lines[0].op, {}
            formats = {"a": op.a_format, "b": op.b_format, "c": op.c_format, "d": op.d_format}
            if op.scale_format:
                formats |= {"scale_a": op.scale_format, "scale_b": op.scale_format}
            for name, format in formats.items():
                bits = np.array([getattr(line, name) for line in lines], bits_dtype(format))
                if name.startswith("scale"):
                    bits = bits[:, : -(-length // op.scale_block)]
                operands[name] = from_bits(bits, format) if format.integer else bits
            stored = op.sparsity and (length + -length % op.sparsity.group) // 2
            selected = [[(line.selected or ())[:stored]] for line in lines] if stored else None
            dumps.append(cls(operands, [line.match == "value" for line in lines], selected))
        return dumps

    def format(self, name: str) -> Format | None:
        """The format of an operand's dtype, if it has one. Integers count beside an integer D."""
        dtypes = [getattr(_data(self._given[key]), "dtype", None) for key in (name, "d")]
        if dtypes[0] and dtypes[1] and dtypes[1].kind == "i" and (format := type_of(dtypes[0])):
            return format
        operand = self._given[name]
        format = operand.format if isinstance(operand, Matrix) else format_of(operand.dtype)
        return None if format and format.integer else format

    def read_as(self, op: Instruction) -> Products:
        """The operands in an instruction's formats. It is an input error if they can't be."""
        scales = [name for name in ("scale_a", "scale_b") if name in self._given]
        if len(scales) != (2 if op.scale_format else 0):
            raise InputError(
                "a scaled type needs both scale_a and scale_b"
                if op.scale_format
                else "scales go with a scaled type, such as mxfp8 or nvfp4"
            )
        formats = {"a": op.a_format, "b": op.b_format, "c": op.c_format, "d": op.d_format}
        bits = {"c": np.zeros((), bits_dtype(op.c_format))}
        for name, operand in self._given.items():
            format = formats.get(name) or op.scale_format
            assert format
            if isinstance(operand, Matrix):
                bits[name] = operand.bits(format)
            else:
                bits[name] = to_bits(operand, format, name)
        by_value = self._by_value | self._lost_nans(bits["d"], op)
        products = self._arranged(bits | {"by_value": by_value}, op.scale_block)
        if not op.sparsity:
            return products
        return replace(products, A=with_places(op, products.A, self._selected, "a"))

    def _lost_nans(self, d: Bits, op: Instruction) -> Any:
        """A NaN that was written as "nan", or kept in another dtype, no longer has its bits."""
        data, format = _data(self._given["d"]), op.d_format
        kept = isinstance(data, np.ndarray) and keeps_nan_bits(data, format)
        return (d & format.all_ones == format.quiet_nan) & (not kept)

    def _arranged(self, arrays: Mapping[str, Any], scale_block: int) -> Products:
        """Every array with one batch dimension. A dot product is a product of 1 × 1."""
        a, d = arrays["a"].shape, arrays["d"].shape
        depths = {"a": a[-1], "b": a[-1]}
        if scale_block:
            depths |= dict.fromkeys(("scale_a", "scale_b"), -(-a[-1] // scale_block))
        batch, (m, n) = (d[:-2], d[-2:]) if self._matrices else (a[:-1], (1, 1))
        shaped = {}
        for name, array in arrays.items():
            depth = depths.get(name)
            own = (m, n) if depth is None else (m, depth) if name.endswith("a") else (depth, n)
            wanted = d if depth is None else (*batch, *(own if self._matrices else [depth]))
            if depth is None and not self._matrices and array.size == self.size:
                array = array.reshape(d)  # a column of text for a row, say
            try:
                array = np.broadcast_to(array, wanted)
            except ValueError:
                raise InputError(f"{name} must have shape {wanted}, not {array.shape}") from None
            shaped[name] = array.reshape(self.size // (m * n), *own)
        scales = tuple(shaped[name] for name in depths if name.startswith("scale"))
        A, B, C, D = (shaped[name] for name in "abcd")
        return Products(A, B, C, D, scales, shaped["by_value"])
