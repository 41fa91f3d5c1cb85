"""A bound on each element of a product that holds for a whole family of orders at once.

A block's loss is linear in a few sizes (`step_losses`), and those can be bounded without knowing
where the blocks lie (`product_sizes`). Unlike the steps, that argument is not machine-checked.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np

from mmaspec.arithmetic.integer_sum import SaturatingSum
from mmaspec.formats import F32, F64, Format
from mmaspec.matmul.quantisation import Values, largest_value
from mmaspec.values.recode import Flags
from mmaspec.workloads.operand_rounding import Operand
from mmaspec.workloads.order_family import Blocks, Family
from mmaspec.workloads.product_bound import is_misread
from mmaspec.workloads.product_sizes import TINY, Sizes, sides
from mmaspec.workloads.recurrence import has_bound
from mmaspec.workloads.step_losses import rounding_loss

_TILE = 128, 256
_MOST_OPERANDS = 1 << 22
_SAFETY = 1 + 2.0**-20
"""Covers float64's roundings of sums and products of positive terms, up to K = 2**30."""
_FLUSHED = 2 * 2.0**F32.min_exponent
"""What an f32 operation can lose in a kernel that is compiled to flush subnormals."""


@dataclass(frozen=True)
class Product:
    """alpha·a·bᵀ + c + bias. Every array has one batch dimension, and K last if it has one."""

    a: Operand
    b: Operand
    c: Values
    """With its beta."""
    bias: Values
    alpha: float = 1.0
    scales: tuple[Values, ...] = ()
    """The promotion scales of a and b, if any."""

    def part(self, batch: slice, rows: Any = slice(None), columns: Any = slice(None)) -> Self:
        """Some of the results."""

        def of(x: Operand, chosen: Any) -> Operand:
            scales = None if x.scale_bits is None else x.scale_bits[batch, chosen]
            return replace(x, bits=x.bits[batch, chosen], scale_bits=scales)

        c, bias = (x[batch, rows][..., columns] for x in (self.c, self.bias))
        scales = tuple(x[batch, at] for x, at in zip(self.scales, (rows, columns), strict=False))
        return type(self)(of(self.a, rows), of(self.b, columns), c, bias, self.alpha, scales)


class Envelope(NamedTuple):
    """Where the results can lie before the cast to the output type."""

    exact: Values
    """The result in float64, or modulo the accumulator's range for integers."""
    radius: Values
    """How far from it a finite result can be: infinite where nothing is known."""
    overflows: Flags
    """Where a result may be infinite or NaN although `exact` is finite."""


