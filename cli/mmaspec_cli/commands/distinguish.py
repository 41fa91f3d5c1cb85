"""mmaspec distinguish: an input on which units differ, or a proof that there is none."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from mmaspec.errors import InputError
from mmaspec.files.vectors import Vector, write_vectors
from mmaspec.formats import F64, Format
from mmaspec.search.simplifying import used_positions
from mmaspec.units.describe import unit_name
from mmaspec.units.instruction import Instruction
from mmaspec.values.exact import value_of
from mmaspec.values.text import parse_number, short_value, show_without_payload
from mmaspec_cli import options, unit_input
from mmaspec_cli.output import note, print_json, print_table, progress, unit_cells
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
        int, typer.Option("--count", metavar="N", min=1, help="How many witnesses.")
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
    least, greatest = _magnitude(min_magnitude), _magnitude(max_magnitude)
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
        _print(found, limited=bool(limits))
    shortfalls = list(_shortfalls(found, fewest, count))
    for shortfall in shortfalls:
        note(shortfall)
    raise typer.Exit(1 if shortfalls or found.verdict in ("unknown", "inseparable") else 0)


def _magnitude(text: str | None) -> float | None:
    if text is None:
        return None
    if re.fullmatch(r"\s*0x[0-9a-f]+\s*", text, re.IGNORECASE):
        raise InputError(f"a magnitude is a value such as 0.5 or 2^-8, not the bit pattern {text}")
    return float(value_of(parse_number(text, F64, round=True), F64))


def _shortfalls(found: Distinction, fewest: bool, count: int) -> Iterator[str]:
    if found.witnesses and fewest and not found.fewest:
        yield "unknown whether fewer products would do: time ran out (see --timeout)"
    if 0 < len(found.witnesses) < count:
        yield f"found only {len(found.witnesses)} of {count} witnesses"


def _group_number(found: Distinction, op: Instruction) -> int:
    return next(number for number, group in enumerate(found.groups, 1) if op in group)


def _lines(found: Distinction, fewest: bool, limits: dict[str, Any]) -> Iterator[Vector]:
    more: dict[str, Any] = {"fewest": "proved" if found.fewest else "unknown"} if fewest else {}
    more |= {"limits": limits} if limits else {}
    for number, vectors in enumerate(found.witnesses, 1):
        for vector in vectors:
            place = {"witness": number, "group": _group_number(found, vector.op)}
            yield replace(vector, extra={"verdict": found.verdict, **place, **more})


def _verdict_record(found: Distinction, limits: dict[str, Any]) -> dict[str, Any]:
    groups = [
        [{"arch": unit_name(op), "instruction": op.name} for op in group] for group in found.groups
    ]
    details = {"length": found.length, "match": found.match, "reason": found.reason}
    return {"verdict": found.verdict, "groups": groups, "limits": limits} | details


def _print(found: Distinction, *, limited: bool) -> None:
    for number, vectors in enumerate(found.witnesses):
        print(end="\n" * bool(number))
        _print_input(vectors[0])
        _print_results(sorted(vectors, key=lambda vector: _group_number(found, vector.op)))
    if not found.witnesses:
        members = [op for group in found.groups for op in group]
        rows = [[_group_number(found, op), *unit_cells(op)] for op in members]
        print_table(["Group", "Architecture", "Instruction"], rows)
    print("", *_conclusions(found, " within the limits" if limited else ""), sep="\n")


def _conclusions(found: Distinction, within: str) -> Iterator[str]:
    formats = {(op.a_format, op.b_format, op.c_format) for group in found.groups for op in group}
    within += " whose values all their formats hold" * (len(formats) > 1)
    inputs = f"input of {found.length} products{within}"
    if found.verdict == "unknown":
        yield f"Unknown: {found.reason}. A longer --timeout may settle it."
    elif found.verdict == "inseparable":
        yield f"Inseparable: every two differ, but z3 proved that no {inputs} separates all."
    elif found.verdict == "different":
        yield f"Different: {len(found.groups)} values, from an {inputs}."
    if found.fewest:
        yield f"No witness{within} has fewer non-zero products: proved."
    if found.verdict in ("different", "equivalent") and found.reason:
        who = "Equivalent:" if found.verdict == "equivalent" else "Units with one value here give"
        yield f"{who} the same {found.match} on every {inputs}.\nProof: {found.reason}."


def _show(bits: int, format: Format) -> str:
    value = value_of(bits, format)
    return short_value(value) if value else show_without_payload(bits, format)


def _print_input(vector: Vector) -> None:
    op, header, rows = vector.op, ["Position", "a", "b"], []
    for at in used_positions(vector.a, vector.b):
        rows.append([str(at), _show(vector.a[at], op.a_format), _show(vector.b[at], op.b_format)])
        if format := op.scale_format:
            scales = (vector.scale_a, vector.scale_b)
            rows[-1] += [_show(codes[at // op.scale_block], format) for codes in scales]
    if rows:
        print_table(header + ["scale_a", "scale_b"] * bool(op.scale_format), rows)
    print(f"c = {_show(vector.c, op.c_format)}; every {'other ' * bool(rows)}product is 0 × 0.\n")


def _print_results(vectors: Sequence[Vector]) -> None:
    rows = [
        [
            _show(vector.d, vector.op.d_format),
            vector.op.d_format.hex(vector.d),
            *unit_cells(vector.op),
        ]
        for vector in vectors
    ]
    print_table(["Result", "Bits", "Architecture", "Instruction"], rows)
