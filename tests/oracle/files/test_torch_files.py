"""Files from torch.save."""

import sys
from fractions import Fraction

import pytest
import torch

from command_line import mmaspec_command
from mmaspec import InputError, MmaspecError
from mmaspec.files.matrices import read_matrix

X = torch.tensor([[1.0, -2.0, 0.5], [3.0, 0.0, 4.0]])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "x.pt"


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float8_e4m3fn])
def test_views_parameters_and_nested_names(path, dtype):
    view = X.to(dtype).T[1:]
    torch.save({"model": {"w": torch.nn.Parameter(view)}, "step": 3, "more": [X, view]}, path)
    for key in ("model.w", "more.1"):
        matrix = read_matrix(path, "A", key)
        assert matrix.data.astype(float).tolist() == [[-2, 0], [0.5, 4]]
        assert f"torch.{matrix.data.dtype}" == str(dtype)


def test_packed_fp4_is_unpacked_along_its_contiguous_dimension(path):
    packed = torch.tensor([[0x21, 0x43], [0x65, 0x07]], dtype=torch.uint8)
    torch.save(packed.view(torch.float4_e2m1fn_x2).T, path)
    assert read_matrix(path, "B").data.astype(float).T.tolist() == [[0.5, 1, 1.5, 2], [3, 4, 6, 0]]


def test_other_commands_read_them(path):
    torch.save({"A": X.half(), "w": X.half().T}, path)
    outcome = mmaspec_command("gemm", path, f"{path}:w", "--arch", "A100", "--json")
    assert outcome.records[0]["values"] == [[5.25, 5], [5, 25]]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"A": X, "other": Fraction(1, 3)}, "weights_only loader refuses"),
        ({"A": 3}, "no array named A"),
        (X.to_sparse(), "dense tensor"),
        (X[:1, :1].expand(1 << 20, 1 << 20), "past the limit"),
    ],
)
def test_what_is_refused(path, value, message):
    torch.save(value, path)
    with pytest.raises(MmaspecError, match=f"x.pt: .*{message}"):
        read_matrix(path, "A")


def test_a_truncated_file_and_a_missing_torch(path, monkeypatch):
    torch.save(X, path)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match="needs PyTorch"):
        read_matrix(path, "A")
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="truncated"):
        read_matrix(path, "A")


def test_damaged_data_is_not_read_as_other_values(path):
    torch.save(X, path)
    path.write_bytes(path.read_bytes().replace(X.numpy().tobytes(), (2 * X).numpy().tobytes()))
    with pytest.raises(InputError, match="damaged"):
        read_matrix(path, "A")
