"""A bound on the accumulation error of a whole product: `Recurrence`, evaluated along K.

The theorem `product-bound` proves each step in exact arithmetic. Here the steps run in float64,
with margins for its roundings that are not machine-checked. The bound holds for finite results.
"""

from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.arithmetic import Arithmetic, GroupedSum, WidenedHalves
from mmaspec.arithmetic.chaining import padded_length
from mmaspec.formats import F64, Format
from mmaspec.matmul.order import Order
from mmaspec.matmul.quantisation import Values
from mmaspec.matmul.route import Route
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import pad_along
from mmaspec.workloads.operand_rounding import Operand
from mmaspec.workloads.recurrence import Recurrence, Sum, has_bound

_NO_EXPONENT = -8000
"""A zero's: below any floor when two are added, and within int16."""
_SAFETY = 1 + 2.0**-32
"""Covers one step's float64 sums and products of positive terms: up to 2**20 roundings."""
_TINY = 2.0**F64.min_exponent
"""Covers an underflow in one step's arithmetic, even with flush-to-zero on."""


@dataclass(frozen=True)
class _Terms:
    """The operands of some products, with K last in both, and the exponents that align them."""

    a: Values
    b: Values
    a_exponents: NDArray[np.int16]
    b_exponents: NDArray[np.int16]

    def __getitem__(self, positions: Any) -> "_Terms":
        exponents = self.a_exponents[:, positions], self.b_exponents[:, positions]
        return _Terms(self.a[:, positions], self.b[:, positions], *exponents)

    def total(self) -> Values:
        return self.a @ self.b.T

    def absolute_total(self) -> Values:
        return np.abs(self.a) @ np.abs(self.b).T

    def largest_power(self) -> Values:
        sums = map(np.add.outer, self.a_exponents.T, self.b_exponents.T)
        powers: Values = np.ldexp(1.0, reduce(np.maximum, sums))
        return powers

    def flushed_total(self, rule: Arithmetic) -> Values:
        a, b = np.abs(self.a), np.abs(self.b)
        tiny_a, tiny_b = a < 2.0**rule.a_format.min_exponent, b < 2.0**rule.b_format.min_exponent
        flushed: Values = (a * tiny_a) @ b.T + (a * ~tiny_a) @ (b * tiny_b).T
        return flushed

    def halves(self) -> tuple["_Terms", "_Terms"]:
        first = np.arange(self.a.shape[1]) % 4 < 2
        return self[first], self[~first]


def is_followed(order: Order) -> bool:
    """Whether the order does no more than promote, and cut K between instructions."""
    return order == Order(slices=order.slices, promote_every=order.promote_every)


def product_bound(op: Instruction, a: Operand, b: Operand, c: Values, order: Route) -> Values:
    """For each element of a·bᵀ + c, a bound on `gemm`'s error: infinite where there is none."""
    rule = op.arithmetic
    if not (has_bound(rule) and is_followed(order.order)) or is_misread(a) or is_misread(b):
        return np.full((len(a.bits), len(b.bits)), np.inf)
    formats = rule.half if isinstance(rule, WidenedHalves) else rule
    (a_values, a_exponents), (b_values, b_exponents) = (
        _padded(operand, format, op)
        for operand, format in ((a, formats.a_format), (b, formats.b_format))
    )
    terms = _Terms(a_values, b_values, a_exponents, b_exponents)
    with np.errstate(all="ignore"):
        error = _Bounder(terms, c).product(op, order).error
    return np.where(np.isnan(error), np.inf, error)


def is_misread(operand: Operand) -> bool:
    """Whether it has a subnormal float64, and the host is set to read those as zero."""
    values = operand.elements()
    return bool(((values == 0) & (values.view(np.uint64) << 1 != 0)).any())


def _padded(operand: Operand, format: Format, op: Instruction) -> tuple[Values, NDArray[np.int16]]:
    """The values and their unnormalised exponents, padded with zeros to whole instructions."""
    values, exponents = operand.values(), _exponents(operand.elements(), format)
    if isinstance(op.arithmetic, GroupedSum):
        exponents = np.zeros_like(exponents)
    if operand.scale_format:
        exponents += _exponents(operand.scales(), operand.scale_format)
    exponents[values == 0] = _NO_EXPONENT
    length = padded_length(values.shape[1], op.k)
    return pad_along(values, 1, length), pad_along(exponents, 1, length, _NO_EXPONENT)


def _exponents(values: Values, format: Format) -> NDArray[np.int16]:
    return np.asarray(np.maximum(np.frexp(values)[1] - 1, format.min_exponent), np.int16)


class _Bounder(Recurrence):
    """Follows the accumulators of a product along K."""

    def __init__(self, terms: _Terms, c: Values) -> None:
        length, sizes = terms.a.shape[1], terms.absolute_total() + np.abs(c)
        self.terms, self.c, self.zero = terms, c, np.zeros_like(sizes)
        self.slack = (length + 2) * (sizes * 2.0**-F64.fraction_bits + _TINY)
        """How far a float64 partial sum can be from the exact one."""

    def power(self, exponent: int) -> Any:
        return np.ldexp(1.0, exponent)

    def maximum(self, x: Values, y: Values) -> Values:
        return np.maximum(x, y)

    def magnitude(self, exact: Values) -> Values:
        size: Values = np.abs(exact) + self.slack
        return size

    def binade(self, size: Values) -> Values:
        return (size.view(np.int64) & F64.infinity).view(np.float64)

    def padded(self, bound: Values) -> Values:
        return bound * _SAFETY + _TINY

    def product(self, op: Instruction, order: Route) -> Sum:
        add, zero = partial(self.add, format=order.total_format), self.start(self.zero)
        totals = []
        for index, spans in enumerate(order.slices):
            start = zero if index else self.start(self.c)
            if order.promoted:
                totals.append(reduce(add, (self.chain(op, x, zero) for x in spans), start))
            else:
                totals.append(self.chain(op, spans[0], start))
        return reduce(add, totals)

    def chain(self, op: Instruction, span: range, total: Sum) -> Sum:
        rule = op.arithmetic
        for start in range(span.start, span.stop + -len(span) % op.k, rule.block_size):
            total = self.block(rule, total, self.terms[start : start + rule.block_size])
        return total
