"""Lemmas about the last instructions of a step, which round an integer sum to an f32 total."""

from copy import copy
from typing import Any

from mmaspec.arithmetic.fixed_point import Fixed, as_fixed
from mmaspec.arithmetic.integers import not_, select
from mmaspec.arithmetic.numbers import Special, decode
from mmaspec.backends.lanes import FLOAT32, INT32, Lanes
from mmaspec.fast.vector.floored import FlooredStep
from mmaspec.fast.vector.rounding import Narrowing
from mmaspec.formats import F32
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.definitions import finite, implies, leading_exponent
from mmaspec_proofs.theorems.kernels.machine import Machine, float_multiply
from mmaspec_proofs.theorems.kernels.statements import as_total, is_finite
from mmaspec_proofs.theorems.stage_facts import Ending, every_binade


def watched(owner: Any, method: str, calls: list[list[Any]]) -> Any:
    """A copy of a part of a kernel, which notes a method's arguments and then its result."""

    def noting(*arguments: Any) -> Any:
        returned = getattr(owner, method)(*arguments)
        calls.append([x.code[x] if isinstance(x, Lanes) else x for x in (*arguments, returned)])  # type: ignore[index]
        return returned

    twin = copy(owner)
    vars(twin)[method] = noting
    return twin


def _is_power(unit: int, place: int) -> Any:
    normal = (place >= F32.min_exponent) & (place <= F32.max_exponent)
    return normal & (unit == place + F32.bias << F32.fraction_bits)


@Lemma
def scaling_adds_exponents(value: int, unit: int, place: int) -> Implication:
    x, product = decode(value, F32), float_multiply(value, unit)
    normal = (x.significand >> F32.fraction_bits != 0) & (x.exponent + place >= F32.min_exponent)
    infinity, moved = (value & -F32.sign_bit) | F32.infinity, value + (place << F32.fraction_bits)
    scaled = select(x.zero, value, select(x.exponent + place > F32.max_exponent, infinity, moved))
    exact = implies(_is_power(unit, place) & finite(x) & (x.zero | normal), product == scaled)
    return Implication(True, exact & implies(is_finite(product), is_finite(unit)))


def _is_right(after: int, ending: Ending, exact: Fixed, special: Special) -> Any:
    """A total is a doubt or the oracle's result, and lies no lower than the sum's own binade."""
    d, field = ending.result(exact, special), (after & F32.all_ones) >> F32.fraction_bits
    large = (after == 0) | (field >= leading_exponent(exact) + F32.bias)
    right = finite(decode(d, ending.format)) & (after == as_total(d, ending.format))
    right &= select(exact.count == 0, after == 0, large)
    return implies(is_finite(after) & not_(special.nan | special.infinite), right)


def _narrowed(narrowing: Narrowing, value: int) -> Any:
    machine = Machine()
    return machine[narrowing.to_nearest(machine.lanes(value, FLOAT32)) + 0]


@Lemma
def narrowing_is_nearest(narrowing: Narrowing, ending: Ending, value: int) -> Implication:
    after, exact = _narrowed(narrowing, value), as_fixed(decode(value, F32))
    right = _is_right(after, ending, exact, Special(False, False, False))
    return Implication(True, right & implies(is_finite(after), is_finite(value)))


@narrowing_is_nearest.proof
def _(proof: Proof, narrowing: Narrowing, ending: Ending, value: int) -> None:
    proof.split(value, [0])


def _round_integers(narrowing: Narrowing, bound: int, count: int, unit: int) -> tuple[Any, Any]:
    """What the kernel of rules 1 and 2 makes of its sum; and the f32 that it scales on the way."""
    machine = Machine()
    after = narrowing.round_integers(
        machine.lanes(count, INT32), bound, machine.lanes(unit, FLOAT32)
    )
    return machine[after], machine.factors[0][0]


def _stands_for(count: int, unit: int, place: int, exact: Fixed, finer: int = 0) -> Any:
    placed = (exact.count == 0) | (exact.exponent == place - finer)
    return _is_power(unit, place) & (count == exact.count) & placed


@Lemma
def integers_round_rightly(
    narrowing: Narrowing, bound: int, count: int, unit: int, place: int, *oracle: Any
) -> Implication:
    after, _ = _round_integers(narrowing, bound, count, unit)
    given = _stands_for(count, unit, place, oracle[1]) & (abs(count) <= bound)
    return Implication(
        is_finite(after), is_finite(unit) & implies(given, _is_right(after, *oracle))
    )


