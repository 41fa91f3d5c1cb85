"""mmaspec explain on the command line."""

from dataclasses import replace

import pytest

import mmaspec
from command_line import mmaspec_command
from mmaspec.search.separating import separate

XIE = "--a", "-8192,-0.5,-0.25,-0.125", "--b", "1024,1,1,1", "--c", "2^23"


@pytest.fixture
def witness(tmp_path):
    ops = [mmaspec.default_instruction(arch, "f16") for arch in ("A100", "H100")]
    a, b = [0x0800], [0x0C00]  # 2^-25 beside -1: only Hopper keeps it
    vectors = [mmaspec.Vector.computed(op, a, b, 0xBF800000) for op in ops]
    mmaspec.write_vectors(tmp_path / "witness.jsonl", vectors)
    return tmp_path / "witness.jsonl"


def test_one_unit_shows_its_dropped_bits_and_its_choice_of_instruction():
    outcome = mmaspec_command("explain", "--arch", "H100", *XIE)
    assert outcome.code == 0
    assert "-0.0000000000000000000000000[1]" in outcome.out
    assert "result  0xbf400000 = -0.75" in outcome.out
    assert "using wgmma" in outcome.err


def test_json_is_a_vector_line_whose_stage_errors_add_up():
    first, second, last = mmaspec_command("explain", "V100", "MI250X", *XIE, "--json").records
    assert last == {"parting": {"stage": "align", "blocks": [0, 0]}}
    for record in (first, second):
        assert mmaspec.Vector.from_record(record).d == 0
        assert float.fromhex(record["exact"]) == -0.875
        assert sum(float.fromhex(stage["error"]) for stage in record["stages"]) == 0.875


def test_two_instructions_of_one_architecture():
    names = "wgmma.m64n8k32.f32.e4m3.e4m3", "mma.m16n8k32.f32.e4m3.e4m3.f32"
    numbers = "--a", "1,2^-7", "--b", "1,2^-7"
    outcome = mmaspec_command("explain", "H100", *(f"--instruction={x}" for x in names), *numbers)
    assert "They first part at align, on p1 = 2^-14" in outcome.out
    assert "wgmma makes it 0" in outcome.out
    assert "mma.sync keeps it whole" in outcome.out


def test_a_custom_unit_gives_the_other_unit_its_types(tmp_path):
    unit = mmaspec.custom_unit(a_format="bf16", block_size=4, fraction_bits=9, name="design")
    mmaspec.save_unit(unit, tmp_path / "design.toml")
    numbers = "--a", "2^100,2^90", "--b", "1,1"
    outcome = mmaspec_command("explain", "H100", tmp_path / "design.toml", *numbers)
    assert "design makes it 0" in outcome.out


def test_scales():
    numbers = "--a", "3", "--b", "1.5", "--scale-a", "4", "--scale-b", "2^-5"
    outcome = mmaspec_command("explain", "B200", "--type", "mxfp8", *numbers)
    assert "4.5 × 4 × 0.03125 = 0.5625, exponent -2" in outcome.out


def test_a_witness_is_explained_directly(witness):
    assert "They first part at align" in mmaspec_command("explain", "--file", witness).out
    (record,) = mmaspec_command("explain", "--file", witness, "--line", 2, "--json").records
    assert (record["arch"], record["d"]) == ("Hopper", "0xbf7fffff")


def test_a_line_runs_on_other_units(witness):
    (record,) = mmaspec_command("explain", "CDNA1", "--file", witness, "--json").records
    assert (record["arch"], record["d"]) == ("CDNA1", "0xbf800000")


def test_a_witness_across_the_two_kinds_of_fp8(tmp_path):
    vectors = separate([mmaspec.default_instruction(arch, "fp8") for arch in ("H100", "MI300X")])
    mmaspec.write_vectors(tmp_path / "both.jsonl", vectors)
    mmaspec.write_vectors(tmp_path / "one.jsonl", vectors[:1])
    both = mmaspec_command("explain", "--file", tmp_path / "both.jsonl")
    assert "They first part at" in both.out
    assert (
        mmaspec_command("explain", "H100", "MI300X", "--file", tmp_path / "one.jsonl").out
        == both.out
    )


def test_a_line_whose_result_is_wrong_is_a_mismatch(witness):
    mmaspec.write_vectors(witness, [replace(mmaspec.read_vectors(witness)[0], d=0x3F800000)])
    outcome = mmaspec_command("explain", "--file", witness)
    assert outcome.code == 1
    assert "the file has d = 0x3f800000" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (XIE, "name one or two"),
        (("V100", "A100", "H100", *XIE), "one unit or two"),
        (("H100", "--a", "0.1", "--b", "1"), "--round"),
        (("H100", "--a", "1"), "both --a and --b"),
        (("MI450X", *XIE), "not an architecture"),
        (("H100", "--line", "1"), "--file"),
        (("--file", "FILE", "--line", "3"), "no vector is on line 3"),
        (("--file", "FILE", *XIE), "not both"),
        (("--file", "FILE", "--type", "bf16"), "name an architecture"),
    ],
)
def test_bad_input_is_refused(witness, arguments, message):
    outcome = mmaspec_command("explain", *(witness if x == "FILE" else x for x in arguments))
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
