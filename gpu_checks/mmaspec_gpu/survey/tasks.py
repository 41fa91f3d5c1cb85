"""A piece of the survey, and what it works with."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from mmaspec.files.atomic import atomic_write
from mmaspec_gpu.checks.bench import Bench
from mmaspec_gpu.devices.device import Device
from mmaspec_gpu.devices.isolated import IsolatedDevice

Record = dict[str, Any]
"""A line of the report. It has a `status`."""

REPORT, CAPTURE, MISMATCHES = "report.json", "capture.jsonl.gz", "mismatches.jsonl.gz"
LOG, DUMP = "log.txt", "dump.npz"
"""The files that a task's folder may hold, besides its kernels."""

_PATIENCE_SECONDS = 20


class Skipped(Exception):
    """A task needs something that the machine lacks. That is no failure."""


@dataclass(frozen=True, eq=False)
class Task:
    """Work for one process."""

    name: str
    parts: tuple[str, ...]
    """The parts of the survey that it belongs to. It takes its turn among the first one's tasks."""
    run: Callable[["Desk"], "Task | None"]
    """It must pickle. It may return a sequel, which goes on in the same folder."""
    seconds: float = 120
    """How long it may take before it counts as hung."""
    sequel_to: str | None = None

    @property
    def folder(self) -> str:
        """The name of its folder."""
        return re.sub(r"[^\w.]+", "-", self.sequel_to or self.name)


@dataclass
class Desk:
    """What one process keeps from task to task."""

    opener: Callable[[], Device]
    folder: Path = Path()
    """That of the present task."""

    @cached_property
    def bench(self) -> Bench:
        """The device is opened for the first task that needs it."""
        device = IsolatedDevice(self.opener, _PATIENCE_SECONDS)
        return Bench(device.info.target, device)

    def write(self, name: str, content: bytes) -> None:
        """Replace a file of the task's, at one stroke."""
        with atomic_write(self.folder / name) as file:
            file.write(content)

    def report(self, records: Iterable[Mapping[str, Any]]) -> None:
        """Replace the task's lines of the report."""
        self.write(REPORT, json.dumps(list(records)).encode())
