"""mmaspec distinguish and mmaspec vectors, as a user runs them."""

import re

import pytest

import mmaspec
from command_line import mmaspec_command

WGMMA, MMA = "wgmma.m64n8k32.f32.e4m3.e4m3", "mma.m16n8k32.f32.e4m3.e4m3.f32"


@pytest.fixture
def unit_file(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(
        'a_format = "bf16"\nfraction_bits = 22\nblock_size = 4\nexponent_floor = -130\n'
    )
    return path


def test_a_witness_is_a_vector_line_for_each_unit_that_verify_accepts(tmp_path):
    path = tmp_path / "witness.jsonl"
    outcome = mmaspec_command("distinguish", "A100", "T4", "MI300X", "--json", "-o", path)
    assert outcome.code == 0 and "Ampere: using mma" in outcome.err
    assert [(x["arch"], x["group"]) for x in outcome.records] == [
        ("Ampere", 1),
        ("Turing", 1),
        ("CDNA3", 2),
    ]
    assert outcome.records[0]["d"] == outcome.records[1]["d"] != outcome.records[2]["d"]
    assert path.read_text() == outcome.out
    assert mmaspec_command("verify", path).code == 0


def test_equivalent_units_print_one_line(tmp_path):
    outcome = mmaspec_command("distinguish", "H100", "B200", "--json", "-o", tmp_path / "none")
    (record,) = outcome.records
    assert (outcome.code, record["verdict"]) == (0, "equivalent")
    assert not (tmp_path / "none").exists()


def test_two_instructions_of_one_architecture_are_compared():
    outcome = mmaspec_command(
        "distinguish", "H100", "--instruction", WGMMA, "--instruction", MMA, "--fewest", "--json"
    )
    first, second = outcome.records
    assert first["instruction"].startswith("wgmma") and second["instruction"].startswith("mma")
    assert first["d"] != second["d"] and first["fewest"] == "proved"


def test_the_printed_witness_reproduces_the_printed_bits():
    text = mmaspec_command("distinguish", "A100", "H100", "--type", "bf16").out
    (position, a, b), c = text.splitlines()[1].split(), re.search(r"c = (\S+);", text)[1]
    options = [f"--a={a}", f"--b={b}", f"--c={c}", "--arch=A100", "--arch=H100", "--type=bf16"]
    compared = mmaspec_command("compare", *options, "--json").records
    assert position == "0" and {x["d"] for x in compared} == set(re.findall(r"0x\w+", text))


def test_a_custom_unit_gives_its_type_to_the_architectures(unit_file):
    first, second = mmaspec_command("distinguish", "A100", unit_file, "--json").records
    assert "bf16" in first["instruction"] and second["unit"]["name"] == "mine"


def test_what_is_left_unsettled_exits_with_1():
    outcome = mmaspec_command("distinguish", "MI100", "MI250", "--timeout", "0.001", "--json")
    assert (outcome.code, outcome.records[0]["verdict"]) == (1, "unknown")


@pytest.mark.parametrize(
    "arguments",
    [
        "distinguish",
        "distinguish H100",
        "distinguish H100 MI450X",
        "distinguish A100 H100 --type f32",
        "distinguish A100 H100 --min-magnitude 0x3c00",
        "distinguish A100 H100 --max-magnitude nan",
        "distinguish A100 H100 --timeout -1",
        f"distinguish Ada H100 B200 --instruction {MMA} --instruction {MMA}",
        f"distinguish Ada H100 --instruction {MMA} --type f16",
        "vectors",
        "vectors H100",
        "vectors H100 --arch A100 --type f16",
        "vectors H100 --type f16 --format hex --json",
        "vectors H100 --type f16 --timeout nan",
        "vectors H100 --type f16 -o no/such/folder/suite.hex",
    ],
)
def test_bad_input_exits_with_2(arguments):
    outcome = mmaspec_command(*arguments.split())
    assert (outcome.code, outcome.out) == (2, "") and "error:" in outcome.err


def test_vectors_prints_the_suite():
    op = mmaspec.default_instruction("H100", "bf16")
    outcome = mmaspec_command("vectors", "--arch", "H100", "--type", "bf16")
    assert list(map(mmaspec.Vector.from_record, outcome.records)) == mmaspec.conformance_suite(op)
    assert outcome.code == 0 and "0 unknown" in outcome.err


@pytest.mark.parametrize(("arch", "type"), [("MI250", "f16"), ("B200", "nvfp4"), ("A100", "tf32")])
def test_the_hex_holds_each_vector_where_its_comments_say(arch, type, tmp_path):
    path = tmp_path / "suite.hex"
    assert mmaspec_command("vectors", arch, "--type", type, "-o", path).code == 0
    text, suite = (
        path.read_text("ascii"),
        mmaspec.conformance_suite(mmaspec.default_instruction(arch, type)),
    )
    words = [int(word, 16) for word in re.sub(r"//.*", "", text).split()]
    assert f"vectors [0:{len(suite) - 1}]" in text
    fields = re.findall(r"^// \[(\d+):(\d+)\] +(\w+)", text, re.MULTILINE)
    assert {name for *_, name in fields} >= {"a", "b", "c", "d", "match"}
    for word, vector in zip(words, suite, strict=True):
        for high, low, name in fields:
            value = vector.match == "value" if name == "match" else getattr(vector, name)
            codes = value if isinstance(value, tuple) else (value,)
            width = (int(high) + 1 - int(low)) // len(codes)
            assert codes == tuple(
                word >> int(low) + n * width & (1 << width) - 1 for n in range(len(codes))
            )


def test_a_custom_units_neighbours_are_all_settled(unit_file, tmp_path):
    path = tmp_path / "suite.jsonl"
    outcome = mmaspec_command("vectors", unit_file, "--neighbours", "--json", "-o", path)
    fates, suite = {x["neighbour"]: x for x in outcome.records}, mmaspec.read_vectors(path)
    assert outcome.code == 0 and {x["verdict"] for x in fates.values()} == {"caught"}
    vector = suite[fates["fraction_bits=23"]["vector"] - 1]
    wider = mmaspec.custom_unit(
        a_format="bf16", fraction_bits=23, block_size=4, exponent_floor=-130
    )
    assert wider.reference(vector.a, vector.b, vector.c) != vector.d


def test_an_equivalence_across_formats_is_only_about_the_values_that_both_hold(tmp_path):
    for format in ("e2m1", "e2m3"):
        text = f'a_format = "{format}"\nblock_size = 1\nfraction_bits = 10\nd_format = "f16"'
        (tmp_path / f"{format}.toml").write_text(text)
    run = mmaspec_command("distinguish", tmp_path / "e2m1.toml", tmp_path / "e2m3.toml")
    assert "on every input of 1 products whose values all their formats hold." in run.out
