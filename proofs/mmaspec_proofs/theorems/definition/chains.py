"""A chain is the fold of its instructions, whatever each of them returns."""

from collections.abc import Iterator, Sequence
from math import lcm
from random import Random
from types import SimpleNamespace
from typing import Any

from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec.arithmetic.chaining import chain
from mmaspec.arithmetic.integers import all_
from mmaspec.backends.symbolic import any_code, any_operands
from mmaspec_proofs.lemmas import Implication, Lemma, map_symbols
from mmaspec_proofs.theorems.claims import Arguments
from mmaspec_proofs.theorems.definition.reading import same
from mmaspec_proofs.theorems.definition.rule_pages import instructions_of

CHAINED = 8
"""How many instructions the longest chain has."""


def instruction_lengths(rule: Arithmetic) -> range:
    """Every k up to 16, or up to twice the shortest if that is more."""
    k = lcm(rule.block_size, rule.scale_block or 1)
    return range(k, max(2 * k, 16) + 1, k)


def first(rule: Arithmetic, x: Operands, length: int) -> Operands:
    """The first products, with their scales."""
    scales = -(-length // (rule.scale_block or 1))
    return Operands(x.a[:length], x.b[:length], x.c, x.scale_a[:scales], x.scale_b[:scales])


def _is_a_fold(rule: Arithmetic, k: int, x: Operands, results: Sequence[int]) -> Any:
    """Where the instructions return these results, each is given what it should be."""
    calls: list[tuple[Any, ...]] = []

    def dot(*operands: Any) -> int:
        calls.append(operands)
        return results[len(calls) - 1]

    stand_in: Any = SimpleNamespace(**vars(rule), dot=dot)
    returned, d = chain(stand_in, k, x), [x.c, *results]
    parts = instructions_of(rule, k, x)
    due = [(part.a, part.b, d[j], part.scale_a, part.scale_b) for j, part in enumerate(parts)]
    return same(calls, due) & (returned == d[len(due)])


@Lemma
def chain_is_a_fold(rule: Arithmetic, x: Operands, results: Sequence[int]) -> Implication:
    folds = (
        _is_a_fold(rule, k, first(rule, x, length), results)
        for k in instruction_lengths(rule)
        for length in {0, *(n * k + last for n in range(CHAINED) for last in (1, k))}
    )
    return Implication(True, all_(folds))


def any_chain(rule: Arithmetic) -> Arguments:
    """Every input of the longest chain, and any results: one is for an instruction too many."""
    results = tuple(any_code(f"d{j}", rule.d_format) for j in range(CHAINED + 1))
    return any_operands(rule, CHAINED * instruction_lengths(rule)[-1]), results


def random_chains(rule: Arithmetic, random: Random) -> Iterator[Arguments]:
    """A few inputs in which every code is random, so that no two positions are alike."""
    unknowns = any_chain(rule)
    return (map_symbols(lambda x, _: random.randint(x.low, x.high), unknowns) for _ in range(4))
