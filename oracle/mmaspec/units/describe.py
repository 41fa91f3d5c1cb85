"""Instructions and their arithmetic, in plain words."""

from dataclasses import fields
from itertools import groupby
from typing import Any

from mmaspec.architectures.definition import Form
from mmaspec.arithmetic import Arithmetic, Rounding, Unspecified
from mmaspec.arithmetic.parameters import Role, parameters_of
from mmaspec.formats import Format
from mmaspec.units.instruction import Instruction

_ROUNDED = {
    Rounding.TOWARD_ZERO: "rounded toward zero",
    Rounding.NEAREST_EVEN: "rounded to nearest even",
    Rounding.NEAREST_AWAY: "rounded to nearest, ties away from zero",
    Rounding.UP: "rounded up",
    Rounding.DOWN: "rounded down",
    Rounding.ODD: "rounded to odd",
}
_UNSPECIFIED = {Unspecified.NAN_BITS: "a NaN's bits", Unspecified.ZERO_SIGN: "a zero's sign"}


def describe(rule: Arithmetic) -> str:
    """A rule's parameters as one phrase, its formats aside."""
    text = f"; a {rule.scale_format} scale per {rule.scale_block}" if rule.scale_format else ""
    for name, declared in (parameters_of(rule, Role.SIZE) | parameters_of(rule)).items():
        value, joins = getattr(rule, name), declared.phrase.startswith(",")
        usual = joins and value == declared.default_for(rule)
        if value is None or value is False or usual or not declared.phrase:
            continue
        words = describe(value) if isinstance(value, Arithmetic) else _ROUNDED.get(value, value)
        text += ("" if joins else "; ") + declared.phrase.format(words)
    return text.removeprefix("; ")


def describe_unspecified(rule: Arithmetic) -> str:
    """What about a result is not known, or nothing."""
    return " and ".join(words for what, words in _UNSPECIFIED.items() if what in rule.unspecified)


def parameters(rule: Arithmetic) -> dict[str, Any]:
    """A rule and its parameters, as plain values."""
    plain: dict[str, Any] = {"rule": rule.name, "rule_number": rule.number}
    for field in fields(rule):
        value = getattr(rule, field.name)
        if isinstance(value, Arithmetic):
            value = parameters(value)
        plain[field.name] = str(value) if isinstance(value, Format | Rounding) else value
    return plain


def folded_name(form: Form) -> str:
    """The name of a family of shapes, with M and N in place of the sizes that vary."""
    m, n = ({str(size) for size in sizes} for sizes in zip(*form.shapes, strict=True))
    name = form.spelling.replace("{m}", m.pop() if len(m) == 1 else "M")
    return name.replace("{n}", n.pop() if len(n) == 1 else "N")


def describe_shapes(form: Form) -> str:
    """The values of M and N in a folded name, such as "N = 8..256 by 8"; or nothing."""
    every_m = sorted({m for m, _ in form.shapes})
    parts = []
    for every_n, same in groupby(every_m, lambda m: sorted(n for x, n in form.shapes if x == m)):
        sizes = [f"M = {_sizes(list(same))}"] if len(every_m) > 1 else []
        if len({n for _, n in form.shapes}) > 1:
            sizes.append(f"N = {_sizes(every_n)}")
        parts.append("; ".join(sizes))
    return " or ".join(parts)


def _sizes(sizes: list[int]) -> str:
    if len(sizes) > 3 and sizes == list(range(sizes[0], sizes[-1] + 1, sizes[1] - sizes[0])):
        return f"{sizes[0]}..{sizes[-1]} by {sizes[1] - sizes[0]}"
    return ", ".join(map(str, sizes))


def unit_name(op: Instruction) -> str:
    """The architecture's name, or a custom unit's own."""
    return op.name if op.family == "custom" else op.arch


def full_name(op: Instruction) -> str:
    """The architecture's name and the instruction's, or a custom unit's own."""
    return op.name if op.family == "custom" else f"{op.arch} {op.name}"


def unit_cells(op: Instruction) -> list[str]:
    """A unit's cells under the headings Architecture and Instruction."""
    return [unit_name(op), "(custom unit)" if op.family == "custom" else op.name]
