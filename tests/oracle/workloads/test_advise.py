"""mmaspec.advise and its command. The multiples are those in the vendors' tables."""

import re

import pytest

import mmaspec
from command_line import mmaspec_command


def advise_command(arch, type, shape, *more):
    return mmaspec_command("advise", "--arch", arch, "--type", type, "--shape", shape, *more)


def test_a_misaligned_k_is_named_padded_and_costed():
    outcome = advise_command("A100", "f16", "4096x4096x4095")
    assert outcome.code == 0
    for expected in (
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32",
        "K = 4095 is not a multiple of 8",
        "4096x4096x4096, which wastes 0.0244%",
        "multiples of 64",
        "loss scaling",
        "https://docs.nvidia.com/",
    ):
        assert expected in outcome.out
    assert not re.search(r"FLOP|faster|speed", outcome.out)


@pytest.mark.parametrize(
    ("arch", "type", "multiple"),
    [
        ("V100", "f16", 8),
        ("H100", "bf16", 8),
        ("A100", "tf32", 4),
        ("A100", "f64", 2),
        ("T4", "int8", 16),
        ("H100", "fp8", 16),
        ("B200", "mxfp8", 16),
        ("B200", "nvfp4", 32),
        ("RTX 5090", "mxfp4", 32),
        ("B200", "mxfp6", 128),
        ("B200", "e4m3,e2m1", 128),
    ],
)
def test_nvidias_multiples(arch, type, multiple):
    assert mmaspec.advise(arch, type, (multiple, 3 * multiple, multiple)).aligned
    advice = mmaspec.advise(arch, type, (multiple, multiple // 2, multiple))
    assert (advice.aligned, advice.wasted_work) == (False, 0.5)
    assert advice.padded_shape == advice.multiples == (multiple,) * 3


def test_amd_is_advised_by_the_instructions_tile_and_told_so():
    advice = mmaspec.advise("MI300X", "int8", "16x16x33")
    assert (advice.instruction, advice.padded_shape) == ("v_mfma_i32_16x16x32_i8", (16, 16, 64))
    assert "no documented alignment rule" in advice.notes[0]


@pytest.mark.parametrize("arch", mmaspec.architecture_names())
def test_only_volta_lacks_int8(arch):
    assert (mmaspec.advise(arch, "int8", "16x16x16").instruction is None) == (arch == "Volta")


@pytest.mark.parametrize(
    ("arch", "type", "shape", "expected"),
    [
        ("V100", "bf16", "8x8x8", "no matrix instruction for bf16"),
        ("A100", "f32", "8x8x8", "low 13"),
        ("A100", "tf32", "8x8x8", "low 13"),
        ("MI250X", "f16", "8x8x8", "flushes subnormals"),
        ("H100", "e4m3", "8x8x8", "only 13 of its 23"),
        ("H100", "e4m3", "8x8x8", "to 448,"),
        ("H100", "int8", "8x8x131071", "cannot overflow"),
        ("H100", "int8", "8x8x131072", "can overflow"),
        ("H100", "u8", "8x8x8", f"K = {(2**31 - 1) // 255**2}:"),
        ("R9700", "u8,s8", "8x8x8", f"K = {2**31 // (255 * 128)}:"),
        ("H100", "int4", "8x8x8", "from 8-bit ones"),
        ("T4", "b1", "8x8x8", "XOR alone"),
        ("RX 7900 XTX", "bf16", "8x8x8", "flushes subnormals"),
        ("RX 7900 XTX", "f16", "8x8x8", f"+ 1 gives {1 - 2**-24:.8f}"),
        ("RX 7900 XTX", "f32", "8x8x8", "no matrix instruction for f32"),
        ("RX 9070 XT", "fp8", "8x8x8", "to 448,"),
        ("MI355X", "fp8", "8x8x8", "OCP's"),
        ("MI355X", "mxfp8", "8x8x8", "only 13 fraction bits below"),
        ("MI355X", "tf32", "8x8x8", "no matrix instruction for tf32"),
        ("MI355X", "f32", "8x8x8", "it is assumed"),
        ("B300", "f16", "8x8x8", "it is assumed"),
    ],
)
def test_notes(arch, type, shape, expected):
    assert expected in " ".join(mmaspec.advise(arch, type, shape).notes)


@pytest.mark.parametrize(
    ("arch", "type", "untrue"),
    [
        ("RX 7900 XTX", "f16", "flushes"),
        ("RX 9070 XT", "bf16", "flushes|small integers"),
        ("MI300X", "fp8", "OCP|outlier|flushes"),
        ("MI355X", "mxfp4", "Products keep|Calculator|assumed"),
        ("H100", "e4m3", "Products keep"),
        ("H100", "int8", "fp8|8-bit ones"),
        ("H100", "b1", "8-bit ones|CUTLASS"),
        ("A100", "int4", "8-bit ones|A100"),
    ],
)
def test_what_is_not_so_is_not_said(arch, type, untrue):
    advice = mmaspec.advise(arch, type, "8x8x8")
    assert advice.instruction and not re.search(untrue, " ".join(advice.notes + advice.sources))


@pytest.mark.parametrize(
    ("arch", "type", "multiples", "expected"),
    [
        ("B200", "f16", [8, 8, 16], "2 of each 4 values"),
        ("B200", "tf32", [4, 4, 8], "1 of each 2 values"),
        ("B200", "nvfp4", [32, 32, 64], "2 of each 4 pairs"),
        ("B200", "mxfp6", [128, 128, 256], "Every 64 elements"),
        ("R9700", "int8", [16, 16, 32], "K = 262141:"),  # 65535 groups, and one more product
    ],
)
def test_sparse_instructions(arch, type, multiples, expected):
    (record,) = advise_command(arch, type, "8x8x8", "--sparse", "--json").records
    assert record["multiples"] == multiples and expected in " ".join(record["notes"])


def test_json_has_no_alignment_where_there_is_no_instruction():
    (record,) = advise_command("V100", "bf16", "8x8x8", "--json").records
    assert record["instruction"] is record["aligned"] is record["padded_shape"] is None


def test_a_custom_unit_is_advised_by_its_tile():
    unit = mmaspec.custom_unit(a_format="f16", block_size=4, fraction_bits=20, m=2, n=3)
    assert mmaspec.advise(unit, "f16", (1, 1, 5)).padded_shape == (2, 3, 8)
    assert mmaspec.advise(unit, "int8", (1, 1, 5)).instruction is None


@pytest.mark.parametrize(
    "arguments",
    [
        ("A100", "f16", "4096x4096"),
        ("A100", "f16", "0x8x8"),
        ("A100", "f16", "8x-8x8"),
        ("A100", "f16", "8x8x" + "9" * 5000),
        ("A100", "f17", "8x8x8"),
        ("B200", "ue8m0", "8x8x8"),
        ("MI999X", "int8", "8x8x8"),
        ("A100", "int8", "8x8x8", "--accumulator", "f16"),
    ],
)
def test_bad_input_exits_with_2(arguments):
    outcome = advise_command(*arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert outcome.err.startswith("error:")
