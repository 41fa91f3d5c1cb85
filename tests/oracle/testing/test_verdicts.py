"""What `assert_close` catches, and what it then says."""

import ml_dtypes
import numpy as np
import pytest

import mmaspec
from mmaspec.testing import assert_close, check_close, exact_inputs
from mmaspec.units.catalog import established_names

RNG = np.random.default_rng(0)
A, B = (RNG.normal(size=shape).astype(np.float16) for shape in ((32, 4096), (4096, 32)))
C = RNG.normal(size=(32, 32)).astype(np.float32)
EXACT = A.astype(float) @ B.astype(float)


def kernel(A=A, B=B, C=None, **options):
    return mmaspec.gemm(A, B, C, **{"arch": "H100", "output_type": "f16"} | options)


def without(start, stop):
    return (EXACT - A[:, start:stop].astype(float) @ B[start:stop].astype(float)).astype("f2")


def report(D, A=A, B=B, C=None, **options):
    with pytest.raises(AssertionError) as failure:
        assert_close(D, A, B, C, **{"arch": "H100"} | options)
    return str(failure.value)


@pytest.mark.parametrize("arch", established_names())
def test_a_lost_k_a_lost_tile_and_an_f16_accumulator_fail_everywhere(arch):
    assert_close(EXACT.astype("f2"), A, B, arch=arch)
    assert "k = 777 is left out" in report(without(777, 778), arch=arch)
    assert "k = 64 to 95 are left out" in report(without(64, 96), arch=arch)
    assert "accumulator='f16'" in report(kernel(accumulator="f16"), arch=arch)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (lambda: without(4083, 4096), "k = 4083 to 4095 are left out"),
        (lambda: (2 * EXACT - without(16, 32)).astype("f2"), "k = 16 to 31 are added twice"),
        (lambda: kernel(B=B.reshape(32, -1).T), "B is transposed"),
        (lambda: kernel(B=B.T.reshape(-1, 32)), "B is stored as (N, K)"),
        (lambda: kernel(A=A.reshape(-1, 32).T), "A is transposed"),
        (lambda: kernel().T, "D is transposed"),
        (lambda: kernel(alpha=0.5), "0.5 times"),
        (lambda: kernel(output_type="bf16").astype("f4"), "output_type='bf16'"),
        (lambda: (EXACT.astype("f4").view("u4") >> 16).astype("u2").view("bfloat16"), "truncates"),
        (lambda: np.triu(kernel()), "all 0"),
        (lambda: np.full((32, 32), np.nan, "f2"), "not finite"),
    ],
)
def test_a_cause_is_named(wrong, cause):
    assert cause in report(wrong())


def test_a_missing_c_is_named_and_noise_is_not():
    assert "C is left out" in report(kernel(), C=C)
    assert check_close(EXACT.astype("f4") + 10 * C, A, B, arch="H100").causes == ()
    assert "merge" not in report((EXACT + 3 * C).astype("bfloat16"))


def test_a_failure_is_placed():
    D = np.stack([kernel()] * 3)
    D[1, 16:, :16] += 8
    verdict = check_close(D, np.stack([A] * 3), B, arch="H100")
    assert not verdict
    assert verdict.outside.sum() == verdict.outside[1, 16:, :16].sum() == 256
    lines = str(verdict).splitlines()
    assert lines[0] == "256 of 3,072 results are outside the bound"
    assert lines[2] == (
        "  where: 1 of 3 products, from [1]; rows 16-31; columns 0-15; "
        "1 of 4 tiles of 16×16, at [16, 0]"
    )


def test_a_narrow_merge_must_be_declared_and_the_advice_works():
    D = kernel(order="cublas-serial,slices=4", output_type="bf16")
    advice = report(D).split("a narrow merge would explain it")[1]
    assert_close(D, A, B, arch="H100", order=advice.split("'")[1])
    assert "left out" in report(without(0, 32), order="cublas-serial,slices=4")


def test_an_order_may_fit_only_a_shallower_instruction():
    a, b = A[:, :64], B[:64]
    D = kernel(
        a, b, instruction="mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32", promote_every=8
    )
    assert_close(D, a, b, arch="H100", order="promote_every=8")


