"""Conformance suites: corner cases, and an input against each near neighbour."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import chain, islice

import numpy as np

from mmaspec.arithmetic import Operands
from mmaspec.arithmetic.agreement import open_bits
from mmaspec.conformance.corners import corners
from mmaspec.conformance.disputes import DISPUTES
from mmaspec.conformance.neighbours import Neighbour, neighbours
from mmaspec.files.vectors import Vector
from mmaspec.search.candidates import candidates, heaps
from mmaspec.search.contest import Contest, Inputs
from mmaspec.search.limits import Limits
from mmaspec.search.simplifying import simplest_first
from mmaspec.units.instruction import Instruction

_HEAPS = 8
QUICK_BATCHES = 8
"""So many of `hunting_grounds` catch all but the neighbours that are equivalent or nearly so."""


@dataclass(frozen=True)
class Suite:
    """A unit's vectors, and what is known of each of its neighbours.

    A vector's `case` says what it is, and its `catches` names neighbours that it was chosen for.
    """

    op: Instruction
    vectors: Sequence[Vector]
    equivalent: Sequence[str] = ()
    """The neighbours that are proved to compute the unit's own function."""

    @property
    def caught(self) -> list[str]:
        """The neighbours that fail some vector."""
        return [name for vector in self.vectors for name in vector.extra.get("catches", ())]

    @property
    def unknown(self) -> list[str]:
        """The neighbours that are neither caught nor proved equivalent."""
        settled = {*self.caught, *self.equivalent}
        return [
            neighbour.name for neighbour in neighbours(self.op) if neighbour.name not in settled
        ]


def searched_suite(op: Instruction, seed: int = 0) -> Suite:
    """A suite by search alone, so that no neighbour is proved equivalent."""
    caught = hunt(op, neighbours(op), islice(hunting_grounds(op, seed), 4 * QUICK_BATCHES))
    return assemble(op, seed, caught)


def hunting_grounds(op: Instruction, seed: int) -> Iterator[Inputs]:
    """Batches without end: normal operands, then the corner cases, then extremes."""
    everyday = candidates(Contest([op], Limits(normal=True)), seed, extreme=False)
    extreme = candidates(Contest([op]), seed, extreme=True)
    cases = Inputs.of([operands for _, operands in corners(op, seed)])
    first = chain(islice(everyday, 2), islice(extreme, 3), [cases], islice(extreme, 2))
    return chain(first, islice(heaps(Contest([op]), seed), _HEAPS), extreme)


def hunt(
    op: Instruction, wanted: Iterable[Neighbour], batches: Iterable[Inputs]
) -> dict[str, Operands]:
    """For each neighbour, the simplest input against it in the first batch that has one."""
    caught, left = {}, list(wanted)
    for inputs in batches if left else ():
        ours, order = inputs.results(op, op.k), simplest_first(inputs, op)
        for neighbour in left:
            differs = ~op.agrees(ours, inputs.results(neighbour.op, op.k))
            if differs.any():
                caught[neighbour.name] = inputs.one(order[np.argmax(differs[order])], op.k)
        if not (left := [neighbour for neighbour in left if neighbour.name not in caught]):
            break
    return caught


def assemble(
    op: Instruction, seed: int, caught: Mapping[str, Operands], equivalent: Sequence[str] = ()
) -> Suite:
    """The suite of these inputs, with the corner cases. The plain oracle replays each catch."""
    vectors: dict[Vector, Vector] = {}

    def include(case: str, operands: Operands) -> Vector:
        vector = _vector(op, operands)
        return vectors.setdefault(vector, replace(vector, extra={"case": case}))

    for case, operands in chain(corners(op, seed), _disputed(op)):
        include(case, operands)
    for neighbour in neighbours(op):
        if neighbour.name in caught:
            vector = include("against a neighbour", caught[neighbour.name])
            if not vector.matches(replace(vector, op=neighbour.op).expected()):
                vector.extra.setdefault("catches", []).append(neighbour.name)  # type: ignore[attr-defined]
    return Suite(op, list(vectors.values()), equivalent)


def _disputed(op: Instruction) -> Iterator[tuple[str, Operands]]:
    for dispute in DISPUTES:
        if dispute.op.arithmetic == op.arithmetic and len(dispute.a) <= op.k:
            yield f"disputed: {dispute.name}", op.operands(dispute.a, dispute.b, dispute.c)


def _vector(op: Instruction, operands: Operands) -> Vector:
    """The oracle's answer, to be matched by value if some of its bits are unspecified."""
    a, b, c, scale_a, scale_b = astuple(operands)
    vector = Vector.computed(op, a, b, c, scale_a=scale_a, scale_b=scale_b)
    unspecified = open_bits(vector.d, op.d_format) in op.unspecified
    return replace(vector, match="value") if unspecified else vector
