"""A user's functions as a statement, and the runs of the oracle that they make."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from mmaspec import InputError, InputTypeError, Instruction
from mmaspec.arithmetic import Operands
from mmaspec.arithmetic.integers import not_
from mmaspec.backends.symbolic import Symbol, is_condition
from mmaspec.formats import Format
from mmaspec_proofs.formulas import Blank
from mmaspec_proofs.lemmas import Implication
from mmaspec_proofs.properties.values import PARENTHESES, Float, bits_of

Run = tuple[Instruction, Operands]


@dataclass(frozen=True)
class Property:
    """A claim about a unit's operands, under conditions."""

    op: Instruction
    other: Instruction | None
    claim: Callable[..., Any]
    given: Callable[..., Any] | None

    def meets(self, x: Operands) -> Any:
        """Whether the operands meet the conditions."""
        return True if self.given is None else self._condition(self.given, x, [])

    def fails(self, x: Operands) -> Any:
        """Whether they are a counterexample."""
        return self.meets(x) & not_(self._condition(self.claim, x, []))

    def statement(self, x: Operands) -> Implication:
        """The property, as a lemma states it."""
        return Implication(self.meets(x), self._condition(self.claim, x, []))

    def runs(self, x: Operands) -> list[Run]:
        """The unit and the operands of each call of the oracle."""
        runs: list[Run] = []
        for function in filter(None, (self.given, self.claim)):
            self._condition(function, x, runs)
        return runs

    def _condition(self, function: Callable[..., Any], x: Operands, runs: list[Run]) -> Any:
        op = self.op
        available = {
            "dot": _dot(op, runs),
            "a": _floats(x.a, op.a_format),
            "b": _floats(x.b, op.b_format),
            "c": Float(x.c, op.c_format),
            "scale_a": _floats(x.scale_a, op.scale_format),
            "scale_b": _floats(x.scale_b, op.scale_format),
        } | ({"other": _dot(self.other, runs)} if self.other else {})
        names = inspect.signature(function).parameters
        if unknown := [name for name in names if name not in available]:
            if unknown[0] == "other":
                raise InputError("the property names `other`: pass that unit as other=")
            raise InputError(
                f"a property's arguments are among {', '.join(available)}, not {unknown[0]}"
            )
        try:
            condition = function(**{name: available[name] for name in names})
        except AttributeError as error:
            if error.name == "low":  # A symbol's operator asked a value for its interval.
                raise InputTypeError(PARENTHESES) from error
            raise
        if isinstance(condition, Blank):  # The same function has been checked on symbols.
            return condition
        if not (isinstance(condition, int | Symbol) and is_condition(condition)):
            raise InputTypeError(f"a property must return a condition, not {condition!r}")
        return condition


def _floats(codes: Sequence[int], format: Format | None) -> list[Float]:
    return [Float(bits, format) for bits in codes] if format else []


def _dot(op: Instruction, runs: list[Run]) -> Callable[..., Float]:
    def dot(a: Any, b: Any, c: Any, scale_a: Any = (), scale_b: Any = ()) -> Float:
        rows = [list(row) for row in (a, b, scale_a, scale_b)]
        zeros = [[0] * len(row) for row in rows]
        op.operands(zeros[0], zeros[1], 0, zeros[2], zeros[3])  # It checks the lengths.
        formats = op.a_format, op.b_format, *[op.scale_format or op.a_format] * 2
        a, b, scale_a, scale_b = (
            [bits_of(value, format) for value in row]
            for row, format in zip(rows, formats, strict=True)
        )
        x = Operands(a, b, bits_of(c, op.c_format), scale_a, scale_b)
        runs.append((op, x))
        return Float(op.chain(x), op.d_format)

    return dot
