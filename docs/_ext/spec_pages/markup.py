"""Small pieces of Markdown and HTML that every generator needs."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from html import escape
from typing import TypeVar

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """The items that share each key, in order of first appearance."""
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def listed(items: Iterable[object], between: str = ", ") -> str:
    """The distinct items, in order."""
    return between.join(dict.fromkeys(map(str, items)))


def table(header: Sequence[str], rows: Iterable[Sequence[object]], style: str = "") -> str:
    """A table whose cells are Markdown. The style is a class of spec.css."""
    lines = [header, ["---"] * len(header), *rows]
    cells = ([str(cell).replace("|", r"\|") for cell in line] for line in lines)
    body = "\n".join(f"| {' | '.join(line)} |" for line in cells)
    return f":::{{container}} generated {style}\n{body}\n:::"


def folded(summary: str, markdown: str) -> str:
    """Markdown that stays hidden until its summary is clicked."""
    return f"<details><summary>{summary}</summary>\n\n{markdown}\n\n</details>"


def sentence(text: str) -> str:
    """Text with a capital first letter, and the rest as it is."""
    return text[:1].upper() + text[1:]


def slug(name: str) -> str:
    """A name as part of an address."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower())


def instruction_name(name: str) -> str:
    """An instruction's name as code, which may wrap after a dot."""
    return f'<code class="literal">{escape(name).replace(".", ".<wbr>")}</code>'


def signed(number: object) -> str:
    """A number with a true minus sign."""
    return re.sub(r"-(?=\d|inf)", "−", str(number))


def badge(text: str, tone: str) -> str:
    """A word on a coloured ground: good, fair, warm, weak or bad."""
    return f'<span class="badge {tone}">{text}</span>'


def raised(text: str) -> str:
    """Text with its exponents raised. The caret stays, unseen, so a copy is the same number."""

    def power(match: re.Match[str]) -> str:
        before, after = ("^(", _unseen(")")) if match[2] else ("^", "")
        return f"<sup>{_unseen(before)}{signed(match[1] or match[2])}{after}</sup>"

    return re.sub(r"\^(?:(-?\d+)|\((.*?)\))", power, text)


def _unseen(text: str) -> str:
    return f'<span class="unseen">{text}</span>'


def value_html(text: str) -> str:
    """Text that holds values such as -3*2^-26."""
    return signed(raised(escape(text.replace("*", "·"))))


def plain(text: str) -> str:
    """Plain text as Markdown, with its flags and its quoted code as code."""
    parts = re.split(r"(`[^`]+`|(?<![\w-])--[a-z][a-z0-9-]*)", " ".join(text.split()))
    return "".join(
        f"`{part.strip('`')}`" if index % 2 else re.sub(r"([\\*_<\[\]$])", r"\\\1", part)
        for index, part in enumerate(parts)
    )
