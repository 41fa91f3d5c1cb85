"""Matrices from .npy, .npz, .safetensors, .pt and text files. A file's content tells its kind."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from mmaspec.errors import InputError, InputTypeError
from mmaspec.files.numpy_files import NEVER_UNPICKLED, NPY_MAGIC, ZIP_MAGIC, npz_arrays, read_npy
from mmaspec.files.reading import PathName, located, open_input, size_of
from mmaspec.files.safetensors import safetensors_arrays
from mmaspec.files.tables import Table, read_table
from mmaspec.files.torch_files import is_torch_archive, torch_arrays
from mmaspec.formats import F64, Format
from mmaspec.values.arrays import as_array, round_to, to_bits
from mmaspec.values.dtypes import format_of, type_of
from mmaspec.values.recode import Bits, bits_dtype
from mmaspec.values.text import is_bit_pattern, parse_number, quoted

ARCHIVES = (".npz", ".safetensors", ".pt")
"""The kinds of file that hold named arrays."""


@dataclass(frozen=True)
class Matrix:
    """An operand as its file holds it, before it is known which format it is for."""

    name: str
    source: str
    """The file, for messages. An array from Python has none."""
    data: NDArray[Any] | Table
    flipped: bool = False
    """Whether text is read with its lines as columns."""

    @property
    def shape(self) -> tuple[int, ...]:
        """Text always has two dimensions."""
        if isinstance(self.data, Table):
            return (len(self.data.rows), len(self.data.rows[0].cells))[:: -1 if self.flipped else 1]
        return self.data.shape

    @property
    def format(self) -> Format | None:
        """The format of its dtype. Text, integers and raw bytes have none."""
        return None if isinstance(self.data, Table) else format_of(self.data.dtype)

    @property
    def operand_type(self) -> Format | None:
        """The type of A or B that its dtype names: the same, or that of 8-bit integers or bools."""
        return None if isinstance(self.data, Table) else type_of(self.data.dtype)

    @property
    def notes(self) -> list[str]:
        """What the user should know about how text was read."""
        return self.data.notes if isinstance(self.data, Table) else []

    def bits(self, format: Format, *, round: bool = False) -> Bits:
        """Its bit patterns in a format. `round` rounds values, and leaves bit patterns alone."""
        with located(self.source):
            if isinstance(self.data, Table):
                return self._parse(self.data, format, round)
            data = self.data
            if round and self._holds_floats() and self.format != format:
                data = np.rint(data) if format.integer else round_to(data, format)
            return to_bits(data, format, self.name)

    def transposed(self) -> "Matrix":
        """The same with its last two dimensions exchanged."""
        if not isinstance(self.data, Table):
            return replace(self, data=self.data.swapaxes(-1, -2))
        return replace(self, flipped=not self.flipped)

    def values(self) -> NDArray[Any]:
        """Its values, where no format is known: in its own dtype, and text as float64."""
        with located(self.source):
            if isinstance(self.data, Table):
                for place, cell in self.data.cells():
                    if is_bit_pattern(cell):
                        raise InputError(f"{place}: {cell} is a bit pattern, and values are needed")
                return self._parse(self.data, F64, round=True).view(np.float64)
            if self.data.dtype.type is np.void:
                raise InputTypeError(
                    f"{self.name} holds raw bytes, and values are needed: save floats or integers"
                )
            return self.data

    def _holds_floats(self) -> bool:
        return isinstance(self.data, np.ndarray) and "float" in self.data.dtype.name

    def _parse(self, table: Table, format: Format, round: bool) -> Bits:
        codes = {}
        for place, cell in table.cells():
            try:
                codes[cell] = parse_number(cell, format, round=round)
            except InputError as error:
                row = next(i for i, row in enumerate(table.rows) if cell in row.cells)
                element = f"{self.name}[{row}, {table.rows[row].cells.index(cell)}]"
                raise InputError(f"{place}, {element}: {error}") from None
        rows = [[codes[cell] for cell in row.cells] for row in table.rows]
        bits = np.array(rows, bits_dtype(format))
        return bits.T if self.flipped else bits


def kind_of(file: BinaryIO, path: PathName) -> str:
    """The kind of an open file, by its first bytes: .npy, .npz, .safetensors, .pt or text."""
    start = file.read(262)
    file.seek(0)
    if start.startswith(NPY_MAGIC):
        return ".npy"
    if start.startswith(ZIP_MAGIC):
        return ".pt" if is_torch_archive(file) else ".npz"
    if start[4:9] == b"\0\0\0\0{":
        return ".safetensors"
    if start[:1] == b"\x80" and start[1:2] in (b"\2", b"\3", b"\4", b"\5"):
        raise InputError(f"it is a pickle, and {NEVER_UNPICKLED}")
    if start.startswith(b"\x1f\x8b") or start[256:] == b"\0ustar":
        raise InputError("it is a tar archive, or is compressed twice: unpack it first")
    if (suffix := Path(path).suffix.lower()) in (".npy", ".pth", *ARCHIVES):
        problem = f"it is truncated, or is not a {suffix} file" if start else "it is empty"
        raise InputError(problem)
    return "text"


def read_matrix(path: PathName, name: str, key: str | None = None) -> Matrix:
    """Read one operand. Of several arrays it takes `key`, or else the one with its name."""
    with open_input(path) as file:
        kind = kind_of(file, path)
        if kind in ARCHIVES:
            arrays = _arrays(file, kind)
            only = next(iter(arrays)) if len(arrays) == 1 and key is None else None
            found = only or _find(key or name, arrays)
            if found is None:
                raise InputError(f"{_lacks([key or name], arrays)}. Choose one as {path}:NAME")
            return _load(name, path, found, arrays)
        if key is not None:
            raise InputError(f"it has no named arrays, so none named {quoted(key)}")
        if kind == "text":
            return Matrix(name, str(path), read_table(file))
        return Matrix(name, str(path), as_array(read_npy(file, size_of(file)), name))


def named_matrices(
    file: BinaryIO, path: PathName, required: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, Matrix]:
    """The arrays of an open .npz, .safetensors or .pt file that have these names, in any case."""
    kind = kind_of(file, path)
    if kind not in ARCHIVES:
        raise InputError(
            f"it holds one matrix: give a file for each of {', '.join(required)}, "
            "or one .npz, .safetensors or .pt file with arrays of those names"
        )
    arrays = _arrays(file, kind)
    keys = {name: _find(name, arrays) for name in (*required, *optional)}
    if missing := [name for name in required if keys[name] is None]:
        raise InputError(_lacks(missing, arrays))
    return {name: _load(name, path, key, arrays) for name, key in keys.items() if key}


_Arrays = dict[str, Callable[[], NDArray[Any]]]


def _arrays(file: BinaryIO, kind: str) -> _Arrays:
    return {".npz": npz_arrays, ".pt": torch_arrays}.get(kind, safetensors_arrays)(file)


def _find(name: str, keys: Iterable[str]) -> str | None:
    """The key that is the name; failing that, the only one that is the name in another case."""
    found = [key for key in keys if key.lower() == name.lower()]
    if name in found:
        return name
    if len(found) > 1:
        raise InputError(f"{name} could be {' or '.join(map(quoted, found))}")
    return found[0] if found else None


def _lacks(names: Sequence[str], arrays: _Arrays) -> str:
    some = [*map(quoted, list(arrays)[:12]), *(["..."] if len(arrays) > 12 else [])]
    return f"it has no array named {', '.join(names)}. It has: {', '.join(some) or 'none'}"


def _load(name: str, path: PathName, key: str, arrays: _Arrays) -> Matrix:
    with located(f"array {quoted(key)}"):
        return Matrix(name, str(path), as_array(arrays[key](), name))
