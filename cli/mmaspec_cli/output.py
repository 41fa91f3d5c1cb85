"""Printing: results go to stdout, and all else to stderr."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import Progress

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
    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty())
    task, last_line = bar.add_task(description, total=None), console.get_time()

    def report(done: int, total: int) -> None:
        nonlocal last_line
        bar.update(task, completed=done, total=total)
        if not console.is_terminal and console.get_time() - last_line >= 10:
            last_line = console.get_time()
            note(f"{description}: {100 * done // max(total, 1)}%")

    if console.is_terminal:
        with bar:
            yield report
    else:
        yield report
