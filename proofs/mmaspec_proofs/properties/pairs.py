"""Facts about two steps whose operands are reordered, exchanged, negated, or differ in c."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec.arithmetic.compiled import widen
from mmaspec.arithmetic.integers import all_
from mmaspec.arithmetic.numbers import Number, apply_special, multiply
from mmaspec.formats import Format
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.properties.steps import Step
from mmaspec_proofs.theorems.definitions import result
from mmaspec_proofs.theorems.monotonic import monotonic_in_c
from mmaspec_proofs.theorems.order import reorder, unchanged_by
from mmaspec_proofs.theorems.paired_runs import relate_runs
from mmaspec_proofs.theorems.relations import NEGATED
from mmaspec_proofs.theorems.sign_symmetry import opposite
from mmaspec_proofs.theorems.special_values import specials_propagate
from mmaspec_proofs.theorems.stage_facts import calls_in, identical, keys_of


@Lemma.tight
def factors_commute(x: Number, y: Number) -> Implication:
    first, second = multiply(x, y), multiply(y, x)
    same = (getattr(first, field.name) == getattr(second, field.name) for field in fields(Number))
    return Implication(True, all_(same))


@Lemma.tight
def unchanged_by_exchanges(rule: Arithmetic, x: Operands, y: Operands) -> Implication:
    """It is used, and so proved, only where y is x with some factors exchanged."""
    return Implication(x.c == y.c, result(rule, x) == result(rule, y))


@unchanged_by_exchanges.proof
def _(proof: Proof, rule: Arithmetic, x: Operands, y: Operands) -> None:
    for first, second in zip(calls_in(rule, x, multiply), calls_in(rule, y, multiply), strict=True):
        if identical(first.arguments, second.arguments[::-1]):
            proof.use(factors_commute, *first.arguments)
            proof.hide(first.result, second.result)
    rounded = (calls_in(rule, z, apply_special, widen)[:-1] for z in (x, y))
    for first, second in zip(*rounded, strict=True):
        if first.stage is not widen:
            proof.have(first.result == second.result)
            proof.hide(first.result, second.result)


@Lemma.tight
def negated_by(
    rule: Arithmetic, x: Operands, y: Operands, opposites: Sequence[tuple[int, int, Format]]
) -> Implication:
    """It is used, and so proved, only where `opposites` has c and one factor of each product."""
    given = all_(NEGATED.codes(*pair) for pair in opposites)
    return Implication(given, NEGATED.codes(result(rule, x), result(rule, y), rule.d_format))


@negated_by.proof
def _(proof: Proof, rule: Arithmetic, x: Operands, y: Operands, *_: Any) -> None:
    relate_runs(proof, NEGATED, rule, x, y)


def _order(x: Operands, y: Operands) -> list[int] | None:
    """Where each product of y is in x, whichever of its factors comes first."""
    ours, theirs = ([set(keys_of(p)) for p in zip(z.a, z.b, strict=True)] for z in (x, y))
    order: list[int] = []
    for factors in theirs:
        free = [at for at, own in enumerate(ours) if own == factors and at not in order]
        if not free:
            return None
        order.append(free[0])
    return order


def _opposites(rule: Arithmetic, x: Operands, y: Operands) -> list[tuple[int, int, Format]] | None:
    """c, and the factor that is negated in each product that is not padding."""
    found = [(x.c, y.c, rule.c_format)]
    for a, b, other_a, other_b in zip(x.a, x.b, y.a, y.b, strict=True):
        if identical(b, other_b) and _is_opposite(a, other_a, rule.a_format):
            found.append((a, other_a, rule.a_format))
        elif identical(a, other_a) and _is_opposite(b, other_b, rule.b_format):
            found.append((b, other_b, rule.b_format))
        elif not identical((a, b, other_a, other_b), (0, 0, 0, 0)):
            return None
    return found


def _is_opposite(x: int, y: int, format: Format) -> bool:
    return identical(opposite(x, format), y) or identical(x, opposite(y, format))


def relate(proof: Proof, first: list[Step], second: list[Step]) -> bool:
    """Add what is known of two runs of one rule, step by step. Returns whether anything is."""
    if len(first) != len(second) or first[0].rule != second[0].rule or first[0].rule.integer:
        return False
    x, y, related = first[0].x, second[0].x, False
    same_c = identical(x.c, y.c)
    for ours, theirs in zip(first, second, strict=True):
        rule, x, y = ours.rule, ours.x, theirs.x
        if len(x.a) != len(y.a):
            break
        if identical(x, y):
            continue
        if same_c and (order := _order(x, y)):
            if order != sorted(order):
                proof.use(unchanged_by, rule, x, order)
                x = reorder(rule, x, order)
                proof.hide(result(rule, x))
            if not identical(x, y):
                proof.use(unchanged_by_exchanges, rule, x, y)
        elif opposites := _opposites(rule, x, y):
            proof.use(negated_by, rule, x, y, opposites)
        elif identical(replace(x, c=y.c), y):
            for one, another in ((x, y), (y, x)):
                proof.use(monotonic_in_c, rule, one, another.c)
                proof.use(specials_propagate, rule, one)
        else:
            break
        related = True
    return related
