"""Turing: one more bit than Volta, and blocks of eight. m8n8k4 keeps Volta's arithmetic."""

from functools import partial

from mmaspec.architectures import evidence, ptx, volta
from mmaspec.architectures.definition import Architecture
from mmaspec.architectures.evidence import Measurement
from mmaspec.architectures.ptx import mma
from mmaspec.architectures.tensor_core import TensorCore
from mmaspec.architectures.warp_level import wmma_f16

F16_CORE = TensorCore(fraction_bits=24, block_size=8, f32_floor=-132, f16_floor=-20)

ARCHITECTURE = Architecture(
    name="Turing",
    vendor="NVIDIA",
    generation=2,
    targets=("sm_75",),
    products="T4, T4G, Titan RTX, RTX 2060, RTX 2070, RTX 2080, Quadro RTX 3000, Quadro RTX 4000, "
    "Quadro RTX 5000, Quadro RTX 6000, Quadro RTX 8000",
    forms=(
        *mma("m8n8k4", ptx.F16_MIXED_TYPES, volta.F16_CORE),
        *mma("m16n8k8", ptx.F16_TYPES, F16_CORE),
        *wmma_f16(F16_CORE),
        *ptx.integers(partial(mma, "m8n8k16"), ptx.INT8_TYPES),
        *ptx.integers(partial(mma, "m8n8k32"), ptx.INT4_TYPES),
        *ptx.bits(partial(mma, "m8n8k128"), "xor"),
    ),
    measurements=(
        Measurement(
            evidence.FASI, "T4", ("mma.m16n8k8.f32.f16.f16.f32", "mma.m16n8k8.f16.f16.f16.f16")
        ),
    ),
)
