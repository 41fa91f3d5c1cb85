"""Hopper: one more bit than Ampere, blocks twice as long, and two fp8 arithmetics."""

from functools import partial

from mmaspec.architectures import evidence, ptx
from mmaspec.architectures.definition import Architecture, credited
from mmaspec.architectures.evidence import Measurement
from mmaspec.architectures.ptx import wgmma
from mmaspec.architectures.tensor_core import TensorCore, widened_to
from mmaspec.architectures.warp_level import warp_level

F16_CORE = TensorCore(fraction_bits=25, block_size=16, f32_floor=-133, f16_floor=-21)
TF32_CORE = TensorCore(fraction_bits=25, block_size=8, f32_floor=-133)
WMMA_TF32_CORE = TensorCore(fraction_bits=25, block_size=4, f32_floor=-133)
FP8_CORE = TensorCore(fraction_bits=13, block_size=32, f32_floor=-133, f16_floor=-21)

WGMMA = (
    *wgmma(16, ptx.F16_TYPES + ptx.BF16_TYPES, F16_CORE),
    *wgmma(8, ptx.TF32_TYPES, TF32_CORE),
    *wgmma(32, ptx.FP8_TYPES, FP8_CORE),
    *ptx.integers(partial(wgmma, 32), ptx.INT8_TYPES),
)
warp_level_with = partial(
    warp_level,
    f16=F16_CORE,
    tf32=TF32_CORE,
    wmma_tf32=WMMA_TF32_CORE,
    f64_shapes="m8n8k4 m16n8k4 m16n8k8 m16n8k16",
)
WARP_LEVEL = tuple(warp_level_with(fp8=widened_to(F16_CORE)))

ARCHITECTURE = Architecture(
    name="Hopper",
    vendor="NVIDIA",
    generation=5,
    targets=("sm_90a", "sm_90"),
    products="H100, H200, H800, H20, GH200",
    forms=(
        *WGMMA,
        *ptx.bits(partial(wgmma, 256), "and"),
        *credited(ptx.SPARSE_AS_ON_AMPERE, ptx.sparse(WGMMA)),
        *WARP_LEVEL,
    ),
    measurements=(
        Measurement(
            evidence.KHATTAK_CAPTURES,
            "H100, H200",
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
            "H100, H200",
            ("mma.m16n8k32.f16.e4m3.e4m3.f16", "mma.m16n8k32.f16.e5m2.e5m2.f16"),
            caveat="the instruction is inferred from the authors' sources",
        ),
        Measurement(
            evidence.KHATTAK_CAPTURES,
            "H100, H200",
            ("wgmma.m64n8k32.f32.e4m3.e4m3", "wgmma.m64n8k32.f32.e5m2.e5m2"),
            caveat="only with c = 0; the instruction is inferred from the authors' sources",
        ),
        Measurement(
            evidence.DEEPGEMM,
            "not stated",
            ("mma.m16n8k32.f32.e4m3.e4m3.f32",),
            caveat="one result; e4m3 is assumed",
        ),
    ),
)
