"""Lemmas, and the machine-checked way in which they compose.

Part of the trusted core. A lemma's statement is a function that builds a condition from its
arguments. What it says must depend on their values alone, not on their intervals, as is so of
anything written with integer operators. Its proof is only hints, and no hint can make a false
statement pass:

- `use` proves another lemma for all arguments in intervals around the given ones, and only then
  adds its statement about the given ones as a fact;
- `have` adds a fact only once the solver has derived it from the earlier ones;
- `hide` replaces values, such as a stage's results, by unknowns: all that is then known of them
  is their intervals and the facts;
- `split` proves the statement once for each piece of a variable's interval.

In the end the solver must find the facts, the conditions and the negated conclusion `unsat`.
"""

from collections.abc import Callable, Iterable, MutableMapping
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import pairwise
from typing import Any, Self

from mmaspec.arithmetic.integers import not_
from mmaspec.backends.smtlib import Query, Theory
from mmaspec.backends.symbolic import Symbol, variable
from mmaspec_proofs.solver import DEFAULT_TIMEOUT, Status, ask


@dataclass(frozen=True)
class Implication:
    """Wherever `given` holds, `then` holds."""

    given: Any
    then: Any

    @property
    def holds(self) -> Any:
        """The whole, as one condition."""
        return not_(self.given) | self.then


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


def map_symbols(change: Callable[[Symbol, str], Any], value: Any, name: str = "") -> Any:
    """Rebuild nested tuples, lists and slotted records, changing each symbol in a named field."""
    if isinstance(value, Symbol):
        return change(value, name)
    if isinstance(value, list | tuple):
        return tuple(map_symbols(change, item, name) for item in value)
    if hasattr(value, "__dataclass_fields__") and hasattr(value, "__slots__") and value.__slots__:
        items = (map_symbols(change, getattr(value, key), key) for key in value.__slots__)
        return type(value)(*items)
    return value


@dataclass(frozen=True)
class _Range:
    """A lemma's variable, standing for a symbol among its arguments."""

    index: int
    low: int
    high: int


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


def _generalise(arguments: Any, widened: bool) -> tuple[Any, dict[tuple[int], _Range]]:
    """The arguments with a range in place of each symbol, and those ranges."""
    ranges: dict[tuple[int], _Range] = {}

    def widen(x: Symbol, name: str) -> _Range:
        if x.key not in ranges:
            low, high = _around(x, name) if widened else (x.low, x.high)
            ranges[x.key] = _Range(len(ranges), low, high)
        return ranges[x.key]

    return map_symbols(widen, arguments), ranges


class _Split(Exception):
    def __init__(self, pieces: list[Any], whole: Symbol):
        self.pieces, self.whole = pieces, whole


@dataclass
class Prover:
    """Checks proofs, and remembers which lemmas and queries it has settled."""

    timeout: float = DEFAULT_TIMEOUT
    answers: MutableMapping[str, Status] = field(default_factory=dict)
    """By the SHA-256 of the query's text."""
    on_query: Callable[[str, str, Query, Status], None] | None = None
    """Told the lemma's name, the digest, the query and the answer of each new query."""
    _lemmas: set[tuple[Lemma, Any]] = field(default_factory=set)

    def prove(self, lemma: Lemma, *arguments: Any) -> None:
        """Prove the statement for all values of the arguments, or raise `Unproved`."""
        statement = lemma.statement(*arguments)
        proof = Proof(self, lemma.name, [statement.given])
        try:
            lemma.hints(proof, *arguments)
        except _Split as split:
            for piece in split.pieces:
                self.prove(lemma, *_substitute(arguments, split.whole, piece))
        else:
            proof.have(statement.then)

    def prove_generally(self, lemma: Lemma, arguments: tuple[Any, ...]) -> None:
        """Prove the statement with a variable of its own in place of each symbol."""
        key, ranges = _generalise(arguments, lemma.widened)
        if (lemma, key) not in self._lemmas:
            fresh = {at: variable(f"#{r.index}", r.low, r.high) for at, r in ranges.items()}
            self.prove(lemma, *map_symbols(lambda x, _: fresh[x.key], arguments))
            self._lemmas.add((lemma, key))

    def refute(self, name: str, query: Query) -> None:
        """Require the query to be `unsat`."""
        digest = sha256(query.text.encode()).hexdigest()
        status = self.answers.get(digest)
        if status is None:
            status = self.answers[digest] = ask(query, self.timeout).status
            if self.on_query:
                self.on_query(name, digest, query, status)
        if status != "unsat":
            raise Unproved(f"{name}: {'timed out' if status == 'unknown' else 'does not follow'}")


def _substitute(arguments: tuple[Any, ...], old: Symbol, new: Any) -> Any:
    return map_symbols(lambda x, _: new if x is old else x, arguments)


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
        self._prover.prove_generally(lemma, arguments)
        self._facts.append(lemma.statement(*arguments).holds)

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
        if not (isinstance(x, Symbol) and x.operator == "variable"):
            return
        if inside := sorted({point for point in points if x.low < point <= x.high}):
            edges = pairwise([x.low, *inside, x.high + 1])
            raise _Split([variable(x.text, low, end - 1) for low, end in edges], x)
