"""mmaspec export."""

from pathlib import Path
from typing import Annotated

import typer

from mmaspec.errors import InputError
from mmaspec.exporting import export
from mmaspec.files.atomic import atomic_write, kind_suffix
from mmaspec_cli import options, unit_input
from mmaspec_cli.output import note, print_json

_BY_SUFFIX = dict.fromkeys([".h", ".c", ".hpp", ".cuh"], "c")
_BY_SUFFIX |= {".sv": "systemverilog", ".v": "systemverilog", ".smt2": "smt2"}


def command(
    unit: unit_input.OneUnit = None,
    arch: options.ArchAlias = None,
    instruction: options.InstructionName = None,
    type: options.OperandType = None,
    accumulator: options.Accumulator = None,
    sparse: options.Sparse = False,
    language: Annotated[
        str | None,
        typer.Option(
            "--language",
            metavar="LANGUAGE",
            help="c, systemverilog or smt2. Default: by the output's suffix, .h, .sv or .smt2.",
        ),
    ] = None,
    name: Annotated[
        str, typer.Option("--name", metavar="NAME", help="The name of the function or the module.")
    ] = "dot",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write it to a file.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Write one instruction's dot product as a C header, a SystemVerilog module or SMT-LIB.

    It is printed from the specification itself, with a function or a module for each stage.

    \b
    mmaspec export H100 --type f16 --language c -o hopper.h
    mmaspec export my_unit.toml --name golden -o golden.sv
    """
    language = language or _BY_SUFFIX.get(kind_suffix(output or ""))
    if language is None:
        raise InputError("give --language: c, systemverilog or smt2")
    op = unit_input.choose_one(unit, arch, instruction, type, accumulator, sparse)
    source = export(op, language, name=name)
    if output:
        with atomic_write(output) as file:
            file.write(source.encode())
        note(f"wrote {output}")
    if json:
        print_json(
            {"arch": op.arch, "instruction": op.name, "language": language, "source": source}
        )
    elif not output:
        print(source, end="")
