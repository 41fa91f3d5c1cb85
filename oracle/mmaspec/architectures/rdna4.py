"""RDNA4: groups that round down, OCP's fp8, and a sparse twin of every form."""

from mmaspec.architectures import evidence
from mmaspec.architectures.definition import Architecture
from mmaspec.architectures.evidence import Measurement
from mmaspec.architectures.mfma import fp8_pairs, sparse
from mmaspec.architectures.wmma import HALF_TYPES, wmma, wmma_integers
from mmaspec.arithmetic.round_down_sum import RoundDownSum
from mmaspec.arithmetic.sparsity import Indices
from mmaspec.formats import E4M3, E5M2

HALVES = tuple(
    wmma(16, f"_{types['a_format']}", RoundDownSum(**types, block_size=4, group_size=2))
    for types in HALF_TYPES
)
DENSE = (
    *HALVES,
    *(
        wmma(16, suffix, RoundDownSum(**types, block_size=8, group_size=4))
        for suffix, types in fp8_pairs(E4M3, E5M2).items()
    ),
    *wmma_integers(16, bits=8, clamped_every=8),
    *wmma_integers(16, bits=4, clamped_every=8),
    *wmma_integers(32, bits=4, clamped_every=16),
)

ARCHITECTURE = Architecture(
    name="RDNA4",
    vendor="AMD",
    generation=7,
    targets=("gfx1201", "gfx1200"),
    products="RX 9060, RX 9070, R9600, R9700",
    forms=(*DENSE, *sparse(DENSE, "v_swmmac", Indices.ASCENDING)),
    source=evidence.ROCJITSU_MODEL,
    measurements=(
        Measurement(
            evidence.ROCJITSU,
            "Radeon AI PRO R9700",
            (
                *(form.spelling for form in HALVES),
                "v_wmma_f32_16x16x16_fp8_bf8",
                "v_wmma_i32_16x16x16_iu8 neg_lo:[1,1,0] clamp",
                "v_wmma_i32_16x16x16_iu4 neg_lo:[1,1,0] clamp",
                "v_wmma_i32_16x16x32_iu4 neg_lo:[1,1,0] clamp",
                "v_swmmac_f32_16x16x32_f16",
                "v_swmmac_f32_16x16x32_bf8_fp8",
            ),
        ),
        Measurement(
            evidence.ROCJITSU,
            "Radeon AI PRO R9700",
            ("v_swmmac_i32_16x16x64_iu4 neg_lo:[1,1,0] clamp",),
            caveat="the results would also fit blocks of 32",
        ),
        Measurement(
            evidence.ROCJITSU,
            "Radeon RX 9070 XT",
            ("v_wmma_bf16_16x16x16_bf16",),
            caveat="one result",
        ),
    ),
)
