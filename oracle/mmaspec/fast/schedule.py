"""Running the pieces of a product: here, on threads or on an executor, with progress."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from itertools import islice

import numpy as np

from mmaspec.fast.paths import Paths, Tick, uncounted
from mmaspec.fast.pieces import Batch, Piece, cut
from mmaspec.formats import Format
from mmaspec.values.recode import Bits, bits_dtype

Task = Callable[[Sequence[Bits], Tick], Bits]
"""Computes a piece from its operands. For an executor, it must pickle."""

Progress = Callable[[int, int], object]

_WORTH_A_THREAD = 16
"""A thread needs work of at least this much K over a piece of the largest size."""

_SUBMITTED = 256
"""How many pieces an executor has at once, at most: enough for a cluster, and easily cancelled."""

_POLL_SECONDS = 0.1


def default_threads() -> int:
    """OMP_NUM_THREADS where it is set, as for NumPy's own products; else every usable CPU."""
    setting = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if setting.isdecimal() and int(setting) > 0:
        return int(setting)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_pieces(
    task: Task,
    paths: Paths,
    batch: Batch,
    format: Format,
    *,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Bits:
    """The whole result, in `format`. `progress` is only ever called in the caller's thread."""
    D = np.empty(batch.results, bits_dtype(format))
    length = batch.operands[0].shape[-1]
    meter, side = _Meter(D.size * length, progress), paths.side
    if D.size:
        useful = max(1, meter.total // (side * side * _WORTH_A_THREAD))
        workers = min(threads or default_threads(), useful)
        if executor is not None:
            pieces = cut(batch.results, length, side, min(useful, 16))
            _on_executor(executor, task, batch, pieces, D, meter)
        elif workers > 1:
            _on_threads(workers, task, batch, cut(batch.results, length, side, workers), D, meter)
        else:
            for piece in cut(batch.results, length, side, 1):
                D[piece] = task(batch.part(piece), meter.count_and_report)
    if progress:
        progress(meter.total, meter.total)
    return D.reshape(batch.shape + D.shape[1:])


class _Stopped(Exception):
    """Ends a thread's piece, whose result is no longer wanted."""


class _Meter:
    """Counts multiply-adds from any thread, and stops the threads when it is told to."""

    def __init__(self, total: int, progress: Progress | None) -> None:
        self.total, self.stopped = total, False
        self._done, self._progress, self._lock = 0, progress, threading.Lock()

    def count(self, work: int) -> None:
        if self.stopped:
            raise _Stopped
        with self._lock:
            self._done += work

    def report(self) -> None:
        if self._progress and (done := self._done) < self.total:
            self._progress(done, self.total)

    def count_and_report(self, work: int) -> None:
        self.count(work)
        self.report()


def _on_threads(
    workers: int, task: Task, batch: Batch, pieces: Iterator[Piece], D: Bits, meter: _Meter
) -> None:
    def submit(piece: Piece) -> Future[Bits]:
        return pool.submit(lambda: task(batch.part(piece), meter.count))

    with ThreadPoolExecutor(workers, thread_name_prefix="mmaspec") as pool:
        _gather(pieces, submit, 2 * workers, D.__setitem__, meter)


def _on_executor(
    executor: Executor, task: Task, batch: Batch, pieces: Iterator[Piece], D: Bits, meter: _Meter
) -> None:
    def submit(piece: Piece) -> Future[Bits]:
        return executor.submit(task, batch.part(piece), uncounted)

    def store(piece: Piece, bits: Bits) -> None:
        D[piece] = bits
        meter.count(bits.size * batch.operands[0].shape[-1])

    _gather(pieces, submit, _SUBMITTED, store, meter)


def _gather(
    pieces: Iterator[Piece],
    submit: Callable[[Piece], Future[Bits]],
    at_once: int,
    store: Callable[[Piece, Bits], None],
    meter: _Meter,
) -> None:
    """Keep pieces submitted until all are stored. Any exception, Ctrl-C too, cancels the rest."""
    running: dict[Future[Bits], Piece] = {}
    try:
        while True:
            for piece in islice(pieces, at_once - len(running)):
                running[submit(piece)] = piece
            if not running:
                return
            for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                store(running.pop(future), future.result())
            meter.report()
    finally:
        meter.stopped = True
        for future in running:
            future.cancel()
