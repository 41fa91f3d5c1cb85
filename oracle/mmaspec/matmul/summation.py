"""One piece of a product, summed in the stated order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mmaspec.fast.chain import chain
from mmaspec.fast.paths import Tick
from mmaspec.formats import F32, Format
from mmaspec.matmul.epilogue import Numbers, add, convert, multiply, multiply_add
from mmaspec.matmul.merging import Addends, epilogue, merged
from mmaspec.matmul.operand_pieces import SCHEMES
from mmaspec.matmul.resident import Resident
from mmaspec.matmul.route import Columns, Route, promotion_step
from mmaspec.units.instruction import Instruction
from mmaspec.values.recode import Bits, bits_dtype


@dataclass(frozen=True)
class Summation:
    """The task that computes a piece: from A, B, C, then any block scales, any promotion scales
    and any bias."""

    op: Instruction
    route: Route
    output_format: Format
    alpha: Numbers | None = None
    beta: Numbers | None = None
    reads_c: bool = True
    """Whether there is a C, and an epilogue adds it."""

    def __call__(self, operands: Sequence[Bits], tick: Tick) -> Bits:
        route, c = self.route, Numbers(operands[2], self.route.c_format)
        bias = None if len(operands) % 2 else Numbers(operands[-1], route.scalar_format)
        late = self.reads_c and route.order.epilogue not in (None, "first")
        addends = Addends(c if late else None, self.alpha, self.beta, bias)
        if route.slices:
            return merged(
                route, partial(self._stripe, operands, tick), addends, self.output_format
            ).bits
        if self.alpha or self.beta or bias:
            c = epilogue(route, Numbers(np.zeros_like(c.bits), c.format), addends)
        return convert(c, self.output_format).bits

    def _stripe(self, operands: Sequence[Bits], tick: Tick, index: int) -> Numbers:
        """One stripe of one slice. The first starts from C, unless the epilogue adds that."""
        C, chains = operands[2], self.route.slices[index]
        from_c = index == 0 and self.route.order.epilogue in (None, "first")
        zero = np.broadcast_to(np.zeros((), bits_dtype(self.op.c_format)), C.shape)
        if not chains:
            return Numbers(zero, self.op.c_format)
        if not self.route.promoted:
            return self._chain(chains[0], C if from_c else zero, operands, tick)
        total = Numbers(C if from_c else np.zeros_like(C), F32)
        for columns in chains:
            part = self._chain(columns, zero, operands, tick)
            total = self._promote(total, part, columns, operands)
        return total

    def _chain(self, columns: Columns, C: Bits, operands: Sequence[Bits], tick: Tick) -> Numbers:
        op, scheme = self.op, SCHEMES[self.route.order.operands]
        A, B = _along(operands[0], 2, columns), _along(operands[1], 1, columns)
        if op.sparsity:  # Its A has whole groups, even past the end of B.
            A = _along(operands[0], 2, _whole_groups(columns, op.sparsity.group))
        scales = []
        if (format := op.scale_format) and (block := op.scale_block):
            blocks = _blocks(columns, block)
            scales = [_along(operands[3 + i], 2 - i, blocks, format.one) for i in range(2)]

        def share(work: int) -> None:
            tick(work // scheme.products)

        def one(a: Any, b: Bits, c: Bits) -> Any:
            if isinstance(a, Resident):
                return a.chain(op, [a, b, c, *scales], share)
            return chain(op.arithmetic, op.k, [a, b, c, *scales], share, op.sparsity)

        return Numbers(scheme.chain(one, A, B, C), op.d_format)

    def _promote(
        self, total: Numbers, part: Numbers, columns: Columns, operands: Sequence[Bits]
    ) -> Numbers:
        scales, order = operands[5 if self.op.scale_block else 3 :], self.route.order
        if len(scales) < 2:
            return add(part, total, F32)
        step = promotion_step(order, columns)
        rows, scale = (
            Numbers(scales[0][:, :, step, None], F32),
            Numbers(scales[1][:, None, step], F32),
        )
        if order.promote_with.startswith("each"):
            part = multiply(part, rows, F32)
        else:
            scale = multiply(rows, scale, F32)
        if order.promote_with.endswith("fma"):
            return multiply_add(part, scale, total, F32)
        return add(multiply(part, scale, F32), total, F32)


def _along(array: Any, axis: int, columns: Columns, fill: int = 0) -> Any:
    """Those places of an array along K."""
    before: Any = (slice(None),) * axis
    if isinstance(columns, range):
        return array[*before, columns.start : columns.stop]
    if isinstance(array, Resident):
        return array.take(columns, axis, fill)
    taken = array.take(columns, axis)
    taken[*before, columns < 0] = fill
    return taken


def _whole_groups(columns: Columns, size: int) -> Columns:
    if isinstance(columns, range):
        return range(columns.start, columns.stop + -columns.stop % size)
    firsts = columns[::size, None]
    return np.where(firsts < 0, -1, firsts + np.arange(size)).ravel()


def _blocks(columns: Columns, size: int) -> Columns:
    if isinstance(columns, range):
        return range(columns.start // size, -(-columns.stop // size))
    return columns[::size] // size
