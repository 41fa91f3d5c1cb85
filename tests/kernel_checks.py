"""Holding each compiled path to the oracle, on inputs that are shown to reach that path."""

from dataclasses import replace
from functools import cache

import numpy as np

import mmaspec
from bit_rows import by_reference, mixed_sample
from mmaspec.conformance.shipped import distinct_instructions, shipped_suite
from mmaspec.fast.paths import paths_of
from mmaspec.fast.vector.kernel import attempt
from mmaspec.formats import E4M3
from mmaspec.values.recode import bits_dtype


def unit(rule, a_format, block_size, **parameters):
    name = " ".join(map(str, [rule, a_format, block_size, *parameters.values()]))
    parameters |= {"name": name, "a_format": a_format, "block_size": block_size}
    return mmaspec.custom_unit(rule, **parameters)


def floored(fraction_bits, sum_bits, normalised_bits, **others):
    widths = {"fraction_bits": fraction_bits, "sum_bits": sum_bits}
    return unit("floored-sum", "f16", 6, **widths, normalised_bits=normalised_bits, **others)


def narrow(a_format, block_size, group_size, group_bits):
    widths = {"fraction_bits": 24, "sum_bits": 30, "normalised_bits": 29, "group_bits": group_bits}
    return unit("narrow-sum", a_format, block_size, **widths, group_size=group_size)


CUSTOM_VECTORISED = [
    unit("aligned-sum", "f16", 8, fraction_bits=26),
    unit("aligned-sum", "bf16", 32, fraction_bits=25, rounding="nearest-even"),
    unit("aligned-sum", "f16", 64, fraction_bits=23, b_format="bf16"),
    unit("aligned-sum", "f16", 5, fraction_bits=26, rounding="nearest-even"),
    unit("aligned-sum", "e3m4", 3, fraction_bits=9, d_format="bf16"),
    unit("aligned-sum", "e5m2", 40, fraction_bits=26, result_bits=10),
    unit("scaled-sum", "e2m3", 4, fraction_bits=20, scale_format="ue8m0", scale_block=2),
    unit("exact-sum", "e4m3", 7),
    unit("pairwise-sum", "e5m2", 8),
    floored(20, 26, 24, lanes=3, c_reach=22),
    unit("complement-sum", "tf32", 8, b_format="e5m2fnuz"),
    unit("round-down-sum", "e5m2", 6, group_size=3, b_format="bf16", d_format="f16"),
    unit("directed-fma-chain", "f32", 1, k=3, rounding="down"),
    narrow("bf16", 30, 10, 20),
]


def paths(op):
    return paths_of(op.arithmetic, op.dense.k)


@cache
def covering_instructions():
    """The built-in arithmetics, but not every pair of narrow formats.

    A family's arithmetics differ only in that pair. Each family has every k, and for each of its
    vector steps every format on each side: with itself if it can, which reaches furthest. Each
    rule also has a mixed pair.
    """
    covered, kept = set(), []
    for op in sorted(distinct_instructions(), key=lambda op: (op.a_format != op.b_format, op.k)):
        a, b, family = op.a_format, op.b_format, op.arithmetic
        if max(a.width, b.width) <= 8:
            family = replace(family, a_format=E4M3, b_format=E4M3)
        steps = tuple(plan.step for plan in paths(op).plans)
        traits = {(family, steps, "a", a), (family, steps, "b", b), (family, op.k)}
        traits.add((family.name, op.d_format, a != b))
        if traits - covered:
            covered |= traits
            kept.append(op)
    return kept


def edge_rows(op, count, seed=0):
    """Seeded edge-biased dot products of one instruction.

    The first has the largest a, b and c: narrow formats raise a doubt only by overflowing.
    """
    rows = mixed_sample(op, count, seed)
    for operand, format in zip(rows, (op.a_format, op.b_format, op.c_format), strict=False):
        operand[0] = format.largest
    return rows


@cache
def edge_cases(op, count=96):
    """Some of those, and the oracle's results."""
    rows = edge_rows(op, count)
    return rows, by_reference(op, *rows)


@cache
def suite_cases(op):
    """The dot products of a conformance suite, and the results that the oracle gave them."""
    vectors = shipped_suite(op).vectors
    padded = [op.operands(x.a, x.b, x.c, x.scale_a, x.scale_b) for x in vectors]
    formats = {"a": op.a_format, "b": op.b_format, "c": op.c_format}
    if op.scale_format:
        formats |= {"scale_a": op.scale_format, "scale_b": op.scale_format}
    rows = [
        np.array([getattr(operands, name) for operands in padded], bits_dtype(format))
        for name, format in formats.items()
    ]
    expected = np.array([vector.d for vector in vectors], bits_dtype(op.d_format))
    assert len(expected) >= 10
    return rows, expected


def as_batch(a, b, c, *scales):
    """Dot products as a batch of 1×1 results."""
    scaled = [scales[0][:, None], scales[1][:, :, None]] if scales else []
    return a[:, None], b[:, :, None], c[:, None, None], *scaled


def as_matrices(a, b, c, *scales):
    """Dot products as the diagonal of one matrix product."""
    scaled = [scales[0][None], scales[1].T[None]] if scales else []
    return a[None], b.T[None], np.repeat(c[None, :, None], len(c), axis=2), *scaled


def assert_same_bits(got, expected):
    np.testing.assert_array_equal(got.view(expected.dtype), expected, strict=True)


def check_plans(op, operands, expected, selected=None):
    """Each vector kernel is right where it is sure.

    Returns how many results each was sure of, and how many it doubted.
    """
    counts = []
    for plan in paths(op).plans:
        D, places = attempt(plan, operands, selected=selected)
        doubts = np.zeros(D.shape, bool)
        doubts.flat[places] = True
        assert_same_bits(D[~doubts], expected[~doubts])
        counts.append((np.count_nonzero(~doubts), np.count_nonzero(doubts)))
    return counts


def check_kernels(op, rows, expected):
    """The generated kernel, and each vector kernel in both layouts. Returns the latter's counts."""
    integers, batch, matrices = paths(op).generated, as_batch(*rows), as_matrices(*rows)
    assert_same_bits(integers(*batch)[:, 0, 0], expected)
    whole = integers(*matrices)
    assert_same_bits(whole[0].diagonal(), expected)
    return check_plans(op, batch, expected[:, None, None]) + check_plans(op, matrices, whole)
