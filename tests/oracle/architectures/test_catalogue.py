"""Which of the newer instructions exist, against lists written from the vendors' names."""

import json
import re
from itertools import product

import pytest

from mmaspec.units.catalog import architecture, architecture_names, instructions, representatives
from shared_data import SHARED, needs_shared


def expand(*patterns):
    """Every name that some patterns with {this,or,that} stand for."""
    names = set()
    for pattern in patterns:
        parts = [part.split(",") for part in re.split(r"[{}]", pattern)]
        names |= {"".join(choice) for choice in product(*parts)}
    return names


def mnemonics(arch):
    return {op.name.split()[0] for op in representatives(arch)}


RDNA3 = expand(
    "v_wmma_{f32,f16}_16x16x16_f16",
    "v_wmma_{f32,bf16}_16x16x16_bf16",
    "v_wmma_i32_16x16x16_iu{8,4}",
)
RDNA4 = RDNA3 | expand("v_wmma_f32_16x16x16_{fp8,bf8}_{fp8,bf8}", "v_wmma_i32_16x16x32_iu4")


def test_rdna():
    assert mnemonics("RDNA3") == mnemonics("RDNA3.5") == RDNA3
    doubled = (name.replace("x32_", "x64_").replace("x16_", "x32_") for name in RDNA4)
    assert mnemonics("RDNA4") == RDNA4 | {name.replace("wmma", "swmmac") for name in doubled}


def test_cdna4():
    assert mnemonics("CDNA4") == {
        name for name in mnemonics("CDNA3") if "xf32" not in name
    } | expand(
        "v_mfma_f32_{16x16x32,32x32x16}_{f16,bf16}",
        "v_mfma_i32_{16x16x64,32x32x32}_i8",
        "v_mfma{,_scale}_f32_{16x16x128,32x32x64}_f8f6f4",
        "v_smfmac_f32_{16x16x64,32x32x32}_{f16,bf16}",
        "v_smfmac_f32_{16x16x128,32x32x64}_{fp8,bf8}_{fp8,bf8}",
        "v_smfmac_i32_{16x16x128,32x32x64}_i8",
    )


@needs_shared
@pytest.mark.parametrize("arch", ["CDNA1", "CDNA2", "CDNA3", "RDNA3", "RDNA4"])
def test_amd_has_the_instructions_of_its_calculator(arch):
    files = (SHARED / f"amd_layouts{more}.json" for more in ("", "_more"))
    tables = (json.loads(file.read_text())["archs"] for file in files)
    assert mnemonics(arch) == {name for table in tables for name in table.get(arch.lower(), ())}


@pytest.mark.parametrize("arch", ["CDNA4", "RDNA3", "RDNA4"])
def test_an_amd_name_gives_its_formats(arch):
    named = {"fp8": "e4m3", "bf8": "e5m2", "i8": "s8", "i32": "s32"}
    numbered = ["e4m3", "e5m2", "e2m3", "e3m2", "e2m1"]
    for op in instructions(arch):
        d, k, types = re.search(r"_(\w?\w\d\d)_\d+x\d+x(\d+)_(?:\d+b_)?(\w+)", op.name).groups()
        a, b = (types.split("_") * 2)[:2]
        if types == "f8f6f4":
            a, b = (numbered[int(x)] for x in re.search(r"cbsz:(\d) blgp:(\d)", op.name).groups())
        elif types.startswith("iu"):
            signed = re.search(r"neg_lo:\[(\d),(\d)|$", op.name).groups("0")
            a, b = ("us"[int(bit)] + types[2:] for bit in signed)
        formats = op.a_format, op.b_format, op.c_format, op.d_format
        assert [str(x) for x in formats] == [named.get(x, x) for x in (a, b, d, d)], op
        scales = ("ue8m0", 32) if "scale" in op.name else ("None", 0)
        assert (op.k, str(op.scale_format), op.scale_block) == (int(k), *scales), op


