"""Looking for operands of which a condition holds. Each find is replayed on plain ints."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from random import Random
from typing import Any

from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec_proofs.checking import QUICK_TRIES
from mmaspec_proofs.encoding import with_values
from mmaspec_proofs.solver import Status, solve
from mmaspec_proofs.theorems.candidates import edge_operands

Wanted = Callable[[Operands], Any]


def samples(rule: Arithmetic, length: int) -> list[Operands]:
    """Inputs that are likely to lose bits, and then some of them without their signs."""
    tries = list(islice(edge_operands(rule, Random(0), length), QUICK_TRIES))
    return [*tries, *(_unsigned(rule, x) for x in tries[::3])]


def _unsigned(rule: Arithmetic, x: Operands) -> Operands:
    a = [bits & ~rule.a_format.sign_bit for bits in x.a]
    b = [bits & ~rule.b_format.sign_bit for bits in x.b]
    return replace(x, a=a, b=b, c=x.c & ~rule.c_format.sign_bit)


def search(wanted: Wanted, unknowns: Operands, timeout: float) -> tuple[Status, Operands | None]:
    """Ask the solver, in one query."""
    answer = solve(wanted(unknowns), timeout=timeout)
    if answer.status != "sat":
        return answer.status, None
    found = with_values(unknowns, answer.values)
    return ("sat", found) if wanted(found) else ("unknown", None)


def search_near(wanted: Wanted, unknowns: Operands, x: Operands, timeout: float) -> Operands | None:
    """Ask the solver with all but the first two products as they are in x."""
    few = replace(unknowns, a=[*unknowns.a[:2], *x.a[2:]], b=[*unknowns.b[:2], *x.b[2:]])
    return search(wanted, few, timeout)[1]
