"""The datapaths behind NVIDIA's instructions."""

from dataclasses import dataclass
from typing import Any

from mmaspec.architectures.definition import Datapath, Types
from mmaspec.arithmetic import (
    AlignedSum,
    Arithmetic,
    FmaChain,
    GroupedSum,
    Rounding,
    ScalarSum,
    ScaledSum,
    WidenedHalves,
)
from mmaspec.arithmetic.compiled import ConvertedSum
from mmaspec.arithmetic.fma_chain import DirectedFmaChain
from mmaspec.arithmetic.integer_sum import SaturatingSum, WrappingSum, XorCount
from mmaspec.formats import F16, F32


@dataclass(frozen=True, kw_only=True)
class TensorCore:
    """Rule 1; with scales, rule 2; with scales and groups, rule 3."""

    fraction_bits: int
    block_size: int
    f32_floor: int
    f16_floor: int | None = None
    group_size: int | None = None

    def __call__(self, types: Types, k: int) -> AlignedSum:
        to_f16 = types.d == F16
        parameters: dict[str, Any] = types.formats | {
            "block_size": min(self.block_size, k),
            "fraction_bits": self.fraction_bits,
            "exponent_floor": self.f16_floor if to_f16 else self.f32_floor,
            "rounding": Rounding.NEAREST_EVEN if to_f16 else Rounding.TOWARD_ZERO,
            "result_bits": min(self.fraction_bits, types.d.fraction_bits),
        }
        if self.group_size:
            return GroupedSum(**parameters, group_size=self.group_size)
        return ScaledSum(**parameters) if types.scale else AlignedSum(**parameters)


def fma_chain(types: Types, k: int) -> Arithmetic:
    """Rule 4."""
    return FmaChain(**types.formats)


def directed(rounding: Rounding) -> Datapath:
    """Rule 4, in another direction."""
    return lambda types, k: DirectedFmaChain(**types.formats, rounding=rounding)


def wrapping(types: Types, k: int) -> Arithmetic:
    """Rule 12. Its block, which changes no result, is a register's worth of operands."""
    return WrappingSum(**types.formats, block_size=32 // types.a.width)


def saturating(types: Types, k: int) -> Arithmetic:
    """Rule 12, clamped once for the whole instruction."""
    return SaturatingSum(**types.formats, block_size=k)


def xor_count(types: Types, k: int) -> Arithmetic:
    """Rule 12, for xor.popc."""
    return XorCount(**types.formats, block_size=32)


def converted_for(core: TensorCore) -> Datapath:
    """Rule 8, for wmma whose C and D have different types."""

    def datapath(types: Types, k: int) -> Arithmetic:
        inner = core(types._replace(c=F32, d=F32), k)
        return ConvertedSum(**types.formats, block_size=k, inner=inner)

    return datapath


def scalar_code(types: Types, k: int) -> Arithmetic:
    """Rule 8, for m8n8k4 where no tensor core has that shape."""
    return ScalarSum(**types.formats)


def widened_to(core: TensorCore) -> Datapath:
    """Rule 8, for fp8 where mma.sync runs on the f16 tensor core."""

    def datapath(types: Types, k: int) -> Arithmetic:
        half = core(types._replace(a=F16, b=F16), k // 2)
        return WidenedHalves(**types.formats, block_size=k, half=half)

    return datapath
