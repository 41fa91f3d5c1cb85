"""Finding a matrix in text as people save it. What could be read in two ways is an error."""

import csv
import operator
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import BinaryIO, NamedTuple

from mmaspec.errors import InputError
from mmaspec.files.reading import check_size, size_of, text_lines
from mmaspec.values.text import is_number, quoted

MAX_TEXT_BYTES = 32 << 20
MAX_LINE_LENGTH = 1_000_000
MAX_HEADINGS = 100

_SPREADSHEET_ERROR = r"#(n/a|[a-z/0]+[!?])"
_COMMENT = re.compile(rf"\s*+(?!{_SPREADSHEET_ERROR})(#|%|//|```|[|: ]*---)", re.IGNORECASE)
_OTHER_LAYOUTS = re.compile(
    r"\s*+(?:(?P<market>%%? ?MatrixMarket\s++(matrix|vector)\b)"
    r"|[#%] (ndims: \d|type: (sparse |(float )?diagonal |permutation |(double_)?range\b)))",
    re.IGNORECASE,
)
"""Comments which say that the numbers below them are not the rows of a matrix."""
_NO_CELLS = re.compile(r'[\s,;|"]*')
_MEANT_AS_DATA = re.compile(
    rf"\W*\d|({_SPREADSHEET_ERROR}|n/?a|null|none|missing|\W+)$", re.IGNORECASE
)
_THOUSANDS = re.compile(r"[+−-]?[1-9]\d{0,2}[,.]\d{3}")
_SAMPLE_LINES = _SAMPLE_WORDS = 20


class Row(NamedTuple):
    """The cells of one line."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """Equally long rows of cells that are spelt as numbers."""

    rows: list[Row]
    notes: list[str]
    """What was left out, or might have been meant otherwise, for the user to check."""

    def cells(self) -> Iterator[tuple[str, str]]:
        """Each distinct cell, with the line and column at which it first appears."""
        seen = set()
        for line, cells in self.rows:
            for column, cell in enumerate(cells, 1):
                if cell not in seen:
                    seen.add(cell)
                    yield f"line {line}, column {column}", cell


def read_table(file: BinaryIO) -> Table:
    """Read CSV or whitespace-separated text."""
    check_size(size_of(file), MAX_TEXT_BYTES, "a text file; save it as .npy")
    lines = {}
    for number, line in enumerate(text_lines(file), 1):
        if _COMMENT.match(line):
            _check_layout(line, number)
        elif not _NO_CELLS.fullmatch(line):
            lines[number] = line
    if not lines:
        raise InputError("it holds no numbers")
    if len(lines[longest := max(lines, key=lambda number: len(lines[number]))]) > MAX_LINE_LENGTH:
        raise InputError(f"line {longest} is past the limit of {MAX_LINE_LENGTH:,} characters")
    separator = _separator(list(islice(lines.values(), MAX_HEADINGS + _SAMPLE_LINES)))
    rows = [Row(number, _split(line, separator, number)) for number, line in lines.items()]
    table = _without_headings(_without_margins(rows))
    _check_lengths(table.rows, separator)
    _check_numbered_columns(table)
    if separator == ";":
        _check_thousands_points(table)
    table = _with_decimal_points(table)
    for place, cell in table.cells():
        if not is_number(cell):
            raise InputError(f"{place}: " + _not_a_number(cell))
    return table


def _check_layout(comment: str, number: int) -> None:
    if found := _OTHER_LAYOUTS.match(comment):
        kind, way = (
            ("a Matrix Market file", "Read it with scipy.io.mmread, and save it dense as .npy")
            if found["market"]
            else ("Octave's own text", "Save it with csvwrite(file, full(A))")
        )
        raise InputError(
            f"line {number}, {quoted(comment.strip())}, marks {kind}, whose lines are not the "
            f"rows of a matrix. {way}"
        )


def _not_a_number(cell: str) -> str:
    if not cell:
        return "the cell is empty; write 0 or nan if that is meant"
    if cell.strip(",") != cell and is_number(cell.strip(",")):
        return f"the comma in {quoted(cell)} parts two numbers, but elsewhere something else does"
    grouped = re.fullmatch(r"[+−-]?\d{1,3}([\s,.'’_]\d{3})+([.,]\d*)?", cell)
    advice = ": write it without thousands separators" if grouped else ""
    return f"{quoted(cell)} is not a number{advice}"


def _separator(lines: list[str]) -> str | None:
    """What parts the cells, judged by the lines that are all numbers. None is any whitespace."""
    numeric = (line for line in lines if all(map(is_number, _words(line))))
    sample = list(islice(numeric, _SAMPLE_LINES)) or lines[-1:]
    bare = [re.sub(r'"[^"]*"', "0", line) for line in sample]
    for separator in ";|":
        if any(separator in line for line in bare):
            return separator
    spaced = any(re.search(r"[^\s,]\s+[^\s,]", line) for line in bare)
    if not spaced and any("," in line.strip() for line in bare):
        return ","
    tabs = {line.rstrip().count("\t") for line in bare}
    return "\t" if len(tabs) == 1 and tabs != {0} else None


def _words(line: str) -> list[str]:
    return re.findall(r'[^\s,;|"]+', line)[:_SAMPLE_WORDS]


def _split(line: str, separator: str | None, number: int) -> list[str]:
    if '"' not in line:
        if separator:
            return list(map(str.strip, line.split(separator)))
        # A no-break space groups digits, and never parts cells.
        return line.split() if line.isascii() else re.split(r"[ \t]+", line.strip())
    text = line if separator else line.strip().replace("\t", " ")
    try:
        (cells,) = csv.reader([text], delimiter=separator or " ", skipinitialspace=True)
    except csv.Error as error:
        raise InputError(f"line {number}: {error}") from None
    return [cell.strip() for cell in cells]


def _without_margins(rows: list[Row]) -> list[Row]:
    """Drop the empty columns at either side: a spreadsheet's margin, or closing separators."""
    start = min(_empty_run(row.cells) for row in rows)
    end = max(len(row.cells) - _empty_run(reversed(row.cells)) for row in rows)
    if start == 0 and all(len(row.cells) <= end for row in rows):
        return rows
    return [Row(line, cells[start:end]) for line, cells in rows]


