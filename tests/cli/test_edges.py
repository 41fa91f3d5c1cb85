"""What holds for every command: of its output files, its pipes, its JSON and its limits."""

import gzip
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import typer.main

import mmaspec
from command_line import mmaspec_command
from mmaspec.units.catalog import architecture
from mmaspec_cli.main import build_app

LINE = {"arch": "A100", "instruction": "mma.m16n8k8.f32.f16.f16.f32", "a": ["0x3c00"]}
LINE |= {"b": ["0x3c00"], "c": "0x00000000", "d": "0x3f800001"}
TCGEN05 = "tcgen05.mma.m64n8k16.kind"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    A, B = np.ones((16, 16), np.float16), np.ones((16, 8), np.float16)
    np.savez("ops.npz", A=A, B=B, D=np.full((16, 8), 16, np.float32))
    np.save("A.npy", A)
    np.save("B.npy", B)
    np.save("C.npy", np.zeros((16, 8), np.float32))
    Path("unit.toml").write_text('a_format = "f16"\nblock_size = 4\nfraction_bits = 24\n')
    Path("lines.jsonl").write_text(json.dumps(LINE))
    os.symlink("A.npy", "soft.npy")
    os.link("A.npy", "hard.npy")
    os.symlink("unit.toml", "plot.svg")
    os.symlink(".", "here")


@pytest.mark.parametrize(
    "command",
    [
        "gemm ops.npz --arch A100 -o ops.npz",
        "gemm ops.npz:A B.npy --arch A100 -o ./here/ops.npz",
        "gemm A.npy B.npy --arch A100 -o soft.npy",
        "gemm soft.npy B.npy --arch A100 -o A.npy",
        "gemm A.npy B.npy --arch A100 -o hard.npy",
        "gemm A.npy B.npy --arch A100 --bias C.npy -o C.npy",
        "run A.npy B.npy C.npy --arch A100 -o C.npy",
        "identify ops.npz -o ops.npz",
        "identify lines.jsonl --unit unit.toml -o unit.toml",
        "export unit.toml --language c -o unit.toml",
        "vectors --arch unit.toml -o unit.toml",
        "distinguish V100 unit.toml -o unit.toml",
        "accuracy --arch unit.toml --shape 2x2x4 --plot plot.svg",
        "check --arch unit.toml --compile-only -o unit.toml",
    ],
)
def test_no_input_is_lost_to_the_output(command):
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    outcome = mmaspec_command(*command.split())
    assert outcome.code == 2 and "would replace the input" in outcome.err
    assert before == {path: path.read_bytes() for path in Path().glob("*.*")}


def test_that_guard_knows_every_commands_output():
    for command in typer.main.get_command(build_app()).commands.values():
        for parameter in command.params:
            assert "-o" not in parameter.opts or parameter.name in ("output", "plot")
            assert parameter.name not in ("file", "files") or parameter.metavar == "FILE"


def test_a_word_that_is_not_read_as_a_file_may_be_the_outputs_name():
    Path("dot").write_text("old")
    outcome = mmaspec_command(
        *["export", "unit.toml", "--language", "smt2", "--name", "dot", "-o", "dot"]
    )
    assert outcome.code == 0 and "define-fun" in Path("dot").read_text()


@pytest.mark.parametrize(
    "command",
    [
        "export unit.toml -o out.h",
        "vectors V100 --type f16 -o out.hex",
        *(f"gemm ops.npz --arch A100 -o D.{kind}" for kind in ("npy", "safetensors", "csv")),
    ],
)
def test_gz_after_an_outputs_name_only_compresses_it(command):
    assert [mmaspec_command(*f"{command}{end}".split()).code for end in ("", ".gz")] == [0, 0]
    name = command.split()[-1]
    assert gzip.decompress(Path(f"{name}.gz").read_bytes()) == Path(name).read_bytes()


def test_an_archive_may_be_gzipped_too():
    assert mmaspec_command("gemm", "ops.npz", "--arch", "A100", "-o", "D.npz.gz").code == 0
    command = ["gemm", "A.npy", "B.npy", "D.npz.gz:D", "--arch", "A100"]
    assert mmaspec_command(*command).out.split() == ["32"] * 128
    assert "would replace the input" in mmaspec_command(*command, "-o", "D.npz.gz").err


