"""Making a query about a few products easier, by replacing stages' results with equal ones.

Two things defeat z3 here: the long chains of blocks that add nothing but zeros, and two adders
that get equal terms by different routes. No result is replaced until z3 has proved it equal.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mmaspec.arithmetic.fixed_point import Fixed, spread, truncate
from mmaspec.arithmetic.ieee import ieee_sum
from mmaspec.arithmetic.integers import all_, not_, select
from mmaspec.arithmetic.numbers import Number, apply_special, decode, find_special, largest_exponent
from mmaspec.arithmetic.rounding import Rounding, make_zero_positive
from mmaspec.arithmetic.stages import intercept
from mmaspec.backends.smtlib import Query, Theory
from mmaspec.backends.symbolic import Symbol, variable
from mmaspec.formats import Format
from mmaspec_proofs.lemmas import Prover, Unproved

_BINADES_A_QUERY = 32


@dataclass
class Merger:
    """Runs units on symbolic operands, and remembers its proofs from one run to the next."""

    deadline: float
    _prover: Prover = field(default_factory=Prover)
    _idle_sums: dict[Any, bool] = field(default_factory=dict)
    _assumptions: Sequence[Any] = ()
    _earlier: list[tuple[Any, Any]] = field(default_factory=list)
    _own: list[tuple[Any, Any]] = field(default_factory=list)
    _decoded: list[tuple[Number, Any, Format]] = field(default_factory=list)
    _terms: Sequence[Number] = ()

    def apart(self, units: Sequence[Callable[[], Any]]) -> list[Any]:
        """The units' results, without the sums that add nothing."""
        return [self.together([unit], ())[0] for unit in units]

    def together(self, units: Sequence[Callable[[], Any]], assumptions: Sequence[Any]) -> list[Any]:
        """The same, sharing all that they can. They are right only where the assumptions hold."""
        self._assumptions, self._earlier, self._decoded, results = assumptions, [], [], []
        for unit in units:
            self._own = []
            with intercept(self._listen):
                results.append(unit())
            self._earlier += self._own
        return results

    def _listen(self, body: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        name = body.__name__
        if name == ieee_sum.__name__:
            with intercept(None):
                if (idle := self._idle_ieee_sum(*arguments)) is not None:
                    return idle
        result = body(*arguments)
        with intercept(None):
            if name == decode.__name__:
                self._decoded.append((result, *arguments))
            elif name == find_special.__name__:
                (self._terms,) = arguments
            elif name == apply_special.__name__:
                return self._unless_idle(result, *arguments[2:])
            elif name in (largest_exponent.__name__, truncate.__name__, spread.__name__):
                return self._as_before(body, result)
        return result

    def _proved(self, claim: Any, given: Sequence[Any] = (), hidden: Sequence[Symbol] = ()) -> bool:
        if isinstance(claim, int) or time.monotonic() > self.deadline:
            return claim is True
        self._prover.timeout = (self.deadline - time.monotonic()) / 2
        try:
            self._prover.refute("merge", Query([*given, not_(claim)], hidden, Theory.BITS))
        except Unproved:
            return False
        return True

    def _only_code(self, terms: Sequence[Number], format: Format) -> Any:
        """The code of the one term that is not a constant, if there is one, and of this format."""
        live = [term for term in terms if isinstance(term.significand, Symbol)]
        decoded = self._decoded if len(live) == 1 else []
        return next((x for number, x, of in decoded if number is live[0] and of == format), None)

    def _unless_idle(self, result: Any, format: Format, nan: int) -> Any:
        """A sum of one code and zeros is as a rule that code."""
        if (bits := self._only_code(self._terms, format)) is None:
            return result
        plain = _plain(bits, format, nan)
        return plain if self._proved(result == plain, hidden=[bits]) else result

    def _idle_ieee_sum(self, terms: Sequence[Number], format: Format, rounding: Rounding) -> Any:
        """The same, or None. An exact sum is so wide that each binade must be a case of its own."""
        if (bits := self._only_code(terms, format)) is None:
            return None
        zeros = tuple(term for term in terms if not isinstance(term.significand, Symbol))
        place = [isinstance(term.significand, Symbol) for term in terms].index(True)
        key = (zeros, place, format, rounding)
        if key not in self._idle_sums:
            self._idle_sums[key] = all(map(self._proved, _idle_in_each_binade(*key)))
        return _plain(bits, format, format.quiet_nan) if self._idle_sums[key] else None

    def _as_before(self, stage: Any, result: Any) -> Any:
        """An earlier unit's result of this stage, if one is always equal to this one."""
        if not isinstance(result.count if isinstance(result, Fixed) else result, Symbol):
            return result
        for theirs in (theirs for their_stage, theirs in self._earlier if their_stage is stage):
            earlier = _in_units_of(result, theirs)
            if self._proved(_equal(earlier, result), self._assumptions):
                return earlier
        self._own.append((stage, result))
        return result


def _plain(bits: Any, format: Format, nan: int) -> Any:
    """The code, with this NaN for any NaN, and +0 for -0."""
    return select(decode(bits, format).nan, nan, make_zero_positive(bits, format))


def _idle_in_each_binade(
    others: Sequence[Number], place: int, format: Format, rounding: Rounding
) -> Iterator[Any]:
    """The claims that the IEEE sum of any code and these other terms is the plain code."""
    binade = 1 << format.fraction_bits
    for start in range(0, 1 << format.width, binade * _BINADES_A_QUERY):
        claims = []
        for low in range(start, min(start + binade * _BINADES_A_QUERY, 1 << format.width), binade):
            bits = variable(f"from {low}", low, low + binade - 1)
            total = ieee_sum(
                [*others[:place], decode(bits, format), *others[place:]], format, rounding
            )
            claims.append(total == _plain(bits, format, format.quiet_nan))
        yield all_(claims)


def _in_units_of(own: Any, other: Any) -> Any:
    """A candidate to replace a result by. It is not trusted: it must be proved equal."""
    if not isinstance(own, Fixed):
        return other
    finer = own.fraction_bits - other.fraction_bits
    return replace(own, count=other.count << finer if finer >= 0 else other.count >> -finer)


def _equal(x: Any, y: Any) -> Any:
    return x.count == y.count if isinstance(x, Fixed) else x == y
