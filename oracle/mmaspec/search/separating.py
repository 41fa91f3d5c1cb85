"""Searching, without a solver, for an input on which units all give different values.

Finding none proves nothing. `mmaspec_proofs.distinguish` goes on from there.
"""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from mmaspec.arithmetic import Operands
from mmaspec.arithmetic.agreement import same_value
from mmaspec.arithmetic.parameters import Role, parameters_of
from mmaspec.files.vectors import Vector
from mmaspec.formats import F64
from mmaspec.search.candidates import candidates
from mmaspec.search.contest import Contest, Inputs
from mmaspec.search.simplifying import simplest_first, simplify
from mmaspec.units.instruction import Instruction
from mmaspec.values.recode import Bits, recode

BATCHES = 12
"""How many batches a search tries for a pair of units, at each of its two levels."""
_GENERATIONS, _PARENTS, _OFFSPRING = 4, 32, 1024


def separate(units: Sequence[Instruction], *, seed: int = 0) -> list[Vector] | None:
    """One small input on which no two units give the same value: a vector for each, in order."""
    contest = Contest(units)
    for operands in search(contest, seed, batches=BATCHES * (len(units) - 1)):
        return contest.witness(readable(contest, operands))
    return None


def search(
    contest: Contest,
    seed: int,
    *,
    batches: int = BATCHES,
    most_products: int | None = None,
    deadline: float = math.inf,
) -> Iterator[Operands]:
    """Inputs that separate the units: first with normal operands and finite results, then any.

    The deadline is a time of `time.monotonic`.
    """
    random = np.random.default_rng(seed)
    everyday = replace(contest, limits=replace(contest.limits, normal=True))
    for level, extreme in ((everyday, False), (contest, True)):
        drawn = candidates(level, seed, extreme=extreme, most_products=most_products)
        for inputs in islice(drawn, batches):
            if time.monotonic() > deadline:
                return
            yield from _separating(level, inputs, random, most_products)


def _separating(
    contest: Contest, fresh: Inputs, random: np.random.Generator, most_products: int | None
) -> Iterator[Operands]:
    """Those of a batch, and of its offspring, that separate the units: the simplest first."""
    inputs, ties = _promising(contest, _at_most(fresh, most_products))
    for _ in range(_GENERATIONS if len(contest.units) > 2 else 0):
        if not ties.size or not ties.min():
            break
        parents = inputs.take(np.argsort(ties, kind="stable")[:_PARENTS])
        young = _at_most(_offspring(parents, fresh, random), most_products)
        inputs, ties = _promising(contest, young)
    found = inputs.take(ties == 0)
    for index in simplest_first(found, contest.units[0]):
        yield found.one(index, contest.length)


def _at_most(inputs: Inputs, products: int | None) -> Inputs:
    return inputs if products is None else inputs.take(inputs.products <= products)


def _promising(contest: Contest, inputs: Inputs) -> tuple[Inputs, NDArray[np.int64]]:
    """The better inputs, and for each, how many units repeat an earlier unit's value.

    Within normal operands, a result that is not finite counts against an input too.
    """
    keys: list[Bits] = []
    ties = np.zeros(inputs.c.shape, np.int64)
    for op in sorted(contest.units, key=_is_slow):
        own, kept = contest.translate(inputs, op)
        if not kept.any():
            return inputs.take(kept), ties[kept]
        key = recode(own.results(op, contest.length), op.d_format, F64)[0]
        tied = np.any([same_value(key, earlier, F64) for earlier in keys], axis=0)
        ties += tied | (contest.limits.normal & (key & np.uint64(F64.all_ones) >= F64.infinity))
        kept &= ties <= np.sort(ties[kept])[:_PARENTS][-1]
        inputs, ties, keys = inputs.take(kept), ties[kept], [x[kept] for x in (*keys, key)]
    return inputs, ties


def _offspring(parents: Inputs, donors: Inputs, random: np.random.Generator) -> Inputs:
    """Copies of the parents, most with c or one product taken from a donor."""
    young = parents.take(np.arange(_OFFSPRING) % parents.c.size)
    donors = donors.take(random.integers(donors.c.size, size=_OFFSPRING))
    slots = len(young.positions)
    slot = random.integers(slots + 1, size=_OFFSPRING)
    slot[: parents.c.size] = -1
    replaced, source = np.arange(slots)[:, None] == slot, (donors.b != 0).argmax(axis=0)[None]
    return young._replace(
        a=np.where(replaced, np.take_along_axis(donors.a, source, 0), young.a),
        b=np.where(replaced, np.take_along_axis(donors.b, source, 0), young.b),
        c=np.where(slot == slots, donors.c, young.c),
    )


def _is_slow(op: Instruction) -> bool:
    """Whether its sums are exact, and so wider than a machine word."""
    return not parameters_of(op.arithmetic, Role.KEPT_BITS)


def readable(contest: Contest, operands: Operands, deadline: float = math.inf) -> Operands:
    """The simplest input within reach that separates the units, with no more special results."""

    def special_results(step: Operands) -> float:
        vectors = contest.witness(step)
        if vectors is None:
            return math.inf
        return sum(v.d & v.op.d_format.all_ones >= v.op.d_format.infinity for v in vectors)

    allowed = special_results(operands)

    def holds(step: Operands) -> bool:
        return time.monotonic() < deadline and special_results(step) <= allowed

    return simplify(operands, contest.units[0], holds)
