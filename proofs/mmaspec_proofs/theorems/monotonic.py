"""Whether a larger c, or a larger product, can give a smaller result."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import Any

from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec.arithmetic.integers import not_
from mmaspec.arithmetic.numbers import decode, multiply
from mmaspec.arithmetic.parameters import Role, values_of
from mmaspec.backends.symbolic import any_code, any_operands
from mmaspec.formats import Format
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.candidates import (
    Pair,
    code,
    edge_operands,
    lay_out,
    negate,
    pair,
    product_exponents,
)
from mmaspec_proofs.theorems.claims import Arguments, Claim, Theorem
from mmaspec_proofs.theorems.definitions import finite, numbers_in, rank, result
from mmaspec_proofs.theorems.ordering import order_runs
from mmaspec_proofs.theorems.ordering.comparisons import at_most


def _keeps_order(rule: Arithmetic, x: Operands, y: Operands, grows: Any) -> Implication:
    format, first, second = rule.d_format, result(rule, x), result(rule, y)
    numbers = not_(decode(first, format).nan | decode(second, format).nan)
    given = finite(*numbers_in(rule, x), *numbers_in(rule, y)) & grows & numbers
    return Implication(given, rank(first, format) <= rank(second, format))


@Lemma
def monotonic_in_c(rule: Arithmetic, x: Operands, larger: int) -> Implication:
    grows = rank(x.c, rule.c_format) <= rank(larger, rule.c_format)
    return _keeps_order(rule, x, replace(x, c=larger), grows)


@monotonic_in_c.proof
def _(proof: Proof, rule: Arithmetic, x: Operands, larger: int) -> None:
    order_runs(proof, rule, x, replace(x, c=larger))


def _with_first(x: Operands, a: int, b: int) -> Operands:
    return replace(x, a=[a, *x.a[1:]], b=[b, *x.b[1:]])


@Lemma
def monotonic_in_a_product(rule: Arithmetic, x: Operands, a: int, b: int) -> Implication:
    old, new = (
        multiply(decode(p, rule.a_format), decode(q, rule.b_format))
        for p, q in ((x.a[0], x.b[0]), (a, b))
    )
    return _keeps_order(rule, x, _with_first(x, a, b), at_most(old, new))


@monotonic_in_a_product.proof
def _(proof: Proof, rule: Arithmetic, x: Operands, a: int, b: int) -> None:
    order_runs(proof, rule, x, _with_first(x, a, b))


def _kept_bits(rule: Arithmetic) -> int:
    return int([*values_of(rule, Role.KEPT_BITS), 23][0])


def _c_reaches_a_power_of_two(rule: Any, random: Random) -> Iterator[Arguments]:
    """Every product then loses the bit that it kept while c was just below."""
    if rule.integer:
        yield from (
            (x, rule.c_format.largest) for x in edge_operands(rule, random, rule.block_size)
        )
    length, kept = rule.block_size, _kept_bits(rule)
    top = min(max(product_exponents(rule)[0] + kept + 1, 0), rule.c_format.max_exponent)
    power = code(rule.c_format, top)
    small = dict.fromkeys(range(length), pair(rule, top - kept - 1))
    last_place = top - rule.d_format.fraction_bits
    yield lay_out(rule, length, small, power - 1), power
    while True:
        exponent = random.randint(last_place - 2, last_place + 1)
        others = {0: pair(rule, exponent, random.choice([1.0, 1.25, 1.5, 1.75]))}
        yield lay_out(rule, length, small | others, power - 1), power


def _equal_products(a: Format, b: Format, random: Random) -> tuple[Pair, Pair, int]:
    """Two ways to write one product, and the exponent of the first, which is the larger by one."""
    if random.random() < 0.5:
        exponent = random.choice(
            [b.max_exponent, random.randint(b.min_exponent + 1, b.max_exponent)]
        )
        subnormal = code(a, a.min_exponent - 1), code(b, exponent)
        return (
            subnormal,
            (code(a, a.min_exponent), code(b, exponent - 1)),
            a.min_exponent + exponent,
        )
    top = random.randint(1, min(a.max_exponent, 14))
    return (code(a, top, 1.125), code(b, 0)), (code(a, top - 1, 1.5), code(b, 0, 1.5)), top


def _product_changes_exponent(rule: Any, random: Random) -> Iterator[Arguments]:
    """The product is cancelled, and leaves small terms that only the smaller exponent keeps."""
    if rule.integer:
        yield from ((x, 1, 1) for x in edge_operands(rule, random, rule.block_size))
    length, kept = rule.block_size, _kept_bits(rule)
    while True:
        if random.random() < 0.5:
            high, low, top = _equal_products(rule.a_format, rule.b_format, random)
        else:
            high, low, top = _equal_products(rule.b_format, rule.a_format, random)
            high, low = high[::-1], low[::-1]
        old, new = random.sample([high, low], 2)
        lost, sign = top - kept - 1, random.choice([1.0, -1.0])
        products = {0: old, 1: (negate(low[0], rule.a_format), low[1])}
        c = code(rule.c_format, lost, sign)
        if length > 5 and random.random() < 0.5:
            products, c = products | dict.fromkeys((4, 5), pair(rule, lost, sign)), 0
        yield lay_out(rule, length, products, c), *new


MONOTONIC = Theorem(
    "monotonic",
    "A block is monotonic in c, and in a product",
    (
        Claim(
            name="in-c",
            statement="For finite operands and results that are not NaN, a c that is no smaller "
            "gives a result that is no smaller.",
            lemma=monotonic_in_c,
            inputs=lambda rule: (
                any_operands(rule, rule.block_size),
                any_code("c'", rule.c_format),
            ),
            candidates=_c_reaches_a_power_of_two,
        ),
        Claim(
            name="in-a-product",
            statement="For finite operands and results that are not NaN, a first product whose "
            "exact value is no smaller gives a result that is no smaller.",
            lemma=monotonic_in_a_product,
            inputs=lambda rule: (
                any_operands(rule, rule.block_size),
                any_code("a'", rule.a_format),
                any_code("b'", rule.b_format),
            ),
            candidates=_product_changes_exponent,
        ),
    ),
)
