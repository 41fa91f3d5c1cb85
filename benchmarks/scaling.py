"""Threads, size and memory.

Hopper f16. Threads are compared by least wall-clock time, which needs two idle cores, and sizes by
least CPU time on one thread. Memory is how far a fresh process's peak grows once its kernels are
loaded, the operands and the result included, as a multiple of those three held as f32.
"""

import multiprocessing
import resource
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from functools import partial
from math import prod
from typing import Any

import numpy as np

import mmaspec
from benchmarks.figures import Figure
from benchmarks.timing import Call, best_times, repeated

Shape = tuple[int, int, int]

BASE = 1024, 1024, 1024
TENFOLD = [(2208, 2208, 2208), (1024, 1024, 10240), (10240, 1024, 1024)]


def _name(shape: Shape) -> str:
    return "×".join(map(str, shape))


def _matrix(rows: int, columns: int) -> Any:
    """It is drawn a row at a time, which takes no more memory than the matrix."""
    matrix, random = np.empty((rows, columns), np.float16), np.random.default_rng(0)
    for row in matrix:
        row[:] = random.standard_normal(columns)
    return matrix


def _product(shape: Shape, threads: int) -> Call:
    m, n, k = shape
    return partial(mmaspec.gemm, _matrix(m, k), _matrix(k, n), arch="Hopper", threads=threads)


def _threads(shape: Shape, rounds: int) -> Figure:
    matmul = partial(np.matmul, *np.ones((2, 1024, 1024), np.float32))
    with ThreadPoolExecutor(2) as pool:
        one, two, alone, side_by_side = best_times(
            _product(shape, 1),
            _product(shape, 2),
            repeated(matmul, 2),
            lambda: wait([pool.submit(repeated(matmul, 2)) for _ in range(2)]),
            rounds=rounds,
            clock=time.perf_counter,
        )
    detail = f"{1000 * two:.0f} ms against {1000 * one:.0f}"
    detail += f"; NumPy on two independent threads: {2 * alone / side_by_side:.2f}×"
    return Figure(f"Speed of two threads, {_name(shape)}", one / two, at_least=1.7, detail=detail)


def _sizes() -> Iterator[Figure]:
    base, *times = best_times(*(_product(shape, 1) for shape in [BASE, *TENFOLD]), rounds=3)
    for shape, seconds in zip(TENFOLD, times, strict=True):
        work = prod(shape) / prod(BASE)
        name = f"Time per multiply-add, {_name(shape)} against {_name(BASE)}"
        detail = f"{seconds / base:.1f} times the time for {work:.1f} times the work"
        yield Figure(name, seconds / base / work, at_most=1.25, detail=detail)


def _peak_bytes() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _growth(shape: Shape) -> int:
    _product((64, 64, 64), 1)()
    before = _peak_bytes()
    _product(shape, 2)()
    return _peak_bytes() - before


def _memory(shape: Shape) -> Figure:
    # A process that this one started directly would inherit its peak.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as fresh:
        growth = fresh.submit(_growth, shape).result()
    m, n, k = shape
    held = 4 * (m * k + k * n + m * n)
    name, detail = "Peak memory on two threads", f"{growth >> 20} MiB against {held >> 20}"
    return Figure(f"{name}, {_name(shape)}", growth / held, at_most=3, detail=detail)


def run() -> Iterator[Figure]:
    """The figures."""
    yield _threads(BASE, rounds=15)
    yield _threads(TENFOLD[0], rounds=3)
    yield from _sizes()
    yield from map(_memory, [BASE, *TENFOLD])
