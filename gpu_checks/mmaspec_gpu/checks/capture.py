"""The capture: the device's results as vector lines, each of which says where it came from."""

import gzip
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import mmaspec
from mmaspec.errors import InputError
from mmaspec.files.atomic import names_gzip
from mmaspec.files.vectors import Vector
from mmaspec_gpu.checks.results import Result
from mmaspec_gpu.devices.device import DeviceInfo


def describe_device(info: DeviceInfo) -> dict[str, str]:
    """The keys that name the device, in a capture and in a report."""
    return {
        "device": info.name,
        "target": info.target,
        "driver": info.driver,
        "origin": info.origin,
    }


def capture_lines(vectors: Iterable[Vector], result: Result, info: DeviceInfo) -> bytes:
    """The lines of some of a result's vectors."""
    source = describe_device(info) | {"compiler": result.compiler, "mmaspec": mmaspec.__version__}
    unmodelled = {} if result.modelled else {"unmodelled": True}
    lines = []
    for vector in vectors:
        ran = {} if vector.op == result.op else {"kernel": result.op.name}
        lines.append(json.dumps({**vector.to_record(), **source, **ran, **unmodelled}) + "\n")
    return "".join(lines).encode()


class Capture:
    """A file that grows by whole lines, so that it can be replayed however the check ends.

    It is not made, and no older one is replaced, until there is a line for it.
    """

    def __init__(self, path: str, info: DeviceInfo) -> None:
        _check_writable(path)
        self.path, self._info = path, info
        self._file: BinaryIO | None = None
        self._saved: dict[Result, int] = {}

    @property
    def count(self) -> int:
        """How many lines it has."""
        return sum(self._saved.values())

    def save(self, result: Result) -> None:
        """Add the vectors of a result that are not there yet."""
        if not (new := result.captured[self._saved.get(result, 0) :]):
            return
        lines = capture_lines(new, result, self._info)
        try:
            self._file = self._file or open(self.path, "wb")  # noqa: SIM115
            # Gzipped pieces, end to end, are one gzipped file.
            self._file.write(gzip.compress(lines, 6, mtime=0) if names_gzip(self.path) else lines)
            self._file.flush()
        except BrokenPipeError:
            raise
        except OSError as error:
            raise InputError(f"can't write {self.path}: {error.strerror}") from None
        self._saved[result] = len(result.captured)

    def close(self) -> None:
        """Close the file. All that could be written has been."""
        if self._file:
            with suppress(OSError):
                self._file.close()


def _check_writable(path: str) -> None:
    """Find out now, and not after the check, that the capture has nowhere to go."""
    target = Path(path)
    folder = target.resolve().parent
    if target.is_dir() or not folder.is_dir():
        raise InputError(f"can't write {path}: it must name a file in a folder that exists")
    is_stream = target.exists() and not target.is_file()
    if not is_stream and not os.access(folder, os.W_OK):
        raise InputError(f"can't write {path}: its folder is read-only. Name another with --output")
