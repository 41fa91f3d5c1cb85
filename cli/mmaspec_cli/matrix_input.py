"""Operands from the files that a command names, and the result on its way out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from numpy.typing import NDArray

from mmaspec.errors import InputError
from mmaspec.files.matrices import Matrix, named_matrices, read_matrix
from mmaspec.files.reading import MAX_ARRAY_BYTES, check_size, open_input
from mmaspec.files.writing import SUFFIXES, check_output, shown_rows, write_matrix
from mmaspec.formats import E2M1, E4M3, S32, U8, UE4M3, UE8M0, Format
from mmaspec.units.catalog import as_unit
from mmaspec.units.defaults import OperandTypes, choose_instruction, operand_types
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import from_bits, to_values
from mmaspec.values.recode import Bits
from mmaspec.values.text import json_number
from mmaspec_cli.output import note, print_json
from mmaspec_cli.overwriting import path_and_key


def _checked_output(path: Path | None) -> Path | None:
    if path is not None:
        check_output(path)
    return path


Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE",
        help="A file for each operand (.npy, CSV or other text; file.npz:name picks an array), "
        "or one .npz, .safetensors or .pt file with arrays named after the operands.",
    ),
]
ScaleAFile = Annotated[
    str | None, typer.Option("--scale-a", metavar="FILE", help="A's scales: (m, k/block).")
]
ScaleBFile = Annotated[
    str | None, typer.Option("--scale-b", metavar="FILE", help="B's scales: (k/block, n).")
]
SelectedFile = Annotated[
    str | None,
    typer.Option(
        "--selected", metavar="FILE", help="The columns of a sparse A's stored values: (m, k/2)."
    ),
]
BiasFile = Annotated[
    str | None,
    typer.Option("--bias", metavar="FILE", help="Added in the epilogue: (1, n) or (m, 1)."),
]
Output = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        callback=_checked_output,
        help=f"Write D to a file: {', '.join(SUFFIXES)}.",
    ),
]

MOST_PRINTED = 1 << 22
SCALES = ("scale_a", "scale_b")
_NEVER_ROUNDED = ("d", "selected")


def read_operands(
    files: Sequence[str],
    scale_a: str | None = None,
    scale_b: str | None = None,
    selected: str | None = None,
    *,
    names: Sequence[str] = ("A", "B", "C"),
    required: int = 2,
    may_be_empty: bool = False,
) -> dict[str, Matrix]:
    """The operands by name, with any scales and selection. The first `required` must be given."""
    extras = {"scale_a": scale_a, "scale_b": scale_b, "selected": selected}
    if len(files) == 1 < required and path_and_key(files[0])[1] is None:
        with open_input(files[0]) as file:
            optional = [*names[required:], *extras]
            operands = named_matrices(file, files[0], names[:required], optional)
        for name in names[required:]:
            if name not in operands:
                note(f"{files[0]}: it has no array named {name}")
    elif required <= len(files) <= len(names):
        operands = {name: _read(file, name) for name, file in zip(names, files, strict=False)}
    else:
        usage = " ".join([*names[:required], *(f"[{name}]" for name in names[required:])])
        raise InputError(f"the files are {usage}, or one that holds them all; got {len(files)}")
    operands |= {name: _read(path, name) for name, path in extras.items() if path is not None}
    for matrix in operands.values():
        for text in matrix.notes:
            note(f"{matrix.source}: {text}")
    return operands if may_be_empty else with_data(operands)


def with_data(operands: dict[str, Matrix]) -> dict[str, Matrix]:
    """The operands, of which none may be empty: a check of nothing would pass."""
    for name, matrix in operands.items():
        if 0 in matrix.shape:
            raise InputError(f"{matrix.source}: {name} is empty: its shape is {matrix.shape}")
    return operands


def _read(argument: str, name: str) -> Matrix:
    path, key = path_and_key(argument)
    return read_matrix(path, name, key)


def choose(
    arch: str,
    instruction: str | None,
    type: str | None,
    accumulator: str | None,
    operands: Mapping[str, Matrix],
    *,
    sparse: bool = False,
    announce: bool = True,
) -> Instruction:
    """The named instruction, or else the default one for --type or for the files' dtypes."""
    sparse = sparse or "selected" in operands
    if instruction is not None or as_unit(arch):
        return choose_instruction(arch, instruction, type, accumulator=accumulator, sparse=sparse)
    types = file_types(type, operands, sparse)
    op = choose_instruction(arch, None, types, accumulator=accumulator, sparse=sparse)
    if announce:
        announce_default(op)
    return op


def announce_default(op: Instruction) -> None:
    """Say which instruction the default rule chose."""
    note(f"{op.arch}: using {op.name} (--instruction names another)")


