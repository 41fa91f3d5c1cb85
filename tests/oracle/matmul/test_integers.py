"""Integer products, against NumPy's integer arithmetic."""

import ml_dtypes
import numpy as np
import pytest

import mmaspec

pytestmark = pytest.mark.filterwarnings("error")

LEAST, MOST = -(2**31), 2**31 - 1
RANGES = {"s8": (-128, 128), "u8": (0, 256), "s4": (-8, 8), "u4": (0, 16), "b1": (0, 2)}


def operands(a, b, k, batch=()):
    """As int64. C lies so near the ends of s32 that many sums leave it."""
    random = np.random.default_rng(k)
    A, B = random.integers(*RANGES[a], (*batch, 5, k)), random.integers(*RANGES[b], (k, 7))
    return A, B, random.choice([LEAST + 9, -3, MOST - 9], (5, 7))


def wrapped(values):
    return (values - LEAST) % 2**32 + LEAST


def clamped(A, B, C, every):
    for start in range(0, len(B), every):
        C = np.clip(C + A[:, start : start + every] @ B[start : start + every], LEAST, MOST)
    return C


def assert_equal(D, expected):
    np.testing.assert_array_equal(D, expected.astype(np.int32), strict=True)


@pytest.mark.parametrize("k", [0, 1, 300])
@pytest.mark.parametrize(
    ("arch", "a", "b"),
    [("A100", "s8", "s8"), ("RDNA3", "u8", "s8"), ("T4", "s4", "u4"), ("H100", "b1", "b1")],
)
def test_sums_are_exact_and_wrap(arch, a, b, k):
    A, B, C = operands(a, b, k, batch=(2, 3))
    assert k < 300 or (A @ B + C > MOST).any()
    assert_equal(mmaspec.gemm(A, B, C, arch=arch, type=f"{a},{b}"), wrapped(A @ B + C))


@pytest.mark.parametrize(
    "order",
    [
        {"add_c": "last"},
        {"split_k": 4, "partial_order": "pairwise"},
        {"split_k": [64, 236], "add_c": "last", "partial_type": "s32", "output_type": "int32"},
    ],
)
def test_no_order_changes_a_sum_that_wraps(order):
    A, B, C = operands("s8", "s8", 300)
    assert_equal(mmaspec.gemm(A, B, C, arch="A100", type="int8", **order), wrapped(A @ B + C))


@pytest.mark.parametrize(
    ("arch", "name", "every"),
    [
        ("RDNA3", "v_wmma_i32_16x16x16_iu8 neg_lo:[1,1,0] clamp", 2),
        ("A100", "mma.m16n8k32.satfinite.s32.s8.s8.s32", 32),
    ],
)
def test_saturation_is_within_a_chain_and_the_sums_outside_wrap(arch, name, every):
    (A, B, C), op = operands("s8", "s8", 300), mmaspec.instruction(arch, name)
    D = mmaspec.gemm(A, B, C, arch=op)
    assert_equal(D, clamped(A, B, C, every))
    assert (np.clip(A @ B + C, LEAST, MOST) != D).any()
    assert D[1, 2] % np.int64(2**32) == op.reference(A[1] % 256, B[:, 2] % 256, C[1, 2] % 2**32)
    assert_equal(mmaspec.gemm(A, B, C, arch=op, add_c="last"), wrapped(A @ B + C))
    halves = clamped(A[:, :160], B[:160], C, every) + A[:, 160:] @ B[160:]
    assert_equal(mmaspec.gemm(A, B, C, arch=op, split_k=2), wrapped(halves))


@pytest.mark.parametrize(
    ("a", "b", "dtypes"),
    [
        ("s8", "s8", (np.int8, np.int8)),
        ("u8", "s8", (np.uint8, np.int8)),
        ("s4", "u4", (ml_dtypes.int4, ml_dtypes.uint4)),
        ("b1", "b1", (bool, bool)),
    ],
)
def test_dtypes_choose_the_instruction(a, b, dtypes):
    A, B, _ = operands(a, b, 70)
    assert_equal(mmaspec.gemm(A.astype(dtypes[0]), B.astype(dtypes[1]), arch="A100"), A @ B)


def test_xor_counts_no_padding():
    A, B, _ = operands("b1", "b1", 131)
    D = mmaspec.gemm(A == 1, B == 1, arch="T4", instruction="mma.m8n8k128.s32.b1.b1.s32.xor.popc")
    assert_equal(D, (A[:, :, None] != B).sum(1))


def test_tensors_in_give_an_int32_tensor_out():
    torch = pytest.importorskip("torch")
    A, B, C = operands("u8", "s8", 70)
    D = mmaspec.gemm(*map(torch.tensor, (A.astype("u1"), B.astype("i1"), C)), arch="R9700")
    assert_equal(D.numpy(), wrapped(A @ B + C))


def test_a_beta_of_zero_leaves_c_out():
    a, b = np.int8([[2, 3]]), np.int8([[4], [5]])
    assert mmaspec.gemm(a, b, 100, arch="A100", beta=0, bias=1).item() == 24
    with pytest.raises(mmaspec.InputError, match="beta is 0 or 1"):
        mmaspec.gemm(a, b, 100, arch="A100", beta=2)
