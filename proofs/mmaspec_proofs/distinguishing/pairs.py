"""Settling one pair of units: an input that separates them, or a proof that there is none."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from mmaspec.arithmetic import Operands
from mmaspec.arithmetic.integers import not_
from mmaspec.arithmetic.parameters import Role, parameters_of
from mmaspec.backends.symbolic import any_operands
from mmaspec.search.contest import Contest
from mmaspec.search.separating import search
from mmaspec.units.instruction import Instruction
from mmaspec_proofs.distinguishing.integers import equal_as_integers
from mmaspec_proofs.distinguishing.queries import Question
from mmaspec_proofs.distinguishing.sweeping import sweep
from mmaspec_proofs.lemmas import Prover, Unproved


@dataclass(frozen=True)
class Equivalence:
    """How two units were proved equal."""

    method: str
    match: str = "bits"
    """"value" if they may still differ in the sign of a zero or in a NaN's bits."""


IDENTICAL = Equivalence("the oracle computes the very same expression for both")
_BY_BLOCKS = Equivalence("z3 proved it block by block")


def settle(pair: Contest, seed: int, deadline: float) -> Operands | Equivalence:
    """Take the cheap means first. Raises `Unproved` if time runs out."""
    if identical(pair):
        return IDENTICAL
    for operands in search(pair, seed, batches=4, deadline=deadline):
        return operands
    if _equal_by_steps(pair, share(deadline, 1 / 2)):
        return _BY_BLOCKS
    for operands in search(pair, seed + 1, batches=32, deadline=share(deadline, 1 / 4)):
        return operands
    for operands in _from_templates(pair, share(deadline, 1 / 2)):
        return operands
    whole = Question(pair, range(pair.length))
    for operands in whole.solutions(whole.values_differ(), deadline):
        return operands
    with suppress(Unproved):
        alike = _formats(pair.units[0]) == _formats(pair.units[1])
        if alike and next(whole.solutions(bits_differ(whole), deadline), None) is None:
            return Equivalence("z3 proved it in one query")
    return Equivalence("z3 proved it in one query", match="value")


def share(deadline: float, fraction: float) -> float:
    """The time at which that fraction of what is left will have passed."""
    now = time.monotonic()
    return now + (deadline - now) * fraction


def _equal_by_steps(pair: Contest, deadline: float) -> bool:
    """Whether they are equal block by block, changing one parameter at a time or else all."""
    (first, second), prover = pair.units, Prover()
    path, rule = [first], first.arithmetic
    for name in parameters_of(rule, Role.KEPT_BITS, Role.EXPONENT, Role.ROUNDING, Role.RESULT_BITS):
        if type(rule) is type(second.arithmetic):
            rule = replace(rule, **{name: getattr(second.arithmetic, name)})
            if rule not in (path[-1].arithmetic, second.arithmetic):
                path.append(first.with_rule(rule))
    return any(
        all(equal_by_blocks(pair.among(*step), prover, deadline) for step in pairwise(units))
        for units in dict.fromkeys([(*path, second), (first, second)])
    )


def _from_templates(pair: Contest, deadline: float) -> Iterator[Operands]:
    """z3's answers with a few products at the front, where its work is light."""
    with suppress(Unproved):
        for count in range(min(4, pair.length)):
            question = Question(pair, range(count))
            yield from question.solutions(question.values_differ(), deadline)


def bits_differ(question: Question) -> Any:
    """The condition that two units differ in bits that both specify."""
    first, second = question.contest.units
    results = question.results()
    return not_(first.agrees(*results) | second.agrees(*results))


def _formats(op: Instruction) -> tuple[object, ...]:
    return op.a_format, op.b_format, op.c_format, op.d_format


def identical(pair: Contest) -> bool:
    """Whether both units compute the very same expression of unknown operands."""
    first, second = pair.units
    if (first.arithmetic, first.k) == (second.arithmetic, second.k):
        return True
    unknown = any_operands(first.arithmetic, pair.length)
    return _formats(first) == _formats(second) and first.chain(unknown) is second.chain(unknown)


def equal_by_blocks(pair: Contest, prover: Prover, deadline: float) -> bool:
    """Whether z3 proves, block by block, that both units give the same bits on every input."""
    first, second = pair.units
    if _formats(first) != _formats(second):
        return False
    if first.arithmetic.integer:
        return equal_as_integers(pair, prover, deadline)
    unknown = any_operands(first.arithmetic, pair.length)
    x, y = sweep(lambda: first.chain(unknown), lambda: second.chain(unknown), prover, deadline)
    return bool(x == y) if isinstance(x, int) and isinstance(y, int) else x is y
