"""The typed events of a trace. `recording` makes them, and `trace_text` prints them."""

from dataclasses import dataclass
from enum import StrEnum

from mmaspec.arithmetic import Rounding
from mmaspec.formats import Format
from mmaspec.values.exact import Value, difference, total
from mmaspec.values.text import short_value


class StageName(StrEnum):
    """What a stage does, in the order in which the rules do it."""

    FLUSH_INPUTS = "flush-inputs"
    WIDEN = "widen"
    MULTIPLY = "multiply"
    SUM_GROUPS = "sum-groups"
    SCALE = "scale"
    OVERFLOW = "overflow"
    SPECIAL = "special"
    DROP_C = "drop-c"
    ALIGN = "align"
    ROUND_DOWN = "round-down"
    ADD = "add"
    NORMALISE = "normalise"
    ROUND = "round"
    FLUSH_RESULT = "flush-result"
    ZERO_SIGN = "zero-sign"


@dataclass(frozen=True)
class Term:
    """One term of the sum, as it enters and leaves a stage. Its values are exact."""

    label: str
    """c, a product such as p3, or a sum such as c+p0+p3. In a later block, c is the last result."""
    sources: int
    """The non-zero inputs that went into it, as a mask: bit 0 is c, and bit i + 1 is product i."""
    before: Value
    after: Value
    exponent: int | None = None
    """The exponent that alignment takes it to have, where the stage settles that."""
    last_place: int | None = None
    """The exponent of the last bit that the stage keeps, where it can drop any."""
    factors: tuple[Value, ...] = ()
    """What was multiplied to make it."""

    @property
    def error(self) -> Value:
        """What the stage adds to the term."""
        return difference(self.after, self.before)

    def __repr__(self) -> str:
        change = f" → {short_value(self.after)}" if self.error else ""
        return f"<Term {self.label} = {short_value(self.before)}{change}>"


@dataclass(frozen=True)
class Stage:
    """One step of the computation, with the terms that it works on."""

    name: str
    """A `StageName`; or, for a stage of a rule's own, its function's name."""
    block: int
    """Which block along k it belongs to, from 0, counted through a chain of instructions."""
    terms: tuple[Term, ...]
    exponent: int | None = None
    """The exponent that the terms are aligned to."""
    rounding: Rounding | None = None
    format: Format | None = None
    """The format of `result`, or the one that operands are widened to."""
    result: int | None = None
    """The bit pattern that the stage gives, if it gives one."""
    title: str = ""
    """What a stage of a rule's own does."""

    @property
    def error(self) -> Value:
        """What the stage adds to the dot product."""
        return total(term.error for term in self.terms)

    def __repr__(self) -> str:
        terms = ", ".join(term.label for term in self.terms if term.before != 0) or "zeros"
        error = short_value(self.error)
        return f"<Stage {self.name} of block {self.block}, on {terms}: error {error}>"
