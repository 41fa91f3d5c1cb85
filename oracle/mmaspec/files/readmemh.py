"""Vectors as hex for Verilog's $readmemh: one word for each, with comments that give its layout."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mmaspec.files.vectors import Vector
from mmaspec.formats import Format

VERSION = 1


class _Field(NamedTuple):
    name: str
    codes: Sequence[int]
    width: int
    """The bits that one code takes up."""
    meaning: str


def _fields(vector: Vector) -> list[_Field]:
    """From the word's most significant end."""

    def field(name: str, codes: Sequence[int], format: Format) -> _Field:
        many = "" if name in ("c", "d") else f"{len(codes)} x "
        return _Field(
            name, codes, format.storage_bits, f"{many}{format}, {format.storage_bits} bits"
        )

    op = vector.op
    fields = [field("a", vector.a, op.a_format), field("b", vector.b, op.b_format)]
    if op.scale_format:
        fields.append(field("scale_a", vector.scale_a, op.scale_format))
        fields.append(field("scale_b", vector.scale_b, op.scale_format))
    if op.sparsity:
        places = [column % op.sparsity.group for column in vector.selected or ()]
        fields.append(_Field("selected", places, 4, f"{len(places)} x a place in a group, 4 bits"))
    fields += [field("c", [vector.c], op.c_format), field("d", [vector.d], op.d_format)]
    meaning = "0: d's very bits. 1: any NaN if d is a NaN, either zero if d is a zero"
    return [*fields, _Field("match", [vector.match == "value"], 4, meaning)]


def readmemh_lines(vectors: Sequence[Vector]) -> Iterator[str]:
    """The file's lines, for one unit's vectors of one length."""
    op, fields = vectors[0].op, _fields(vectors[0])
    top = sum(len(field.codes) * field.width for field in fields)
    yield f"// mmaspec vectors for $readmemh, version {VERSION}"
    yield f"// {op.arch} {op.name}".encode("ascii", "replace").decode()
    yield f"// reg [{top - 1}:0] vectors [0:{len(vectors) - 1}];"
    yield "// Element 0 of a list is in its field's lowest bits."
    for field in fields:
        bottom = top - len(field.codes) * field.width
        yield f"// {f'[{top - 1}:{bottom}]':12} {field.name:8} {field.meaning}"
        top = bottom
    for vector in vectors:
        word = "_".join(
            "".join(f"{code:0{field.width // 4}x}" for code in reversed(field.codes))
            for field in _fields(vector)
        )
        yield f"{word} // {', '.join(vector.extra.get('catches') or [vector.extra['case']])}"
