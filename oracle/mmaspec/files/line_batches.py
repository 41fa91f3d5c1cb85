"""Reading many vector lines at once, as arrays.

Lines that differ only in their bit patterns make a batch. `Vector` reads its first line, and any
line that is spelt unusually or is wrong, so it alone says what a line may be.
"""

import operator
import re
from array import array
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from itertools import accumulate, pairwise, repeat
from typing import Any

import numpy as np

from mmaspec.errors import MmaspecError
from mmaspec.files.reading import parse_json
from mmaspec.files.vectors import Vector, parse_line
from mmaspec.values.recode import Bits, bits_dtype

_USUAL_PATTERNS = re.compile(r"0[xX][0-9a-fA-F]{1,16}+(?:,0[xX][0-9a-fA-F]{1,16}+)*+")
_SHARED = "version", "arch", "instruction", "unit", "match"
_FIELDS = "a", "b", "scale_a", "scale_b", "c", "d"


@dataclass
class LineBatch:
    """Lines with one instruction, one `match`, and equally long lists."""

    first: Vector
    selects: bool
    """Whether they give a sparse instruction's `selected`. That is left to the replay to check."""
    numbers: list[int] = field(default_factory=list)
    codes: "array[int]" = field(default_factory=lambda: array("Q"))
    """Each line's fields in turn, and then any `selected`."""

    def __post_init__(self) -> None:
        x, op = self.first, self.first.op
        scale = op.scale_format or op.a_format
        self._formats = op.a_format, op.b_format, scale, scale, op.c_format, op.d_format
        self._lengths = *map(len, (x.a, x.b, x.scale_a, x.scale_b)), 1, 1
        pairs = zip(self._formats, self._lengths, strict=True)
        self.bounds = [1 << format.width for format, length in pairs for _ in range(length)]

    def arrays(self) -> dict[str, Bits]:
        """Each field, with a row for each line."""
        table = np.frombuffer(self.codes, np.uint64).reshape(len(self.numbers), -1)
        spans = pairwise([0, *accumulate(self._lengths)])
        arrays = {
            name: table[:, start:stop].astype(bits_dtype(format))
            for name, format, (start, stop) in zip(_FIELDS, self._formats, spans, strict=True)
        }
        return arrays | ({"selected": table[:, len(self.bounds) :]} if self.selects else {})


def read_batches(lines: Mapping[int, str]) -> list[LineBatch]:
    """The batches, in the order of their first lines."""
    batches: dict[Hashable, LineBatch] = {}
    for number, text in lines.items():
        try:
            record = parse_json(text)
            batch = batches[_kind(record)]
            codes = _usual_codes(record, batch)
        except (MmaspecError, AttributeError, KeyError, OverflowError, TypeError, ValueError):
            x, record = parse_line(number, text), parse_json(text)
            selects = bool(x.op.sparsity) and record.get("selected") is not None
            batch = batches.setdefault(_kind(record), LineBatch(x, selects))
            selected = x.selected if selects else None
            codes = [*x.a, *x.b, *x.scale_a, *x.scale_b, x.c, x.d, *(selected or ())]
        batch.numbers.append(number)
        batch.codes.fromlist(codes)
    return list(batches.values())


def _kind(record: Mapping[str, Any]) -> Hashable:
    """What the lines of a batch share. `repr` tells 1 from true."""
    lists = map(record.get, ("a", "b", "scale_a", "scale_b", "selected"))
    lengths = [len(x) if type(x) is list else type(x) for x in lists]
    return repr([record.get(key, ...) for key in _SHARED]), *lengths


def _usual_codes(record: Mapping[str, Any], batch: LineBatch) -> list[int]:
    words = record["a"] + record["b"] + record.get("scale_a", []) + record.get("scale_b", [])
    words += record["c"], record["d"]
    codes = list(map(int, words, repeat(16)))
    usual = _USUAL_PATTERNS.fullmatch(",".join(words))
    if not (usual and all(map(operator.lt, codes, batch.bounds))):
        raise ValueError
    return codes + array("I", record["selected"]).tolist() if batch.selects else codes
