"""gemm's shapes, types and scales, against the oracle's chain for each element."""

import math

import ml_dtypes
import numpy as np
import pytest

import mmaspec
from bit_rows import SCALES
from kernel_checks import assert_same_bits
from mmaspec.fast.generated import Generated
from mmaspec.search.sampling import sample
from mmaspec.values.arrays import from_bits

H100 = mmaspec.default_instruction("H100", "f16")


def operands(op, m, n, k, kind="normal"):
    """gemm's arguments, in their own dtypes."""
    length = math.ceil(max(k, 1) / op.k) * op.k
    a, b, _, *scales = sample(op, max(m, n), kind, length=length)
    c = sample(op, m * n, kind, seed=1)[2]
    arrays = {
        "A": from_bits(a[:m, :k], op.a_format),
        "B": from_bits(b[:n, :k].T, op.b_format),
        "C": from_bits(c.reshape(m, n), op.c_format),
    }
    if scales:
        count = math.ceil(k / op.scale_block)
        arrays["scale_a"] = from_bits(scales[0][:m, :count], op.scale_format)
        arrays["scale_b"] = from_bits(scales[1][:n, :count].T, op.scale_format)
    return arrays


def bits(array):
    return array.view(f"u{array.itemsize}")


def assert_oracle_agrees(op, arrays, D):
    """At the corners, and at some other places."""
    A, B, C, *scales = map(bits, arrays.values())
    assert D.shape == C.shape
    places = np.random.default_rng(0).integers(D.shape, size=(8, 2)).tolist()
    for i, j in [(0, 0), (0, -1), (-1, 0), (-1, -1), *places]:
        scaled = dict(zip(SCALES, (scales[0][i], scales[1][:, j]), strict=True)) if scales else {}
        assert bits(D)[i, j] == op.reference(A[i], B[:, j], C[i, j], **scaled), (i, j)


@pytest.mark.parametrize(
    "shape",
    [(1, 1, 1), (1, 1, 700), (3, 5, 17), (33, 65, 300), (200, 3, 70), (1, 700, 50), (600, 530, 20)],
    ids=str,
)
def test_any_shape(shape):
    arrays = operands(H100, *shape)
    assert_oracle_agrees(H100, arrays, mmaspec.gemm(**arrays, arch="H100"))


@pytest.mark.parametrize("kind", ["normal", "edge", "special"])
@pytest.mark.parametrize(
    ("arch", "type"),
    [
        *(("V100", "f16"), ("A100", "tf32"), ("A100", "f64"), ("Ada", "e4m3,e5m2")),
        *(("B200", "mxfp8"), ("B200", "mxfp4"), ("RTX 5090", "nvfp4")),
        *(("MI100", "bf16"), ("MI250X", "f16"), ("MI300X", "fp8"), ("MI300X", "f32")),
    ],
)
def test_each_rule_with_a_ragged_k(arch, type, kind):
    op = mmaspec.default_instruction(arch, type)
    arrays = operands(op, 35, 40, 291, kind)
    assert_oracle_agrees(op, arrays, mmaspec.gemm(**arrays, arch=arch, type=type))


@pytest.mark.parametrize(
    ("arch", "type"), [("RX 7900 XTX", "bf16"), ("R9700", "fp8"), ("MI355X", "mxfp8")]
)
def test_amds_later_rules_with_a_ragged_k(arch, type):
    op = mmaspec.default_instruction(arch, type)
    arrays = operands(op, 3, 5, 261)
    assert_oracle_agrees(op, arrays, mmaspec.gemm(**arrays, arch=arch))


def test_rdna3_feels_the_zeros_that_pad_k():
    """1·1 − 1 beside a zero product gives 2^-23. Later zeros have c's sign, and add nothing."""
    one = np.ones((1, 1), np.float16)
    assert mmaspec.gemm(one, one, -1.0, arch="RDNA3") == 2.0**-23


@pytest.mark.parametrize("type", ["bf16", "e4m3", "mxfp8", "mxfp4", "nvfp4"])
def test_dtypes_choose_the_instruction(type):
    op = mmaspec.default_instruction("B200", type)
    arrays = operands(op, 4, 5, 128)
    assert_oracle_agrees(op, arrays, mmaspec.gemm(**arrays, arch="B200"))


