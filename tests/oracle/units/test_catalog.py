"""Which instructions exist, their names, and the default instruction."""

import json
from collections import Counter

import pytest

import mmaspec
from mmaspec import InputError, InputTypeError
from mmaspec.units.catalog import representatives
from shared_data import SHARED, needs_shared


def test_every_name_is_unique_and_finds_its_own_instruction():
    everything = mmaspec.instructions()
    assert len({(op.arch, op.name) for op in everything}) == len(everything)
    for op in [*representatives(), *everything[::23]]:
        assert mmaspec.instruction(op.arch, op.name) == op


@pytest.mark.parametrize(
    ("arch", "full", "others"),
    [
        (
            "H100",
            "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32",
            ["mma.m16n8k16.f32.f16.f16.f32", "MMA.SYNC.M16N8K16.F32.F16.F16.F32", "HMMA.16816.F32"],
        ),
        (
            "H100",
            "wgmma.mma_async.sync.aligned.m64n256k32.f32.e4m3.e5m2",
            ["wgmma.m64n256k32.f32.e4m3.e5m2", "QGMMA.64x256x32.F32.E4M3.E5M2"],
        ),
        (
            "V100",
            "wmma.mma.sync.aligned.row.col.m16n16k16.f32.f32",
            ["wmma.m16n16k16.f32.f32", "wmma.mma.sync.aligned.col.row.m16n16k16.f32.f32"],
        ),
        (
            "RTX 5090",
            "mma.sync.aligned.m16n8k64.row.col.kind::mxf4nvf4.block_scale.scale_vec::4X"
            ".f32.e2m1.e2m1.f32.ue4m3",
            ["mma.m16n8k64.kind::mxf4nvf4.f32.e2m1.e2m1.f32.ue4m3"],
        ),
        (
            "B200",
            "tcgen05.mma.m128n8k64.kind::mxf4nvf4.block16.f32.e2m1.e2m1.ue4m3",
            ["tcgen05.mma.cta_group::1.m128n8k64.kind::mxf4nvf4.block16.f32.e2m1.e2m1.ue4m3"],
        ),
        ("B200", "tcgen05.mma.ws.m64n64k32.kind::f8f6f4.f32.e4m3.e4m3", []),
        ("MI300X", "v_mfma_f32_16x16x16_f16", ["V_MFMA_F32_16X16X16F16"]),
        (
            "RX 7900 XTX",
            "v_wmma_i32_16x16x16_iu8 neg_lo:[1,1,0] clamp",
            [
                "v_wmma_i32_16x16x16_iu8  CLAMP neg_lo:[1, 1]",
                "v_wmma_i32_16x16x16_iu8 clamp neg_lo: [ 1,1,0 ]",
            ],
        ),
        ("RDNA4", "v_wmma_i32_16x16x32_iu4", ["v_wmma_i32_16x16x32_iu4 neg_lo:[0,0,0]"]),
        (
            "MI355X",
            "v_mfma_f32_32x32x64_f8f6f4 cbsz:0 blgp:4",
            ["v_mfma_f32_32x32x64_f8f6f4 blgp:4", "v_mfma_f32_32x32x64_f8f6f4 blgp:4 cbsz:0"],
        ),
        (
            "A100",
            "mma.sync.aligned.m16n8k32.row.col.satfinite.s32.s8.u8.s32",
            ["mma.m16n8k32.s32.s8.u8.s32.satfinite", "IMMA.16832.S8.U8.SAT"],
        ),
        (
            "A100",
            "mma.sync.aligned.m8n8k4.row.col.rz.f64.f64.f64.f64",
            ["mma.m8n8k4.f64.f64.f64.f64.rz"],
        ),
        (
            "H100",
            "wgmma.mma_async.sp.sync.aligned.m64n8k32.f32.f16.f16",
            ["wgmma.sp.m64n8k32.f32.f16.f16"],
        ),
    ],
)
def test_optional_qualifiers_may_be_left_out(arch, full, others):
    for name in [full, *others]:
        assert mmaspec.instruction(arch, name).name == full


