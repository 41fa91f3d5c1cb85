"""CDNA2: trees of f32 operations that flush subnormals, and f64."""

from mmaspec.architectures import evidence
from mmaspec.architectures.definition import Architecture
from mmaspec.architectures.evidence import Measurement
from mmaspec.architectures.mfma import F64_SHAPES, five_shapes, mfma, mfma_i8, operands
from mmaspec.arithmetic import FmaChain, PairwiseSum
from mmaspec.formats import BF16, F16, F32, F64

ARCHITECTURE = Architecture(
    name="CDNA2",
    vendor="AMD",
    generation=2,
    targets=("gfx90a",),
    products="MI200, MI210, MI250, MI250X",
    forms=(
        *mfma("f16", five_shapes(4), PairwiseSum(**operands(F16), block_size=4)),
        *mfma("bf16_1k", five_shapes(4), PairwiseSum(**operands(BF16), block_size=4)),
        *mfma("bf16", five_shapes(2), PairwiseSum(**operands(BF16), block_size=2)),
        *mfma("f32", five_shapes(1), FmaChain(**operands(F32))),
        *mfma("f64", F64_SHAPES, FmaChain(**operands(F64))),
        *mfma_i8("i8", five_shapes(4)),
    ),
    measurements=(
        Measurement(
            evidence.KHATTAK_AMD,
            "MI210, MI250",
            ("v_mfma_f32_16x16x16f16", "v_mfma_f32_16x16x8bf16", "v_mfma_f32_16x16x16bf16_1k"),
        ),
    ),
)
