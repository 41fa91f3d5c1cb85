"""Ada Lovelace: Ampere, with an fp8 tensor core that keeps only 13 bits."""

from mmaspec.architectures import evidence
from mmaspec.architectures.ampere import F16_CORE, TF32_CORE
from mmaspec.architectures.definition import Architecture
from mmaspec.architectures.evidence import Measurement
from mmaspec.architectures.tensor_core import TensorCore
from mmaspec.architectures.warp_level import warp_level

FP8_CORE = TensorCore(fraction_bits=13, block_size=16, f32_floor=-132, f16_floor=-20)

ARCHITECTURE = Architecture(
    name="Ada Lovelace",
    vendor="NVIDIA",
    generation=4,
    targets=("sm_89",),
    products="Ada, L2, L4, L20, L40, L40S, RTX 4050, RTX 4060, RTX 4070, RTX 4080, RTX 4090, "
    "RTX 500 Ada, RTX 1000 Ada, RTX 2000 Ada, RTX 3000 Ada, RTX 3500 Ada, RTX 4000 Ada, "
    "RTX 4500 Ada, RTX 5000 Ada, RTX 5880 Ada, RTX 6000 Ada",
    forms=tuple(warp_level(f16=F16_CORE, tf32=TF32_CORE, fp8=FP8_CORE)),
    measurements=(
        Measurement(
            evidence.KHATTAK_CAPTURES,
            "RTX 1000 Ada, L40S",
            (
                "mma.m16n8k8.f32.f16.f16.f32",
                "mma.m16n8k8.f16.f16.f16.f16",
                "mma.m16n8k8.f32.bf16.bf16.f32",
                "mma.m16n8k4.f32.tf32.tf32.f32",
            ),
            caveat="captured through wmma",
        ),
        Measurement(
            evidence.KHATTAK_CAPTURES,
            "RTX 1000 Ada, L40S",
            ("mma.m16n8k32.f32.e4m3.e4m3.f32", "mma.m16n8k32.f32.e5m2.e5m2.f32"),
            caveat="the instruction is inferred from the authors' sources",
        ),
        Measurement(
            evidence.KHATTAK_CAPTURES,
            "RTX 1000 Ada",
            ("mma.m16n8k32.f16.e4m3.e4m3.f16", "mma.m16n8k32.f16.e5m2.e5m2.f16"),
            caveat="the instruction is inferred from the authors' sources",
        ),
        Measurement(evidence.KHATTAK_NVIDIA, "L40S", ("mma.m16n8k32.f32.e5m2.e5m2.f32",)),
    ),
)
