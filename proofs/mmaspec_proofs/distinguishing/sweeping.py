"""Proving two units equal block by block, where one query about the whole would time out.

Both run on the same unknown operands. Each time the second unit finishes a rounded result, that
is proved equal to the first unit's and replaced by it. So later blocks see the very same c, and
equal units end with the very same expression. Every step is a z3 query that must be `unsat`.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NewType

from mmaspec.arithmetic.fixed_point import Fixed, add
from mmaspec.arithmetic.integers import all_, not_
from mmaspec.arithmetic.numbers import apply_special, find_special, largest_exponent
from mmaspec.arithmetic.rounding import round_to_format
from mmaspec.arithmetic.stages import intercept
from mmaspec.backends.smtlib import Query, Theory
from mmaspec.backends.symbolic import Symbol, variable, width
from mmaspec_proofs.distinguishing import sums
from mmaspec_proofs.encoding import Call
from mmaspec_proofs.lemmas import Lemma, Prover, Unproved, map_symbols
from mmaspec_proofs.solver import solve
from mmaspec_proofs.theorems.stage_facts import bounded_by

Fact = NewType("Fact", object)
"""A condition that has been proved for all operands. Only `_Facts` makes one."""

_STAGES: Any = (largest_exponent, add, round_to_format, find_special, apply_special)
_GAPS = (range(1), range(2), range(-1, 1), range(9), range(-8, 9), range(-16, 17))


@dataclass
class _Step:
    """The calls that lead to one rounded result, which is the last call's."""

    calls: list[Call] = field(default_factory=list)

    def of(self, *stages: Any) -> list[Call]:
        return [call for call in self.calls if call.stage in stages]

    @property
    def result(self) -> Any:
        return self.calls[-1].result


