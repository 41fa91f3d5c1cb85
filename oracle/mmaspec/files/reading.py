"""What every reader shares: opening a user's file, limiting its size, and decoding its text."""

import gzip
import io
import json
import os
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, BinaryIO

from mmaspec.errors import InputError, InputTypeError, MmaspecError
from mmaspec.values.arrays import check_empty
from mmaspec.values.decoding import decoded
from mmaspec.values.text import quoted

PathName = str | os.PathLike[str]

MAX_PIPE_BYTES = 256 << 20
"""A pipe, a device or a gzipped file is read into memory, so it has a limit of its own."""

MAX_ARRAY_BYTES = 1 << 30
"""For one array of a binary file, once it is decompressed."""

MAX_LINES = 1_000_000


@contextmanager
def located(place: object) -> Iterator[None]:
    """Start the message of any input error with the place that it concerns."""
    try:
        yield
    except MmaspecError as error:
        raise type(error)(f"{place}: {error}" if place else str(error)) from None


@contextmanager
def open_input(path: PathName) -> Iterator[BinaryIO]:
    """Open a file for reading and seeking. Any input error while it is open names it."""
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"a file is named by a path, not by {type(path).__name__}")
    with located(path):
        try:
            with open(path, "rb") as file:
                yield _unzipped(file if os.path.isfile(path) else _in_memory(file, "a pipe"))
        except BrokenPipeError:
            raise
        except OSError as error:
            raise InputError(error.strerror or str(error)) from None


def _in_memory(stream: BinaryIO | gzip.GzipFile, what: str) -> BinaryIO:
    data = stream.read(MAX_PIPE_BYTES + 1)
    if len(data) > MAX_PIPE_BYTES:
        raise InputError(f"it is past the limit of {show_size(MAX_PIPE_BYTES)} for {what}")
    return io.BytesIO(data)


def _unzipped(file: BinaryIO) -> BinaryIO:
    zipped = file.read(3) == b"\x1f\x8b\x08"
    file.seek(0)
    try:
        return _in_memory(gzip.GzipFile(fileobj=file), "unpacked gzip data") if zipped else file
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError("its gzip data is truncated or damaged") from None


def size_of(file: BinaryIO) -> int:
    """The length of an open file, which is left at its start."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    return size


def check_size(size: int, limit: int, what: str) -> None:
    """Refuse a size in bytes that is past its limit."""
    if size > limit:
        raise InputError(f"{show_size(size)} is past the limit of {show_size(limit)} for {what}")


def read_array_bytes(file: IO[bytes], needed: int, present: int) -> bytes:
    """The data of an array, whose header says that it needs so many of the bytes present."""
    check_size(needed, MAX_ARRAY_BYTES, "an array")
    if needed == present and len(data := file.read(needed)) == needed:
        return data
    raise InputError(
        f"it is truncated or damaged: its header calls for {needed:,} bytes of data"
        + (f", and there are {max(present, 0):,}" if needed != present else "")
    )


def checked_shape(shape: object) -> tuple[int, ...]:
    """A shape from a file's header. No data limits an empty one, so its sizes are checked here."""
    sizes = shape if isinstance(shape, list | tuple) else [-1]
    if len(sizes) > 16 or not all(type(size) is int and 0 <= size < 1 << 63 for size in sizes):
        raise InputError("its header is damaged: it gives no possible shape")
    check_empty(tuple(sizes), "it")
    return tuple(sizes)


def show_size(size: int) -> str:
    """A size in the largest binary unit that counts it exactly."""
    for shift, unit in ((30, "GiB"), (20, "MiB")):
        if size and size % (1 << shift) == 0:
            return f"{size >> shift:,} {unit}"
    return f"{size:,} bytes"


def text_lines(file: BinaryIO) -> list[str]:
    """The lines of a text file."""
    text = decoded(file.read())
    if text.count("\n") > MAX_LINES:
        raise InputError(f"it is past the limit of {MAX_LINES:,} lines")
    return text.split("\n")


def parse_json(text: str | bytes) -> Any:
    """Parse JSON from a user's file. A key that appears twice is ambiguous, and is refused."""
    try:
        return _DECODER.decode(text if isinstance(text, str) else text.decode())
    except InputError:
        raise
    except json.JSONDecodeError as error:
        unclosed = error.doc.startswith("{") and not error.doc.rstrip().endswith("}")
        cut = " (it may be truncated)" if unclosed else ""
        problem = error.msg.removesuffix(" at")
        raise InputError(f"not valid JSON{cut}: {problem} at column {error.colno}") from None
    except (ValueError, RecursionError):
        raise InputError("not valid JSON: bad text, a huge number or deep nesting") from None


def _distinct_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"the key {quoted(key)} appears twice")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_distinct_keys)
