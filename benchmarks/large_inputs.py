"""Large inputs.

`mmaspec verify` replays 20,000 random lines of Hopper f16 in a process of its own, start-up
included. It is compared with a process that reads each line as a `Vector`, and runs the oracle on
one at a time. Both have their bytecode cached. `quantise` takes float32 values. Its memory is the
peak of what it allocates, its results included. All times are CPU times.
"""

import tempfile
import tracemalloc
from collections.abc import Iterator
from functools import partial

import numpy as np

import mmaspec
from benchmarks.figures import Figure
from benchmarks.startup import children_seconds, python
from benchmarks.timing import best_times

_ONE_AT_A_TIME = (
    "import mmaspec, sys;"
    "assert all(x.matches(x.expected()) for x in mmaspec.read_vectors(sys.argv[1]))"
)
_COLUMNS, _FEW_ROWS = 4096, 512


def _verify() -> Figure:
    with tempfile.TemporaryDirectory() as folder:
        path, command = f"{folder}/lines.jsonl", ("-m", "mmaspec_cli")
        python(*command, *["vectors", "H100", "--type", "f16", "--random", "20000", "-o", path])()
        cached = partial(python, PYTHONPYCACHEPREFIX=folder, PYTHONDONTWRITEBYTECODE="")
        calls = cached(*command, "verify", path), cached("-c", _ONE_AT_A_TIME, path)
        ours, single = best_times(*calls, rounds=3, clock=children_seconds)
    detail = f"{ours:.2f} s against {single:.1f}"
    return Figure("`verify`, against one line at a time", single / ours, at_least=10, detail=detail)


def _quantise(type: str, axis: int) -> Iterator[Figure]:
    values = np.random.default_rng(0).standard_normal((10 * _FEW_ROWS, _COLUMNS), np.float32)
    small, large = (
        partial(mmaspec.quantise, x, type, axis=axis) for x in (values[:_FEW_ROWS], values)
    )
    few, many = best_times(small, large, rounds=3)
    tracemalloc.start()
    large()
    size = tracemalloc.get_traced_memory()[1] / values.size
    tracemalloc.stop()
    name, detail = (
        f"`quantise` to {type}, axis {axis}",
        f"{1e9 * many / values.size:.0f} ns an element",
    )
    yield Figure(f"{name}: memory for an element", size, "bytes", at_most=12)
    yield Figure(f"{name}: time for 10× the size", many / few, at_most=12, detail=detail)


def run() -> Iterator[Figure]:
    """The figures."""
    yield _verify()
    yield from _quantise("mxfp8", -1)
    yield from _quantise("nvfp4", -2)
