"""mmaspec_gpu.kernel, on the stand-in."""

import subprocess
import sys

import numpy as np
import pytest

import mmaspec
import mmaspec_gpu
from gpu_checks.stand_in import StandIn
from mmaspec import InputError, InputTypeError, instruction
from mmaspec.search.sampling import sample
from mmaspec_gpu import DeviceError, kernel, runner

MMA = instruction("H100", "mma.m16n8k16.f32.f16.f16.f32")


def same_bits(x, y):
    return (x.dtype, x.shape, x.tobytes()) == (y.dtype, y.shape, y.tobytes())


def codes(seed, format, *shape):
    unsigned = f"u{format.storage_bits // 8}"
    return np.random.default_rng(seed).integers(2**format.width, size=shape, dtype=unsigned)


@pytest.mark.parametrize(
    "arch, name",
    [
        ("V100", "mma.m8n8k4.f32.f16.f16.f16"),
        ("H100", "wgmma.m64n8k8.f32.tf32.tf32"),
        ("B200", "tcgen05.mma.m128n8k32.kind::mxf8f6f4.block32.f32.e3m2.e2m1.ue8m0"),
        ("B300", "tcgen05.mma.cta_group::2.m128n16k32.kind::mxf8f6f4.f32.e3m2.e2m1.ue8m0"),
        ("RTX 5090", "mma.m16n8k64.kind::mxf4nvf4.scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3"),
        ("MI300X", "v_mfma_f64_4x4x4_4b_f64"),
    ],
)
def test_a_kernel_is_called_like_its_instruction_on_any_bits(plug_in, arch, name):
    plug_in(StandIn(arch))
    op = instruction(arch, name)
    on_gpu = kernel(op)
    A, B = codes(1, op.a_format, 3, 1, op.m, op.k), codes(2, op.b_format, op.k, op.n)
    C, scales = codes(3, op.c_format, 2, op.m, op.n), {}
    if format := op.scale_format:
        count = op.k // op.scale_block
        scales = {
            "scale_a": codes(4, format, op.m, count),
            "scale_b": codes(5, format, count, op.n),
        }
    D = on_gpu(A, B, C, **scales)
    assert D.shape == (3, 2, op.m, op.n) and same_bits(D[2, 1], op(A[2, 0], B, C[1], **scales))

    a, b, c, *rest = sample(op, 21, "special")
    scales = dict(zip(scales, rest, strict=True))
    assert same_bits(on_gpu.dot(a, b, c, **scales), op.dot(a, b, c, **scales))
    assert (on_gpu.m, on_gpu.n, on_gpu.k, on_gpu.instruction) == (op.m, op.n, op.k, op)


