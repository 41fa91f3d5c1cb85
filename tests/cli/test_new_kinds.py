"""Integer, sparse and assumed units through the commands."""

import numpy as np
import pytest

import mmaspec
from command_line import mmaspec_command

SATFINITE = "mma.m16n8k32.satfinite.s32.s8.s8.s32"


@pytest.mark.parametrize(
    "command",
    [
        "list B300",
        "compare --arch B300",
        "explain Thor",
        "vectors GB10 --type f16",
        "distinguish RDNA3.5 RDNA3",
        "vectors H100 --type f16 --sparse",
        f"compare A100 --instruction {SATFINITE} --a 1 --b 1",
        "advise --arch B300 --type f16 --shape 8x8x8",
        "prove preconditions --arch RDNA3.5 --jobs 1",
    ],
)
def test_a_command_says_once_that_it_uses_an_assumption(command):
    outcome = mmaspec_command(*command.split())
    assert outcome.code == 0, outcome.err
    assert outcome.err.count("it is assumed that") == 1


@pytest.mark.parametrize("command", ["list A100", "compare", "vectors A100 --type f16 --sparse"])
def test_other_commands_say_nothing_of_assumptions(command):
    assert "assumed" not in mmaspec_command(*command.split()).err


def test_integers_are_typed_as_values():
    numbers = ["--a", "-128,3", "--b", "-128,0x80", "--c", "2147483647"]
    (wrapped,) = mmaspec_command("compare", "A100", "--type", "int8", *numbers, "--json").records
    assert wrapped["value"] == 2**31 - 1 + 128 * 128 - 3 * 128 - 2**32
    clamped = mmaspec_command("explain", "A100", "--instruction", SATFINITE, *numbers)
    assert "result  0x7fffffff = 2147483647" in clamped.out
    refused = mmaspec_command("compare", "--type", "int4", "--a", "1,8", "--b", "1,1")
    assert refused.code == 2 and "a[1]: 8 is not s4" in refused.err


def test_a_sparse_witness_goes_to_verify_and_explain(tmp_path):
    path = tmp_path / "witness.jsonl"
    assert mmaspec_command("distinguish", "A100", "MI300X", "--sparse", "-o", path).code == 0
    first, second = mmaspec.read_vectors(path)
    assert (first.op.family, second.op.family) == ("mma.sp", "v_smfmac") and first.d != second.d
    assert mmaspec_command("verify", path).code == 0
    assert mmaspec_command("verify", path, "--arch", "A100").code == 1
    assert "They first part at" in mmaspec_command("explain", "--file", path).out
    line = mmaspec_command("explain", "--file", path, "--line", 1, "--json").records[0]
    assert mmaspec.Vector.from_record(line).expected() == first.d


def test_a_row_that_is_not_sparse_is_named():
    outcome = mmaspec_command(
        "explain", "A100", "--sparse", "--a", "1,0,0,0,1,1,1", "--b", "1 " * 7
    )
    assert outcome.code == 2 and "a[4:8] is not 2:4 sparse: columns 4, 5, 6" in outcome.err


def test_run_and_bulk_verify_take_sparse_integers(tmp_path):
    random = np.random.default_rng(0)
    A, B = (random.integers(-128, 128, shape, np.int8) for shape in ((16, 64), (64, 8)))
    A[:, ::2] = 0
    D = A.astype(np.int32) @ B
    np.savez(tmp_path / "tile.npz", A=A, B=B)
    outcome = mmaspec_command("run", tmp_path / "tile.npz", "--arch", "A100", "--sparse", "--json")
    assert outcome.records[0]["values"] == D.tolist()
    np.savez(tmp_path / "bulk.npz", a=A[:8], b=B.T, c=np.zeros(8, np.int32), d=D.diagonal())
    outcome = mmaspec_command("verify", tmp_path / "bulk.npz", "--arch", "A100", "--sparse")
    assert outcome.out == "8 of 8 vectors match\n"
