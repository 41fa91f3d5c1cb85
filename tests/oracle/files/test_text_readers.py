"""What all readers of text share: they decode without guessing, and are linear in the input."""

import io
import subprocess
import sys

import pytest

import mmaspec
from mmaspec.files.reading import text_lines
from mmaspec.files.tables import read_table
from mmaspec.units.names import read_ptx

LONG = 400_000
"""Any reader that is quadratic takes many minutes for this."""


def cells(data):
    return [row.cells for row in read_table(io.BytesIO(data)).rows]


@pytest.mark.parametrize("space", [" ", "\t ", "\xa0"])
def test_leading_spaces(space):
    assert cells(f"{space * LONG}1,2\n3,4".encode()) == [["1", "2"], ["3", "4"]]


@pytest.mark.parametrize("piece", [".x", ".scale_vec::1x"])
def test_a_long_name(piece):
    name = "mma.m8n8k4.f32.f16.f16.f32" + piece
    assert read_ptx(name + piece * (LONG // 4)) == read_ptx(name)


def test_a_long_dotted_key(tmp_path):
    (tmp_path / "unit.toml").write_text("a" + ".a" * 3000 + " = 1")
    with pytest.raises(mmaspec.InputError, match="at most 200 dots"):
        mmaspec.load_unit(tmp_path / "unit.toml")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 5\n2 2 7", "Matrix Market"),
        ("\n%%matrixmarket matrix array real general\n2 1\n5\n7", "Matrix Market"),
        ("# name: A\n# type: sparse matrix\n# nnz: 2\n1 1 5\n2 2 7", "Octave"),
        ("# name: A\n# type: diagonal matrix\n# rows: 2\n5\n7", "Octave"),
        ("# name: A\n# type: double_range\n# base, limit, increment\n1 8 1", "Octave"),
    ],
)
def test_numbers_that_are_not_the_rows_of_a_matrix_are_refused_by_name(text, kind):
    with pytest.raises(mmaspec.InputError, match=kind):
        cells(text.encode())


def test_but_a_comment_may_speak_of_them():
    text = "% from Matrix Market\n# name: A\n# type: matrix\n 1 2\n 3 4"
    assert cells(text.encode()) == [["1", "2"], ["3", "4"]]


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32", "utf-16-be", "utf-32-be"]
)
@pytest.mark.parametrize("text", ["–1", "é\n3×2^-5", "Größe, µ€\n1\xa0"])
def test_even_a_short_text_is_decoded_rightly(text, encoding):
    data = ("\ufeff" * encoding.endswith("be") + text).encode(encoding)
    assert text_lines(io.BytesIO(data)) == text.split("\n")


def test_bytes_that_no_encoding_explains_change_no_number():
    title = "# 行列\u3000データ\n".encode("shift-jis") + b"# \x81\x8d\x8f\x90\x9d\n"
    assert cells(title + "–1,3×2^-5".encode("cp1252")) == [["–1", "3×2^-5"]]


UNDECODED = """
import io, sys
import mmaspec_cli.commands.check, mmaspec_cli.commands.gemm, mmaspec_cli.commands.verify
assert "bs4" not in sys.modules
from mmaspec.files.reading import text_lines
assert text_lines(io.BytesIO()) == [""]
"""


def test_the_decoder_is_imported_only_for_text_and_says_nothing():
    run = subprocess.run([sys.executable, "-c", UNDECODED], capture_output=True, timeout=300)
    assert (run.returncode, run.stderr) == (0, b"")


@pytest.mark.parametrize("name", ["My\xa0unit", "Unité\u202f2", "単位\u3000A", "Ein\xadheit"])
def test_a_units_name_may_have_any_space(tmp_path, name):
    (path := tmp_path / f"{name}.toml").write_text(
        'a_format = "f16"\nblock_size = 4\nfraction_bits = 24'
    )
    mmaspec.save_unit(mmaspec.load_unit(path), tmp_path / "copy.toml")
    assert mmaspec.load_unit(tmp_path / "copy.toml").name == name
