"""Volta: the first tensor core, with blocks of four f16 products."""

from mmaspec.architectures import evidence, ptx
from mmaspec.architectures.definition import Architecture, credited
from mmaspec.architectures.evidence import Measurement
from mmaspec.architectures.ptx import mma, wmma
from mmaspec.architectures.tensor_core import TensorCore, converted_for

F16_CORE = TensorCore(fraction_bits=23, block_size=4, f32_floor=-131, f16_floor=-19)

ARCHITECTURE = Architecture(
    name="Volta",
    vendor="NVIDIA",
    generation=1,
    targets=("sm_70",),
    products="V100, V100S, Titan V, GV100, Quadro GV100",
    forms=(
        *mma("m8n8k4", ptx.F16_MIXED_TYPES, F16_CORE),
        *wmma(ptx.WMMA_SHAPES, ptx.F16_TYPES, F16_CORE),
        *credited(evidence.CUDA_COMPILER, wmma(ptx.WMMA_SHAPES, ptx.C16_D32_TYPES, F16_CORE)),
        *wmma(ptx.WMMA_SHAPES, ptx.C32_D16_TYPES, converted_for(F16_CORE)),
    ),
    measurements=(
        Measurement(
            evidence.KHATTAK_CAPTURES,
            "V100",
            ("mma.m8n8k4.f32.f16.f16.f32", "mma.m8n8k4.f16.f16.f16.f16"),
            caveat="captured through wmma",
        ),
        Measurement(
            evidence.FASI, "V100", ("mma.m8n8k4.f32.f16.f16.f32", "mma.m8n8k4.f16.f16.f16.f16")
        ),
        Measurement(evidence.KHATTAK_NVIDIA, "V100", ("mma.m8n8k4.f32.f16.f16.f32",)),
        Measurement(
            evidence.VALPEY,
            "not stated",
            ("mma.m8n8k4.f32.f16.f16.f32", "mma.m8n8k4.f16.f16.f16.f16"),
            caveat="Volta is assumed",
        ),
    ),
)
