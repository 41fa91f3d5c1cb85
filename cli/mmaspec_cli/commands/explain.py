"""mmaspec explain: one dot product stage by stage, or where two units part."""

from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from mmaspec.errors import InputError
from mmaspec.explaining.binary_grid import lowest_bit
from mmaspec.explaining.explanation import Explanation, explain
from mmaspec.explaining.trace import Stage
from mmaspec.explaining.trace_text import show_result
from mmaspec.files.reading import open_input
from mmaspec.files.vectors import Vector, vectors_by_line
from mmaspec.formats import F16, F32
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import to_values
from mmaspec.values.exact import Value
from mmaspec.values.recode import bits_dtype
from mmaspec_cli import dot_input, options, unit_input
from mmaspec_cli.output import note, print_json

_UNITS = "architectures, products or units' .toml files"


def command(
    units: Annotated[
        list[str] | None, typer.Argument(metavar="ARCH", help=f"One or two {_UNITS}.")
    ] = None,
    arch: unit_input.Archs = None,
    instruction: unit_input.InstructionNames = None,
    type: options.OperandType = None,
    accumulator: options.Accumulator = None,
    sparse: options.Sparse = False,
    a: dot_input.A = None,
    b: dot_input.B = None,
    c: dot_input.C = None,
    scale_a: dot_input.ScaleA = None,
    scale_b: dot_input.ScaleB = None,
    round: options.Round = False,
    file: Annotated[
        Path | None,
        typer.Option("--file", metavar="FILE", help="A vector file to take the input from."),
    ] = None,
    line: Annotated[
        list[int] | None,
        typer.Option(
            "--line", metavar="N", help="A line of that file, from 1. Give two for two units."
        ),
    ] = None,
    json: options.Json = False,
) -> None:
    """Show one dot product stage by stage: the terms in binary, the bits dropped (in brackets),
    and the error that each stage adds. Given two units, name the first stage at which they part.

    The input is --a, --b and --c (f16 unless a type or an instruction is given), or a line of a
    vector file. A line runs on its own instruction unless units are named. The exit status is 1
    if a line's d is not what its instruction gives.
    """
    archs, names = [*(units or ()), *(arch or ())], instruction or []
    typed = dot_input.DotText(a, b, c, scale_a, scale_b, round)
    if file and typed.given:
        raise InputError("give either --file or numbers, not both")
    if vector_files := [name for name in archs if name.endswith((".jsonl", ".json"))]:
        raise InputError(f"to explain a vector file, give --file {vector_files[0]}")
    if line and not file:
        raise InputError("--line picks a line of --file, which is missing")
    lines = _read_lines(file, line or [], one_input=bool(archs)) if file else []
    if lines and not archs:
        if names or type or accumulator or sparse:
            raise InputError("name an architecture for that type or instruction")
        traces = [explain(vector) for vector in lines]
    elif lines:
        source, lines = lines[0], []
        ops = _choose(archs, names, type, accumulator, source.op, sparse)
        traces = [_explain_on(op, source) for op in ops]
    else:
        ops = _choose(archs, names, type, accumulator, None, sparse)
        if not typed.given and all(op.a_format == F16 and op.c_format == F32 for op in ops):
            note("no --a and --b: showing an example")
            typed = dot_input.EXAMPLE
        traces = [_explain_typed(op, typed) for op in ops]
    _print(traces, json)
    wrong = [vector for vector in lines if not vector.matches(vector.expected())]
    for vector in wrong:
        said = show_result(vector.d, vector.op.d_format)
        note(f"mismatch: the file has d = {said} for {vector.op.arch} {vector.op.name}")
    raise typer.Exit(1 if wrong else 0)


def _read_lines(path: Path, numbers: list[int], *, one_input: bool) -> list[Vector]:
    """The lines asked for; or else all of a file that has one input, for one unit or two."""
    with open_input(path) as file:
        vectors = vectors_by_line(file)
        if not vectors:
            raise InputError("it has no vectors")
        if missing := [number for number in numbers if number not in vectors]:
            raise InputError(f"no vector is on line {missing[0]}; the last is on {max(vectors)}")
        chosen = [vectors[number] for number in numbers or vectors]
        if len(chosen) > 2 or (len(chosen) == 2 and not _same_input(*chosen)):
            advice = "one, or two that have the same input"
            raise InputError(f"of its {len(vectors)} vectors, choose with --line {advice}")
    return chosen[:1] if one_input else chosen


