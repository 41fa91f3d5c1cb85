"""What the vendors document about shapes and types, and where they say it."""

from mmaspec.architectures.evidence import ROCJITSU_MODEL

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
PTXAS = "The output of NVIDIA's assembler, ptxas 13.5"
AMD_CALCULATOR = (
    "AMD, Matrix Instruction Calculator, for the instructions and their shapes: "
    "https://github.com/ROCm/amd_matrix_instruction_calculator"
)
ROCJITSU = ROCJITSU_MODEL.credit
"""For CDNA4, which the calculator lacks."""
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
BUILT_FROM_BYTES_SINCE = {"s4": "Hopper", "u4": "Hopper", "b1": "Blackwell"}
"""From which architecture on ptxas builds a dense mma.sync of that type from 8-bit ones."""
