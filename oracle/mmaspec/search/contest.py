"""Units that are to be told apart, and the inputs that all of them can take."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mmaspec.arithmetic import Operands
from mmaspec.backends.integer_array import IntegerArray
from mmaspec.errors import InputError
from mmaspec.files.vectors import Vector
from mmaspec.search.limits import Limits
from mmaspec.units.defaults import types_of
from mmaspec.units.instruction import Instruction
from mmaspec.values.exact import value_key, value_of
from mmaspec.values.recode import recode

Codes = NDArray[np.uint64]
_LONGEST_COMMON_LENGTH = 256


class Inputs(NamedTuple):
    """Many inputs, along each array's last axis. a and b are +0 outside the positions."""

    positions: Sequence[int]
    a: Codes
    b: Codes
    c: Codes
    scale_a: Codes
    scale_b: Codes

    @classmethod
    def of(cls, rows: Sequence[Operands]) -> "Inputs":
        """Equally long inputs, as the oracle takes them."""
        columns = zip(*((x.a, x.b, x.c, x.scale_a, x.scale_b) for x in rows), strict=True)
        return cls(range(len(rows[0].a)), *(np.array(column, np.uint64).T for column in columns))

    @property
    def products(self) -> NDArray[np.intp]:
        """For each input, how many positions hold anything but +0 × +0."""
        return np.asarray(np.count_nonzero(self.a | self.b, axis=0))

    def take(self, chosen: NDArray[Any]) -> "Inputs":
        """Those at some indices, or under a mask."""
        return Inputs(self.positions, *(codes[..., chosen] for codes in self[1:]))

    def one(self, index: int, length: int) -> Operands:
        """One input, as the oracle takes it."""
        a, b, c, scale_a, scale_b = (np.asarray(codes)[..., index].tolist() for codes in self[1:])
        return Operands(self._spread(a, length), self._spread(b, length), c, scale_a, scale_b)

    def results(self, op: Instruction, length: int) -> Codes:
        """A unit's results, by the oracle's own source."""
        a, b, scale_a, scale_b = (
            [IntegerArray(row) for row in codes]
            for codes in (self.a, self.b, self.scale_a, self.scale_b)
        )
        rows: list[Any] = [self._spread(a, length), self._spread(b, length), IntegerArray(self.c)]
        rows += [scale_a, scale_b]
        result: Any = op.chain(Operands(*rows))
        return np.asarray(result.values, np.uint64)

    def _spread(self, values: Sequence[Any], length: int) -> list[Any]:
        at = dict(zip(self.positions, values, strict=True))
        return [at.get(position, 0) for position in range(length)]


@dataclass(frozen=True)
class Contest:
    """Units that face the same input. It is written in the first unit's formats.

    Where their formats differ, an input counts only if all of them hold its values. Sparse units
    face one another on their stored products.
    """

    units: Sequence[Instruction]
    limits: Limits = field(default_factory=Limits)
    length: int = 0
    """How many products an input has. By default, the least that every unit's k divides."""

    def __post_init__(self) -> None:
        groups = {(x := op.whole.sparsity) and x.group == 2 for op in self.units}
        if len(groups) > 1:
            names = " and ".join(op.name for op in self.units)
            raise InputError(f"{names} must all be dense, or all be sparse in the same way")
        if len({op.arithmetic.integer for op in self.units}) > 1:
            raise InputError("integer and floating-point units take no input in common")
        object.__setattr__(self, "units", [op.dense for op in self.units])
        if not self.length:
            depths = [op.k for op in self.units]
            common = math.lcm(*depths)
            length = common if common <= _LONGEST_COMMON_LENGTH else max(depths)
            object.__setattr__(self, "length", length)
        first = self.units[0]
        for op in self.units:
            if (op.scale_format, op.scale_block) != (first.scale_format, first.scale_block):
                raise InputError(
                    f"{first.name} takes {types_of(first)} and {op.name} takes {types_of(op)}: "
                    "no input suits both, because their scales differ"
                )
            if self.length > op.k and op.c_format != op.d_format:
                raise InputError(
                    f"{op.name} can't be chained to {self.length} products, "
                    f"because its C is {op.c_format} and its D is {op.d_format}"
                )

    def among(self, *units: Instruction) -> "Contest":
        """The same contest between other units."""
        return replace(self, units=units)

    def translate(self, inputs: Inputs, op: Instruction) -> tuple[Inputs, NDArray[np.bool_]]:
        """Inputs in a unit's own formats, and which are exact there and within the limits."""
        first, usable = self.units[0], np.ones(inputs.c.shape, np.bool_)
        for name in "abc":
            source, target = getattr(first, f"{name}_format"), getattr(op, f"{name}_format")
            codes = getattr(inputs, name)
            if source != target:
                codes, exact = recode(codes, source, target)
                usable &= np.atleast_2d(exact).all(axis=0)
                recoded: dict[str, Any] = {name: codes.astype(np.uint64)}
                inputs = inputs._replace(**recoded)
            if codes.size and self.limits != Limits():
                allowed: Any = self.limits.allows(IntegerArray(codes), target)  # type: ignore[arg-type]
                usable &= np.atleast_2d(allowed.values).all(axis=0)
        return inputs, usable

    def vectors(self, operands: Operands) -> list[Vector] | None:
        """The input on each unit, by the plain oracle. None if one of them can't take it."""
        inputs, vectors = Inputs.of([operands]), []
        for op in self.units:
            translated, usable = self.translate(inputs, op)
            if not usable[0]:
                return None
            own = translated.one(0, self.length)
            scales: dict[str, Any] = {"scale_a": own.scale_a, "scale_b": own.scale_b}
            vectors.append(Vector.computed(op, own.a, own.b, own.c, **scales))
        return vectors

    def witness(self, operands: Operands) -> list[Vector] | None:
        """The input on each unit, if the plain oracle gives each a value of its own."""
        vectors = self.vectors(operands) or []
        values = {value_key(value_of(vector.d, vector.op.d_format)) for vector in vectors}
        return vectors if len(values) == len(self.units) else None
