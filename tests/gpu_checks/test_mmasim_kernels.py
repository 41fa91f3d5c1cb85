"""The tables that stand in for mmasim_kernels', on the stand-in."""

import importlib
import pkgutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import mmaspec
from gpu_checks.stand_in import ArithmeticOf, StandIn
from mmaspec import InputError
from mmaspec.search.sampling import sample
from mmaspec_gpu import DeviceError, amd, mmasim_style, nv_ptx

TABLES = {
    "MMA": "mma_kernels",
    "MMABlockScale": "mma_block_scale_kernels",
    "WGMMA": "wgmma_kernels",
    "TCGen05MMA": "tcgen05mma_kernels",
    "TCGen05MMABlockScale": "tcgen05mma_block_scale_kernels",
    "MFMA": "mfma_kernels",
}
F16 = "m16n8k8.f32.f16.f16.f32"


@pytest.fixture(autouse=True)
def uncompiled(monkeypatch):
    """Each test starts with no kernel loaded on an earlier test's device."""
    yield
    for table in every_table().values():
        for kernel in table.values():
            kernel._compiled.clear()


def table_of(package, kind, arch):
    module = f"mmaspec_gpu.{package}.{arch.lower().replace(' ', '_')}"
    return getattr(importlib.import_module(module), TABLES[kind])


def every_table():
    modules = [
        importlib.import_module(f"{package.__name__}.{found.name}")
        for package in (nv_ptx, amd)
        for found in pkgutil.iter_modules(package.__path__)
    ]
    return {
        (x, name): vars(x)[name] for x in modules for name in TABLES.values() if name in vars(x)
    }


def test_the_tables_have_mmasims_suffixes_and_no_others():
    names = importlib.import_module("mmasim_bridge").all_names()
    for *where, suffix in names:
        assert suffix in table_of(*where), (where, suffix)
    assert sum(map(len, every_table().values())) == len(names)


@pytest.mark.parametrize(
    "name",
    [
        ("nv_ptx", "MMA", "Volta", "m8n8k4.f32.f16.f16.f16"),
        ("nv_ptx", "MMA", "RTX Blackwell", "m16n8k32.kind::f8f6f4.f32.e2m1.e5m2.f32"),
        ("nv_ptx", "WGMMA", "Hopper", "m64n16k16.f32.f16.f16"),
        (
            "nv_ptx",
            "TCGen05MMABlockScale",
            "Blackwell",
            "m128n8k64.kind::mxf4nvf4.block16.f32.e2m1.e2m1.ue4m3",
        ),
        ("amd", "MFMA", "CDNA3", "f32_4x4x4_16b_f16"),
    ],
    ids=lambda name: name[2],
)
def test_a_kernel_takes_mmasims_tensors_and_gives_the_models_bits(plug_in, name):
    bridge, device = importlib.import_module("mmasim_bridge"), StandIn(name[2])
    plug_in(device)
    kernel, model = table_of(*name[:3])[name[3]], bridge.make(mmaspec, name)
    m, n = kernel.m, kernel.n
    a, b, c, *scales = bridge.as_tensors(
        kernel.instruction, kernel, *sample(model.instruction, m * n)
    )
    matrices = a[:m], b[:n].T, c.reshape(m, n)
    named = {"scale_A": scales[0][:m], "scale_B": scales[1][:n].T} if scales else {}
    for got, expected in (
        (kernel(*matrices, **named), model(*matrices, *named.values())),
        (kernel.dpa(a, b, c, *scales), model.dpa(a, b, c, *scales)),
    ):
        assert got.dtype == kernel.d_type
        np.testing.assert_array_equal(bridge.bits_of(got), bridge.bits_of(expected))
    assert len(device.kernels) == 1


def test_the_result_is_the_devices_and_not_the_models(plug_in):
    plug_in(StandIn("Turing", arithmetic=ArithmeticOf("Hopper")))
    a, b, c = sample(mmaspec.instruction("Turing", f"mma.{F16}"), 200)
    got = table_of("nv_ptx", "MMA", "Turing")[F16].dpa(a, b, c)
    hopper, turing = (mmaspec.nv_ptx.MMA(arch, F16).dpa(a, b, c) for arch in ("H100", "T4"))
    assert got.tobytes() == hopper.tobytes() != turing.tobytes()


def test_a_kernel_is_compiled_for_the_gpu_that_holds_a(monkeypatch):
    monkeypatch.setattr(mmasim_style, "kernel", lambda model, device: lambda *operands: device)
    kernel = table_of("amd", "MFMA", "CDNA1")["f32_4x4x1f32"]
    tensor = SimpleNamespace(is_cuda=True, device=SimpleNamespace(index=3))
    assert [kernel(A, None, None) for A in (tensor, np.zeros((4, 1)), tensor)] == [3, 0, 3]


def test_another_gpu_or_a_faulty_one_is_an_error_at_the_call(plug_in):
    kernel, zeros = table_of("nv_ptx", "MMA", "Turing")[F16], np.zeros((8, 8))
    plug_in(StandIn("Hopper"))
    with pytest.raises(InputError, match=r"this GPU is Hopper \(sm_90\), not Turing"):
        kernel(zeros, zeros, zeros)
    plug_in(StandIn("Turing", fault="swapped-rows"))
    with pytest.raises(DeviceError, match="layout test failed"):
        kernel(zeros, zeros, zeros)


def test_importing_needs_no_gpu_bindings_or_torch():
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['z3', 'torch', 'cuda', 'hip']))\n"
        "from mmaspec_gpu.amd.cdna2 import mfma_kernels as table\n"
        "print(kernel := table['f64_4x4x4f64'], kernel.k)\n"
        "kernel([[1.0]], [[1.0]], [[1.0]])"
    )
    outcome = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert outcome.stdout == "<MFMA('CDNA2', 'f64_4x4x4f64') on a GPU> 4\n"
    assert "DeviceError: no GPU could be opened" in outcome.stderr
