"""One dot product, stage by stage; and where two units part on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from mmaspec.arithmetic import Operands
from mmaspec.errors import InputError, InputTypeError
from mmaspec.explaining.parting import Change, counterpart, first_lone_change
from mmaspec.explaining.recording import record
from mmaspec.explaining.trace import Stage
from mmaspec.explaining.trace_text import show_result, stage_title, trace_lines
from mmaspec.files.vectors import Vector
from mmaspec.units.calls import scale_bits
from mmaspec.units.describe import unit_name
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import to_bits
from mmaspec.values.display import Readable
from mmaspec.values.exact import Value, difference, exact_dot, exact_terms, ulp, value_key, value_of
from mmaspec.values.recode import Bits
from mmaspec.values.text import short_value, show_value

__all__ = ["Explanation", "Parting", "explain"]


@dataclass(frozen=True, repr=False)
class Parting(Readable):
    """The first stage at which two units part. Printing it says what each does there."""

    stage: str
    """The stage's name. It is "inputs" if their formats gave the two units different numbers."""
    blocks: tuple[int | None, int | None]
    """The stage's block in each trace; None for a unit that makes no change to match."""
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, repr=False)
class Explanation(Readable):
    """The trace of one dot product. Print it to see the terms aligned in binary."""

    op: Instruction
    operands: Operands
    """The bit patterns that went in, padded to a multiple of k. If sparse, the stored products'."""
    stages: tuple[Stage, ...]
    """Each has a `name`, a `block`, `terms` with values `before` and `after` it, and an `error`."""
    d: int
    """The result's bit pattern."""
    selected: Sequence[int] | None = None
    """For a sparse instruction, the column of each stored product."""

    @property
    def value(self) -> Value:
        """The result: a `Fraction`, or a float if it is infinite or NaN."""
        return value_of(self.d, self.op.d_format)

    @property
    def exact(self) -> Value:
        """a·b + c with no rounding."""
        return exact_dot(self.op.arithmetic, self.operands)

    @property
    def error(self) -> Value:
        """The result minus the exact value. If finite, it is the sum of the stages' errors."""
        return difference(self.value, self.exact)

    def parting(self, other: "Explanation") -> Parting | None:
        """The first stage at which another unit does something else with the same input.

        It is None if the two drop the same bits throughout, and agree in every specified bit.
        """
        if not isinstance(other, Explanation):
            raise InputTypeError(f"parting takes another explanation, not {type(other).__name__}")
        pair = self, other
        if _inputs(self) != _inputs(other):
            text = "They part before any stage: their formats hold different inputs."
            return Parting("inputs", (None, None), text)
        block_size = min(one.op.arithmetic.block_size for one in pair)
        if change := first_lone_change(self.stages, other.stages, block_size):
            return _parting_at(change, pair)
        if _agree(*pair):
            return None
        # With equal values and unequal bits, it is the sign of a zero or the bits of a NaN.
        last = max((one.stages[-1] for one in pair), key=lambda stage: stage.name != "round")
        lines = [
            f"  {name} gives {show_result(one.d, one.op.d_format)}"
            for name, one in zip(_names(pair), pair, strict=True)
        ]
        text = "\n".join([f"They first part at {last.name}, in bits but not in value:", *lines])
        return Parting(last.name, (self.stages[-1].block, other.stages[-1].block), text)

    def __str__(self) -> str:
        op, rule = self.op, self.op.arithmetic
        error = short_value(self.error)
        if isinstance(self.error, Fraction) and isinstance(self.exact, Fraction) and self.error:
            error += f" ({show_value(self.error / ulp(self.exact, op.d_format), digits=4)} ulp)"
        # A result that agrees with itself negated has a sign that nobody has established.
        unknown = op.unspecified and op.agrees(self.d, self.d ^ op.d_format.sign_bit)
        remark = f" (its {'bits are' if self.value else 'sign is'} unspecified)" if unknown else ""
        return "\n".join(
            [
                f"{op.arch} {op.name}: rule {rule.number}, {rule.name}",
                *_ignored_bits(self),
                *_selection(self),
                *trace_lines(self.stages, rule.block_size),
                f"result  {show_result(self.d, op.d_format)}{remark}",
                f"exact   {short_value(self.exact)}",
                f"error   {error}",
            ]
        )


