"""Finding inputs that separate units which are known to differ pair by pair."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count

from mmaspec.arithmetic import Operands
from mmaspec.search.contest import Contest
from mmaspec.search.separating import BATCHES, readable, search
from mmaspec.search.simplifying import used_positions
from mmaspec_proofs.distinguishing.pairs import share
from mmaspec_proofs.distinguishing.queries import Question, with_products
from mmaspec_proofs.lemmas import Unproved

_ROUNDS = 1 << 20
"""Each seed of the user's has this many seeds of the search to itself."""
_PATIENCE = 2
"""After so many rounds of the search with no witness, z3 takes over."""


def products(operands: Operands) -> int:
    """How many positions hold anything but +0 × +0."""
    return len(used_positions(operands.a, operands.b))


def witnesses(
    contest: Contest, seed: int, deadline: float, most_products: int | None = None
) -> Iterator[Operands]:
    """Inputs that separate the units, from the search and then from z3. Some may repeat.

    If they end, there are no others. If time runs out first, it raises `Unproved`.
    """
    batches, idle, search_ends = BATCHES * (len(contest.units) - 1), 0, share(deadline, 2 / 3)
    seen: set[str] = set()
    for round in count(seed * _ROUNDS):
        idle += 1
        found = search(
            contest, round, batches=batches, most_products=most_products, deadline=search_ends
        )
        for operands in found:
            if repr(operands) not in seen:
                seen.add(repr(operands))
                idle = 0
                yield operands
        if idle == _PATIENCE or time.monotonic() > search_ends:
            break
    if most_products is not None:
        yield from with_products(contest, most_products, deadline)
    else:
        whole = Question(contest, range(contest.length))
        yield from whole.solutions(whole.values_differ(), deadline)


def with_fewest_products(
    contest: Contest, best: Operands, seed: int, deadline: float
) -> tuple[Operands, bool]:
    """A witness with as few products as can be found, and whether z3 proved that none has fewer."""
    with suppress(Unproved):
        while (fewer := products(best) - 1) >= 0:
            batches = BATCHES * (len(contest.units) - 1) if fewer else 2
            ends = share(deadline, 1 / 4)
            found = search(contest, seed, batches=batches, most_products=fewer, deadline=ends)
            better = next(found, None) or next(with_products(contest, fewer, deadline), None)
            if better is None:
                break
            best = readable(contest, better, deadline)
        return best, True
    return best, False


def with_normal_operands(
    contest: Contest, best: Operands, seed: int, deadline: float, most_products: int | None
) -> Operands:
    """A witness with only normal operands, if this one has others and a short search finds one."""
    normal = replace(contest, limits=replace(contest.limits, normal=True))
    if normal.vectors(best):
        return best
    found = search(normal, seed + 1, most_products=most_products, deadline=deadline)
    return next((readable(normal, operands, deadline) for operands in found), best)