def test_json_survives_what_it_has_no_number_for():
    extra = '"seen": [NaN, {"x": -Infinity}, 1e999], "note": "NaN"}'
    Path("lines.jsonl").write_text(f"{json.dumps(LINE)[:-1]}, {extra}")
    outcome = mmaspec_command("verify", "lines.jsonl", "--json")
    mismatch, _ = outcome.records
    assert outcome.code == 1 and mismatch["expected"] == "0x3f800000"
    assert (mismatch["seen"], mismatch["note"]) == (["nan", {"x": "-inf"}, "inf"], "NaN")


def in_a_shell(command, **streams):
    line = f"exec {sys.executable} -m mmaspec_cli {command}"
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run(line, shell=True, text=True, timeout=300, env=buffered, **streams)


@pytest.mark.parametrize(
    ("command", "stream"),
    [
        ("--help", "stdout"),  # written by typer
        ("--version", "stdout"),  # too short to be written before the end
        ("list --json", "stdout"),
        ("list nothing", "stderr"),
    ],
)
def test_a_closed_pipe_ends_a_command_with_141(command, stream):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing) as _:
        ended = in_a_shell(command, **{stream: writing})
    assert (ended.returncode, ended.stderr or "") == (141, "")


@pytest.mark.parametrize(
    ("command", "status", "said"),
    [
        ("verify lines.jsonl >&-", 141, ""),
        ("export unit.toml -o unit.smt2 >&-", 0, "wrote unit.smt2\n"),
        ("list nothing 2>&-", 2, ""),
        ("--version >/dev/full", 2, "error: [Errno 28] No space left on device\n"),
    ],
)
def test_a_closed_or_full_stream_gives_no_traceback(command, status, said):
    if "/dev/full" in command and not os.path.exists("/dev/full"):
        pytest.skip("there is no /dev/full")
    ended = in_a_shell(command)
    assert (ended.returncode, ended.stdout, ended.stderr) == (status, "", said)


@pytest.mark.parametrize(
    ("shapes", "options", "limit"),
    [
        ([(0, 2 * 10**9), (2 * 10**9, 0)], "--split-k 100000000", "16,777,216"),
        ([(0, 1 << 24), (1 << 24, 0)], "--split-k 100000000", "65,536"),
        ([(0, 1 << 24), (1 << 24, 0)], "--order slices=9999999,share=deal", "65,536"),
        ([(0, 1 << 24), (1 << 24, 0)], "--order slices=999999,share=floor", "65,536"),
        ([(0, 1 << 24), (1 << 24, 0)], "--order stream=999999999999,tile=1x1", "65,536"),
        ([(1, 4096), (4096, 1)], "--order stripes=1000000x1", "65,536"),
        ([(1, 4096), (4096, 1)], "--order slices=256,residue=1000000", "33,554,432"),
        ([(1, 4096), (4096, 1)], "--order stripes=999x1,reads=1000x1000x1", "33,554,432"),
        ([(1, 4096), (4096, 1)], "--order slices=30,residue=1000000,promote_every=16", "1,048,576"),
        ([(2000, 1), (1, 2000)], "--order tile=1x1,stagger=1x2", "262,144"),
        ([(8000, 1), (1, 8000)], "", "4,194,304"),
        ([(1 << 24, 0), (0, 0)], "", "4,194,304"),
    ],
)
def test_an_absurd_product_is_refused_at_a_stated_limit(shapes, options, limit):
    np.savez("ops.npz", **{x: np.ones(shape, "f2") for x, shape in zip("AB", shapes, strict=True)})
    outcome = mmaspec_command("gemm", "ops.npz", "--arch", "A100", *options.split())
    assert outcome.code == 2 and limit in outcome.err
    assert limit in (Path(__file__).parents[2] / "docs/reference/files.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("command", "limit"),
    [
        ("accuracy --arch A100 --shape 1x1x1000000000", "67,108,864"),
        ("accuracy --arch A100 --shape 99999x99999x1 --sample 99999", "16,777,216"),
        ("vectors A100 --type f16 --random 999999999999999", "1000000000"),
        ("distinguish V100 A100 --count 999999999", "100000"),
        ("prove --jobs 99999", "1024"),
        ("run wide.npz --arch A100 --type b1 -o D.npy", "1 GiB"),
    ],
)
def test_so_is_any_other_absurd_request(command, limit):
    np.savez("wide.npz", A=np.ones((600, 1, 16, 256), bool), B=np.ones((600, 256, 8), bool))
    outcome = mmaspec_command(*command.split())
    assert outcome.code == 2 and limit in outcome.err


