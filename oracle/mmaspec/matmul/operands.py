"""A product's operands: the instruction that their types ask for, and their shapes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.errors import InputError, InputTypeError
from mmaspec.fast.pieces import Batch
from mmaspec.formats import E4M3, UE4M3, UE8M0, Format
from mmaspec.units.calls import common_batch
from mmaspec.units.catalog import ArchLike, architecture, as_unit, representatives
from mmaspec.units.defaults import (
    OperandTypes,
    choose_instruction,
    default_instruction,
    operand_types,
    types_of,
)
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import check_empty
from mmaspec.values.dtypes import format_of, type_of
from mmaspec.values.recode import Bits

Arrays = Mapping[str, NDArray[Any]]
"""The operands that were given, by the names of `gemm`'s arguments."""

_SCALE_FORMATS = {UE8M0: UE8M0, E4M3: UE4M3}


def check_matrices(arrays: Arrays, sparse: bool) -> None:
    """A and B must be matrices that can be multiplied, and scales must come in pairs."""
    for name, array in arrays.items():
        if name not in ("C", "bias") and array.ndim < 2:
            raise InputError(
                f"{name} must be a matrix or a batch of matrices, not of shape {array.shape}"
            )
        check_empty(array.shape, name)
    A, B = arrays["A"], arrays["B"]
    if A.shape[-1] != B.shape[-2]:
        cause = ". Is B transposed?" if A.shape[-1] == B.shape[-1] else ""
        if sparse and 2 * A.shape[-1] == B.shape[-2]:
            cause = ". Give a sparse A whole, with its zeros, and not only its stored values"
        raise InputError(
            f"A is (..., M, K) and B is (..., K, N), but their shapes are {A.shape} and {B.shape}"
            + cause
        )
    for stem in ("scale", "promote_scale"):
        if (f"{stem}_a" in arrays) != (f"{stem}_b" in arrays):
            raise InputError(f"{stem}_a and {stem}_b go together: give both, or neither")


def instruction_for(
    arrays: Arrays,
    arch: ArchLike,
    name: str | None,
    type: str | Format | OperandTypes | None,
    accumulator: str | Format | None,
    sparse: bool,
) -> Instruction:
    """The named instruction; else the default one for the type given, or for the arrays' own."""
    types = None if type is None else operand_types(type)
    if (unit := as_unit(arch)) or name is not None:
        op = choose_instruction(unit or arch, name, None, accumulator=accumulator, sparse=sparse)
        if types is None or _elements_fit(types, op):
            return op
        return choose_instruction(unit or arch, name, types, accumulator=accumulator)
    name = architecture(arch).name  # type: ignore[arg-type]
    types = types or OperandTypes(_format(arrays["A"], "A"), _format(arrays["B"], "B"))
    if "scale_a" in arrays and types.scale is None:
        types = _with_scales(types, arrays, name, sparse)
    return default_instruction(name, types, accumulator=accumulator, sparse=sparse)


def _elements_fit(types: OperandTypes, op: Instruction) -> bool:
    """Whether types that say nothing of scales are those of the instruction's A and B."""
    scaled = replace(types, scale=op.scale_format, scale_block=op.arithmetic.scale_block)
    return types.scale is None and scaled.fit(op)


def _format(array: NDArray[Any], name: str) -> Format:
    if format := type_of(array.dtype):
        return format
    raise InputTypeError(
        f"{name} holds {array.dtype}, which names no operand type: "
        f"give a type such as {'s8' if array.dtype.kind == 'i' else 'f16'!r}, or an instruction"
    )


