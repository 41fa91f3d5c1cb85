"""Writing a file so that it appears whole or not at all."""

import gzip
import os
import secrets
import signal
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, cast

from mmaspec.errors import InputError

_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_unfinished: set[Path] = set()


def names_gzip(path: str | os.PathLike[str]) -> bool:
    """Whether a file that is to be written is to be gzipped."""
    return Path(path).suffix.lower() == ".gz"


def kind_suffix(path: str | os.PathLike[str]) -> str:
    """The suffix that says what kind of file is to be written: the one before any .gz."""
    return Path(Path(path).stem if names_gzip(path) else path).suffix.lower()


class _GzipStream(gzip.GzipFile):
    def seek(self, offset: int, whence: int = 0) -> int:
        """Refuse even to stay in place, or `zipfile` would count on going back later."""
        raise OSError("a gzipped file is written in order")


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a temporary file beside the path, and give it the path's name once it is complete.

    It takes the mode of a file that it replaces, and its owner and group where that is allowed.
    """
    with _renamed(path) as file:
        if names_gzip(path):
            with _GzipStream("", "wb", 6, file, mtime=0) as zipped:
                yield cast(BinaryIO, zipped)
        else:
            yield file


@contextmanager
def _renamed(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    target = Path(os.path.realpath(path))
    try:
        old = os.stat(path) if os.path.exists(path) else None
        if old and not stat.S_ISREG(old.st_mode):  # a pipe or a device: no renaming
            with open(path, "wb") as stream:
                yield stream
            return
        opener = partial(os.open, mode=0o600 if old else 0o666)
        with _temporary(target.parent) as temporary:
            with open(temporary, "xb", opener=opener) as file:
                yield file
            if old:
                _inherit(temporary, old)
            os.replace(temporary, target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"can't write {path}: {error.strerror}") from None


def _inherit(path: Path, old: os.stat_result) -> None:
    for owner, group in [(-1, old.st_gid), (old.st_uid, -1)] * hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(path, owner, group)
    with suppress(PermissionError):  # Some file systems have no modes.
        os.chmod(path, old.st_mode & 0o777)


@contextmanager
def _temporary(folder: Path) -> Iterator[Path]:
    """A name that is gone afterwards, even if a signal ends the process.

    Signals are caught only for this long, since a handler waits for any call of the solver.
    """
    path = folder / f".mmaspec-{secrets.token_hex(8)}.tmp"
    may_catch = threading.current_thread() is threading.main_thread()
    caught = [x for x in _ENDINGS if may_catch and signal.getsignal(x) == signal.SIG_DFL]
    _unfinished.add(path)
    try:
        for number in caught:
            signal.signal(number, _end)
        yield path
    finally:
        with suppress(OSError):
            path.unlink()
        _unfinished.discard(path)
        for number in caught:
            if signal.getsignal(number) is _end:
                signal.signal(number, signal.SIG_DFL)


def _end(number: int, frame: object) -> None:
    for path in list(_unfinished):
        with suppress(OSError):
            path.unlink()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
