"""Looking for operands of which a condition holds. Each find is replayed on plain ints."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from random import Random
from typing import Any

from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec.formats import Format
from mmaspec_proofs.checking import QUICK_TRIES
from mmaspec_proofs.encoding import with_values
from mmaspec_proofs.solver import Status, solve
from mmaspec_proofs.theorems.candidates import code, edge_operands, negate

Wanted = Callable[[Operands], Any]

FEW = 2
"""How many unknown products a solver can be expected to manage in one query."""


def samples(rule: Arithmetic, length: int) -> list[Operands]:
    """Inputs that are likely to lose bits, and then some of them without their signs."""
    tries = list(islice(edge_operands(rule, Random(0), length), QUICK_TRIES))
    return [*tries, *(_unsigned(rule, x) for x in tries[::3])]


def _unsigned(rule: Arithmetic, x: Operands) -> Operands:
    a = [bits & ~rule.a_format.sign_bit for bits in x.a]
    b = [bits & ~rule.b_format.sign_bit for bits in x.b]
    return replace(x, a=a, b=b, c=x.c & ~rule.c_format.sign_bit)


def samples_like(rule: Arithmetic, meets: Wanted, x: Operands) -> Iterator[Operands]:
    """Inputs made of the values that x's first a, first b and c can take under the conditions."""
    pools = [
        [bits for bits in _short_codes(format) if meets(changed(bits))] or [old]
        for format, old, changed in (
            (rule.a_format, x.a[0], lambda bits: replace(x, a=[bits, *x.a[1:]])),
            (rule.b_format, x.b[0], lambda bits: replace(x, b=[bits, *x.b[1:]])),
            (rule.c_format, x.c, lambda bits: replace(x, c=bits)),
        )
    ]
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
