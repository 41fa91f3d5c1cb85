"""One piece of a product, summed in the stated order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mmaspec.fast.chain import chain
from mmaspec.fast.paths import Tick
from mmaspec.formats import F32, Format
from mmaspec.matmul.epilogue import Numbers, add, convert, multiply, multiply_add
from mmaspec.matmul.order import Order
from mmaspec.units.instruction import Instruction
from mmaspec.values.recode import Bits, bits_dtype


@dataclass(frozen=True)
class Summation:
    """The task that computes a piece from A, B, C, any block scales and any promotion scales."""

    op: Instruction
    order: Order
    output_format: Format

    def __call__(self, operands: Sequence[Bits], tick: Tick) -> Bits:
        order, c = self.order, Numbers(operands[2], self.order.c_format)
        if not order.slices:
            return convert(c, self.output_format).bits
        if len(order.slices) == 1:
            total = self._slice(0, operands, tick)
        else:
            total = self._reduce(operands, tick)
        if not order.c_first:
            total = add(total, c, order.total_format)
        return convert(total, self.output_format).bits

    def _reduce(self, operands: Sequence[Bits], tick: Tick) -> Numbers:
        """The sum of split-K's partial sums. Each is computed only when its turn comes."""
        format, sequence = self.order.partial_format, self.order.sequence

        def pairwise(first: int, stop: int) -> Numbers:
            if stop - first == 1:
                return convert(self._slice(first, operands, tick), format)
            middle = first + (1 << (stop - first - 1).bit_length() - 1)
            return add(pairwise(first, middle), pairwise(middle, stop), format)

        if sequence is None:
            return pairwise(0, len(self.order.slices))
        partials: Iterator[Numbers] = (pairwise(index, index + 1) for index in sequence)
        total = next(partials)
        for partial in partials:
            total = add(total, partial, format)
        return total

    def _slice(self, index: int, operands: Sequence[Bits], tick: Tick) -> Numbers:
        """One slice of K. The first starts from C, unless C comes last."""
        C, chains = operands[2], self.order.slices[index]
        from_c = index == 0 and self.order.c_first
        zero = np.broadcast_to(np.zeros((), bits_dtype(self.op.c_format)), C.shape)
        if not self.order.promoted:
            return self._chain(chains[0], C if from_c else zero, operands, tick)
        total = Numbers(C if from_c else np.zeros_like(C), F32)
        for span in chains:
            total = self._promote(total, self._chain(span, zero, operands, tick), span, operands)
        return total

    def _chain(self, span: range, C: Bits, operands: Sequence[Bits], tick: Tick) -> Numbers:
        along = slice(span.start, span.stop)
        sparsity = self.op.sparsity  # A sparse A has whole groups, even past the end of B.
        stop = span.stop + -span.stop % (sparsity.group if sparsity else 1)
        parts = [operands[0][:, :, span.start : stop], operands[1][:, along], C]
        if block := self.op.scale_block:
            along = slice(span.start // block, -(-span.stop // block))
            parts += [operands[3][:, :, along], operands[4][:, along]]
        D = chain(self.op.arithmetic, self.op.k, parts, tick, sparsity)
        return Numbers(D, self.op.d_format)

    def _promote(
        self, total: Numbers, partial: Numbers, span: range, operands: Sequence[Bits]
    ) -> Numbers:
        scales = operands[5 if self.op.scale_block else 3 :]
        if not scales:
            return add(partial, total, F32)
        step = span.start // len(self.order.slices[0][0])
        rows, columns = scales[0][:, :, step, None], scales[1][:, None, step]
        scale = multiply(Numbers(rows, F32), Numbers(columns, F32), F32)
        if self.order.fused:
            return multiply_add(partial, scale, total, F32)
        return add(multiply(partial, scale, F32), total, F32)
