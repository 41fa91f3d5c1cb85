"""Running an instruction on rows of bit patterns, through each of its two public paths."""

import numpy as np

from mmaspec.search.sampling import KINDS, sample
from mmaspec.values.arrays import from_bits

SCALES = ("scale_a", "scale_b")


def by_arrays(op, a, b, c, *scales):
    if op.arithmetic.integer:  # Arrays of integers are values.
        a, b, c = map(from_bits, (a, b, c), (op.a_format, op.b_format, op.c_format))
    result = op.dot(a, b, c, **dict(zip(SCALES, scales, strict=False)))
    return result.view(f"u{result.itemsize}")


def by_reference(op, *operands):
    results = [
        op.reference(a, b, c, **dict(zip(SCALES, scales, strict=False)))
        for a, b, c, *scales in as_rows(operands)
    ]
    return np.array(results, f"u{op.d_format.storage_bits // 8}")


def as_rows(operands):
    return list(zip(*(operand.tolist() for operand in operands), strict=True))


def padded(op, bits, format):
    """Rows of bit patterns, with +0 up to a multiple of the instruction's k."""
    bits = np.asarray(bits, f"u{format.storage_bits // 8}")
    return np.pad(bits, [(0, 0), (0, -bits.shape[1] % op.k)])


def mixed_sample(op, count, seed=0, length=None):
    """Shuffled rows of every kind, half of them edge cases."""
    parts = [
        sample(op, count // (2 if kind == "edge" else 8), kind, seed, length=length)
        for kind in KINDS
    ]
    operands = [np.concatenate(operand) for operand in zip(*parts, strict=True)]
    order = np.random.default_rng(seed).permutation(len(operands[0]))
    return [operand[order] for operand in operands]
