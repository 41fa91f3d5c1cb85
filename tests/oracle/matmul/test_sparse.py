"""Sparse products, against NumPy's integer arithmetic and the oracle's chain for each element."""

import numpy as np
import pytest

import mmaspec

pytestmark = pytest.mark.filterwarnings("error")


def patterned(values, sparsity):
    """Random runs of each group are kept: half of them, or now and then fewer."""
    random, (*rows, length) = np.random.default_rng(1), values.shape
    runs = sparsity.group // sparsity.run
    places = random.random((*rows, -(-length // sparsity.group), runs)).argsort(-1)
    kept = ((places < runs // 2) & (random.random(places.shape) < 0.9)).repeat(sparsity.run, -1)
    return np.where(kept.reshape(*rows, kept.shape[-2] * sparsity.group)[..., :length], values, 0)


def reals(op, k):
    random = np.random.default_rng(k)
    A, B = (random.normal(size=x) * 4.0 ** random.integers(-2, 3, x) for x in [(3, k), (k, 4)])
    return patterned(A, op.sparsity), B, random.standard_normal((3, 4), np.float32)


def bits(array):
    return array.view(f"u{array.itemsize}")


def by_reference(op, A, B, C, scale_a=None, scale_b=None, selected=None):
    D = np.empty(C.shape, np.uint32)
    for i, j in np.ndindex(C.shape):
        more = {"selected": None if selected is None else selected[i]}
        if op.scale_format:
            more |= {"scale_a": bits(scale_a)[i], "scale_b": bits(scale_b)[:, j]}
        D[i, j] = op.reference(bits(A)[i], bits(B)[:, j], bits(C)[i, j], **more)
    return D.view(np.float32)


def assert_same(D, expected):
    np.testing.assert_array_equal(bits(D), bits(expected), strict=True)


@pytest.mark.parametrize("k", [0, 1, 6, 531])
@pytest.mark.parametrize(("arch", "type", "half"), [("MI300X", "s8", 128), ("A100", "s4", 8)])
def test_integers_equal_the_dense_product(arch, type, half, k):
    op, random = mmaspec.default_instruction(arch, type, sparse=True), np.random.default_rng(k)
    A = patterned(random.integers(-half, half, (2, 1, 5, k)), op.sparsity)
    B, C = random.integers(-half, half, (3, k, 7)), np.arange(7)
    for order in {}, {"split_k": 3, "add_c": "last"}:
        D = mmaspec.gemm(A, B, C, arch=arch, type=type, sparse=True, **order)
        np.testing.assert_array_equal(D, (A @ B + C).astype(np.int32), strict=True)


@pytest.mark.parametrize("k", [3, 301])
@pytest.mark.parametrize(("arch", "type"), [("A100", "f16"), ("A100", "tf32"), ("R9700", "e4m3")])
def test_floats_with_a_k_that_ends_within_a_group(arch, type, k):
    op = mmaspec.default_instruction(arch, type, sparse=True)
    A, B, C = reals(op, k)
    A, B = mmaspec.round_to(A, type), mmaspec.round_to(B, type)
    D = mmaspec.gemm(A, B, C, arch=arch, type=type, sparse=True)
    assert_same(D, by_reference(op, A, B, C))
    assert k == 3 or (mmaspec.gemm(A, B, C, arch=arch, type=type) != D).any()


def test_orders_count_all_of_as_columns():
    op = mmaspec.default_instruction("A100", "f16", sparse=True)
    A, B, C = (x.astype(dtype) for x, dtype in zip(reals(op, 150), "eef", strict=True))
    first, second = (by_reference(op, A[:, k], B[k], 0 * C) for k in np.s_[:96, 96:])
    assert_same(mmaspec.gemm(A, B, C, arch=op, split_k=2, add_c="last"), first + second + C)
    assert_same(mmaspec.gemm(A, B, C, arch=op, promote_every=96), C + first + second)


def test_selected_decides_which_elements_of_b_are_read():
    A = np.float16([[0, 0, 0, 2, 0, 3]] * 2)
    B = np.float16([[1, np.nan, 1, 5, 1, 7]]).T
    assert mmaspec.gemm(A, B, arch="A100", sparse=True).tolist() == [[31], [31]]
    D = mmaspec.gemm(A, B, arch="A100", selected=[[2, 3, 5, 7], [1, 3, 4, 5]])
    assert D[0] == 31 and np.isnan(D[1])
    batch = mmaspec.gemm(np.stack([A, 2 * A]), B, arch="A100", selected=[2, 3, 4, 5])
    assert batch.ravel().tolist() == [31, 31, 62, 62]


@pytest.mark.parametrize(("type", "block"), [("mxfp8", 64), ("nvfp4", 32)])
def test_a_scale_serves_twice_as_many_columns(type, block):
    op = mmaspec.default_instruction("B200", type, sparse=True)
    x, w, C = reals(op, 267)
    A, scale_a = mmaspec.quantise(x, type, sparse=True)
    B, scale_b = mmaspec.quantise(w, type, axis=0, sparse=True)
    assert scale_a.shape == (3, -(-267 // block))
    scales = {"scale_a": scale_a, "scale_b": scale_b}
    D = mmaspec.gemm(A, B, C, arch="B200", sparse=True, **scales)
    assert_same(D, by_reference(op, A, B, C, **scales))
    a = A.astype(float) * scale_a.astype(float).repeat(block, 1)[:, :267]
    assert (mmaspec.dequantise(A, scale_a, type, sparse=True) == a).all()
    b = mmaspec.dequantise(B, scale_b, type, axis=0, sparse=True)
    np.testing.assert_allclose(D, a @ b + C, rtol=1e-4)


def test_tensors_in_give_a_tensor_out():
    torch = pytest.importorskip("torch")
    A, B = torch.tensor([[0, 2, 0, -3]], dtype=torch.int8), torch.arange(4).char()[:, None]
    D = mmaspec.gemm(A, B, arch="MI300X", selected=torch.tensor([[3, 1]]))
    assert (D.dtype, D.item()) == (torch.int32, -7)
