"""Printing: results go to stdout, and all else to stderr."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from mmaspec.values.display import table


def note(text: str) -> None:
    """Say something that is not a result."""
    print(text, file=sys.stderr)


def print_json(record: Mapping[str, Any]) -> None:
    """Print one line of JSON. It has no NaN or infinities, so those become strings."""
    text = json.dumps(record)
    if "NaN" in text or "Infinity" in text:
        text = json.dumps(json.loads(text, parse_constant=lambda word: str(float(word))))
    print(text, flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns."""
    print(table(header, rows))


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Show progress on stderr. It yields a function to call with (done, total).

    A terminal gets a bar. Anything else gets a line every ten seconds, so short work is silent.
    """
    last_line = time.monotonic()

    def report(done: int, total: int) -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= 10:
            last_line = time.monotonic()
            note(f"{description}: {100 * done // max(total, 1)}%")

    if not (sys.stderr.isatty() or os.environ.get("FORCE_COLOR")):
        yield report
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
