"""Files that the release wrote open whole, and mean what they meant."""

import json
import tomllib

import numpy as np
import pytest

import mmaspec
from command_line import mmaspec_command
from mmaspec.files.matrices import read_matrix
from mmaspec.formats import BF16
from shared_data import SHARED, needs_shared

pytestmark = needs_shared

FILES = SHARED / "released" / "files"
UNITS = ["aligned", "scaled", "grouped", "fma", "exact", "pairwise", "floored"]


@pytest.mark.parametrize("name", ["vectors.jsonl", "witness.jsonl"])
def test_vector_lines(name):
    records = [json.loads(line) for line in (FILES / name).read_text().splitlines()]
    vectors = mmaspec.read_vectors(FILES / name)
    assert records and [vector.to_record() for vector in vectors] == records
    assert all(vector.matches(vector.expected()) for vector in vectors)
    assert mmaspec_command("verify", FILES / name).code == 0


@pytest.mark.parametrize("name", UNITS)
def test_a_units_file(name, tmp_path):
    """Each is a copy of a built-in instruction, whose name it bears."""
    path = FILES / f"{name}.toml"
    unit = mmaspec.load_unit(path)
    assert unit.arithmetic in {x.arithmetic for x in mmaspec.instructions() if x.name == unit.name}
    mmaspec.save_unit(unit, tmp_path / "again.toml")
    again = tomllib.loads((tmp_path / "again.toml").read_text())
    assert tomllib.loads(path.read_text()).items() <= again.items()


@pytest.mark.parametrize("suffix", ["csv", "npy", "npz", "safetensors"])
def test_a_result_matrix(suffix):
    expected = np.loadtxt(FILES / "D.csv", np.float32, delimiter=",")
    bits = read_matrix(FILES / f"D.{suffix}", "D").bits(BF16)
    np.testing.assert_array_equal(
        (bits.astype(np.uint32) << 16).view(np.float32), expected, strict=True
    )