@pytest.mark.parametrize(
    "arch, name",
    [
        ("H100", "mma.sp.m16n8k64.s32.s4.u4.s32"),
        ("B200", "tcgen05.mma.sp.m128n8k128.kind::mxf4nvf4.block16.f32.e2m1.e2m1.ue4m3"),
    ],
)
def test_a_sparse_kernel_takes_a_whole_and_may_take_its_selection(plug_in, arch, name):
    plug_in(StandIn(arch))
    op = instruction(arch, name)
    on_gpu, random = kernel(op), np.random.default_rng(0)
    shapes = (2, op.m, op.k), (op.k, op.n), (op.m, op.n)
    A, B, C = (random.integers(3, size=shape).astype(float) for shape in shapes)
    A[..., np.arange(op.k) // 2 % 2 == 0] = 0
    scales = {}
    if op.scale_format:
        scales = {"scale_a": np.full((op.m, 4), 2.0), "scale_b": np.ones((4, op.n))}
    expected = A @ B * (2 if scales else 1) + C
    selected = np.flatnonzero(np.arange(op.k) // 2 % 2)
    for options in (scales, scales | {"selected": selected}):
        assert (on_gpu(A, B, C, **options) == expected).all()
    rows = {name: scale.max() + np.zeros(4) for name, scale in scales.items()}
    assert (on_gpu.dot(A[1], B[:, 0], C[:, 0], **rows) == expected[1, :, 0]).all()
    with pytest.raises(InputError, match=r"A\[0, 0, 0:8\] is not 4:8"):
        on_gpu(A + 1, B, C, **scales)
    with pytest.raises(InputError, match="is not zero, but selected"):
        on_gpu(A, B, C, **scales, selected=selected - 2)


def test_empty_single_and_long_batches(plug_in, monkeypatch):
    plug_in(StandIn("Hopper"))
    on_gpu = kernel(MMA)
    monkeypatch.setattr(runner, "_LAUNCH_BYTES", 4096)
    a, b, c = sample(MMA, 100)
    for part in (slice(0), 0, slice(None)):
        assert same_bits(on_gpu.dot(a[part], b[part], c[part]), MMA.dot(a[part], b[part], c[part]))
    assert on_gpu(np.zeros((0, 16, 16)), np.zeros((16, 8)), np.zeros((16, 8))).shape == (0, 16, 8)


def test_torch_in_gives_torch_out(plug_in):
    torch = pytest.importorskip("torch")
    plug_in(StandIn("Hopper"))
    A, B = torch.full((16, 16), 1.5, dtype=torch.half), torch.ones(16, 8, dtype=torch.half)
    assert torch.equal(kernel(MMA)(A, B, torch.ones(16, 8)), torch.full((16, 8), 25.0))


@pytest.mark.parametrize(
    "arch, make, suffix",
    [
        ("Hopper", "WGMMA", "m64n8k16.f32.f16.f16"),
        ("Volta", "MMA", "m8n8k4.f32.f16.f16.f16"),
        (
            "RTX Blackwell",
            "MMABlockScale",
            "m16n8k64.kind::mxf4nvf4.block16.f32.e2m1.e2m1.f32.ue4m3",
        ),
    ],
)
def test_an_mmasim_style_object_takes_larger_matrices_on_the_device(plug_in, arch, make, suffix):
    device = StandIn(arch)
    plug_in(device)
    model = getattr(mmaspec.nv_ptx, make)(arch, suffix)
    op, on_gpu = model.instruction, kernel(model)
    m, n, k = op.m + 3, 2 * op.n + 1, 2 * op.k
    a, b, c, *scales = sample(op, m * n, length=k)
    if scales:
        a, b = (x[:, ::2] | x[:, 1::2] << 4 for x in (a, b))
    matrices = (
        a[:m],
        b[:n].T,
        c.reshape(m, n),
        *([scales[0][:m], scales[1][:n].T] if scales else []),
    )
    assert type(on_gpu) is type(model) and same_bits(on_gpu(*matrices), model(*matrices))
    assert same_bits(on_gpu.dpa(a, b, c, *scales), model.dpa(a, b, c, *scales))

    device.kernels = [(body, "error") for body, _ in device.kernels]
    with pytest.raises(DeviceError):
        on_gpu(*matrices)


def test_operands_are_checked_as_the_instruction_checks_them(plug_in):
    plug_in(StandIn("Hopper"))
    on_gpu, zeros = kernel(MMA), np.zeros((16, 8))
    with pytest.raises(InputError, match=r"A must have shape \(..., 16, 16\)"):
        on_gpu(zeros, zeros, zeros)
    with pytest.raises(InputError, match="not exactly representable"):
        on_gpu.dot([0.1] * 16, [1.0] * 16, 0.0)


@pytest.mark.parametrize(
    "argument, error, message",
    [
        ("mma.m16n8k16.f32.f16.f16.f32", InputTypeError, "takes an Instruction"),
        (instruction("A100", MMA.name), InputError, r"this GPU is Hopper \(sm_90\), not Ampere"),
        (
            mmaspec.custom_unit(a_format="f16", k=4, block_size=4, fraction_bits=20),
            InputError,
            "no kernel",
        ),
    ],
)
def test_what_has_no_kernel_here_is_refused(plug_in, argument, error, message):
    plug_in(StandIn("Hopper"))
    with pytest.raises(error, match=message):
        kernel(argument)


def test_a_kernel_that_fails_the_layout_test_is_never_handed_out(plug_in):
    plug_in(StandIn("Hopper", fault="swapped-rows"))
    with pytest.raises(DeviceError, match="layout test failed"):
        kernel(MMA)


def test_the_public_names_need_no_solver_torch_or_bindings():
    assert mmaspec_gpu.__all__ == ["DeviceError", "Kernel", "gemm", "kernel"]
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['z3', 'torch', 'cuda', 'hip']))\n"
        "import mmaspec, mmaspec_gpu, mmaspec_cli.commands.check\n"
        "mmaspec_gpu.kernel(mmaspec.default_instruction('H100', 'f16'))"
    )
    failure = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "DeviceError: no GPU could be opened" in failure
    assert "pip install '.[cuda]'" in failure and "pip install '.[hip]'" in failure
