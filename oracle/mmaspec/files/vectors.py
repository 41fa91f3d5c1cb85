"""The vector format: JSON Lines, with one dot product and its result on each line."""

import json
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO, Self

from mmaspec.arithmetic import Operands
from mmaspec.arithmetic.agreement import same_value
from mmaspec.errors import InputError, InputTypeError
from mmaspec.files.atomic import atomic_write
from mmaspec.files.reading import (
    PathName,
    check_size,
    located,
    open_input,
    parse_json,
    size_of,
    text_lines,
)
from mmaspec.formats import Format
from mmaspec.units.catalog import architecture, instruction
from mmaspec.units.custom import unit_from_parameters, unit_parameters
from mmaspec.units.describe import full_name
from mmaspec.units.instruction import Instruction
from mmaspec.values.text import quoted, short_number

__all__ = ["Vector", "read_vectors", "write_vectors"]

VERSION = 1
MAX_VECTOR_FILE_BYTES = 256 << 20

_SHOWN = 16
_LISTS = ("a", "b", "scale_a", "scale_b")
_KEYS = {"version", "arch", "instruction", "unit", *_LISTS, "c", "d", "match"}
_PATTERN = re.compile(r"0[xX][0-9a-fA-F]{1,32}")


@dataclass(frozen=True)
class Vector:
    """One dot product and its result, as bit patterns.

    `a` and `b` are padded with +0 to a multiple of k. Longer ones chain the instruction.
    """

    op: Instruction
    a: Sequence[int]
    b: Sequence[int]
    c: int
    d: int
    scale_a: Sequence[int] = ()
    scale_b: Sequence[int] = ()
    match: str = "bits"
    """With "value", `d` stands for a number: any NaN matches it if it is one, as do both zeros."""
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Any other keys of the line. They are kept and ignored."""
    selected: Sequence[int] | None = None
    """For a sparse instruction, the columns of a's stored values. By default the rule's choice."""

    def __post_init__(self) -> None:
        if sparsity := self.op.form.selected_by:
            for name in "ab":
                object.__setattr__(self, name, sparsity.spread(getattr(self, name)))
            object.__setattr__(self, "op", self.op.whole)
        self.operands()
        if self.op.sparsity:
            object.__setattr__(self, "selected", tuple(self.op.columns(self.a, self.selected)))
        for name in _LISTS:
            object.__setattr__(self, name, tuple(map(int, getattr(self, name))))
        object.__setattr__(self, "c", int(self.c))
        object.__setattr__(self, "d", _result_bits(self.d, self.op))
        object.__setattr__(self, "extra", dict(self.extra))
        if self.match not in ("bits", "value"):
            raise InputError(f'match is "bits" or "value", not {quoted(self.match)}')
        if taken := sorted(_keys(self.op) & self.extra.keys()):
            raise InputError(f"extra can't hold {taken[0]!r}, which the vector format defines")

    @classmethod
    def computed(
        cls,
        op: Instruction,
        a: Sequence[int],
        b: Sequence[int],
        c: int,
        *,
        scale_a: Sequence[int] = (),
        scale_b: Sequence[int] = (),
        extra: Mapping[str, Any] | None = None,
        selected: Sequence[int] | None = None,
    ) -> Self:
        """The vector whose `d` is the oracle's answer."""
        d = op.reference(a, b, c, scale_a=scale_a, scale_b=scale_b, selected=selected)
        return cls(op, a, b, c, d, scale_a, scale_b, extra=extra or {}, selected=selected)

    def operands(self) -> Operands:
        """What the rule sees: the stored products, padded to whole instructions.

        :meta private:
        """
        return self.op.operands(self.a, self.b, self.c, self.scale_a, self.scale_b, self.selected)

    def expected(self) -> int:
        """The oracle's answer for these operands, whatever `d` says."""
        return self.op.chain(self.operands())

    def matches(self, bits: int) -> bool:
        """Whether a result agrees with `d`. Unspecified bits never make a mismatch."""
        bits = _result_bits(bits, self.op)
        if self.match == "value":
            return bool(same_value(self.d, bits, self.op.d_format))
        return bool(self.op.agrees(self.d, bits))

    def __repr__(self) -> str:
        op, pairs = self.op, enumerate(zip(self.a, self.b, strict=True), 1)
        used = max((count for count, pair in pairs if any(pair)), default=0)
        lists = {"a": (self.a[:used], op.a_format), "b": (self.b[:used], op.b_format)}
        if format := op.scale_format:
            lists |= {"scale_a": (self.scale_a, format), "scale_b": (self.scale_b, format)}
        parts = [f"{name} = [{_values(*codes)}]" for name, codes in lists.items()]
        c, d = short_number(self.c, op.c_format), short_number(self.d, op.d_format)
        return f"<Vector {full_name(op)}: {', '.join(parts)}, c = {c}, d = {d}>"

    def to_record(self) -> dict[str, Any]:
        """The JSON object of this vector's line."""
        op = self.op
        record: dict[str, Any] = {"version": VERSION}
        if op.family == "custom":
            record["unit"] = unit_parameters(op)
        else:
            record |= {"arch": op.arch, "instruction": op.name}
        formats = (op.a_format, op.b_format, op.scale_format, op.scale_format)
        for name, format in zip(_LISTS, formats, strict=True):
            if format:
                record[name] = [format.hex(bits) for bits in getattr(self, name)]
        record |= {"c": op.c_format.hex(self.c), "d": op.d_format.hex(self.d)}
        if self.selected is not None:
            record["selected"] = list(self.selected)
        if self.match != "bits":
            record["match"] = self.match
        return record | dict(self.extra)

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """The vector that a line's JSON object describes."""
        if not isinstance(record, Mapping):
            raise InputError(f"a vector is one JSON object on a line, not {quoted(record)}")
        version = record.get("version", VERSION)
        if isinstance(version, bool) or version != VERSION:
            raise InputError(
                f"the vector has version {quoted(version)}; this mmaspec reads version {VERSION}"
            )
        if missing := [key for key in "abcd" if key not in record]:
            raise InputError(f"the vector has no {', '.join(map(json.dumps, missing))}")
        a, b, scale_a, scale_b = (_patterns(record.get(name, []), name) for name in _LISTS)
        c, d = _pattern(record["c"], "c"), _pattern(record["d"], "d")
        op, match = _instruction_of(record), record.get("match", "bits")
        extra = {key: value for key, value in record.items() if key not in _keys(op)}
        selected = record.get("selected") if op.sparsity else None
        return cls(op, a, b, c, d, scale_a, scale_b, match, extra, selected)


