"""Choosing the instructions that stand for units which are to face one input."""

from collections.abc import Sequence

from mmaspec.units.catalog import ArchLike, as_unit
from mmaspec.units.defaults import check_sparse, choose_instruction, operand_types, types_of
from mmaspec.units.instruction import Instruction


def choose_rivals(
    units: Sequence[ArchLike],
    type: str | None,
    accumulator: str | None,
    like: Instruction | None = None,
    sparse: bool = False,
) -> list[Instruction]:
    """An instruction for each unit. Among several, AMD's fp8 formats stand in for NVIDIA's.

    Types that are not given are the first instruction's or custom unit's, else those of `like`,
    else f16 and f32. They are sparse if that one is.
    """
    given = [as_unit(unit) for unit in units]
    model = next(filter(None, given), like)
    asked = None if type is None else operand_types(type, either_fp8=len(units) > 1)
    types = asked or operand_types(types_of(model) if model else "f16", either_fp8=True)
    result = accumulator or (model.d_format if model else None)
    for op in filter(None, given):
        check_sparse(op, sparse)
    sparse = sparse or bool(model and model.sparsity)
    return [
        choose_instruction(op, None, asked, accumulator=accumulator)
        if op
        else choose_instruction(name, None, types, accumulator=result, sparse=sparse)
        for name, op in zip(units, given, strict=True)
    ]
