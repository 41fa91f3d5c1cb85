"""The orders along K, against the oracle's chains joined by NumPy's and by exact arithmetic."""

from fractions import Fraction
from functools import cache, reduce
from operator import add

import ml_dtypes
import numpy as np
import pytest

import mmaspec
from fraction_model import rounded
from kernel_checks import assert_same_bits
from mmaspec.formats import F32
from mmaspec.search.sampling import sample

pytestmark = pytest.mark.filterwarnings("error")

OP = mmaspec.default_instruction("H100", "e4m3")
M, N, K = 5, 6, 300
RANDOM = np.random.default_rng(0)
A, B = (mmaspec.round_to(RANDOM.normal(1, 3, shape), "e4m3") for shape in [(M, K), (K, N)])
A[:, ::3] *= ml_dtypes.float8_e4m3fn(2**-6)
C = RANDOM.standard_normal((M, N), np.float32)
SCALES = {
    "promote_scale_a": RANDOM.uniform(0.5, 2, (M, 3)).astype(np.float32),
    "promote_scale_b": RANDOM.uniform(0.5, 2, (3, N)).astype(np.float32),
}


@cache
def chain(start, stop, from_c=False):
    """The oracle's results over a stretch of K."""
    a, b = A.view(np.uint8)[:, start:stop], B.view(np.uint8)[start:stop]
    c = C.view(np.uint32) * from_c
    results = [OP.reference(a[i], b[:, j], c[i, j]) for i, j in np.ndindex(M, N)]
    return np.array(results, np.uint32).view(np.float32).reshape(M, N)


def check(expected, **options):
    """gemm gives these bits, which are not the plain chain's."""
    assert (expected != chain(0, K, True)).any()
    D = mmaspec.gemm(A, B, C, arch="H100", **options)
    assert D.dtype == expected.dtype
    assert_same_bits(D, expected.view(f"u{expected.itemsize}"))


def fma(*matrices):
    exact = [[Fraction(x) for x in matrix.ravel().tolist()] for matrix in matrices]
    results = [float(rounded(x * y + z, F32)) for x, y, z in zip(*exact, strict=True)]
    return np.float32(results).reshape(M, N)


def five_slices(dtype):
    """300 in 5 is 60, which is rounded up to whole instructions."""
    return [chain(start, start + 64, start == 0).astype(dtype) for start in range(0, K, 64)]


def test_the_default_is_one_ascending_chain_from_c():
    assert_same_bits(mmaspec.gemm(A, B, C, arch="H100"), chain(0, K, True).view(np.uint32))


def test_c_last():
    check(chain(0, K) + C, add_c="last")


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16, np.float64])
def test_split_k_keeps_its_partial_sums_in_the_type_given(dtype):
    check(reduce(add, five_slices(dtype)).astype(np.float32), split_k=5, partial_type=dtype)


def test_split_k_adds_its_partial_sums_in_the_order_given():
    p0, p1, p2, p3, p4 = five_slices(np.float16)
    sums = {
        "ascending": p0 + p1 + p2 + p3 + p4,
        "descending": p4 + p3 + p2 + p1 + p0,
        "pairwise": ((p0 + p1) + (p2 + p3)) + p4,
        (2, 4, 0, 3, 1): p2 + p4 + p0 + p3 + p1,
    }
    assert len({expected.tobytes() for expected in sums.values()}) == len(sums)
    for order, expected in sums.items():
        check(expected, split_k=5, partial_type="f16", partial_order=order, output_type="f16")


def test_split_k_by_lengths():
    check(chain(0, 32) + chain(32, 256) + chain(256, K) + C, split_k=[32, 224, 44], add_c="last")


def test_more_slices_than_instructions():
    check(reduce(add, [chain(k, k + 32, k == 0) for k in range(0, K, 32)]), split_k=1000)


def test_promotion():
    partials = [chain(start, start + 128) for start in (0, 128, 256)]
    check(reduce(add, partials, C), promote_every=128)
    check(reduce(add, partials) + C, promote_every=128, add_c="last")


def test_promotion_within_each_slice():
    p0, p1, p2, p3, p4 = (chain(start, start + 64) for start in range(0, K, 64))
    check((C + p0 + p1 + p2) + (p3 + p4), promote_every=64, split_k=2)


@pytest.mark.parametrize("split_k", [1, 2])
def test_scaled_promotion_fused_and_not(split_k):
    steps = [
        (chain(128 * step, 128 * step + 128), np.outer(rows, columns))
        for step, (rows, columns) in enumerate(
            zip(SCALES["promote_scale_a"].T, SCALES["promote_scale_b"], strict=True)
        )
    ]
    results = []
    for how, join in {"fma": fma, "multiply-add": lambda x, y, z: x * y + z}.items():
        two = join(*steps[1], join(*steps[0], C))
        results.append(join(*steps[2], two) if split_k == 1 else two + join(*steps[2], 0 * C))
        check(results[-1], promote_every=128, promote_with=how, split_k=split_k, **SCALES)
    assert (results[0] != results[1]).any()


def test_one_promotion_scale_may_serve_a_block_of_columns_or_all_rows():
    wide = np.tile(B, 50)
    per_tensor, per_block = SCALES["promote_scale_a"][:1], SCALES["promote_scale_b"][:, :3]
    spread = np.repeat(per_tensor, M, axis=0), np.repeat(per_block, 128, axis=1)[:, : 50 * N]
    short, full = (
        mmaspec.gemm(A, wide, arch="H100", promote_every=128, promote_scale_a=a, promote_scale_b=b)
        for a, b in [(per_tensor, per_block), spread]
    )
    assert_same_bits(short, full.view(np.uint32))


def test_an_f16_accumulator_is_promoted_into_f32():
    halves = [np.s_[:160], np.s_[160:]]
    first, second = (mmaspec.gemm(A[:, k], B[k], arch="H100", accumulator="f16") for k in halves)
    check(C + first + second, accumulator="f16", promote_every=160)


@pytest.mark.parametrize("kind", ["normal", "edge", "special"])
def test_large_products_with_block_scales_are_joined_in_the_same_way(kind):
    """Large enough for the vector kernels to do the sums outside the unit too."""
    op = mmaspec.default_instruction("B200", "mxfp8")
    a, b, _, rows, columns = sample(op, 200, kind, length=96)
    scales = np.exp2(np.random.default_rng(1).uniform(-70, 20, (2, 200, 3))).astype(np.float32)

    def gemm(k=np.s_[:], blocks=np.s_[:], **options):
        scaled = {"scale_a": rows[:, blocks], "scale_b": columns.T[blocks]}
        return mmaspec.gemm(a[:, k], b.T[k], arch=op, **scaled, **options)

    partials = [gemm(np.s_[32 * i : 32 * i + 32], np.s_[i : i + 1]) for i in range(3)]
    promoted = {"promote_scale_a": scales[0], "promote_scale_b": scales[1].T}
    with np.errstate(all="ignore"):
        plain = reduce(add, partials)
        scaled = sum(x * np.outer(*scales[:, :, i]) for i, x in enumerate(partials))
    for expected, options in [
        (plain, {"split_k": 3}),
        (plain, {"promote_every": 32}),
        (scaled, {"promote_every": 32, "promote_with": "multiply-add", **promoted}),
    ]:
        usual_nan = np.where(np.isnan(expected), 0x7FC00000, expected.view(np.uint32))
        assert_same_bits(gemm(**options), usual_nan)
