"""Vectors in bulk.

`mmaspec vectors H100 --type f16 --random N` writes vector lines to the null device, in a process
of its own. The time is that process's CPU time, and the memory is its peak.
"""

import os
import subprocess
import sys
from collections.abc import Iterator

from benchmarks.figures import Figure

_MANY, _FEW = 1_000_000, 200_000


def _usage(count: int) -> tuple[float, int]:
    arguments = f"-m mmaspec_cli vectors H100 --type f16 --random {count} -o {os.devnull}"
    process = subprocess.Popen([sys.executable, *arguments.split()], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    return float("inf") if status else usage.ru_utime + usage.ru_stime, usage.ru_maxrss


def run() -> Iterator[Figure]:
    """The figures."""
    _usage(1)  # so that the kernels are compiled
    (_, small), (seconds, large) = _usage(_FEW), _usage(_MANY)
    yield Figure("A million vectors", seconds, "s", at_most=60)
    yield Figure(f"Their memory, against that of {_FEW:,}", large / small, at_most=1.2)
