"""What the classes of `nv_ptx` and `amd` share: mmasim's packing, shapes and attributes."""

import copy
import importlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from mmaspec.arithmetic.chaining import padded_length
from mmaspec.errors import InputError, InputTypeError
from mmaspec.fast import engine
from mmaspec.formats import E2M1, Format, Specials
from mmaspec.units.calls import broadcast, scale_bits
from mmaspec.units.catalog import ArchLike, as_unit, instruction
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import as_array, from_bits, pad_along, to_bits
from mmaspec.values.dtypes import dtype_of
from mmaspec.values.recode import Bits
from mmaspec.values.tensors import like_inputs, unpack_nibbles


@dataclass(frozen=True)
class Backend:
    """What computes, given checked bit patterns: functions like the engine's two."""

    dot: Callable[..., Bits]
    multiply: Callable[..., Bits]


def _dot(op: Instruction, *operands: Bits) -> Bits:
    return engine.dot(op.arithmetic, op.k, *operands)


def _multiply(op: Instruction, *operands: Bits) -> Bits:
    return engine.multiply(op.arithmetic, op.k, *operands)


class MmasimStyle:
    """An instruction that is named and called as in mmasim."""

    _prefix: ClassVar[str]
    _scaled: ClassVar[bool] = False

    instruction: Instruction
    """The instruction that computes."""

    def __init__(self, arch: ArchLike, suffix: str) -> None:
        if not isinstance(suffix, str):
            raise InputTypeError(f"an instruction's suffix is a string, not {suffix!r}")
        op = instruction(arch, suffix if as_unit(arch) else self._prefix + suffix.strip())
        if bool(op.scale_format) != self._scaled:
            advice = "a BlockScale class" if op.scale_format else "a class without BlockScale"
            raise InputError(f"{op.name} is not for {type(self).__name__}: use {advice}")
        if op.sparsity:
            raise InputError(f"{op.name} is sparse: call mmaspec.instruction, or mmaspec.gemm")
        self.instruction, self.arch, self._suffix = op, op.arch, suffix
        self.m, self.n, self.k = op.m, op.n, op.k
        self._backend = Backend(_dot, _multiply)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.arch!r}, {self._suffix!r})"

    def running_on(self, backend: Backend) -> Self:
        """A copy that takes the same operands, and leaves the computing to another backend.

        :meta private:
        """
        twin = copy.copy(self)
        twin._backend = backend
        return twin

    def __call__(self, A: Any, B: Any, C: Any, alpha: Any = None, beta: Any = None) -> Any:
        """D = A·B + C for (M, K), (K, N) and (M, N), chaining the instruction along K.

        Scaled instructions take `alpha` of (M, K/block_size) and `beta` of (K/block_size, N).
        """
        op = self.instruction
        a, b = self._unpack(A, op.a_format, "A", -1), self._unpack(B, op.b_format, "B", -2)
        if a.ndim < 2 or b.ndim < 2:
            raise InputError(f"A and B must be matrices, not of shapes {a.shape} and {b.shape}")
        (m, length), n = a.shape[-2:], b.shape[-1]
        operands = {"A": (a, (m, length)), "B": (b, (length, n))}
        operands["C"] = to_bits(C, op.c_format, "C"), (m, n)
        if scales := scale_bits(op, alpha, beta):
            count = -(-length // op.scale_block)
            operands |= {"alpha": (scales[0], (m, count)), "beta": (scales[1], (count, n))}
        batch, bits = broadcast(op, operands)
        result = _chain(op, self._backend.multiply, bits, b_axis=-2).reshape(*batch, m, n)
        return like_inputs(from_bits(result, op.d_format), A, B, C, alpha, beta)

    def dpa(self, a: Any, b: Any, c: Any, alpha: Any = None, beta: Any = None) -> Any:
        """Dot products: a and b are (..., K), c is (...), and any scales (..., K/block_size)."""
        op = self.instruction
        x, y = self._unpack(a, op.a_format, "a", -1), self._unpack(b, op.b_format, "b", -1)
        length = x.shape[-1] if x.ndim else op.k
        operands: dict[str, tuple[Bits, Any]] = {"a": (x, (length,)), "b": (y, (length,))}
        operands["c"] = to_bits(c, op.c_format, "c"), ()
        if scales := scale_bits(op, alpha, beta):
            count = -(-length // op.scale_block)
            operands |= {"alpha": (scales[0], (count,)), "beta": (scales[1], (count,))}
        batch, bits = broadcast(op, operands)
        result = _chain(op, self._backend.dot, bits, b_axis=-1).reshape(batch)
        return like_inputs(from_bits(result, op.d_format), a, b, c, alpha, beta)

    @property
    def _packing(self) -> int:
        op = self.instruction
        return 2 if op.k == 64 and op.a_format == op.b_format == E2M1 else 1

    def _unpack(self, value: Any, format: Format, name: str, k_axis: int) -> Bits:
        """uint8 holds 6- and 4-bit values as the registers do, and its spare bits are ignored."""
        array = as_array(value, name, k_axis)
        if format.width >= 8 or format.integer or array.dtype != np.uint8 or array.ndim < -k_axis:
            return to_bits(array, format, name)
        if self._packing == 2:
            return unpack_nibbles(array, k_axis)
        codes: Bits = (array & 0x3F) >> (2 if format == E2M1 else 0)
        return to_bits(codes, format, name)

    @property
    def a_type(self) -> Any:
        """A's torch dtype; or its NumPy dtype, where torch is not installed."""
        return _dtype(self.instruction.a_format)

    @property
    def b_type(self) -> Any:
        """B's dtype."""
        return _dtype(self.instruction.b_format)

    @property
    def c_type(self) -> Any:
        """C's dtype."""
        return _dtype(self.instruction.c_format)

    @property
    def d_type(self) -> Any:
        """D's dtype."""
        return _dtype(self.instruction.d_format)


class ScaledMmasimStyle(MmasimStyle):
    """A block-scaled instruction that is named and called as in mmasim."""

    _scaled = True

    @property
    def s_type(self) -> Any:
        """The scales' dtype."""
        assert self.instruction.scale_format is not None
        return _dtype(self.instruction.scale_format)

    @property
    def block_size(self) -> int:
        """How many consecutive products share a pair of scales."""
        return self.instruction.scale_block

    @property
    def packing(self) -> int:
        """How many values a uint8 holds along k."""
        return self._packing


def _dtype(format: Format) -> Any:
    dtype = np.dtype(np.uint8) if format.width < 8 else dtype_of(format)
    try:
        return getattr(importlib.import_module("torch"), dtype.name, dtype)
    except ImportError:
        return dtype


def _chain(op: Instruction, compute: Callable[..., Bits], bits: list[Bits], b_axis: int) -> Bits:
    """Run the instruction along any K. Where C is narrower than D, later steps take D as C."""
    a, b, c, *scales = bits
    length = padded_length(a.shape[-1], op.k)
    # The padding's products are -0, which changes no sum, and no zero's sign either.
    has_negative_zero = op.a_format.specials is not Specials.NEGATIVE_ZERO_NAN
    a = pad_along(a, -1, length, op.a_format.sign_bit if has_negative_zero else 0)
    b = pad_along(b, b_axis, length, 0)
    if format := op.scale_format:
        count, one = length // op.scale_block, format.one
        scales = [pad_along(scales[0], -1, count, one), pad_along(scales[1], b_axis, count, one)]
    if length == op.k or op.c_format == op.d_format:
        return compute(op, a, b, c, *scales)

    axes = (-1, b_axis, -1, b_axis)
    first, rest = zip(
        *(
            np.split(operand, [operand.shape[axis] * op.k // length], axis)
            for operand, axis in zip((a, b, *scales), axes, strict=False)
        ),
        strict=True,
    )
    widened = op.with_rule(replace(op.arithmetic, c_format=op.d_format))
    c = compute(op, *first[:2], c, *first[2:])
    return compute(widened, *rest[:2], c, *rest[2:])
