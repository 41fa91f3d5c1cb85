"""The units that a command works on, as its arguments name them."""

from collections.abc import Sequence
from typing import Annotated

import typer

from mmaspec.errors import InputError
from mmaspec.search.rivals import choose_rivals
from mmaspec.units.catalog import ArchLike, as_unit, instruction
from mmaspec.units.defaults import choose_instruction
from mmaspec.units.instruction import Instruction
from mmaspec_cli.output import note

OneUnit = Annotated[
    str | None, typer.Argument(metavar="ARCH", help="An architecture, product or .toml file.")
]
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


def choose_one(
    first: str | None,
    second: str | None,
    name: str | None,
    type: str | None,
    accumulator: str | None,
    sparse: bool,
) -> Instruction:
    """The instruction of the one unit that is named, as an argument or by --arch."""
    arch = first or second
    if arch is None or (first and second):
        raise InputError("name one architecture or unit, as in: H100 --type f16")
    unit = as_unit(arch)
    op = choose_instruction(unit or arch, name, type, accumulator=accumulator, sparse=sparse)
    if not (name or unit):
        note(f"{op.arch}: using {op.name}")
    return op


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