def envelope(family: Family, whole: Product) -> Envelope:
    """Every element's bound, a tile at a time."""
    count, rows, columns = shape = whole.c.shape
    found = Envelope(np.empty(shape), np.empty(shape), np.empty(shape, np.bool_))
    height, width = _TILE
    operands = (rows + columns) * family.length
    together = max(
        min(height * width // (rows * columns or 1), _MOST_OPERANDS // (operands or 1)), 1
    )
    for first in range(0, count, together):
        batch = slice(first, first + together)
        one = whole.part(batch)
        with np.errstate(all="ignore"):
            a, b = sides(family, (one.a, one.b), one.scales)
            for row, column in product(range(0, rows, height), range(0, columns, width)):
                i, j = np.s_[row : row + height, column : column + width]
                tile = _Tile(family, Sizes(a[i], b[j]), one.part(slice(None), i, j))
                for array, part in zip(found, tile.envelope(), strict=True):
                    array[batch, i, j] = part
        if one.a.format == F64 and (is_misread(one.a) or is_misread(one.b)):
            found.radius[batch] = np.inf
    return found


class _Tile:
    """Follows a bound on the error through the chains, the merge and the epilogue."""

    def __init__(self, family: Family, sizes: Sizes, terms: Product) -> None:
        self.family, self.sizes, self.terms = family, sizes, terms
        c, bias = (np.where(np.isfinite(x), x, 0) for x in (terms.c, terms.bias))
        self.addends = np.abs(c) + np.abs(bias)
        first = terms.alpha == 1 and family.order.epilogue in (None, "first")
        self.start = self.addends * first
        self.error: Any = 0.0
        self.overflows = np.zeros(c.shape, np.bool_)

    def envelope(self) -> Envelope:
        family, terms, sizes = self.family, self.terms, self.sizes
        exact = terms.alpha * sizes.total + terms.c + terms.bias
        if family.output.integer:
            return self._integers(exact)
        self._chains()
        self._promotion()
        self._merge()
        self._epilogue()
        slack = abs(terms.alpha) * sizes.slack + self.addends * 2.0**-50 + 8 * TINY
        radius = (self.error + slack) * _SAFETY
        # These can make a finite number of an overflow.
        forgets = family.order.operands or not all(has_bound(op.arithmetic) for op in family.ops)
        unknown = ~np.isfinite(radius) | (self.overflows & bool(forgets))
        return Envelope(
            self._with_specials(exact), np.where(unknown, np.inf, radius), self.overflows
        )

    def _integers(self, exact: Values) -> Envelope:
        half = float(self.family.output.sign_bit)
        clamps = any(isinstance(op.arithmetic, SaturatingSum) for op in self.family.ops)
        clamped = clamps & (np.floor(self.sizes.any_sum) + self.addends >= half)
        return Envelope(
            (exact + half) % (2 * half) - half, np.where(clamped, np.inf, 0), self.overflows
        )

    def _with_specials(self, exact: Values) -> Values:
        """An operand that is not finite spoils its row or column, if it is multiplied."""
        a, b, alpha = self.sizes.a.specials, self.sizes.b.specials, self.terms.alpha
        if not a.size:
            return exact
        rows, columns = (~np.isfinite(x).all(-1, keepdims=True) for x in (a, b))
        self.overflows |= (spoilt := rows | columns.mT)
        if self.family.ops[0].sparsity:
            spoilt = rows | ((a != 0) * 1.0 @ ~np.isfinite(b.mT) > 0)
        special = a @ b.mT
        special = np.where(np.isfinite(special), np.nan, special * alpha + exact)
        return np.where(spoilt & bool(alpha), special, exact)

    def _chains(self) -> None:
        family, sizes = self.family, self.sizes
        if family.followed:
            lengths = [len(chain) * len(chain[0][2]) for chain in family.layout]
            self._ends = sizes.along_chains(lengths, family.step)
        self.error = np.max([self._lost_in(blocks) for blocks in family.blocks], axis=0)
        held = sizes.any_sum + self.start
        if not self.terms.scales:
            self._holds(
                held * (2.0**32 if family.order.operands == "bf16x9" else 1), family.ops[0].d_format
            )

    def _lost_in(self, blocks: Blocks) -> Any:
        family, sizes, loss = self.family, self.sizes, blocks.loss
        if not family.followed:
            held = blocks.total * sizes.runs(family.chain_runs)
            held = np.minimum(held, blocks.longest * sizes.absolute)
        elif blocks.span % family.step:
            held = -(-family.step // blocks.span) * (self._ends + sizes.absolute / 2)
        else:
            held = self._ends
        if not family.route.promoted:
            held = held + blocks.longest * self.start
        lost = (loss.before + loss.after) * held + loss.absolute * sizes.absolute
        lost += blocks.total * (loss.fixed * sizes.a.scale * sizes.b.scale.mT + TINY)
        if loss.power:
            lost += loss.power * sizes.powers(blocks.total)
        if loss.flushed:
            lost += loss.flushed * sizes.flushed
        return lost * _compounded(loss.error, blocks.longest)

    def _promotion(self) -> None:
        family, sizes, count = self.family, self.sizes, self.family.promotions
        if self.terms.scales:
            a, b = sizes.a, sizes.b
            growth = max(_compounded(x.loss.error, x.longest) for x in family.blocks)
            products = max(x.longest * x.span for x in family.blocks)
            chain = 4 * growth**2 * products * (a.unscaled * b.unscaled.mT + 1)
            self.overflows |= ~(chain < largest_value(family.ops[0].d_format))
            self.overflows |= ~(a.scale * np.maximum(chain, b.scale.mT) < largest_value(F32))
            self.error += count * _FLUSHED * (chain + b.scale.mT + 1)
            self._round(2, F32, sizes.absolute)
        if family.order.operands:  # The accumulator may be scaled down between their bands.
            self.error += 4 * count * _FLUSHED
        self._round(count, F32, sizes.runs(family.chain_runs) + self.start)
        stripes = family.slices * (family.route.stripes - 1)
        self._round(stripes, family.route.scalar_format, sizes.any_sum + self.start)

    def _merge(self) -> None:
        family, kept = self.family, self.family.merge_format
        if family.slices == 1 or family.order.merge == "serial":
            return
        if not family.usual_merge or family.order.stripes:
            self._round(family.slices, kept, self.sizes.runs(family.slice_runs) + self.start)
        format = family.route.scalar_format if family.order.merge == "parts" else kept
        self._round(family.slices - 1, format, self.sizes.runs(family.merge_runs) + self.start)

    def _epilogue(self) -> None:
        family, route, alpha = self.family, self.family.route, abs(self.terms.alpha)
        rounds = family.slices if family.order.merge == "serial" else 1
        size = alpha * self.sizes.runs(family.merge_runs if rounds > 1 else 1) + self.addends
        self.error = self.error * alpha
        if alpha != 1 or rounds > 1 or self.addends.any():
            self._round(2 * rounds + 2, route.scalar_format, size)
            self._round(route.total_format != route.scalar_format, route.total_format, size)
        self._round(rounds - 1, family.output, size)

    def _round(self, count: int, format: Format, size: Values) -> None:
        """So many roundings to a format, of sums whose exact values are at most that size."""
        if count:
            loss = rounding_loss(format)
            each = loss.after * size + (_FLUSHED if format == F32 else loss.fixed + TINY)
            self.error = (self.error + count * each) * _compounded(loss.error, count)
            self._holds(size, format)

    def _holds(self, size: Values, format: Format) -> None:
        self.overflows |= ~((size + self.error) * _SAFETY < largest_value(format))


def _compounded(growth: float, count: int) -> Any:
    """The power, with room for what float64 has lost of a growth that is close to 1."""
    return np.float64(growth + 2.0**-48) ** count
