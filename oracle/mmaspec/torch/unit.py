"""The emulated GPU: it picks an instruction for two tensors, and multiplies them with `gemm`."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from mmaspec.architectures.evidence import Level
from mmaspec.errors import InputError
from mmaspec.formats import E2M1, F32, F64, TF32, Format, format_named
from mmaspec.matmul import gemm
from mmaspec.torch.report import Tally
from mmaspec.units.catalog import ArchLike, architecture
from mmaspec.units.defaults import OperandTypes, default_instruction
from mmaspec.units.instruction import Instruction


class CannotEmulate(Exception):
    """A product has to keep the CPU's arithmetic. The message says why."""


def dtype_name(tensor: Tensor) -> str:
    """The dtype's name, without torch's prefix."""
    return str(tensor.dtype).removeprefix("torch.")


def require_dense(*tensors: Tensor) -> None:
    """Refuse tensors whose elements `gemm` can't read."""
    for tensor in tensors:
        if tensor.device.type != "cpu":
            raise CannotEmulate("only tensors on the CPU are emulated")
        if tensor.layout != torch.strided or tensor.is_nested:
            raise CannotEmulate("only dense tensors are emulated")


def require_well_formed(condition: bool) -> None:
    """Leave bad arguments to PyTorch, so that users see the errors that they know."""
    if not condition:
        raise CannotEmulate("its operands' shapes or dtypes don't match")


@dataclass
class MatrixUnit:
    """An architecture, with the choices that decide a product's bits."""

    arch: ArchLike
    instruction: Instruction | None
    accumulator: Format | None
    tf32: bool
    gemm_options: dict[str, Any]
    tally: Tally = field(default_factory=Tally)
    _chosen: dict[OperandTypes, Instruction] = field(default_factory=dict)

    @property
    def swizzles(self) -> bool:
        """Whether _scaled_mm takes block scales in cuBLAS's layout. On ROCm it takes them plain."""
        name = self.arch.arch if isinstance(self.arch, Instruction) else str(self.arch)
        return name == "custom" or architecture(name).vendor != "AMD"

    def choose(
        self, a: Tensor, b: Tensor, scale: Format | None = None, scale_block: int = 0
    ) -> Instruction:
        """The instruction for two floating-point tensors."""
        require_dense(a, b)
        return self.choose_for(OperandTypes(self._format(a), self._format(b), scale, scale_block))

    def choose_for(self, types: OperandTypes) -> Instruction:
        """The named instruction if it takes these types, else the default one for them."""
        if self.instruction and types.fit(self.instruction):
            return self.instruction
        if types not in self._chosen:
            accumulator = None if types.a == F64 or types.a.integer else self.accumulator
            try:
                self._chosen[types] = default_instruction(self.arch, types, accumulator=accumulator)
            except InputError as absent:
                raise CannotEmulate(self._explain(types, absent)) from None
        return self._chosen[types]

    def multiply(self, operator: str, op: Instruction, a: Tensor, b: Tensor, **more: Any) -> Tensor:
        """a @ b as an epilogue receives it: in f32, unless the accumulator is f64 or s32."""
        options, integer = self.gemm_options | more, op.arithmetic.integer
        if op.d_format == F64 or integer:
            options.pop("promote_every", None)
        if integer:
            options.pop("partial_type", None)
        result: Tensor = gemm(a, b, arch=op, **options)
        self.tally.emulated(operator, dtype_name(a), op.name)
        if op.evidence.level is Level.ASSUMED:
            self.tally.assumptions[op.evidence.sources[-1].credit] = None
        return result if op.d_format == F64 or integer else result.float()

    def _format(self, tensor: Tensor) -> Format:
        name = dtype_name(tensor)
        if not tensor.is_floating_point():
            raise CannotEmulate("only real floating-point products and _int_mm are emulated")
        try:
            format = E2M1 if name == "float4_e2m1fn_x2" else format_named(name)
        except InputError:
            raise CannotEmulate(f"no matrix instruction takes {name}") from None
        return TF32 if format == F32 and self.tf32 else format

    def _explain(self, types: OperandTypes, absent: InputError) -> str:
        if types.a not in (F32, TF32):
            return str(absent)
        try:
            default_instruction(self.arch, F32 if self.tf32 else TF32)
        except InputError:
            return f"{absent}; use autocast"
        if self.tf32:
            return f"{absent}; without tf32=True, its f32 instruction is used"
        return "no matrix instruction takes true f32; use autocast, or pass tf32=True"
