"""The tasks that run matrix instructions: each form, its wide shapes, and the swizzles."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from mmaspec.architectures.evidence import Level
from mmaspec.units.instruction import Instruction
from mmaspec_gpu.checks.arithmetic import check_arithmetic
from mmaspec_gpu.checks.bench import Bench
from mmaspec_gpu.checks.capture import capture_lines
from mmaspec_gpu.checks.diagnosis import diagnose, needs_diagnosis
from mmaspec_gpu.checks.questions import open_questions
from mmaspec_gpu.checks.results import Result
from mmaspec_gpu.checks.run import kind_of
from mmaspec_gpu.checks.selection import Subject
from mmaspec_gpu.checks.swizzle import Pair, check_swizzles
from mmaspec_gpu.kernels import generate
from mmaspec_gpu.survey.tasks import CAPTURE, MISMATCHES, Desk, Task


def form_tasks(subjects: Sequence[Subject], samples: int, seed: int) -> Iterator[Task]:
    """The parts questions, assumed, check and wide. Twins come last, in case time runs out."""
    seen: Counter[object] = Counter()

    def twins_before(subject: Subject) -> int:
        seen[kind_of(subject.op)] += 1
        return seen[kind_of(subject.op)]

    def task(subject: Subject, *parts: str) -> Task:
        return Task(subject.op.name, parts, partial(_judge, subject, samples, seed))

    for subject in sorted(subjects, key=twins_before):
        asked = ["questions"] if subject.modelled and open_questions(subject.op) else []
        guessed = subject.modelled and subject.op.evidence.level is Level.ASSUMED
        yield task(subject, *asked, *["assumed"] * guessed, "check")
        for op in _wide_shapes(subject.op):
            yield task(replace(subject, op=op, model=op), "wide")


def _wide_shapes(op: Instruction) -> list[Instruction]:
    """The largest shape of an instruction's form, and the one halfway there."""
    shapes = sorted(op.form.shapes, key=lambda shape: shape[0] * shape[1])
    ops = [replace(op, m=m, n=n) for m, n in shapes]
    return [wide for wide in dict.fromkeys([ops[-1], ops[len(ops) // 2]]) if wide != op]


def swizzle_task(pairs: list[Pair], seed: int) -> Task:
    """The part swizzles."""
    return Task("swizzles", ("swizzles",), partial(_swizzle, pairs, seed))


def _bench(desk: Desk) -> Bench:
    """The desk's bench, with no kernel on it. What it keeps goes into the task's folder."""
    bench, results = desk.bench, list[Result]()

    def keep(result: Result) -> None:
        assert bench.device is not None
        results.extend([result] * (result not in results))
        for name, field in ((MISMATCHES, "wrong"), (CAPTURE, "captured")):
            lines = [capture_lines(getattr(x, field), x, bench.device.info) for x in results]
            if any(lines):
                desk.write(name, b"".join(lines))
        desk.report(result.to_record() for result in results)

    bench.keep = keep
    bench.clear()
    return bench


def _judge(subject: Subject, samples: int, seed: int, desk: Desk) -> Task | None:
    """A diagnosis is a sequel, so that many mismatches can't use up the time of other verdicts."""
    bench, program = _bench(desk), generate(subject.op)
    bench.build([program])
    bench.save_kernels(desk.folder)
    result = check_arithmetic(bench, program, subject, samples, seed)
    bench.keep(result)
    if not needs_diagnosis(result):
        return None
    name, run = subject.op.name, partial(_diagnose, result, seed)
    return Task(f"diagnosis of {name}", ("diagnosis",), run, sequel_to=name)


def _diagnose(result: Result, seed: int, desk: Desk) -> None:
    bench, program = _bench(desk), generate(result.op)
    bench.build([program])
    diagnose(result, bench, program, seed)
    bench.keep(result)


def _swizzle(pairs: list[Pair], seed: int, desk: Desk) -> None:
    bench = _bench(desk)
    for result in check_swizzles(bench, pairs, seed):
        bench.keep(result)
    bench.save_kernels(desk.folder)
