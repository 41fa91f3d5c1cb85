"""Seeded, edge-biased vectors in bulk: as arrays, a batch at a time."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np

from mmaspec.arithmetic import Unspecified
from mmaspec.arithmetic.numbers import classify
from mmaspec.fast import engine
from mmaspec.files.bulk_lines import Rows
from mmaspec.search.sampling import sample
from mmaspec.units.instruction import Instruction
from mmaspec.values.recode import Bits
from mmaspec.values.selection import columns_at

_KINDS = "edge", "cancelling", "edge", "special", "edge", "full-range", "edge", "normal"
_MOST_CODES = 1 << 18
"""About how many operands a batch has."""


def random_rows(op: Instruction, count: int, seed: int) -> Iterator[Rows]:
    """Batches of that many vectors in all. Half of them are aimed at the edges."""
    dense, random = op.dense, np.random.default_rng(seed)
    size = max(1, min(-(-count // len(_KINDS)), _MOST_CODES // op.k))
    for start, kind in zip(range(0, count, size), cycle(_KINDS)):
        operands = sample(dense, min(size, count - start), kind, int(random.integers(1 << 62)))
        arrays = dict(zip(("a", "b", "c", "scale_a", "scale_b"), operands, strict=False))
        arrays["d"] = engine.dot(op.arithmetic, dense.k, *operands)
        if op.sparsity:
            arrays |= _spread(op, arrays["a"], arrays["b"], random)
        code = classify(arrays["d"], op.d_format)  # type: ignore[arg-type]
        by_value = code.nan & (Unspecified.NAN_BITS in op.unspecified)
        by_value |= code.zero & (Unspecified.ZERO_SIGN in op.unspecified)
        yield Rows(arrays, np.broadcast_to(by_value, arrays["d"].shape), f"random, {kind}")


def _spread(op: Instruction, a: Bits, b: Bits, random: np.random.Generator) -> dict[str, Bits]:
    """Whole rows with these stored products, in any columns. b is anything elsewhere."""
    assert op.sparsity
    choices = np.array([one for one in op.sparsity.choices if len(set(one)) == len(one)])
    places = random.choice(choices, (len(a), op.k // op.sparsity.group)).reshape(a.shape)
    columns = columns_at(places, op.sparsity)
    whole_a = np.zeros((len(a), op.k), a.dtype)
    whole_b = random.integers(0, 1 << op.b_format.width, whole_a.shape, b.dtype)
    np.put_along_axis(whole_a, columns, a, 1)
    np.put_along_axis(whole_b, columns, b, 1)
    return {"a": whole_a, "b": whole_b, "selected": columns.astype(np.uint16)}
