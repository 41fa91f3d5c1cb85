"""mmaspec verify."""

import gzip
import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

from command_line import mmaspec_command
from mmaspec import read_vectors, write_vectors
from mmaspec.files import reading
from shared_data import SHARED, captured_sets, needs_shared

HOPPER = {  # Xie et al.: -0.75 on Hopper, and -0.5 on Ampere
    "arch": "Hopper",
    "instruction": "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32",
    "a": ["0xf000", "0xb800", "0xb400", "0xb000"],
    "b": ["0x6400", "0x3c00", "0x3c00", "0x3c00"],
    "c": "0x4b000000",
    "d": "0xbf400000",
}
A = np.arange(15, dtype=np.float16).reshape(3, 5)
BULK = {"a": A, "b": A, "c": np.ones(3, np.float32), "d": np.float32([31, 256, 731])}


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def verify(lines, *options):
    Path("v.jsonl").write_text("\n".join(line and json.dumps(line) for line in lines))
    return mmaspec_command("verify", "v.jsonl", *options)


def verify_bulk(arrays, *options):
    np.savez("bulk.npz", **arrays)
    return mmaspec_command("verify", "bulk.npz", *options)


def test_each_mismatch_is_shown_with_its_line():
    lines = [HOPPER, "", HOPPER | {"arch": "Ampere"}, HOPPER | {"d": "0xbf400001"}]
    outcome = verify(lines)
    assert outcome.code == 1 and outcome.out.endswith("1 of 3 vectors match, 2 do not\n")
    assert "line 3: Ampere" in outcome.out and "line 4: Hopper" in outcome.out
    assert "file    0xbf400000  -0.75\n  oracle  0xbf000000  -0.5\n" in outcome.out
    *mismatches, summary = verify(lines, "--json").records
    assert [(record["line"], record["d"], record["expected"]) for record in mismatches] == [
        (3, "0xbf400000", "0xbf000000"),
        (4, "0xbf400001", "0xbf400000"),
    ]
    assert summary == {"vectors": 3, "mismatches": 2}


def test_unspecified_bits_make_no_mismatch():
    nan = HOPPER | {"c": "0x7fc00000", "d": "0x7fc00123"}
    assert verify([nan]).code == 1
    assert verify([nan | {"arch": "CDNA2", "instruction": "v_mfma_f32_16x16x16f16"}]).code == 0


def test_replaying_on_another_unit():
    Path("unit.toml").write_text('a_format = "f16"\nblock_size = 4\nfraction_bits = 25\n')
    assert verify([HOPPER], "--arch", "B200").code == 0
    assert verify([HOPPER], "--arch", "unit.toml").code == 0
    assert verify([HOPPER], "--arch", "A100").code == 1
    assert verify([HOPPER], "--arch", "MI300X", "--type", "f16").code == 1
    outcome = verify([HOPPER], "--arch", "H100", "--type", "bf16")
    assert outcome.code == 2 and "line 1: its formats are f16" in outcome.err


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ([], [], "no vectors"),
        (["", ""], [], "no vectors"),
        ([HOPPER | {"d": "0x0"}, HOPPER | {"version": 2}], [], "v.jsonl: line 2: "),
        ([HOPPER], ["--type", "f16"], "need --arch"),
        ([HOPPER], ["--arch", "sm_61"], "not an architecture"),
    ],
)
def test_an_empty_or_malformed_file_gives_no_result(lines, options, message):
    outcome = verify(lines, *options)
    assert (outcome.code, outcome.out) == (2, "") and message in outcome.err


def test_a_file_past_the_limit():
    with open("huge.jsonl", "wb") as file:
        file.truncate(257 << 20)
    assert "past the limit of 256 MiB" in mmaspec_command("verify", "huge.jsonl").err


def test_bulk_data_is_padded_and_chained():
    assert verify_bulk(BULK, "--arch", "V100").out == "3 of 3 vectors match\n"
    outcome = verify_bulk(BULK | {"d": np.float32([31, 257, 731])}, "--arch", "V100", "--json")
    mismatch, summary = outcome.records
    assert (outcome.code, mismatch["row"], mismatch["expected"]) == (1, 1, "0x43800000")
    assert summary == {"vectors": 3, "mismatches": 1}


