"""mmaspec compare."""

from dataclasses import replace
from fractions import Fraction
from itertools import zip_longest
from typing import Annotated, Any

import typer

from mmaspec.arithmetic import Operands, Unspecified
from mmaspec.explaining.comparison import Comparison, Result, choose_units, compare
from mmaspec.files.reading import located
from mmaspec.formats import F32, format_named
from mmaspec.units.catalog import ArchLike, as_unit, established_names
from mmaspec.units.defaults import OperandTypes, operand_types, types_of
from mmaspec.units.describe import unit_cells, unit_name
from mmaspec.units.instruction import Instruction
from mmaspec.values.text import json_number, show_number, show_value, show_without_payload
from mmaspec_cli import dot_input, options, unit_input
from mmaspec_cli.output import note, print_json, print_table

_DIGITS = 30
_PER_LINE = 8
_FOOTNOTES = {
    Unspecified.ZERO_SIGN: "* The sign of this zero is unspecified.",
    Unspecified.NAN_BITS: "* The bits of this NaN are unspecified.",
}


def command(
    units: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="ARCH", help="Architectures, products or units' .toml files. Default: all."
        ),
    ] = None,
    a: dot_input.A = None,
    b: dot_input.B = None,
    c: dot_input.C = None,
    type: options.OperandType = None,
    accumulator: options.Accumulator = None,
    sparse: options.Sparse = False,
    arch: unit_input.Archs = None,
    instruction: options.InstructionName = None,
    scale_a: dot_input.ScaleA = None,
    scale_b: dot_input.ScaleB = None,
    round: options.Round = False,
    json: options.Json = False,
) -> None:
    """Compute one dot product, d = a·b + c, on every architecture, and group the results.

    Each architecture runs its default instruction for --type, which is f16 unless it is given.
    AMD's fp8 formats get the same values as NVIDIA's, not the same codes. With no numbers, it
    computes an example.

    \b
    mmaspec compare --a 1,2^-12 --b 1,-2^-13 --c 1
    mmaspec compare --type bf16 --a 0x3f80,0.1 --b 3,3 --round --arch A100 --arch MI300X
    """
    archs = _architectures([*(units or ()), *(arch or ())] or ["all"])
    types = _types(type, instruction, archs)
    if accumulator is not None:
        format_named(accumulator)  # A wrong name is an error, not something that units lack.
    ops, lacking = choose_units(archs, instruction, types, accumulator, sparse)
    named = [op for op in ops if types and (op.a_format, op.b_format) == (types.a, types.b)]
    source = (named or ops)[0]
    typed = dot_input.DotText(a, b, c, scale_a, scale_b, round)
    operands = typed.bits(source) if typed.given else _example(source, round)
    comparison = compare(ops, source, operands)

    remarks = [f"Left out: {unit_name(op)}, as {why}." for op, why in comparison.left_out.items()]
    if lacking:
        remarks.insert(0, _lacking(lacking, instruction, types, accumulator, sparse))
    if json:
        for number, group in enumerate(comparison.groups, 1):
            for result in group:
                print_json(_record(result, number, comparison))
        for remark in remarks:
            note(remark)
    else:
        _print_operands(source, operands, comparison)
        _print_results(comparison, remarks)
    if not (typed.given or json):
        note("\nYour own numbers: mmaspec compare --a 1,2^-12 --b 1,-2^-13 --c 1")


def _example(op: Instruction, round: bool) -> Operands:
    with located("give --a and --b, as the example doesn't fit"):
        return replace(dot_input.EXAMPLE, round=round).bits(op)


def _architectures(names: list[str]) -> list[ArchLike]:
    archs: list[ArchLike] = []
    for name in names:
        archs += established_names() if name.lower() == "all" else [as_unit(name) or name]
    return archs


def _types(type: str | None, instruction: str | None, archs: list[ArchLike]) -> OperandTypes | None:
    """Those given; else the named instruction's, the first custom unit's, or f16."""
    if type is None and instruction is not None:
        return None
    unit = next((arch for arch in archs if isinstance(arch, Instruction)), None)
    default = types_of(unit) if unit else "f16"
    return operand_types(default if type is None else type, either_fp8=True)