def test_python_has_those_limits_too():
    empty = np.ones((0, 2 * 10**9), np.float16)
    with pytest.raises(mmaspec.InputError, match="A is empty"):
        mmaspec.gemm(empty, empty.T, arch="A100", sparse=True)
    with pytest.raises(mmaspec.InputError, match="values is empty"):
        mmaspec.quantise(empty, "mxfp8")
    with pytest.raises(mmaspec.InputError, match="limit of 1,073,741,824"):
        mmaspec.testing.exact_inputs((10**6, 10**6, 1))


def test_a_factor_is_spelt_as_any_other_value():
    np.save("C.npy", np.ones((16, 8), np.float32))
    command = ["gemm", "A.npy", "B.npy", "C.npy", "--arch", "A100", "--json"]
    (record,) = mmaspec_command(*command, "--alpha", "2^-3", "--beta", "-0x1.8p0").records
    assert record["values"][0][0] == 16 / 8 - 1.5
    refused = mmaspec_command(*command, "--alpha", "0x3c00")
    assert refused.code == 2 and "not the bit pattern" in refused.err
    drawn = [
        mmaspec.accuracy(arch="A100", shape=(2, 2, 16), distribution=f"normal:0,{deviation}")
        for deviation in ("2^-3", "0.125")
    ]
    assert drawn[0] == drawn[1]


def test_all_assumptions_are_said_in_one_line():
    np.savez("ints.npz", a=np.ones((4, 32), "i1"), b=np.ones((4, 32), "i1"), d=np.full(4, 32, "i4"))
    outcome = mmaspec_command("identify", "ints.npz")
    (line,) = (line for line in outcome.err.splitlines() if "assumed" in line)
    assert outcome.code == 0 and "Ampere" in line and "Hopper" in line


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("mmaspec ex", ["explain", "export"]),
        ("mmaspec gemm --promote-e", ["--promote-every"]),
        ("mmaspec gemm --arch Ada-", ["Ada-Lovelace"]),
        ("mmaspec gemm --order cutlass2-u", ["cutlass2-universal"]),
        ("mmaspec list Hop", ["Hopper"]),
        ("mmaspec list --type nvf", ["nvfp4"]),
        ("mmaspec export MI100 --instruction v_mfma_f32_16x16x16f", ["v_mfma_f32_16x16x16f16"]),
        ("mmaspec run --arch V100 --instruction v_", []),
        ("mmaspec export V100 --instruction v_", []),
        ("mmaspec gemm --arch=Hop", ["Hopper"]),
        ("mmaspec gemm --order slices=2 --type nvf", ["nvfp4"]),
        (f"mmaspec run --arch=B200 --instruction {TCGEN05}::f16.f16", ["f16.f16.f16.f16"]),
        (f"mmaspec run --arch B200 --instruction {TCGEN05[:-7]}8.kind::", ["tf32.f32.tf32.tf32"]),
        ("mmaspec verify li", []),  # The shell then offers files.
    ],
)
def test_the_shell_is_told_how_a_word_can_go_on(typed, offered, monkeypatch):
    monkeypatch.setenv("_MMASPEC_COMPLETE", "complete_bash")
    words = re.findall(r"[=:]+|[^ =:]+", typed)  # as bash cuts them
    monkeypatch.setenv("COMP_WORDS", "\n".join(words))
    monkeypatch.setenv("COMP_CWORD", str(len(words) - 1))
    assert mmaspec_command().out.split() == offered


def test_every_architecture_that_is_offered_is_taken(monkeypatch):
    monkeypatch.setenv("_MMASPEC_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "mmaspec\nlist\n")
    monkeypatch.setenv("COMP_CWORD", "2")
    meant = {architecture(name).name for name in mmaspec_command().out.split()}
    assert meant == set(mmaspec.architecture_names())
