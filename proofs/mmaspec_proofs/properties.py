"""Users' own properties: a few lines of Python in, a proof or a counterexample out."""

import inspect
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from random import Random
from typing import Any

from mmaspec import InputError, InputTypeError, Instruction
from mmaspec.arithmetic import Operands
from mmaspec.arithmetic.agreement import same_value
from mmaspec.arithmetic.integers import not_
from mmaspec.arithmetic.numbers import decode
from mmaspec.backends.symbolic import Symbol, any_operands, is_condition
from mmaspec.files.vectors import Vector
from mmaspec.formats import Format
from mmaspec_proofs.checking import QUICK_TRIES, Verdict
from mmaspec_proofs.encoding import with_values
from mmaspec_proofs.solver import DEFAULT_TIMEOUT, check_timeout, solve
from mmaspec_proofs.theorems.candidates import edge_operands
from mmaspec_proofs.theorems.definitions import rank
from mmaspec_proofs.theorems.sign_symmetry import opposite


@dataclass(frozen=True, eq=False)
class Float:
    """An operand or a result in a property. Its `bits` may be symbolic.

    `==` compares bit patterns. `<`, `<=`, `>` and `>=` compare values of one format as IEEE 754
    does, so they are false of a NaN. `-x` flips the sign. An int stands for a bit pattern.
    """

    bits: Any
    format: Format

    @property
    def is_nan(self) -> Any:
        """Whether it is NaN."""
        return decode(self.bits, self.format).nan

    @property
    def is_infinite(self) -> Any:
        """Whether it is +inf or -inf."""
        return decode(self.bits, self.format).infinite

    @property
    def is_finite(self) -> Any:
        """Whether it is neither infinite nor NaN."""
        return not_(self.is_nan | self.is_infinite)

    @property
    def is_zero(self) -> Any:
        """Whether it is +0 or -0."""
        return decode(self.bits, self.format).zero

    @property
    def is_negative(self) -> Any:
        """Whether its sign bit is set."""
        return decode(self.bits, self.format).negative

    def same_value(self, other: "Float | int") -> Any:
        """Whether the two have equal bits, or are both zero, or both NaN."""
        return same_value(self.bits, _bits(other, self.format), self.format)

    def __neg__(self) -> "Float":
        return Float(opposite(self.bits, self.format), self.format)

    def __eq__(self, other: Any) -> Any:
        return self.bits == _bits(other, self.format)

    def __ne__(self, other: Any) -> Any:
        return not_(self == other)

    def _excess(self, other: "Float | int") -> tuple[Any, Any]:
        """Whether both are numbers, and an integer with the sign of their difference."""
        right = Float(_bits(other, self.format), self.format)
        ranks = [
            rank(x.bits >> x.format.padding_bits << x.format.padding_bits, x.format)
            for x in (self, right)
        ]
        return not_(self.is_nan | right.is_nan), ranks[0] - ranks[1]

    def __lt__(self, other: "Float | int") -> Any:
        numbers, excess = self._excess(other)
        return numbers & (excess < 0)

    def __le__(self, other: "Float | int") -> Any:
        numbers, excess = self._excess(other)
        return numbers & (excess <= 0)

    def __gt__(self, other: "Float | int") -> Any:
        return Float(_bits(other, self.format), self.format) < self

    def __ge__(self, other: "Float | int") -> Any:
        return Float(_bits(other, self.format), self.format) <= self


def _bits(value: Any, format: Format) -> Any:
    if isinstance(value, Float) and value.format == format:
        return value.bits
    if isinstance(value, int | Symbol):
        if isinstance(value, int) and not 0 <= value < 1 << format.width:
            raise InputError(f"{value:#x} is not a {format} bit pattern")
        return value
    found = f"an {value.format} number" if isinstance(value, Float) else repr(value)
    raise InputTypeError(f"expected an {format} operand, or its bit pattern as an int, not {found}")


@dataclass(frozen=True)
class Outcome:
    """The verdict on a property."""

    verdict: Verdict
    counterexample: Vector | None
    """If refuted: the operands on which the property is false, with the unit's result."""
    seconds: float