@pytest.mark.parametrize(
    ("arch", "name", "message"),
    [
        ("H100", "mma.m16n8k16.f32.f16.f61.f32", r"Nearest: \S*m16n8k16.row.col.f32.f16.f16.f32"),
        ("H100", "wgmma.m64n7k16.f32.f16.f16", r"Nearest: \S*m64n8k16.f32.f16.f16"),
        ("A100", "wgmma.m64n8k16.f32.f16.f16", "It exists on Hopper"),
        ("H100", "mma.m16n8k16.col.row.f32.f16.f16.f32", "has no instruction"),
        ("T4", "mma.sp.m16n8k16.f32.f16.f16.f32", "It exists on Ampere"),
        ("B300", "tcgen05.mma.m64n8k32.kind::i8.s32.s8.s8", "It exists on Blackwell, Thor"),
        ("A100", "wmma.m16n16k16.s32.s8.s8.s32", "does not model .* Use the mma.sync form"),
        ("sm_120", "mma.sp.m16n8k64.kind::f8f6f4.f32.e2m1.e2m1.f32", "does not model"),
        ("MI300X", "v_mfma_f32_16x16x16_f16 blgp:1", "change no arithmetic"),
        ("MI355X", "v_mfma_f32_16x16x8_xf32", "It exists on CDNA3"),
        ("RDNA3", "v_dot2_f32_f16", "no matrix instruction"),
        ("H100", "mma.m16n8k16.block_scale.f32.f16.f16.f32", "has no instruction"),
        ("H100", "HMMA.16816", "has no instruction"),
        ("RTX 5090", "mma.m16n8k64.kind::mxf4nvf4.f32.e2m1.e2m1.f32.ue8m0", "more than one"),
    ],
)
def test_a_wrong_name_gets_the_nearest_right_ones(arch, name, message):
    with pytest.raises(InputError, match=message):
        mmaspec.instruction(arch, name)


@pytest.mark.parametrize("arguments", [(None, "x"), (90, "x"), ("H100", None), ("H100", 16)])
def test_names_are_strings(arguments):
    with pytest.raises(InputTypeError, match="string"):
        mmaspec.instruction(*arguments)


def released_kind(op):
    """Dense floats, to nearest; and of wmma, the square shapes with one accumulator."""
    plain = op.family != "wmma" or (op.m == 16 and op.c_format == op.d_format)
    directed = op.arithmetic.name == "directed-fma-chain"
    return plain and not (op.sparsity or op.arithmetic.integer or directed)


def test_each_nvidia_family_has_the_dense_forms_that_ptx_gives_it():
    volta, turing = 3, 3 + 2  # m8n8k4's three accumulators; m16n8k8's two
    ampere = turing + 2 + 2 + 2 + 1  # m16n8k16 f16; bf16; tf32; f64
    ada = ampere + 2 * 4 * 2  # fp8: two k, four pairs, two accumulators
    hopper = ada + 3  # f64's longer shapes
    plain, scaled = 1 + 3 + 25 * 2, 25 + 1 + 3  # tf32, f16 and f8f6f4; the three scaled kinds
    tcgen05 = plain * (2 * 32 + 3 * 3 + 2 * 16) + scaled * (32 + 2 * 16)
    expected = {
        "Volta": {"mma.sync": volta, "wmma": 2},
        "Turing": {"mma.sync": turing, "wmma": 2},
        "Ampere": {"mma.sync": ampere, "wmma": 4},
        "Ada Lovelace": {"mma.sync": ada, "wmma": 4},
        "Hopper": {"mma.sync": hopper, "wmma": 4, "wgmma": 32 * (1 + 3 + 4 * 2)},
        "Blackwell": {"mma.sync": hopper, "wmma": 4, "tcgen05.mma": tcgen05},
        "RTX Blackwell": {"mma.sync": hopper + 25 * 2 + scaled, "wmma": 4},
    }
    for arch, counts in expected.items():
        ops = filter(released_kind, mmaspec.instructions(arch))
        assert Counter(op.family for op in ops) == counts, arch


@needs_shared
@pytest.mark.parametrize("arch", ["cdna1", "cdna2", "cdna3"])
def test_the_v_mfma_instructions_are_those_of_amds_calculator(arch):
    formats = {"fp16": "f16", "bf16": "bf16", "fp32": "f32", "fp64": "f64", "xf32": "tf32"}
    formats |= {"amd_fp8": "e4m3fnuz", "amd_bf8": "e5m2fnuz", "int8": "s8", "int32": "s32"}
    listed = {}
    for file in ("amd_layouts.json", "amd_layouts_more.json"):
        listed |= json.loads((SHARED / file).read_text())["archs"][arch]
    expected = {
        name: (x["m"], x["n"], x["k"], x["blocks"], *(formats[x[key]] for key in ("a", "b", "cd")))
        for name, x in listed.items()
    }
    assert expected == {
        op.name: (op.m, op.n, op.k, op.blocks, op.a_format.name, op.b_format.name, op.d_format.name)
        for op in mmaspec.instructions(arch)
    }


def test_each_rule_says_what_is_unspecified_and_comparisons_ignore_only_that():
    both = {"nan-bits", "zero-sign"}
    unspecified = {4: {"nan-bits"}, 5: both, 6: both, 8: {"nan-bits"}}
    for op in {op.arithmetic: op for op in representatives() if not op.d_format.integer}.values():
        expected, d = unspecified.get(op.arithmetic.number, set()), op.d_format
        assert op.unspecified == expected
        assert op.agrees(d.quiet_nan, d.sign_bit | d.all_ones) == ("nan-bits" in expected)
        assert op.agrees(0, d.sign_bit) == ("zero-sign" in expected)
        assert not op.agrees(d.quiet_nan, d.infinity)
        assert not op.agrees(1, d.sign_bit | 1)


