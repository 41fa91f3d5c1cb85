"""Asking z3. Part of the trusted core: only `unsat` ever counts towards a proof."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import z3

from mmaspec import InputError
from mmaspec.backends.smtlib import Query, Theory
from mmaspec.backends.symbolic import Symbol

DEFAULT_TIMEOUT = 120.0
"""Seconds for one query."""

Status = Literal["sat", "unsat", "unknown"]

# Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise it returns
# z3's tables to the system after each query, and a small query takes five times as long.
bytes(30 << 20)


@dataclass(frozen=True)
class Answer:
    """The solver's answer. After `sat`, `values` has each variable that the query mentions."""

    status: Status
    values: dict[str, int] = field(default_factory=dict)


def check_timeout(timeout: float) -> None:
    """Refuse a time-out that isn't a positive number of seconds."""
    if not (isinstance(timeout, int | float) and timeout > 0):
        raise InputError(f"timeout must be a positive number of seconds, not {timeout!r}")


def solve(
    *conditions: Any,
    hidden: Iterable[Symbol] = (),
    theory: Theory = Theory.BITS,
    timeout: float = DEFAULT_TIMEOUT,
) -> Answer:
    """Whether the conditions can all hold. A time-out is `unknown`."""
    return ask(Query(conditions, hidden, theory), timeout)


def ask(query: Query, timeout: float) -> Answer:
    """Run z3 on the query's text: the very text that is exported for other solvers."""
    context = z3.Context()
    solver = _solver(query, context)
    solver.set("timeout", max(1, round(min(timeout * 1000, 2**31))))
    solver.from_string(query.text.split("\n", 1)[1])
    result = solver.check()
    if result == z3.unsat:
        return Answer("unsat")
    if result != z3.sat:
        if solver.reason_unknown() == "interrupted from keyboard":
            raise KeyboardInterrupt
        return Answer("unknown")
    model = solver.model()
    found = {declaration.name(): model[declaration] for declaration in model.decls()}
    variables = {name: x for name, x in query.unknowns.items() if x.operator == "variable"}
    return Answer("sat", {x.text: _value(found.get(name), x) for name, x in variables.items()})


def _solver(query: Query, context: Any) -> Any:
    if query.theory is not Theory.BITS:
        return z3.SimpleSolver(ctx=context)
    floats = ["fpa2bv"] if query.logic == "QF_BVFP" else []
    # qfbv alone substitutes only for unknowns that occur twice at most, which lemmas outgrow.
    return z3.Then("simplify", "solve-eqs", *floats, "qfbv", ctx=context).solver()


def _value(constant: Any, x: Symbol) -> int:
    if constant is None:
        return min(max(0, x.low), x.high)
    if z3.is_bool(constant):
        return int(z3.is_true(constant))
    signed = z3.is_bv(constant) and x.low < 0
    return int(constant.as_signed_long() if signed else constant.as_long())
