"""Sparse products on each path, against the dense kernel on the values that are selected."""

from functools import cache

import numpy as np
import pytest

import mmaspec
from bit_rows import SCALES, mixed_sample
from kernel_checks import as_batch, assert_same_bits, check_plans, paths
from mmaspec.fast.generated import Generated
from mmaspec.search.sampling import sample
from mmaspec.values.arrays import from_bits

UNITS = {
    f"{arch} {type}": mmaspec.default_instruction(arch, type, sparse=True)
    for arch, types in {
        "A100": "tf32 s8 s4",
        "H100": "bf16",
        "B200": "mxfp8 nvfp4",
        "CDNA3": "f16 fp8 s8",
        "CDNA4": "e4m3",
        "RDNA4": "f16",
    }.items()
    for type in types.split()
}
UNITS["widened"] = next(
    op for op in mmaspec.instructions("H100") if op.sparsity and op.arithmetic.compiled
)
every_unit = pytest.mark.parametrize("op", UNITS.values(), ids=list(UNITS))


@cache
def operands(op, m, n, length):
    """Bits of a whole A, B, C and any scales; and the columns that are selected, at random.

    Half of the rows and columns are edge-biased. The rest are normal, so that no doubt hides them.
    """

    def lines(count, length, seed):
        edges = mixed_sample(op.dense, 128, seed, length=length)
        normal = sample(op.dense, count, seed=seed, length=length)
        for ours, theirs in zip(normal, edges, strict=True):
            ours[1::2] = theirs[: count // 2]
        return normal

    (stored, _, c, *scale_a), (_, b, _, *scale_b) = lines(m, length // 2, 0), lines(n, length, 1)
    group, choices = op.sparsity.group, np.array(op.sparsity.choices)
    picks = np.random.default_rng(0).permutation(m * length // group) % len(choices)
    places = choices[picks.reshape(m, -1)] + np.arange(0, length, group)[:, None]
    selected, A = places.reshape(m, -1).astype(np.int32), np.zeros((m, length), stored.dtype)
    np.put_along_axis(A, selected, stored, 1)
    scales = [scale_a[0], scale_b[1][:, ::2].T] if scale_a else []
    return [A, b.T, np.resize(c, (n, m)).T, *scales], selected


def by_dense_kernel(op, bits, selected):
    """Each result as a dot product of its own."""
    A, B, C, *scales = bits
    row, column = np.indices(C.shape).reshape(2, -1)
    rows = [A[row[:, None], selected[row]], B[selected[row], column[:, None]], C[row, column]]
    rows += [scales[0][row], scales[1].T[column]] if scales else []
    return paths(op).generated(*as_batch(*rows)).reshape(C.shape)


def as_arguments(op, bits):
    formats = op.a_format, op.b_format, op.c_format
    matrices = [from_bits(x, f) if f.integer else x for x, f in zip(bits, formats, strict=False)]
    return matrices, dict(zip(SCALES, bits[3:], strict=False))


def by_gemm(op, bits, selected, **options):
    matrices, scales = as_arguments(op, bits)
    return mmaspec.gemm(*matrices, arch=op, selected=selected, **scales, **options)


@every_unit
@pytest.mark.parametrize(("m", "n", "steps"), [(70, 45, 1), (40, 33, 0), (3, 70, 0), (40, 1, 2)])
def test_each_kernel_with_every_choice_of_indices(op, m, n, steps):
    bits, selected = operands(op, m, n, steps * op.k or 256 + op.k)
    expected, (A, B, C, *scales) = by_dense_kernel(op, bits, selected), bits
    for i in range(min(m, n, 4)):
        own = [scales[0][i].tolist(), scales[1][:, i].tolist()] if scales else []
        options = dict(zip(SCALES, own, strict=False), selected=selected[i].tolist())
        assert op.reference(A[i].tolist(), B[:, i].tolist(), C[i, i], **options) == expected[i, i]
    batch = [x[None] for x in (np.take_along_axis(A, selected, 1), *bits[1:])]
    assert_same_bits(paths(op).generated(*batch, selected=selected[None])[0], expected)
    counts = check_plans(op, batch, expected[None], selected[None])
    assert counts and all(sure >= m * n // 5 for sure, _ in counts)
    assert_same_bits(by_gemm(op, bits, selected), expected)


@every_unit
@pytest.mark.parametrize("missing", [1, 8, 11])
def test_a_ragged_k_is_padded_with_zeros(op, missing):
    (A, B, *others), selected = operands(op, 40, 33, 256 + op.k)
    length, whole = A.shape[1] - missing, [A.copy(), B.copy(), *others]
    whole[0][:, length:] = whole[1][length:] = 0
    reached = selected[:, : (length + -length % op.sparsity.group) // 2]
    D = by_gemm(op, [A[:, :length], B[:length], *others], reached)
    assert_same_bits(D, by_dense_kernel(op, whole, selected))


@every_unit
def test_batches_broadcast_in_a_product_and_in_a_call(op):
    bits, selected = operands(op, 40, 33, 256 + op.k)
    stacked = [np.stack([x, x[::-1]]) if at in (0, 2, 3) else x for at, x in enumerate(bits)]
    expected = by_dense_kernel(op, bits, selected)
    D = by_gemm(op, stacked, np.stack([selected, selected[::-1]]), threads=2)
    assert_same_bits(D, np.stack([expected, expected[::-1]]))

    bits, selected = operands(op, 2 * op.m, op.n, op.k)
    tiles = [x.reshape(2, op.m, -1) if at in (0, 2, 3) else x for at, x in enumerate(bits)]
    matrices, scales = as_arguments(op, tiles)
    D = op(*matrices, selected=selected.reshape(2, op.m, -1), **scales)
    assert_same_bits(D.reshape(-1, op.n), by_dense_kernel(op, bits, selected))


@pytest.mark.parametrize("name", ["H100 bf16", "B200 mxfp8", "CDNA3 s8"])
def test_split_k_adds_the_slices_results(name):
    op = UNITS[name]
    (A, B, C, *scales), selected = bits = operands(op, 40, 33, 256 + op.k)
    slices = []
    for first, stop, c in (0, op.k, C), (op.k, 256 + op.k, 0 * C):
        blocks = scales and slice(first // op.scale_block, stop // op.scale_block)
        own = [A, B, c, *([scales[0][:, blocks], scales[1][blocks]] if scales else [])]
        d = by_dense_kernel(op, own, selected[:, first // 2 : stop // 2])
        slices.append(from_bits(d, op.d_format))
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(by_gemm(op, *bits, split_k=[op.k, 256]), np.add(*slices))


@pytest.mark.parametrize("name", ["H100 bf16", "CDNA3 f16", "RDNA4 f16"])
def test_a_nan_reaches_only_the_rows_that_select_it(name):
    op = UNITS[name]
    A, B = np.zeros((64, 64)), np.ones((64, 64))
    A[::2, 0::4] = A[::2, 1::4] = A[1::2, 2::4] = A[1::2, 3::4] = 0.5
    clean = mmaspec.gemm(A, B, arch=op)
    B[4, :40] = np.nan
    D = mmaspec.gemm(A, B, arch=op)
    assert (clean == 16).all() and np.isnan(D[::2, :40]).all()
    assert (D[1::2] == 16).all() and (D[:, 40:] == 16).all()


def test_the_oracle_selects_where_no_kernel_fits(monkeypatch):
    op = UNITS["CDNA3 f16"]
    bits, selected = operands(op, 6, 7, op.k)
    expected = by_dense_kernel(op, bits, selected)
    monkeypatch.setattr(Generated, "fits", property(lambda _: False))
    monkeypatch.setattr(Generated, "_run", property(lambda _: pytest.fail("a kernel ran")))
    assert_same_bits(by_gemm(op, bits, selected), expected)
