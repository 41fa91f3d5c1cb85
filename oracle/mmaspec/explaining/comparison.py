"""One dot product on several units, with the results grouped by value."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from mmaspec.arithmetic import Operands, Unspecified
from mmaspec.arithmetic.agreement import open_bits
from mmaspec.errors import InputError
from mmaspec.formats import Format
from mmaspec.units.catalog import ArchLike, architecture, as_unit
from mmaspec.units.defaults import OperandTypes, choose_instruction
from mmaspec.units.describe import unit_name
from mmaspec.units.instruction import Instruction
from mmaspec.values.exact import Value, exact_dot, ulp, value_of
from mmaspec.values.text import parse_number, show_value, show_without_payload


@dataclass(frozen=True)
class Result:
    """What one unit returns."""

    op: Instruction
    bits: int
    error_ulps: Fraction | None
    """(result − exact) / the spacing of D's format at the exact value, where both are finite."""

    @property
    def value(self) -> Value:
        """The value of the bits."""
        return value_of(self.bits, self.op.d_format)

    @property
    def unspecified(self) -> Unspecified | None:
        """What about these very bits is not known."""
        kind = open_bits(self.bits, self.op.d_format)
        return kind if kind in self.op.unspecified else None


@dataclass(frozen=True)
class Comparison:
    """The exact value, and what each unit makes of it."""

    exact: Value
    groups: list[list[Result]]
    """Equal values share a group, and so do all NaNs: no unspecified bit can part or join two.

    The group that is furthest from the exact value comes first.
    """
    left_out: dict[Instruction, str]
    """The units whose formats can't hold the operands, and why."""


def choose_units(
    archs: Sequence[ArchLike],
    name: str | None,
    types: OperandTypes | None,
    accumulator: str | None,
    sparse: bool = False,
) -> tuple[list[Instruction], list[str]]:
    """Each architecture's instruction, and the names of those that have none that fits.

    A custom unit is its own instruction. It is an error if no architecture has one.
    """
    ops, lacking, errors = [], [], []
    for arch in archs:
        unit = as_unit(arch)
        known = unit or architecture(str(arch)).name
        try:
            ops.append(
                choose_instruction(
                    known, None if unit else name, types, accumulator=accumulator, sparse=sparse
                )
            )
        except InputError as error:
            lacking.append(unit_name(unit) if unit else str(known))
            errors.append(error)
    if not ops:
        raise errors[0]
    return list(dict.fromkeys(ops)), list(dict.fromkeys(lacking))


def compare(ops: Sequence[Instruction], source: Instruction, operands: Operands) -> Comparison:
    """Run the oracle of each unit on the same values, which are given as `source`'s bits."""
    padded = source.operands(operands.a, operands.b, operands.c, operands.scale_a, operands.scale_b)
    exact = exact_dot(source.arithmetic, padded)
    groups: dict[str, list[Result]] = {}
    left_out = {}
    for op in ops:
        try:
            result = _result(op, source, operands, exact)
        except InputError as error:
            left_out[op] = str(error)
        else:
            groups.setdefault(show_value(result.value), []).append(result)
    ordered = sorted(groups.values(), key=lambda group: _nearness(group[0].value, exact))
    return Comparison(exact, ordered, left_out)


def _result(op: Instruction, source: Instruction, operands: Operands, exact: Value) -> Result:
    if (op.scale_format, op.scale_block) != (source.scale_format, source.scale_block):
        raise InputError("it takes other scales")
    a = [_translated(bits, source.a_format, op.a_format) for bits in operands.a]
    b = [_translated(bits, source.b_format, op.b_format) for bits in operands.b]
    c = _translated(operands.c, source.c_format, op.c_format)
    bits = op.reference(a, b, c, scale_a=operands.scale_a, scale_b=operands.scale_b)
    value = value_of(bits, op.d_format)
    if isinstance(value, float) or isinstance(exact, float):
        return Result(op, bits, None)
    return Result(op, bits, (value - exact) / ulp(exact, op.d_format))


def _translated(bits: int, source: Format, target: Format) -> int:
    """The same number in another format. OCP's and AMD's fp8 give one code different values."""
    if source == target:
        return bits
    text = show_without_payload(bits, source)
    try:
        return parse_number(text, target)
    except InputError:
        raise InputError(f"its {target} can't hold {text}") from None


def _nearness(value: Value, exact: Value) -> tuple[bool, Fraction]:
    if isinstance(value, float) or isinstance(exact, float):
        return show_value(value) == show_value(exact), Fraction(0)
    return True, -abs(value - exact)
