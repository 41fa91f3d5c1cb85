"""Running tasks in processes that are replaced after any failure, until a deadline."""

import faulthandler
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import NamedTuple

from mmaspec_gpu.devices.device import Device
from mmaspec_gpu.errors import reason
from mmaspec_gpu.survey.tasks import LOG, Desk, Skipped, Task

_POLL_SECONDS = 0.2
_END_SECONDS = 5


class Ending(NamedTuple):
    """How a task ended. One that ran to its end has no status of this kind."""

    task: Task
    status: str | None = None
    """failed or not-reached."""
    detail: str = ""
    seconds: float = 0


class _Worker:
    """A process, in a group of its own with all that it starts."""

    def __init__(self, opener: Callable[[], Device]) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(opener, theirs))
        self.process.start()
        theirs.close()

    def start(self, task: Task, folder: Path) -> None:
        self.task, self._started = task, time.monotonic()
        with suppress(OSError):  # A process that has died shows when its answer is read.
            self.connection.send((task, folder / task.folder))

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def answer(self) -> Task | str | None:
        """A sequel, or why the task failed, or None."""
        if not self.connection.poll():
            return f"it did not end in {self.task.seconds:g} s"
        try:
            answer: Task | str | None = self.connection.recv()
        except (EOFError, OSError):
            return "its process died"
        return answer

    def kill(self) -> None:
        assert self.process.pid is not None
        self.process.kill()  # It may not have made its group yet.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.connection.close()


@dataclass
class Pool:
    """Where tasks run, and on how many processes."""

    opener: Callable[[], Device]
    folder: Path
    jobs: int
    stopped: str | None = None
    """Why no more is to be done. A signal handler may set it."""

    def run(self, tasks: Sequence[Task], deadline: float) -> Iterator[Ending]:
        """Give the ending of every task and sequel. The deadline is by `time.monotonic`."""
        waiting = list(tasks)
        idle: list[_Worker] = []
        busy: list[_Worker] = []
        try:
            while (waiting or busy) and not self.stopped and time.monotonic() < deadline:
                if waiting and len(busy) < self.jobs:
                    worker = idle.pop() if idle else _Worker(self.opener)
                    worker.start(_next(waiting, [other.task for other in busy]), self.folder)
                    busy.append(worker)
                    continue
                ready = wait([worker.connection for worker in busy], _POLL_SECONDS)
                for worker in list(busy):
                    if worker.connection in ready or worker.seconds > worker.task.seconds:
                        answer = worker.answer()
                        busy.remove(worker)
                        if isinstance(answer, str):  # A GPU's fault spoils its whole process.
                            worker.kill()
                            yield Ending(worker.task, "failed", answer, worker.seconds)
                        else:
                            idle.append(worker)
                            waiting += [answer] if answer else []
                            yield Ending(worker.task, seconds=worker.seconds)
        except OSError as error:  # Such as too many processes. What is done is still reported.
            self.stopped = f"the survey failed ({error})"
        finally:
            _end([*idle, *busy])
        why = self.stopped or "the time ran out"
        for worker in busy:
            yield Ending(worker.task, "not-reached", f"{why} while it ran", worker.seconds)
        for task in waiting:
            yield Ending(task, "not-reached", f"{why} before its turn")


def _next(waiting: list[Task], running: Sequence[Task]) -> Task:
    """Take the first task of a part that has fewest running, so that no part can starve another."""
    counts = Counter(task.parts[0] for task in running)
    task = min(waiting, key=lambda task: counts[task.parts[0]])
    waiting.remove(task)
    return task


def _end(workers: Sequence[_Worker]) -> None:
    for worker in workers:
        worker.kill()
    deadline = time.monotonic() + _END_SECONDS
    for worker in workers:
        worker.process.join(max(0, deadline - time.monotonic()))


def _serve(opener: Callable[[], Device], connection: Connection) -> None:
    os.setsid()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    faulthandler.enable()
    desk = Desk(opener)
    with suppress(EOFError, BrokenPipeError):
        while True:
            task, desk.folder = connection.recv()
            connection.send(_attempt(task, desk))


def _attempt(task: Task, desk: Desk) -> Task | str | None:
    try:
        desk.folder.mkdir(exist_ok=True)
        with open(desk.folder / LOG, "ab") as log:
            for stream in (1, 2):
                os.dup2(log.fileno(), stream)
        try:
            return task.run(desk)
        except Skipped as why:
            desk.report([{"status": "skipped", "detail": str(why)}])
            return None
    except Exception as error:
        traceback.print_exc()
        return reason(error)
    finally:
        sys.stdout.flush()


def _end_with_parent() -> None:
    """Leave nothing on the GPU if the survey is killed outright."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.killpg(os.getpid(), signal.SIGKILL)
