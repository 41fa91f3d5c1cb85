"""The check of one instruction's arithmetic, as far as its verdict."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from mmaspec.architectures.evidence import Level
from mmaspec.conformance import conformance_suite
from mmaspec.search.sampling import KINDS
from mmaspec.units.instruction import Instruction
from mmaspec_gpu.checks.bench import Bench
from mmaspec_gpu.checks.mismatches import as_found
from mmaspec_gpu.checks.questions import answer, open_questions
from mmaspec_gpu.checks.results import Result, Status, Tally
from mmaspec_gpu.checks.selection import Subject
from mmaspec_gpu.checks.trials import (
    Trial,
    random_tiles,
    try_samples,
    try_tiles,
    try_vectors,
    unspecified_outcomes,
)
from mmaspec_gpu.kernels.program import Program
from mmaspec_gpu.runner import Runner

MOST_CAPTURED = 10
"""A capture keeps this many results of each random stage, and as many of its mismatches."""
_CHOSEN_STAGES = ("conformance", "questions")
_MOST_TILED_RESULTS = 1 << 16


def check_arithmetic(
    bench: Bench, program: Program, subject: Subject, samples: int, seed: int
) -> Result:
    """Test a built kernel's layout, and then run every stage."""
    result, model = bench.result_for(program), subject.model
    if not bench.device or result.status is not Status.ASSEMBLED:
        return result
    result.modelled = subject.modelled
    with bench.guard(result):
        runner, trials = bench.tested_runner(program), []
        if subject.modelled and model.evidence.level is Level.ASSUMED:
            result.assumed = model.evidence.sources[-1].credit
        for trial in _trials(runner, model, samples, seed):
            trials.append(trial)
            if trial.stage == "questions" and subject.modelled:
                result.answers = list(map(answer, open_questions(model), trial.got.tolist()))
            record(bench, result, trial)
        result.unspecified = unspecified_outcomes(trials)
        if not result.wrong:
            result.status = Status.PASS if subject.modelled else Status.UNMODELLED
    return result


def _trials(runner: Runner, model: Instruction, samples: int, seed: int) -> Iterator[Trial]:
    yield from try_vectors(runner, model, "conformance", conformance_suite(model))
    questions = [dispute.vector for dispute in open_questions(model)]
    yield from try_vectors(runner, model, "questions", questions)
    for kind in KINDS:
        yield try_samples(runner, model, kind, samples, seed)
    count = -(-min(samples, _MOST_TILED_RESULTS) // (runner.op.m * runner.op.n))
    yield try_tiles(runner, model, "tiles", *random_tiles(runner, count, seed))


def record(bench: Bench, result: Result, trial: Trial) -> None:
    """Count a trial's results, and keep some for the capture. A mismatch is the verdict at once."""
    before = result.stages.get(trial.stage, Tally(0, 0))
    result.stages[trial.stage] = Tally(
        before.results + len(trial.got), before.mismatches + len(trial.wrong)
    )
    kept = np.arange(len(trial.got))
    if trial.stage not in _CHOSEN_STAGES:
        kept = np.union1d(kept[:MOST_CAPTURED], trial.wrong[:MOST_CAPTURED])
    vectors = trial.vectors(kept)
    result.captured += vectors
    if result.modelled and len(trial.wrong):
        result.status = Status.MISMATCH
        result.wrong += compress(vectors, np.isin(kept, trial.wrong))
        result.mismatches = [as_found(result.wrong[0])]
        bench.keep(result)
