"""Looking for operands of which a condition holds. Each find is replayed on plain ints."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from random import Random
from typing import Any

from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec.formats import Format
from mmaspec.search.candidates import edges
from mmaspec.search.simplifying import simplest_first
from mmaspec_proofs.checking import QUICK_TRIES
from mmaspec_proofs.encoding import with_values
from mmaspec_proofs.solver import Status, solve
from mmaspec_proofs.theorems.candidates import code, edge_operands, negate

Wanted = Callable[[Operands], Any]

FEW = 2
"""How many unknown products a solver can be expected to manage in one query."""


def samples(rule: Arithmetic, length: int) -> list[Operands]:
    """Inputs that are likely to lose bits, some of them without their signs, and extreme ones."""
    tries = list(islice(edge_operands(rule, Random(0), length), QUICK_TRIES))
    extreme = next(edges(rule, length, 0, 128, extreme=True))
    others = (extreme.one(index, length) for index in simplest_first(extreme, rule))
    return [*tries, *(_unsigned(rule, x) for x in tries[::3]), *others]


def _unsigned(rule: Arithmetic, x: Operands) -> Operands:
    a = [bits & ~rule.a_format.sign_bit for bits in x.a]
    b = [bits & ~rule.b_format.sign_bit for bits in x.b]
    return replace(x, a=a, b=b, c=x.c & ~rule.c_format.sign_bit)


def samples_like(rule: Arithmetic, meets: Wanted, x: Operands) -> Iterator[Operands]:
    """Inputs made of the values that x's first a, first b and c can take under the conditions."""
    pools = (
        [a for a in _short_codes(rule.a_format) if meets(replace(x, a=[a, *x.a[1:]]))] or x.a,
        [b for b in _short_codes(rule.b_format) if meets(replace(x, b=[b, *x.b[1:]]))] or x.b,
        [c for c in _short_codes(rule.c_format) if meets(replace(x, c=c))] or [x.c],
    )
    random = Random(0)
    for _ in range(QUICK_TRIES):
        large = random.random()  # The share of operands that are among the largest.
        a, b, c = (
            [random.choice(pool[-2:] if random.random() < large else pool) for _ in x.a]
            for pool in pools
        )
        yield replace(x, a=a, b=b, c=c[0])


def _short_codes(format: Format) -> list[int]:
    """Powers of two and the numbers just below them, of both signs, the most positive last."""
    ends = format.min_exponent - format.fraction_bits, format.min_exponent, format.max_exponent
    exponents = [e for e in (*ends, *range(-4, 13)) if e >= ends[0]]
    sizes = {code(format, e, x) for e in exponents for x in (1.0, 2 - 2.0 ** -min(max(e, 1), 52))}
    return [0, *(negate(bits, format) for bits in sorted(sizes)[::2]), *sorted(sizes)]


def search(wanted: Wanted, unknowns: Operands, timeout: float) -> tuple[Status, Operands | None]:
    """Ask the solver, in one query."""
    answer = solve(wanted(unknowns), timeout=timeout)
    if answer.status != "sat":
        return answer.status, None
    found = with_values(unknowns, answer.values)
    return ("sat", found) if wanted(found) else ("unknown", None)


def search_near(wanted: Wanted, unknowns: Operands, x: Operands, timeout: float) -> Operands | None:
    """Ask the solver with all but the first few products as they are in x."""
    few = replace(unknowns, a=[*unknowns.a[:FEW], *x.a[FEW:]], b=[*unknowns.b[:FEW], *x.b[FEW:]])
    return search(wanted, few, timeout)[1]
