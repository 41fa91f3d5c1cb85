"""Text as people save it reads as clean text does, or gets the line and the cause."""

import numpy as np
import pytest

from mmaspec import InputError
from mmaspec.files.matrices import read_matrix
from mmaspec.formats import F16

CLEAN = "1.5,-2,1024\n0.25,inf,-0\n3,nan,0.5\n"
VALUES = np.array([[1.5, -2, 1024], [0.25, np.inf, -0.0], [3, np.nan, 0.5]], np.float16)
SEMICOLONS = CLEAN.replace(",", ";")
SPACES = CLEAN.replace(",", " ")


def each_line(pattern, text=CLEAN):
    return "".join(pattern.format(line, row) for row, line in enumerate(text.splitlines()))


def quoted_cells(text, separator):
    rows = (line.split(";") for line in text.splitlines())
    return "\n".join(separator.join(f'"{cell}"' for cell in row) for row in rows)


SAME = {
    "clean": CLEAN,
    "no last newline": CLEAN.strip(),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "big-endian UTF-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Windows-1252 title": ("Größe\n" + CLEAN).encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank lines": "\n" + CLEAN.replace("\n", "\n \n,,\n"),
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": each_line("  {} \n", CLEAN.replace(",", "   ")),
    "tabs and spaces": SPACES.replace(" ", "\t", 1),
    "spaces after commas": CLEAN.replace(",", ", "),
    "closing commas": each_line("{},\n"),
    "margins": each_line(",,{},,\n"),
    "decimal commas and semicolons": SEMICOLONS.replace(".", ","),
    "decimal commas and tabs": SEMICOLONS.replace(".", ",").replace(";", "\t"),
    "decimal commas and spaces": SPACES.replace(".", ","),
    "decimal commas in quotes": quoted_cells(SEMICOLONS.replace(".", ","), ","),
    "quotes and spaces": quoted_cells(SEMICOLONS, " "),
    "letter case": CLEAN.replace("inf", "INF").replace("nan", "NaN"),
    "typeset minus": CLEAN.replace("-", "−"),
    "other spellings": CLEAN.replace("1.5", "0x3e00").replace("1024", "2^10"),
    "title": "Matrix A\n" + CLEAN,
    "title with numbers": "Matrix A, 3 x 3; run 7\n\n" + SPACES,
    "title that starts with a number": "2024 results\n" + SPACES,
    "padded title and header": "Layer 3;;\nk 0;k 1;k 2\n" + SEMICOLONS,
    "header": "x,y,z\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + SEMICOLONS,
    "comments": "# 3 3 3\n% MATLAB\n" + CLEAN + "// end\n",
    "pandas": ",0,1,2\n" + each_line("{1},{0}\n"),
    "pandas with tabs": (",0,1,2\n" + each_line("{1},{0}\n")).replace(",", "\t"),
    "R": '"","V1","V2","V3"\n' + each_line('"r{1}",{0}\n'),
    "Markdown": "|x|y|z|\n|---|---|---|\n" + each_line("|{}|\n", CLEAN.replace(",", " | ")),
}
REFUSED = {
    "": "no numbers",
    "x,y\n": "no numbers",
    "1,2,3\n4,5\n6,7,8": "line 2 has 2 values, but line 1 has 3",
    "1,2,3\n4,5,6\n7,": "line 3 has 2 values.*truncated",
    "1,5,2\n3,4\n5,6": "line 1 has 3 values.*commas are also used within numbers",
    "1,2,3\n4,,6": "line 2, column 2: the cell is empty",
    ",2,3\n4,5,6": "line 1, column 1: the cell is empty",
    "1\t\t3\n4\t5\t6": "line 1",
    "l.5,2,3\n4,5,6": "line 1, column 1: 'l.5' is not a number",
    "NA,NA\n1,2": "line 1, column 1: 'NA'",
    "#N/A,2\n1,2": "line 1, column 1: '#N/A'",
    "1,2\nx,y\n3,4": "line 2, column 1: 'x'",
    "1,2\n3,4\nTotal,6": "line 3, column 1: 'Total'",
    "1;2\n1,024;3": "line 2, column 1: the comma in '1,024' could mark decimals or thousands",
    "1;2\n1.500;3": "line 2, column 1: the point in '1.500' could mark decimals or thousands",
    "0,5;2\n1.5;3": "line 1, column 1 has a decimal comma.*line 2, column 1 has a point",
    "1;2\n1.234,5;3": "line 2, column 1: .*thousands separators",
    "1\t2\n1 024\t3": "line 2, column 1: .*thousands separators",
    "1,5, 2,5 3\n": "line 1",
    "0,1,2\n0.5,1.0,2.0": "line 1 .* could be column numbers or data",
    "1 2\n\n3 0.1": r"line 3, column 2, A\[1, 1\]: 0.1 is not exactly representable in f16",
    "1 0x3f800000": "line 1, column 2.*not a 16-bit",
    "1\0,2": "NUL bytes",
}


def read(tmp_path, content):
    (tmp_path / "m.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_matrix(tmp_path / "m.csv", "A")


@pytest.mark.parametrize("name", SAME)
def test_reads_as_clean_text(tmp_path, name):
    assert read(tmp_path, SAME[name]).bits(F16).tolist() == VALUES.view(np.uint16).tolist()


@pytest.mark.parametrize("text", REFUSED, ids=repr)
def test_names_the_line_and_the_cause(tmp_path, text):
    with pytest.raises(InputError, match=rf"m\.csv: .*{REFUSED[text]}"):
        read(tmp_path, text).bits(F16)


def test_what_was_skipped_or_is_doubtful_is_noted(tmp_path):
    assert read(tmp_path, CLEAN).notes == []
    assert "line 2" in read(tmp_path, "\nx,y,z\n" + CLEAN).notes[0]
    counting = read(tmp_path, "0,1,2\n3,4,5")
    assert counting.shape == (2, 3) and "could be column numbers" in counting.notes[0]


@pytest.mark.parametrize("spelling", ["%.18e", "%.17g", "%s"])
def test_what_numpy_saves_is_exact(tmp_path, spelling):
    codes = np.random.default_rng(0).integers(0, 0x7C00, (16, 16), np.uint16)
    np.savetxt(tmp_path / "m.txt", codes.view(np.float16).astype(float), spelling, header="A 1")
    assert (read_matrix(tmp_path / "m.txt", "A").bits(F16) == codes).all()


def test_values_without_a_format(tmp_path):
    assert read(tmp_path, "0.1 2^-2").values().tolist() == [[0.1, 0.25]]
    with pytest.raises(InputError, match="line 1, column 2: 0x3c00 is a bit pattern"):
        read(tmp_path, "1 0x3c00").values()


def test_limits(tmp_path):
    with pytest.raises(InputError, match="limit of 1,000,000 lines"):
        read(tmp_path, "1\n" * 1_000_001)
    with pytest.raises(InputError, match="line 2 is past the limit of 1,000,000 characters"):
        read(tmp_path, "1\n" + "1 " * 500_001)
    with open(tmp_path / "huge.csv", "wb") as file:
        file.truncate(33 << 20)
    with pytest.raises(InputError, match="33 MiB is past the limit of 32 MiB"):
        read_matrix(tmp_path / "huge.csv", "A")
