"""A whole check: every subject in turn, and the capture."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import mmaspec
from mmaspec.arithmetic.fma_chain import DirectedFmaChain
from mmaspec.files.vectors import Vector
from mmaspec.units.instruction import Instruction
from mmaspec_gpu.checks.arithmetic import check_arithmetic
from mmaspec_gpu.checks.bench import Bench
from mmaspec_gpu.checks.results import Result, Status
from mmaspec_gpu.checks.selection import Subject
from mmaspec_gpu.devices.device import DeviceInfo
from mmaspec_gpu.kernels import generate, has_kernel

_TWIN_SHARE = 10
"""A form gets this many times fewer random inputs if its twin has passed with all of them."""


def check_subjects(
    bench: Bench, subjects: Sequence[Subject], samples: int, seed: int
) -> Iterator[Result]:
    """A result for each subject, as soon as it is known. Without a device they only assemble."""
    programs = {subject: generate(subject.op) for subject in subjects if has_kernel(subject.op)}
    bench.build(list(programs.values()))
    passed = set()
    for subject in subjects:
        if subject not in programs:
            yield Result(op=subject.op, status=Status.NO_KERNEL, detail="cta_group::2 is left out")
            continue
        result = bench.result_for(programs[subject])
        if bench.device and result.status is Status.ASSEMBLED:
            with bench.guard(result):
                runner = bench.tested_runner(programs[subject])
                twin = not subject.named and _kind(subject.op) in passed
                count = -(-samples // _TWIN_SHARE) if twin else samples
                check_arithmetic(result, runner, subject, count, seed)
        if result.status in (Status.PASS, Status.UNMODELLED):
            passed.add(_kind(subject.op))
        yield result


def _kind(op: Instruction) -> tuple[object, ...]:
    """What twins share: their family, and their arithmetic at one k.

    Integer forms need share only a rule and a width, and those that round in a direction a rule.
    """
    rule, family = op.arithmetic, (op.family, op.form.variant, op.form.kind)
    if rule.integer or isinstance(rule, DirectedFmaChain):
        return *family, type(rule), op.a_format.width
    return *family, rule, op.k


def describe_device(info: DeviceInfo) -> dict[str, str]:
    """The keys that name the device, in a capture and in a report."""
    return {
        "device": info.name,
        "target": info.target,
        "driver": info.driver,
        "origin": info.origin,
    }


def capture(results: Iterable[Result], info: DeviceInfo) -> Iterator[Vector]:
    """The results' vectors, each of which says where it came from."""
    for result in results:
        source = describe_device(info) | {
            "compiler": result.compiler,
            "mmaspec": mmaspec.__version__,
        }
        for vector in result.captured:
            ran = {} if vector.op == result.op else {"kernel": result.op.name}
            unmodelled = {"unmodelled": True} if result.status is Status.UNMODELLED else {}
            yield replace(vector, extra={**vector.extra, **source, **ran, **unmodelled})
