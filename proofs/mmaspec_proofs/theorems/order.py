"""Whether the order of the products matters: inside a block, and across blocks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields
from itertools import pairwise, product
from random import Random
from typing import Any

from mmaspec.arithmetic import (
    AlignedSum,
    Arithmetic,
    FlooredSum,
    GroupedSum,
    Operands,
    PairwiseSum,
    Rounding,
)
from mmaspec.arithmetic.agreement import same_value
from mmaspec.arithmetic.fixed_point import Fixed, add, add_exactly, truncate
from mmaspec.arithmetic.floored_sum import overflow
from mmaspec.arithmetic.grouped_sum import sum_group
from mmaspec.arithmetic.integers import all_
from mmaspec.arithmetic.numbers import Number, Special, find_special, largest_exponent, multiply
from mmaspec.arithmetic.pairwise_sum import flushing_add
from mmaspec.arithmetic.rounding import round_to_format
from mmaspec.backends.smtlib import Theory
from mmaspec.backends.symbolic import any_operands
from mmaspec.formats import Format
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.candidates import edge_operands
from mmaspec_proofs.theorems.claims import Arguments, Claim, Theorem
from mmaspec_proofs.theorems.definitions import result, terms_of
from mmaspec_proofs.theorems.stage_facts import (
    Ending,
    calls_in,
    exponent_is_largest,
    identical,
    keys_of,
    rounding_is_a_function,
    same_special,
)

Order = list[int]


def _generators(length: int, runs: Sequence[Sequence[int]]) -> list[Order]:
    """Exchanging the first two runs of positions, and rotating all: they generate every order."""
    orders = []
    for moved in ([*runs[1::-1], *runs[2:]], [*runs[1:], runs[0]])[: len(runs) - 1]:
        source = {
            p: q
            for old, new in zip(runs, moved, strict=True)
            for p, q in zip(old, new, strict=True)
        }
        orders.append([source.get(position, position) for position in range(length)])
    return orders


def _nested(length: int, sizes: Sequence[int]) -> list[Order]:
    """Reordering the runs of each size inside the first run of the next size."""
    return [
        order
        for inner, outer in pairwise(sorted({1, *(min(size, length) for size in sizes), length}))
        for order in _generators(length, [range(at, at + inner) for at in range(0, outer, inner)])
    ]


def symmetries(rule: Arithmetic) -> list[Order]:
    """Orders that generate all those that keep groups, scales, lanes and pairs together."""
    length = rule.block_size
    if isinstance(rule, FlooredSum) and rule.lanes > 1:
        lanes = [range(start, length, rule.lanes) for start in range(rule.lanes)]
        return _generators(length, [[at] for at in lanes[0]]) + _generators(length, lanes)
    if isinstance(rule, PairwiseSum):
        return _nested(length, [1 << level for level in range(length.bit_length())])
    return _nested(length, [getattr(rule, "group_size", 1), rule.scale_block or 1])


def reorder(rule: Arithmetic, x: Operands, order: Order) -> Operands:
    """The products in another order. A scale moves with the first product that it covers."""
    moved = [at // rule.scale_block for at in order[:: rule.scale_block]] if x.scale_a else []
    return Operands(
        [x.a[at] for at in order],
        [x.b[at] for at in order],
        x.c,
        [x.scale_a[at] for at in moved],
        [x.scale_b[at] for at in moved],
    )


@Lemma
def same_largest_exponent(x: Sequence[Number], y: Sequence[Number], floor: int) -> Implication:
    """It is used, and so proved, only where y is x in another order."""
    return Implication(True, largest_exponent(x, floor) == largest_exponent(y, floor))


@same_largest_exponent.proof
def _(proof: Proof, x: Sequence[Number], y: Sequence[Number], floor: int) -> None:
    proof.theory = Theory.LINEAR
    for terms in (x, y):
        proof.use(exponent_is_largest, terms, floor)
        proof.hide(largest_exponent(terms, floor))


@Lemma
def same_truncation(term: Number, first: int, second: int, bits: int) -> Implication:
    counts = [truncate(term, exponent, bits).count for exponent in (first, second)]
    return Implication(first == second, counts[0] == counts[1])


@Lemma
def same_sum(x: Sequence[Fixed], y: Sequence[Fixed], order: Order) -> Implication:
    given = all_(x[at].count == value.count for at, value in zip(order, y, strict=True))
    return Implication(given, add(x).count == add(y).count)


@Lemma
def same_ending(x: Fixed, y: Fixed, first: Special, second: Special, ending: Ending) -> Implication:
    given = (x.count == y.count) & (x.exponent == y.exponent) & same_special(first, second)
    return Implication(given, ending.result(x, first) == ending.result(y, second))


@same_sum.proof
@same_ending.proof
def _(proof: Proof, *_: Any) -> None:
    proof.theory = Theory.LINEAR


def _align_in_both_orders(proof: Proof, rule: AlignedSum, *runs: Sequence[Number]) -> None:
    floor, bits = rule.exponent_floor, rule.fraction_bits
    exponents = [largest_exponent(terms, floor) for terms in runs]
    proof.use(same_largest_exponent, *runs, floor)
    for term in runs[0]:
        proof.use(same_truncation, term, *exponents, bits)
    aligned = [
        [truncate(term, e, bits) for term in run] for run, e in zip(runs, exponents, strict=True)
    ]
    keys = [[keys_of(term) for term in run] for run in runs]
    proof.use(same_sum, *aligned, [keys[0].index(key) for key in keys[1]])
    proof.use(same_ending, *map(add, aligned), *map(find_special, runs), Ending.of(rule))


@Lemma.tight
def same_group(x: Sequence[Number], y: Sequence[Number]) -> Implication:
    """It is used, and so proved, only where y is x in another order."""
    first, second = sum_group(x), sum_group(y)
    return Implication(
        True, all_(getattr(first, f.name) == getattr(second, f.name) for f in fields(Number))
    )


@same_group.proof
def _(proof: Proof, *_: Any) -> None:
    proof.theory = Theory.LINEAR


def _invariance(orders: Callable[[Arithmetic], list[Order]]) -> Lemma:
    @Lemma
    def order_is_irrelevant(rule: Arithmetic, x: Operands) -> Implication:
        bits = result(rule, x)
        return Implication(
            True, all_(bits == result(rule, reorder(rule, x, order)) for order in orders(rule))
        )

    @order_is_irrelevant.proof
    def _(proof: Proof, rule: Arithmetic, x: Operands) -> None:
        proof.theory = Theory.LOGIC
        for order in orders(rule):
            proof.use(unchanged_by, rule, x, order)

    return order_is_irrelevant


@Lemma.tight
def unchanged_by(rule: Arithmetic, x: Operands, order: Order) -> Implication:
    return Implication(True, result(rule, x) == result(rule, reorder(rule, x, order)))


@Lemma.tight
def addition_commutes(x: Number, y: Number, format: Format, rounding: Rounding) -> Implication:
    return Implication(
        True, flushing_add(x, y, format, rounding) == flushing_add(y, x, format, rounding)
    )


@addition_commutes.proof
def _(proof: Proof, x: Number, y: Number, format: Format, rounding: Rounding) -> None:
    sums, how = (add_exactly([x, y]), add_exactly([y, x])), (format, rounding, format.fraction_bits)
    proof.use(rounding_is_a_function, *sums, *how)
    proof.theory = Theory.LINEAR
    proof.have(sums[0].count == sums[1].count)
    proof.hide(sums[0].count == sums[1].count, [round_to_format(exact, *how) for exact in sums])
    proof.theory = Theory.BITS


@unchanged_by.proof
def _(proof: Proof, rule: Arithmetic, x: Operands, order: Order) -> None:
    if isinstance(rule, PairwiseSum):
        others = calls_in(rule, reorder(rule, x, order), flushing_add)
        for call, other in product(calls_in(rule, x, flushing_add), others):
            if identical(call.arguments[:2], other.arguments[1::-1]):
                proof.use(addition_commutes, *call.arguments)
                proof.hide(call.result, other.result)
    elif isinstance(rule, GroupedSum) and order[0] < rule.group_size:
        groups = [calls_in(rule, y, sum_group)[0] for y in (x, reorder(rule, x, order))]
        proof.use(same_group, *(group.arguments[0] for group in groups))
        proof.hide([group.result for group in groups])
    elif isinstance(rule, AlignedSum):
        proof.theory = Theory.LOGIC
        _align_in_both_orders(
            proof, rule, *(terms_of(rule, y) for y in (x, reorder(rule, x, order)))
        )
    else:
        proof.theory = Theory.LINEAR
        proof.hide([call.result for call in calls_in(rule, x, multiply, overflow)])


BLOCK_ORDER = Theorem(
    "block-order",
    "The order of the products inside a block doesn't matter",
    (
        Claim(
            name="any-order",
            statement="For all operands, exchanging a block's first two products, or rotating all "
            "of them by one place, leaves the result's bits as they are. Those two moves generate "
            "every order.",
            lemma=_invariance(lambda rule: _nested(rule.block_size, [])),
        ),
        Claim(
            name="symmetries",
            statement="For all operands, the result's bits stay as they are under an exchange and "
            "a rotation at each level of the block's structure, which generate every order that "
            "keeps the structure. Rule 3: products within a group, and groups with their scales. "
            "Rule 6: the two products of a pair, and the two pairs. Rule 7's fp8: products within "
            "a parity, and the two parities. Rules 10 and 11: products within a group, and groups.",
            lemma=_invariance(symmetries),
        ),
    ),
)


@Lemma
def blocks_commute(rule: Arithmetic, x: Operands) -> Implication:
    size = rule.block_size
    exchanged = reorder(rule, x, [*range(size, 2 * size), *range(size)])
    return Implication(True, same_value(result(rule, x), result(rule, exchanged), rule.d_format))


def _two_blocks(rule: Arithmetic, random: Random) -> Iterator[Arguments]:
    return ((x,) for x in edge_operands(rule, random, 2 * rule.block_size))


CHAIN_ORDER = Theorem(
    "chain-order",
    "The order of the blocks, or along an FMA chain, doesn't matter",
    (
        Claim(
            name="two-blocks",
            statement="Exchanging two consecutive blocks, or two products of an FMA chain, leaves "
            "the result's value as it is.",
            lemma=blocks_commute,
            scope="two blocks",
            inputs=lambda rule: (any_operands(rule, 2 * rule.block_size),),
            candidates=_two_blocks,
        ),
    ),
)
