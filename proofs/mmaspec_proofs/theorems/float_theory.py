"""Definitions by SMT-LIB's theory of IEEE 754 arithmetic, which owes nothing to the oracle."""

import re
from dataclasses import dataclass
from typing import Any

from mmaspec.arithmetic import Rounding
from mmaspec.arithmetic.fixed_point import Fixed
from mmaspec.arithmetic.integers import maximum, select
from mmaspec.backends.symbolic import bounds, node
from mmaspec.formats import Format
from mmaspec_proofs.formulas import primitive
from mmaspec_proofs.solver import solve

MODES = {
    Rounding.TOWARD_ZERO: "RTZ",
    Rounding.NEAREST_EVEN: "RNE",
    Rounding.NEAREST_AWAY: "RNA",
    Rounding.UP: "RTP",
    Rounding.DOWN: "RTN",
}
_ROUNDED = re.compile(r"\(_ to_fp \d+ \d+\) R\w\w {=}")


@dataclass(frozen=True)
class FloatTerm:
    """SMT-LIB text, with a {} for each bit-vector in it, and their values and widths in turn.

    The text may also hold a {=}, for an exact value: a count, and the exponent of its last place.
    """

    text: str
    operands: tuple[Any, ...] = ()


def apply(function: str, *terms: FloatTerm) -> FloatTerm:
    """A function of the theory, applied."""
    operands = tuple(operand for term in terms for operand in term.operands)
    return FloatTerm(f"({function} {' '.join(term.text for term in terms)})", operands)


def holds(predicate: str, *terms: FloatTerm) -> Any:
    """A predicate of the theory, as a condition. On plain ints z3 evaluates it."""
    term = apply(predicate, *terms)
    return _condition(term.text, *term.operands)


@primitive
def _condition(text: str, *operands: Any) -> Any:
    if "{=}" in _ROUNDED.sub("", text):
        raise TypeError("an exact value has no format of its own: round it at once")
    pairs = zip(re.findall("{=?}", text), operands[::2], operands[1::2], strict=True)
    vectors = [x for kind, *pair in pairs for x in (pair if kind == "{}" else _fields(*pair))]
    condition = node("floating_point", tuple(vectors), 0, 1, text.replace("{=}", "(fp {} {} {})"))
    if all(isinstance(operand, int) for operand in operands):
        return {"sat": True, "unsat": False}[solve(condition).status]
    return condition


def _fields(count: int, unit: int) -> tuple[int, ...]:
    """A non-zero value as a normal float, in a format wide enough to hold it exactly."""
    magnitude = abs(count)
    length, size = magnitude.bit_length(), max(bounds(magnitude)[1].bit_length(), 3)
    exponent = unit + length - 1
    exponent_bits = max(*map(abs, bounds(exponent)), 1024).bit_length() + 2
    field = exponent + (1 << (exponent_bits - 1)) - 1
    fraction = magnitude << maximum(size - length, 0)  # Its leading one falls off the top.
    return select(count < 0, 1, 0), 1, field, exponent_bits, fraction, size - 1


def _to_fp(exponent_bits: int, fraction_bits: int) -> str:
    return f"(_ to_fp {exponent_bits} {fraction_bits + 1})"


def from_bits(bits: Any, format: Format, kept_bits: int | None = None) -> FloatTerm:
    """A code as a float. With `kept_bits`, the float has only that many of its fraction bits."""
    kept = format.fraction_bits if kept_bits is None else kept_bits
    code = bits >> (format.padding_bits + format.fraction_bits - kept)
    size = 1 + format.exponent_bits + kept
    return apply(_to_fp(format.exponent_bits, kept), FloatTerm("{}", (code, size)))


def from_fixed(value: Fixed) -> FloatTerm:
    """A non-zero value, exactly. It can only go into `convert`."""
    return FloatTerm("{=}", (value.count, value.exponent - value.fraction_bits))


def convert(x: FloatTerm, exponent_bits: int, fraction_bits: int, rounding: Rounding) -> FloatTerm:
    """A float, rounded to another format."""
    return apply(f"{_to_fp(exponent_bits, fraction_bits)} {MODES[rounding]}", x)
