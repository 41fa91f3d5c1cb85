"""mmaspec vectors: an instruction's conformance suite."""

import json as json_module
import sys
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from mmaspec.conformance.bulk import random_rows
from mmaspec.conformance.neighbours import neighbours as neighbours_of
from mmaspec.conformance.shipped import shipped_suite
from mmaspec.conformance.suites import Suite
from mmaspec.errors import InputError
from mmaspec.exporting import check_name
from mmaspec.exporting.bench import bench
from mmaspec.files.atomic import atomic_write, kind_suffix
from mmaspec.files.bulk_lines import Rows, json_lines
from mmaspec.files.readmemh import readmemh_heading, readmemh_lines
from mmaspec.units.instruction import Instruction
from mmaspec_cli import options, unit_input
from mmaspec_cli.output import note, print_json, print_table, progress

_HEX_SUFFIXES = (".hex", ".mem", ".memh")


class FileFormat(StrEnum):
    JSONL = "jsonl"
    HEX = "hex"


def command(
    unit: unit_input.OneUnit = None,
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
    random: Annotated[
        int,
        typer.Option(
            "--random", metavar="N", min=0, max=10**9, help="Add N seeded, edge-biased vectors."
        ),
    ] = 0,
    testbench: Annotated[
        bool, typer.Option("--testbench", help="Write a SystemVerilog bench that runs the vectors.")
    ] = False,
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="NAME", help="The module that the bench tests. Default: dot."
        ),
    ] = None,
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
    mmaspec vectors my_unit.toml --random 100000 -o suite.hex
    mmaspec vectors my_unit.toml --testbench -o bench.sv
    """
    by_suffix = kind_suffix(output or "") in _HEX_SUFFIXES
    as_hex = format is FileFormat.HEX or (format is None and by_suffix)
    if (as_hex or testbench) and json and not (output or neighbours):
        raise InputError(
            "--json prints vector lines: give --output for any other form, or drop one"
        )
    if testbench and (format or by_suffix):
        raise InputError("a bench is SystemVerilog: give --testbench no --format, and a .sv file")
    if name is not None and not testbench:
        raise InputError("--name is the module that --testbench tests")
    check_name(module := "dot" if name is None else name)
    if not timeout > 0:
        raise InputError(f"--timeout must be more than 0 seconds, not {timeout}")
    op = unit_input.choose_one(unit, arch, instruction, type, accumulator, sparse)
    suite = _suite(op, seed, timeout)
    with progress("writing vectors") as report:
        bulk = _counted(random_rows(op, random, seed), random, report)
        if testbench:
            parts = bench(op, module, chain(map(Rows.of, suite.vectors), bulk))
        else:
            parts = _hex(suite, bulk, random) if as_hex else _json_lines(suite, bulk)
        if output:
            with atomic_write(output) as file:
                file.writelines(parts)
        elif not neighbours:
            sys.stdout.writelines(part.decode() for part in parts)
    if neighbours:
        _print_fates(list(_fates(suite)), json)
    unknown = suite.unknown
    note(
        f"{len(suite.vectors) + random} vectors. Neighbours: {len(suite.caught)} caught, "
        f"{len(suite.equivalent)} proved equivalent, {len(unknown)} unknown"
        + (f" ({', '.join(unknown)})." if unknown else ".")
    )
    raise typer.Exit(1 if unknown else 0)


def _counted(
    batches: Iterable[Rows], total: int, report: Callable[[int, int], None]
) -> Iterator[Rows]:
    done = 0
    for rows in batches:
        yield rows
        report(done := done + len(rows.by_value), total)


def _json_lines(suite: Suite, bulk: Iterable[Rows]) -> Iterator[bytes]:
    yield from (f"{json_module.dumps(vector.to_record())}\n".encode() for vector in suite.vectors)
    yield from (json_lines(suite.op, rows) for rows in bulk)


def _hex(suite: Suite, bulk: Iterable[Rows], count: int) -> Iterator[bytes]:
    yield from (
        f"{line}\n".encode() for line in readmemh_heading(suite.op, len(suite.vectors) + count)
    )
    yield from (readmemh_lines(suite.op, rows) for rows in chain(map(Rows.of, suite.vectors), bulk))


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
