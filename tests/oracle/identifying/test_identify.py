"""Identifying a dump, from Python and from the command line."""

import json
from dataclasses import replace

import numpy as np
import pytest

import mmaspec
from command_line import mmaspec_command
from mmaspec.search.sampling import sample
from shared_data import captured_sets, needs_shared

HOPPER, AMPERE, CDNA1, CDNA3 = (
    mmaspec.default_instruction(arch, "f16") for arch in ("H100", "A100", "CDNA1", "CDNA3")
)
DESIGN = mmaspec.custom_unit(name="design", a_format="f16", block_size=4, k=8, fraction_bits=20)


def dump(op, count=200, kind="normal"):
    a, b, c, *scales = sample(op, count, kind)
    scales = dict(zip(("scale_a", "scale_b"), scales, strict=False))
    return {"a": a, "b": b, "c": c, "d": op.dot(a, b, c, **scales), **scales}


def vectors_of(op, count=30):
    rows = zip(*(bits.tolist() for bits in sample(op, count)), strict=True)
    return [mmaspec.Vector.computed(op, *row) for row in rows]


def saved(path, arrays):
    np.savez(path, **arrays)
    return path


def archs(found):
    return {op.arch for op in found.fitting}


@needs_shared
def test_each_hardware_capture_lists_its_true_instruction():
    sets = captured_sets()
    assert len(sets) == 48
    for entry in sets:
        true = mmaspec.instruction(entry["arch"], entry["instruction"])
        found = mmaspec.identify(**np.load(entry["path"]), type=true.a_format)
        assert true in found.fitting, entry["file"]
        assert found.results == 2000


@needs_shared
def test_the_command_tells_an_h100s_two_fp8_arithmetics_apart():
    (entry,) = (one for one in captured_sets() if one["file"] == "H100_e4m3_f32.npz")
    outcome = mmaspec_command("identify", entry["path"], "--type", "e4m3", "--json")
    counts = {(line["arch"], line["instruction"]): line["mismatches"] for line in outcome.records}
    assert outcome.code == 0
    assert counts["Hopper", entry["instruction"]] == 0
    assert counts["Hopper", "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32"] > 1000


def test_mismatches_are_counted_one_by_one():
    arrays = dump(CDNA3)
    arrays["d"][[3, 5, 7]] += 1
    found = mmaspec.identify(**arrays, type="f16")
    assert not found.fitting
    assert (found.candidates[0].op.arch, found.candidates[0].mismatches) == ("CDNA3", 3)


@pytest.mark.parametrize("depth", [5, 16, 43])
@pytest.mark.parametrize("batch", [(), (2,)])
def test_matrices_of_any_depth(depth, batch):
    random = np.random.default_rng(depth)
    A, B = random.normal(size=(*batch, 9, depth)), random.normal(size=(depth, 9))
    A, B, C = A.astype(np.float16), B.astype(np.float16), random.normal(size=9).astype(np.float32)
    found = mmaspec.identify(A, B, C, mmaspec.gemm(A, B, C, arch="A100"))
    assert AMPERE in found.fitting
    assert archs(found) == {"Turing", "Ampere", "Ada Lovelace"}
    assert found.results == 81 * (2 if batch else 1)


def test_scaled_dumps():
    op = mmaspec.default_instruction("B200", "nvfp4")
    arrays = dump(op, 20)
    assert op in mmaspec.identify(**arrays, type="nvfp4").fitting
    arrays["scale_a"] = arrays["scale_a"][:, ::-1]
    assert not mmaspec.identify(**arrays, type="nvfp4").fitting


def test_f32_arrays_may_have_gone_through_tf32():
    op = mmaspec.default_instruction("A100", "tf32")
    arrays = dump(op)
    arrays |= {name: arrays[name].view(np.float32) for name in "ab"}
    assert op in mmaspec.identify(**arrays).fitting
    assert not mmaspec.identify(**arrays, type="f32").fitting


