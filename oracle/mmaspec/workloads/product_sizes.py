"""The sizes of a product's terms and partial sums, from a few matrix products in float64."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from mmaspec.arithmetic import GroupedSum
from mmaspec.formats import F64, Format
from mmaspec.matmul.operand_pieces import SCHEMES
from mmaspec.matmul.quantisation import Values, spread
from mmaspec.values.arrays import pad_along
from mmaspec.workloads.operand_rounding import Operand
from mmaspec.workloads.order_family import Family

TINY = 2.0**F64.min_exponent
"""Covers an underflow in one float64 operation, even with flush-to-zero on."""
_LEAST_SHARE = 2.0**-120
"""Two of these, each to the fourth power, have a product that float64 still holds."""


@dataclass(frozen=True)
class Side:
    """A, or B transposed, as the unit multiplies it, with every scale: (batch, rows, K)."""

    values: Values
    """With 0 in place of what is not finite."""
    specials: Values
    """What is not finite, and the sign of all else. Its K is empty if both sides are finite."""
    magnitudes: Values
    subnormals: Values
    """The magnitudes of those alone. Its K is empty where no rule flushes."""
    powers: Values
    """2**exponent, or 0 for a zero. A subnormal has its format's least exponent."""
    peak: Values
    """Each row's largest power."""
    fourths: Values
    """At least (power / peak)**4."""
    unscaled: Values
    """Each row's largest magnitude before the promotion scales."""
    scale: Values
    """Each row's largest promotion scale."""

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(*(getattr(self, field.name)[:, rows] for field in fields(self)))


def sides(family: Family, operands: Sequence[Operand], scales: Sequence[Values]) -> list[Side]:
    """Both sides. With promotion their K is in the order of the family's `layout`."""
    pairs = enumerate(zip(operands, scales or (None, None), strict=True))
    laid = [_laid_out(family, which, *pair) for which, pair in pairs]
    finite = all(np.isfinite(values).all() for values, *_ in laid)
    flushes = any(blocks.loss.flushed for blocks in family.blocks)
    return [_side(*one, finite=finite, flushes=flushes) for one in laid]


def _side(
    values: Values,
    powers: Values,
    subnormal: Any,
    unscaled: Values,
    scale: Values,
    *,
    finite: bool,
    flushes: bool,
) -> Side:
    specials = nothing = values[..., :0]
    if not finite:
        specials = np.where(np.isfinite(values), np.sign(values), values)
        values, powers = (np.where(np.isfinite(values), x, 0) for x in (values, powers))
    magnitudes, peak = np.abs(values), _largest(powers)
    shares = np.maximum(powers / np.maximum(peak, TINY), _LEAST_SHARE * (powers != 0))
    subnormals = magnitudes * subnormal if flushes else nothing
    fourths = np.square(np.square(shares))
    return Side(values, specials, magnitudes, subnormals, powers, peak, fourths, unscaled, scale)


def _laid_out(family: Family, which: int, operand: Operand, scales: Values | None) -> list[Any]:
    order = family.order
    bits = SCHEMES[order.operands].split(operand.bits)
    pieces = [_decoded(family, replace(operand, bits=piece)) for piece in bits]
    unscaled = scale = np.ones((*operand.bits.shape[:-1], 1))
    weights: list[Any] = [2.0 ** (-8 * i * (order.operands == "bf16x9")) for i in range(len(bits))]
    if scales is not None and order.promote_every:
        unscaled, scale = np.max([_largest(x[0]) for x in pieces], axis=0), _largest(scales)
        weights = [x * spread(scales, order.promote_every, -1, family.length) for x in weights]
    if not (family.route.promoted and family.length):
        return [*pieces[0], unscaled, scale]
    weighed = [
        (values * weight, powers * abs(weight), subnormal)
        for (values, powers, subnormal), weight in zip(pieces, weights, strict=True)
    ]
    width = family.length + 1  # The last place of each piece holds a zero, which -1 stands for.
    places = [part[which] * width + part[2] % width for chain in family.layout for part in chain]
    joined = (
        np.concatenate([pad_along(x, 2, width) for x in kind], 2)
        for kind in zip(*weighed, strict=True)
    )
    return [*(x.take(np.concatenate(places), 2) for x in joined), unscaled, scale]


