"""What `find_order` gives."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.errors import InputError
from mmaspec.identifying.orders.cancelling import cancelling
from mmaspec.identifying.orders.dump import Dump
from mmaspec.identifying.orders.space import signature
from mmaspec.matmul.known_orders import KNOWN_ORDERS
from mmaspec.matmul.order import Order, as_order
from mmaspec.matmul.product import gemm
from mmaspec.matmul.route import route_of
from mmaspec.units.instruction import Instruction
from mmaspec.values.display import Readable

_SHOWN = 12
_CORNER, _COMPARED, _TRIES = 8, 64, 3


@dataclass(frozen=True)
class Fit:
    """An instruction and an order that give every element of a dump."""

    op: Instruction
    order: Order
    """The simplest of the orders that do the same arithmetic at this K."""
    output_type: str
    transposed: bool
    """Whether B was stored as (N, K). `gemm` then needs its transpose."""
    _dump: Dump = field(repr=False, compare=False)

    def __repr__(self) -> str:
        result = f"{self.output_type}{', with B as (N, K)' * self.transposed}"
        return f"<Fit {self.arch} {self.op.name}: order {self.order}, in {result}>"

    @property
    def arch(self) -> str:
        """The architecture's name."""
        return self.op.arch

    @property
    def options(self) -> dict[str, Any]:
        """With the dump's own operands, `gemm(A, B, **fit.options)` gives D."""
        return {"arch": self.op, "order": self.order, "output_type": self.output_type}

    @property
    def names(self) -> list[str]:
        """The named orders that are the same as this one, given as many slices."""
        slices = f",slices={self.order.slices}" * (self.order.slices != 1)
        return [name for name in KNOWN_ORDERS if self.same_as(name + slices)]

    def same_as(self, order: Order | str) -> bool:
        """Whether an order has the same chains at this K, and merges and ends them alike."""
        other = as_order(order)
        try:
            return self._signature(other) == self._signature(self.order)
        except InputError:  # The instruction can't take it.
            return False

    def _signature(self, order: Order) -> Hashable:
        dump = self._dump
        return signature(route_of(order, self.op, dump.length), dump.formats["D"], dump.addends)


class Fits(Readable, list[Fit]):
    """The fits, simplest first. Print it for a summary."""

    complete = True
    """False if the search stopped at its limit, so that more may fit."""

    def _groups(self) -> list[list[Fit]]:
        """The fits of one order and one arithmetic, which no input can tell apart."""
        groups: dict[Hashable, list[Fit]] = {}
        for fit in self:
            groups.setdefault((fit.order, fit.op.arithmetic), []).append(fit)
        return list(groups.values())

    def separating(self, *, seed: int = 0) -> tuple[NDArray[Any], NDArray[Any]] | None:
        """A and B in the dump's shapes, whose products cancel, and on which fits disagree.

        They are for a product with no C, and with scales of 1. It is None if none is found.
        """
        fits = [group[0] for group in self._groups()]
        if len(fits) < 2:
            return None
        fits, dump = fits[:: -(-len(fits) // _COMPARED)], fits[0]._dump
        rows, columns = dump.bits["D"].shape[-2:]
        side = None if any(fit.order.tile for fit in fits) else _CORNER
        best, most = None, 1
        for attempt in range(_TRIES * seed, _TRIES * (seed + 1)):
            shape = rows, columns, dump.length
            A, B = cancelling(shape, dump.formats["A"], dump.formats["B"], attempt)
            count = len({_plain_product(fit, A[:side], B[:, :side]) for fit in fits})
            if count > most:
                best, most = (A, np.ascontiguousarray(B.T) if dump.transposed else B), count
            if most == len(fits):
                break
        return best

    def __str__(self) -> str:
        if not self:
            return "No order that was searched fits."
        groups, first = self._groups(), self[0]
        size = first._dump.bits["D"].size
        results = f"all {size:,} results" if size > 1 else "the one result"
        count = f"{'At least ' * (not self.complete)}{len(groups):,} pairs of order and arithmetic"
        start = "One order gives" if len(groups) == 1 and self.complete else f"{count} give"
        lines = [
            f"{start} {results}, in {first.output_type}{', with B as (N, K)' * first.transposed}."
        ]
        width = max(len(fit.arch) for group in groups[:_SHOWN] for fit in group)
        for index, group in enumerate(groups[:_SHOWN]):
            if not index or groups[index - 1][0].order != group[0].order:
                names = ", ".join(name for name in group[0].names if name != "chain")
                lines.append(f"order {group[0].order}" + f"  (as {names})" * bool(names))
            lines += [f"  {fit.arch:{width}}  {fit.op.name}" for fit in group]
        more = len(groups) - _SHOWN
        return "\n".join(lines + [f"and {more:,} more"] * (more > 0))


def _plain_product(fit: Fit, A: NDArray[Any], B: NDArray[Any]) -> bytes:
    scales: dict[str, Any] = {}
    if block := fit.op.scale_block:
        count = -(-len(B) // block)
        scales = {"scale_a": np.ones((len(A), count)), "scale_b": np.ones((count, B.shape[1]))}
    D = gemm(A, B, **fit.options | scales)
    return bytes((D.astype(np.float64) + 0).tobytes())  # Adding 0 drops the sign of a zero.
