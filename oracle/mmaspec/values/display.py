"""How results look in a terminal and a notebook."""

from collections.abc import Iterable, Sequence


class Readable:
    """A result that shows its `str` at a prompt. A dataclass of this kind has `repr=False`."""

    def __repr__(self) -> str:
        return str(self)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns. Nothing is wrapped or cut, so that names can be copied."""
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
