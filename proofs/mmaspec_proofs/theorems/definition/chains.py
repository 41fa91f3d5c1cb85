"""A chain folds its instructions, and an instruction its blocks, whatever each of them returns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from math import lcm
from random import Random
from types import SimpleNamespace
from typing import Any

from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec.arithmetic.chaining import chain
from mmaspec.arithmetic.integers import all_
from mmaspec.backends.symbolic import any_code, any_operands
from mmaspec.units.catalog import representatives
from mmaspec_proofs.lemmas import Implication, Lemma, map_symbols
from mmaspec_proofs.theorems.claims import Arguments
from mmaspec_proofs.theorems.definition.reading import same
from mmaspec_proofs.theorems.definition.rule_pages import block_at, instructions_of

CHAINED = 8
"""How many instructions the longest chain has."""


def instruction_lengths(rule: Arithmetic) -> range:
    """Every k up to 16, or up to twice the shortest if that is more."""
    k = lcm(rule.block_size, rule.scale_block or 1)
    return range(k, max(2 * k, 16) + 1, k)


@cache
def _built_in_depths() -> dict[Arithmetic, set[int]]:
    found: dict[Arithmetic, set[int]] = {}
    for op in representatives():
        found.setdefault(op.arithmetic, set()).add(op.dense.k)
    return found


def depths(rule: Arithmetic) -> list[int]:
    """Those, and the k of each built-in instruction that has this arithmetic."""
    return sorted({*instruction_lengths(rule), *_built_in_depths().get(rule, ())})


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
        for k in depths(rule)
        for length in {*range(2 * k), *(n * k + last for n in range(CHAINED) for last in (1, k))}
    )
    return Implication(True, all_(folds))


def _folds_its_blocks(rule: Arithmetic, x: Operands, results: Sequence[int]) -> Any:
    """Where the blocks return these results, each is given what it should be."""
    calls: list[Operands] = []

    def block(operands: Operands) -> int:
        calls.append(operands)
        return results[len(calls) - 1]

    stand_in: Any = SimpleNamespace(**vars(rule), block=block)
    returned, d = type(rule).dot(stand_in, x.a, x.b, x.c, x.scale_a, x.scale_b), [x.c, *results]
    starts = range(0, len(x.a), rule.block_size)
    due = [block_at(rule, replace(x, c=d[j]), start) for j, start in enumerate(starts)]
    return same(calls, due) & (returned == d[len(due)])


@Lemma
def instruction_is_a_fold(rule: Arithmetic, x: Operands, results: Sequence[int]) -> Implication:
    folds = (_folds_its_blocks(rule, first(rule, x, k), results) for k in depths(rule))
    return Implication(True, all_(folds))


def _any_fold(rule: Arithmetic, length: int, steps: int) -> Arguments:
    """Every input, and any results: one is for a step too many."""
    results = tuple(any_code(f"d{j}", rule.d_format) for j in range(steps + 1))
    return any_operands(rule, length), results


def any_chain(rule: Arithmetic) -> Arguments:
    """The unknowns of the longest chain."""
    return _any_fold(rule, CHAINED * depths(rule)[-1], CHAINED)


def any_instruction(rule: Arithmetic) -> Arguments:
    """The unknowns of the deepest instruction."""
    return _any_fold(rule, depths(rule)[-1], depths(rule)[-1] // rule.block_size)


def at_random(unknowns: Arguments, random: Random) -> Iterator[Arguments]:
    """A few inputs in which every code is random, so that no two positions are alike."""
    return (map_symbols(lambda x, _: random.randint(x.low, x.high), unknowns) for _ in range(4))
