"""The default instruction: the one rule that chooses where only types are given."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from mmaspec.arithmetic.rule import usual_accumulator
from mmaspec.errors import InputError
from mmaspec.formats import (
    E2M1,
    E2M3,
    E3M2,
    E4M3,
    E4M3FNUZ,
    E5M2,
    E5M2FNUZ,
    F32,
    UE4M3,
    UE8M0,
    Format,
    format_named,
)
from mmaspec.units.catalog import (
    ArchLike,
    architecture,
    as_unit,
    instruction,
    noted,
    representatives,
)
from mmaspec.units.instruction import Instruction

SCALED_TYPES = {
    "mxfp8": (E4M3, UE8M0, 32),
    "mxfp8_e4m3": (E4M3, UE8M0, 32),
    "mxfp8_e5m2": (E5M2, UE8M0, 32),
    "mxfp6": (E2M3, UE8M0, 32),
    "mxfp6_e2m3": (E2M3, UE8M0, 32),
    "mxfp6_e3m2": (E3M2, UE8M0, 32),
    "mxfp4": (E2M1, UE8M0, 32),
    "nvfp4": (E2M1, UE4M3, 16),
}
"""Block-scaled types: the elements' format, the scales' format, and the elements to a scale."""

_VENDOR_NEUTRAL = {"fp8": E4M3, "bf8": E5M2}
_OTHER_FP8 = {E4M3: E4M3FNUZ, E5M2: E5M2FNUZ, E4M3FNUZ: E4M3, E5M2FNUZ: E5M2}
_FAMILY_RANK = {"wgmma": 0, "tcgen05.mma": 0, "mma.sync": 1, "v_mfma": 1, "v_wmma": 1}
_FAMILY_RANK |= {"wgmma.sp": 0, "tcgen05.mma.sp": 0, "mma.sp": 1, "v_smfmac": 1, "v_swmmac": 1}


@dataclass(frozen=True)
class OperandTypes:
    """The types that an instruction is chosen for."""

    a: Format
    b: Format
    scale: Format | None = None
    scale_block: int = 0
    either_fp8: bool = False
    """Whether OCP's and AMD's (FNUZ) fp8 may stand for one another."""

    def __str__(self) -> str:
        pair = str(self.a) if self.a == self.b else f"{self.a} × {self.b}"
        return f"{pair} with a {self.scale} scale per {self.scale_block}" if self.scale else pair

    def fit(self, op: Instruction) -> bool:
        """Whether the instruction takes these types."""
        pairs = [(self.a, self.b)]
        if self.either_fp8:
            pairs.append((_OTHER_FP8.get(self.a, self.a), _OTHER_FP8.get(self.b, self.b)))
        same_scales = (op.scale_format, op.arithmetic.scale_block) == (self.scale, self.scale_block)
        return same_scales and (op.a_format, op.b_format) in pairs


def operand_types(text: str | Format | OperandTypes, *, either_fp8: bool = False) -> OperandTypes:
    """Read a type such as f16, fp8 or nvfp4, or A's and B's as a pair such as e4m3,e5m2."""
    if isinstance(text, OperandTypes):
        return replace(text, either_fp8=text.either_fp8 or either_fp8)
    if not isinstance(text, str):
        return OperandTypes(format_named(text), format_named(text), either_fp8=either_fp8)
    words = re.split(r"\s*[,×*]\s*|(?<=\d)x(?=[a-z])", text.strip().lower())
    a, b = (
        SCALED_TYPES.get(word) or (_VENDOR_NEUTRAL.get(word) or format_named(word), None, 0)
        for word in (words[0], words[-1])
    )
    if len(words) > 2 or a[1:] != b[1:]:
        raise InputError(f"{text!r}: give one type, or two that have the same scales")
    neutral = all(word in _VENDOR_NEUTRAL for word in words)
    return OperandTypes(a[0], b[0], a[1], a[2], either_fp8 or neutral)


def default_instruction(
    arch: ArchLike,
    type: str | Format | OperandTypes,
    *,
    accumulator: str | Format | None = None,
    sparse: bool = False,
) -> Instruction:
    """The instruction that is used for a type when none is named.

    The accumulator is f32 (f64 for f64, s32 for integers) unless another is asked for. The family
    is wgmma or tcgen05.mma where it has the types, and never wmma. Then comes the deepest k, and
    then the smallest m and n. Integers wrap, and bits are multiplied by AND. f32 never means tf32.
    With `sparse` the choice is among the sparse instructions.
    """
    types = operand_types(type)
    asked = None if accumulator is None else format_named(accumulator)
    if unit := as_unit(arch):
        check_sparse(unit, sparse)
        if types.fit(unit) and asked in (None, unit.d_format):
            return unit
        raise InputError(
            f"{unit.name} takes {types_of(unit)} and accumulates in {unit.d_format}, "
            f"not {types}" + (f" in {asked}" if asked else "")
        )
    name = architecture(arch).name  # type: ignore[arg-type]
    return noted(_default(name, types, asked or usual_accumulator(types.a), bool(sparse)))


@lru_cache(maxsize=1024)
def _default(arch: str, types: OperandTypes, wanted: Format, sparse: bool) -> Instruction:
    ranked = [op for op in representatives(arch) if op.family in _FAMILY_RANK]
    available = [op for op in ranked if bool(op.sparsity) == sparse and op.arithmetic.multiplies]
    if not available:
        raise InputError(f"{arch} has no sparse instructions")
    fitting = [op for op in available if types.fit(op) and op.c_format == op.d_format == wanted]
    if not fitting:
        taking = [op for op in ranked if types.fit(op) and not sparse]
        if taking and not any(op.arithmetic.multiplies for op in taking):
            raise InputError(f"{arch} takes {types} by XOR alone: name {taking[0].name}")
        raise InputError(_nothing_fits(available, types, wanted))
    return min(fitting, key=lambda op: (_FAMILY_RANK[op.family], -op.k))


def check_sparse(op: Instruction, sparse: bool) -> None:
    """Where a sparse instruction is asked for, one that is named or given must be sparse."""
    if sparse and not op.sparsity:
        raise InputError(f"{op.name} is not a sparse instruction")


def choose_instruction(
    arch: ArchLike,
    name: str | None,
    type: str | Format | OperandTypes | None,
    *,
    accumulator: str | Format | None = None,
    sparse: bool = False,
) -> Instruction:
    """The named instruction, which must agree with any types given; else the default one."""
    if name is None and type is not None:
        return default_instruction(arch, type, accumulator=accumulator, sparse=sparse)
    if name is None and not as_unit(arch):
        representatives(arch)  # An unknown architecture is the first thing to report.
        raise InputError("name an instruction, or an operand type such as f16")
    op = instruction(arch, name)
    check_sparse(op, sparse)
    if type is not None and not operand_types(type).fit(op):
        raise InputError(f"{op.name} takes {types_of(op)}, not {operand_types(type)}")
    if accumulator is not None and format_named(accumulator) != op.d_format:
        raise InputError(f"{op.name} accumulates in {op.d_format}, not {accumulator}")
    return op


def types_of(op: Instruction) -> OperandTypes:
    """The operand types that an instruction takes."""
    return OperandTypes(op.a_format, op.b_format, op.scale_format, op.arithmetic.scale_block)


def _nothing_fits(available: list[Instruction], types: OperandTypes, wanted: Format) -> str:
    kind = "sparse" if available[0].sparsity else "matrix"
    start = f"{available[0].arch} has no {kind} instruction for {types}"
    if accumulators := sorted({op.d_format.name for op in available if types.fit(op)}):
        return f"{start} that accumulates in {wanted}, only in {' or '.join(accumulators)}"
    has = list(dict.fromkeys(op.a_format.name for op in available))
    if types.a == types.b == F32 and "tf32" in has:
        return (
            f"{start}. Its tensor cores drop 13 bits of each f32 operand: to ask for that, "
            "give the type tf32 (type='tf32', or --type tf32)"
        )
    if any(replace(types, either_fp8=True).fit(op) for op in available):
        return f"{start}: its fp8 formats have other codes and ranges. Its types: {', '.join(has)}"
    return f"{start}. Its types: {', '.join(has)}"
