"""The kernels' source, interpreted by the stand-in: addresses, descriptors, fences and waits."""

from dataclasses import replace
from math import prod

import numpy as np
import pytest

from gpu_checks.stand_in import uncompiled_runner
from mmaspec import instruction
from mmaspec.backends.integer_array import interpret
from mmaspec.units.catalog import representatives
from mmaspec.values.arrays import to_bits, to_values
from mmaspec_gpu import DeviceError, sparse
from mmaspec_gpu.checks.layout_test import check_layout, exact_result, integer_operands
from mmaspec_gpu.kernels import tcgen05
from mmaspec_gpu.kernels.program import Schedule
from mmaspec_gpu.layouts import registers, shared_memory
from mmaspec_gpu.layouts.shared_memory import MODES
from mmaspec_gpu.runner import POISON

MMA = instruction("H100", "mma.m16n8k16.f32.f16.f16.f32")
WGMMA = instruction("H100", "wgmma.m64n64k32.f32.e4m3.e4m3")
TCGEN05 = instruction("B200", "tcgen05.mma.ws.m64n64k32.kind::f8f6f4.f32.e4m3.e4m3")
NVFP4 = instruction("B200", "tcgen05.mma.m128n256k64.kind::mxf4nvf4.block16.f32.e2m1.e2m1.ue4m3")
SPARSE = instruction("A100", "mma.sp.m16n8k32.f32.f16.f16.f32")
BITS = instruction("H100", "wgmma.m64n256k256.s32.b1.b1.and.popc")
XOR = instruction("T4", "mma.m8n8k128.s32.b1.b1.s32.xor.popc")
NIBBLES = instruction("A100", "mma.sp.m16n8k128.s32.s4.u4.s32")
RDNA3 = instruction("RDNA3", "v_wmma_bf16_16x16x16_bf16")
SPARSE_TCGEN05 = instruction("B200", "tcgen05.mma.sp.m64n8k32.kind::f16.f32.f16.f16")
PAIR = instruction("B200", "tcgen05.mma.cta_group::2.m128n16k64.kind::mxf4.f32.e2m1.e2m1.ue8m0")
SPARSE_PAIR = instruction("B200", "tcgen05.mma.sp.cta_group::2.m128n32k64.kind::i8.s32.s8.s8")
FORMS = representatives()


def check_exactly(op, *schedule, **options):
    check_layout(uncompiled_runner(op, *schedule, exact=True, **options))


@pytest.mark.parametrize("family", sorted({op.family for op in FORMS}))
def test_every_form_multiplies_its_integers(family):
    # One of NVIDIA's names has one kernel, on whatever architecture.
    ops = {(op.name, "v_" in family and op.arch): op for op in FORMS if op.family == family}
    for op in ops.values():
        check_exactly(op)


def test_every_rule_gets_the_layout_tests_integers_exactly_right():
    def case(op):
        return type(op.arithmetic), op.d_format, op.a_format.width, op.arch == "Hopper"

    for op in {case(op): op for op in sorted(FORMS, key=lambda op: op.dense.k)}.values():
        values, places = integer_operands(op)
        formats = op.a_format, op.b_format, op.c_format, op.scale_format, op.scale_format
        A, B, C, *scales = map(to_bits, values, formats, "ABCab")
        tile, row, column = (index[:, :4, :4].ravel() for index in np.indices(C.shape))
        a, b = A[tile, row], B[tile, :, column]
        if op.sparsity:
            a, b = (sparse.stored(x, places[tile, row], op.sparsity) for x in (a, b))
        scales = scales and [scales[0][tile, row], scales[1][tile, :, column]]
        d = interpret(op.arithmetic, op.dense.k, a, b, C[tile, row, column], *scales)
        assert (to_values(d, op.d_format) == exact_result(op, *values)[tile, row, column]).all(), op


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
        ("H100", BITS.name),
        ("H100", "wgmma.sp.m64n240k64.satfinite.s32.u8.s8"),
        ("B200", "tcgen05.mma.sp.m128n24k16.kind::tf32.f32.tf32.tf32"),
        ("B200", "tcgen05.mma.ws.sp.m64n128k32.kind::f16.f32.bf16.bf16"),
        ("B200", "tcgen05.mma.ws.sp.m128n64k64.kind::i8.s32.s8.u8"),
        ("B200", "tcgen05.mma.sp.m128n40k128.kind::mxf4nvf4.block16.f32.e2m1.e2m1.ue4m3"),
        ("B200", "tcgen05.mma.cta_group::2.m128n240k16.kind::f16.f16.f16.f16"),
        ("B200", "tcgen05.mma.cta_group::2.m128n160k32.kind::mxf8f6f4.f32.e2m3.e4m3.ue8m0"),
        ("B200", "tcgen05.mma.cta_group::2.m256n256k64.kind::mxf4.f32.e2m1.e2m1.ue8m0"),
        ("B200", "tcgen05.mma.cta_group::2.m256n32k32.kind::i8.s32.s8.u8"),
        ("B200", "tcgen05.mma.sp.cta_group::2.m256n32k32.kind::f16.f32.bf16.bf16"),
    ],
)
def test_larger_shapes_multiply_their_integers(arch, name):
    check_exactly(instruction(arch, name))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("op", [WGMMA, TCGEN05], ids=lambda op: op.family)