def explain(
    op: Instruction | Vector,
    a: Any = None,
    b: Any = None,
    c: Any = None,
    *,
    scale_a: Any = None,
    scale_b: Any = None,
    selected: Any = None,
) -> Explanation:
    """Trace one dot product through the oracle's own stages.

    Give an instruction and operands as for `op.dot`, or a `Vector` alone. c is +0 by default.
    a and b may have any length: they are padded with +0, and longer ones chain the instruction.
    """
    if isinstance(op, Vector):
        if any(operand is not None for operand in (a, b, c, scale_a, scale_b, selected)):
            raise InputError("a vector holds its own operands: give no others with it")
        return Explanation(op.op, op.operands(), *record(op.op, op.operands()), op.selected)
    if not isinstance(op, Instruction):
        raise InputTypeError(
            f"explain takes an instruction or a vector, not {op!r}; "
            "mmaspec.default_instruction(arch, type) chooses an instruction"
        )
    if a is None or b is None:
        raise InputError("explain needs a and b")
    addend = to_bits(0.0 if c is None else c, op.c_format, "c")
    if addend.size != 1:
        raise InputError(f"c must be one number, not an array of shape {addend.shape}")
    x, y = _row(to_bits(a, op.a_format, "a"), "a"), _row(to_bits(b, op.b_format, "b"), "b")
    named = zip(("scale_a", "scale_b"), scale_bits(op, scale_a, scale_b), strict=False)
    scales: dict[str, Any] = {name: _row(bits, name) for name, bits in named}
    return explain(Vector.computed(op, x, y, addend.item(), selected=selected, **scales))


def _selection(one: Explanation) -> Iterator[str]:
    if one.selected is not None:
        yield f"p0, p1, … are the stored products, of columns {', '.join(map(str, one.selected))}"


def _row(bits: Bits, name: str) -> list[int]:
    if bits.ndim > 1:
        raise InputError(f"explain takes one dot product, but {name} has shape {bits.shape}")
    return [int(code) for code in bits.reshape(-1)]


def _ignored_bits(one: Explanation) -> Iterator[str]:
    op, given = one.op, one.operands
    operands = [(op.a_format, given.a), (op.b_format, given.b), (op.c_format, [given.c])]
    for format in dict.fromkeys(
        format
        for format, codes in operands
        if any(code % (1 << format.padding_bits) for code in codes)
    ):
        yield f"{format} ignores an input's low {format.padding_bits} bits, as does the exact value"


def _inputs(one: Explanation) -> dict[int, object]:
    """The non-zero terms of the exact sum, by position."""
    terms = exact_terms(one.op.arithmetic, one.operands)
    places = range(len(terms)) if one.selected is None else [0, *(i + 1 for i in one.selected)]
    return {place: value_key(term) for place, term in zip(places, terms, strict=False) if term}


def _agree(first: Explanation, second: Explanation) -> bool:
    if first.op.d_format != second.op.d_format:
        return value_key(first.value) == value_key(second.value)
    return bool(first.op.agrees(first.d, second.d) or second.op.agrees(first.d, second.d))


def _names(pair: tuple[Explanation, Explanation]) -> tuple[str, str]:
    """The shortest names that tell the two units apart."""
    first, second = (one.op for one in pair)
    short = unit_name(first), unit_name(second)
    choices = [short, (first.family, second.family), (first.name, second.name)]
    return next((names for names in choices if names[0] != names[1]), ("the first", "the second"))


def _parting_at(change: Change, pair: tuple[Explanation, Explanation]) -> Parting:
    names, term = _names(pair), change.term
    match = counterpart(change, pair[1 - change.side].stages)
    lines = [
        f"They first part at {change.stage.name}, on {term.label} = {short_value(term.before)}:"
    ]
    sides = (change, match) if change.side == 0 else (match, change)
    for name, one in zip(names, sides, strict=True):
        if one is None:
            lines.append(f"  {name} has no such stage for that term")
        else:
            does = f"makes it {short_value(one.term.after)}" if one.term.error else "keeps it whole"
            lines.append(f"  {name} {does} (block {one.stage.block}, {stage_title(one.stage)})")
    if _agree(*pair):
        lines.append("They meet again: the results agree.")
    first, second = (one.stage.block if one else None for one in sides)
    return Parting(change.stage.name, (first, second), "\n".join(lines))