def _same_input(first: Vector, second: Vector) -> bool:
    parting = explain(first).parting(explain(second))
    return parting is None or parting.stage != "inputs"


def _choose(
    archs: list[str],
    names: list[str],
    type: str | None,
    accumulator: str | None,
    like: Instruction | None,
    sparse: bool,
) -> list[Instruction]:
    if not archs:
        raise InputError(f"name one or two {_UNITS}, as in: mmaspec explain A100 H100")
    ops = unit_input.choose(archs, names, type, accumulator, like, sparse)
    if len(ops) > 2:
        raise InputError("explain takes one unit or two; compare takes any number")
    return ops


def _explain_typed(op: Instruction, typed: dot_input.DotText) -> Explanation:
    bits = typed.bits(op)
    vector = Vector.computed(op, bits.a, bits.b, bits.c, scale_a=bits.scale_a, scale_b=bits.scale_b)
    return explain(vector)


def _explain_on(op: Instruction, vector: Vector) -> Explanation:
    """A line's input on another unit: the same bits in the same formats, else the same values."""
    operands: dict[str, Any] = {}
    for name in ("a", "b", "c", *(("scale_a", "scale_b") if vector.op.scale_format else ())):
        attribute = "scale_format" if name.startswith("scale") else f"{name}_format"
        source, bits = getattr(vector.op, attribute), getattr(vector, name)
        same = source == getattr(op, attribute) and not source.integer
        operands[name] = np.array(bits, bits_dtype(source)) if same else to_values(bits, source)
    return explain(op, **operands, selected=vector.selected if op.sparsity else None)


def _print(traces: list[Explanation], json: bool) -> None:
    parting = traces[0].parting(traces[1]) if len(traces) == 2 else None
    if json:
        for trace in traces:
            print_json(_record(trace))
        if len(traces) == 2:
            details = parting and {"stage": parting.stage, "blocks": parting.blocks}
            print_json({"parting": details})
        return
    print(*traces, sep="\n\n")
    if len(traces) == 2:
        print(f"\n{parting or 'They never part: no stage of one drops what the other keeps.'}")


def _record(trace: Explanation) -> dict[str, Any]:
    """The vector's line, with the trace in further keys."""
    given = trace.operands
    a, b = given.a, given.b
    if (columns := trace.selected) is not None:
        stored = (dict(zip(columns, row, strict=False)) for row in (a, b))
        a, b = ([row.get(i, 0) for i in range(2 * len(columns))] for row in stored)
    vector = Vector(
        trace.op, a, b, given.c, trace.d, given.scale_a, given.scale_b, selected=columns
    )
    return vector.to_record() | {
        "exact": _exactly(trace.exact),
        "error": _exactly(trace.error),
        "stages": [_stage_record(stage) for stage in trace.stages],
    }


def _stage_record(stage: Stage) -> dict[str, Any]:
    terms = [
        {
            "label": term.label,
            "before": _exactly(term.before),
            "after": _exactly(term.after),
            "exponent": term.exponent,
            "last_place": term.last_place,
        }
        for term in stage.terms
        if term.before != 0 or term.error
    ]
    result = stage.format.hex(stage.result) if stage.format and stage.result is not None else None
    return {
        "name": stage.name,
        "block": stage.block,
        "exponent": stage.exponent,
        "result": result,
        "error": _exactly(stage.error),
        "terms": terms,
    }


def _exactly(value: Value) -> str:
    """A hex float with as many digits as it needs, which no JSON number could be trusted with."""
    if isinstance(value, float):
        return str(value)
    exponent = lowest_bit(value) if value else 0
    return f"{int(value / Fraction(2) ** exponent):#x}p{exponent}"
