"""A whole check: every subject in turn."""

from collections.abc import Iterator, Sequence

from mmaspec.arithmetic.fma_chain import DirectedFmaChain
from mmaspec.units.instruction import Instruction
from mmaspec_gpu.checks.arithmetic import check_arithmetic
from mmaspec_gpu.checks.bench import Bench
from mmaspec_gpu.checks.diagnosis import diagnose
from mmaspec_gpu.checks.results import Result, Status
from mmaspec_gpu.checks.selection import Subject
from mmaspec_gpu.kernels import generate

_TWIN_SHARE = 10
"""A form gets this many times fewer random inputs if its twin has passed with all of them."""


def check_subjects(
    bench: Bench, subjects: Sequence[Subject], samples: int, seed: int
) -> Iterator[Result]:
    """A result for each subject, as soon as it is known. Without a device they only assemble."""
    programs = {subject: generate(subject.op) for subject in subjects}
    bench.build(list(programs.values()))
    passed = set()
    for subject in subjects:
        twin = not subject.named and kind_of(subject.op) in passed
        count = -(-samples // _TWIN_SHARE) if twin else samples
        result = check_arithmetic(bench, programs[subject], subject, count, seed)
        diagnose(result, bench, programs[subject], seed)
        if result.status in (Status.PASS, Status.UNMODELLED):
            passed.add(kind_of(subject.op))
        yield result


def kind_of(op: Instruction) -> tuple[object, ...]:
    """What twins share: their family, and their arithmetic at one k.

    Integer forms need share only a rule and a width, and those that round in a direction a rule.
    """
    rule, family = op.arithmetic, (op.family, op.form.variant, op.form.kind)
    if rule.integer or isinstance(rule, DirectedFmaChain):
        return *family, type(rule), op.a_format.width
    return *family, rule, op.k
