"""Which architectures and instructions exist, their names, and the default instruction."""

import json
from collections import Counter

import pytest

import mmaspec
from mmaspec import InputError, InputTypeError
from mmaspec.units.catalog import representatives
from shared_data import SHARED, needs_shared

ALIASES = {
    "Volta": ["V100", "sm_70", "Tesla V100-SXM2-16GB"],
    "Turing": ["t4", "SM_75", "RTX 2080 Ti"],
    "Ampere": ["A100", "a100-sxm4-80gb", "sm_80", "sm_86", "rtx3090"],
    "Ada Lovelace": ["ada", "ada_lovelace", "RTX 4090", " rtx  4090 ", "L40S", "sm_89"],
    "Hopper": ["H100", "NVIDIA H100 80GB HBM3", "h200", "sm_90a", "sm90"],
    "Blackwell": ["B200", "GB200", "sm_100a"],
    "RTX Blackwell": ["rtx-blackwell", "NVIDIA GeForce RTX 5090", "sm_120a"],
    "CDNA1": ["MI100", "gfx908"],
    "CDNA2": ["cdna 2", "MI250X", "gfx90a"],
    "CDNA3": ["AMD Instinct MI300X", "mi325x", "gfx942", "gfx942:sramecc+:xnack-"],
}


def test_there_are_ten_architectures_under_their_products_and_targets_names():
    assert mmaspec.architecture_names() == list(ALIASES)
    for arch, aliases in ALIASES.items():
        for alias in [arch, arch.upper(), *aliases]:
            assert mmaspec.default_instruction(alias, "f16").arch == arch


@pytest.mark.parametrize(
    "name", ["sm_103", "sm_103a", "sm_121", "MI350X", "gfx950", "B300", "GTX 1660 Ti", "H1000", ""]
)
def test_what_is_not_modelled_is_refused_and_never_mapped_to_a_neighbour(name):
    with pytest.raises(InputError, match="not an architecture that mmaspec models"):
        mmaspec.instructions(name)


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
        ("H100", "mma.sp.m16n8k16.f32.f16.f16.f32", "has no instruction"),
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


def test_each_nvidia_family_has_the_forms_that_ptx_gives_it():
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
        assert Counter(op.family for op in mmaspec.instructions(arch)) == counts, arch


@needs_shared
@pytest.mark.parametrize("arch", ["cdna1", "cdna2", "cdna3"])
def test_the_v_mfma_instructions_are_those_of_amds_calculator(arch):
    formats = {"fp16": "f16", "bf16": "bf16", "fp32": "f32", "fp64": "f64", "xf32": "tf32"}
    formats |= {"amd_fp8": "e4m3fnuz", "amd_bf8": "e5m2fnuz"}
    listed = json.loads((SHARED / "amd_layouts.json").read_text())["archs"][arch]
    expected = {
        name: (x["m"], x["n"], x["k"], x["blocks"], *(formats[x[key]] for key in ("a", "b", "cd")))
        for name, x in listed.items()
        if x["cd"] != "int32"
    }
    assert expected == {
        op.name: (op.m, op.n, op.k, op.blocks, op.a_format.name, op.b_format.name, op.d_format.name)
        for op in mmaspec.instructions(arch)
    }


def test_each_rule_says_what_is_unspecified_and_comparisons_ignore_only_that():
    both = {"nan-bits", "zero-sign"}
    unspecified = {4: {"nan-bits"}, 5: both, 6: both, 8: {"nan-bits"}}
    for op in representatives():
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
    ],
)
def test_no_default_is_a_guess(arch, type, accumulator, message):
    with pytest.raises(InputError, match=message):
        mmaspec.default_instruction(arch, type, accumulator=accumulator)
