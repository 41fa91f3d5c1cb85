"""Users' own properties: a few lines of Python in, a proof or a counterexample out."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mmaspec import InputError, InputTypeError, Instruction
from mmaspec.arithmetic import Operands
from mmaspec.backends.symbolic import any_operands
from mmaspec.files.vectors import Vector
from mmaspec.values.display import Readable
from mmaspec_proofs.checking import Verdict
from mmaspec_proofs.lemmas import Prover
from mmaspec_proofs.properties.hints import prove_by_lemmas
from mmaspec_proofs.properties.stating import Property
from mmaspec_proofs.properties.values import BitPatternWarning, Float, select
from mmaspec_proofs.properties.witnesses import FEW, samples, samples_like, search, search_near
from mmaspec_proofs.solver import DEFAULT_TIMEOUT, Status, check_timeout

__all__ = ["Float", "Outcome", "check_property", "select"]

_BRIEF = 1.0
"""Seconds for a query about a few products, before any lemma is tried."""


@dataclass(frozen=True, repr=False)
class Outcome(Readable):
    """The verdict on a property."""

    verdict: Verdict
    counterexample: Vector | None
    """If refuted: the operands on which the property is false. Its `d` is the unit's result for
    those very operands, whatever the property passed to `dot`."""
    seconds: float
    note: str = ""
    """If unknown: why, and what to try."""

    def __str__(self) -> str:
        why = str(self.counterexample) if self.counterexample else self.note
        return f"{self.verdict.capitalize()} after {self.seconds:.1f} s" + f": {why}" * bool(why)


def check_property(
    op: Instruction,
    claim: Callable[..., Any],
    *,
    given: Callable[..., Any] | None = None,
    products: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    other: Instruction | None = None,
) -> Outcome:
    """Prove a claim for all operands that meet `given`, or find a counterexample.

    Both are functions that return a condition. They name the arguments that they need: `a` and
    `b` (lists of `products` operands, k by default), `c`, `scale_a`, `scale_b`, and `dot`, the
    oracle, called as ``dot(a, b, c)`` with any scales after. It pads with +0. If a second unit is
    passed as `other`, the argument `other` is its oracle. Of a sparse instruction, `a` holds the
    stored values, half of k by default, and `b` the values that they select.

    A counterexample is replayed on plain ints. Conditions that no input meets are an error.
    `timeout` is for each query.
    """
    for unit in (op,) if other is None else (op, other):
        if not isinstance(unit, Instruction):
            raise InputTypeError(f"expected an instruction or a custom unit, not {unit!r}")
    check_timeout(timeout)
    op, other = op.dense, other and other.dense
    length, start = op.k if products is None else products, time.perf_counter()
    if not (isinstance(length, int) and 1 <= length <= 4096):
        raise InputError(f"products must be from 1 to 4096, not {products!r}")

    stated, unknowns = Property(op, other, claim, given), any_operands(op.arithmetic, length)
    stated.fails(unknowns)  # Any mistake or warning shows here, once.
    with warnings.catch_warnings(action="ignore", category=BitPatternWarning):
        verdict, x, note = _settle(stated, unknowns, timeout)
    vector = None
    if x:
        vector = Vector.computed(op, x.a, x.b, x.c, scale_a=x.scale_a, scale_b=x.scale_b)
    return Outcome(verdict, vector, time.perf_counter() - start, note)


def _settle(claim: Property, x: Operands, timeout: float) -> tuple[Verdict, Operands | None, str]:
    """The cheapest ways first: samples, a few products, lemmas, and last the whole as one query."""
    rule, length = claim.op.arithmetic, len(x.a)
    example = None
    for example in filter(claim.meets, samples(rule, length)):
        if claim.fails(example):
            return "refuted", example, ""
    status: Status = "unknown"
    found = failures = None
    if not example:
        possible, example = search(claim.meets, x, timeout)
        if possible == "unsat":
            raise InputError("no input meets the conditions, so any claim would hold")
    if example and claim.given:
        found = next(filter(claim.fails, samples_like(rule, claim.meets, example)), None)
    if not found and length <= FEW:
        status, found = search(claim.fails, x, min(timeout, _BRIEF))
    elif not found and example:
        found = search_near(claim.fails, x, example, min(timeout, _BRIEF))
    if not found and status != "unsat":
        failures = prove_by_lemmas(claim, x, Prover(timeout))
        status, found = ("unsat", None) if failures is None else search(claim.fails, x, timeout)
    if found:
        return "refuted", found, ""
    if status != "unsat":
        return "unknown", None, _advice(claim, length, timeout, failures or [])
    if not example:
        note = f"no input that meets `given` was found in {timeout:g} s, so the claim may hold of "
        return "unknown", None, note + "none. Try simpler conditions, or a longer timeout."
    return "proved", None, ""


def _advice(claim: Property, length: int, timeout: float, failures: list[str]) -> str:
    lemmas = f"the lemmas gave no proof ({'; '.join(failures)})" if failures else "no lemma applies"
    tips = ["a longer timeout", "a `given` that narrows the operands"]
    if length > 1:
        tips.insert(0, f"fewer products, such as products={min(length // 2, 2)}")
    if claim.other:
        tips.append("`distinguish`, if the claim is that the two units agree")
    return (
        f"no counterexample was found, {lemmas}, and the solver did not settle the whole as one "
        f"query in {timeout:g} s. Try {'; or '.join(tips)}."
    )
