"""Lemmas, and the machine-checked way in which they compose.

Part of the trusted core. A lemma's statement is a function that builds a condition from its
arguments. It is recorded once, as a `Formula`, and that one formula is what is proved and what is
used. Its proof is only hints, and no hint can make a false statement pass:

- `use` proves another lemma for all arguments in intervals around the given ones, and only then
  adds its statement about the given ones as a fact;
- `have` adds a fact only once the solver has derived it from the earlier ones;
- `hide` replaces values, such as a stage's results, by unknowns: all that is then known of them
  is their intervals and the facts;
- `split` proves the statement once for each piece of a variable's interval.

In the end the solver must find the facts, the conditions and the negated conclusion `unsat`.
"""

from collections.abc import Callable, Container, Iterable, MutableMapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import count, pairwise
from typing import Any, Self

from mmaspec.arithmetic.integers import not_
from mmaspec.backends.smtlib import Query, Theory
from mmaspec.backends.symbolic import Symbol, variable
from mmaspec_proofs.formulas import (
    Formula,
    Implication,
    map_symbols,
    symbols_in,
    taken_apart,
    with_symbols,
)
from mmaspec_proofs.solver import DEFAULT_TIMEOUT, Status, ask

__all__ = ["Implication", "Lemma", "Proof", "Prover", "Unproved", "map_symbols"]

_names = count()


class Unproved(Exception):
    """A step of a proof failed. That does not show the statement to be false."""


class Lemma:
    """Decorates a statement. Without a proof of its own, it is one query on bit-vectors."""

    def __init__(self, statement: Callable[..., Implication]):
        self.statement, self.name = statement, statement.__name__
        self.hints: Callable[..., None] = lambda proof, *arguments: None
        self.widened = True

    @classmethod
    def tight(cls, statement: Callable[..., Implication]) -> Self:
        """A lemma that is proved for its arguments' own intervals, not for wider ones."""
        lemma = cls(statement)
        lemma.widened = False
        return lemma

    def proof(self, hints: Callable[..., None]) -> Callable[..., None]:
        """Decorates the hints: a function of a `Proof` and the statement's arguments."""
        self.hints = hints
        return hints


@dataclass(frozen=True)
class _Place:
    """Stands for a symbol in the shape of a lemma's arguments."""

    index: int


def _around(x: Symbol, name: str) -> tuple[int, int]:
    """A round interval that contains x's, so that one proof serves many formats."""
    size = max(x.high, ~x.low).bit_length()
    if name == "exponent":
        size = max(size, 9)
    elif name in ("count", "low", "high"):
        size += -size % 8
    elif x.low >= 0:
        return 0, (1 << size) - 1
    return -(1 << size), (1 << size) - 1


def _fresh(low: int, high: int) -> Any:
    """A variable that nothing else can mention."""
    return variable(f"#{next(_names)}", low, high)


class _Split(Exception):
    def __init__(self, whole: Symbol, starts: Iterable[int]):
        self.whole, self.starts = whole, starts


@dataclass
class Prover:
    """Checks proofs, and remembers which lemmas and queries it has settled."""

    timeout: float = DEFAULT_TIMEOUT
    answers: MutableMapping[str, Status] = field(default_factory=dict)
    """By the SHA-256 of the query's text."""
    on_query: Callable[[str, str, Query, Status], None] | None = None
    """Told the lemma's name, the digest, the query and the answer of each new query."""
    cached: Container[str] = frozenset()
    """The digests of queries that an earlier run found `unsat`."""
    cache_hits: int = 0
    """Goes up whenever a step rests on one of those."""
    _formulas: dict[tuple[Lemma, Any], Formula] = field(default_factory=dict)
    _proved: dict[tuple[Formula, Any], bool] = field(default_factory=dict)
    """For which intervals each formula is proved, and whether that rests on the cache."""

    def prove(self, lemma: Lemma, *arguments: Any) -> None:
        """Prove the statement for all values of the arguments, or raise `Unproved`."""
        symbols = [x for x, _ in symbols_in(arguments)]
        self._prove(lemma, Formula(lemma.statement, arguments), arguments, symbols)

    def _prove(self, lemma: Lemma, formula: Formula, shape: Any, values: Sequence[Any]) -> None:
        statement = formula(values)
        proof = Proof(self, lemma.name, [statement.given])
        try:
            lemma.hints(proof, *with_symbols(shape, values))
        except _Split as split:
            x = split.whole
            inside = sorted({start for start in split.starts if x.low < start <= x.high})
            for low, end in pairwise([x.low, *inside, x.high + 1]):
                piece = _fresh(low, end - 1)
                self._prove(lemma, formula, shape, [piece if y is x else y for y in values])
        else:
            proof.have(statement.then)

    def prove_generally(self, lemma: Lemma, arguments: tuple[Any, ...]) -> Implication:
        """Prove a lemma with a variable in place of each symbol. Returns what it says of those."""
        shape, found = taken_apart(arguments, _Place)
        if (formula := self._formulas.get((lemma, shape))) is None:
            formula = self._formulas[lemma, shape] = Formula(lemma.statement, arguments)
        ranges = tuple(_around(x, name) if lemma.widened else (x.low, x.high) for x, name in found)
        if (formula, ranges) not in self._proved:
            hits = self.cache_hits
            self._prove(lemma, formula, arguments, [_fresh(*ends) for ends in ranges])
            self._proved[formula, ranges] = self.cache_hits > hits
        self.cache_hits += self._proved[formula, ranges]
        return formula([x for x, _ in found])

    def refute(self, name: str, query: Query) -> None:
        """Require the query to be `unsat`."""
        digest = sha256(query.text.encode()).hexdigest()
        if digest in self.cached:
            self.cache_hits += 1
            return
        status = self.answers.get(digest)
        if status is None:
            status = self.answers[digest] = ask(query, self.timeout).status
            if self.on_query:
                self.on_query(name, digest, query, status)
        if status != "unsat":
            raise Unproved(f"{name}: {'timed out' if status == 'unknown' else 'does not follow'}")


@dataclass
class Proof:
    """A proof in progress, as its hints see it."""

    _prover: Prover
    _name: str
    _facts: list[Any]
    _hidden: list[Symbol] = field(default_factory=list)
    theory: Theory = Theory.BITS

    def use(self, lemma: Lemma, *arguments: Any) -> None:
        """Prove a lemma in general, and add what it says about these arguments."""
        self._facts.append(self._prover.prove_generally(lemma, arguments).holds)

    def have(self, condition: Any) -> None:
        """Derive a condition from the facts so far, and add it to them."""
        query = Query([*self._facts, not_(condition)], self._hidden, self.theory)
        self._prover.refute(self._name, query)
        self._facts.append(condition)

    def hide(self, *values: Any) -> None:
        """Forget how these values were computed."""
        map_symbols(lambda x, _: self._hidden.append(x), values)

    def split(self, x: Any, points: Iterable[int]) -> None:
        """Prove the statement apart for each piece of a variable. A point starts a piece."""
        if isinstance(x, Symbol) and x.operator == "variable":
            starts = list(points)
            if any(x.low < start <= x.high for start in starts):
                raise _Split(x, starts)
