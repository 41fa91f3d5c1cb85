"""mmaspec run."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.errors import InputError
from mmaspec.files.matrices import Matrix
from mmaspec.files.reading import MAX_ARRAY_BYTES, check_size
from mmaspec.files.tables import Table
from mmaspec.units.calls import common_batch, tile_bits
from mmaspec.units.catalog import instructions
from mmaspec.units.defaults import types_of
from mmaspec.units.instruction import Instruction
from mmaspec_cli import matrix_input, options


def command(
    files: matrix_input.Files,
    arch: options.Arch,
    instruction: options.InstructionName = None,
    type: options.OperandType = None,
    accumulator: options.Accumulator = None,
    scale_a: matrix_input.ScaleAFile = None,
    scale_b: matrix_input.ScaleBFile = None,
    sparse: options.Sparse = False,
    selected: matrix_input.SelectedFile = None,
    round: options.Round = False,
    output: matrix_input.Output = None,
    json: options.Json = False,
) -> None:
    """Run one instruction on matrices from files: D = A·B + C.

    The files are A, B and optionally C, which is 0 if it is left out. Their shapes are exactly
    the instruction's, (m, k), (k, n) and (m, n), with any leading batch dimensions; for other
    shapes there is mmaspec gemm. Without --instruction, the default instruction for --type or
    for the files' dtypes is used.

    \b
    mmaspec run A.npy B.npy C.npy --arch A100 -o D.npy
    mmaspec run A.csv B.csv --arch MI300X --instruction v_mfma_f32_16x16x16_f16
    """
    operands = matrix_input.read_operands(files, scale_a, scale_b, selected)
    op = matrix_input.choose(
        arch, instruction, type, accumulator, operands, sparse=sparse, announce=False
    )
    if instruction is None and op.family != "custom":
        op = _in_the_files_shape(op, operands)
        matrix_input.announce_default(op)
    _check_shapes(op, operands)
    matrix_input.check_result_size(operands, op.d_format, printed=json or not output)
    arrays = matrix_input.operand_arrays(op, operands, round=round)
    C = arrays.get("C", np.zeros((op.m, op.n), np.float16))
    _check_broadcast(arrays)
    optional = (arrays.get(name) for name in (*matrix_input.SCALES, "selected"))
    D = tile_bits(op, arrays["A"], arrays["B"], C, *optional)
    matrix_input.emit_result(op, D, op.d_format, output, json)


def _check_broadcast(arrays: Mapping[str, NDArray[Any]]) -> None:
    """An instruction gets a copy of an operand for each tile of D."""
    count = math.prod(common_batch({name: x.shape[:-2] for name, x in arrays.items()}))
    for name, x in arrays.items():
        size = count * math.prod(x.shape[-2:]) * x.itemsize
        check_size(size, MAX_ARRAY_BYTES, f"{name}, once it is broadcast")


def _in_the_files_shape(op: Instruction, operands: Mapping[str, Matrix]) -> Instruction:
    """wgmma and tcgen05.mma come in many (m, n), all with the same arithmetic."""
    shape = (*operands["A"].shape[-2:-1], *operands["B"].shape[-1:])
    return replace(op, m=shape[0], n=shape[1]) if shape in op.form.shapes else op


def _check_shapes(op: Instruction, operands: Mapping[str, Matrix]) -> None:
    """Refuse wrong shapes before any conversion, and say what would take these."""
    tiles = {"A": (op.m, op.k), "B": (op.k, op.n), "C": (op.m, op.n)}
    if op.scale_block:
        count = op.k // op.scale_block
        tiles |= {"scale_a": (op.m, count), "scale_b": (count, op.n)}
    for name, tile in tiles.items():
        if (matrix := operands.get(name)) and matrix.shape[-2:] != tile:
            raise InputError(
                f"{matrix.source}: {name} must have shape {tile} for {op.name}, "
                f"not {matrix.shape}.{_likely_cause(matrix, tile)}{_alternative(op, operands)}"
            )


def _likely_cause(matrix: Matrix, tile: tuple[int, int]) -> str:
    if matrix.shape[-2:] == tile[::-1]:
        return " Is it transposed?"
    if isinstance(matrix.data, Table):
        first, last = matrix.data.rows[0].line, matrix.data.rows[-1].line
        if matrix.shape == (tile[0] + 1, tile[1]):
            return f" Is line {first} a header? It is all numbers, so it was read as data."
        if matrix.shape == (tile[0], tile[1] + 1):
            return " Does the first column number the rows?"
        if matrix.shape[0] < tile[0]:
            return f" It ends at line {last}: is it truncated?"
    return ""


def _alternative(op: Instruction, operands: Mapping[str, Matrix]) -> str:
    a, b = operands["A"].shape[-2:], operands["B"].shape[-2:]
    if (a, b) == ((op.m, op.k), (op.k, op.n)) or len(a + b) < 4 or a[1] != b[0]:
        return ""
    for other in [] if op.family == "custom" else instructions(op.arch):
        same_types = types_of(op).fit(other) and other.c_format == other.d_format == op.d_format
        alike = same_types and other.sparsity == op.sparsity
        if alike and (other.m, other.k, other.n) == (*a, b[1]):
            return f" A and B fit --instruction {other.name}"
    return " For matrices of any shape there is mmaspec gemm."
