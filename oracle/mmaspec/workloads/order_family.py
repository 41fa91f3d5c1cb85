"""What a bound must know of all the ways in which a kernel may have summed a product."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mmaspec.arithmetic.chaining import padded_length
from mmaspec.formats import F32, Format, format_named
from mmaspec.matmul.operand_pieces import SCHEMES
from mmaspec.matmul.order import Order
from mmaspec.matmul.route import Route, route_of
from mmaspec.units.instruction import Instruction
from mmaspec.workloads.step_losses import Loss, block_loss

MOST_SLICES = 32
"""How many slices are allowed unasked, where they merge in the accumulator's format."""
_RAGGED = 3
"""How many more blocks a slice can need for its residue tile and its ragged end. Blocks that hold
nothing but padding are not counted, since they change no accumulator but C."""
_LEAST_INTERVAL = 16
"""Promotion is allowed unasked, if it is no more frequent."""
_LEAST_STEP = 16


class Blocks(NamedTuple):
    """The blocks of one instruction's rule."""

    loss: Loss
    span: int
    """How many elements of K go into one."""
    total: int
    """At most so many, in all chains together."""
    longest: int
    """At most so many in one chain."""


@dataclass(frozen=True)
class Family:
    """Any of some instructions in an order, or in one that differs only in where slices are cut.

    With promotion the cuts are the order's own, because the chains are then followed one by one.
    """

    ops: tuple[Instruction, ...]
    """They have the same formats. The order is worked out for the first."""
    order: Order
    length: int
    output: Format
    tiles: int = 1
    """At least so many output tiles share the workers of stream-K."""
    strict: bool = False
    """Whether to allow no slices and no promotion but the order's own."""

    @cached_property
    def route(self) -> Route:
        """That of the first tile, were it the only one."""
        return route_of(self.order, self.ops[0], self.length)

    @property
    def merge_format(self) -> Format:
        """The format that a slice's result is rounded to."""
        if self.order.merge in ("parts", "serial"):
            return self.output
        return format_named(self.order.merge or self.route.total_format)

    @property
    def declared_slices(self) -> int:
        """The most that the order gives any output tile, with any instruction."""
        count, workers = self.order.slices, self.order.stream
        count = min(workers, 2 * workers // self.tiles + 2) if workers else count
        return max(min(count if isinstance(count, int) else len(count), self.length), 1)

    @property
    def usual_merge(self) -> bool:
        """Whether slices are added in the format that they come in."""
        return self.order.merge != "serial" and self.merge_format == self.route.total_format

    @property
    def slices(self) -> int:
        """The most that are allowed."""
        spare = self.usual_merge and not (self.route.promoted or self.strict)
        return max(self.declared_slices, min(MOST_SLICES, self.length) * spare)

    @property
    def followed(self) -> bool:
        """Whether every element has the chains of `layout`."""
        return self.route.promoted and not (self.order.stagger or self.order.stream)

    @property
    def slice_runs(self) -> float:
        """How many runs of consecutive products make up a slice: infinite if there is no limit."""
        if self.route.promoted:
            return 1 if self.followed else math.inf
        return math.inf if self.order.share == "deal" else 1

    @property
    def chain_runs(self) -> float:
        """The same, for what a stripe has summed at any moment."""
        if not self.route.promoted and (self.order.stripes or self.order.reads):
            return math.inf
        return self.slice_runs * (2 if self.order.stagger else 1)

    @property
    def merge_runs(self) -> float:
        """The same, for what has been merged at any moment."""
        in_turn = self.order.sequence in ("ascending", "descending", "pairwise")
        return self.slice_runs * (1 if in_turn and not self.usual_merge else -(-self.slices // 2))

    @cached_property
    def layout(self) -> list[list[tuple[int, int, NDArray[np.intp]]]]:
        """With promotion, what each chain multiplies: a piece of A, a piece of B, and their places
        along K, padded with -1 to whole instructions."""
        pairs = [pair for band in SCHEMES[self.order.operands].bands for pair in band]
        chains = (np.asarray(columns, np.intp) for one in self.route.slices for columns in one)
        padded = (np.append(x, np.full(-len(x) % self._depth, -1)) for x in chains)
        return [[(*pair, places) for pair in pairs] for places in padded]

    @property
    def promotions(self) -> int:
        """At most so many chains are added to f32 totals."""
        if self.followed:
            return len(self.layout)
        interval = self.order.promote_every or _LEAST_INTERVAL
        count = self._padded // interval + _RAGGED * self.slices * self.route.stripes
        unasked = self.route.scalar_format == F32 and not self.strict
        return count * (self.route.promoted or unasked)

    @property
    def step(self) -> int:
        """How many products are followed at a time: if it can be, a block of the worst rule."""
        worst = max(self.blocks, key=lambda x: (x.loss.before + x.loss.after) / x.span)
        return math.gcd(self._depth, max(worst.span, _LEAST_STEP))

    @cached_property
    def blocks(self) -> list[Blocks]:
        """Those of each distinct rule."""
        rules = ((op.arithmetic, op.k // op.dense.k * op.arithmetic.block_size) for op in self.ops)
        return [
            Blocks(block_loss(rule), span, *self._counts(span))
            for rule, span in dict.fromkeys(rules)
            if not rule.integer
        ]

    def _counts(self, span: int) -> tuple[int, int]:
        order = self.order
        if self.followed:
            lengths = [len(chain) * len(chain[0][2]) // span for chain in self.layout]
            return sum(lengths), max(lengths, default=0)
        if order.promote_every:
            most = padded_length(max(order.promote_every, order.promote_first or 0), self._depth)
            longest = most * SCHEMES[order.operands].products // span
            return longest * self.promotions, longest
        whole, ragged = self.length // span + 1, _RAGGED * self.slices * self.route.stripes
        declared = self._padded // span + self.declared_slices * self.route.stripes
        return max(whole + ragged, declared), max(whole + _RAGGED, self._padded // span)

    @property
    def _depth(self) -> int:
        return math.lcm(*(op.k for op in self.ops))

    @property
    def _padded(self) -> int:
        """At least the length of the order's own chains together, with their zeros."""
        lanes, width, _ = self.order.reads or (0, 0, 0)
        zeros = (self.order.residue or 0) + self.route.stripes * (lanes * width + self._depth)
        return self.length + self.declared_slices * zeros
