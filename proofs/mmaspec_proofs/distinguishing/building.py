"""Building conformance suites in which z3 settles the neighbours that a search does not catch.

`python -m mmaspec_proofs.distinguishing.building` builds those of the package's suites that are
missing or out of date. With --all it builds every one anew.
"""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any

from mmaspec.conformance.neighbours import Neighbour, neighbours
from mmaspec.conformance.shipped import distinct_instructions, ship, shipped_suite
from mmaspec.conformance.sparse import as_dense, for_whole
from mmaspec.conformance.suites import QUICK_BATCHES, Suite, assemble, hunt, hunting_grounds
from mmaspec.search.contest import Contest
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
) -> Suite:
    """Search, prove what is left equivalent, search longer, and at last ask z3 about the whole.

    The time limit is for each proof. A shared prover remembers lemmas from one suite to the next.
    """
    if op.sparsity:
        options: dict[str, Any] = {"seed": seed, "timeout": timeout, "progress": progress}
        return for_whole(op, build_suite(as_dense(op), prover=prover, **options))
    near, grounds, prover = neighbours(op), hunting_grounds(op, seed), prover or Prover()
    caught = hunt(op, near, islice(grounds, QUICK_BATCHES))
    equivalent: list[str] = []

    def left() -> list[Neighbour]:
        progress(len(caught) + len(equivalent), len(near))
        return [x for x in near if x.name not in caught and x.name not in equivalent]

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
    return assemble(op, seed, caught, equivalent)


def _is_current(suite: Suite) -> bool:
    return not suite.unknown and all(vector.d == vector.expected() for vector in suite.vectors)


def rebuild_shipped_suites(*, anew: bool) -> int:
    """Write the package data, and return how many neighbours are left unknown."""
    prover, suites = Prover(), []
    for op in distinct_instructions():
        if not anew and (suite := shipped_suite(op)) and _is_current(suite):
            suites.append(suite)
            continue
        suites.append(suite := build_suite(op, timeout=600, prover=prover))
        counts = f"{len(suite.caught)} caught, {len(suite.equivalent)} equivalent"
        print(f"{op.arch} {op.name}: {counts}, unknown: {suite.unknown}", file=sys.stderr)
    ship(suites)
    return sum(len(suite.unknown) for suite in suites)


if __name__ == "__main__":
    sys.exit(rebuild_shipped_suites(anew="--all" in sys.argv) > 0)
