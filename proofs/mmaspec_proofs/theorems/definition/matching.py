"""The proof of `definition`: each step of the definition beside the oracle's own. Only hints.

The definition is run on pairs of values, the oracle's and its own. Each step adds a lemma: where
its arguments match, so do its results. If the oracle puts its stages together as the definition
does, the oracle's half of the last pair is the very expression that the oracle returns.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from mmaspec.arithmetic import Rounding
from mmaspec.arithmetic.fixed_point import Fixed, add, add_exactly, as_fixed, round_down, truncate
from mmaspec.arithmetic.integers import all_, maximum, not_, select
from mmaspec.arithmetic.numbers import (
    Number,
    apply_special,
    decode,
    find_special,
    largest_exponent,
    multiply,
)
from mmaspec.arithmetic.rounding import make_zero_positive, round_to_format
from mmaspec.arithmetic.stages import intercept
from mmaspec.backends.smtlib import Theory
from mmaspec.backends.symbolic import bounds
from mmaspec.formats import Format
from mmaspec_proofs.encoding import calls_of
from mmaspec_proofs.lemmas import Implication, Lemma, Proof, Unproved, map_symbols
from mmaspec_proofs.theorems.claims import StepUnproved
from mmaspec_proofs.theorems.definition import notation
from mmaspec_proofs.theorems.definition.notation import Real, in_halves, lead
from mmaspec_proofs.theorems.definition.reading import read, same
from mmaspec_proofs.theorems.definitions import implies
from mmaspec_proofs.theorems.stage_facts import bounded_by, exponent_is_largest, well_formed

Hints = Callable[..., None]


@dataclass(frozen=True)
class _Pair:
    oracle: Any
    defined: Any


_STEPS: dict[Callable[..., Any], tuple[Callable[..., Any], Lemma]] = {}
"""By the body of each step: what the oracle has in its place, and the lemma that they match."""


def follow(proof: Proof, run: Callable[[], Any]) -> None:
    """Add the lemma of each step that a run of the definition takes."""

    def side(value: Any, name: str) -> Any:
        if isinstance(value, list | tuple):
            return tuple(side(item, name) for item in value)
        return getattr(value, name) if isinstance(value, _Pair) else value

    def take(body: Callable[..., Any], arguments: tuple[Any, ...]) -> _Pair:
        oracle, lemma = _STEPS[body]
        ours, theirs = side(arguments, "oracle"), side(arguments, "defined")
        with intercept(None):
            try:
                proof.use(lemma, ours, theirs)
            except Unproved as failure:
                wrong = not_(same(read(oracle(*ours)), body(*read(ours))))
                raise StepUnproved(failure, wrong) from failure
            return _Pair(oracle(*ours), body(*theirs))

    proof.theory = Theory.LOGIC
    with intercept(take):
        run()


def _sound(value: Any) -> Any:
    """Every number in a structure is well formed."""
    if isinstance(value, tuple):
        return all_(map(_sound, value))
    return well_formed(value) if isinstance(value, Number) else True


def _matching(ours: Any, theirs: Any) -> Any:
    return same(read(ours), theirs) & _sound(ours)


def _intervals(value: Any) -> Any:
    return map_symbols(lambda x, _: bounds(x), value)


def match(
    step: Any, oracle: Callable[..., Any], hints: Hints | None = None, tight: bool = False
) -> None:
    """Pair a step with the oracle's. `hints` prove them equal on the oracle's own arguments."""

    def on_one_input(*ours: Any) -> Implication:
        return Implication(_sound(ours), _matching(oracle(*ours), step(*read(ours))))

    def on_equal_inputs(ours: tuple[Any, ...], theirs: tuple[Any, ...]) -> Implication:
        return Implication(_matching(ours, theirs), _matching(oracle(*ours), step(*theirs)))

    equal, matched = (Lemma.tight if tight else Lemma)(on_one_input), Lemma.tight(on_equal_inputs)
    equal.name, matched.name = f"{step.__name__}_is_the_oracles", f"{step.__name__}_is_a_function"
    if hints:
        equal.proof(hints)

    @matched.proof
    def _(proof: Proof, ours: tuple[Any, ...], theirs: tuple[Any, ...]) -> None:
        proof.use(equal, *ours)
        if _intervals(read(ours)) != _intervals(theirs):
            proof.theory = Theory.LINEAR  # As bit-vectors the two runs would differ in width.

    _STEPS[step.__wrapped__] = oracle, matched


# Aligning


def _truncated_sum(terms: Sequence[Number], floor: int, bits: int) -> Fixed:
    exponent = largest_exponent(terms, floor)
    return add([truncate(term, exponent, bits) for term in terms])


@Lemma
def aligning_is_truncation(term: Number, exponent: int, bits: int) -> Implication:
    exact = truncate(term, exponent, bits).count == notation.trunc(read(term), exponent - bits)
    return Implication(well_formed(term) & bounded_by(term, exponent), exact)


@Lemma
def shifts_compose(n: int, left: int, right: int) -> Implication:
    """Two shifts are one. Only a zero is ever aligned to a lower exponent."""
    twice = (n << left if left >= 0 else n >> -left) >> maximum(right, 0)
    return Implication((n == 0) | (right >= 0), twice == notation.floor(Real(n, left), right))


@shifts_compose.proof
def _(proof: Proof, n: int, left: int, right: int) -> None:
    proof.split(right, [0])


@aligning_is_truncation.proof
def _(proof: Proof, term: Number, exponent: int, bits: int) -> None:
    proof.use(shifts_compose, term.significand, bits - term.fraction_bits, exponent - term.exponent)
    proof.theory = Theory.LINEAR


def _term_by_term(proof: Proof, terms: Sequence[Number], floor: int, bits: int) -> None:
    exponent, proof.theory = largest_exponent(terms, floor), Theory.LINEAR
    proof.use(exponent_is_largest, terms, floor)
    proof.hide(exponent)
    for term in terms:
        proof.use(aligning_is_truncation, term, exponent, bits)
        proof.hide(
            truncate(term, exponent, bits).count, notation.trunc(read(term), exponent - bits)
        )


@Lemma
def rounding_down_is_floor(x: Fixed, exponent: int, bits: int) -> Implication:
    exact = round_down(x, exponent, bits).count == notation.floor(read(x), exponent - bits)
    return Implication((x.count == 0) | (x.exponent <= exponent), exact)


@rounding_down_is_floor.proof
def _(proof: Proof, x: Fixed, exponent: int, bits: int) -> None:
    proof.use(shifts_compose, x.count, bits - x.fraction_bits, exponent - x.exponent)
    proof.theory = Theory.LINEAR


def each_alignment(oracle: Callable[..., Any]) -> Hints:
    """Hints for a step that truncates or rounds down, and is otherwise linear."""
    lemmas: dict[Any, Lemma] = {
        largest_exponent: exponent_is_largest,
        truncate: aligning_is_truncation,
        round_down: rounding_down_is_floor,
    }

    def hints(proof: Proof, *ours: Any) -> None:
        proof.theory = Theory.LINEAR
        for call in calls_of(lambda: oracle(*ours), *lemmas):
            proof.use(lemmas[call.stage], *call.arguments)

    return hints


# Exact sums


def _exact_sum(terms: Sequence[Number]) -> Fixed:
    return add_exactly(terms) if terms[1:] else as_fixed(terms[0])


def linear(proof: Proof, *_: Any) -> None:
    """Hints for what linear arithmetic proves."""
    proof.theory = Theory.LINEAR


# Rounding


@Lemma
def halves_fill_the_precision(x: Real, format: Format, kept: int) -> Implication:
    """|x| is below twice 2**lead(x), and is below 2**lead(x) only in the subnormal range."""
    halves, _ = in_halves(x, format, kept)
    normal = implies(lead(x, format) > notation.e_min(format), halves >= 2 << kept)
    return Implication(x.count > 0, (halves < 4 << kept) & normal)


@halves_fill_the_precision.proof
def _(proof: Proof, x: Real, format: Format, kept: int) -> None:
    proof.split(x.count, (1 << place for place in range(0, bounds(x.count)[1].bit_length(), 64)))


def _without_wide_shifts(
    proof: Proof, value: Fixed, format: Format, _: Rounding, kept: int
) -> None:
    x, size = read(value), abs(value.count)
    if bounds(size)[1].bit_length() > 100 and isinstance(x.unit, int):
        proof.use(halves_fill_the_precision, Real(size, x.unit), format, kept)
        proof.theory = Theory.LINEAR
        proof.have(((size == 0) == (x.count == 0)) & ((size > 0) != (size == 0)))
        proof.have(implies(x.count < 0, size > 0))
        halves, more = in_halves(x, format, kept)
        proof.hide(size.bit_length(), size == 0, size > 0, x.count == 0, x.count < 0, halves, more)
        proof.theory = Theory.BITS


def _unless_special(terms: Sequence[Number], finite: int, format: Format, nan: int) -> int:
    return apply_special(find_special(terms), finite, format, nan)


def _unless_minus_zeros(terms: Sequence[Number], bits: int, format: Format) -> int:
    return select(all_(term.zero & term.negative for term in terms), format.sign_bit, bits)


match(notation.decoded, decode)
match(notation.product, multiply)
match(notation.exact_sum, _exact_sum, linear, tight=True)
match(notation.rounded, round_to_format, _without_wide_shifts)
match(notation.unless_special, _unless_special)
match(notation.unless_minus_zeros, _unless_minus_zeros)
match(notation.truncated_sum, _truncated_sum, _term_by_term)
match(notation.without_minus_zero, make_zero_positive)