def _empty_run(cells: Iterable[str]) -> int:
    return len(list(takewhile(operator.not_, cells)))


def _without_headings(rows: list[Row]) -> Table:
    """Drop titles and headers above the numbers, and row labels under an empty corner."""
    width = _usual(sum(map(bool, row.cells)) for row in rows[-_SAMPLE_LINES:])
    top = rows[: MAX_HEADINGS + 1]
    first = next((index for index, row in enumerate(top) if not _is_heading(row, width)), None)
    if first is None:
        raise InputError(f"it holds no numbers up to line {top[-1].line}: {_shown(top[-1])}")
    notes = [
        f"skipped line {row.line}, a title or header: {_shown(row)}" for row in rows[:first][:5]
    ]
    if first > 5:
        notes.append(f"skipped {first - 5} more such lines, up to line {rows[first - 1].line}")
    header, body = rows[first - 1].cells if first else [], rows[first:]
    if _has_corner(header) and len(header) == len(body[0].cells) and body[0].cells[0]:
        notes.append("skipped the first column, which labels the rows")
        body = [Row(line, cells[1:]) for line, cells in body]
    return Table(_without_margins(body), notes)


def _shown(row: Row) -> str:
    return quoted(" ".join(row.cells).strip())


def _usual(lengths: Iterator[int]) -> int:
    """The commonest length; of several, the one that comes last."""
    return Counter(reversed(list(lengths))).most_common(1)[0][0]


def _has_corner(cells: list[str]) -> bool:
    return len(cells) > 1 and not cells[0] and all(cells[1:])


def _counts_from(start: int, cells: list[str]) -> bool:
    return all(cell == str(number) for number, cell in enumerate(cells, start))


def _is_heading(row: Row, width: int) -> bool:
    """Whether a line is words. A row of data with a typing error in it is not a heading."""
    if _has_corner(row.cells) and _counts_from(0, row.cells[1:]):
        return True
    data = [bool(is_number(cell) or _MEANT_AS_DATA.match(cell)) for cell in row.cells if cell]
    if not any(data):
        return True
    return len(data) != width and (not data[0] or 2 * sum(data) <= len(data))


def _check_lengths(rows: list[Row], separator: str | None) -> None:
    width = _usual(len(row.cells) for row in rows)
    for row in rows:
        if len(row.cells) != width:
            usual = next(other.line for other in rows if len(other.cells) == width)
            causes = ["the file is truncated"] if row is rows[-1] else []
            causes += ["commas are also used within numbers"] if separator == "," else []
            raise InputError(
                f"line {row.line} has {len(row.cells)} values, but line {usual} has {width}: "
                + _shown(row)
                + (f". Perhaps {', or '.join(causes)}" if causes else "")
            )


def _check_numbered_columns(table: Table) -> None:
    """pandas heads columns with 0, 1, 2 and so on, which could as well be a row of data."""
    (line, cells), *others = table.rows
    if len(cells) < 2 or not others or not _counts_from(0, cells):
        return
    if any(cell.lstrip("-").isdigit() for row in others for cell in row.cells):
        table.notes.append(f"line {line} is read as data, though it could be column numbers")
        return
    raise InputError(
        f"line {line} is 0, 1 and so on, which could be column numbers or data. "
        "Delete it (pandas: header=False), or start it with 0.0 if it is data"
    )


def _with_decimal_points(table: Table) -> Table:
    """Read commas within numbers as decimal commas, where they can't be anything else."""
    commas = {
        cell: place
        for place, cell in table.cells()
        if "," in cell[1:-1] and is_number(cell.replace(",", "."))
    }
    if not commas:
        return table
    comma, place = next(iter(commas.items()))
    if all(map(_THOUSANDS.fullmatch, commas)):
        raise InputError(
            f"{place}: the comma in {quoted(comma)} could mark decimals or thousands. "
            f"Write {comma.replace(',', '.')} or {comma.replace(',', '')}"
        )
    for other, cell in table.cells():
        if "." in cell and is_number(cell):
            raise InputError(
                f"{place} has a decimal comma, {quoted(comma)}, but {other} has a point, "
                f"{quoted(cell)}: use one of them, and no thousands separators"
            )
    rows = [
        Row(line, [cell.replace(",", ".") if cell in commas else cell for cell in cells])
        for line, cells in table.rows
    ]
    return Table(rows, table.notes)


def _check_thousands_points(table: Table) -> None:
    """Where semicolons part the cells, a 1.500 beside whole numbers may well be 1500."""
    places = {cell: place for place, cell in table.cells()}
    points = [cell for cell in places if "." in cell]
    padded = next((cell for cell in points if cell.endswith("0")), None)
    if padded and all(map(_THOUSANDS.fullmatch, points)) and any(map(str.isdigit, places)):
        raise InputError(
            f"{places[padded]}: the point in {quoted(padded)} could mark decimals or thousands. "
            f"Write {padded}0 or {padded.replace('.', '')}"
        )
