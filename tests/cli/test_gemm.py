"""mmaspec gemm: its files and options reach `mmaspec.gemm`, which the other files test."""

import ml_dtypes
import numpy as np
import pytest

import mmaspec
from command_line import mmaspec_command
from kernel_checks import assert_same_bits
from mmaspec.files.safetensors import write_safetensors

RANDOM = np.random.default_rng(0)
A, B = (RANDOM.normal(0, 4, shape).astype(np.float16) for shape in [(7, 100), (100, 9)])
C, ROWS, COLUMNS = (RANDOM.standard_normal(x, np.float32) for x in [(7, 9), (7, 4), (4, 9)])
SCALED = "--promote-every 32 --promote-scale-a rows.npy --promote-scale-b scales.npz:columns"
PROMOTED = {"promote_every": 32, "promote_scale_a": ROWS, "promote_scale_b": COLUMNS}
WEIGHTS, X = (
    np.int8([[-8, 0, 0, 7, 0, 1], [0, 0, 0, -1, 2, 3]]),
    RANDOM.integers(-8, 8, (6, 3), "i1"),
)
PRODUCT = WEIGHTS.astype(int) @ X


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, array in {"A": A, "B": B, "C": C, "rows": ROWS, "W": WEIGHTS, "X": X}.items():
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


def test_integer_files_hold_values(tmp_path):
    np.savez("both", A=WEIGHTS, B=X)
    np.save("wide", WEIGHTS.astype(">i8"))
    np.save("nibbles", WEIGHTS.astype(ml_dtypes.int4))
    np.save("near", WEIGHTS + 0.4)
    np.savetxt("W.txt", WEIGHTS)
    (tmp_path / "W.csv").write_text("-8,0,0,7,0,1\n0,0,0,0xff,2,3.0\n")
    with open("W.safetensors", "wb") as file:
        write_safetensors(file, "weights", WEIGHTS)
    for words in [
        *("both.npz", "W.safetensors X.npy", "both.npz --sparse"),
        *(f"{name} X.npy --type int8" for name in ("wide.npy", "W.txt", "W.csv")),
        *("near.npy X.npy --type int8 --round", "nibbles.npy X.npy --type int4"),
    ]:
        outcome = gemm(f"{words} --arch A100")
        assert outcome.out.split() == list(map(str, PRODUCT.flat)), (words, outcome.err)
        assert ("mma.sp" in outcome.err) == ("--sparse" in words)


def test_uint8_and_bool_files_name_their_types():
    np.savez("bytes", A=WEIGHTS.view("u1"), B=X.view("u1"))
    outcome = gemm("bytes.npz --arch A100 --json")
    assert outcome.records[0]["values"] == (WEIGHTS.view("u1").astype(int) @ X.view("u1")).tolist()
    assert "read as u8 values" in outcome.err and ".0" not in outcome.out
    np.savez("bits", A=WEIGHTS > 0, B=X > 0)
    (record,) = gemm("bits.npz --arch A100 --json").records
    assert record["values"] == ((WEIGHTS > 0).astype(int) @ (X > 0)).tolist()


def test_int32_results_are_written_as_values_and_can_be_the_next_c(tmp_path):
    from_safetensors = pytest.importorskip("safetensors.numpy").load_file
    readers = {
        "D.npy": np.load,
        "D.npz": lambda path: np.load(path)["D"],
        "D.safetensors": lambda path: from_safetensors(path)["D"],
        "D.csv": lambda path: np.int32(
            [x.split(",") for x in (tmp_path / path).read_text().split()]
        ),
    }
    assert (PRODUCT < 0).any()
    for path, read in readers.items():
        assert gemm(f"W.npy X.npy --arch A100 -o {path}").code == 0
        np.testing.assert_array_equal(read(path), PRODUCT.astype(np.int32), strict=True)
        (record,) = gemm(f"W.npy X.npy {path} --arch A100 --json").records
        assert record["values"] == (2 * PRODUCT).tolist()


@pytest.mark.parametrize("command", ["gemm", "run"])
def test_selected_comes_from_a_file_or_an_archive(command):
    a, b = np.zeros((16, 32), np.float16), np.ones((32, 8), np.float16)
    a[:, 3], b[1] = 2, np.nan
    selected = np.tile(np.arange(32).reshape(8, 4)[:, 2:].ravel(), (16, 1))
    selected[5, 0] = 1
    np.savetxt("selected.csv", selected, delimiter=",")
    np.savez("plain", A=a, B=b)
    np.savez("all", A=a, B=b, selected=selected.astype("u1"))
    for words, nans in {"plain.npz --sparse": [], "all.npz": [5]}.items():
        for more, rows in ("", nans), ("--selected selected.csv", [5]):
            outcome = mmaspec_command(command, *f"{words} {more} --arch A100 -o D.npy".split())
            assert outcome.code == 0, outcome.err
            assert np.flatnonzero(np.load("D.npy")[:, 0] != 2).tolist() == rows


def test_a_sparse_products_scales_tell_their_block():
    pytest.importorskip("safetensors")
    torch = pytest.importorskip("torch")
    from safetensors.torch import save_file

    a = torch.tensor([[1.0, 0] * 64]).to(torch.float8_e4m3fn)
    scales = torch.tensor([[1.0, 4.0]]).to(torch.float8_e8m0fnu)
    save_file({"A": a, "B": a.T.clone(), "scale_a": scales, "scale_b": scales.T.clone()}, "x.st")
    assert gemm("x.st --arch B200 --sparse").out.split() == [str(32 + 32 * 16)]


def test_run_takes_integers_as_values():
    a, b = RANDOM.integers(-128, 128, (16, 32), "i1"), RANDOM.integers(-128, 128, (32, 8), "i1")
    np.savez("tile", A=a, B=b, C=np.full((16, 8), -5))
    (record,) = mmaspec_command("run", "tile.npz", "--arch", "A100", "--json").records
    assert record["values"] == (a.astype(int) @ b - 5).tolist()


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
        ("W.npy X.npy --type u8", "W.npy: A[0, 0] = -8 is not u8"),
        ("numbers.csv X.npy --type int8", "numbers.csv: line 2, column 3, A[1, 2]: 128 is not s8"),
        ("A.npy B.npy --sparse", "A[0, 0:4] is not 2:4 sparse"),
        ("W.npy X.npy --selected numbers.csv", "selected has [3, 1] for A[0, 0:4]"),
        ("W.npy X.npy --selected rows.npy --round", "rows.npy: selected[0, 0] = "),
        ("tall.npy wide.npy", "limit of 1 GiB for D"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(words, message, tmp_path):
    (tmp_path / "numbers.csv").write_text("3,1,4,5\n2,3,128,5\n")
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