INT8, INT4 = ("{,satfinite.}s32.{sN,uN}.{sN,uN}.s32".replace("N", bits) for bits in "84")
SINCE = {
    "Turing": expand(f"m8n8k16.{INT8}", f"m8n8k32.{INT4}", "m8n8k128.s32.b1.b1.s32.xor.popc"),
    "Ampere": expand(
        "m16n8k{16,32}." + INT8,
        "m16n8k{32,64}." + INT4,
        "{m8n8k128,m16n8k128,m16n8k256}.s32.b1.b1.s32.{and,xor}.popc",
        "m8n8k4.{rz,rm,rp}.f64.f64.f64.f64",
        "sp{,::ordered_metadata}.m16n8k{16,32}.{f32.f16.f16.f32,f16.f16.f16.f16,f32.bf16.bf16.f32}",
        "sp{,::ordered_metadata}.m16n8k{8,16}.f32.tf32.tf32.f32",
        "sp{,::ordered_metadata}.m16n8k{32,64}." + INT8,
        "sp{,::ordered_metadata}.m16n8k{64,128}." + INT4,
    ),
    "Ada Lovelace": expand("sp{,::ordered_metadata}.m16n8k64.f32.{e4m3,e5m2}.{e4m3,e5m2}.f32"),
    "Hopper": expand("m16n8k{4,8,16}.{rz,rm,rp}.f64.f64.f64.f64"),
}
NVIDIA = [name for name in architecture_names() if architecture(name).vendor == "NVIDIA"]


@pytest.mark.parametrize("arch", NVIDIA)
def test_mma_sync_and_mma_sp(arch):
    names = (op.name for op in representatives(arch) if op.name.startswith("mma."))
    newer = (name for name in names if re.search(r"\.(sp|s32|r[zmp])\b", name))
    short = {re.sub(r"^mma\.|sync\.aligned\.|row\.col\.", "", name) for name in newer}
    until_now = NVIDIA[: NVIDIA.index(arch) + 1]
    assert short == {name for first in until_now for name in SINCE.get(first, ())}


@pytest.mark.parametrize("arch", ["Hopper", "Blackwell"])
def test_wgmma_and_tcgen05_have_integers_and_a_sparse_twin_of_all_but_bits(arch):
    ops = [op for op in representatives(arch) if op.family.startswith(("wgmma", "tcgen05"))]
    dense = [op for op in ops if not op.sparsity]
    integers = {(op.k, str(op.a_format), str(op.b_format)) for op in dense if op.arithmetic.integer}
    bits = {(256, "b1", "b1")} if arch == "Hopper" else set()
    assert integers == {*product([32], ["s8", "u8"], ["s8", "u8"])} | bits
    twins = {(2 * op.k, op.arithmetic) for op in dense if op.a_format.name != "b1"}
    assert {(op.k, op.arithmetic) for op in ops if op.sparsity} == twins


@pytest.mark.parametrize("arch", NVIDIA[2:])
def test_mma_sp_has_the_arithmetic_of_mma_sync_with_half_its_k(arch):
    ops = representatives(arch)
    dense = {(op.k, op.arithmetic) for op in ops if op.family == "mma.sync" and op.m == 16}
    assert {(op.k // 2, op.arithmetic) for op in ops if op.family == "mma.sp"} <= dense


@pytest.mark.parametrize("arch", NVIDIA)
def test_wmma(arch):
    halves = "{m16n16k16,m32n8k16,m8n32k16}."
    expected = expand(halves + "{f16,f32}.{f16,f32}")
    if arch not in ("Volta", "Turing"):
        expected |= expand(halves + "f32.bf16.bf16.f32", "m16n16k8.f32.tf32.tf32.f32")
        expected |= expand("m8n8k4.{,rz.,rm.,rp.}f64.f64.f64.f64")
    names = (op.name for op in representatives(arch) if op.family == "wmma")
    assert {name.partition(".row.col.")[2] for name in names} == expected
