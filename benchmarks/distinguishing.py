"""Telling units apart.

Times are CPU seconds of one call of `distinguish`, in a process that has imported it. Every pair
of architectures is compared for every operand type and accumulator that both have; pairs with the
same two arithmetics are timed once. A neighbour is caught if some vector's result differs on it in
specified bits. The random vectors are standard normal, with as many for each unit as its suite has.
"""

import time
from collections.abc import Iterator
from dataclasses import replace

from benchmarks.figures import Figure
from mmaspec.arithmetic import Operands
from mmaspec.conformance.neighbours import neighbours
from mmaspec.conformance.shipped import description, distinct_instructions, shipped_suite
from mmaspec.conformance.suites import Suite, hunt
from mmaspec.search.contest import Inputs
from mmaspec.search.sampling import sample
from mmaspec.units.instruction import Instruction
from mmaspec_proofs.distinguishing import distinguish
from mmaspec_proofs.distinguishing.matrix import shared_types

SIX = ("Volta", "Ampere", "Hopper", "CDNA1", "CDNA2", "CDNA3")
SEEDS = range(5)


def _seconds(*units: Instruction | str, seed: int = 0) -> float:
    """The time to a witness or a proof, and infinite without either."""
    start = time.process_time()
    settled = distinguish(*units, seed=seed).verdict in ("different", "equivalent")
    return time.process_time() - start if settled else float("inf")


def _searches() -> Iterator[Figure]:
    pairs = [(x, y) for _, x, y in shared_types()]
    times = [_seconds(*pair) for pair in {tuple(map(description, p)): p for p in pairs}.values()]
    detail = f"{len(pairs)} pairs, {len(times)} of them distinct"
    yield Figure("Slowest pair of architectures", max(times), "s", at_most=2, detail=detail)
    times = [_seconds(*SIX, seed=seed) for seed in SEEDS]
    detail = f"the slowest of seeds 0 to {SEEDS[-1]}; seed 0 took {times[0]:.2f} s"
    yield Figure("One f16 input for six architectures", max(times), "s", at_most=5, detail=detail)


def _catches(suite: Suite) -> tuple[int, int, int]:
    """How many neighbours may differ, and how many of them the suite and random vectors catch."""
    op = suite.op
    wanted = {x.name: x for x in neighbours(op) if x.name not in suite.equivalent}
    by_suite = sum(
        not vector.matches(replace(vector, op=wanted[name].op).expected())
        for vector in suite.vectors
        for name in vector.extra.get("catches", ())
    )
    arrays = (array.tolist() for array in sample(op, len(suite.vectors), "normal"))
    random = Inputs.of([Operands(*row) for row in zip(*arrays, strict=True)])
    return len(wanted), by_suite, len(hunt(op, wanted.values(), [random]))


def _suites() -> Iterator[Figure]:
    suites = [suite for op in distinct_instructions() if (suite := shipped_suite(op))]
    wanted, by_suite, by_random = map(sum, zip(*map(_catches, suites), strict=True))
    equivalent, vectors = (
        sum(len(getattr(x, name)) for x in suites) for name in ("equivalent", "vectors")
    )
    detail = (
        f"{by_suite} of {wanted} in {len(suites)} suites; {equivalent} more are proved equivalent"
    )
    share = 100 * by_suite / wanted
    yield Figure("Neighbours caught by the suites", share, "%", at_least=100, detail=detail)
    detail = f"{by_random} of {wanted}, with {vectors} vectors"
    yield Figure(
        "Neighbours caught by random vectors", 100 * by_random / wanted, "%", detail=detail
    )


def run() -> Iterator[Figure]:
    """The figures."""
    yield from _searches()
    yield from _suites()
