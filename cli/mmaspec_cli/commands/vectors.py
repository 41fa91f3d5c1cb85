"""mmaspec vectors: an instruction's conformance suite."""

import json as json_module
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from mmaspec.conformance.neighbours import neighbours as neighbours_of
from mmaspec.conformance.shipped import shipped_suite
from mmaspec.conformance.suites import Suite
from mmaspec.errors import InputError
from mmaspec.files.atomic import atomic_write
from mmaspec.files.readmemh import readmemh_lines
from mmaspec.units.catalog import as_unit
from mmaspec.units.defaults import choose_instruction
from mmaspec.units.instruction import Instruction
from mmaspec_cli import options
from mmaspec_cli.output import note, print_json, print_table, progress

_HEX_SUFFIXES = (".hex", ".mem", ".memh")


class FileFormat(StrEnum):
    JSONL = "jsonl"
    HEX = "hex"


def command(
    unit: Annotated[
        str | None, typer.Argument(metavar="ARCH", help="An architecture, product or .toml file.")
    ] = None,
    arch: options.ArchAlias = None,
    instruction: options.InstructionName = None,
    type: options.OperandType = None,
    accumulator: options.Accumulator = None,
    sparse: options.Sparse = False,
    format: Annotated[
        FileFormat | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="jsonl, or hex for $readmemh. Default: hex for a .hex, .mem or .memh file.",
        ),
    ] = None,
    neighbours: Annotated[
        bool, typer.Option("--neighbours", help="Print each neighbour's fate, not the vectors.")
    ] = False,
    seed: options.Seed = 0,
    timeout: Annotated[
        float,
        typer.Option(
            "--timeout", metavar="SECONDS", help="Seconds for each proof about a neighbour."
        ),
    ] = 30,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write the vectors to a file."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Write a conformance suite: corner cases, and a vector against each near neighbour.

    A near neighbour is the same unit with one thing wrong, such as a bit more or another block
    size. The built-in instructions' suites are shipped. Any other, or one from another seed, is
    built now. The exit status is 1 if a neighbour is neither caught nor proved equivalent.

    \b
    mmaspec vectors H100 --type bf16 -o suite.jsonl
    mmaspec vectors my_unit.toml -o suite.hex
    """
    by_suffix = output is not None and output.suffix.lower() in _HEX_SUFFIXES
    as_hex = format is FileFormat.HEX or (format is None and by_suffix)
    if as_hex and json and not (output or neighbours):
        raise InputError("--json prints vector lines: give --output for the hex, or drop one")
    if not timeout > 0:
        raise InputError(f"--timeout must be more than 0 seconds, not {timeout}")
    suite = _suite(_choose(unit, arch, instruction, type, accumulator, sparse), seed, timeout)
    records = (json_module.dumps(vector.to_record()) for vector in suite.vectors)
    lines = list(readmemh_lines(suite.vectors) if as_hex else records)
    if output:
        with atomic_write(output) as file:
            file.write("".join(f"{line}\n" for line in lines).encode())
    if neighbours:
        _print_fates(list(_fates(suite)), json)
    elif not output:
        print(*lines, sep="\n")
    unknown = suite.unknown
    note(
        f"{len(suite.vectors)} vectors. Neighbours: {len(suite.caught)} caught, "
        f"{len(suite.equivalent)} proved equivalent, {len(unknown)} unknown"
        + (f" ({', '.join(unknown)})." if unknown else ".")
    )
    raise typer.Exit(1 if unknown else 0)


def _choose(
    first: str | None,
    second: str | None,
    name: str | None,
    type: str | None,
    result: str | None,
    sparse: bool,
) -> Instruction:
    arch = first or second
    if arch is None or (first and second):
        raise InputError("name one architecture or unit, as in: mmaspec vectors H100 --type f16")
    unit = as_unit(arch)
    op = choose_instruction(unit or arch, name, type, accumulator=result, sparse=sparse)
    if not (name or unit):
        note(f"{op.arch}: using {op.name}")
    return op


def _suite(op: Instruction, seed: int, timeout: float) -> Suite:
    if seed == 0 and (suite := shipped_suite(op)):
        return suite
    from mmaspec_proofs.distinguishing.building import build_suite

    with progress("settling neighbours") as report:
        return build_suite(op, seed=seed, timeout=min(timeout, 1e9), progress=report)


def _fates(suite: Suite) -> Iterator[dict[str, Any]]:
    numbered = enumerate(suite.vectors, 1)
    catcher = {name: n for n, vector in numbered for name in vector.extra.get("catches", ())}
    for name in (neighbour.name for neighbour in neighbours_of(suite.op)):
        otherwise = "equivalent" if name in suite.equivalent else "unknown"
        verdict = "caught" if name in catcher else otherwise
        yield {"neighbour": name, "verdict": verdict, "vector": catcher.get(name)}


def _print_fates(fates: list[dict[str, Any]], json: bool) -> None:
    if json:
        for fate in fates:
            print_json(fate)
    else:
        rows = [[cell or "" for cell in fate.values()] for fate in fates]
        print_table(["Neighbour", "Verdict", "Vector"], rows)
