"""Whole products that other people ran on real GPUs."""

import numpy as np
import pytest

import mmaspec
from shared_data import SHARED, needs_shared


def fttn_shortfall(arch, side=1):
    """2^20 − a·b for the product of Li et al., FTTN (arXiv 2403.00232)."""
    a = np.float16([1024, *[0.25, 0.125] * 4096][:8192])
    b = np.float16([1024, *[-0.125] * 8191])
    D = mmaspec.gemm(np.tile(a, (side, 1)), np.tile(b[:, None], side), arch=arch)
    return set((2.0**20 - D).flat)


@pytest.mark.parametrize("side", [1, 40])
@pytest.mark.parametrize(
    ("arch", "published"), [("V100", 0), ("A100", 0), ("H100", 191.875), ("MI100", 255.875)]
)
def test_fttn(arch, published, side):
    assert fttn_shortfall(arch, side) == {published}


def test_fttn_on_mi250x_is_open():
    """The paper reports 0. If the model comes to agree, the guide's open question must go."""
    assert fttn_shortfall("MI250X") != {0}


def test_mi250x_flushes_subnormal_f16_operands():
    """github.com/pytorch/pytorch/issues/182952: ones times 2^-15, at 64³."""
    ones, tiny = np.ones((64, 64), np.float16), np.full((64, 64), 2.0**-15, np.float16)
    assert not mmaspec.gemm(ones, tiny, arch="MI250X").any()
    assert not mmaspec.gemm(tiny, ones, arch="MI250X").any()
    assert (mmaspec.gemm(ones, 2 * tiny, arch="MI250X") == 64 * 2.0**-14).all()
    assert (mmaspec.gemm(ones, tiny, arch="A100") == 64 * 2.0**-15).all()


def test_a_sum_of_exactly_two_to_the_31_units_keeps_its_sign():
    """16 · 1.984375² + 0.99609375 is 64 exactly, which is 2**31 of Hopper's last kept bit."""
    A = np.full((64, 16), 1.984375, np.float16)
    assert (mmaspec.gemm(A, A.T, 0.99609375, arch="H100") == 64).all()
    assert (mmaspec.gemm(-A, A.T, -0.99609375, arch="H100") == -64).all()


@needs_shared
def test_two_slices_with_a_serial_merge_give_a_v100s_torch_matmul():
    """The 36 values of github.com/triton-lang/triton/issues/3805."""
    with np.load(SHARED / "cases" / "v100_cublas_f16.npz") as case:
        A, B, D = case["A"], case["B"], case["D"]
    order = mmaspec.Order.split(2, merge="serial")
    assert (mmaspec.gemm(A, B, arch="V100", order=order, output_type="f16") == D).sum() == 36
    assert (mmaspec.gemm(A, B, arch="V100", split_k=2, output_type="f16") != D).any()