def _with_scales(types: OperandTypes, arrays: Arrays, arch: str, sparse: bool) -> OperandTypes:
    """The scaled types that the scales' dtype and count leave open. There must be only one."""
    length, scales = arrays["A"].shape[-1], arrays["scale_a"]
    if types.a.integer or types.b.integer:
        raise InputError(
            f"A and B are taken for integers ({types}), which have no block scales. "
            "If they hold bit patterns, give a type such as 'mxfp4'"
        )
    scaled = [op for op in representatives(arch) if op.scale_format and bool(op.sparsity) == sparse]
    offered = {types_of(op): op.scale_block for op in scaled if _elements_fit(types, op)}
    if not offered:
        raise InputError(
            f"{arch} has no {'sparse ' * sparse}block-scaled instruction for {types}. For f32 "
            "scales that a kernel applies as it promotes, see promote_scale_a and promote_scale_b"
        )
    format = _SCALE_FORMATS.get(format_of(scales.dtype))  # type: ignore[arg-type]
    fitting = [
        option
        for option, block in offered.items()
        if format in (None, option.scale) and -(-length // block) == scales.shape[-1]
    ]
    if len({option.scale for option in fitting}) == 1:
        return max(fitting, key=lambda option: option.scale_block)
    shown = (replace(option, scale_block=offered[option]) for option in fitting or offered)
    choices = "; or ".join(sorted(map(str, shown)))
    problem = "could be" if fitting else f"don't fit {arch}, which has"
    raise InputError(
        f"{scales.shape[-1]} {scales.dtype} scales along K = {length} {problem} "
        f"{'sparse ' * sparse}{choices}. "
        "Give the scales their own dtype, or give a type such as 'nvfp4', or an instruction"
    )


def batch_of(op: Instruction, bits: Mapping[str, Bits], promote_every: int | None) -> Batch:
    """Check the shapes of C and of any scales. The result's operands are in `Summation`'s order."""
    A, B, C = bits["A"], bits["B"], bits["C"]
    rows, length, columns = A.shape[-2], *B.shape[-2:]
    matrices = {"A": A, "B": B, "C": _stretched("C", C, rows, columns)}
    if block := op.scale_block:
        count = -(-length // block)
        for name, shape in {"scale_a": (rows, count), "scale_b": (count, columns)}.items():
            if bits[name].shape[-2:] != shape:
                raise InputError(
                    f"{name} must have shape (..., {shape[0]}, {shape[1]}), one scale for every "
                    f"{block} elements along K = {length}, not {bits[name].shape}"
                )
            matrices[name] = bits[name]
    if "promote_scale_a" in bits:
        if promote_every is None:
            raise InputError("promote_scale_a and promote_scale_b need promote_every")
        for name, axis, size in ("promote_scale_a", -2, rows), ("promote_scale_b", -1, columns):
            matrices[name] = _spread(bits[name], name, axis, size, length, promote_every)
    if "bias" in bits:
        matrices["bias"] = _stretched("bias", bits["bias"], rows, columns)
    batches = {name: matrix.shape[:-2] for name, matrix in matrices.items()}
    return Batch(common_batch(batches), list(matrices.values()))


def _stretched(name: str, C: Bits, rows: int, columns: int) -> Bits:
    try:
        return np.broadcast_to(C, (*C.shape[:-2], rows, columns))
    except ValueError:
        raise InputError(
            f"{name} must have shape (..., {rows}, {columns}), or broadcast to it, not {C.shape}"
        ) from None


def _spread(scales: Bits, name: str, axis: int, size: int, length: int, interval: int) -> Bits:
    """Promotion scales, with one for each of the `size` rows or columns along `axis`."""
    steps, given, squares = -(-length // interval), scales.shape[axis], -(-size // interval)
    if scales.shape[-3 - axis] != steps or given not in (size, 1, squares):
        counts = " or ".join(map(str, dict.fromkeys([size, squares, 1])))
        shape = f"{counts}, {steps}" if axis == -2 else f"{steps}, {counts}"
        raise InputError(f"{name} must have shape (..., {shape}), not {scales.shape}")
    if given == size:
        return scales
    return scales.take(np.arange(size) // (size if given == 1 else interval), axis)