def test_each_swizzle_multiplies_its_integers(op, mode):
    check_exactly(op, Schedule(mode, steps=4))


@pytest.mark.parametrize(
    "op", [MMA, NVFP4, BITS, RDNA3, instruction("MI100", "v_mfma_f32_4x4x1f32")], ids=str
)
def test_the_layout_test_gives_each_position_its_own_integers(op):
    for values in integer_operands(op)[0]:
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
        (XOR, registers, "mma_b", lambda right: lambda lane, v, n: right(lane, v ^ (v < 2), n)),
        (NIBBLES, registers, "mma_a", lambda right: lambda lane, v, n: right(lane, v ^ 1, n)),
        (SPARSE, registers, "sparse_index", lambda right: lambda t, v, n: right(t, v ^ 8, n)),
        (SPARSE_TCGEN05, tcgen05, "index_cell", lambda right: lambda r, *x: right(r ^ 8, *x)),
        (RDNA3, registers, "rdna3_accumulator", lambda right: lambda x, v: right(x ^ 16, v)),
    ],
    ids=["A", "B", "C and D", "shared", "two bits", "nibbles", "indices", "tensor", "RDNA3"],
)
def test_the_layout_test_catches_a_wrong_layout(monkeypatch, op, module, name, wrong):
    monkeypatch.setattr(module, name, wrong(getattr(module, name)))
    with pytest.raises(DeviceError, match="layout test failed"):
        check_exactly(op)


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
        check_exactly(op, edit=without)


MEETING = "barrier.cluster.arrive.release.aligned;\n    barrier.cluster.wait.acquire.aligned"


@pytest.mark.parametrize(
    "old, occurrence, new, complaint",
    [
        (MEETING, 0, "bar.sync 0", "may not have started"),
        (MEETING, 1, "bar.sync 0", "tensor memory may not be ready"),
        (MEETING, 2, "bar.sync 0", "may still be using"),
        ("arrive.release", 1, "arrive.relaxed", "tensor memory may not be ready"),
        ("barrier.cluster.wait", 1, "@!%follower barrier.cluster.wait", "miss the barrier"),
        ("fence.proxy.async.shared::cluster", 0, "bar.sync 0", "async proxy"),
        ("fence.mbarrier_init.release.cluster", 0, "bar.sync 0", "mbarrier may not be ready"),
        ("%leader, %rank, 0", 0, "%leader, %rank, 1", "odd block issues"),
        ("@%leader tcgen05.mma", 0, "tcgen05.mma", "odd block issues"),
        ("%rank, %cluster_ctarank", 0, "%rank, 1", "trapped"),
        ("%both, 3", 0, "%both, 1", "trapped"),
        ("%both, 3", 0, "%both, 2", "trapped"),
        ("dealloc.cta_group::2", 0, "dealloc.cta_group::1", "another size"),
        (".reqnctapercluster 2", 0, "", "another size"),
    ],
)
def test_a_pair_needs_its_barriers_its_ranks_and_its_multicast(old, occurrence, new, complaint):
    def edit(source):
        parts = source.split(old)
        assert len(parts) > occurrence + 1
        return old.join(parts[: occurrence + 1]) + new + old.join(parts[occurrence + 1 :])

    with pytest.raises(AssertionError, match=complaint):
        check_exactly(PAIR, edit=edit)


@pytest.mark.parametrize(
    "op, name",
    [
        *((PAIR, name) for name in ("A", "B", "C", "D", "scale_a")),
        (SPARSE_PAIR, "indices"),
    ],
    ids=lambda value: getattr(value, "family", value),
)
def test_the_layout_test_catches_a_half_in_the_wrong_block(op, name):
    runner = uncompiled_runner(op, exact=True)
    placements = (runner.program.outputs if name == "D" else runner.program.inputs).placements
    placements[name] = replace(placements[name], ranks=1 - placements[name].ranks)
    with pytest.raises(DeviceError, match="layout test failed"):
        check_layout(runner)


def test_both_blocks_of_a_pair_need_the_scales_of_b():
    runner = uncompiled_runner(PAIR, exact=True)
    placements = runner.program.inputs.placements
    placements["scale_b"] = replace(placements["scale_b"], ranks=0)
    with pytest.raises(AssertionError, match="copies in tensor memory differ"):
        check_layout(runner)


def test_the_layout_test_catches_a_wrong_signedness():
    op = instruction("RDNA4", "v_wmma_i32_16x16x16_iu4 neg_lo:[1,0,0]")
    with pytest.raises(DeviceError, match="layout test failed"):
        check_exactly(op, edit=lambda source: source.replace("(1, a, 0, b", "(1, a, 1, b"))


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

    def tiles(A, B, C, places):
        visited[C.any(axis=0)] = True
        return C

    runner.tiles, zeros = tiles, np.zeros((1024, 16), np.uint16)
    c = np.arange(1, 1025, dtype=np.uint32)
    assert (runner.dot(zeros, zeros, c) == c).all() and visited.all()