def check_property(
    op: Instruction,
    claim: Callable[..., Any],
    *,
    given: Callable[..., Any] | None = None,
    products: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Outcome:
    """Prove a claim for all operands that meet `given`, or find a counterexample.

    Both are functions that return a condition. They name the arguments that they need: `a` and
    `b` (lists of `products` operands, k by default), `c`, `scale_a`, `scale_b`, and `dot`, the
    oracle, called as ``dot(a, b, c)`` with any scales after. It pads with +0.

    A counterexample is replayed on plain ints. Conditions that no input meets are an error.
    """
    if not isinstance(op, Instruction):
        raise InputTypeError(f"expected an instruction or a custom unit, not {op!r}")
    check_timeout(timeout)
    length, start = op.k if products is None else products, time.perf_counter()
    if not (isinstance(length, int) and 1 <= length <= 4096):
        raise InputError(f"products must be from 1 to 4096, not {products!r}")

    def meets(x: Operands) -> Any:
        return True if given is None else _condition(given, op, x)

    def fails(x: Operands) -> Any:
        return meets(x) & not_(_condition(claim, op, x))

    unknowns = any_operands(op.arithmetic, length)
    verdict, found = _find(op, fails, unknowns, timeout)
    if verdict == "unsat":
        possible, _ = _find(op, meets, unknowns, timeout)
        if possible == "unsat":
            raise InputError("no input meets the conditions, so any claim would hold")
        verdict = "unsat" if possible == "sat" else "unknown"
    vector = None
    if x := found:
        vector = Vector.computed(op, x.a, x.b, x.c, scale_a=x.scale_a, scale_b=x.scale_b)
    verdicts: dict[str, Verdict] = {"sat": "refuted", "unsat": "proved", "unknown": "unknown"}
    return Outcome(verdicts[verdict], vector, time.perf_counter() - start)


def _find(
    op: Instruction, wanted: Callable[[Operands], Any], unknowns: Operands, timeout: float
) -> tuple[str, Operands | None]:
    """Operands of which a condition holds on plain ints: by trying some, then by the solver."""
    condition, random = wanted(unknowns), Random(0)
    tries = edge_operands(op.arithmetic, random, len(unknowns.a))
    if found := next(filter(wanted, islice(tries, QUICK_TRIES)), None):
        return "sat", found
    answer = solve(condition, timeout=timeout)
    if answer.status != "sat":
        return answer.status, None
    found = with_values(unknowns, answer.values)
    return ("sat", found) if wanted(found) else ("unknown", None)


def _condition(function: Callable[..., Any], op: Instruction, x: Operands) -> Any:
    def floats(codes: Sequence[int], format: Format | None) -> list[Float]:
        return [Float(bits, format) for bits in codes] if format else []

    def dot(a: Any, b: Any, c: Any, scale_a: Any = (), scale_b: Any = ()) -> Float:
        rows = [list(row) for row in (a, b, scale_a, scale_b)]
        zeros = [[0] * len(row) for row in rows]
        op.operands(zeros[0], zeros[1], 0, zeros[2], zeros[3])  # It checks the lengths.
        formats = op.a_format, op.b_format, *[op.scale_format or op.a_format] * 2
        a, b, scale_a, scale_b = (
            [_bits(value, format) for value in row]
            for row, format in zip(rows, formats, strict=True)
        )
        return Float(op.chain(Operands(a, b, _bits(c, op.c_format), scale_a, scale_b)), op.d_format)

    available = {
        "dot": dot,
        "a": floats(x.a, op.a_format),
        "b": floats(x.b, op.b_format),
        "c": Float(x.c, op.c_format),
        "scale_a": floats(x.scale_a, op.scale_format),
        "scale_b": floats(x.scale_b, op.scale_format),
    }
    names = inspect.signature(function).parameters
    if unknown := [name for name in names if name not in available]:
        raise InputError(
            f"a property's arguments are among {', '.join(available)}, not {unknown[0]}"
        )
    condition = function(**{name: available[name] for name in names})
    if not (isinstance(condition, int | Symbol) and is_condition(condition)):
        raise InputTypeError(f"a property must return a condition, not {condition!r}")
    return condition
