"""Running theorems, on all cores."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from multiprocessing.managers import SyncManager
from multiprocessing.process import BaseProcess
from os import PathLike
from pathlib import Path
from queue import Empty, Queue
from typing import Any

from mmaspec import InputError, MmaspecError
from mmaspec.backends.smtlib import Query
from mmaspec.files.atomic import atomic_write
from mmaspec.formats import F64
from mmaspec.units.catalog import ArchLike
from mmaspec_proofs import answers, verdicts
from mmaspec_proofs.checking import Result, settle
from mmaspec_proofs.instances import Instance, instances, not_stated, theorems_named
from mmaspec_proofs.lemmas import Prover
from mmaspec_proofs.reporting import Results
from mmaspec_proofs.rules import statements
from mmaspec_proofs.solver import DEFAULT_TIMEOUT, Status, check_timeout

Share = list[tuple[int, Instance]]
Settled = tuple[int, Result]


def prove(
    *theorems: str,
    arch: ArchLike | Sequence[ArchLike] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    jobs: int | None = 1,
    smt2: str | PathLike[str] | None = None,
    progress: Callable[[int, int], None] | None = None,
    cache: bool = False,
) -> list[Result]:
    """Prove or refute theorems (all, if none is named) for every distinct arithmetic.

    `arch` is one architecture, instruction or custom unit, or a list of them. `timeout` is in
    seconds for each query. `jobs` is the number of processes, with None for one to a core; a
    script that uses more than one needs the usual ``if __name__ == "__main__"`` guard. `smt2` is
    a folder to write every query to, and `progress` is called with (done, total). With `cache`,
    verdicts and the solver's answers are kept between runs, unless there is an `smt2` to write
    every query to. The cache goes by the source files, so don't use it with patched code.

    Of a rule that the proofs don't know, each theorem gives one result: "not stated".
    """
    check_timeout(timeout)
    if jobs is not None and not (isinstance(jobs, int) and jobs >= 1):
        raise InputError(f"jobs must be a positive integer or None, not {jobs!r}")
    archs: Any = [] if arch is None else list(arch) if isinstance(arch, list | tuple) else [arch]
    todo = instances(theorems_named(theorems), archs)
    folder = None if smt2 is None else Path(smt2)
    if folder:
        folder.mkdir(parents=True, exist_ok=True)

    cache = cache and not folder
    prover = Prover(timeout, on_query=partial(_export, folder) if folder else None)
    if cache:
        prover = Prover(timeout, on_query=_remember, cached=answers.remembered())
    results = verdicts.remembered(todo) if cache else {}
    left = [(index, one) for index, one in enumerate(todo) if index not in results]
    jobs = jobs or _cores()
    batches = _batches(left, parts=max(jobs // 3, 1))
    if progress and results:
        progress(len(results), len(todo))
    try:
        with _settling(batches, min(jobs, len(batches)), prover) as settled:
            for index, result in settled:
                results[index] = result
                if progress:
                    progress(len(results), len(todo))
    finally:
        if cache:
            verdicts.remember((one, results[index]) for index, one in left if index in results)
    silent = not_stated(theorems_named(theorems), archs)
    unknown_rules = [one.blank for one in silent if not statements(one.op.arithmetic)]
    return Results([results[index] for index in range(len(todo))] + unknown_rules)


def _batches(todo: Share, parts: int) -> list[Share]:
    """Instances that share lemmas stay together, so that few processes race to prove one.

    Those of a claim do, so it is cut in few parts. So do those of f64. They and `kernels` take
    longest, and start first.
    """
    f64: Share = []
    claims: dict[tuple[str, str], Share] = {}
    for index, one in todo:
        key = one.blank.theorem, one.blank.claim
        (f64 if one.op.d_format == F64 else claims.setdefault(key, [])).append((index, one))
    cut = (
        batch[len(batch) * part // parts : len(batch) * (part + 1) // parts]
        for part in range(parts)
        for _, batch in sorted(claims.items(), key=lambda item: item[0][0] != "kernels")
    )
    return [batch for batch in (f64, *cut) if batch]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _export(folder: Path, name: str, digest: str, query: Query, status: Status) -> None:
    with atomic_write(folder / f"{name.strip('_')}-{digest[:12]}.smt2") as file:
        file.write(f"; A step of the lemma {name}. z3 answered: {status}\n{query.text}".encode())


def _remember(name: str, digest: str, query: Query, status: Status) -> None:
    if status == "unsat":
        answers.remember(digest)


def _follow_the_parent() -> None:
    """Let the parent end this process; and end with the parent, however that is killed."""

    def wait(parent: Any) -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, args=[multiprocessing.parent_process()], daemon=True).start()


def _settle_each(prover: Prover, batch: Iterable[tuple[int, Instance]]) -> Iterator[Settled]:
    for index, one in batch:
        yield index, settle(one.claim, one.subject, one.op, one.blank, prover)


def _work(prover: Prover, batches: "Queue[Share | None]", out: "Queue[Settled]") -> None:
    _follow_the_parent()
    gc.set_threshold(100_000)  # Symbols are many, and form no cycles.
    for settled in _settle_each(prover, chain.from_iterable(iter(batches.get, None))):
        out.put(settled)


def _receive(out: "Queue[Settled]", workers: Sequence[BaseProcess]) -> Settled:
    while not any(worker.exitcode for worker in workers):
        with suppress(Empty):
            return out.get(timeout=1)
    raise MmaspecError("a proving process ended early, perhaps out of memory: try fewer jobs")


@contextmanager
def _settling(batches: list[Share], jobs: int, prover: Prover) -> Iterator[Iterator[Settled]]:
    """The results as they come: from this process, or from others that share their answers."""
    if jobs <= 1:
        yield _settle_each(prover, chain.from_iterable(batches))
        return
    context = multiprocessing.get_context("spawn")
    manager = SyncManager(ctx=context)
    manager.start(_follow_the_parent)
    with manager:
        waiting: Queue[Share | None] = manager.Queue()
        out: Queue[Settled] = manager.Queue()
        for batch in [*batches, *[None] * jobs]:
            waiting.put(batch)
        arguments = (replace(prover, answers=manager.dict()), waiting, out)
        workers = [context.Process(target=_work, args=arguments, daemon=True) for _ in range(jobs)]
        try:
            for worker in workers:
                worker.start()
            yield (_receive(out, workers) for batch in batches for _ in batch)
        finally:
            for worker in workers:
                if worker.is_alive():
                    worker.kill()
