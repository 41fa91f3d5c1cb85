"""The orders of real libraries, by name. None of them has been run here against its library."""

from typing import NamedTuple


class Known(NamedTuple):
    """An order as text, where it comes from, and how sure that is."""

    order: str
    kernels: str
    evidence: str
    """source: read in the library's code. published: measured by others. inferred: reasoned."""
    source: str


_CUTLASS = "github.com/NVIDIA/cutlass"
_TRITON = "github.com/triton-lang/triton"
_CUBLAS = "bitequiv/cublas_match in github.com/facebookexperimental/triton"
_CUTLASS2 = "residue=32,epilogue=fma-alpha"

KNOWN_ORDERS = {
    "chain": Known("", "One ascending chain that starts from C", "published", _CUBLAS),
    "cutlass2": Known(f"{_CUTLASS2},grain=32,merge=serial", "CUTLASS 2's Gemm", "source", _CUTLASS),
    "cutlass2-universal": Known(
        f"{_CUTLASS2},grain=64:8,merge=serial",
        "CUTLASS 2's GemmUniversal, for 16-bit types",
        "source",
        _CUTLASS,
    ),
    "cutlass2-parallel": Known(
        f"{_CUTLASS2},grain=32,share=floor,merge=f32",
        "CUTLASS 2's GemmSplitKParallel",
        "source",
        _CUTLASS,
    ),
    "cutlass2-ada-fp8": Known(
        "residue=64,promote_every=64,promote_first=32,epilogue=fma-alpha",
        "CUTLASS 2's staged fp8 accumulation on Ada",
        "source",
        _CUTLASS,
    ),
    "cutlass3": Known("epilogue=fma-beta", "CUTLASS 3, from Hopper on", "source", _CUTLASS),
    "cutlass3-sm80": Known(
        "residue=32,residue_zeros=before,epilogue=fma-beta",
        "CUTLASS 3's loop for Ampere",
        "source",
        _CUTLASS,
    ),
    "cutlass3-fp8": Known(
        "promote_every=128,epilogue=fma-beta",
        "CUTLASS 3's fp8 on Hopper, without FastAccum",
        "source",
        _CUTLASS,
    ),
    "cutlass3-bf16x9": Known(
        "operands=bf16x9,promote_every=16,epilogue=fma-beta",
        "CUTLASS 3's f32 from nine bf16 products, on Blackwell",
        "source",
        _CUTLASS,
    ),
    "triton": Known("", "Triton's tl.dot(a, b, acc), whatever the tiling", "published", _CUBLAS),
    **{
        f"triton-{pieces}": Known(
            f"operands={pieces},promote_every=32",
            f"tl.dot with input_precision {pieces}, where BLOCK_K is promote_every",
            "source",
            _TRITON,
        )
        for pieces in ("tf32x3", "bf16x3", "bf16x6")
    },
    "deepgemm": Known(
        "promote_every=128",
        "DeepGEMM on Hopper. We infer that it adds each scaled sum with an fma",
        "source",
        "github.com/deepseek-ai/DeepGEMM",
    ),
    "cublas-f32": Known(
        "grain=64,merge=f32,epilogue=fma-alpha",
        "cuBLAS's split-K for aligned shapes. For fp8 the grain is 128",
        "published",
        _CUBLAS,
    ),
    **{
        f"cublas-{merge}": Known(
            f"{_CUTLASS2},grain=64:8,merge={merge}",
            f"cuBLAS for unaligned shapes: {share} of their split-K. The tile may be 64 or 128",
            "published",
            _CUBLAS,
        )
        for merge, share in (("serial", "70%"), ("parts", "17%"))
    },
    "tensile": Known(
        "stagger=128x32,tile=0x128,epilogue=fma-beta",
        "Tensile's StaggerU, for 16-bit types. The tile and the epilogue are guesses",
        "inferred",
        "github.com/ROCm/Tensile",
    ),
    "marlin": Known(
        "stripes=4x16,stripe_sequence=halving,grain=64,merge=serial,sequence=descending",
        "Marlin. The count of warps is a guess",
        "inferred",
        "github.com/IST-DASLab/marlin",
    ),
    "llama.cpp": Known(
        "stripes=4x64",
        "llama.cpp's mul_mat_f. The count of warps is a guess",
        "inferred",
        "github.com/ggml-org/llama.cpp",
    ),
}
