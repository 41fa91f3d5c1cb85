"""Rules 1, 2, 3 and 7: the term that grows gains what the others lose to a larger exponent."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mmaspec.arithmetic import AlignedSum, FlooredSum, GroupedSum, Operands
from mmaspec.arithmetic.fixed_point import Fixed, add, as_fixed, round_down, spread, truncate
from mmaspec.arithmetic.floored_sum import normalise_down
from mmaspec.arithmetic.grouped_sum import sum_group
from mmaspec.arithmetic.integers import all_, maximum, not_, select, total
from mmaspec.arithmetic.numbers import Number, decode, largest_exponent, multiply
from mmaspec.backends.smtlib import Theory
from mmaspec.backends.symbolic import bounds
from mmaspec.formats import Format
from mmaspec_proofs.encoding import calls_of
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.definitions import finite, implies, rank, terms_of
from mmaspec_proofs.theorems.ordering.comparisons import at_most, exceeds_by_at_most, up_and_down
from mmaspec_proofs.theorems.stage_facts import (
    bounded_by,
    calls_in,
    exponent_is_largest,
    use_well_formed,
    well_formed,
    zero_spreads_to_zero,
)


def loss(first: int, second: int, terms: int) -> int:
    """How many half units so many terms can lose between alignments to two exponents."""
    gap = abs(first - second)
    return select(gap == 0, 0, select(gap == 1, terms, 2 * terms))


@Lemma
def shifts_lose_little(value: Fixed, first: int, second: int) -> Implication:
    """A count is shifted down by two numbers of places."""
    x, y = (Fixed(value.count >> places, places, 0) for places in (first, second))
    return Implication(True, exceeds_by_at_most(x, y, loss(first, second, 1)))


@shifts_lose_little.proof
def _(proof: Proof, value: Fixed, first: int, second: int) -> None:
    proof.split(first, range(bounds(abs(value.count))[1].bit_length() + 2))


def _use_shifts(proof: Proof, value: Fixed, first: int, second: int) -> None:
    """Add what a value loses between two exponents, leaving only linear arithmetic to do."""
    proof.theory = Theory.LINEAR
    places = [maximum(exponent - value.exponent, 0) for exponent in (first, second)]
    proof.use(shifts_lose_little, Fixed(value.count, 0, 0), *places)


@Lemma
def zero_loses_nothing(term: Number, first: int, second: int, bits: int) -> Implication:
    x, y = truncate(term, first, bits), truncate(term, second, bits)
    return Implication(term.significand == 0, exceeds_by_at_most(x, y, 0))


@Lemma
def shared_term_loses_little(term: Number, first: int, second: int, bits: int) -> Implication:
    given = well_formed(term) & bounded_by(term, first) & bounded_by(term, second)
    x, y = truncate(term, first, bits), truncate(term, second, bits)
    return Implication(given, exceeds_by_at_most(x, y, loss(first, second, 1)))


@shared_term_loses_little.proof
def _(proof: Proof, term: Number, first: int, second: int, bits: int) -> None:
    proof.use(zero_loses_nothing, term, first, second, bits)
    magnitude = truncate(replace(term, negative=False), term.exponent, bits)
    _use_shifts(proof, magnitude, first, second)
    _use_shifts(proof, magnitude, second, first)  # For a negative term.


def _sets_the_exponents(x: Number, y: Number, first: int, second: int) -> Any:
    """Where the exponents differ, it is x or y that made the larger one."""
    return (
        bounded_by(x, first)
        & bounded_by(y, second)
        & implies(first > second, not_(x.zero) & (x.exponent == first))
        & implies(second > first, not_(y.zero) & (y.exponent == second))
    )


@Lemma
def one_term_sets_the_exponents(
    x: Sequence[Number], y: Sequence[Number], at: int, floor: int
) -> Implication:
    exponents = largest_exponent(x, floor), largest_exponent(y, floor)
    return Implication(True, _sets_the_exponents(x[at], y[at], *exponents))


@one_term_sets_the_exponents.proof
def _(proof: Proof, x: Sequence[Number], y: Sequence[Number], at: int, floor: int) -> None:
    proof.theory = Theory.LINEAR
    for terms in (x, y):
        proof.use(exponent_is_largest, terms, floor)
        proof.hide(largest_exponent(terms, floor))


def gains(x: Number, y: Number, first: int, second: int, bits: int, others: int) -> Implication:
    """y gains on x what the other terms may lose between the two exponents."""
    aligned = truncate(x, first, bits), truncate(y, second, bits)
    gain = exceeds_by_at_most(*aligned, -loss(first, second, others))
    return Implication(_sets_the_exponents(x, y, first, second), gain)


@Lemma
def c_gains_enough(x: int, y: int, format: Format, *alignment: int) -> Implication:
    gain = gains(decode(x, format), decode(y, format), *alignment)
    return Implication(gain.given & _c_grows(x, y, format), gain.then)


def _group_grows(x: Number, y: Number) -> Any:
    p, q = as_fixed(x).count, as_fixed(y).count
    return (p <= q) & implies(x.zero ^ y.zero, p < q) & well_formed(x) & well_formed(y)


@Lemma.tight
def larger_product_grows_its_group(x: Sequence[Number], y: Sequence[Number]) -> Implication:
    given = finite(*x, *y) & all_(map(well_formed, [*x, *y])) & at_most(x[0], y[0])
    given &= all_(implies(spread(term).count == 0, term.zero) for term in (x[0], y[0]))
    return Implication(given, _group_grows(sum_group(x), sum_group(y)))


@larger_product_grows_its_group.proof
def _(proof: Proof, x: Sequence[Number], y: Sequence[Number]) -> None:
    proof.theory = Theory.LINEAR
    for term in (*x, y[0]):
        proof.use(zero_spreads_to_zero, term)


@Lemma
def only_zeros_spread_to_zero(a: int, b: int, *formats: Format) -> Implication:
    product = multiply(*map(decode, (a, b), formats))
    return Implication(finite(product), implies(spread(product).count == 0, product.zero))


def _is_a_scale(factor: Number) -> Any:
    return not_(factor.negative) & (factor.zero == (factor.significand == 0))


@Lemma
def scales_multiply_to_a_scale(a: int, b: int, format: Format) -> Implication:
    factor = multiply(decode(a, format), decode(b, format))
    return Implication(finite(factor), _is_a_scale(factor))


@Lemma
def scaled_group_grows(x: Number, y: Number, factor: Number) -> Implication:
    old, new = multiply(x, factor), multiply(y, factor)
    given = _group_grows(x, y) & finite(old, new) & _is_a_scale(factor)
    return Implication(given, _group_grows(old, new))


@scaled_group_grows.proof
def _(proof: Proof, x: Number, y: Number, factor: Number) -> None:
    proof.split(factor.significand, range(bounds(factor.significand)[1] + 1))
    proof.theory = Theory.LINEAR


@Lemma
def group_gains_enough(x: Number, y: Number, *alignment: int) -> Implication:
    gain = gains(x, y, *alignment)
    return Implication(gain.given & finite(x, y) & _group_grows(x, y), gain.then)


@Lemma
def floors_add(x: Fixed, y: Fixed, places: int) -> Implication:
    floors = (x.count >> places) + (y.count >> places)
    return Implication(True, floors <= (x.count + y.count) >> places)


@floors_add.proof
def _(proof: Proof, x: Fixed, y: Fixed, places: int) -> None:
    proof.split(places, range(bounds(abs(x.count) + abs(y.count))[1].bit_length() + 2))
    if isinstance(places, int):
        proof.theory = Theory.LINEAR


@Lemma
def bounds_add(x: Fixed, other_x: Fixed, y: Fixed, other_y: Fixed) -> Implication:
    up, down = up_and_down(add([x, other_x]), add([y, other_y]))
    ups, downs = zip(up_and_down(x, y), up_and_down(other_x, other_y), strict=True)
    return Implication(True, (up <= total(ups)) & (down >= total(downs)))


@bounds_add.proof
def _(proof: Proof, x: Fixed, other_x: Fixed, y: Fixed, other_y: Fixed) -> None:
    proof.theory, larger = Theory.LINEAR, maximum(x.exponent, y.exponent)
    for factor, values in ((-2, (x, other_x)), (2, (y, other_y))):
        halves = (Fixed(value.count * factor, 0, 0) for value in values)
        proof.use(floors_add, *halves, maximum(larger - values[0].exponent, 0))


@Lemma
def sums_are_ordered(x: Sequence[Fixed], y: Sequence[Fixed], at: int) -> Implication:
    """One term gains what all the others may lose."""
    exponents = x[0].exponent, y[0].exponent
    slacks = [loss(*exponents, 1)] * len(x)
    slacks[at] = -loss(*exponents, len(x) - 1)
    given = all_(map(exceeds_by_at_most, x, y, slacks))
    return Implication(given, exceeds_by_at_most(add(x), add(y), 0))


@sums_are_ordered.proof
def _(proof: Proof, x: Sequence[Fixed], y: Sequence[Fixed], at: int) -> None:
    proof.theory = Theory.LINEAR
    for end in range(1, len(x)):
        proof.use(bounds_add, add(x[:end]), x[end], add(y[:end]), y[end])


def order_aligned_sums(
    proof: Proof, rule: AlignedSum, x: Operands, y: Operands, c_gains: Any = None
) -> None:
    """Add the facts that order two sums, where c or the first product is no smaller."""
    runs, floor, bits = (
        (terms_of(rule, x), terms_of(rule, y)),
        rule.exponent_floor,
        rule.fraction_bits,
    )
    at = -1 if x.c is not y.c else 0
    exponents = [largest_exponent(terms, floor) for terms in runs]
    alignment = (*exponents, bits, len(runs[0]) - 1)
    for z, terms in zip((x, y), runs, strict=True):
        use_well_formed(proof, calls_in(rule, z, decode, multiply, sum_group))
        proof.use(exponent_is_largest, terms, floor)
    proof.use(one_term_sets_the_exponents, *runs, at, floor)
    for term in runs[0][:-1] if at else runs[0][1:]:
        proof.use(shared_term_loses_little, term, *exponents, bits)
    if c_gains:
        c_gains(*alignment)
    elif at:
        proof.use(c_gains_enough, x.c, y.c, rule.c_format, *alignment)
    elif isinstance(rule, GroupedSum):
        groups = [calls_in(rule, z, sum_group)[0] for z in (x, y)]
        for z in (x, y):
            proof.use(only_zeros_spread_to_zero, z.a[0], z.b[0], rule.a_format, rule.b_format)
        proof.use(larger_product_grows_its_group, *(call.arguments[0] for call in groups))
        scales = (x.scale_a[0], x.scale_b[0], rule.scale_format)
        factor = multiply(*(decode(code, scales[-1]) for code in scales[:2]))
        proof.use(scales_multiply_to_a_scale, *scales)
        proof.use(scaled_group_grows, *(call.result for call in groups), factor)
        proof.use(group_gains_enough, runs[0][0], runs[1][0], *alignment)
    aligned = [
        [truncate(term, e, bits) for term in terms]
        for terms, e in zip(runs, exponents, strict=True)
    ]
    proof.use(sums_are_ordered, *aligned, at)


def _addends(rule: FlooredSum, products: Fixed, c: int) -> list[Fixed]:
    """The products' sum and c as rule 7 adds them, in one unit."""
    (call,) = calls_of(lambda: rule.add_c(products, as_fixed(decode(c, rule.c_format))), add)
    bits = call.result.fraction_bits
    return [Fixed(x.count << (bits - x.fraction_bits), x.exponent, bits) for x in call.arguments[0]]


