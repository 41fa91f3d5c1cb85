"""Each kernel against NumPy.

The time of `gemm` for 1024³ standard normal operands, packing included, as a multiple of the time
of NumPy's float32 `matmul`. Both run on one thread and take turns, and each is given its least CPU
time. The instruction is the type's default one, and accumulates in f32 unless the row says so.
Integers are uniform over their range, and wrap. A sparse row is a multiple of the time of its dense
twin, which is given the same operands: in each group of A, a random half is zero.
"""

from collections.abc import Iterator

import mmaspec
from benchmarks.figures import Figure
from benchmarks.products import against_dense, against_numpy, normal_operands
from mmaspec.units.instruction import Instruction

TARGETS = {
    5: {"Ampere": ["s8"], "CDNA3": ["s8"], "RDNA4": ["s8"]},
    8: {
        "Hopper": ["f16", "bf16", "e4m3", "e5m2", "f16 to f16", "e4m3 to f16"],
        "Blackwell": ["f16", "bf16", "e4m3", "e4m3 to f16"],
    },
    12: {
        "Turing": ["f16"],
        "Ampere": ["f16", "bf16", "f16 to f16"],
        "Ada": ["f16", "e4m3", "e4m3 to f16"],
        "Hopper": ["tf32"],
        "Blackwell": ["tf32"],
    },
    20: {
        "Volta": ["f16", "f16 to f16"],
        "Ampere": ["tf32", "f64", "mma.m8n8k4.f32.f16.f16.f32", "mma.m8n8k4.f16.f16.f16.f16"],
        "Ada": ["tf32"],
        "Hopper": ["mma.m16n8k32.f32.e4m3.e4m3.f32", "mma.m16n8k32.f16.e4m3.e4m3.f16"],
        "Blackwell": ["mxfp8", "mxfp4", "nvfp4"],
        "CDNA2": ["f16", "bf16"],
        "CDNA3": ["f16", "bf16", "xf32", "fp8", "f32"],
        "CDNA4": ["f16", "bf16"],
    },
    40: {"CDNA1": ["f16", "bf16"]},
    100: {
        "CDNA4": ["e4m3", "e2m3", "mxfp8", "mxfp4"],
        "RDNA3": ["f16", "bf16", "f16 to f16", "bf16 to bf16"],
        "RDNA4": ["f16", "bf16", "f16 to f16", "bf16 to bf16", "e4m3"],
    },
}

SPARSE = {
    "Ampere": ["f16", "tf32", "s8"],
    "Hopper": ["f16", "e4m3", "s8"],
    "CDNA3": ["f16", "fp8"],
    "CDNA4": ["e4m3"],
    "RDNA4": ["f16"],
}


def _instruction(arch: str, name: str) -> Instruction:
    if name.startswith("mma."):
        return mmaspec.instruction(arch, name)
    type, _, accumulator = name.partition(" to ")
    return mmaspec.default_instruction(arch, type, accumulator=accumulator or None)


def run() -> Iterator[Figure]:
    """The figures."""
    for target, architectures in TARGETS.items():
        for arch, names in architectures.items():
            for name in names:
                operands = normal_operands(_instruction(arch, name))
                yield against_numpy(f"{arch} {name}", operands, target)
    for arch, types in SPARSE.items():
        for type in types:
            yield against_dense(f"{arch} {type}, sparse", arch, type, at_most=2)
