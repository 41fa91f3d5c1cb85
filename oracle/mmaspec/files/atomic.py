"""Writing a file so that it appears whole or not at all."""

import gzip
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from mmaspec.errors import InputError


def names_gzip(path: str | os.PathLike[str]) -> bool:
    """Whether a file that is to be written is to be gzipped."""
    return Path(path).suffix.lower() == ".gz"


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a temporary file beside the path, and give it the path's name once it is complete."""
    with _renamed(path) as file:
        if names_gzip(path):
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as zipped:
                yield cast(BinaryIO, zipped)
        else:
            yield file


@contextmanager
def _renamed(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    target = Path(os.path.realpath(path))
    temporary = target.parent / f".mmaspec-{secrets.token_hex(8)}.tmp"
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device: no renaming
            with open(path, "wb") as stream:
                yield stream
            return
        try:
            with open(temporary, "xb") as file:
                yield file
            os.replace(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"can't write {path}: {error.strerror}") from None