@pytest.mark.parametrize(
    ("a", "d", "expected"),
    [
        (np.nan, 0x7FFFFFFF, {"Hopper", "CDNA1"}),
        (np.nan, 0xFFC00000, {"CDNA1", "CDNA3"}),
        (np.nan, 0x7F812345, {"CDNA1"}),
        (0.0, 0x80000000, {"CDNA1"}),
    ],
)
def test_only_specified_bits_rule_an_instruction_out(a, d, expected):
    found = mmaspec.identify(np.float16([[a]]), np.float16([[1]]), None, np.uint32([d]))
    assert {op.arch for op in found.fitting if op in (HOPPER, CDNA1, CDNA3)} == expected


def test_a_result_that_is_only_a_number_has_no_nan_bits():
    a = np.float16([[np.nan]])
    assert {HOPPER, CDNA3} <= set(mmaspec.identify(a, a, None, [np.nan]).fitting)
    huge = np.float16([[np.nan], [0]]), np.float16([[1], [0]]), [0.0, 2.0**60], [np.nan, 2.0**60]
    assert {HOPPER, CDNA3} <= set(mmaspec.identify(*huge).fitting)
    line = mmaspec.Vector(HOPPER, [0], [0], 0, 0x80000000)
    assert HOPPER not in mmaspec.identify([line]).fitting
    assert HOPPER in mmaspec.identify([replace(line, match="value")]).fitting


def test_separating_inputs_settle_what_a_weak_dump_leaves_open():
    ones = np.ones((1, 4), np.float32)
    found = mmaspec.identify(ones, ones, None, np.float32([4]), type="tf32")
    assert len(found.groups) >= 4
    inputs = found.separating()
    for group in found.groups:
        answers = [vector for some in inputs for vector in some if vector.op == group[0]]
        assert mmaspec.identify(answers).groups == [group]


def test_the_command_offers_separating_inputs(tmp_path):
    ones = np.ones((1, 4), np.float32)
    path = saved(tmp_path / "dump.npz", {"A": ones, "B": ones.T, "D": np.float32([[4]])})
    written = tmp_path / "next.jsonl"
    outcome = mmaspec_command("identify", path, "--type", "tf32", "-o", written)
    assert outcome.code == 0
    assert outcome.out.startswith("Several fit")
    assert "separating input 1:" in outcome.out
    assert mmaspec_command("verify", written).code == 0
    records = mmaspec_command("identify", path, "--type", "tf32", "--json").records
    offered = [line for record in records for line in record["separating"]]
    assert all(json.loads(line) in offered for line in written.read_text().splitlines())


def test_a_custom_unit_fits_only_when_it_is_offered(tmp_path):
    path = saved(tmp_path / "dump.npz", dump(DESIGN))
    mmaspec.save_unit(DESIGN, tmp_path / "design.toml")
    without = mmaspec_command("identify", path, "--type", "f16")
    assert (without.code, without.out.split()[:2]) == (1, ["No", "instruction"])
    outcome = mmaspec_command(
        "identify", path, "--type", "f16", "--unit", tmp_path / "design.toml", "--json"
    )
    assert outcome.code == 0
    assert [line["instruction"] for line in outcome.records if not line["mismatches"]] == ["design"]


def test_a_vector_files_own_label_is_not_trusted(tmp_path):
    lines = [replace(vector, op=HOPPER) for vector in vectors_of(CDNA3)]
    lines.append(mmaspec.Vector(HOPPER, [0x3C00], [0x4000], 0, 0x40000000))
    mmaspec.write_vectors(tmp_path / "dump.jsonl", lines)
    records = mmaspec_command("identify", tmp_path / "dump.jsonl", "--json").records
    assert {line["arch"] for line in records if not line["mismatches"]} == {"CDNA3", "CDNA4"}
    assert records[0]["results"] == 31


@pytest.mark.parametrize("label", [{}, {"arch": "MI450X", "instruction": "v_mfma_new"}])
@pytest.mark.parametrize("accumulator", ["f16", "f32"])
def test_lines_need_not_name_a_known_instruction(tmp_path, label, accumulator):
    op, path = mmaspec.default_instruction("H100", "e5m2", accumulator=accumulator), tmp_path / "x"
    records = [vector.to_record() for vector in vectors_of(op)]
    path.write_text("".join(json.dumps({x: r[x] for x in "abcd"} | label) + "\n" for r in records))
    assert op.name in mmaspec_command("identify", path, "--type", "e5m2").out.split("nearest")[0]
    assert mmaspec_command("identify", path).code == 2