def test_an_instruction_and_an_accumulator_can_be_named():
    op = mmaspec.instruction("H100", "mma.m16n8k32.f16.e4m3.e4m3.f16")
    arrays = operands(op, 9, 9, 256)
    named = mmaspec.gemm(**arrays, arch="H100", instruction=op.name)
    default = mmaspec.gemm(**arrays, arch="H100", accumulator="f16")
    assert_oracle_agrees(op, arrays, named)
    assert_oracle_agrees(
        mmaspec.instruction("H100", "wgmma.m64n8k32.f16.e4m3.e4m3"), arrays, default
    )
    assert named.dtype == default.dtype == np.float16 and (named != default).any()


def test_k_is_padded_with_positive_zeros():
    """-0 + -0 is -0, and the first +0 product ends that."""
    A, B, C = np.full((1, 4), -0.0), np.ones((4, 1)), np.full((1, 1), -0.0)
    assert np.signbit(mmaspec.gemm(A, B, C, arch="A100"))
    assert not np.signbit(mmaspec.gemm(A[:, :3], B[:3], C, arch="A100"))


@pytest.mark.parametrize("options", [{}, {"split_k": 3}, {"promote_every": 16}])
@pytest.mark.parametrize("shape", [(0, 4, 8), (4, 0, 8), (3, 4, 0), (0, 0, 0)], ids=str)
def test_empty_products_give_c(shape, options):
    arrays = operands(H100, *shape)
    assert_same_bits(mmaspec.gemm(**arrays, arch="H100", **options), bits(arrays["C"]))


@pytest.mark.parametrize("batch", [(2, 3), (0, 3), (40, 30)], ids=str)
def test_batches_broadcast(batch):
    random = np.random.default_rng(0)
    A = random.standard_normal((batch[0], 1, 5, 40)).astype(np.float16)
    B = random.standard_normal((batch[1], 40, 7)).astype(np.float16)
    bias = random.standard_normal(7).astype(np.float32)
    D = mmaspec.gemm(A, B, bias, arch="H100")
    assert D.shape == (*batch, 5, 7)
    for i, j in list(np.ndindex(batch))[::-59]:
        assert_oracle_agrees(H100, {"A": A[i, 0], "B": B[j], "C": np.tile(bias, (5, 1))}, D[i, j])


def test_strides_and_byte_order_change_nothing_and_inputs_are_kept():
    A, B, C = operands(H100, 70, 66, 100).values()
    expected = bits(mmaspec.gemm(A.copy(), B.copy(), C.copy(), arch="H100"))
    kept = C.copy()
    for layout in (
        np.asfortranarray,
        lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: x.astype(x.dtype.newbyteorder()),
        lambda x: np.frombuffer(b"." + x.tobytes(), x.dtype, offset=1).reshape(x.shape),
        lambda x: x,
    ):
        assert_same_bits(mmaspec.gemm(layout(A), layout(B), layout(C), arch="H100"), expected)
    assert_same_bits(C, bits(kept))


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *(("f16", np.float16), ("f64", np.float64)),
        *(("bf16", ml_dtypes.bfloat16), ("e4m3", ml_dtypes.float8_e4m3fn)),
    ],
)
def test_the_output_type_rounds_to_nearest_even(name, dtype):
    arrays = operands(H100, 64, 64, 48)
    D = mmaspec.gemm(**arrays, arch="H100", output_type=name)
    assert D.dtype == dtype
    assert_same_bits(D, bits(mmaspec.gemm(**arrays, arch="H100").astype(dtype)))


def test_tensors_in_give_a_tensor_out():
    torch = pytest.importorskip("torch")
    arrays = operands(H100, 40, 40, 40)
    D = mmaspec.gemm(**{name: torch.tensor(x) for name, x in arrays.items()}, arch="H100")
    assert D.dtype == torch.float32
    assert_oracle_agrees(H100, arrays, D.numpy())


@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_one_special_value_sends_only_its_own_results_down_the_slow_path(special, monkeypatch):
    arrays, redone, integers = operands(H100, 256, 256, 1024), [], Generated.redo

    def counted(kernel, D, places, A, *operands, **options):
        redone.append(A.shape[2] * places.size)
        return integers(kernel, D, places, A, *operands, **options)

    monkeypatch.setattr(Generated, "redo", counted)
    arrays["A"][0, 5] = special
    D = mmaspec.gemm(**arrays, arch="H100")
    assert 0 < sum(redone) <= 256 * 1024 // 2
    assert not np.isfinite(D[0]).any() and np.isfinite(D[1:]).all()
    assert_oracle_agrees(H100, arrays, D)
