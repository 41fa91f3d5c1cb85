"""The oracle equals the rules as their pages define them, bit for bit."""

from collections.abc import Callable
from math import lcm

from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec.arithmetic.chaining import chain
from mmaspec.arithmetic.integers import all_
from mmaspec.backends.smtlib import Theory
from mmaspec.backends.symbolic import any_operands
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.candidates import edge_operands
from mmaspec_proofs.theorems.claims import Claim, Theorem
from mmaspec_proofs.theorems.definition import rule_pages
from mmaspec_proofs.theorems.definition.matching import follow
from mmaspec_proofs.theorems.definition.reading import read, same
from mmaspec_proofs.theorems.definitions import exact_terms, result, terms_of

CHAINED = 8
"""How many instructions the longest chain in the claim has."""


def shortest_k(rule: Arithmetic) -> int:
    """The fewest products that an instruction can have."""
    return lcm(rule.block_size, rule.scale_block or 1)


def instruction_lengths(rule: Arithmetic) -> range:
    """Every k up to 16, or up to twice the shortest if that is more."""
    k = shortest_k(rule)
    return range(k, max(2 * k, 16) + 1, k)


def chains(rule: Arithmetic) -> list[tuple[int, int]]:
    """The k and the length of each chain in the claim."""
    k = shortest_k(rule)
    return [(k, 0), (k, k), (k, (CHAINED - 1) * k + 1), (2 * k, 2 * k + 1)]


def _first(rule: Arithmetic, x: Operands, length: int) -> Operands:
    scales = -(-length // (rule.scale_block or 1))
    return Operands(x.a[:length], x.b[:length], x.c, x.scale_a[:scales], x.scale_b[:scales])


def _dot(rule: Arithmetic, x: Operands, c: int) -> int:
    return rule.dot(x.a, x.b, c, x.scale_a, x.scale_b)


def _both_terms(rule: Arithmetic, x: Operands) -> object:
    block = rule_pages.block_at(rule, x, 0)
    return rule_pages.terms(rule, block), rule_pages.products_and_c(rule, block)


@Lemma
def terms_are_defined(rule: Arithmetic, x: Operands) -> Implication:
    ours = terms_of(rule, x), exact_terms(rule, x)
    return Implication(True, same(read(ours), _both_terms(rule, x)))


@terms_are_defined.proof
def _(proof: Proof, rule: Arithmetic, x: Operands) -> None:
    follow(proof, lambda: _both_terms(rule, x))


@Lemma
def block_is_defined(rule: Arithmetic, x: Operands) -> Implication:
    (defined,) = rule_pages.after_each_block(rule, x)
    return Implication(True, result(rule, x) == defined)


@Lemma
def instruction_is_defined(rule: Arithmetic, x: Operands) -> Implication:
    d = [x.c, *rule_pages.after_each_block(rule, x)]
    ours = {k: _dot(rule, _first(rule, x, k), x.c) for k in instruction_lengths(rule)}
    return Implication(True, all_(bits == d[k // rule.block_size] for k, bits in ours.items()))


@block_is_defined.proof
@instruction_is_defined.proof
def _(proof: Proof, rule: Arithmetic, x: Operands) -> None:
    follow(proof, lambda: list(rule_pages.after_each_block(rule, x)))


@Lemma
def chain_is_a_fold(rule: Arithmetic, x: Operands) -> Implication:
    equal = []
    for k, length in chains(rule):
        given, d = _first(rule, x, length), x.c
        for part in rule_pages.instructions_of(rule, k, given):
            d = _dot(rule, part, d)
        equal.append(chain(rule, k, given) == d)
    return Implication(True, all_(equal))


@chain_is_a_fold.proof
def _(proof: Proof, rule: Arithmetic, x: Operands) -> None:
    proof.theory = Theory.LOGIC  # Both sides are one expression.


def _claim(
    name: str, scope: str, lemma: Lemma, length: Callable[[Arithmetic], int], statement: str
) -> Claim:
    return Claim(
        name=name,
        scope=scope,
        statement=statement,
        lemma=lemma,
        inputs=lambda rule: (any_operands(rule, length(rule)),),
        candidates=lambda rule, random: ((x,) for x in edge_operands(rule, random, length(rule))),
        on_arrays=True,
    )


DEFINITION = Theorem(
    "definition",
    "Each rule equals its mathematics",
    (
        _claim(
            "one-block",
            "one block",
            block_is_defined,
            lambda rule: rule.block_size,
            "For all operands, the oracle returns the bits that the formulas on the rule's page "
            "define, the sign of a zero and the bits of a NaN included.",
        ),
        _claim(
            "instruction",
            "an instruction of up to 16 products or 2 blocks",
            instruction_is_defined,
            lambda rule: instruction_lengths(rule)[-1],
            "For all operands, the oracle returns the bits that the pages define, block after "
            "block. This is for every k up to 16, or up to twice the shortest k that the block "
            "and the scales allow if that is more. Every built-in instruction has such a k.",
        ),
        _claim(
            "chain",
            "four chains, of up to 8 instructions",
            chain_is_a_fold,
            lambda rule: CHAINED * shortest_k(rule),
            "For all operands, a dot product is padded with +0 and with scales of 1, and is then "
            "the oracle's instructions in ascending order, each result the next one's c. This is "
            "for 0, k and 7k + 1 products with the shortest k that the block and the scales "
            "allow, and for k + 1 products with twice that k.",
        ),
        _claim(
            "terms",
            "one block",
            terms_are_defined,
            lambda rule: rule.block_size,
            "For all operands, the terms from which the other theorems take the exact sum have "
            "the signs, values, exponents and special values that the pages define.",
        ),
    ),
)
