"""Blackwell, for data centres: narrow types at Hopper's full 25 bits, and block scales."""

from functools import partial

from mmaspec.architectures import evidence, ptx
from mmaspec.architectures.definition import Architecture, credited
from mmaspec.architectures.evidence import Measurement
from mmaspec.architectures.hopper import F16_CORE, TF32_CORE, WARP_LEVEL
from mmaspec.architectures.ptx import tcgen05
from mmaspec.architectures.tensor_core import TensorCore

NARROW_CORE = TensorCore(fraction_bits=25, block_size=32, f32_floor=-133, f16_floor=-21)
FP4_CORE = TensorCore(fraction_bits=35, block_size=64, group_size=16, f32_floor=-139)

TCGEN05 = (
    *tcgen05("f16", 16, ptx.F16_TYPES + ptx.BF16_TYPES, F16_CORE),
    *tcgen05("tf32", 8, ptx.TF32_TYPES, TF32_CORE),
    *tcgen05("f8f6f4", 32, ptx.F8F6F4_TYPES, NARROW_CORE),
    *tcgen05("mxf8f6f4", 32, ptx.MXF8F6F4_TYPES, NARROW_CORE),
    *tcgen05("mxf4", 64, ptx.MXF4_TYPES, FP4_CORE),
    *tcgen05("mxf4nvf4", 64, ptx.MXF4NVF4_TYPES, FP4_CORE),
    *ptx.integers(partial(tcgen05, "i8", 32), ptx.INT8_TYPES),
)

ARCHITECTURE = Architecture(
    name="Blackwell",
    vendor="NVIDIA",
    generation=6,
    targets=("sm_100a", "sm_100"),
    products="B100, B200, GB200",
    forms=(*TCGEN05, *credited(ptx.SPARSE_AS_ON_AMPERE, ptx.sparse(TCGEN05)), *WARP_LEVEL),
    measurements=(
        Measurement(
            evidence.KHATTAK_CAPTURES,
            "B200",
            (
                "mma.m16n8k16.f32.f16.f16.f32",
                "mma.m16n8k16.f16.f16.f16.f16",
                "mma.m16n8k16.f32.bf16.bf16.f32",
                "mma.m16n8k4.f32.tf32.tf32.f32",
            ),
            caveat="captured through wmma",
        ),
        Measurement(
            evidence.KHATTAK_CAPTURES,
            "B200",
            (
                "mma.m16n8k32.f32.e4m3.e4m3.f32",
                "mma.m16n8k32.f16.e4m3.e4m3.f16",
                "mma.m16n8k32.f32.e5m2.e5m2.f32",
                "mma.m16n8k32.f16.e5m2.e5m2.f16",
            ),
            caveat="the instruction is inferred from the authors' sources",
        ),
    ),
)
