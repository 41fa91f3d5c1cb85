"""What the vendors document about shapes and types, and where they say it."""

from dataclasses import dataclass

from mmaspec.workloads.shapes import Shape

NVIDIA_GUIDE = (
    "NVIDIA, Matrix Multiplication Background User's Guide, Tensor Core Requirements: "
    "https://docs.nvidia.com/deeplearning/performance/dl-performance-matrix-multiplication/"
)
CUBLAS = (
    "NVIDIA, cuBLAS documentation, Tensor Core Usage and cublasLtMatmul: "
    "https://docs.nvidia.com/cuda/cublas/#tensor-core-usage"
)
CUTLASS = (
    "NVIDIA, CUTLASS documentation, Blackwell functionality, tables 1 to 3: "
    "https://github.com/NVIDIA/cutlass/blob/main/media/docs/cpp/blackwell_functionality.md"
)
PTXAS = "NVIDIA's assembler, ptxas 12.9, for the int8 instructions that each target accepts"
AMD_CALCULATOR = (
    "AMD, Matrix Instruction Calculator, for the instructions and their shapes: "
    "https://github.com/ROCm/amd_matrix_instruction_calculator"
)
MI200_FLUSHING = (
    "AMD, MIOpen documentation, MI200 MFMA behavior specifics: "
    "https://rocm.docs.amd.com/projects/MIOpen/en/latest/MI200AlternateImplementation.html"
)
LOSS_SCALING = (
    "PyTorch, Automatic Mixed Precision package, Gradient Scaling: "
    "https://pytorch.org/docs/stable/amp.html#gradient-scaling"
)

NVIDIA_ALIGNMENT_BITS = 128
A100_ALIGNMENT_BITS = 1024
UNPACKED_NARROW_MULTIPLE = 128
"""For 6- and 4-bit operands, outside kind::mxf4 and kind::mxf4nvf4."""


@dataclass(frozen=True)
class Tile:
    """An instruction's name, and its m, n and k."""

    name: str
    shape: Shape


_MMA_INT8 = Tile("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32", (16, 8, 32))
_MFMA_INT8 = Tile("v_mfma_i32_16x16x16i8", (16, 16, 16))

INT8_INSTRUCTIONS = {
    "Turing": Tile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32", (8, 8, 16)),
    "Ampere": _MMA_INT8,
    "Ada Lovelace": _MMA_INT8,
    "Hopper": Tile("wgmma.mma_async.sync.aligned.m64n8k32.s32.s8.s8", (64, 8, 32)),
    "Blackwell": Tile("tcgen05.mma.cta_group::1.kind::i8", (64, 8, 32)),
    "RTX Blackwell": _MMA_INT8,
    "CDNA1": _MFMA_INT8,
    "CDNA2": _MFMA_INT8,
    "CDNA3": Tile("v_mfma_i32_16x16x32_i8", (16, 16, 32)),
}
"""Chosen as `default_instruction` would choose, if the oracle had integer instructions."""
