"""The solver's answers between runs: a text file with the digest of each query that was `unsat`.

A digest covers a query's whole text, so a changed oracle or proof asks other queries.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import z3

from mmaspec import MmaspecError
from mmaspec.fast.compiling import user_cache
from mmaspec.files.atomic import atomic_write

MOST = 200_000
"""How many digests are kept: those of several runs of the whole suite."""


def cache_file() -> Path:
    """The file for this version of z3."""
    return Path(user_cache(), "mmaspec", f"unsat-z3-{z3.get_version_string()}.txt")


def read_lines(path: Path) -> list[str]:
    """The lines of a cache, which may be damaged or missing."""
    with suppress(OSError):
        return path.read_text(encoding="ascii", errors="ignore").splitlines()
    return []


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Replace a cache, where it can be written."""
    with suppress(OSError, MmaspecError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write("\n".join(lines).encode("ascii"))


def remembered() -> frozenset[str]:
    """The digests in the file, of which the oldest may go. A damaged line is no query's digest."""
    lines = read_lines(cache_file())
    if len(lines) > MOST:
        write_lines(cache_file(), lines[-MOST // 2 :])
    return frozenset(lines)


def remember(digest: str) -> None:
    """Add a digest, where the file can be written."""
    with suppress(OSError):
        cache_file().parent.mkdir(parents=True, exist_ok=True)
        with cache_file().open("a", encoding="ascii") as file:
            file.write(f"\n{digest}")
