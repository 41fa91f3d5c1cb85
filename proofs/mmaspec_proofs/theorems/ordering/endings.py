"""Rules 1, 2, 3 and 7: ordered sums round to ordered results."""

from dataclasses import replace
from functools import reduce
from typing import Any

from mmaspec.arithmetic.fixed_point import Fixed
from mmaspec.arithmetic.integers import maximum, minimum, select
from mmaspec.arithmetic.numbers import Special
from mmaspec.backends.smtlib import Theory
from mmaspec.backends.symbolic import bounds
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.definitions import rank
from mmaspec_proofs.theorems.ordering.comparisons import codes_ordered, exceeds_by_at_most
from mmaspec_proofs.theorems.stage_facts import Ending, every_binade, same_special


def _step(value: Fixed, places: int, size: int) -> Fixed:
    """The same value with its count shifted up by so many places, if `size` bits then hold it."""
    top = 1 << size
    fits = (value.count >= -(top >> places)) & (value.count < top >> places)
    shifted = maximum(minimum(value.count << places, top - 1), -top)
    exponent = select(fits, value.exponent - places, value.exponent)
    return Fixed(select(fits, shifted, value.count), exponent, value.fraction_bits)


def _steps(size: int) -> list[int]:
    return [1 << power for power in reversed(range(size.bit_length()))]


def _normalised(value: Fixed, size: int) -> Fixed:
    return reduce(lambda result, places: _step(result, places, size), _steps(size), value)


def _is_normalised(value: Fixed, size: int) -> Any:
    half = 1 << (size - 1)
    return (value.count == 0) | (value.count >= half) | (value.count < -half)


@Lemma
def step_keeps_order(x: Fixed, y: Fixed, places: tuple[int, int], size: int) -> Implication:
    first, second = (
        _step(value, by, size) if by else value for value, by in zip((x, y), places, strict=True)
    )
    return Implication(exceeds_by_at_most(x, y, 0), exceeds_by_at_most(first, second, 0))


@step_keeps_order.proof
def _(proof: Proof, x: Fixed, y: Fixed, *step: Any) -> None:
    """Only the difference of the exponents matters."""
    if not isinstance(y.exponent, int):
        proof.theory = Theory.LINEAR
        gap = x.exponent - y.exponent
        proof.use(step_keeps_order, replace(x, exponent=gap), replace(y, exponent=0), *step)


@Lemma
def normalising_keeps_the_result(x: Fixed, ending: Ending, size: int) -> Implication:
    normal = _normalised(x, size)
    return Implication(
        True, _is_normalised(normal, size) & (ending.round(x) == ending.round(normal))
    )


@normalising_keeps_the_result.proof
def _(proof: Proof, x: Fixed, *_: Any) -> None:
    proof.split(x.count, every_binade(x))


@Lemma
def normalised_round_in_order(x: Fixed, y: Fixed, ending: Ending, size: int) -> Implication:
    given = _is_normalised(x, size) & _is_normalised(y, size) & exceeds_by_at_most(x, y, 0)
    return Implication(
        given, rank(ending.round(x), ending.format) <= rank(ending.round(y), ending.format)
    )


@normalised_round_in_order.proof
def _(proof: Proof, x: Fixed, y: Fixed, ending: Ending, size: int) -> None:
    for value in (x, y):
        proof.split(value.count, [-(1 << (size - 1)), 0, 1, 1 << (size - 1)])


def in_units(value: Fixed) -> Fixed:
    """The same value with no fraction bits, so that one lemma serves any number of them."""
    return Fixed(value.count, value.exponent - value.fraction_bits, 0)


@Lemma
def units_keep_order(x: Fixed, y: Fixed) -> Implication:
    return Implication(exceeds_by_at_most(x, y, 0), exceeds_by_at_most(in_units(x), in_units(y), 0))


@units_keep_order.proof
def _(proof: Proof, *_: Any) -> None:
    proof.theory = Theory.LINEAR


@Lemma
def ending_keeps_order(
    x: Fixed, y: Fixed, first: Special, second: Special, ending: Ending
) -> Implication:
    given = same_special(first, second) & exceeds_by_at_most(x, y, 0)
    results = ending.result(x, first), ending.result(y, second)
    return Implication(given, codes_ordered(*results, ending.format))


@ending_keeps_order.proof
def _(proof: Proof, x: Fixed, y: Fixed, first: Special, second: Special, ending: Ending) -> None:
    """Normalise both sums, a power of two of places at a time. Then exponents decide, or tie."""
    size = max(bounds(value.count)[1] for value in (x, y)).bit_length()
    for value in (x, y):
        proof.use(normalising_keeps_the_result, value, ending, size)
        proof.hide(ending.round(value))
    for places in _steps(size):
        for by in ((places, 0), (0, places)):
            proof.use(step_keeps_order, x, y, by, size)
            proof.hide(exceeds_by_at_most(x, y, 0))
            x, y = (_step(x, places, size), y) if by[0] else (x, _step(y, places, size))
    proof.use(normalised_round_in_order, x, y, ending, size)
    proof.hide(exceeds_by_at_most(x, y, 0), x, y, ending.round(x), ending.round(y))