def file_types(
    type: str | None, operands: Mapping[str, Matrix], sparse: bool = False
) -> OperandTypes:
    """The types that --type gives or else the dtypes, with the scales' if there are any."""
    a, b, scales = (_named(operands, name) for name in ("a", "b", "scale_a"))
    assert a and b, "every command requires a and b"
    if type is not None:
        types = operand_types(type)
    elif a.operand_type and b.operand_type:
        types = OperandTypes(a.operand_type, b.operand_type)
        if types.a == types.b == U8 and scales is None:
            note("uint8 arrays are read as u8 values: if they hold bit patterns, give --type")
    else:
        untyped = b if a.operand_type else a
        raise InputError(
            f"{untyped.source} holds text, wide integers or raw bytes, which don't say what type "
            f"{untyped.name} has: give --type (such as bf16 or int8) or --instruction"
        )
    if scales is None or types.scale:
        return types
    if types.a.integer:
        raise InputError(
            f"{a.name} is taken for integers ({types.a}), which have no block scales: "
            "if it holds bit patterns, give a scaled --type (such as mxfp8) or --instruction"
        )
    if scales.format not in (UE8M0, E4M3) or not (a.shape and scales.shape):
        raise InputError(
            f"{scales.source} doesn't say what type its scales have: "
            "give a scaled --type (such as mxfp8 or nvfp4) or --instruction"
        )
    fits_32 = scales.shape[-1] == -(-a.shape[-1] // (64 if sparse else 32))
    by_32 = scales.format == UE8M0 and (fits_32 or (sparse and types.a != E2M1))
    format = UE8M0 if scales.format == UE8M0 else UE4M3
    return replace(types, scale=format, scale_block=32 if by_32 else 16)


def _named(operands: Mapping[str, Matrix], name: str) -> Matrix | None:
    return next((matrix for key, matrix in operands.items() if key.lower() == name), None)


def operand_bits(
    op: Instruction, operands: Mapping[str, Matrix], *, round: bool = False
) -> dict[str, Bits]:
    """Each operand's bit patterns in the instruction's format for it."""
    formats = _formats(op, operands)
    return {
        name: matrix.bits(formats[name.lower()], round=round and name.lower() not in _NEVER_ROUNDED)
        for name, matrix in operands.items()
    }


def operand_arrays(
    op: Instruction, operands: Mapping[str, Matrix], *, round: bool = False
) -> dict[str, NDArray[Any]]:
    """The same as `gemm` and an instruction take them: integers and columns are values."""
    formats = _formats(op, operands)
    return {
        name: from_bits(bits, formats[name.lower()]) if formats[name.lower()].integer else bits
        for name, bits in operand_bits(op, operands, round=round).items()
    }


def _formats(op: Instruction, operands: Mapping[str, Matrix]) -> dict[str, Format]:
    formats = {"a": op.a_format, "b": op.b_format, "c": op.c_format, "d": op.d_format}
    scales = [name for name in SCALES if name in operands]
    if op.scale_format and len(scales) < 2:
        raise InputError(
            f"{op.name} needs scale_a and scale_b: "
            f"a {op.scale_format} scale for every {op.scale_block} elements along k"
        )
    if op.scale_format:
        formats |= dict.fromkeys(SCALES, op.scale_format)
    elif scales:
        raise InputError(f"{op.name} takes no scales, but got {scales[0]}")
    return formats | {"selected": S32}


def check_result_size(operands: Mapping[str, Matrix], format: Format, *, printed: bool) -> None:
    """Two small files can ask for a vast product."""
    try:
        batch = np.broadcast_shapes(*(matrix.shape[:-2] for matrix in operands.values()))
    except ValueError:
        return  # The product itself names the operands that don't broadcast
    shape = (*batch, *operands["A"].shape[-2:-1], *operands["B"].shape[-1:])
    check_size(math.prod(shape) * format.storage_bits // 8, MAX_ARRAY_BYTES, "D")
    if printed and math.prod(filter(None, shape)) > MOST_PRINTED:
        raise InputError(
            f"D has shape {shape}, and the limit for printing is {MOST_PRINTED:,} values: "
            "write it to a file with --output, and without --json"
        )


def emit_result(
    op: Instruction, bits: Bits, format: Format, output: Path | None, json: bool
) -> None:
    """Write D to a file, or print it. --json prints it in either case."""
    if output is not None:
        write_matrix(output, bits, format)
        note(f"wrote {output}: {format}, shape {bits.shape}")
    if json:
        record = {"arch": op.arch, "instruction": op.name, "format": format.name}
        patterns = np.vectorize(format.hex, [object])(bits).tolist()
        values = np.vectorize(int if format.integer else json_number, [object])(
            to_values(bits, format)
        ).tolist()
        print_json(record | {"shape": bits.shape, "d": patterns, "values": values})
    elif output is None:
        for index in np.ndindex(bits.shape[:-2]):
            if index:
                print(f"# D[{', '.join(map(str, index))}]")
            _print_aligned(list(shown_rows(bits[index], format)))


def _print_aligned(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.rjust, row, widths)))
