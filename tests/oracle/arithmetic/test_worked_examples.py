"""Results worked by hand from the published rules, each through both paths."""

import numpy as np
import pytest

import mmaspec
from bit_rows import by_arrays, padded

HOPPER_F16 = "Hopper mma.m16n8k16.f32.f16.f16.f32"
HOPPER_HALF = "Hopper mma.m16n8k16.f16.f16.f16.f16"
HOPPER_BF16 = "Hopper mma.m16n8k16.f32.bf16.bf16.f32"
HOPPER_TF32 = "Hopper mma.m16n8k8.f32.tf32.tf32.f32"
WGMMA_E4M3 = "Hopper wgmma.m64n8k32.f32.e4m3.e4m3"
MXFP8 = "B200 tcgen05.mma.m128n8k32.kind::mxf8f6f4.block32.f32.e4m3.e4m3.ue8m0"
MXFP4 = "B200 tcgen05.mma.m128n8k64.kind::mxf4.block32.f32.e2m1.e2m1.ue8m0"
NVFP4 = "B200 tcgen05.mma.m128n8k64.kind::mxf4nvf4.block16.f32.e2m1.e2m1.ue4m3"
CDNA1_BF16 = "CDNA1 v_mfma_f32_16x16x8bf16"
CDNA2_F16 = "CDNA2 v_mfma_f32_16x16x16f16"
CDNA3_F16 = "CDNA3 v_mfma_f32_16x16x16_f16"
CDNA3_BF16 = "CDNA3 v_mfma_f32_16x16x16_bf16"
CDNA3_BF8 = "CDNA3 v_mfma_f32_16x16x32_bf8_bf8"

# Each is an instruction; then a, b, c and any scales in hex; then d.
DISPUTED = {
    "subnormal f16 c": (HOPPER_HALF, "0c00 0008; 0800 0008; 0002", 0x0002),
    "negative underflow": (HOPPER_BF16, "9a00; 1a00; 0", 0),
    "tf32 NaN with a low payload": (HOPPER_TF32, "7f800001; 3f800000; 0", 0x7F800000),
    "last floor": (CDNA3_F16, "1000 0200; 1000 0100; 3fffffff", 0x40000000),
    "32 bits of the sum": (CDNA3_F16, "8e00 0100; 0c00 0100; 3f800000", 0x3F7FFFFF),
    "blocks of two": (
        "CDNA2 v_mfma_f32_16x16x8bf16",
        "3f80 0 3f80 0; 3f80 3f80 3f80 3f80; 4b800000",
        0x4B800000,
    ),
}
WHERE_MMASIM_IS_WRONG = {
    "CDNA3's NaN": (CDNA3_F16, "7c00; 0; 0", 0xFFC00000),
    "CDNA3's underflow": (CDNA3_BF16, "9a00; 1a00; 0", 0),
    "infinite c beside a large product": (CDNA3_BF8, "7f; 7f; ff800000", 0xFF800000),
    "NaN c beside a large product": (CDNA3_BF8, "7f; 7f; 7fc00000", 0xFFC00000),
    "just below overflow": (CDNA1_BF16, "7300 bf80; 3f80 3f80; 7f7fffff", 0x7F7FFFFF),
    "just below the normals": (CDNA1_BF16, "9a00 8100; 1a00 0100; 00800000", 0x007FFFFF),
}
CORNERS = {
    # 1.5 × 1.5 has exponent 0, so 2^-25 is kept; 2.25 × 1 has exponent 1, so it is not.
    "unnormalised product": (HOPPER_F16, "3e00 be00; 3e00 3e00; 33000000", 0x33000000),
    "the same product, normal": (HOPPER_F16, "4080 c080; 3c00 3c00; 33000000", 0),
    "overflow toward zero": (HOPPER_BF16, "7f00; 4000; 0", 0x7F800000),
    "f16 tie at overflow": (HOPPER_HALF, "4c00; 3c00; 7bff", 0x7C00),
    "negative zeros": (HOPPER_F16, "8000; 3c00; 80000000", 0),
    "inf × 0": (HOPPER_F16, "7c00; 0; 0", 0x7FFFFFFF),
    "inf - inf": (HOPPER_HALF, "7c00; 3c00; fc00", 0x7FFF),
    "inf beside an overflow": (HOPPER_BF16, "ff80 7f00; 3f80 7f00; 0", 0xFF800000),
    "e4m3 has 448": (WGMMA_E4M3, "7e; 38; 0", 0x43E00000),
    "e4m3's NaN": (WGMMA_E4M3, "ff; 0; 0", 0x7FFFFFFF),
    "wgmma keeps 13 bits of c": (WGMMA_E4M3, "0; 0; 3fffffff", 0x3FFFFC00),
    "mma.sync keeps all of c": (
        "Hopper mma.m16n8k32.f32.e4m3.e4m3.f32",
        "0; 0; 3fffffff",
        0x3FFFFFFF,
    ),
    "ue8m0 has no zero": (MXFP8, "38; 38; 0; 00; fe", 0x3F800000),
    "NaN scale of zeros": (MXFP8, "0; 0; 0; ff; 7f", 0x7FFFFFFF),
    "ue4m3 ignores its top bit": (NVFP4, "2; 2; 0; b8 38 38 38; 40 38 38 38", 0x40000000),
    "a group that cancels counts": (MXFP4, "2 a; 2 2; 3f800000; a3 7f; 7f 7f", 0),
    "a group of zeros does not": (MXFP4, "0 0; 2 2; 3f800000; a3 7f; 7f 7f", 0x3F800000),
    "CDNA2 flushes operands": (CDNA2_F16, "0001; 7bff; 0", 0),
    "CDNA3's infinite products": (CDNA3_BF16, "7f00 ff00; 4000 4000; 0", 0xFFC00000),
    "CDNA3 rounds c down": (CDNA3_F16, "3c00; 3c00; 80000001", 0x3F7FFFFF),
    "but drops it beside bf8": (CDNA3_BF8, "40; 40; 80000001", 0x3F800000),
    "FNUZ's NaN": (CDNA3_BF8, "80; 0; 0", 0xFFC00000),
}
EXAMPLES = DISPUTED | WHERE_MMASIM_IS_WRONG | CORNERS


