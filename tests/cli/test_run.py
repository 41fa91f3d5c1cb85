"""mmaspec run. Small whole numbers make every product exact, so NumPy gives the answers."""

import os
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

from command_line import mmaspec_command

RANDOM = np.random.default_rng(0)
A, B, C = (RANDOM.integers(-4, 5, shape).astype(float) for shape in ((16, 16), (16, 8), (16, 8)))
AMPERE = "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"


@pytest.fixture(autouse=True)
def operand_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arrays = {"A": A.astype(np.float16), "B": B.astype(np.float16), "C": C.astype(np.float32)}
    for name, array in arrays.items():
        np.save(f"{name}.npy", array)
        np.savetxt(f"{name}.csv", array, "%g", ",", header="a title", comments="")
    np.savez("all.npz", **{name.lower(): array for name, array in arrays.items()})
    safetensors.numpy.save_file(arrays, "all.safetensors")


def run(arguments):
    return mmaspec_command("run", *arguments.split())


def result(arguments):
    outcome = run(f"{arguments} --json")
    assert outcome.code == 0, outcome.err
    (record,) = outcome.records
    return record


def refusal(arguments):
    outcome = run(arguments)
    assert (outcome.code, outcome.out) == (2, "")
    return outcome.err


@pytest.mark.parametrize(
    "files",
    [
        "A.npy B.npy C.npy",
        "all.npz",
        "all.safetensors",
        "all.npz:a all.safetensors C.csv",
        "A.csv B.csv C.csv --type f16",
        f"A.csv B.npy C.csv --instruction {AMPERE}",
    ],
)
def test_every_way_to_give_the_operands(files):
    record = result(f"{files} --arch A100")
    assert (record["instruction"], record["values"]) == (AMPERE, (A @ B + C).tolist())
    assert record["d"][0][0] == f"0x{np.float32(A[0] @ B[:, 0] + C[0, 0]).view(np.uint32):08x}"


def test_the_result_alone_goes_to_stdout():
    outcome = run("A.csv B.csv --arch A100 --type f16")
    assert (np.loadtxt(outcome.out.splitlines()) == A @ B).all()
    assert AMPERE in outcome.err and "A.csv: skipped line 1" in outcome.err


def test_the_architecture_decides_the_bits():
    a, b = np.zeros((16, 16), np.float16), np.zeros((16, 8), np.float16)
    a[0, :4], b[:4, 0] = (-8192, -0.5, -0.25, -0.125), (1024, 1, 1, 1)
    np.savez("xie.npz", A=a, B=b, C=np.full((16, 8), 2.0**23))
    for arch, value in (("A100", -0.5), ("H100", -0.75)):
        assert result(f"xie.npz --arch {arch} --instruction {AMPERE}")["values"][0][0] == value


def test_a_batch_goes_to_a_file():
    np.save("batch.npy", np.stack([A, 2 * A]).astype(np.float16))
    outcome = run("batch.npy B.npy --arch A100 -o D.npy")
    D = np.load("D.npy")
    assert (outcome.code, outcome.out, D.dtype) == (0, "", np.float32)
    assert D.tolist() == [(A @ B).tolist(), (2 * A @ B).tolist()]
    assert "# D[1]" in run("batch.npy B.npy --arch A100").out
    assert "text holds one matrix" in refusal("batch.npy B.npy --arch A100 -o D.csv")


def test_the_default_instruction_takes_the_shape_of_the_files():
    np.savez("wide.npz", A=np.tile(A, (4, 1)), B=np.tile(B, (1, 3)))
    record = result("wide.npz --arch H100 --type f16")
    assert record["instruction"] == "wgmma.mma_async.sync.aligned.m64n24k16.f32.f16.f16"
    assert record["values"] == np.tile(A @ B, (4, 3)).tolist()
    assert f"A and B fit --instruction {AMPERE}" in refusal("all.npz --arch H100")


