"""How a theorem is written down: as claims. `rules/` says which are stated of each rule."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

from mmaspec.arithmetic import Arithmetic
from mmaspec.backends.symbolic import any_operands
from mmaspec_proofs.lemmas import Lemma, Unproved
from mmaspec_proofs.theorems.candidates import code, edge_operands, lay_out, pair

Arguments = tuple[Any, ...]


class StepUnproved(Unproved):
    """Hints may raise this, to say where a counterexample is worth looking for."""

    def __init__(self, failure: Unproved, aim: Any) -> None:
        super().__init__(*failure.args)
        self.aim = aim
        """A condition on the claim's unknowns: that the step goes wrong."""


def one_block(rule: Arithmetic) -> Arguments:
    """Every input of one block."""
    return (any_operands(rule, rule.block_size),)


def sparse_blocks(rule: Arithmetic, random: Random) -> Iterator[Arguments]:
    """Inputs of one block that are likely to lose bits."""
    return ((x,) for x in edge_operands(rule, random, rule.block_size))


def block_of_ones(rule: Arithmetic, random: Random) -> Iterator[Arguments]:
    """The block in which c and every product is 1."""
    products = dict.fromkeys(range(rule.block_size), pair(rule, 0))
    yield (lay_out(rule, rule.block_size, products, code(rule.c_format, 0)),)


@dataclass(frozen=True, kw_only=True)
class Claim:
    """One statement, instantiated for every distinct arithmetic that it is stated of."""

    name: str
    statement: str
    """In plain words, with its exact conditions."""
    lemma: Lemma
    """The same, formally: a function of the arithmetic and the inputs."""
    scope: str = "one block"
    """How much of an instruction the formula speaks of. Every verdict is shown with it."""
    inputs: Callable[[Any], Arguments] = one_block
    """The unknowns that a proof ranges over."""
    candidates: Callable[[Any, Random], Iterator[Arguments]] = sparse_blocks
    """Plain inputs to try: for a counterexample, and to show that the conditions can hold."""
    on_arrays: bool = False
    """Whether the statement, of one `Operands`, also runs on arrays, as a search would have it."""
    closest: Callable[[Any], tuple[Any, str]] | None = None
    """For a bound: operands that come close to it, and how close."""
    groups: Callable[[], list[tuple[Any, ...]]] | None = None
    """If given, the claim is about these groups of instructions, not about arithmetics."""

    @property
    def sentence(self) -> str:
        """The statement, after its scope."""
        return f"About {self.scope}. {self.statement}"


@dataclass(frozen=True)
class Theorem:
    """Claims that belong together."""

    name: str
    title: str
    claims: tuple[Claim, ...]