def _steps(run: Callable[[], Any], finish: Callable[[_Step], Any]) -> Any:
    """Run the oracle, and let `finish` give the result of each step."""
    by_body, step = {stage.__wrapped__: stage for stage in _STAGES}, _Step()

    def listen(body: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        nonlocal step
        result = body(*arguments)
        if body in by_body:
            step.calls.append(Call(by_body[body], arguments, result))
        if by_body.get(body) is not apply_special:
            return result
        finished, step = step, _Step()
        with intercept(None):
            return finish(finished)

    with intercept(listen):
        return run()


@dataclass
class _Facts:
    """Derives facts from facts. Hiding a value only makes that harder, never unsound."""

    prover: Prover
    deadline: float
    earlier: list[Any] = field(default_factory=list)
    """The results of earlier blocks, which are always hidden."""

    def time_left(self) -> float:
        if (seconds := self.deadline - time.monotonic()) <= 0:
            raise Unproved("timed out")
        return seconds

    def hidden(self, *values: Any) -> list[Symbol]:
        symbols: list[Symbol] = []
        map_symbols(lambda x, _: symbols.append(x), (self.earlier, values))
        return symbols

    def have(
        self, claim: Any, given: Iterable[Fact] = (), hide: Any = (), theory: Theory = Theory.BITS
    ) -> Fact:
        self.prover.timeout = self.time_left()
        self.prover.refute("equivalence", Query([*given, not_(claim)], self.hidden(hide), theory))
        return Fact(claim)

    def use(self, lemma: Lemma, *arguments: Any, given: Sequence[Fact]) -> Fact:
        """A lemma's conclusion, where its hypothesis is literally among the facts."""
        self.prover.timeout = self.time_left()
        statement = self.prover.prove_generally(lemma, arguments)
        self.have(statement.given, given, hide=given, theory=Theory.LOGIC)
        return Fact(statement.then)


def sweep(
    first: Callable[[], Any], second: Callable[[], Any], prover: Prover, deadline: float
) -> tuple[Any, Any]:
    """Both results, sharing every step up to the first that could not be proved equal."""
    facts, pending = _Facts(prover, deadline), []

    def keep(step: _Step) -> Any:
        pending.append(step)
        return step.result

    def merge(theirs: _Step) -> Any:
        ours = pending.pop(0) if pending else None
        if ours and (ours.result is theirs.result or _prove_step(facts, ours, theirs)):
            facts.earlier += [ours.result] * bool(ours.of(add))
            return ours.result
        pending.clear()
        return theirs.result

    return _steps(first, keep), _steps(second, merge)


def _prove_step(facts: _Facts, ours: _Step, theirs: _Step) -> bool:
    for strategy in (_after_shared_sums, _on_a_grid, _by_value):
        with suppress(Unproved):
            strategy(facts, ours, theirs)
            return True
    return False


def _shared(ours: _Step, theirs: _Step, *stages: Any) -> list[Any]:
    """The results of these stages that are the very same in both steps."""

    def identity(call: Call) -> str:
        return repr(map_symbols(lambda x, _: x.key, call.result))

    in_theirs = {identity(call) for call in theirs.of(*stages)}
    return [call.result for call in ours.of(*stages) if identity(call) in in_theirs]


def _after_shared_sums(facts: _Facts, ours: _Step, theirs: _Step) -> None:
    """The steps align alike and share a sum, and agree whatever it is."""
    aligned = len(_shared(ours, theirs, largest_exponent)) == len(ours.of(largest_exponent))
    if not (aligned and _shared(ours, theirs, add)):
        raise Unproved("no sum is shared")
    hide = _shared(ours, theirs, largest_exponent, add, find_special)
    facts.have(ours.result == theirs.result, hide=hide)


@dataclass(frozen=True)
class _AlignedSum:
    """A step that aligns its terms to their largest exponent, adds them and rounds."""

    terms: Sequence[Any]
    floor: int
    counts: Sequence[Any]
    total: Fixed
    rounding: Call

    @classmethod
    def of(cls, step: _Step) -> "_AlignedSum":
        largest, added, rounded = map(step.of, (largest_exponent, add, round_to_format))
        if len(largest) != 1 or not rounded or rounded[-1].arguments[0] is not added[-1].result:
            raise Unproved("not an aligned sum")
        counts = [value.count for value in added[-1].arguments[0]]
        terms, floor = largest[0].arguments
        if len(terms) != len(counts):
            raise Unproved("not an aligned sum")
        return cls(terms, floor, counts, added[-1].result, rounded[-1])

    def exponent_facts(self, facts: _Facts) -> list[Fact]:
        """No term that counts lies above the exponent: a fact for each term."""
        every = facts.use(sums.terms_lie_below_the_largest, self.terms, self.floor, given=[])
        below = [bounded_by(term, self.total.exponent) for term in self.terms]
        facts.have(all_(below), [every], theory=Theory.LOGIC)
        return list(map(Fact, below))


def _on_a_grid(facts: _Facts, ours: _Step, theirs: _Step) -> None:
    """The steps share a sum, and agree because it is a multiple of the result's least value."""
    x = _AlignedSum.of(ours)
    if x.total.count is not _AlignedSum.of(theirs).total.count:
        raise Unproved("the sum is not shared")
    _, format, _, kept_bits = x.rounding.arguments
    places, size = format.min_exponent - kept_bits - sums.unit(x.total), width(x.total.count)
    termwise = [
        facts.have(sums.is_multiple(count, places, size), [below], x.total.exponent)
        for count, below in zip(x.counts, x.exponent_facts(facts), strict=True)
    ]
    whole = facts.use(sums.multiples_sum_to_a_multiple, x.counts, places, size, given=termwise)
    facts.have(
        ours.result == theirs.result, [whole], (x.total, _shared(ours, theirs, find_special))
    )


def _by_value(facts: _Facts, ours: _Step, theirs: _Step) -> None:
    """The steps align differently, but each term keeps the same value in both."""
    x, y = _AlignedSum.of(ours), _AlignedSum.of(theirs)
    how = x.rounding.arguments[1:]
    if len(x.terms) != len(y.terms) or how != y.rounding.arguments[1:]:
        raise Unproved("the sums have different shapes")
    gap, exponents = sums.unit(x.total) - sums.unit(y.total), (x.total.exponent, y.total.exponent)
    related = _relate_exponents(facts, x, y)
    columns = x.counts, y.counts, x.exponent_facts(facts), y.exponent_facts(facts)
    terms = list(zip(*columns, strict=True))
    for gaps in _GAPS:
        with suppress(Unproved):
            termwise = [
                facts.have(sums.in_ratio(p, q, gap, gaps), [related, *below], exponents)
                for p, q, *below in reversed(terms)
            ]
            break
    else:
        raise Unproved("a term keeps different bits")
    lemma = sums.equal_terms_have_equal_sums
    equal = facts.use(lemma, x.counts, y.counts, gap, gaps, given=termwise)
    lemma = sums.rounding_sees_only_the_value
    rounded = facts.use(lemma, x.total, y.total, gap, gaps, how, given=[equal])
    hide = (x.rounding.result, y.rounding.result, _shared(ours, theirs, find_special))
    facts.have(ours.result == theirs.result, [rounded], hide)


def _relate_exponents(facts: _Facts, x: _AlignedSum, y: _AlignedSum) -> Fact:
    """The two exponents are equal unless both are at most a ceiling: the least that will do."""
    pairs, ceiling = list(zip(x.terms, y.terms, strict=True)), max(x.floor, y.floor)
    termwise: list[Fact] = []
    while len(termwise) < len(pairs):
        try:
            termwise = [facts.have(sums.alike_above(*pair, ceiling)) for pair in pairs]
        except Unproved:
            facts.time_left()
            ceiling = _higher(facts, pairs, ceiling)
    floors = (x.floor, y.floor)
    return facts.use(
        sums.alike_terms_align_alike, x.terms, y.terms, floors, ceiling, given=termwise
    )


def _higher(facts: _Facts, pairs: Sequence[tuple[Any, Any]], ceiling: int) -> int:
    """An exponent above the ceiling at which some pair of terms is not alike."""
    probe = variable("exponent", ceiling + 1, ceiling + (1 << 15))
    for pair in pairs:
        unlike = not_(sums.alike_above(*pair, probe - 1))
        answer = solve(unlike, hidden=facts.hidden(), timeout=facts.time_left())
        if answer.status == "sat":
            return answer.values.get("exponent", probe.low)
    raise Unproved("timed out")
