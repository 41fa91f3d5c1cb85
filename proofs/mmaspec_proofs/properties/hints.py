"""Choosing lemmas for a property. Nothing here is trusted: the lemma checker checks every step."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import combinations
from typing import Any

from mmaspec.arithmetic import AlignedSum, Operands, ScaledSum
from mmaspec.arithmetic.fixed_point import spread
from mmaspec.arithmetic.integers import all_, not_
from mmaspec.arithmetic.numbers import Number, decode, multiply
from mmaspec.backends.smtlib import Theory
from mmaspec.backends.symbolic import Symbol, in_order
from mmaspec.values.exact import floor_log2, number_value
from mmaspec_proofs.encoding import with_values
from mmaspec_proofs.formulas import Formula
from mmaspec_proofs.lemmas import Lemma, Proof, Prover, Unproved
from mmaspec_proofs.properties import errors, grids, pairs, signs
from mmaspec_proofs.properties.grids import Grid
from mmaspec_proofs.properties.stating import Property, Run
from mmaspec_proofs.properties.steps import Step, steps_of
from mmaspec_proofs.solver import solve
from mmaspec_proofs.theorems.definitions import terms_of

_GLANCE = 3.0
"""Seconds for a query that only decides which lemmas to try."""


class _NoLemma(Exception):
    """A way of proving has nothing to say of the property."""


def prove_by_lemmas(claim: Property, x: Operands, prover: Prover) -> list[str] | None:
    """None if the property is proved. Otherwise, why each way that was tried has failed."""
    try:
        Formula(claim.statement, (x,))
    except (TypeError, AttributeError):
        return ["the property looks inside its symbols, which a lemma's statement may not"]
    failures = []
    for hints in (_by_exactness, _by_errors, _by_relations):
        lemma = Lemma(claim.statement)
        lemma.name = "the claim, from what lemmas say of the results"
        lemma.proof(lambda proof, x, hints=hints: hints(proof, claim, x))
        try:
            prover.prove(lemma, x)
        except Unproved as failure:
            failures.append(str(failure))
        except _NoLemma:
            continue
        else:
            return None
    return failures


def _by_relations(proof: Proof, claim: Property, x: Operands) -> None:
    """Forget how the results are computed, and keep how they compare with c and one another."""
    runs, given = [steps_of(*run) for run in claim.runs(x)], claim.meets(x)
    related = [pairs.relate(proof, *pair) for pair in combinations(runs, 2)]
    steps = [step for run in runs for step in run]
    signed = [(step, sign) for step in steps for sign in _signs_of_products(step, given)]
    if not (any(related) or signed):
        raise _NoLemma
    for step, sign in signed:
        with suppress(Unproved):  # It is false of some units, and the claim may not need it.
            proof.use(signs.moves_with_its_products, step.rule, step.x, sign)
    proof.hide([step.result for step in steps])


def _signs_of_products(step: Step, given: Any) -> Iterator[int]:
    rule = step.rule
    if isinstance(rule, AlignedSum) and type(rule) in (AlignedSum, ScaledSum):
        for sign in (1, -1):
            otherwise = not_(signs.products_have_sign(rule, step.x, sign))
            if solve(given, otherwise, timeout=_GLANCE).status == "unsat":
                yield sign


def _by_errors(proof: Proof, claim: Property, x: Operands) -> None:
    """Where the claim does arithmetic on a result, put each block's error bound in its place."""
    steps: list[Any] = [step for run in claim.runs(x) for step in steps_of(*run)]
    mentioned = {symbol.key for symbol in in_order([claim.statement(x).then])}
    values = [spread(decode(step.result, step.rule.d_format)).count for step in steps]
    if {type(step.rule) for step in steps} != {AlignedSum} or not any(
        isinstance(value, Symbol) and value.key in mentioned for value in values
    ):
        raise _NoLemma
    for step in steps:
        errors.bound_error(proof, step.rule, step.x)
    proof.theory = Theory.LINEAR


