"""mmaspec distinguish: an input on which units differ, or a proof that there is none."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from mmaspec.files.vectors import Vector, write_vectors
from mmaspec.units.describe import unit_name
from mmaspec.values.text import parse_real
from mmaspec_cli import options, unit_input
from mmaspec_cli.output import note, print_json, progress
from mmaspec_proofs.distinguishing import Distinction, distinguish


def command(
    units: Annotated[
        list[str] | None,
        typer.Argument(metavar="ARCH", help="Two or more architectures, products or .toml files."),
    ] = None,
    arch: unit_input.Archs = None,
    instruction: unit_input.InstructionNames = None,
    type: options.OperandType = None,
    accumulator: options.Accumulator = None,
    sparse: options.Sparse = False,
    fewest: Annotated[
        bool, typer.Option("--fewest", help="Use the fewest non-zero products, and prove it.")
    ] = False,
    finite: Annotated[bool, typer.Option("--finite", help="No infinite or NaN operands.")] = False,
    normal: Annotated[bool, typer.Option("--normal", help="Only normal operands, and 0.")] = False,
    min_magnitude: Annotated[
        str | None,
        typer.Option(
            "--min-magnitude", metavar="NUMBER", help="For every non-zero a, b and c: 2^-8."
        ),
    ] = None,
    max_magnitude: Annotated[
        str | None, typer.Option("--max-magnitude", metavar="NUMBER", help="For every a, b and c.")
    ] = None,
    count: Annotated[
        int, typer.Option("--count", metavar="N", min=1, max=100_000, help="How many witnesses.")
    ] = 1,
    seed: options.Seed = 0,
    timeout: Annotated[
        float, typer.Option("--timeout", metavar="SECONDS", help="Seconds for it all.")
    ] = 120,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Write the witnesses to a vector file."
        ),
    ] = None,
    json: options.Json = False,
) -> None:
    """Find one input on which all the units give different values, or prove them equal.

    Units that are proved equal are grouped first. Those with a smaller k are chained up to the
    deepest, and where formats differ, only values that all of them hold are used. The exit status
    is 1 if anything that was asked for was neither found nor proved.

    \b
    mmaspec distinguish V100 A100 H100 MI300X --type f16
    mmaspec distinguish H100 --instruction wgmma.m64n8k32.f32.e4m3.e4m3 \\
        --instruction mma.m16n8k32.f32.e4m3.e4m3.f32
    """
    archs = [*(units or ()), *(arch or ())]
    ops = unit_input.choose(archs, instruction or [], type, accumulator, sparse=sparse)
    least, greatest = (None if x is None else parse_real(x) for x in (min_magnitude, max_magnitude))
    with progress("searching and proving"):
        found = distinguish(
            ops,
            fewest=fewest,
            finite=finite,
            normal=normal,
            min_magnitude=least,
            max_magnitude=greatest,
            count=count,
            seed=seed,
            timeout=timeout,
        )
    magnitudes = {"min_magnitude": min_magnitude, "max_magnitude": max_magnitude}
    asked = {"finite": finite, "normal": normal, **magnitudes}
    limits = {name: value for name, value in asked.items() if value}
    lines = list(_lines(found, fewest, limits))
    if output and lines:
        write_vectors(output, lines)
    elif output:
        note(f"no witness, so {output} is not written")
    if json:
        for record in [line.to_record() for line in lines] or [_verdict_record(found, limits)]:
            print_json(record)
    else:
        print(found)
    shortfalls = list(_shortfalls(found, fewest, count))
    for shortfall in shortfalls:
        note(shortfall)
    raise typer.Exit(1 if shortfalls or found.verdict in ("unknown", "inseparable") else 0)


def _shortfalls(found: Distinction, fewest: bool, count: int) -> Iterator[str]:
    if found.witnesses and fewest and not found.fewest:
        yield "unknown whether fewer products would do: time ran out (see --timeout)"
    if 0 < len(found.witnesses) < count:
        yield f"found only {len(found.witnesses)} of {count} witnesses"


def _lines(found: Distinction, fewest: bool, limits: dict[str, Any]) -> Iterator[Vector]:
    more: dict[str, Any] = {"fewest": "proved" if found.fewest else "unknown"} if fewest else {}
    more |= {"limits": limits} if limits else {}
    for number, vectors in enumerate(found.witnesses, 1):
        for vector in vectors:
            place = {"witness": number, "group": found.group_number(vector.op)}
            yield replace(vector, extra={"verdict": found.verdict, **place, **more})


def _verdict_record(found: Distinction, limits: dict[str, Any]) -> dict[str, Any]:
    groups = [
        [{"arch": unit_name(op), "instruction": op.name} for op in group] for group in found.groups
    ]
    details = {"length": found.length, "match": found.match, "reason": found.reason}
    return {"verdict": found.verdict, "groups": groups, "limits": limits} | details