def _decoded(family: Family, operand: Operand) -> tuple[Values, Values, Any]:
    values = operand.elements()
    subnormal = np.abs(values) < 2.0**operand.format.min_exponent
    powers = _powers(values, operand.format)
    if any(isinstance(op.arithmetic, GroupedSum) for op in family.ops):
        powers = np.maximum(powers, 1)
    if operand.scale_format:
        scales = operand.scales()
        values, powers = values * scales, powers * _powers(scales, operand.scale_format)
    return values, np.where(values == 0, 0, powers), subnormal


def _powers(values: Values, format: Format) -> Values:
    binades = (values.view(np.int64) & F64.infinity).view(np.float64)
    return np.maximum(binades, 2.0**format.min_exponent)


def _largest(values: Values) -> Values:
    largest: Values = np.abs(values).max(-1, initial=0, keepdims=True, where=np.isfinite(values))
    return largest


class Sizes:
    """Of the elements in some rows and columns. Each is at least what it names."""

    def __init__(self, a: Side, b: Side) -> None:
        self.a, self.b, self.length = a, b, a.values.shape[-1]
        self.total, self.absolute, self._range = self._scan()
        self.slack = (self.length + 8) * (self.absolute * 2.0**-F64.fraction_bits + TINY)
        """How far a partial sum in float64 can be from the exact one."""
        self.absolute += self.slack
        self.any_sum = (self.absolute + np.abs(self.total) + self.slack) / 2
        """The magnitude of the sum of any of the products."""

    def _scan(self) -> tuple[Values, Values, Values]:
        """In a stretch of K, a prefix sum is within half its magnitudes of its ends' mean."""
        a, b, width = self.a, self.b, max(math.isqrt(self.length) // 8 * 8, 4)
        total, absolute, high, low = np.zeros((4, len(a.values), len(a.peak[0]), len(b.peak[0])))
        for start in range(0, self.length, width):
            part = np.s_[..., start : start + width]
            after = a.values[part] @ b.values[part].mT + total
            size = a.magnitudes[part] @ b.magnitudes[part].mT
            total += after
            np.maximum(high, total + size, out=high)
            np.minimum(low, total - size, out=low)
            absolute += size
            total = after
        return total, absolute, (high - low) / 2

    def runs(self, count: float) -> Values:
        """The magnitude of the sum of so many runs of consecutive products."""
        size: Values = np.minimum(self.any_sum, count * (self._range + 4 * self.slack))
        return size

    def powers(self, blocks: int) -> Values:
        """The sum of each block's largest power, however the products fall into so many blocks."""
        every, norm = self._norms
        powers: Values = np.minimum(every, blocks**0.75 * norm)  # Hölder's inequality
        return powers

    @cached_property
    def _norms(self) -> tuple[Values, Values]:
        a, b = self.a, self.b
        norm = np.sqrt(np.sqrt(a.fourths @ b.fourths.mT)) * a.peak * b.peak.mT
        return a.powers @ b.powers.mT, norm

    @cached_property
    def flushed(self) -> Values:
        """The sum of the magnitudes of the products that have a subnormal factor."""
        a, b = self.a, self.b
        flushed: Values = a.subnormals @ b.magnitudes.mT + a.magnitudes @ b.subnormals.mT
        return flushed

    def along_chains(self, lengths: Sequence[int], step: int) -> Values:
        """The sum of the magnitudes of what consecutive chains have summed after each step."""
        sizes: Values = self.slack * (self.length // step)
        start = 0
        for length in lengths:
            partial = np.zeros_like(sizes)
            for at in range(start, start + length, step):
                part = np.s_[..., at : at + step]
                partial += self.a.values[part] @ self.b.values[part].mT
                sizes += np.abs(partial)
            start += length
        return sizes