def test_scales_choose_a_scaled_instruction():
    a, b = np.tile(A, (1, 2)), np.tile(B, (2, 1))
    scales = {"scale_a": np.full((16, 1), 4.0), "scale_b": np.full((1, 8), 0.5)}
    np.savez("mx.npz", a=a, b=b, **scales)
    assert result("mx.npz --arch sm_120 --type mxfp8")["values"] == (2 * a @ b).tolist()
    typed = {name: array.astype(ml_dtypes.float8_e8m0fnu) for name, array in scales.items()}
    typed |= {"A": a.astype(ml_dtypes.float8_e4m3fn), "B": b.astype(ml_dtypes.float8_e5m2)}
    safetensors.numpy.save_file(typed, "mx.safetensors")
    record = result("mx.safetensors --arch sm_120")
    assert "e4m3.e5m2" in record["instruction"] and record["values"] == (2 * a @ b).tolist()
    wrong = refusal("mx.npz --scale-a B.csv --arch sm_120 --type mxfp8")
    assert "B.csv: scale_a must have shape (16, 1)" in wrong
    assert "needs scale_a" in refusal("mx.npz:a mx.npz:b --arch sm_120 --type mxfp8")


def test_a_custom_unit():
    Path("unit.toml").write_text('a_format = "bf16"\nblock_size = 16\nfraction_bits = 30\n')
    assert result("A.csv B.csv --arch unit.toml")["values"] == (A @ B).tolist()


def test_values_that_bf16_cannot_hold_are_rounded_only_when_asked():
    a = A.astype(np.float32)
    a[3, 5] = 257
    np.save("fine.npy", a)
    arguments = "fine.npy B.npy --arch A100 --type bf16"
    message = refusal(f"{arguments} -o D.npy")
    assert "fine.npy: A[3, 5] = 257.0 is not exactly representable in bf16" in message
    assert "--round" in message and not os.path.exists("D.npy")
    a[3, 5] = 256
    assert result(f"{arguments} --round")["values"] == (a @ B).tolist()


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (A, np.vstack([B, B]), "B must have shape (16, 8)"),
        (A[:1], B, "A must have shape (16, 16)"),
        (A[0], B, "A must have shape (16, 16)"),
        (A[0, 0], B, "A must have shape (16, 16)"),
        (A, B.T, "transposed"),
        (A[:3, :5], B[:5], "mmaspec gemm"),
        (np.stack([A] * 2), np.stack([B] * 3), "don't broadcast"),
        (A.astype(int), B, "could be values or bit patterns"),
    ],
)
def test_wrong_arrays_are_errors_and_not_answers(a, b, message):
    np.savez("wrong.npz", A=a, B=b)
    assert message in refusal("wrong.npz --arch A100 --type f16")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (np.vstack([np.arange(1, 17), A]), "Is line 1 a header?"),
        (np.column_stack([np.arange(16), A]), "first column"),
        (A[:9], "ends at line 9"),
    ],
)
def test_text_of_the_wrong_shape_gets_its_likely_cause(rows, message):
    np.savetxt("wrong.txt", rows, "%g")
    assert message in refusal("wrong.txt B.npy --arch A100 --type f16")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("A.csv B.csv --arch A100", "give --type"),
        ("C.npy C.npy --arch A100", "--type tf32"),
        ("A.npy --arch A100", "it holds one matrix"),
        ("A.npy B.npy C.npy C.npy --arch A100", "A B [C]"),
        ("A.npy absent.npy --arch A100", "absent.npy: No such file"),
        ("all.npz --arch MI450X", "not an architecture"),
        ("all.npz --arch A100 --instruction mma.m16n8k16.f32.f16.f16", "Nearest"),
        (f"all.npz --arch A100 --instruction {AMPERE} --type bf16", "takes f16, not bf16"),
        (f"all.npz --arch A100 --instruction {AMPERE} --scale-a A.npy", "takes no scales"),
        ("all.npz --arch A100 -o D.pt", "must end in"),
        ("all.npz --arch A100 -o absent/D.npy", "no folder"),
        ("all.npz", "--arch"),
    ],
)
def test_bad_input(arguments, message):
    assert message in refusal(arguments)


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="pipes have no names here")
def test_an_operand_from_a_pipe():
    reading, writing = os.pipe()
    os.write(writing, Path("A.npy").read_bytes())
    os.close(writing)
    assert result(f"/dev/fd/{reading} B.npy --arch A100")["values"] == (A @ B).tolist()
    os.close(reading)