def _c_grows(x: int, y: int, format: Format) -> Any:
    return finite(decode(x, format), decode(y, format)) & (rank(x, format) <= rank(y, format))


@Lemma
def floored_sum_loses_little(value: Fixed, first: int, second: int, bits: int) -> Implication:
    x, y = round_down(value, first, bits), round_down(value, second, bits)
    given = (value.exponent <= first) & (value.exponent <= second)
    return Implication(given, exceeds_by_at_most(x, y, loss(first, second, 1)))


@floored_sum_loses_little.proof
def _(proof: Proof, value: Fixed, first: int, second: int, bits: int) -> None:
    _use_shifts(proof, round_down(value, value.exponent, bits), first, second)


@Lemma
def floored_c_gains_enough(rule: FlooredSum, products: Fixed, x: int, y: int) -> Implication:
    old, new = (_addends(rule, products, c)[1] for c in (x, y))
    gain = exceeds_by_at_most(old, new, -loss(old.exponent, new.exponent, 1))
    return Implication(_c_grows(x, y, rule.c_format), gain)


@Lemma
def normalising_down_keeps_order(x: Fixed, y: Fixed, lowest: int, *how: Any) -> Implication:
    given = (x.exponent >= lowest) & (y.exponent >= lowest) & exceeds_by_at_most(x, y, 0)
    first, second = normalise_down(x, *how), normalise_down(y, *how)
    return Implication(given, exceeds_by_at_most(first, second, 0))


