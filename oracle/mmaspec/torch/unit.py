"""The emulated GPU: it picks an instruction for two tensors, and multiplies them with `gemm`."""

from __future__ import annotations  # The site imports this module with a mock of torch.

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from mmaspec.architectures.evidence import Level
from mmaspec.errors import InputError
from mmaspec.formats import E2M1, F32, F64, TF32, Format, format_named
from mmaspec.matmul import gemm
from mmaspec.matmul.order import Order
from mmaspec.matmul.route import route_of
from mmaspec.torch import libraries
from mmaspec.torch.report import Tally
from mmaspec.units.catalog import ArchLike, architecture
from mmaspec.units.custom import custom_unit
from mmaspec.units.defaults import OperandTypes, default_instruction
from mmaspec.units.instruction import Instruction

SCALED_PROMOTION = 128
"""How many elements of K share an f32 block scale."""

_SCALAR = custom_unit("fma-chain", a_format="f32", block_size=1, k=8, name="scalar f32 FMAs")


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
    tf32: bool | None
    """None follows PyTorch's settings."""
    order: Order
    rounds: bool
    """Whether f32 is rounded to tf32 as by the libraries, and not as the order says."""
    promotes: bool
    """The same for fp8's promotion."""
    scheduling: dict[str, Any]
    tally: Tally = field(default_factory=Tally)
    _chosen: dict[OperandTypes, Instruction] = field(default_factory=dict)

    @property
    def rocm(self) -> bool:
        """Whether PyTorch would be its build for AMD's GPUs."""
        name = self.arch.arch if isinstance(self.arch, Instruction) else str(self.arch)
        return name != "custom" and architecture(name).vendor == "AMD"

    def choose(
        self,
        a: Tensor,
        b: Tensor,
        scale: Format | None = None,
        scale_block: int = 0,
        *,
        flag: libraries.Flag | None = "matmul",
        keeps_f32: bool = False,
    ) -> Instruction:
        """The instruction for two floating-point tensors.

        `flag` is the setting that the operator obeys. With `keeps_f32` it never narrows f32.
        """
        require_dense(a, b)
        types = OperandTypes(_format(a), _format(b), scale, scale_block)
        if types == OperandTypes(F32, F32) and (narrow := self._narrowed(flag)):
            return _SCALAR if keeps_f32 else self.choose_for(OperandTypes(narrow, narrow))
        return self.choose_for(types)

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

    def multiply(
        self,
        operator: str,
        op: Instruction,
        a: Tensor,
        b: Tensor,
        dtype: torch.dtype | None = None,
        *,
        addend: Tensor | None = None,
        fast_accum: bool = True,
        type: str | None = None,
        **more: Any,
    ) -> Tensor:
        """alpha · a @ b + beta · addend, by the order's epilogue. `more` goes to `gemm`.

        The default dtype is f32, unless the accumulator is f64 or s32. `type` is for the report.
        """
        order = self._order_for(op, a.dtype == torch.float32)
        if "promote_scale_a" in more:
            order = replace(order, promote_every=SCALED_PROMOTION, promote_first=None)
        elif self.promotes and not fast_accum:
            order = _promoted(order, op, a.size(-1))
        wide = torch.float64 if op.d_format == F64 else torch.float32
        if not op.arithmetic.integer:
            more["output_type"] = str(dtype or wide).removeprefix("torch.")
        if addend is not None:
            is_bias = addend.ndim < 2 and more.get("beta", 1) == 1 and order.epilogue != "first"
            more["bias" if is_bias else "C"] = addend.to(wide)
            order = replace(order, epilogue=order.epilogue or "fma-alpha")
        result: Tensor = gemm(a, b, arch=op, order=order, **self.scheduling, **more)
        self.tally.emulated(operator, type or dtype_name(a), op.name)
        if op.evidence.level is Level.ASSUMED:
            self.tally.assumptions[op.evidence.sources[-1].credit] = None
        return result

    def _narrowed(self, flag: libraries.Flag | None) -> Format | None:
        """The type in which f32 is multiplied, if it is another. A setting only permits tf32."""
        if self.order.operands:
            return format_named(self.order.operands[:4])
        if self.tf32 is not None:
            return TF32 if self.tf32 else None
        if flag is None or (flag == "convolution" and self.rocm):
            return None
        return TF32 if libraries.allows_tf32(flag) and self._has(TF32) else None

    def _order_for(self, op: Instruction, from_f32: bool) -> Order:
        """The one order, less what can't apply to this instruction."""
        order = Order() if op is _SCALAR else self.order
        in_pieces = not from_f32 and "x" in (order.operands or "")
        if op.d_format == F64 or op.arithmetic.integer or in_pieces:
            order = replace(order, operands=None, promote_every=None, promote_first=None)
        if op.arithmetic.integer:
            order = replace(order, merge=None)
        if not from_f32:
            return replace(order, operands=None)
        if self.rounds and op.a_format == op.b_format == TF32 and op.d_format == F32:
            return replace(order, operands=libraries.tf32_rounding(op))
        return order

    def _has(self, format: Format) -> bool:
        with suppress(InputError):
            return bool(default_instruction(self.arch, format))
        return False

    def _explain(self, types: OperandTypes, absent: InputError) -> str:
        if types.a not in (F32, TF32):
            return str(absent)
        if not self._has(F32 if types.a == TF32 else TF32):
            return f"{absent}; use autocast"
        if types.a == TF32:
            return f"{absent}; without tf32=True, its f32 instruction is used"
        return "no matrix instruction takes true f32; use autocast, or pass tf32=True"


def _format(tensor: Tensor) -> Format:
    name = dtype_name(tensor)
    if not tensor.is_floating_point():
        raise CannotEmulate("only real floating-point products and _int_mm are emulated")
    try:
        return E2M1 if name == "float4_e2m1fn_x2" else format_named(name)
    except InputError:
        raise CannotEmulate(f"no matrix instruction takes {name}") from None


def _promoted(order: Order, op: Instruction, length: int) -> Order:
    """With the libraries' promotion, unless slices that were given one by one rule that out."""
    promoted = replace(order, promote_every=libraries.fp8_promotion(op))
    try:
        route_of(promoted, op, length)
    except InputError:
        return order
    return promoted
