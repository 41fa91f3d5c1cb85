"""Vectors as hex for Verilog's $readmemh: one word for each, with comments that give its layout."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mmaspec.files.bulk_lines import Rows, Text, hex_digits, joined
from mmaspec.formats import Format
from mmaspec.units.instruction import Instruction

VERSION = 1


class Field(NamedTuple):
    """A part of the word."""

    name: str
    length: int
    width: int
    """The bits that one code takes up."""
    meaning: str
    bottom: int = 0
    """Its lowest bit in the word."""

    @property
    def top(self) -> int:
        """Its highest bit."""
        return self.bottom + self.length * self.width - 1


def fields_of(op: Instruction) -> list[Field]:
    """From the word's most significant end."""

    def field(name: str, length: int, format: Format) -> Field:
        many = "" if name in ("c", "d") else f"{length} x "
        return Field(
            name, length, format.storage_bits, f"{many}{format}, {format.storage_bits} bits"
        )

    fields = [field("a", op.k, op.a_format), field("b", op.k, op.b_format)]
    if op.scale_format:
        fields += [field(f"scale_{x}", op.k // op.scale_block, op.scale_format) for x in "ab"]
    if op.sparsity:
        fields.append(Field("selected", op.k // 2, 4, f"{op.k // 2} x a place in a group, 4 bits"))
    meaning = "0: d's very bits. 1: any NaN if d is a NaN, either zero if d is a zero"
    fields += [
        field("c", 1, op.c_format),
        field("d", 1, op.d_format),
        Field("match", 1, 4, meaning),
    ]
    sizes = [one.top + 1 for one in fields]
    return [one._replace(bottom=sum(sizes[index + 1 :])) for index, one in enumerate(fields)]


def words(op: Instruction, rows: Rows) -> Text:
    """Each vector's word, with _ between its fields."""
    arrays, count = {**rows.arrays, "match": rows.by_value.astype(np.uint8)}, len(rows.by_value)
    if op.sparsity:
        arrays["selected"] = (arrays["selected"] % op.sparsity.group).astype(np.uint8)
    parts: list[str | Text] = []
    for field in fields_of(op):
        digits = hex_digits(arrays[field.name].reshape(count, -1)[:, ::-1])
        parts += [digits[..., -field.width // 4 :].reshape(count, -1), "_"]
    return joined(parts[:-1], (count,))


def readmemh_heading(op: Instruction, count: int) -> Iterator[str]:
    """The comments that open a file of so many vectors."""
    fields = fields_of(op)
    yield f"// mmaspec vectors for $readmemh, version {VERSION}"
    yield f"// {op.arch} {op.name}".encode("ascii", "replace").decode()
    yield f"// reg [{fields[0].top}:0] vectors [0:{count - 1}];"
    yield "// Element 0 of a list is in its field's lowest bits."
    yield from (f"// {f'[{x.top}:{x.bottom}]':12} {x.name:8} {x.meaning}" for x in fields)


def readmemh_lines(op: Instruction, rows: Rows) -> bytes:
    """A line for each vector, with its case in a comment."""
    return joined([words(op, rows), f" // {rows.case}\n"], rows.by_value.shape).tobytes()
