"""CDNA4: CDNA3's 16-bit arithmetic, and OCP's narrow types in groups that keep 13 bits."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from mmaspec.architectures import cdna3, evidence
from mmaspec.architectures.definition import Architecture, Form, credited
from mmaspec.architectures.evidence import Measurement
from mmaspec.architectures.mfma import fp8_pairs, mfma, mfma_i8, operands, two_shapes
from mmaspec.arithmetic.narrow_sum import NarrowSum, ScaledNarrowSum
from mmaspec.arithmetic.sparsity import Indices
from mmaspec.formats import BF16, E2M1, E2M3, E3M2, E4M3, E5M2, F16, UE8M0

F8F6F4_FORMATS = (E4M3, E5M2, E2M3, E3M2, E2M1)
"""By their number in cbsz, for A, and in blgp, for B."""

NARROW: dict[str, Any] = {"fraction_bits": 24, "sum_bits": 32, "normalised_bits": 31, "c_reach": 25}
NARROW |= {"group_size": 8, "group_bits": 13}
SCALES: dict[str, Any] = {"scale_format": UE8M0, "scale_block": 32}


def fp8(depth: int) -> Iterator[Form]:
    """The four pairs of 8-bit floats."""
    for suffix, formats in fp8_pairs(E4M3, E5M2).items():
        yield from mfma(suffix, two_shapes(depth), NarrowSum(**formats | NARROW, block_size=16))


def f8f6f4() -> Iterator[Form]:
    """Any two narrow types, without scales and with them."""
    for (cbsz, a), (blgp, b) in product(enumerate(F8F6F4_FORMATS), repeat=2):
        forms = partial(mfma, f"_f8f6f4 cbsz:{cbsz} blgp:{blgp}", two_shapes(32))
        parameters = operands(a, b) | NARROW
        parameters["block_size"] = 16 if 8 in (a.width, b.width) else 32
        yield from forms(NarrowSum(**parameters))
        for form in forms(ScaledNarrowSum(**parameters | SCALES)):
            yield replace(form, spelling=form.spelling.replace("v_mfma", "v_mfma_scale"))


DENSE = (
    *cdna3.HALVES,
    *mfma("_f16", two_shapes(8), cdna3.core(**operands(F16), block_size=8)),
    *mfma("_bf16", two_shapes(8), cdna3.core(**operands(BF16), block_size=8)),
    *fp8(8),
    *cdna3.INT8,
    *mfma_i8("_i8", two_shapes(16)),
)

ARCHITECTURE = Architecture(
    name="CDNA4",
    vendor="AMD",
    generation=4,
    targets=("gfx950",),
    products="MI350, MI350X, MI355, MI355X",
    forms=(
        *DENSE,
        *f8f6f4(),
        *credited(evidence.assumed("f32 and f64 are CDNA3's FMA chains"), cdna3.FMA_CHAINS),
        *cdna3.smfmac((*DENSE, *fp8(16)), Indices.ASCENDING),
    ),
    source=evidence.ROCJITSU_MODEL,
    measurements=(
        Measurement(
            evidence.ROCJITSU,
            "MI350X",
            ("v_mfma_f32_32x32x8_f16", "v_mfma_f32_16x16x16_bf16"),
            caveat="a few results, which would also fit blocks of 16, or 25 bits",
        ),
        Measurement(
            evidence.ROCJITSU,
            "MI350X",
            (
                "v_mfma_f32_32x32x64_f8f6f4 cbsz:0 blgp:0",
                "v_mfma_f32_32x32x64_f8f6f4 cbsz:0 blgp:1",
                "v_mfma_f32_32x32x64_f8f6f4 cbsz:1 blgp:1",
                "v_mfma_f32_32x32x64_f8f6f4 cbsz:2 blgp:2",
                "v_mfma_f32_32x32x64_f8f6f4 cbsz:4 blgp:0",
                "v_mfma_scale_f32_16x16x128_f8f6f4 cbsz:4 blgp:4",
            ),
            caveat="a few results, which AMD chose as witnesses",
        ),
    ),
)
