"""mmaspec compare."""

import subprocess
import sys

import pytest

from command_line import mmaspec_command

CDNA = "CDNA1", "CDNA2", "CDNA3"
UNIT = 'a_format = "f16"\nblock_size = 4\nfraction_bits = 30\n'


def by_arch(*arguments):
    outcome = mmaspec_command("compare", "--json", *arguments)
    assert outcome.code == 0, outcome.err
    return {record["arch"]: record for record in outcome.records}


def test_the_example_is_table_iv_of_xie_et_al():
    groups = {}
    for arch, record in by_arch(
        "V100", "T4", "A100", "Ada", "H100", "B200", "sm_120", *CDNA
    ).items():
        groups.setdefault((record["group"], record["value"], record["error_ulps"]), []).append(arch)
        assert record["exact"] == "-0.875"
    assert groups == {
        (1, 0, 0.875 * 2**24): ["Volta", "CDNA2"],
        (2, -0.5, 0.375 * 2**24): ["Turing", "Ampere", "Ada Lovelace", "CDNA3"],
        (3, -0.75, 0.125 * 2**24): ["Hopper", "Blackwell", "RTX Blackwell"],
        (4, -0.875, 0): ["CDNA1"],
    }


def test_the_table_has_a_paragraph_for_each_result():
    paragraphs = mmaspec_command("compare").out.split("\n\n")
    assert paragraphs[1].split()[-2:] == ["exact", "-0.875"]
    results = [paragraph.split()[0] for paragraph in paragraphs[3:9]]
    assert results == ["-1.875", "0", "-0.5", "-0.75", "-1", "-0.875"]
    assert "Hopper         wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16" in paragraphs[6]


@pytest.mark.parametrize(
    "a",
    [
        ["--a", "-8192,-0.5,-0.25,-0.125"],
        ["--a=(−8192, −0.5, −0.25, −0.125)"],
        ["--a", "0xf000 -0x1p-1 -2^-2 -1.25e-1"],
        ["--a", "-2^13;-.5", "--a", "-.25, -.125,"],
    ],
)
def test_ways_to_type_the_example(a):
    assert by_arch(*a, "--b", "1024,1,1,1", "--c", "2^23") == by_arch()


def test_unspecified_bits_neither_part_nor_join_architectures():
    nans = by_arch("--a", "inf", "--b", "0")
    assert {record["group"] for record in nans.values()} == {1}
    assert [nans[arch]["unspecified"] for arch in ("Volta", "CDNA1")] == [None, "nan-bits"]
    assert [nans[arch]["d"] for arch in ("Volta", "CDNA3")] == ["0x7fffffff", "0xffc00000"]
    zeros = ["--a", "-0 " * 16, "--b", "1 " * 16, "--c", "-0"]
    assert by_arch(*zeros)["CDNA1"]["d"] == "0x80000000"
    assert "All 13 units give the same value.\n" in mmaspec_command("compare", *zeros).out
    assert "not in the same bits" in mmaspec_command("compare", "--a", "nan", "--b", "1").out


def test_fp8_has_the_same_values_on_both_vendors():
    results = by_arch("--type", "e4m3", "--a", "0x38", "--b", "3")
    assert results["CDNA3"]["value"] == results["Hopper"]["value"] == 3
    out = mmaspec_command("compare", "--type", "fp8", "--a", "448", "--b", "1").out
    assert "No instruction for e4m3: Volta, Turing, Ampere, CDNA1, CDNA2, RDNA3." in out
    assert "CDNA3, as its e4m3fnuz can't hold 448" in out


def test_a_named_instruction_and_an_f16_accumulator():
    numbers = ["--a", "1,2^-6", "--b", "1,2^-6"]
    results = by_arch("--instruction", "mma.m16n8k32.f32.e4m3.e4m3.f32", *numbers)
    assert list(results) == ["Ada Lovelace", "Hopper", "Blackwell", "RTX Blackwell"]
    assert results["Hopper"]["value"] == 1 + 2**-12
    ampere = by_arch("--accumulator", "f16", *numbers)["Ampere"]
    assert (ampere["d"], ampere["error_ulps"]) == ("0x3c00", -0.25)


def test_scales():
    scaled = ["--type", "nvfp4", "--a", "1.5", "--b", "6", "--scale-a", "4", "--scale-b", "0.5"]
    results = by_arch(*scaled)
    assert [(arch, record["value"], record["exact"]) for arch, record in results.items()] == [
        ("Blackwell", 18, "18"),
        ("RTX Blackwell", 18, "18"),
    ]


def test_custom_units_beside_architectures(tmp_path):
    (tmp_path / "wide.toml").write_text(UNIT)
    results = by_arch("--arch", "h100", "--arch", tmp_path / "wide.toml", "--arch", "sm_90")
    assert [(arch, record["value"]) for arch, record in results.items()] == [
        ("Hopper", -0.75),
        ("wide", -0.875),
    ]
    assert len(by_arch("--arch", "all", "--arch", tmp_path / "wide.toml")) == 14


def test_rounding_only_when_asked():
    assert by_arch("--a", "0.1", "--b", "1", "--round")["Volta"]["exact"] == "0.0999755859375"


def test_an_error_of_more_ulps_than_a_float_can_count():
    numbers = ["--a", "2^1000,2^900,-2^1000,-2^900", "--b", "1,1,1,1"]
    record = by_arch("--type", "f64", *numbers)["Ampere"]
    assert record["exact"] == "0" and record["error_ulps"].endswith("e+594")  # 2^900 / 2^-1074
    assert mmaspec_command("compare", "--type", "f64", *numbers).code == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--a 1,0.1 --b 1,1", "a[1]: 0.1 is not exactly representable in f16"),
        ("--a 1 --b 1 --c 1e999999999", "c: 1e999999999 is not exactly representable in f32"),
        ("--a 1,2 --b 1", "equally long"),
        ("--a 1,,2 --b 1,1,1", "a[1] is missing"),
        ("--a 1,5;2 --b 1,1", "commas among other separators"),
        ("--a one --b 1", "'one' is not a number"),
        ("--c 1", "give both --a and --b"),
        ("--type f17", "Nearest: f16"),
        ("--accumulator f33", "unknown format"),
        ("--type e3m4", "no matrix instruction for e3m4"),
        ("--arch sm_61", "not an architecture"),
        ("--arch H100 --arch absent.toml", "absent.toml"),
        ("--arch H100 --type f32", "--type tf32"),
        ("--instruction mma.m16n8k17", "Nearest"),
        ("--a 1 --b 1 --scale-a 1 --scale-b 1", "takes no scales"),
        ("--type mxfp4 --a 1 --b 1", "needs --scale-a and --scale-b"),
        ("--type mxfp8 --a 1 --b 1 --scale-a 1,1 --scale-b 1", "scale_a must hold 1"),
    ],
)
def test_bad_input(arguments, message):
    outcome = mmaspec_command("compare", *arguments.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


def test_it_starts_without_the_compiler_or_the_solver():
    command = [sys.executable, "-X", "importtime", "-m", "mmaspec_cli", "compare"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in process.stderr.splitlines()}
    assert "mmaspec.units.catalog" in imported and not imported & {"llvmlite", "z3", "torch"}


def test_architectures_are_arguments_or_options():
    records = mmaspec_command("compare", "A100", "--arch", "H100", "--json").records
    assert [record["arch"] for record in records] == ["Ampere", "Hopper"]