@pytest.mark.parametrize(("name", "operands", "d"), EXAMPLES.values(), ids=EXAMPLES)
def test_worked_example(name, operands, d):
    op = mmaspec.instruction(*name.split())
    a, b, (c,), *scales = ([int(x, 16) for x in part.split()] for part in operands.split(";"))
    assert op.reference(a, b, c, **dict(zip(("scale_a", "scale_b"), scales, strict=False))) == d

    a, b = padded(op, [a], op.a_format), padded(op, [b], op.b_format)
    c = np.array([c], f"u{op.c_format.storage_bits // 8}")
    assert by_arrays(op, a, b, c, *(np.array([row], np.uint8) for row in scales)) == d


def test_cdna2_makes_nan_of_infinity_times_a_subnormal():
    op = mmaspec.instruction(*CDNA2_F16.split())
    assert np.isnan(np.uint32(op.reference([0x7C00], [0x0001], 0)).view(np.float32))


@pytest.mark.parametrize(
    ("arch", "d"),
    {
        **dict.fromkeys(["Volta", "CDNA2"], 0.0),
        **dict.fromkeys(["Turing", "Ampere", "Ada Lovelace", "CDNA3"], -0.5),
        **dict.fromkeys(["Hopper", "Blackwell", "RTX Blackwell"], -0.75),
        "CDNA1": -0.875,
    }.items(),
)
def test_one_input_has_four_answers(arch, d):
    """The example of Xie et al., arXiv 2511.10909, Table IV."""
    op = mmaspec.default_instruction(arch, "f16")
    zeros = [0] * (op.k - 4)
    assert op.dot([-8192, -0.5, -0.25, -0.125, *zeros], [1024.0, 1, 1, 1, *zeros], 2.0**23) == d


@pytest.mark.parametrize("arch", ["Hopper", "Blackwell", "RTX Blackwell"])
def test_wmma_rounds_tf32_after_four_products_and_mma_sync_after_eight(arch):
    half_ulp = 2.0**-24
    a, b = [half_ulp, 0, 0, 0, half_ulp, 0, 0, 0], np.ones(8)
    assert mmaspec.instruction(arch, "wmma.m16n16k8.f32.tf32.tf32.f32").dot(a, b, 1.0) == 1
    assert mmaspec.instruction(arch, "mma.m16n8k8.f32.tf32.tf32.f32").dot(a, b, 1.0) == 1 + 2**-23
