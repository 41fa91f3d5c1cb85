"""Printing: results go to stdout, and all else to stderr."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import Progress

from mmaspec.units.describe import unit_name
from mmaspec.units.instruction import Instruction


def note(text: str) -> None:
    """Say something that is not a result."""
    print(text, file=sys.stderr)


def print_json(record: Mapping[str, Any]) -> None:
    """Print one line of JSON."""
    print(json.dumps(record, allow_nan=False), flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. Nothing is wrapped or cut, so that names can be copied."""
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def unit_cells(op: Instruction) -> list[str]:
    """A unit's cells under the headings Architecture and Instruction."""
    return [unit_name(op), "(custom unit)" if op.family == "custom" else op.name]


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