def _lacking(
    names: list[str],
    instruction: str | None,
    types: OperandTypes | None,
    accumulator: str | None,
    sparse: bool,
) -> str:
    wanted = instruction or f"{'sparse ' * sparse}instruction for {types}"
    into = f" that accumulates in {accumulator}" if accumulator else ""
    hint = (
        " NVIDIA's tensor cores take f32 only as --type tf32." if types and types.a == F32 else ""
    )
    return f"No {wanted}{into}: {', '.join(names)}.{hint}"


def _record(result: Result, group: int, comparison: Comparison) -> dict[str, Any]:
    op, ulps = result.op, result.error_ulps
    return {
        "arch": unit_name(op),
        "instruction": op.name,
        "group": group,
        "d": op.d_format.hex(result.bits),
        "value": json_number(float(show_without_payload(result.bits, op.d_format))),
        "exact": show_value(comparison.exact),
        "error_ulps": None if ulps is None else _json_ulps(ulps),
        "unspecified": result.unspecified,
        "evidence": str(op.evidence),
    }


def _json_ulps(ulps: Fraction) -> float | str:
    """An f64 result can be more ulps out than a float can count."""
    return float(ulps) if abs(ulps) < 1 << 1023 else show_value(ulps, digits=17).lstrip("≈")


def _print_operands(op: Instruction, operands: Operands, comparison: Comparison) -> None:
    print(f"d = a·b + c, with a and b in {types_of(op)}, and c in {op.c_format}\n")
    a = [show_number(bits, op.a_format) for bits in operands.a]
    b = [show_number(bits, op.b_format) for bits in operands.b]
    _print_pair("a", a, "b", b)
    if format := op.scale_format:
        scale_a = [show_number(bits, format) for bits in operands.scale_a]
        scale_b = [show_number(bits, format) for bits in operands.scale_b]
        _print_pair("scale_a", scale_a, "scale_b", scale_b)
    print(f"  {'c':7}  {show_number(operands.c, op.c_format)}")
    print(f"  {'exact':7}  {show_value(comparison.exact, digits=_DIGITS)}\n")


def _print_pair(first: str, upper: list[str], second: str, lower: list[str]) -> None:
    """Two lists, one above the other, a few numbers to a line."""
    for start in range(0, max(len(upper), len(lower)), _PER_LINE):
        rows = [cells[start : start + _PER_LINE] for cells in (upper, lower)]
        widths = [max(map(len, pair)) for pair in zip_longest(*rows, fillvalue="")]
        for name, cells in zip((first, second), rows, strict=True):
            label = f"{name}[{start}:]" if start else name
            print(f"  {label:7}  {'  '.join(map(str.ljust, cells, widths))}".rstrip())


def _print_results(comparison: Comparison, remarks: list[str]) -> None:
    rows = []
    for group in comparison.groups:
        rows.append([""] * 5)
        above = None
        for result in group:
            cells = _result_cells(result)
            rows.append([*(cells if cells != above else [""] * 3), *unit_cells(result.op)])
            above = cells
    print_table(["Result", "Bits", "Error (ulps)", "Architecture", "Instruction"], rows)
    results = [result for group in comparison.groups for result in group]
    footnotes = (_FOOTNOTES[result.unspecified] for result in results if result.unspecified)
    if lines := [*_verdict(comparison, results), *dict.fromkeys(footnotes), *remarks]:
        print("", *lines, sep="\n")


def _verdict(comparison: Comparison, results: list[Result]) -> list[str]:
    if len(comparison.groups) > 1:
        return [f"{len(results)} units give {len(comparison.groups)} different values."]
    known = {(result.op.d_format, result.bits) for result in results if not result.unspecified}
    but = ", but not in the same bits" if len(known) > 1 else ""
    return [f"All {len(results)} units give the same value{but}."] if len(results) > 1 else []


def _result_cells(result: Result) -> list[str]:
    format, ulps = result.op.d_format, result.error_ulps
    error = "" if ulps is None else "+" * (ulps > 0) + _show_ulps(ulps)
    mark = "*" if result.unspecified else ""
    return [show_without_payload(result.bits, format), format.hex(result.bits) + mark, error]


def _show_ulps(ulps: Fraction) -> str:
    """Whole numbers of up to twelve digits are shown in full, and others to four digits."""
    return show_value(ulps, digits=12 if abs(ulps) >= 1000 else 4).lstrip("≈")