@pytest.mark.parametrize(
    ("arch", "name", "level"),
    [
        ("H100", "mma.m16n8k16.f32.f16.f16.f32", "captured"),
        ("H100", "wgmma.m64n8k16.f32.f16.f16", "model"),
        ("T4", "mma.m16n8k8.f32.f16.f16.f32", "published"),
        ("MI100", "v_mfma_f32_16x16x16f16", "second-hand"),
        ("A100", "mma.m8n8k4.f32.f16.f16.f32", "compiler"),
        ("A100", "mma.m16n8k32.s32.s8.s8.s32", "documented"),
        ("A100", "mma.m16n8k32.satfinite.s32.s8.s8.s32", "assumed"),
        ("A100", "mma.sp.m16n8k32.f32.f16.f16.f32", "model"),
        ("H100", "mma.sp.m16n8k32.f32.f16.f16.f32", "assumed"),
        ("B300", "mma.m16n8k16.f32.f16.f16.f32", "assumed"),
        ("MI355X", "v_mfma_f32_16x16x4_f32", "assumed"),
        ("RDNA3", "v_wmma_f32_16x16x16_f16", "published"),
        ("RDNA3.5", "v_wmma_f32_16x16x16_f16", "assumed"),
    ],
)
def test_an_instruction_knows_its_evidence(arch, name, level):
    assert mmaspec.instruction(arch, name).evidence.level == level


@pytest.mark.parametrize(
    ("arch", "type", "accumulator", "name"),
    [
        ("V100", "f16", None, "mma.m8n8k4.f32.f16.f16.f32"),
        ("A100", "f16", "f16", "mma.m16n8k16.f16.f16.f16.f16"),
        ("A100", "tf32", None, "mma.m16n8k8.f32.tf32.tf32.f32"),
        ("L4", "e4m3,e5m2", None, "mma.m16n8k32.f32.e4m3.e5m2.f32"),
        ("H100", "bfloat16", None, "wgmma.m64n8k16.f32.bf16.bf16"),
        ("H100", "fp8", None, "wgmma.m64n8k32.f32.e4m3.e4m3"),
        ("H100", "f64", None, "mma.m16n8k16.f64.f64.f64.f64"),
        ("B200", "e2m1", None, "tcgen05.mma.m64n8k32.kind::f8f6f4.f32.e2m1.e2m1"),
        ("B200", "nvfp4", None, "tcgen05.mma.m128n8k64.kind::mxf4nvf4.f32.e2m1.e2m1.ue4m3"),
        ("RTX 5090", "mxfp4", None, "mma.m16n8k64.kind::mxf4.f32.e2m1.e2m1.f32.ue8m0"),
        ("MI250X", "bf16", None, "v_mfma_f32_16x16x16bf16_1k"),
        ("MI300X", "f32", None, "v_mfma_f32_16x16x4_f32"),
        ("MI300X", "xf32", None, "v_mfma_f32_16x16x8_xf32"),
        ("MI300X", "fp8", None, "v_mfma_f32_16x16x32_fp8_fp8"),
        ("MI355X", "mxfp4", None, "v_mfma_scale_f32_16x16x128_f8f6f4 cbsz:4 blgp:4"),
        ("RX 9070", "fp8,bf8", None, "v_wmma_f32_16x16x16_fp8_bf8"),
        ("RX 7900", "int8", None, "v_wmma_i32_16x16x16_iu8 neg_lo:[1,1,0]"),
        ("A100", "uint8,int8", None, "mma.m16n8k32.s32.u8.s8.s32"),
        ("A100", "b1", None, "mma.m16n8k256.s32.b1.b1.s32.and.popc"),
        ("B300", "int8", None, "mma.m16n8k32.s32.s8.s8.s32"),
    ],
)
def test_the_default_instruction(arch, type, accumulator, name):
    chosen = mmaspec.default_instruction(arch, type, accumulator=accumulator)
    assert chosen == mmaspec.instruction(arch, name)


@pytest.mark.parametrize(
    ("arch", "type", "accumulator", "message"),
    [
        ("H100", "f32", None, "give the type tf32"),
        ("V100", "bf16", None, "Its types: f16"),
        ("A100", "bf16", "f16", "only in f32"),
        ("MI300X", "e4m3", None, "other codes and ranges"),
        ("H100", "nvfp4", None, "no matrix instruction"),
        ("H100", "f61", None, "unknown format"),
        ("H100", "int16", None, "int16 is a real type, but no unit .* takes it. Modelled"),
        ("B200", "fp6", None, "e2m3 or e3m2"),
        ("T4", "b1", None, "by XOR alone"),
    ],
)
def test_no_default_is_a_guess(arch, type, accumulator, message):
    with pytest.raises(InputError, match=message):
        mmaspec.default_instruction(arch, type, accumulator=accumulator)
