"""Reading .npy and .npz files.

np.load trusts a header's size, and can't read what np.save writes for float8_e5m2.
"""

import ast
import math
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.errors import InputError
from mmaspec.files.reading import checked_shape, read_array_bytes
from mmaspec.values.text import quoted

NPY_MAGIC = b"\x93NUMPY"
ZIP_MAGIC = b"PK\x03\x04", b"PK\x05\x06"
NEVER_UNPICKLED = "mmaspec never unpickles: save plain arrays as .npy, .npz or .safetensors"

_MAX_HEADER_BYTES = 10_000


def read_npy(file: IO[bytes], size: int) -> NDArray[Any]:
    """The array in the next `size` bytes. A dtype that .npy has lost comes as raw bytes."""
    header, length = _read_header(file)
    shape, dtype = checked_shape(header["shape"]), _dtype(header["descr"])
    data = read_array_bytes(file, math.prod(shape) * dtype.itemsize, size - length)
    array = np.frombuffer(data, dtype)
    if dtype.kind == "V" and header["descr"].startswith(">"):
        array = array.view(f"u{dtype.itemsize}").byteswap().view(dtype)
    return array.reshape(shape, order="F" if header["fortran_order"] else "C")


def _read_header(file: IO[bytes]) -> tuple[dict[str, Any], int]:
    """The header, and how many bytes come before the data."""
    start = file.read(len(NPY_MAGIC) + 2)
    if not start.startswith(NPY_MAGIC) or start[-2] not in (1, 2, 3):
        raise InputError("it is truncated, or is not a .npy file of version 1, 2 or 3")
    field = file.read(2 if start[-2] == 1 else 4)
    length = int.from_bytes(field, "little")
    text = file.read(min(length, _MAX_HEADER_BYTES))
    try:
        with warnings.catch_warnings(action="ignore"):
            header = ast.literal_eval(text.decode("latin-1"))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        header = None
    keys = header.keys() if isinstance(header, dict) else None
    if len(text) < length or keys != {"descr", "fortran_order", "shape"}:
        raise InputError("its .npy header is truncated or damaged")
    return header, len(start) + len(field) + length


def _dtype(description: object) -> np.dtype[Any]:
    if description in ("|O", "O"):
        raise InputError(f"it holds Python objects, and {NEVER_UNPICKLED}")
    if isinstance(description, str) and re.fullmatch(
        r"[<>|=]?(b1|[fiuV][1248]|f12|f16)", description
    ):
        try:
            return np.dtype("V1" if description.endswith("f1") else description)
        except TypeError:
            pass
    raise InputError(
        f"its dtype, {quoted(description)}, is not one of real numbers or bit patterns"
    )


def npz_arrays(file: IO[bytes]) -> dict[str, Callable[[], NDArray[Any]]]:
    """For each array of an open .npz file, a function that reads it."""
    with zip_errors():
        archive = zipfile.ZipFile(file)
    members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    if not members and any(name.endswith(".pkl") for name in archive.namelist()):
        raise InputError(f"it holds a pickle, and {NEVER_UNPICKLED}")
    if "xl/workbook.xml" in archive.namelist():
        raise InputError("it is a spreadsheet: save it as CSV")
    arrays = {member.filename[:-4]: partial(_read_member, archive, member) for member in members}
    if len(arrays) < len(members):
        raise InputError("two of its arrays have the same name")
    return dict(arrays)


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    # zipfile bounds what it inflates for these two methods alone, and NumPy writes no other.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("it is compressed in a way that np.savez_compressed does not use")
    with zip_errors(), archive.open(member) as file:
        return read_npy(file, member.file_size)


@contextmanager
def zip_errors() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError):
        raise InputError("the archive is truncated, damaged or encrypted") from None
