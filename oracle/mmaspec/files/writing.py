"""Writing a matrix of results, so that it reads back to the same bits."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mmaspec.errors import InputError
from mmaspec.files.atomic import atomic_write, kind_suffix
from mmaspec.files.reading import PathName
from mmaspec.files.safetensors import has_dtype, write_safetensors
from mmaspec.formats import F16, F32, F64, Format
from mmaspec.values.arrays import from_bits
from mmaspec.values.dtypes import dtype_of, format_of
from mmaspec.values.recode import Bits
from mmaspec.values.text import show_number

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": " "}
SUFFIXES = (".npy", ".npz", ".safetensors", *_SEPARATORS)


def check_output(path: PathName) -> str:
    """The suffix of a file that is to be written, which says what kind it is."""
    suffix = kind_suffix(path)
    if suffix not in SUFFIXES:
        raise InputError(f"can't write {path}: its name must end in one of {', '.join(SUFFIXES)}")
    if not Path(path).parent.is_dir():
        raise InputError(f"can't write {path}: there is no folder {Path(path).parent}")
    return suffix


def write_matrix(path: PathName, bits: Bits, format: Format) -> None:
    """Write D: values, or bit patterns where the kind of file has no dtype for the format."""
    suffix, dtype = check_output(path), dtype_of(format)
    if suffix in _SEPARATORS and bits.ndim != 2:
        raise InputError(f"can't write {path}: text holds one matrix, not a shape of {bits.shape}")
    kept = has_dtype(dtype) if suffix == ".safetensors" else format in (F64, F32, F16)
    array = bits.view(dtype) if kept and format_of(dtype) == format else bits
    if format.integer:
        array = from_bits(bits, format)
    # With a point, a row of 0, 1, 2 can't be taken for column numbers. Among integers it never is.
    point = "" if format.integer else ".0"
    with atomic_write(path) as file:
        if suffix in _SEPARATORS:
            for cells in shown_rows(bits, format):
                words = (cell + point if cell.lstrip("-").isdigit() else cell for cell in cells)
                file.write(f"{_SEPARATORS[suffix].join(words)}\n".encode())
        elif suffix == ".safetensors":
            write_safetensors(file, "D", array)
        elif suffix == ".npz":
            np.savez(file, D=array)
        else:
            np.save(file, array)


def shown_rows(bits: Bits, format: Format) -> Iterator[list[str]]:
    """The rows of a matrix, with each value as text."""
    for row in bits:
        if format.integer:
            yield list(map(str, from_bits(row, format).tolist()))
        else:
            yield [show_number(code, format) for code in row.tolist()]
