"""The parts of the survey, and their tasks on one GPU."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from mmaspec.errors import InputError
from mmaspec_gpu.checks.selection import architecture_of, select
from mmaspec_gpu.checks.swizzle import swizzle_programs
from mmaspec_gpu.survey.instructions import form_tasks, swizzle_task
from mmaspec_gpu.survey.orders import order_tasks
from mmaspec_gpu.survey.simulating import benchmark_task, simulation_tasks
from mmaspec_gpu.survey.tasks import Desk, Skipped, Task

PARTS = ("swizzles", "questions", "assumed", "check", "wide", "orders", "simulation", "benchmark")


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What is asked for."""

    parts: Sequence[str]
    device: int
    type: str | None
    samples: int
    seed: int

    def phases(self, target: str) -> list[tuple[list[Task], float]]:
        """Tasks that run side by side, and the share of the time limit by which they must end.

        The swizzles and the benchmark are timed, so each has the machine to itself.
        """
        tasks = [task for task in self._tasks(target) if set(task.parts) & set(self.parts)]
        tasks.sort(key=lambda task: PARTS.index(task.parts[0]))
        first, last = ([x for x in tasks if part in x.parts] for part in ("swizzles", "benchmark"))
        middle = [task for task in tasks if task not in first + last]
        return [
            (first, 0.15 if middle or last else 1),
            (middle, 0.7 if last else 1),
            (last, 1),
        ]

    def _tasks(self, target: str) -> Iterator[Task]:
        arch = architecture_of(target)
        try:
            yield swizzle_task(swizzle_programs(arch), self.seed)
        except InputError:
            yield Task("swizzles", ("swizzles",), partial(_no_swizzles, target))
        yield from form_tasks(select(target, None, (), self.type), self.samples, self.seed)
        yield from order_tasks(arch, f"cuda:{self.device}", self.seed)
        yield from simulation_tasks(self.device, self.seed)
        yield benchmark_task(self.device)


def _no_swizzles(target: str, desk: Desk) -> None:
    raise Skipped(f"{target} is not known to have wgmma or tcgen05.mma")