@integers_round_rightly.proof
def _(
    proof: Proof, narrowing: Narrowing, bound: int, count: int, unit: int, place: int, *oracle: Any
) -> None:
    _, floats = _round_integers(narrowing, bound, count, unit)
    scaled = float_multiply(floats, unit)
    proof.use(scaling_adds_exponents, floats, unit, place)
    if narrowing.nearest:
        proof.use(narrowing_is_nearest, narrowing, oracle[0], scaled)
        proof.hide(_narrowed(narrowing, scaled))
    proof.hide(scaled)


def _with_c(step: FlooredStep, count: int, binade: int, before: int) -> list[Any]:
    """The whole units and the fraction that rule 7's kernel rounds, given its products' sum."""
    machine, calls = Machine(), list[list[Any]]()
    twin, products = watched(step, "_round", calls), machine.lanes(count, INT32)
    vars(twin)["_sum_products"] = lambda _: (products, machine.lanes(binade, FLOAT32))
    twin.add(None, machine.lanes(before, FLOAT32))
    return calls[0][:2]


@Lemma
def c_is_added(
    step: FlooredStep, rule: Any, count: int, binade: int, before: int, products: Fixed, c: int
) -> Implication:
    (whole, fraction), x = _with_c(step, count, binade, before), decode(c, F32)
    ours, exact = (binade >> F32.fraction_bits) - F32.bias, rule.add_c(products, as_fixed(x))
    normal, extra = x.significand >> F32.fraction_bits != 0, step.extra_bits
    given = finite(x) & (before == as_total(c, F32)) & (x.zero | normal)
    given &= _is_power(binade, ours) & (ours >= F32.min_exponent + rule.sum_bits)
    given &= (count == products.count) & (abs(count) <= 1 << 30) & (products.exponent <= ours)
    given &= (products.exponent == ours) | ((count == 0) & (x.zero | (x.exponent >= ours)))
    right = ((whole << extra) + fraction == exact.count) & (fraction >= 0) & (fraction < 1 << extra)
    alone = select(x.zero, exact.count == 0, abs(exact.count) >= 1 << rule.sum_bits)
    return Implication(
        given, right & implies((count == 0) & (x.zero | (x.exponent >= ours)), alone)
    )


def _round_floored(step: FlooredStep, whole: int, fraction: int) -> Any:
    machine = Machine()
    return machine[step._round(machine.lanes(whole, INT32), machine.lanes(fraction, INT32))]


@Lemma
def fraction_rounds_rightly(
    step: FlooredStep, ending: Ending, whole: int, fraction: int
) -> Implication:
    count = Fixed((whole << step.extra_bits) + fraction, 0, step.extra_bits)
    given = (fraction >= 0) & (fraction < 1 << step.extra_bits)
    return Implication(
        given, _round_floored(step, whole, fraction) == as_total(ending.round(count), F32)
    )


@fraction_rounds_rightly.proof
def _(proof: Proof, step: FlooredStep, ending: Ending, whole: int, fraction: int) -> None:
    proof.split(whole, [x for x in every_binade(Fixed(whole, 0, 0)) if abs(x) >> 22 or not x])


@Lemma
def floored_sums_round_rightly(
    step: FlooredStep, whole: int, fraction: int, unit: int, place: int, *oracle: Any
) -> Implication:
    after, extra = float_multiply(_round_floored(step, whole, fraction), unit), step.extra_bits
    given = _stands_for((whole << extra) + fraction, unit, place, oracle[1], extra)
    given &= (fraction >= 0) & (fraction < 1 << extra) & (place - extra >= F32.min_exponent)
    return Implication(
        is_finite(after), is_finite(unit) & implies(given, _is_right(after, *oracle))
    )


@floored_sums_round_rightly.proof
def _(
    proof: Proof, step: FlooredStep, whole: int, fraction: int, unit: int, place: int, *oracle: Any
) -> None:
    floats = _round_floored(step, whole, fraction)
    proof.split(oracle[1].exponent, [F32.min_exponent])
    proof.use(fraction_rounds_rightly, step, oracle[0], whole, fraction)
    proof.use(scaling_adds_exponents, floats, unit, place)
    proof.hide(floats, float_multiply(floats, unit))