def test_promotion_scales_are_checked():
    a, b = (x[:512, :512].astype(ml_dtypes.float8_e4m3fn) for x in (A, B))
    x, y = np.exp(C[:, :4]), np.exp(C[:4, :1])
    options = {"order": "deepgemm", "promote_scale_a": x, "promote_scale_b": y}
    assert_close(D := kernel(a, b, **options), a, b, arch="H100", **options)
    assert report(D, a, b, **options | {"promote_scale_b": y[::-1]})


def test_tf32_may_be_rounded_or_truncated_but_tf32x3_may_not():
    a, b = C, C.T / 3
    for order in "chain", "operands=tf32-away", "operands=tf32-even":
        D = kernel(a, b, type="tf32", order=order, output_type="f32")
        assert_close(D, a, b, arch="H100", type="tf32")
    assert "narrowed to tf32" in report(D, a, b, order="triton-tf32x3")


@pytest.mark.parametrize(
    ("a", "allowed", "refused"),
    [
        ([np.inf, 1], [np.inf, np.nan], [-np.inf, 1]),
        ([np.inf, -np.inf], [np.nan], [0]),
        ([np.nan, 1], [np.nan], [1]),
        ([1, 1], [2], [np.nan, np.inf, 2.002]),
        ([65504, 32], [np.inf], [65504, -np.inf, np.nan]),
    ],
)
def test_special_values(a, allowed, refused):
    D = np.float16([allowed + refused])
    verdict = check_close(D, np.float16([a]), np.ones((2, D.size), "f2"), arch="H100")
    assert verdict.outside.tolist() == [[False] * len(allowed) + [True] * len(refused)]


def test_integers_must_be_exact_and_may_wrap():
    a, b = np.int8([[127, 3], [-128, 5]]), np.int8([[127], [1]])
    c, D = np.int32([[2**31 - 1], [0]]), np.int32([[16131 - 2**31], [-16251]])
    assert_close(D, a, b, c, arch="MI300X")
    assert check_close(D + 1, a, b, c, arch="MI300X").outside.all()
    assert "1 results have no bound" in str(check_close(D, a, b, c, arch="A100"))  # .satfinite


def test_a_pass_says_when_it_means_little():
    a, b = (x.astype(ml_dtypes.float8_e4m3fn) for x in (A, B))
    assert "exact_inputs" in str(check_close(kernel(a, b), a, b, arch="H100"))
    assert "exact_inputs" not in str(check_close(kernel(), A, B, arch="H100"))


@pytest.mark.parametrize("order", [None, "deepgemm", "stream=3,tile=0x0"])
@pytest.mark.parametrize("shape", [(2, 3, 0), (0, 3, 4), (2, 0, 4), (130, 260, 4)])
def test_sizes_at_the_edges(shape, order):
    m, n, k = shape
    a, b, D = np.ones((m, k), "f2"), np.ones((k, n), "f2"), np.full((m, n), k + 1, "f4")
    assert_close(D, a, b, 1.0, arch="H100", order=order)
    assert check_close(D, a, b, arch="H100", order=order).outside.all()


def test_tensors_are_taken():
    torch = pytest.importorskip("torch")
    a, b = (torch.from_numpy(x).bfloat16().requires_grad_() for x in (A, B))
    D = (a.double() @ b.double()).bfloat16()
    assert_close(D, a, b, arch="H100")
    assert "-1 times" in report(-D, a, b)


@pytest.mark.parametrize(
    ("D", "options", "message"),
    [
        (C[:1], {}, r"D has shape \(1, 32\)"),
        (C.view("u4"), {}, "give output_type"),
        (C, {"output_type": "f16"}, "not exactly representable"),
        (C, {"promote_scale_a": C, "promote_scale_b": C}, "need an order that promotes"),
        (C, {"order": "epilogue=first", "alpha": 2}, "has no alpha"),
    ],
)
def test_bad_input_is_an_error_and_no_verdict(D, options, message):
    with pytest.raises(mmaspec.MmaspecError, match=message):
        assert_close(D, A, B, arch="H100", **options)


def test_exact_inputs_need_a_type_that_holds_their_sums():
    with pytest.raises(mmaspec.InputError, match="a type for sums"):
        exact_inputs("2x2x8", narrowest="e2m3")
