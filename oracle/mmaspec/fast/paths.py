"""The ways to compute a stretch of K, and the choice among them."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np

from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec.arithmetic.chaining import chain
from mmaspec.backends.integer_array import interpret
from mmaspec.fast import host
from mmaspec.fast.generated import generated
from mmaspec.fast.vector.kernel import attempt
from mmaspec.fast.vector.plans import Plan, plans_for
from mmaspec.values.recode import Bits
from mmaspec.values.selection import Columns

Tick = Callable[[int], None]
"""Told of each batch of multiply-adds that is done. It raises an exception to stop the work."""

_WORTH_PACKING = 1 << 15
"""With fewer multiply-adds than this, a generated kernel that has all its lanes is done first."""

_TOLERANCE = 0.01
"""With a larger share of doubts, a slower plan costs less than redoing them one by one."""

_CORNER = 32
"""The side of the corner on which a slower plan is tried first."""

_ONE_BY_ONE = 32
"""For so few results, the oracle is quicker on plain ints than on arrays."""

_REDONE_AT_ONCE = 1 << 13
"""How many results are redone between two chances to stop."""


def uncounted(work: int) -> None:
    """The tick of work that nobody watches."""


class Paths:
    """The kernels of a rule, for instructions of k products. None is compiled until it runs."""

    def __init__(self, rule: Arithmetic, k: int) -> None:
        self._rule, self._k, self.generated = rule, k, generated(rule, k)

    @cached_property
    def _plans(self) -> dict[bool, tuple[Plan, ...]]:
        return {x: plans_for(self._rule, self._k, host_flushes=x) for x in (False, True)}

    @property
    def plans(self) -> tuple[Plan, ...]:
        """The vector kernels' plans, in the calling thread's floating-point mode."""
        return self._plans[host.flushes_subnormals()] if host.rounds_to_nearest() else ()

    @property
    def side(self) -> int:
        """The side of a square of results whose stretch takes well under a second."""
        return 512 if self.plans else 128 if self.generated.fits else 64

    def multiply(
        self,
        A: Bits,
        B: Bits,
        C: Bits,
        *scales: Bits,
        selected: Columns | None = None,
        tick: Tick = uncounted,
    ) -> Bits:
        """D, for dense operands as in `engine.multiply`, in whole instructions.

        Or A has only its stored values, and `selected` has the row of B that each multiplies.
        """
        operands, large = (A, B, C, *scales), C.size * A.shape[2] >= _WORTH_PACKING
        plans = self.plans if large or (C.size and not self.generated.vectorised) else ()
        for plan in plans:
            if plan is not plans[0] and not _helps(plan, operands, selected):
                continue
            if result := attempt(plan, operands, 1 if plan is plans[-1] else _TOLERANCE, selected):
                D, doubts = result
                for first in range(0, doubts.size, _REDONE_AT_ONCE):
                    tick(0)
                    self._exactly(operands, selected, D, doubts[first : first + _REDONE_AT_ONCE])
                return D
        if self.generated.fits:
            return self.generated(*operands, selected=selected)
        D = np.empty(C.shape, f"u{self._rule.d_format.storage_bits // 8}")
        if D.size:
            self._exactly(operands, selected, D, np.arange(D.size))
        return D

    def _exactly(
        self, operands: tuple[Bits, ...], selected: Columns | None, D: Bits, places: np.ndarray
    ) -> None:
        """Fill in the elements of D that have these flat indices."""
        if self.generated.fits:
            return self.generated.redo(D, places, *operands, selected=selected)
        A, B, C, *scales = operands
        batch, row, column = np.unravel_index(places, D.shape)
        rows = [A[batch, row], B[batch, :, column], C[batch, row, column]]
        if selected is not None:
            rows[1] = np.take_along_axis(rows[1], selected[batch, row], 1)
        rows += [scales[0][batch, row], scales[1][batch, :, column]] if scales else []
        if places.size > _ONE_BY_ONE:
            D[batch, row, column] = interpret(self._rule, self._k, *rows)
        else:
            each = zip(*(x.tolist() for x in rows), strict=True)
            D[batch, row, column] = [chain(self._rule, self._k, Operands(*x)) for x in each]


def _helps(plan: Plan, operands: tuple[Bits, ...], selected: Columns | None) -> bool:
    """Whether a plan is sure of a fair share of the results in one corner."""
    A, B, C, *scales = operands
    rows, columns = np.s_[:_CORNER, :_CORNER], np.s_[:_CORNER, :, :_CORNER]
    scaled = [scales[0][rows], scales[1][columns]] if scales else []
    corner = [A[rows], B[columns], C[rows][columns], *scaled]
    return bool(attempt(plan, corner, 0.75, None if selected is None else selected[rows]))


paths_of = lru_cache(maxsize=1024)(Paths)
