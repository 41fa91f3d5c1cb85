"""Many vectors as text at once. All their lines are equally long, so each is filled in by NumPy."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mmaspec.files.vectors import Vector
from mmaspec.units.instruction import Instruction
from mmaspec.values.recode import Bits, bits_dtype

Text = NDArray[np.uint8]
"""ASCII, with a line or a part of one in each row."""


class Rows(NamedTuple):
    """Vectors of one instruction and one case."""

    arrays: Mapping[str, Bits]
    """a, b, c, d, any scales and any `selected`, with a vector in each row."""
    by_value: NDArray[np.bool_]
    case: str

    @classmethod
    def of(cls, vector: Vector) -> "Rows":
        """One vector of a suite. Its case is what it catches, if anything."""
        op = vector.op
        formats = {"a": op.a_format, "b": op.b_format, "c": op.c_format, "d": op.d_format}
        if op.scale_format:
            formats |= dict.fromkeys(("scale_a", "scale_b"), op.scale_format)
        arrays = {x: np.array([getattr(vector, x)], bits_dtype(formats[x])) for x in formats}
        if op.sparsity:
            arrays["selected"] = np.array([vector.selected], np.uint16)
        case = ", ".join(vector.extra.get("catches") or [vector.extra["case"]])
        return cls(arrays, np.array([vector.match == "value"]), case)


def hex_digits(codes: NDArray[Any]) -> Text:
    """Each code's digits, along a new last axis."""
    text = codes.astype(codes.dtype.newbyteorder(">")).tobytes().hex().encode()
    return np.frombuffer(text, np.uint8).reshape(*codes.shape, 2 * codes.itemsize)


def joined(parts: Sequence[str | Text], rows: tuple[int, ...]) -> Text:
    """The parts side by side. A string goes in every row."""
    texts = (np.frombuffer(x.encode(), np.uint8) if isinstance(x, str) else x for x in parts)
    return np.concatenate([np.broadcast_to(x, (*rows, x.shape[-1])) for x in texts], -1)


def _looked_up(words: Sequence[str], indices: NDArray[Any]) -> Text:
    size = max(map(len, words))
    table = np.frombuffer("".join(word.rjust(size) for word in words).encode(), np.uint8)
    return table.reshape(-1, size)[indices.astype(np.intp)]


def json_lines(op: Instruction, rows: Rows) -> bytes:
    """The rows as vector lines."""
    first = Vector(op, **{name: bits[0].tolist() for name, bits in rows.arrays.items()})
    unit = {key: x for key, x in first.to_record().items() if key not in rows.arrays}

    def parts() -> Iterator[str | Text]:
        yield json.dumps(unit | {"case": rows.case})[:-1]
        for name, bits in rows.arrays.items():
            if name == "selected":
                items = joined([_looked_up(list(map(str, range(op.k))), bits), ", "], bits.shape)
            else:
                items = joined(['"0x', hex_digits(bits), '", '], bits.shape)
            listed = bits.ndim > 1
            yield from (
                f', "{name}": ' + "[" * listed,
                items.reshape(len(bits), -1)[:, :-2],
                "]" * listed,
            )
        yield from (', "match": ', _looked_up(['"bits"', '"value"'], rows.by_value), "}\n")

    return joined(list(parts()), rows.by_value.shape).tobytes()
