"""`make evidence`, on the first lines of the files that it clones."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mmaspec
from evidence import matlab_tensor_core
from evidence.__main__ import main
from mmaspec.values.arrays import to_values
from shared_data import SHARED, captured_sets, needs_shared

pytestmark = needs_shared

ROOT = Path(__file__).resolve().parents[2]
SAMPLE = SHARED / "hardware" / "upstream_sample"
D = "model_validation/H100/bf16/d_H100_fp32.txt"


@pytest.fixture
def clone(tmp_path):
    return Path(shutil.copytree(SAMPLE, tmp_path / "a clone", copy_function=shutil.copyfile))


def make(*settings):
    """With the tests' own Python, which needs nothing installed."""
    command = ["make", "-s", "-o", ".venv/.base", f"BIN={Path(sys.executable).parent}", "evidence"]
    environment = os.environ | {"MAKEFLAGS": "", "VENV": ".venv", "CAPTURES": ""}
    return subprocess.run(
        [*command, *settings], cwd=ROOT, env=environment, capture_output=True, text=True
    )


def test_an_existing_clone_is_replayed_and_a_part_is_not_called_the_whole(clone):
    run = make(f"CAPTURES={clone}")
    assert run.returncode == 0, run.stderr
    assert run.stdout.splitlines()[-1] == "200 of 200 results match, bit for bit, in 10 sets."
    assert "240,000 results in 48 sets" in run.stderr


def test_the_pinned_commit_is_cloned_and_must_be_whole(clone, tmp_path):
    def git(*arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", "-C", clone, *who, *arguments], text=True)

    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "Pinned")
    pinned = git("rev-parse", "--short", "HEAD").strip()
    (clone / D).write_text("later")
    git("commit", "-qam", "Later")
    run = make(f"UPSTREAM={clone.as_uri()}", f"COMMIT={pinned}", f"CLONE={tmp_path / 'clone'}")
    assert "200 of 200 results match" in run.stdout, run.stderr
    assert run.returncode != 0


def test_one_wrong_bit_is_reported(clone, capsys):
    lines = (clone / D).read_text().split()
    lines[6] = f"{int(lines[6], 2) ^ 1:032b}"
    (clone / D).write_text("\r\n".join(lines), "utf-8-sig")
    assert main([str(clone)]) == 1
    printed = capsys.readouterr().out
    assert f"result 7 of {clone / D} is {int(lines[6], 2):#010x}" in printed
    assert "199 of 200" in printed


@pytest.mark.parametrize(
    ("text", "message"),
    [("0101\n", "line 1: expected 1 × 32 digits"), ("0" * 32, "have 20, 20, 20, 1 lines")],
)
def test_a_damaged_file_is_named(clone, capsys, text, message):
    (clone / D).write_text(text)
    with pytest.raises(SystemExit, match="2"):
        main([str(clone)])
    assert message in capsys.readouterr().err


def test_a_folder_with_no_results_is_no_success(tmp_path):
    with pytest.raises(SystemExit, match="2"):
        main([str(tmp_path)])


def test_all_48_sets_are_replayed_with_the_instructions_that_made_them(tmp_path, capsys):
    """Only two GPUs are in the sample, so the others' results are written out in its layout."""
    ours = {(one.gpu, one.instruction): one for one in matlab_tensor_core.captured_sets()}
    for entry in sorted(captured_sets(), key=lambda entry: "_f32" in entry["file"]):
        op = mmaspec.instruction(entry["arch"], entry["instruction"])
        paths = ours.pop((entry["file"].split("_")[0], op)).paths(tmp_path)
        paths[0].parent.mkdir(parents=True, exist_ok=True)
        formats = (op.a_format, op.b_format, op.c_format, op.d_format)
        with np.load(entry["path"]) as data:
            for letter, path, format in zip("abcd", paths, formats, strict=True):
                words = to_values(data[letter][:50], format).astype(np.float32).view(np.uint32)
                spelling = "08x" if letter in "ab" else "032b"
                rows = (" ".join(f"{w:{spelling}}" for w in row) for row in words.reshape(50, -1))
                if (letter, op.family) != ("c", "wgmma"):
                    path.write_text("\n".join(rows))
    assert not ours
    assert main([str(tmp_path)]) == 0
    assert "2,400 of 2,400 results match, bit for bit, in 48 sets" in capsys.readouterr().out