@pytest.mark.parametrize(
    ("digits", "options"), [("%.18e", []), ("%.9g", ["--round", "--accumulator", "f32"])]
)
def test_four_text_files(tmp_path, digits, options):
    arrays = dump(CDNA3, 40)
    for name, dtype in zip("abcd", ("f2", "f2", "f4", "f4"), strict=True):
        np.savetxt(tmp_path / f"{name}.csv", arrays[name].view(dtype), digits, delimiter=",")
    command = ["identify", *(tmp_path / f"{name}.csv" for name in "abcd"), "--type", "f16"]
    records = mmaspec_command(*command, *options, "--json").records
    assert {line["arch"] for line in records if not line["mismatches"]} == {"CDNA3", "CDNA4"}
    assert ("pass --round" in mmaspec_command(*command).err) == bool(options)


def test_vectors_of_several_types_need_a_choice():
    lines = vectors_of(HOPPER, 3) + vectors_of(mmaspec.default_instruction("H100", "bf16"), 2)
    with pytest.raises(mmaspec.InputError, match="f16 to f32; bf16 to f32"):
        mmaspec.identify(lines)
    assert mmaspec.identify(lines, type="bf16").results == 2


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, [], "--type"),
        ({}, ["--type", "e3m4"], "no instruction takes e3m4"),
        ({}, ["--type", "f16", "--accumulator", "f16"], "uint32"),
        ({}, ["--type", "nvfp4"], "scale_a"),
        ({}, ["--type", "f16", "--round"], "needs --accumulator"),
        ({"b": np.zeros((4, 15), np.uint16)}, ["--type", "f16"], "shapes"),
        ({"c": np.zeros(3, np.uint32)}, ["--type", "f16"], "c must have shape"),
        ({"d": np.full(4, 0.1)}, ["--type", "f16"], "not exactly representable in f32"),
        ({x: np.zeros((0, 4)[: 1 + (x in "ab")]) for x in "abcd"}, ["--type", "f16"], "empty"),
    ],
)
def test_bad_dumps_are_refused(tmp_path, change, options, message):
    path = saved(tmp_path / "dump.npz", dump(HOPPER, 4) | change)
    outcome = mmaspec_command("identify", path, *options)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


def test_rdna_is_told_from_the_rest_and_assumed_gpus_are_left_out():
    found = mmaspec.identify(**dump(mmaspec.default_instruction("RDNA3.5", "f16")), type="f16")
    assert [(op.arch, op.name) for op in found.fitting] == [("RDNA3", "v_wmma_f32_16x16x16_f16")]


def test_an_integer_dump_shows_where_its_sums_were_clamped():
    op = mmaspec.instruction("RDNA4", "v_wmma_i32_16x16x16_iu8 neg_lo:[1,1,0] clamp")
    a, b, c = (bits.view(f"i{bits.itemsize}") for bits in sample(op, 100, "edge"))
    assert mmaspec.identify(a, b, c, op.dot(a, b, c)).fitting == [op]
    lines = mmaspec.conformance_suite(op)
    assert mmaspec.identify(lines).fitting == [op]


def test_sparse_instructions_are_tried_where_no_dense_one_fits():
    op = mmaspec.default_instruction("RDNA4", "f16", sparse=True)
    A, B = np.random.default_rng(0).normal(size=(2, 30, 30)).astype(np.float16)
    A[::2, ::2] = A[1::2, 1::2] = 0
    assert mmaspec.identify(A, B, None, mmaspec.gemm(A, B, arch=op)).fitting == [op]
    assert mmaspec.identify(mmaspec.conformance_suite(op)).fitting == [op]
    with pytest.raises(mmaspec.InputError, match="is not 2:4 sparse"):
        mmaspec.identify(B, B, None, A.astype(np.float32), sparse=True)
