"""The check of one instruction's arithmetic, once its kernel has passed the layout test."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mmaspec.architectures.evidence import Level
from mmaspec.conformance import conformance_suite
from mmaspec.search.sampling import KINDS
from mmaspec.units.instruction import Instruction
from mmaspec_gpu.checks.mismatches import shrink_mismatches
from mmaspec_gpu.checks.questions import answer, open_questions
from mmaspec_gpu.checks.recognition import recognise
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
from mmaspec_gpu.runner import Runner

MOST_CAPTURED = 10
"""A capture keeps this many results of each random stage, and as many of its mismatches."""
_CHOSEN_STAGES = ("conformance", "questions")
_MOST_TILED_RESULTS = 1 << 16


def check_arithmetic(
    result: Result, runner: Runner, subject: Subject, samples: int, seed: int
) -> None:
    """Run every stage, and fill in the result."""
    trials = []
    for trial in _trials(runner, subject.model, samples, seed):
        record(result, trial)
        trials.append(trial)
        if trial.stage == "questions" and subject.modelled:
            result.answers = list(map(answer, open_questions(subject.model), trial.got.tolist()))
    evidence = subject.model.evidence
    if subject.modelled and evidence.level is Level.ASSUMED:
        result.assumed = evidence.sources[-1].credit
    result.unspecified = unspecified_outcomes(trials)
    differs = result.total.mismatches > 0
    if differs and subject.modelled:
        record_mismatches(result, runner, trials)
    if differs or not subject.modelled:
        recognise(result, runner, seed)
    verdict = Status.MISMATCH if differs else Status.PASS
    result.status = verdict if subject.modelled else Status.UNMODELLED


def _trials(runner: Runner, model: Instruction, samples: int, seed: int) -> Iterator[Trial]:
    yield from try_vectors(runner, model, "conformance", conformance_suite(model))
    questions = [dispute.vector for dispute in open_questions(model)]
    yield from try_vectors(runner, model, "questions", questions)
    for kind in KINDS:
        yield try_samples(runner, model, kind, samples, seed)
    count = -(-min(samples, _MOST_TILED_RESULTS) // (runner.op.m * runner.op.n))
    yield try_tiles(runner, model, "tiles", *random_tiles(runner, count, seed))


def record(result: Result, trial: Trial) -> None:
    """Count a trial's results, and keep some for the capture."""
    before = result.stages.get(trial.stage, Tally(0, 0))
    result.stages[trial.stage] = Tally(
        before.results + len(trial.got), before.mismatches + len(trial.wrong)
    )
    kept = np.arange(len(trial.got))
    if trial.stage not in _CHOSEN_STAGES:
        kept = np.union1d(kept[:MOST_CAPTURED], trial.wrong[:MOST_CAPTURED])
    result.captured += trial.vectors(kept)


def record_mismatches(result: Result, runner: Runner, trials: Sequence[Trial]) -> None:
    """Shrink and explain mismatches, and capture their small forms too."""
    result.mismatches = shrink_mismatches(runner, trials)
    small = [mismatch.vector for mismatch in result.mismatches if mismatch.repeats]
    result.captured += [replace(vector, extra={"stage": "shrunk"}) for vector in small]