def test_bulk_data_with_scales():
    arrays = {"a": [[1.0, 2.0]], "b": [[3.0, 0.5]], "c": [1.0], "d": [9.0]}
    scales = {"scale_a": [[4.0]], "scale_b": [[0.5]]}
    assert verify_bulk(arrays | scales, "--arch", "B200", "--type", "nvfp4").code == 0


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({name: array[:0] for name, array in BULK.items()}, "empty"),
        ({name: BULK[name] for name in "abc"}, "no array named d"),
        (BULK | {"d": BULK["d"][:1]}, "d must have shape (3,)"),
        (BULK | {"b": A.T}, "b must have shape (3, 5)"),
        (BULK | {"a": A.view(np.uint16)}, "give --type"),
    ],
)
def test_malformed_bulk_data(arrays, message):
    outcome = verify_bulk(arrays, "--arch", "V100")
    assert (outcome.code, outcome.out) == (2, "") and message in outcome.err


def test_bulk_data_needs_an_architecture():
    assert "give --arch" in verify_bulk(BULK).err


@needs_shared
def test_hardware_results():
    outcome = mmaspec_command("verify", SHARED / "hardware" / "published.jsonl")
    assert (outcome.code, outcome.out) == (0, "329 of 329 vectors match\n")
    capture = next(entry for entry in captured_sets() if entry["file"] == "A100_f16_f32.npz")
    arguments = ["verify", capture["path"], "--instruction", capture["instruction"], "--arch"]
    assert mmaspec_command(*arguments, "A100").out == "2000 of 2000 vectors match\n"
    assert mmaspec_command(*arguments, "H100").code == 1


def test_a_line_whose_instruction_the_architecture_lacks_runs_on_its_default():
    line = HOPPER | {"instruction": "wgmma.m64n8k16.f32.f16.f16"}
    assert verify([line], "--arch", "B200").code == 0
    outcome = verify([line], "--arch", "A100")
    assert outcome.code == 1 and "Ampere: using mma.sync" in outcome.err


def test_a_gzipped_file_is_read_whatever_its_name_and_however_many_pieces_it_has():
    pieces = [json.dumps(line).encode() + b"\n" for line in (HOPPER, HOPPER | {"d": "0x0"})]
    for name in ("v.jsonl.gz", "v.jsonl"):
        Path(name).write_bytes(b"".join(map(gzip.compress, pieces)))
        outcome = mmaspec_command("verify", name)
        assert outcome.code == 1 and "line 2" in outcome.out and "1 of 2 vectors" in outcome.out
    write_vectors("again.gz", read_vectors("v.jsonl.gz"))
    assert len(gzip.decompress(Path("again.gz").read_bytes()).splitlines()) == 2
    assert mmaspec_command("explain", "--file", "again.gz", "--line=1").code == 0
    assert "Hopper" in mmaspec_command("identify", "again.gz").out


def test_gzip_data_that_is_cut_off_damaged_huge_or_an_archive_is_refused(monkeypatch):
    whole = gzip.compress(json.dumps(HOPPER).encode())
    with tarfile.open("all.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("v.jsonl"))
    monkeypatch.setattr(reading, "MAX_PIPE_BYTES", 1 << 20)
    for content, message in (
        (whole[:-9], "gzip data is truncated or damaged"),
        (whole[:10] + b"\xff" + whole[11:], "gzip data is truncated or damaged"),
        (whole[:-8] + bytes(4) + whole[-4:], "gzip data is truncated or damaged"),
        (gzip.compress(b" " * (2 << 20)), "limit of 1 MiB for unpacked gzip data"),
        (Path("all.tar.gz").read_bytes(), "tar archive"),
    ):
        Path("v.gz").write_bytes(content)
        outcome = mmaspec_command("verify", "v.gz")
        assert outcome.code == 2 and "v.gz: " in outcome.err and message in outcome.err
