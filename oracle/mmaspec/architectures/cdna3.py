"""CDNA3: aligned sums that round down, with xf32 and fp8."""

from collections.abc import Iterable, Iterator
from functools import partial

from mmaspec.architectures import evidence
from mmaspec.architectures.definition import Architecture, Form, credited
from mmaspec.architectures.evidence import Measurement
from mmaspec.architectures.mfma import (
    F64_SHAPES,
    five_shapes,
    fp8_pairs,
    mfma,
    mfma_i8,
    operands,
    sparse,
    two_shapes,
)
from mmaspec.arithmetic import FlooredSum, FmaChain
from mmaspec.arithmetic.sparsity import Indices
from mmaspec.formats import BF16, E4M3FNUZ, E5M2FNUZ, F16, F32, F64, TF32

core = partial(FlooredSum, fraction_bits=24, sum_bits=32, normalised_bits=31)
fp8_core = partial(core, block_size=16, lanes=2, c_reach=25)

HALVES = (
    *mfma("_f16", five_shapes(4), core(**operands(F16), block_size=8)),
    *mfma("_bf16", five_shapes(4), core(**operands(BF16), block_size=8)),
)
FP8 = tuple(
    form
    for suffix, formats in fp8_pairs(E4M3FNUZ, E5M2FNUZ).items()
    for form in mfma(suffix, two_shapes(8), fp8_core(**formats))
)
FMA_CHAINS = (
    *mfma("_f32", five_shapes(1), FmaChain(**operands(F32))),
    *mfma("_f64", F64_SHAPES, FmaChain(**operands(F64))),
)
INT8 = tuple(mfma_i8("_i8", (*two_shapes(8), *five_shapes(4)[2:])))


def smfmac(forms: Iterable[Form], indices: Indices) -> Iterator[Form]:
    """The sparse twins of the forms that have one block."""
    return sparse((form for form in forms if form.blocks == 1), "v_smfmac", indices)


ARCHITECTURE = Architecture(
    name="CDNA3",
    vendor="AMD",
    generation=3,
    targets=("gfx942",),
    products="MI300, MI300A, MI300X, MI308X, MI325X",
    forms=(
        *HALVES,
        *mfma("_xf32", two_shapes(2), core(**operands(TF32), block_size=4)),
        *FP8,
        *FMA_CHAINS,
        *INT8,
        *credited(evidence.ROCJITSU_MODEL, smfmac(HALVES + FP8, Indices.ANY)),
        *smfmac(INT8, Indices.ANY),
    ),
    measurements=(
        Measurement(
            evidence.ROCJITSU,
            "MI300X",
            (
                "v_mfma_f32_32x32x8_f16",
                "v_mfma_f32_32x32x4_2b_f16",
                "v_mfma_f32_32x32x8_bf16",
                "v_mfma_f32_32x32x4_2b_bf16",
                "v_mfma_f32_32x32x4_xf32",
                *(form.spelling for form in FP8),
            ),
        ),
        Measurement(
            evidence.ROCJITSU,
            "MI300X",
            tuple(
                f"v_smfmac_f32_16x16x{rest}"
                for rest in ("32_f16", "32_bf16", "64_fp8_fp8", "64_fp8_bf8", "64_bf8_fp8")
            ),
            caveat="one or two results of each, with finite operands",
        ),
        Measurement(
            evidence.KHATTAK_AMD,
            "MI300A, MI300X",
            (
                "v_mfma_f32_32x32x8_f16",
                "v_mfma_f32_16x16x16_f16",
                "v_mfma_f32_32x32x8_bf16",
                "v_mfma_f32_32x32x4_xf32",
                "v_mfma_f32_16x16x8_xf32",
                "v_mfma_f32_32x32x16_bf8_bf8",
            ),
        ),
    ),
)
