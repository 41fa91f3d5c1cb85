"""What the shell offers for an option's value. Where there is nothing, it offers files."""

import io
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any

import typer

from mmaspec.architectures import all_architectures
from mmaspec.errors import InputError
from mmaspec.formats import FORMATS, INTEGER_FORMATS
from mmaspec.units.catalog import ASSUMPTIONS, architecture, representatives
from mmaspec.units.defaults import SCALED_TYPES


def add_completions(parameters: Mapping[str, Any]) -> None:
    """Give each of a command's parameters the completion that its metavar or its name calls for."""
    by_name = {"instruction": _instructions, "order": _orders}
    for name, info in parameters.items():
        by_metavar = {"ARCH": _architectures, "TYPE": _types}.get(info.metavar)
        info.autocompletion = info.autocompletion or by_name.get(name, by_metavar)


@contextmanager
def whole_words() -> Iterator[None]:
    """bash cuts words at = and ::, as in kind::f16, and replaces only the last piece.

    So join the pieces for typer, and take what is already typed off its offers.
    """
    pieces = os.environ["COMP_WORDS"].split("\n")[: int(os.environ["COMP_CWORD"]) + 1]
    words = re.sub(r"\n(=|::?)(\n|$)", r"\1", "\n".join(pieces))
    os.environ.update(COMP_WORDS=words, COMP_CWORD=str(words.count("\n")))
    value = re.split(r"[\n=]", words)[-1]
    kept = value.removesuffix(pieces[-1].lstrip(":"))
    try:
        with redirect_stdout(io.StringIO()) as offers:
            yield
    finally:
        for offer in offers.getvalue().split():
            print(offer.removeprefix(kept))


def _architectures() -> list[str]:
    names = (
        name
        for arch in all_architectures()
        for name in (arch.name, *arch.targets, *arch.products.split(", "))
    )
    return [name.replace(" ", "-") for name in names]


def _types() -> list[str]:
    return [*FORMATS, *INTEGER_FORMATS, *SCALED_TYPES]


def _orders() -> list[str]:
    from mmaspec.matmul.known_orders import KNOWN_ORDERS

    return list(KNOWN_ORDERS)


def _instructions(ctx: typer.Context) -> list[str]:
    """Those of the architectures named so far, or else of all."""
    words = list(ctx.args)  # While an option lacks its value, the arguments are not yet assigned.
    for given in map(ctx.params.get, ("arch", "unit", "units")):
        words += [given] if isinstance(given, str) else given or []
    named = []
    for word in words:
        with suppress(InputError):
            named.append(architecture(word).name)
    archs: list[str | None] = [*named] or [None]
    ASSUMPTIONS.handlers = []  # Nothing is computed, so there is nothing to note.
    names = (op.name for arch in archs for op in representatives(arch))
    return [name for name in dict.fromkeys(names) if " " not in name]
