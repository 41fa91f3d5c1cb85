"""The kernels' source, interpreted by the stand-in: addresses, descriptors, fences and waits."""

from math import prod

import numpy as np
import pytest

from gpu_checks.stand_in import uncompiled_runner
from mmaspec import architecture_names, instruction
from mmaspec.units.catalog import representatives
from mmaspec_gpu import DeviceError
from mmaspec_gpu.checks.layout_test import check_layout, integer_operands
from mmaspec_gpu.kernels import has_kernel
from mmaspec_gpu.kernels.program import Schedule
from mmaspec_gpu.layouts import registers, shared_memory
from mmaspec_gpu.layouts.shared_memory import MODES
from mmaspec_gpu.runner import POISON

MMA = instruction("H100", "mma.m16n8k16.f32.f16.f16.f32")
WGMMA = instruction("H100", "wgmma.m64n64k32.f32.e4m3.e4m3")
TCGEN05 = instruction("B200", "tcgen05.mma.ws.m64n64k32.kind::f8f6f4.f32.e4m3.e4m3")
NVFP4 = instruction("B200", "tcgen05.mma.m128n256k64.kind::mxf4nvf4.block16.f32.e2m1.e2m1.ue4m3")


@pytest.mark.parametrize("arch", architecture_names())
def test_every_form_multiplies_its_integers(arch):
    for op in filter(has_kernel, representatives(arch)):
        check_layout(uncompiled_runner(op))


@pytest.mark.parametrize(
    "arch, name",
    [
        ("H100", "wgmma.m64n24k8.f32.tf32.tf32"),
        ("H100", "wgmma.m64n256k16.f16.f16.f16"),
        ("B200", "tcgen05.mma.m64n248k16.kind::f16.f16.f16.f16"),
        ("B200", "tcgen05.mma.m128n24k32.kind::f8f6f4.f32.e2m3.e2m1"),
        ("B200", "tcgen05.mma.ws.m32n256k8.kind::tf32.f32.tf32.tf32"),
        ("B200", "tcgen05.mma.ws.m128n128k16.kind::f16.f32.bf16.bf16"),
        ("B200", "tcgen05.mma.m128n136k32.kind::mxf8f6f4.block32.f32.e3m2.e5m2.ue8m0"),
        ("B200", NVFP4.name),
    ],
)
def test_larger_shapes_multiply_their_integers(arch, name):
    check_layout(uncompiled_runner(instruction(arch, name)))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("op", [WGMMA, TCGEN05], ids=lambda op: op.family)
def test_each_swizzle_multiplies_its_integers(op, mode):
    check_layout(uncompiled_runner(op, Schedule(mode, steps=4)))


@pytest.mark.parametrize("op", [MMA, NVFP4, instruction("MI100", "v_mfma_f32_4x4x1f32")], ids=str)
def test_the_layout_test_gives_each_position_its_own_integers(op):
    for values in integer_operands(op):
        positions = op.blocks * prod(values.shape[1:])
        assert (values == values.round()).all()
        assert np.unique(values.reshape(-1, positions), axis=1).shape[1] == positions


@pytest.mark.parametrize(
    "op, module, name, wrong",
    [
        (MMA, registers, "mma_a", lambda right: lambda lane, *rest: right(lane ^ 1, *rest)),
        (MMA, registers, "mma_b", lambda right: lambda lane, *rest: right(lane ^ 4, *rest)),
        (MMA, registers, "accumulator", lambda right: lambda lane, value: right(lane, value ^ 1)),
        (
            WGMMA,
            shared_memory,
            "swizzle",
            lambda right: lambda address, width: address ^ 1 & address >> 4,
        ),
    ],
    ids=["A", "B", "C and D alike", "shared memory"],
)
def test_the_layout_test_catches_a_wrong_layout(monkeypatch, op, module, name, wrong):
    monkeypatch.setattr(module, name, wrong(getattr(module, name)))
    with pytest.raises(DeviceError, match="layout test failed"):
        check_layout(uncompiled_runner(op))


@pytest.mark.parametrize(
    "op, line, complaint",
    [
        (WGMMA, "fence.proxy.async", "async proxy"),
        (WGMMA, "bar.sync", "async proxy"),
        (WGMMA, "wgmma.fence", "no wgmma.fence"),
        (WGMMA, "wgmma.commit_group", "before the wait"),
        (WGMMA, "wgmma.wait_group", "before the wait"),
        (TCGEN05, "fence.proxy.async", "async proxy"),
        (TCGEN05, "tcgen05.wait::st", None),
        (TCGEN05, "tcgen05.fence::before", None),
        (TCGEN05, "tcgen05.wait::ld", "before the wait"),
        (TCGEN05, "tcgen05.dealloc", "still allocated"),
        (TCGEN05, "tcgen05.commit", "trapped"),  # So a wait in vain ends.
    ],
)
def test_a_kernel_needs_each_of_its_fences_and_waits(op, line, complaint):
    def without(source):
        return "\n".join(text for text in source.split("\n") if not text.strip().startswith(line))

    with pytest.raises(AssertionError, match=complaint):
        check_layout(uncompiled_runner(op, edit=without))


def test_one_unwritten_register_is_an_error_and_not_a_result():
    runner = uncompiled_runner(
        MMA, edit=lambda text: text.replace("[%address+12], %d3", "[%address+8], %d2")
    )
    with pytest.raises(DeviceError, match="unwritten"):
        runner.tiles(
            np.zeros((1, 16, 16), "u2"), np.zeros((1, 16, 8), "u2"), np.zeros((1, 16, 8), "u4")
        )


def test_a_result_may_equal_the_poison():
    zeros, c = np.zeros((3, 16), np.uint16), np.full(3, 0x01010101 * POISON, np.uint32)
    assert (uncompiled_runner(MMA).dot(zeros, zeros, c) == c).all()


def test_dot_products_visit_every_element_of_d():
    runner, visited = uncompiled_runner(MMA), np.zeros((16, 8), bool)

    def tiles(A, B, C):
        visited[C.any(axis=0)] = True
        return C

    runner.tiles, zeros = tiles, np.zeros((1024, 16), np.uint16)
    c = np.arange(1, 1025, dtype=np.uint32)
    assert (runner.dot(zeros, zeros, c) == c).all() and visited.all()
