"""mmaspec list."""

import pytest

import mmaspec
from command_line import mmaspec_command
from mmaspec.units.custom import RULES
from mmaspec.units.describe import describe


def test_the_folded_lines_cover_every_instruction_once():
    records = mmaspec_command("list", "--json").records
    assert sum(len(record["shapes"]) for record in records) == len(mmaspec.instructions())
    text = mmaspec_command("list").out
    for record in records:
        op = mmaspec.instruction(record["arch"], record["instruction"])
        assert {"m": op.m, "n": op.n, "k": op.k} == record["shapes"][0]
        assert record["folded"] in text


def test_hopper_has_two_fp8_arithmetics_with_their_own_evidence():
    records = mmaspec_command("list", "h100", "--type", "e4m3", "--json").records
    by_name = {record["folded"]: record for record in records}
    wgmma = by_name["wgmma.mma_async.sync.aligned.m64nNk32.f32.e4m3.e4m3"]
    assert wgmma["arithmetic"]["fraction_bits"] == 13 and len(wgmma["shapes"]) == 32
    assert wgmma["evidence"] == "captured" and "c = 0" in wgmma["caveats"][0]
    mma = by_name["mma.sync.aligned.m16n8k16.row.col.f32.e4m3.e4m3.f32"]
    assert (mma["arithmetic"]["half"]["fraction_bits"], mma["unspecified"]) == (25, ["nan-bits"])


def test_text_says_the_arithmetic_the_shapes_and_what_the_evidence_means():
    text = " ".join(mmaspec_command("list", "B200", "--type", "bf16").out.split())
    assert "blocks of 16; terms keep 25 fraction bits; exponent floor -133; rounded toward" in text
    assert "ws.mMnNk16.kind::f16.f32.bf16.bf16 M = 32, 64, 128; N = 64, 128, 256" in text
    assert "M = 64, 128; N = 8..256 by 8" in text
    assert "model no hardware results checked here" in text
    assert "Unspecified: a NaN's bits and a zero's sign" in " ".join(
        mmaspec_command("list", "CDNA1").out.split()
    )


def test_a_description_tells_apart_all_arithmetics_of_the_same_formats():
    rules = {op.arithmetic for op in mmaspec.instructions()}
    keys = {(describe(r), r.a_format, r.b_format, r.c_format, r.d_format) for r in rules}
    assert len(keys) == len(rules)
    assert set(RULES) - {rule.name for rule in rules} == {"tailored-sum"}  # No GPU follows it.


def test_a_custom_unit(tmp_path):
    (tmp_path / "mine.toml").write_text('a_format = "bf16"\nblock_size = 4\nfraction_bits = 30\n')
    out = mmaspec_command("list", tmp_path / "mine.toml").out
    assert "terms keep 30 fraction bits" in out and "mine  m16n8k4, bf16" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["Hoper"], "Nearest: Hopper"), (["V100", "--type", "bf16"], "no instruction for bf16")],
)
def test_bad_input(arguments, message):
    outcome = mmaspec_command("list", *arguments)
    assert (outcome.code, outcome.out) == (2, "") and message in outcome.err


def test_the_architecture_may_be_an_option():
    assert mmaspec_command("list", "--arch", "V100").out == mmaspec_command("list", "V100").out
    assert mmaspec_command("list", "A100", "--arch", "V100").code == 2
