"""What `accuracy` needs for a sparse instruction: a pruned A, and the dense rule's bound."""

from dataclasses import replace

import numpy as np

from mmaspec.arithmetic.chaining import padded_length
from mmaspec.arithmetic.sparsity import Sparsity
from mmaspec.formats import F64
from mmaspec.matmul.quantisation import Values
from mmaspec.matmul.route import Route
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import pad_along
from mmaspec.values.recode import Bits
from mmaspec.values.selection import columns_at, stored_places
from mmaspec.workloads.operand_rounding import Operand
from mmaspec.workloads.product_bound import product_bound


def pruned(A: Values, sparsity: Sparsity) -> Values:
    """A with the smaller half of each group set to zero. A pair counts by its sum of magnitudes."""
    rows, length = A.shape
    whole = pad_along(A, 1, padded_length(length, sparsity.group))
    runs = whole.reshape(rows, -1, sparsity.group // sparsity.run, sparsity.run)
    ranks = np.abs(runs).sum(-1, keepdims=True).argsort(2, stable=True).argsort(2)
    return np.where(2 * ranks >= runs.shape[2], runs, 0).reshape(rows, -1)[:, :length]


def check_pattern(A: Values, sparsity: Sparsity) -> None:
    """Refuse real values that lack the pattern, even if rounding would give it to them."""
    stored_places(_whole_groups(A.view(np.uint64), sparsity), F64, sparsity, None, "A")


def sparse_bound(op: Instruction, a: Operand, b: Operand, c: Values, order: Route) -> Values:
    """`product_bound` for each row's stored values, and the elements of B that they select."""
    sparsity = op.sparsity
    assert sparsity
    A, B = (_whole_groups(x.bits, sparsity) for x in (a, b))
    columns = columns_at(stored_places(A, a.format, sparsity, None, "A"), sparsity)
    slices = tuple(
        tuple(range(x.start // 2, padded_length(x.stop, sparsity.group) // 2) for x in spans)
        for spans in order.slices
    )
    dense, order, bounds = op.dense, replace(order, slices=slices), []
    for row, chosen in enumerate(columns):
        one = slice(row, row + 1)
        stored, selected = (
            replace(x, bits=bits[:, chosen], scale_block=dense.scale_block)
            for x, bits in ((a.part(one, A.shape[1]), A[one]), (b, B))
        )
        bounds.append(product_bound(dense, stored, selected, c[one], order))
    return np.concatenate(bounds)


def _whole_groups(bits: Bits, sparsity: Sparsity) -> Bits:
    return pad_along(bits, 1, padded_length(bits.shape[1], sparsity.group))
