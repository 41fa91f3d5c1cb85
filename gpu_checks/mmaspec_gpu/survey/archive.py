"""One archive of the tasks' files, within a size limit."""

import io
import tarfile
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from mmaspec.files.atomic import atomic_write
from mmaspec_gpu.survey.tasks import CAPTURE, DUMP, LOG, MISMATCHES, REPORT

LIMIT = 15 << 20
_HEADER = 256
"""More than a member's header takes, once compressed."""
_LOG_BYTES = 16 << 10


class Contents:
    """What goes into the archive. The report and the mismatches do, whatever their size."""

    def __init__(self, folders: Sequence[Path], report: bytes, room: int) -> None:
        """Of each kind of file, those of the first folders go in first."""
        # Gzipped files, end to end, are one gzipped file.
        wrong = b"".join(path.read_bytes() for path in _named(MISMATCHES)(folders))
        self.members = {"report.jsonl": report} | ({MISMATCHES: wrong} if wrong else {})
        self.left_out: Counter[str] = Counter()
        room -= sum(map(_size, self.members.values()))
        captures = []
        for kind, find in _OPTIONAL.items():
            for path in find(folders):
                content = path.read_bytes()[-_LOG_BYTES if kind == "logs" else 0 :]
                if (size := _size(content)) > room:
                    self.left_out[kind] += 1
                    continue
                room -= size
                if kind == "captures":
                    captures.append(content)
                elif content:
                    self.members[f"{kind}/{path.parent.name}{path.suffix}"] = content
        if captures:
            self.members[CAPTURE] = b"".join(captures)


def _named(name: str) -> Callable[[Sequence[Path]], Iterator[Path]]:
    return lambda folders: (folder / name for folder in folders if (folder / name).exists())


def _kernels(folders: Sequence[Path]) -> Iterator[Path]:
    others = REPORT, CAPTURE, MISMATCHES, LOG, DUMP
    for folder in folders:
        yield from (path for path in sorted(folder.glob("[!.]*")) if path.name not in others)


_OPTIONAL = {
    "logs": _named(LOG),
    "captures": _named(CAPTURE),
    "dumps": _named(DUMP),
    "kernels": _kernels,
}
"""The most wanted first."""


def _size(content: bytes) -> int:
    """No less than it adds to the archive."""
    return len(zlib.compress(content, 1)) * 101 // 100 + _HEADER if content else 0


def write_archive(path: Path, top: str, members: Mapping[str, bytes]) -> None:
    """Write a .tar.gz of one folder. It names no user."""
    with atomic_write(path) as file, tarfile.open(fileobj=file, mode="w|") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(f"{top}/{name}")
            member.size, member.mtime = len(content), int(time.time())
            archive.addfile(member, io.BytesIO(content))
