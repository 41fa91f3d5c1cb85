"""Building conformance suites in which z3 settles the neighbours that a search does not catch.

`python -m mmaspec_proofs.distinguishing.building` builds those of the package's suites that are
missing or out of date. Where only the neighbours have changed, it settles just the new ones. With
--all it builds every one anew.
"""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec.arithmetic.chaining import pad
from mmaspec.conformance.neighbours import Neighbour, neighbours
from mmaspec.conformance.shipped import distinct_instructions, ship, shipped_suite
from mmaspec.conformance.sparse import as_dense, for_whole
from mmaspec.conformance.suites import QUICK_BATCHES, Suite, assemble, hunt, hunting_grounds
from mmaspec.search.contest import Contest, Inputs
from mmaspec.units.instruction import Instruction
from mmaspec_proofs.distinguishing.pairs import bits_differ, equal_by_blocks
from mmaspec_proofs.distinguishing.queries import Question
from mmaspec_proofs.lemmas import Prover, Unproved

_LONG_HUNT = 128


def build_suite(
    op: Instruction,
    *,
    seed: int = 0,
    timeout: float = 60,
    prover: Prover | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    shorter: Suite | None = None,
    earlier: Suite | None = None,
) -> Suite:
    """Search, prove what is left equivalent, search longer, and at last ask z3 about the whole.

    The time limit is for each proof. A shared prover remembers lemmas from one suite to the next.
    The inputs of a `shorter` suite, of the same arithmetic with a smaller k, are tried first.
    An `earlier` suite of this very unit keeps its catches and its proved equivalences.
    """
    if op.sparsity:
        options: dict[str, Any] = {"seed": seed, "timeout": timeout, "progress": progress}
        return for_whole(op, build_suite(as_dense(op), prover=prover, **options))
    near, grounds, prover = neighbours(op), hunting_grounds(op, seed), prover or Prover()
    caught, equivalent = _still_settled(earlier, near) if earlier else ({}, [])
    source = earlier or shorter
    known = [pad(op.arithmetic, op.k, x.operands()) for x in source.vectors] if source else []

    def left() -> list[Neighbour]:
        progress(len(caught) + len(equivalent), len(near))
        return [x for x in near if x.name not in caught and x.name not in equivalent]

    first = [Inputs.of(known)] if known else []
    caught |= hunt(op, left(), chain(first, islice(grounds, QUICK_BATCHES)))
    for neighbour in left():
        if equal_by_blocks(Contest([op, neighbour.op]), prover, time.monotonic() + timeout):
            equivalent.append(neighbour.name)
    caught |= hunt(op, left(), islice(grounds, _LONG_HUNT))
    for neighbour in left():
        whole = Question(Contest([op, neighbour.op]), range(op.k))
        with suppress(Unproved):
            if found := next(whole.solutions(bits_differ(whole), time.monotonic() + timeout), None):
                caught[neighbour.name] = found
            else:
                equivalent.append(neighbour.name)
        left()
    return assemble(op, seed, caught, [x.name for x in near if x.name in equivalent])


def _still_settled(suite: Suite, near: list[Neighbour]) -> tuple[dict[str, Operands], list[str]]:
    """The inputs that still catch what they were chosen for, and the proved equivalences."""
    ops = {neighbour.name: neighbour.op for neighbour in near}
    caught = {
        name: vector.operands()
        for vector in suite.vectors
        for name in vector.extra.get("catches", ())
        if name in ops and not vector.matches(replace(vector, op=ops[name]).expected())
    }
    return caught, [name for name in suite.equivalent if name in ops]


def _if_true(suite: Suite | None) -> Suite | None:
    """The suite, unless the oracle now gives other results, which voids its proofs too."""
    return suite if suite and all(x.d == x.expected() for x in suite.vectors) else None


def _is_current(suite: Suite) -> bool:
    names = [neighbour.name for neighbour in neighbours(suite.op)]
    return sorted([*suite.caught, *suite.equivalent]) == sorted(names)


def rebuild_shipped_suites(*, anew: bool) -> int:
    """Write the package data, and return how many neighbours are left unknown."""
    prover, ops = Prover(), distinct_instructions()
    suites: dict[Instruction, Suite] = {}
    latest: dict[Arithmetic, Suite] = {}
    for op in sorted(ops, key=lambda op: op.k):
        suite = None if anew else _if_true(shipped_suite(op))
        if not (suite and _is_current(suite)):
            shorter = latest.get(op.arithmetic)
            suite = build_suite(op, timeout=600, prover=prover, shorter=shorter, earlier=suite)
            counts = f"{len(suite.caught)} caught, {len(suite.equivalent)} equivalent"
            print(f"{op.arch} {op.name}: {counts}, unknown: {suite.unknown}", file=sys.stderr)
        suites[op] = latest[op.arithmetic] = suite
    ship(suites[op] for op in ops)
    return sum(len(suite.unknown) for suite in suites.values())


if __name__ == "__main__":
    sys.exit(rebuild_shipped_suites(anew="--all" in sys.argv) > 0)
