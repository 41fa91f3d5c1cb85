"""Settling one claim about one unit: a proof, a witness replayed on plain ints, or unknown."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from random import Random
from typing import Any, Literal

from mmaspec import Instruction
from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec.files.vectors import Vector
from mmaspec_proofs.encoding import calls_of, with_values
from mmaspec_proofs.hunting import from_the_solver, in_samples
from mmaspec_proofs.lemmas import Prover, Unproved
from mmaspec_proofs.solver import solve
from mmaspec_proofs.theorems.claims import Arguments, Claim
from mmaspec_proofs.theorems.definitions import result

Verdict = Literal["proved", "refuted", "unknown", "not stated"]

QUICK_TRIES, PATIENT_TRIES = 300, 5000
"""How many candidates are tried where a counterexample is possible, and where it is expected."""


@dataclass(frozen=True, kw_only=True)
class Result:
    """The verdict on one claim of a theorem, for one distinct arithmetic."""

    theorem: str
    claim: str
    unit: str
    """The architectures and types that share the arithmetic, or a custom unit's name."""
    architectures: tuple[str, ...]
    rule: int
    expected: Verdict | None
    """None for a custom unit, of which nothing is expected."""
    verdict: Verdict = "unknown"
    reduced: bool = False
    """Always false: every verdict is about the real formats."""
    seconds: float = 0.0
    witness: dict[str, Any] | None = field(default=None, hash=False)
    """A vector line: a counterexample, or an input that comes close to a proved bound. Where the
    claim compares runs, `others` holds the vector lines of the others."""
    note: str = ""
    scope: str = ""
    """How much of an instruction the verdict is about, such as "one block"."""
    cached: bool = False
    """Whether the verdict, or an answer of the solver's that it rests on, is an earlier run's."""

    @property
    def as_expected(self) -> bool:
        """Whether the claim is settled, and as expected if anything was."""
        return self.verdict != "unknown" and self.expected in (None, self.verdict)


def settle(claim: Claim, subject: Any, op: Instruction, blank: Result, prover: Prover) -> Result:
    """Fill in the result for a subject, which is `op`'s arithmetic or a group of instructions."""
    start, hits = time.perf_counter(), prover.cache_hits
    found = _settle(claim, subject, op, blank.expected, prover)
    found["cached"] = found.get("verdict") == "proved" and prover.cache_hits > hits
    return replace(blank, seconds=round(time.perf_counter() - start, 3), **found)


def _settle(
    claim: Claim, subject: Any, op: Instruction, expected: Verdict | None, prover: Prover
) -> dict[str, Any]:
    tries = {"proved": 0, "refuted": PATIENT_TRIES, None: QUICK_TRIES}[expected]
    candidates = claim.candidates(subject, Random(0))
    if not claim.on_arrays and (found := _search(claim, subject, islice(candidates, tries))):
        return _refuted(claim, subject, op, found)
    try:
        prover.prove(claim.lemma, subject, *claim.inputs(subject))
    except Unproved as failure:
        untried = islice(candidates, max(QUICK_TRIES - tries, 0))
        sampled = in_samples(claim, subject, op) if claim.on_arrays else untried
        solved = from_the_solver(claim, subject, failure, prover.timeout / 10)
        if found := _search(claim, subject, chain(sampled, solved)):
            return _refuted(claim, subject, op, found)
        return {"note": f"no proof ({failure}) and no counterexample"}
    if not _conditions_can_hold(claim, subject, prover):
        return {"note": "no input was found that meets the conditions"}
    if not claim.closest:
        return {"verdict": "proved"}
    operands, note = claim.closest(subject)
    return {"verdict": "proved", "note": note, "witness": _vector(op, subject, operands)}


def _search(claim: Claim, subject: Any, suspects: Iterable[Arguments]) -> Arguments | None:
    """The first of which the statement itself, run on plain ints, is false."""
    return next((x for x in suspects if not claim.lemma.statement(subject, *x).holds), None)


def _conditions_can_hold(claim: Claim, subject: Any, prover: Prover) -> bool:
    """Guard against a vacuous proof: find plain inputs that meet the claim's conditions."""
    statement, unknowns = claim.lemma.statement, claim.inputs(subject)
    for arguments in islice(claim.candidates(subject, Random(0)), QUICK_TRIES):
        if statement(subject, *arguments).given:
            return True
    answer = solve(statement(subject, *unknowns).given, timeout=prover.timeout)
    found = with_values(unknowns, answer.values)
    return answer.status == "sat" and bool(statement(subject, *found).given)


def _refuted(claim: Claim, subject: Any, op: Instruction, arguments: Arguments) -> dict[str, Any]:
    calls = calls_of(lambda: claim.lemma.statement(subject, *arguments), result)
    vectors: list[dict[str, Any]] = []
    for vector in (_vector(op, *call.arguments) for call in calls):
        if vector not in vectors:
            vectors.append(vector)
    if not vectors:
        return {"verdict": "refuted", "note": f"on the inputs {arguments}"}
    others = {"others": vectors[1:]} if vectors[1:] else {}
    return {"verdict": "refuted", "witness": vectors[0] | others}


def _vector(op: Instruction, rule: Arithmetic, x: Operands) -> dict[str, Any]:
    """A run as a vector line of the instruction, without trailing zero products."""
    used = max((i + 1 for i, pair in enumerate(zip(x.a, x.b, strict=True)) if any(pair)), default=1)
    used = len(x.a) if rule.scale_format else used
    vector = Vector.computed(op, x.a[:used], x.b[:used], x.c, scale_a=x.scale_a, scale_b=x.scale_b)
    return vector.to_record()
