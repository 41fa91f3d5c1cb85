"""Asking z3 for an input that separates units, with unknown products at some positions."""

import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, combinations
from typing import Any

from mmaspec.arithmetic import Operands
from mmaspec.arithmetic.agreement import same_value
from mmaspec.arithmetic.fixed_point import add, spread
from mmaspec.arithmetic.integers import all_, any_, not_
from mmaspec.arithmetic.numbers import decode
from mmaspec.backends.smtlib import Query, Theory
from mmaspec.backends.symbolic import any_code, any_operands
from mmaspec.formats import Format
from mmaspec.search.contest import Contest
from mmaspec.units.instruction import Instruction
from mmaspec_proofs.distinguishing.merging import Merger
from mmaspec_proofs.encoding import with_values
from mmaspec_proofs.lemmas import Unproved
from mmaspec_proofs.solver import ask


def equal_values(x: int, x_format: Format, y: int, y_format: Format) -> Any:
    """Whether two codes are one number. The zeros are one, and so are the NaNs."""
    p, q = decode(x, x_format), decode(y, y_format)
    if x_format == y_format and not x_format.padding_bits:
        return same_value(x, y, x_format)
    difference = add([spread(p), spread(replace(q, negative=not_(q.negative)))]).count
    finite = not_(p.nan | q.nan | p.infinite | q.infinite) & (difference == 0)
    return finite | (p.nan & q.nan) | (p.infinite & q.infinite & (p.negative == q.negative))


class Question:
    """Unknown operands within a contest's limits, and what each unit makes of them.

    a and b are +0 outside the positions. Unknowns are named by their order, not by their position,
    so that positions which a rule treats alike give the very same query.
    """

    def __init__(self, contest: Contest, positions: Sequence[int]) -> None:
        self.contest, self.positions = contest, positions
        self.conditions: list[Any] = []
        self.operands = self._operands(contest.units[0])
        self.runs = [partial(op.chain, self._operands(op)) for op in contest.units]

    def results(self) -> list[Any]:
        """Each unit's result."""
        return [unit() for unit in self.runs]

    def _operands(self, op: Instruction) -> Operands:
        first, order = self.contest.units[0], {at: n for n, at in enumerate(self.positions)}

        def code(name: str, suffix: int | str = "") -> Any:
            """An unknown for each format that this operand has, all of one value."""
            source, target = getattr(first, f"{name}_format"), getattr(op, f"{name}_format")
            original, own = (any_code(f"{name}{suffix} in {x}", x) for x in (source, target))
            self.conditions.append(self.contest.limits.allows(own, target))
            if source != target:
                self.conditions.append(equal_values(original, source, own, target))
            return own

        places = range(self.contest.length)
        a, b = ([code(name, order[at]) if at in order else 0 for at in places] for name in "ab")
        unknown = any_operands(op.arithmetic, self.contest.length)
        if format := op.scale_format:
            for scale in (*unknown.scale_a, *unknown.scale_b):
                self.conditions.append(self.contest.limits.allows(scale, format))
        return replace(unknown, a=a, b=b, c=code("c"))

    def values_differ(self, results: Sequence[Any] = ()) -> Any:
        """The condition that no two units give the same value."""
        formats = [op.d_format for op in self.contest.units]
        pairs = combinations(zip(results or self.results(), formats, strict=True), 2)
        return all_(not_(equal_values(*x, *y)) for x, y in pairs)

    def cases(self) -> list[Any]:
        """Two cases: every operand is finite, or some operand is not."""
        op, unknown = self.contest.units[0], self.operands
        factors = [decode(unknown.a[at], op.a_format) for at in self.positions]
        factors += [decode(unknown.b[at], op.b_format) for at in self.positions]
        special = any_(x.nan | x.infinite for x in (*factors, decode(unknown.c, op.c_format)))
        return [not_(special), special]

    def query(self, *conditions: Any) -> Query:
        """Whether the conditions can hold within the limits."""
        return Query([*self.conditions, *conditions], (), Theory.BITS)

    def solutions(self, condition: Any, deadline: float) -> Iterator[Operands]:
        """Each input on which the condition holds. If time runs out first, it raises `Unproved`."""
        conditions, unknown = [condition], _codes(self.operands)
        while True:
            seconds = deadline - time.monotonic()
            answer = ask(self.query(*conditions), seconds) if seconds > 0 else None
            if answer is None or answer.status == "unknown":
                raise Unproved("timed out")
            if answer.status == "unsat":
                return
            found: Operands = with_values(self.operands, answer.values)
            yield found
            conditions.append(any_(x != y for x, y in zip(unknown, _codes(found), strict=True)))


def _codes(operands: Operands) -> Collection[int]:
    return [*operands.a, *operands.b, operands.c, *operands.scale_a, *operands.scale_b]


def with_products(contest: Contest, most: int, deadline: float) -> Iterator[Operands]:
    """Inputs that separate the units with at most so many non-zero products, wherever those lie.

    Ending with none is a proof that there is none. If time runs out first, it raises `Unproved`.
    """
    asked, merger, places = set(), Merger(deadline), range(contest.length)
    for positions in chain.from_iterable(combinations(places, n) for n in range(most + 1)):
        if time.monotonic() > deadline:
            raise Unproved("timed out")
        question = Question(contest, positions)
        ordinary, special = question.cases()
        merged = merger.together(question.runs, [*question.conditions, ordinary])
        for case, results in ((ordinary, merged), (special, merger.apart(question.runs))):
            differ = case & question.values_differ(results)
            if (text := question.query(differ).text) not in asked:
                asked.add(text)
                yield from question.solutions(differ, deadline)
