"""mmaspec verify."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Annotated, BinaryIO

import typer

from mmaspec.errors import InputError
from mmaspec.files.line_batches import LineBatch, read_batches
from mmaspec.files.matrices import ARCHIVES, kind_of, named_matrices
from mmaspec.files.reading import located, open_input
from mmaspec.files.replay import Mismatch, replay_bulk, replay_lines
from mmaspec.files.vectors import vector_lines
from mmaspec.units.catalog import ArchLike, architecture, as_unit
from mmaspec.units.defaults import choose_instruction, default_instruction, types_of
from mmaspec.units.describe import full_name
from mmaspec.units.instruction import Instruction
from mmaspec.values.text import show_without_payload
from mmaspec_cli import matrix_input, options
from mmaspec_cli.output import print_json, progress


def command(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="A vector file (JSON Lines), or bulk data: arrays a, b, c and d."
        ),
    ],
    arch: Annotated[
        str | None,
        typer.Option(
            "--arch",
            metavar="ARCH",
            help="An architecture or a unit's .toml file. Bulk data needs it. "
            "A vector file is replayed on its instruction of the same name, or else its default.",
        ),
    ] = None,
    instruction: options.InstructionName = None,
    type: options.OperandType = None,
    accumulator: options.Accumulator = None,
    sparse: options.Sparse = False,
    json: options.Json = False,
) -> None:
    """Replay a vector file against the oracle, and show each mismatch.

    Unspecified bits never make a mismatch. The exit status is 0 if every result matches, 1 if
    any does not, and 2 if the file is malformed or empty.

    \b
    mmaspec verify suite.jsonl
    mmaspec verify capture.npz --arch H100 --instruction wgmma.m64n8k32.f32.e4m3.e4m3
    """
    unit = None if arch is None else as_unit(arch) or architecture(arch).name
    with open_input(file) as opened:
        bulk = kind_of(opened, file) in ARCHIVES
        optional = *matrix_input.SCALES, "selected"
        arrays = named_matrices(opened, file, "abcd", optional) if bulk else {}
        lines = {} if bulk else _lines(opened, file)
        batches = read_batches(lines)
    matrix_input.with_data(arrays)
    if arch is None and (bulk or instruction or type or accumulator or sparse):
        raise InputError(
            f"{file} is bulk data, which doesn't name its instruction: give --arch, "
            "and --instruction or --type"
            if bulk
            else "--instruction, --type, --accumulator and --sparse need --arch"
        )
    with progress("Replaying") as report:
        if arch is not None and bulk:
            op = matrix_input.choose(arch, instruction, type, accumulator, arrays, sparse=sparse)
            bits = matrix_input.operand_bits(op, arrays)
            total, mismatches = bits["d"].size, replay_bulk(op, bits, report)
        else:
            target = None
            if unit is not None:
                target = _target(batches, unit, instruction, type, accumulator, sparse)
            with located(file):
                total, mismatches = len(lines), replay_lines(lines, batches, report, target)
        with located(file):
            count = _print_mismatches(mismatches, "row" if bulk else "line", json)
    if json:
        print_json({"vectors": total, "mismatches": count})
    else:
        print(f"{total - count} of {total} vectors match" + (f", {count} do not" if count else ""))
    raise typer.Exit(1 if count else 0)


def _lines(opened: BinaryIO, file: str) -> dict[int, str]:
    if kind_of(opened, file) == ".npy":
        raise InputError("it holds one array: bulk data is an .npz file with a, b, c and d")
    if not (lines := vector_lines(opened)):
        raise InputError("it holds no vectors, so there is nothing to verify")
    return lines


def _target(
    batches: Sequence[LineBatch],
    unit: ArchLike,
    instruction: str | None,
    type: str | None,
    accumulator: str | None,
    sparse: bool,
) -> Callable[[Instruction], Instruction]:
    """The unit's instruction for a line's: the one that is chosen, or else its like."""
    chosen, sparse = None, sparse or all(batch.first.op.sparsity for batch in batches)
    sparse = sparse and not (instruction or as_unit(unit))
    if instruction or type or as_unit(unit):
        chosen = choose_instruction(unit, instruction, type, accumulator=accumulator, sparse=sparse)
        if not (instruction or as_unit(unit)):
            matrix_input.announce_default(chosen)
    # With the cache, each is announced once.
    return cache(lambda op: chosen or _counterpart(unit, op, accumulator, sparse))


def _counterpart(
    unit: ArchLike, op: Instruction, accumulator: str | None, sparse: bool
) -> Instruction:
    """The unit's instruction of the same name; failing that, its default one for the same types."""
    with suppress(InputError):
        return choose_instruction(unit, op.name, None, accumulator=accumulator, sparse=sparse)
    result, sparse = accumulator or op.d_format, sparse or bool(op.sparsity)
    default = default_instruction(unit, types_of(op), accumulator=result, sparse=sparse)
    matrix_input.announce_default(default)
    return default


def _print_mismatches(mismatches: Iterator[Mismatch], place: str, json: bool) -> int:
    count = 0
    for mismatch in mismatches:
        count += 1
        op, record = mismatch.vector.op, mismatch.vector.to_record()
        if json:
            expected = op.d_format.hex(mismatch.expected)
            print_json(record | {place: mismatch.place, "expected": expected})
            continue
        print(f"{place} {mismatch.place}: {full_name(op)}")
        for name in ("a", "b", "scale_a", "scale_b", *["selected"] * bool(op.sparsity)):
            if name in record:
                print(f"  {name:7} {','.join(map(str, record[name]))}")
        print(f"  {'c':8}{record['c']}")
        for name, bits in (("file", mismatch.vector.d), ("oracle", mismatch.expected)):
            print(f"  {name:8}{op.d_format.hex(bits)}  {show_without_payload(bits, op.d_format)}")
    return count