def _by_exactness(proof: Proof, claim: Property, x: Operands) -> None:
    """Where the conditions keep every term on a narrow grid, each result is an exact sum."""
    runs = claim.runs(x)
    rules: list[Any] = [op.arithmetic for op, _ in runs]
    if {type(rule) for rule in rules} != {AlignedSum}:
        raise _NoLemma
    found = _find_grids(claim, x, [Grid(0, 0, min(rule.fraction_bits for rule in rules))] * 3, 1)
    try:  # What holds of the first operands usually holds of all.
        proof.have(_are_on(found, runs))
    except Unproved:
        found = _find_grids(claim, x, found, None)
        proof.have(_are_on(found, runs))
    ends = [_chain_is_exact(proof, steps_of(*run), *found) for run in runs]
    for (first, ours), (second, theirs) in combinations(ends, 2):
        if (format := first.rule.d_format) == second.rule.d_format:
            lemma = grids.equal_counts_have_equal_bits
            proof.use(lemma, first.result, second.result, format, ours, theirs)
    proof.hide(claim.meets(x), _operands(runs))
    proof.theory = Theory.LINEAR


def _chain_is_exact(
    proof: Proof, steps: list[Step], of_a: Grid, of_b: Grid, of_c: Grid
) -> tuple[Step, Grid]:
    """Returns the last step, and the grid of its result."""
    rule: Any = steps[0].rule
    products = Grid(of_a.exponent + of_b.exponent, of_a.limit * of_b.limit, rule.fraction_bits)
    exponent = min(products.exponent, of_c.exponent)
    products, grid = (_refined(old, exponent, rule.fraction_bits) for old in (products, of_c))
    proof.use(grids.stays_on_a_grid, steps[0].x.c, rule.c_format, of_c, grid)
    for step in steps:
        for a, b in zip(step.x.a, step.x.b, strict=True):
            factors = (a, rule.a_format), (b, rule.b_format)
            proof.use(grids.product_is_on_a_grid, *factors, of_a, of_b, products)
            proof.use(grids.values_commute, *factors)
            x, y = decode(*factors[0]), decode(*factors[1])
            proof.hide(of_a.holds(x), of_b.holds(y))
            for product in (multiply(x, y), multiply(y, x)):
                proof.hide(product.significand, product.exponent, spread(product))
        before, grid = grid, replace(grid, limit=grid.limit + rule.block_size * products.limit)
        if grid.limit.bit_length() > min(rule.precision, rule.fraction_bits) + 1:
            raise _NoLemma
        proof.use(grids.exact_on_a_grid, step.rule, step.x, products, before, grid)
        d = decode(step.result, rule.d_format)
        proof.hide(step.result, d)
        for number in (*terms_of(step.rule, step.x), d):
            proof.hide(grid.count(number), spread(number))
    return steps[-1], grid


def _refined(grid: Grid, exponent: int, bits: int) -> Grid:
    return Grid(exponent, grid.limit << (grid.exponent - exponent), bits)


def _operands(runs: list[Run]) -> tuple[list[Number], list[Number], list[Number]]:
    """Every a, every b and every c."""
    return (
        [decode(bits, op.a_format) for op, x in runs for bits in x.a],
        [decode(bits, op.b_format) for op, x in runs for bits in x.b],
        [decode(x.c, op.c_format) for op, x in runs],
    )


def _are_on(found: list[Grid], runs: list[Run], count: int | None = None) -> Any:
    rows = zip(found, _operands(runs), strict=True)
    return all_(grid.holds(number) for grid, row in rows for number in row[:count])


def _find_grids(claim: Property, x: Operands, found: list[Grid], count: int | None) -> list[Grid]:
    """Widen the grids of a, b and c until no input has its first `count` operands off them."""
    given, runs = claim.meets(x), claim.runs(x)
    while True:
        answer = solve(given, not_(_are_on(found, runs, count)), timeout=_GLANCE)
        if answer.status != "sat":
            return found
        rows = _operands(claim.runs(with_values(x, answer.values)))
        wider = [_widened(grid, row) for grid, row in zip(found, rows, strict=True)]
        if wider == found or any(grid.limit >> grid.bits > 1 for grid in wider):
            raise _NoLemma
        found = wider


def _widened(grid: Grid, numbers: list[Number]) -> Grid:
    values = [grid.limit * Fraction(2) ** grid.exponent]
    for value in map(number_value, numbers):
        if isinstance(value, float):
            raise _NoLemma
        values.append(abs(value))
    if not any(values):
        return grid
    lowest = [floor_log2(Fraction(x.numerator & -x.numerator, x.denominator)) for x in values if x]
    exponent = min(lowest + [grid.exponent] * bool(grid.limit))
    largest = math.ceil(max(values) / Fraction(2) ** exponent)
    return Grid(exponent, 1 << (largest - 1).bit_length(), grid.bits)
