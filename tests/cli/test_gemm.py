"""mmaspec gemm: its files and options reach `mmaspec.gemm`, which the other files test."""

import numpy as np
import pytest

import mmaspec
from command_line import mmaspec_command
from kernel_checks import assert_same_bits

RANDOM = np.random.default_rng(0)
A, B = (RANDOM.normal(0, 4, shape).astype(np.float16) for shape in [(7, 100), (100, 9)])
C, ROWS, COLUMNS = (RANDOM.standard_normal(x, np.float32) for x in [(7, 9), (7, 4), (4, 9)])
SCALED = "--promote-every 32 --promote-scale-a rows.npy --promote-scale-b scales.npz:columns"
PROMOTED = {"promote_every": 32, "promote_scale_a": ROWS, "promote_scale_b": COLUMNS}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, array in {"A": A, "B": B, "C": C, "rows": ROWS}.items():
        np.save(name, array)
    np.savez("scales", columns=COLUMNS, other=ROWS)


def gemm(words):
    return mmaspec_command("gemm", *words.split())


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("--threads 2", {}),
        ("--add-c last", {"add_c": "last"}),
        ("--instruction mma.m8n8k4.f32.f16.f16.f32", {"instruction": "mma.m8n8k4.f32.f16.f16.f32"}),
        ("--split-k 3 --output-type bf16", {"split_k": 3, "output_type": "bf16"}),
        ("--split-k 4 --partial-order pairwise", {"split_k": 4, "partial_order": "pairwise"}),
        (
            "--split-k 16,48,36 --partial-type f16 --partial-order 2,0,1",
            {"split_k": [16, 48, 36], "partial_type": "f16", "partial_order": [2, 0, 1]},
        ),
        ("--accumulator f16 --promote-every 32", {"accumulator": "f16", "promote_every": 32}),
        (SCALED, PROMOTED),
        (f"{SCALED} --promote-with multiply-add", PROMOTED | {"promote_with": "multiply-add"}),
    ],
)
def test_options(words, options):
    outcome = gemm(f"A.npy B.npy C.npy --arch H100 -o D.npy {words}")
    assert (outcome.code, outcome.out) == (0, ""), outcome.err
    expected = mmaspec.gemm(A, B, C, arch="H100", **options)
    assert_same_bits(np.load("D.npy"), expected.view(f"u{expected.itemsize}"))


def test_text_in_and_out(tmp_path):
    (tmp_path / "a.csv").write_text("1,2,3\n4,5,6\n")
    (tmp_path / "b.csv").write_text("0.5\n1\n-2\n")
    outcome = gemm("a.csv b.csv --arch A100 --type bf16")
    assert list(map(float, outcome.out.split())) == [-3.5, -5]
    assert "using mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32" in outcome.err
    (record,) = gemm("a.csv b.csv --arch A100 --type bf16 --output-type f16 --json").records
    assert (record["format"], record["d"]) == ("f16", [["0xc300"], ["0xc500"]])


def test_one_file_with_a_batch_and_block_scales():
    twos, eights = np.full((2, 3, 40), 0x40, np.uint8), np.full((2, 3, 2), 130, np.uint8)
    np.savez("all", A=twos, B=twos[0].T, scale_a=eights, scale_b=eights[0].T)
    (record,) = gemm("all.npz --arch B200 --type mxfp8 --json").records
    assert record["values"] == np.full((2, 3, 3), 40 * 16 * 16).tolist()


def test_values_are_rounded_only_when_asked():
    refused = gemm("A.npy B.npy --arch H100 --type e4m3 -o D.npy")
    assert refused.code == 2 and "--round" in refused.err
    assert gemm("A.npy B.npy --arch H100 --type e4m3 --round -o D.npy").code == 0
    expected = mmaspec.gemm(*(mmaspec.round_to(x, "e4m3") for x in (A, B)), arch="H100")
    assert_same_bits(np.load("D.npy"), expected.view(np.uint32))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("A.npy A.npy", "(7, 100) and (7, 100)"),
        ("A.npy missing.npy", "missing.npy"),
        ("A.npy B.npy --split-k two", "--split-k takes integers"),
        ("A.npy B.npy --split-k 2 --partial-order 0,0", "each of the 2 slices once"),
        ("A.npy B.npy --promote-every 20", "multiple of k = 16"),
        ("A.npy B.npy --promote-every 32 --promote-scale-a rows.npy", "go together"),
        ("A.npy B.npy --output-type f17", "unknown format"),
        ("A.npy B.npy --threads 0", "at least 1"),
        ("tall.npy wide.npy", "limit of 1 GiB for D"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(words, message, tmp_path):
    np.save("tall", np.zeros((10**6, 1), np.float16))
    np.save("wide", np.zeros((1, 10**6), np.float16))
    outcome = gemm(f"{words} --arch H100 -o D.npy")
    assert (outcome.code, outcome.out) == (2, "") and not (tmp_path / "D.npy").exists()
    assert message in outcome.err.partition("error: ")[2]


def test_ctrl_c_exits_with_130_and_writes_nothing(tmp_path, monkeypatch):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("mmaspec.fast.paths.Paths.multiply", interrupt)
    assert gemm("A.npy B.npy --arch H100 -o D.npy").code == 130
    assert not list(tmp_path.glob("*D.npy*"))


def test_a_terminal_gets_a_progress_bar(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert "100%" in gemm("A.npy B.npy --arch H100 -o D.npy").err


@pytest.mark.parametrize(("rows", "depth"), [(0, 100), (7, 0)])
def test_empty_matrices_give_c(rows, depth):
    np.savez("empty", A=A[:rows, :depth], B=B[:depth], C=C[:rows])
    assert gemm("empty.npz --arch H100 -o D.npy").code == 0
    assert np.array_equal(np.load("D.npy"), C[:rows])