def _values(codes: Sequence[int], format: Format) -> str:
    shown = [short_number(bits, format) for bits in codes[:_SHOWN]]
    return ", ".join(shown + [f"and {len(codes) - _SHOWN} more"] * (len(codes) > _SHOWN))


def _keys(op: Instruction) -> set[str]:
    """On a dense instruction's line, `selected` is a key like any other."""
    return _KEYS | {"selected"} if op.sparsity else _KEYS


def _result_bits(d: int, op: Instruction) -> int:
    if not hasattr(d, "__index__"):
        raise InputTypeError(f"d must be a bit pattern, which is an int, not {quoted(d)}")
    bits, format = operator.index(d), op.d_format
    if not 0 <= bits < 1 << format.width:
        raise InputError(f"d = {bits:#x} is not a {format.width}-bit {format} pattern")
    return bits


def _instruction_of(record: Mapping[str, Any]) -> Instruction:
    arch, name, unit = (record.get(key) for key in ("arch", "instruction", "unit"))
    if isinstance(unit, Mapping) and arch is None and name is None:
        with located("unit"):
            return unit_from_parameters(unit)
    if isinstance(arch, str) and isinstance(name, str) and unit is None:
        return instruction(architecture(arch).name, name)  # a name, and never a unit's path
    raise InputError('a vector has either the strings "arch" and "instruction", or a "unit" object')


def _patterns(values: object, name: str) -> list[int]:
    if not isinstance(values, list | tuple):
        raise InputError(f'{name} must be a list such as ["0x3c00"], not {quoted(values)}')
    return [_pattern(value, f"{name}[{index}]") for index, value in enumerate(values)]


def _pattern(value: object, name: str) -> int:
    if not (isinstance(value, str) and _PATTERN.fullmatch(value.strip())):
        raise InputError(
            f'{name} must be a bit pattern in a string, such as "0x3c00", not {quoted(value)}'
        )
    return int(value.strip(), 16)


def vector_lines(file: BinaryIO) -> dict[int, str]:
    """The lines of an open vector file that are not blank, by their number."""
    check_size(size_of(file), MAX_VECTOR_FILE_BYTES, "a vector file")
    return {number: text for number, x in enumerate(text_lines(file), 1) if (text := x.strip())}


def parse_line(
    number: int, text: str, parse: Callable[[Any], Vector] = Vector.from_record
) -> Vector:
    """The vector on a line. An error names the line."""
    with located(f"line {number}"):
        if text == "{" or not text.startswith("{"):
            raise InputError(
                f"a vector file is JSON Lines: one JSON object on each line, not {quoted(text)}"
            )
        return parse(parse_json(text))


def vectors_by_line(
    file: BinaryIO, parse: Callable[[Any], Vector] = Vector.from_record
) -> dict[int, Vector]:
    """The vectors of an open file, by the number of their line."""
    return {number: parse_line(number, text, parse) for number, text in vector_lines(file).items()}


def read_vectors(path: PathName) -> list[Vector]:
    """Read a vector file. An error names the line."""
    with open_input(path) as file:
        return list(vectors_by_line(file).values())


def write_vectors(path: PathName, vectors: Iterable[Vector]) -> None:
    """Write a vector file. It appears whole or not at all."""
    with atomic_write(path) as file:
        for vector in vectors:
            file.write(json.dumps(vector.to_record()).encode() + b"\n")
