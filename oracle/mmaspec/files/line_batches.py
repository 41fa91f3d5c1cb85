"""Reading many vector lines at once, as arrays.

Lines that differ only in their bit patterns make a batch. `Vector` reads its first line, and any
line that is spelt unusually or is wrong, so it alone says what a line may be.
"""

import re
from array import array
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from mmaspec.errors import MmaspecError
from mmaspec.files.reading import parse_json
from mmaspec.files.vectors import Vector, parse_line
from mmaspec.formats import Format
from mmaspec.values.recode import Bits, bits_dtype

_SHARED = "version", "arch", "instruction", "unit", "match"
_LISTS = "a", "b", "scale_a", "scale_b"
_ABSENT = [()] * len(_SHARED)


class LineBatch:
    """Lines with one instruction, one `match`, and equally long lists."""

    def __init__(self, first: Vector, selects: bool) -> None:
        self.first, self._selects, op = first, selects, first.op
        self.numbers: list[int] = []
        scale = op.scale_format or op.a_format
        lists = zip(_LISTS, (op.a_format, op.b_format, scale, scale), strict=True)
        self._fields = [(name, format, len(getattr(first, name))) for name, format in lists]
        self._fields += [("c", op.c_format, 1), ("d", op.d_format, 1)]
        spelling = (f"(?:{_spelling(format)},){{{count}}}+" for _, format, count in self._fields)
        self._usual = re.compile("".join(spelling))
        self._bytes, self._selected = bytearray(), array("I")

    def add(self, number: int, record: Mapping[str, Any]) -> None:
        """Take a line, or raise an error if it is not spelt as `Vector` would write it."""
        words = record["a"] + record["b"] + record.get("scale_a", []) + record.get("scale_b", [])
        words += record["c"], record["d"], ""
        if not self._usual.fullmatch(text := ",".join(words)):
            raise ValueError
        if self._selects:
            self._selected.fromlist(record["selected"])
        self._bytes += bytes.fromhex(text[2:-1].replace(",0x", ""))
        self.numbers.append(number)

    def arrays(self) -> dict[str, Bits]:
        """Each field, with a row for each line. Any `selected` is not yet checked."""
        layout = [(x, bits_dtype(format).newbyteorder(">"), (n,)) for x, format, n in self._fields]
        rows = np.frombuffer(self._bytes, layout)
        arrays = {name: rows[name].astype(bits_dtype(format)) for name, format, _ in self._fields}
        if self._selects:
            arrays["selected"] = np.array(self._selected).reshape(len(rows), -1)
        return arrays


def _spelling(format: Format) -> str:
    """A regular expression for the format's bit patterns, with all their digits."""
    whole, spare = divmod(format.width, 4)
    top = f"[0-{(1 << spare) - 1}]" * bool(spare)
    zeros = format.storage_bits // 4 - whole - bool(spare)
    return f"0x{'0' * zeros}{top}{'[0-9a-fA-F]' * whole}"


def read_batches(lines: Mapping[int, str]) -> list[LineBatch]:
    """The batches, in the order of their first lines."""
    batches: dict[Hashable, LineBatch] = {}
    for number, text in lines.items():
        try:
            record = parse_json(text)
            batches[_kind(record)].add(number, record)
        except (MmaspecError, AttributeError, KeyError, OverflowError, TypeError, ValueError):
            vector, record = parse_line(number, text), parse_json(text)
            if (kind := _kind(record)) not in batches:
                selects = bool(vector.op.sparsity) and record.get("selected") is not None
                batches[kind] = LineBatch(vector, selects)
            batches[kind].add(number, vector.to_record())
    return list(batches.values())


def _kind(record: Mapping[str, Any]) -> Hashable:
    """What the lines of a batch share. `repr` tells 1 from true."""
    lists = map(record.get, (*_LISTS, "selected"))
    lengths = [len(x) if type(x) is list else type(x) for x in lists]
    return repr([*map(record.get, _SHARED, _ABSENT)]), *lengths
