"""The solver's answers between runs: a text file with the digest of each query that was `unsat`.

A digest covers a query's whole text, so a changed oracle or proof asks other queries.
"""

import os
from contextlib import suppress
from pathlib import Path

import z3


def cache_file() -> Path:
    """The file for this version of z3."""
    folder = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(folder, "mmaspec", f"unsat-z3-{z3.get_version_string()}.txt")


def remembered() -> frozenset[str]:
    """The digests in the file. A damaged line is no query's digest."""
    with suppress(OSError):
        return frozenset(cache_file().read_text(encoding="ascii", errors="replace").split())
    return frozenset()


def remember(digest: str) -> None:
    """Add a digest, where the file can be written."""
    with suppress(OSError):
        cache_file().parent.mkdir(parents=True, exist_ok=True)
        with cache_file().open("a", encoding="ascii") as file:
            file.write(f"\n{digest}")
