"""The hand-written floating-point kernels equal the oracle."""

from collections.abc import Iterator
from itertools import chain, product
from random import Random
from typing import Any

from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec.backends.smtlib import Theory
from mmaspec.backends.symbolic import any_code, any_operands, variable
from mmaspec_proofs.lemmas import Proof
from mmaspec_proofs.theorems.candidates import code, edge_operands, lay_out
from mmaspec_proofs.theorems.claims import Arguments, Claim, Theorem
from mmaspec_proofs.theorems.kernels.following import follow_step
from mmaspec_proofs.theorems.kernels.statements import (
    as_total,
    ends_are_right,
    ends_of,
    of_ends,
    plans,
    steps_are_right,
)


@steps_are_right.proof
def _(proof: Proof, rule: Any, x: Operands, total: int, special: int) -> None:
    proof.theory = Theory.LOGIC
    for plan in plans(rule):
        follow_step(proof, plan, rule, x, total, special)


@ends_are_right.proof
def _(proof: Proof, rule: Arithmetic, *unknowns: int) -> None:
    proof.theory = Theory.LOGIC
    for plan in plans(rule):
        proof.use(ends_of, *of_ends(plan, rule), *unknowns)


def _any_total() -> Any:
    return variable("total", -(1 << 31), (1 << 31) - 1)


def _powers_of_two(rule: Arithmetic) -> Iterator[Operands]:
    """Equal products just below 4, and a c that brings their sum to a power of two."""
    size, shortest = rule.block_size, min(rule.a_format.fraction_bits, rule.b_format.fraction_bits)
    counts = [count for count in (64, 32, 16, 8, 4) if count <= size]
    for count, places, sign in product(counts, range(shortest, 0, -1), (1, -1)):
        factor = 2 - 2.0**-places
        rest = int((4 - factor * factor) * count * 2**60)
        pair = code(rule.a_format, 0, sign * factor), code(rule.b_format, 0, factor)
        c = code(rule.c_format, rest.bit_length() - 61, sign * rest / 2 ** (rest.bit_length() - 1))
        yield lay_out(rule, size, dict.fromkeys(range(count), pair), c)


def _steps(rule: Arithmetic, random: Random) -> Iterator[Arguments]:
    for x in chain(_powers_of_two(rule), edge_operands(rule, random, rule.block_size)):
        yield x, as_total(x.c, rule.c_format), x.c


def _ends(rule: Arithmetic, random: Random) -> Iterator[Arguments]:
    return ((x.c, x.c, total, False) for x, total, _ in _steps(rule, random))


KERNELS = Theorem(
    "kernels",
    "The floating-point kernels equal the oracle",
    (
        Claim(
            name="step",
            statement="For each vector plan, take the LLVM instructions that it emits to pack a "
            "block's operands and add it to a total, in the default floating-point mode. If no "
            "operand is marked as doubtful, and the total is c or a doubt, then the new total is "
            "a doubt, or else the old one was c and the new one is the oracle's result. In that "
            "case the oracle would also return an infinite c as it is; and for a NaN c it always "
            "returns the plan's NaN.",
            lemma=steps_are_right,
            inputs=lambda rule: (
                any_operands(rule, rule.block_size),
                _any_total(),
                any_code("special", rule.c_format),
            ),
            candidates=_steps,
        ),
        Claim(
            name="ends",
            statement="For each vector plan, the instructions that start a total make it a doubt "
            "or a finite c; an infinite or NaN c is set aside for 0. If those that finish raise no "
            "doubt, they give the plan's NaN for a NaN c. For any other c, no operand was marked "
            "and the total is no doubt, and they give an infinite c as it is, or else the total.",
            lemma=ends_are_right,
            scope="a chain's two ends",
            inputs=lambda rule: (
                any_code("c", rule.c_format),
                any_code("d", rule.d_format),
                _any_total(),
                variable("marked", 0, 1),
            ),
            candidates=_ends,
        ),
    ),
)
