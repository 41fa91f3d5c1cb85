"""RDNA3: eight roundings to an instruction, of pairs that are added in ones' complement."""

from mmaspec.architectures import evidence
from mmaspec.architectures.definition import Architecture
from mmaspec.architectures.evidence import Measurement
from mmaspec.architectures.wmma import HALF_TYPES, wmma, wmma_integers
from mmaspec.arithmetic.complement_sum import ComplementSum

HALVES = tuple(wmma(16, f"_{types['a_format']}", ComplementSum(**types)) for types in HALF_TYPES)

ARCHITECTURE = Architecture(
    name="RDNA3",
    vendor="AMD",
    generation=5,
    targets=("gfx1100", "gfx1101", "gfx1102", "gfx1103"),
    products="RX 7400, RX 7600, RX 7650, RX 7700, RX 7800, RX 7900, W7400, W7500, W7600, W7700, "
    "W7800, W7900, V710, Radeon 740M, Radeon 760M, Radeon 780M",
    forms=(
        *HALVES,
        *wmma_integers(16, bits=8, clamped_every=2),
        *wmma_integers(16, bits=4, clamped_every=4),
    ),
    source=evidence.ROCJITSU_MODEL,
    measurements=(
        Measurement(
            evidence.ROCJITSU,
            "Radeon PRO W7900",
            (
                *(form.spelling for form in HALVES),
                "v_wmma_i32_16x16x16_iu8 neg_lo:[1,1,0] clamp",
                "v_wmma_i32_16x16x16_iu4 neg_lo:[1,1,0] clamp",
            ),
        ),
    ),
)
