"""Ampere: Turing's tensor core gains bf16, tf32 and f64. m8n8k4 f16 becomes scalar code."""

from mmaspec.architectures import evidence
from mmaspec.architectures.definition import Architecture
from mmaspec.architectures.evidence import Measurement
from mmaspec.architectures.tensor_core import TensorCore
from mmaspec.architectures.warp_level import warp_level

F16_CORE = TensorCore(fraction_bits=24, block_size=8, f32_floor=-132, f16_floor=-20)
TF32_CORE = TensorCore(fraction_bits=24, block_size=4, f32_floor=-132)

ARCHITECTURE = Architecture(
    name="Ampere",
    vendor="NVIDIA",
    generation=3,
    targets=("sm_80", "sm_86", "sm_87"),
    products="A100, A800, A2, A10, A10G, A16, A30, A40, RTX 2050, RTX 3050, RTX 3060, RTX 3070, "
    "RTX 3080, RTX 3090, RTX A400, RTX A500, RTX A1000, RTX A2000, RTX A3000, RTX A4000, "
    "RTX A4500, RTX A5000, RTX A5500, RTX A6000, Orin",
    forms=tuple(warp_level(f16=F16_CORE, tf32=TF32_CORE, sparsity=evidence.PANTHEONSIM)),
    measurements=(
        Measurement(
            evidence.KHATTAK_CAPTURES,
            "A100, A2",
            (
                "mma.m16n8k8.f32.f16.f16.f32",
                "mma.m16n8k8.f16.f16.f16.f16",
                "mma.m16n8k8.f32.bf16.bf16.f32",
                "mma.m16n8k4.f32.tf32.tf32.f32",
            ),
            caveat="captured through wmma",
        ),
        Measurement(
            evidence.FASI,
            "A100",
            (
                "mma.m16n8k16.f32.f16.f16.f32",
                "mma.m16n8k16.f16.f16.f16.f16",
                "mma.m16n8k16.f32.bf16.bf16.f32",
                "mma.m16n8k8.f32.tf32.tf32.f32",
                "mma.m8n8k4.f64.f64.f64.f64",
            ),
        ),
        Measurement(
            evidence.KHATTAK_NVIDIA,
            "A100",
            ("mma.m16n8k16.f32.f16.f16.f32", "mma.m8n8k4.f64.f64.f64.f64"),
        ),
    ),
)
