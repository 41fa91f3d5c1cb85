"""mmaspec list."""

import textwrap
from typing import Annotated, Any

import typer

from mmaspec.architectures.evidence import MEANINGS
from mmaspec.errors import InputError
from mmaspec.units.catalog import architecture, representatives
from mmaspec.units.defaults import operand_types, types_of
from mmaspec.units.describe import (
    describe,
    describe_shapes,
    describe_unspecified,
    folded_name,
    parameters,
)
from mmaspec.units.instruction import Instruction
from mmaspec_cli import options
from mmaspec_cli.output import print_json

_WIDTH = 100


def command(
    arch: Annotated[
        str | None,
        typer.Argument(
            metavar="ARCH",
            help="An architecture, product or target, or a unit's .toml file. Default: all.",
        ),
    ] = None,
    named: options.ArchAlias = None,
    type: options.OperandType = None,
    json: options.Json = False,
) -> None:
    """List instructions, their arithmetic and their evidence.

    Instructions that differ in m and n alone are folded into one line, with M and N in its name.
    --type keeps only those that take that type.
    """
    if arch and named:
        raise InputError("list takes one architecture, or none for all")
    arch = arch or named
    ops = representatives(arch)
    if type is not None:
        types = operand_types(type)
        if not (ops := [op for op in ops if types.fit(op)]):
            raise InputError(f"{arch or 'mmaspec'} has no instruction for {types}")
    if json:
        for op in ops:
            print_json(_record(op))
        return
    for name in dict.fromkeys(op.arch for op in ops):
        _print_architecture([op for op in ops if op.arch == name], brief=arch is None)
    print("Evidence")
    for level, meaning in MEANINGS.items():
        if any(op.evidence.level is level for op in ops):
            print(f"  {level:13}{meaning}")


def _record(op: Instruction) -> dict[str, Any]:
    """`instruction` is the first of the shapes: a name that every command takes."""
    return {
        "arch": op.arch,
        "instruction": op.name,
        "folded": folded_name(op.form),
        "family": op.family,
        "shapes": [{"m": m, "n": n, "k": op.k} for m, n in op.form.shapes],
        "blocks": op.blocks,
        "sparsity": op.sparsity and str(op.sparsity),
        "arithmetic": parameters(op.arithmetic),
        "description": describe(op.arithmetic),
        "unspecified": sorted(op.unspecified),
        "evidence": str(op.evidence),
        "sources": [source.credit for source in op.evidence.sources],
        "caveats": [one.caveat for one in op.evidence.measurements if one.caveat],
    }


def _print_architecture(ops: list[Instruction], *, brief: bool) -> None:
    if ops[0].family == "custom":
        print("Custom unit\n")
    else:
        arch = architecture(ops[0].arch)
        _wrap(f"{arch.name} ({arch.vendor} {', '.join(arch.targets)}): {arch.products}", "")
        if arch.assumed and brief:
            _wrap(f"Assumed: {arch.source.credit}. Name it to list its instructions.", "  ")
            ops = []
        print()
    groups: dict[str, list[Instruction]] = {}
    for op in ops:
        groups.setdefault(_heading(op), []).append(op)
    for heading, members in groups.items():
        _wrap(heading, "  ")
        _print_instructions(members)
        print()
    for credit in dict.fromkeys(source.credit for op in ops for source in op.evidence.sources):
        _wrap(f"Source: {credit}", "  ")
    print()


def _heading(op: Instruction) -> str:
    rule = op.arithmetic
    unknown = describe_unspecified(rule)
    return f"Rule {rule.number}, {rule.name}: {describe(rule)}." + (
        f" Unspecified: {unknown}." if unknown else ""
    )


def _print_instructions(ops: list[Instruction]) -> None:
    """A line for each. The evidence has a mark where a measurement has a caveat."""
    caveats = list(dict.fromkeys(caveat for op in ops for caveat in _caveats(op)))
    width = max(len(folded_name(op.form)) for op in ops)
    for op in ops:
        marks = "".join(f"[{caveats.index(caveat) + 1}]" for caveat in _caveats(op))
        level = f"{op.evidence}{marks}"
        print(f"    {level:14} {folded_name(op.form):{width}}  {_details(op)}".rstrip())
    for number, caveat in enumerate(caveats, 1):
        _wrap(f"[{number}] {caveat}", "    ")


def _caveats(op: Instruction) -> list[str]:
    measurements = (one for one in op.evidence.measurements if one.caveat)
    return list(dict.fromkeys(f"{one.source.level}: {one.caveat}" for one in measurements))


def _details(op: Instruction) -> str:
    if op.family == "custom":
        return f"m{op.m}n{op.n}k{op.k}, {types_of(op)}, C {op.c_format}, D {op.d_format}"
    shapes = f"{op.blocks} tiles at once" if op.blocks > 1 else describe_shapes(op.form)
    return "; ".join(str(part) for part in (op.sparsity, shapes) if part)


def _wrap(text: str, indent: str) -> None:
    wrapper = textwrap.TextWrapper(
        _WIDTH, indent, indent + "  ", break_long_words=False, break_on_hyphens=False
    )
    print(wrapper.fill(text))
