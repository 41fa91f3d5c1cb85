"""CDNA1: each small block is summed exactly and rounded once."""

from mmaspec.architectures import evidence
from mmaspec.architectures.definition import Architecture
from mmaspec.architectures.evidence import Measurement
from mmaspec.architectures.mfma import five_shapes, mfma, mfma_i8, operands
from mmaspec.arithmetic import ExactSum, FmaChain
from mmaspec.formats import BF16, F16, F32

ARCHITECTURE = Architecture(
    name="CDNA1",
    vendor="AMD",
    generation=1,
    targets=("gfx908",),
    products="CDNA, MI100",
    forms=(
        *mfma("f16", five_shapes(4), ExactSum(**operands(F16), block_size=4)),
        *mfma("bf16", five_shapes(2), ExactSum(**operands(BF16), block_size=2)),
        *mfma("f32", five_shapes(1), FmaChain(**operands(F32))),
        *mfma_i8("i8", five_shapes(4)),
    ),
    measurements=(
        Measurement(
            evidence.KHATTAK_AMD,
            "MI100",
            ("v_mfma_f32_16x16x4f32", "v_mfma_f32_16x16x16f16", "v_mfma_f32_16x16x8bf16"),
        ),
    ),
)
