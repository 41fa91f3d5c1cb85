"""Torch tensors as operands, and the host's modes that torch can set."""

import numpy as np
import pytest

import mmaspec
from bit_rows import by_reference
from mmaspec.formats import F32
from mmaspec.search.sampling import sample
from mmaspec.values.arrays import to_values

torch = pytest.importorskip("torch")

BF16 = mmaspec.instruction("H100", "mma.m16n8k16.f32.bf16.bf16.f32")


def whole_numbers(*shape):
    return torch.randint(-3, 4, shape, generator=torch.Generator().manual_seed(0)).double()


@pytest.mark.parametrize(
    ("arch", "dtype"),
    [
        *(
            ("H100", dtype)
            for dtype in ["float64", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"]
        ),
        *(("MI300X", dtype) for dtype in ["float32", "float8_e4m3fnuz", "float8_e5m2fnuz"]),
    ],
)
def test_torch_in_gives_torch_out(arch, dtype):
    op, dtype = mmaspec.default_instruction(arch, dtype), getattr(torch, dtype)
    A, B, C = whole_numbers(op.m, op.k), whole_numbers(op.n, op.k).T, whole_numbers(op.m, op.n)
    D = op(A.to(dtype), B.to(dtype), C.requires_grad_())
    assert D.dtype == (torch.float64 if dtype == torch.float64 else torch.float32)
    assert torch.equal(D.double(), A @ B + C)


def test_views_and_bit_patterns_are_taken_as_they_are():
    twos = torch.full((1,), 2.0, dtype=torch.bfloat16).expand(16)
    minus_three = torch.complex(torch.zeros(16), torch.full((16,), 3.0)).conj().imag
    assert BF16.dot(twos, minus_three, 0) == -96
    assert BF16.dot(twos.view(torch.uint16), np.ones(16), torch.tensor(1.0)) == 33


def test_packed_fp4_is_unpacked_along_k():
    op = mmaspec.default_instruction("RTX 5090", "mxfp4")
    A = torch.full((16, 32), 0x42, dtype=torch.uint8).view(torch.float4_e2m1fn_x2)  # 1, 2, ...
    B = torch.full((32, 8), 0x67, dtype=torch.uint8).view(torch.float4_e2m1fn_x2)  # 6, 4, ...
    scales = torch.ones(16, 2).to(torch.float8_e8m0fnu)
    D = op(A, B, torch.zeros(16, 8), scale_a=scales, scale_b=scales[:8].T)
    assert torch.equal(D, torch.full((16, 8), 32 * 14.0))


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.ones(16).to_sparse(),
        lambda: torch.ones(16, device="meta"),
        lambda: torch.ones(16, dtype=torch.complex64),
        lambda: torch.ones(16, dtype=torch.int64),
        lambda: [torch.ones(16, dtype=torch.bfloat16)],
    ],
    ids=["sparse", "meta", "complex", "integers", "list"],
)
def test_other_tensors_are_refused(make):
    with pytest.raises(mmaspec.InputTypeError, match=r"^a "):
        BF16.dot(make(), torch.ones(16), 0)


def test_round_to_returns_a_tensor():
    values = torch.linspace(-400, 400, 999)
    assert torch.equal(mmaspec.round_to(values, "bf16"), values.bfloat16())
    assert mmaspec.round_to(values, "e4m3").dtype == torch.float8_e4m3fn


@pytest.fixture
def odd_host():
    """Sets flush-to-zero, and float64 as torch's default, when it is called."""

    def enter():
        assert torch.set_flush_denormal(True)
        torch.set_default_dtype(torch.float64)

    yield enter
    torch.set_flush_denormal(False)
    torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("arch", ["H100", "MI100", "MI300X"])
def test_results_depend_on_neither_flushing_nor_the_default_dtype(arch, odd_host):
    op = mmaspec.default_instruction(arch, "bf16")
    a, b, c = sample(op, 200, "edge")
    expected = by_reference(op, a, b, c)
    assert ((expected & 0x7FFFFFFF) - 1 < 0x7FFFFF).sum() > 20, "subnormal results"
    values = (a.astype(np.uint32) << 16).view(np.float32), b, to_values(c, F32)
    odd_host()
    d = op.dot(*map(torch.from_numpy, values))
    assert d.dtype == torch.float32
    assert op.agrees(d.numpy().view(np.uint32), expected).all()


def test_conversions_do_not_flush(odd_host):
    subnormals = np.array([0x00018000, 0x80007FFF], np.uint32).view(np.float32)
    least_double = np.array(1 << 63 | 1, np.uint64).view(np.float64)
    odd_host()
    assert mmaspec.round_to(subnormals, "bf16").view(np.uint16).tolist() == [0x0002, 0x8000]
    with pytest.raises(mmaspec.InputError, match="not exactly representable"):
        BF16.dot(np.ones(16), np.ones(16), least_double)
    with pytest.raises(mmaspec.InputError, match="has no ue8m0 code"):
        mmaspec.round_to(least_double, "ue8m0")