@normalising_down_keeps_order.proof
def _(proof: Proof, x: Fixed, y: Fixed, lowest: int, *how: Any) -> None:
    for value in (x, y):
        proof.split(value.exponent, [lowest])
        proof.split(value.count, [0])


def order_floored_sums(proof: Proof, rule: FlooredSum, x: Operands, y: Operands) -> None:
    """Add the fact that rule 7's totals are ordered, where c is no smaller."""
    products = rule.sum_products(terms_of(rule, x)[:-1])
    proof.use(_totals_are_ordered, rule, products, x.c, y.c)
    lowest = rule.c_format.min_exponent
    first, second = (calls_in(rule, z, normalise_down)[0].arguments for z in (x, y))
    proof.use(normalising_down_keeps_order, first[0], second[0], lowest, *second[1:])


@Lemma
def _totals_are_ordered(rule: FlooredSum, products: Fixed, x: int, y: int) -> Implication:
    old, new = (rule.add_c(products, as_fixed(decode(c, rule.c_format))) for c in (x, y))
    return Implication(_c_grows(x, y, rule.c_format), exceeds_by_at_most(old, new, 0))


@_totals_are_ordered.proof
def _(proof: Proof, rule: FlooredSum, products: Fixed, x: int, y: int) -> None:
    old, new = _addends(rule, products, x), _addends(rule, products, y)
    proof.theory = Theory.LINEAR
    proof.use(floored_sum_loses_little, products, old[0].exponent, new[0].exponent, rule.sum_bits)
    proof.use(floored_c_gains_enough, rule, products, x, y)
    proof.use(sums_are_ordered, old, new, 1)
