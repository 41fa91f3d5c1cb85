"""The units that a command sets side by side, as its arguments name them."""

from collections.abc import Sequence
from typing import Annotated

import typer

from mmaspec.errors import InputError
from mmaspec.search.rivals import choose_rivals
from mmaspec.units.catalog import ArchLike, as_unit, instruction
from mmaspec.units.instruction import Instruction
from mmaspec_cli.output import note

Archs = Annotated[
    list[str] | None, typer.Option("--arch", metavar="ARCH", help="The same as ARCH.")
]
InstructionNames = Annotated[
    list[str] | None,
    typer.Option(
        "--instruction",
        metavar="NAME",
        help="One for all the architectures, one for each, or several of one architecture.",
    ),
]


def choose(
    archs: Sequence[str],
    names: Sequence[str],
    type: str | None,
    accumulator: str | None,
    like: Instruction | None = None,
    sparse: bool = False,
) -> list[Instruction]:
    """An instruction for each unit, with a note wherever the default rule chose it."""
    units = _with_names(archs, names)
    ops = choose_rivals(units, type, accumulator, like, sparse)
    for unit, op in zip(units, ops, strict=True):
        if not isinstance(unit, Instruction):
            note(f"{op.arch}: using {op.name}")
    return ops


def _with_names(archs: Sequence[str], names: Sequence[str]) -> list[ArchLike]:
    """The units, with each instruction's name given to its architecture."""
    units: list[ArchLike] = [as_unit(arch) or arch for arch in archs]
    places = [index for index, unit in enumerate(units) if isinstance(unit, str)]
    if names and len(places) == 1:
        (at,) = places
        units[at : at + 1] = [instruction(units[at], name) for name in names]
    elif places and len(names) in (1, len(places)):
        for number, at in enumerate(places):
            units[at] = instruction(units[at], names[number % len(names)])
    elif names:
        raise InputError(
            f"{len(names)} instructions can't be shared among {len(places)} architectures: give "
            "one for all, one for each, or several for one architecture"
        )
    return units
