"""The oracle against a second model of the newer rules, on edge-biased inputs and named cases."""

import random
from fractions import Fraction

import pytest

import mmaspec
from bit_model import ANY_NAN, FLOATS, model_of, read, sign_bit, width
from mmaspec.units.catalog import representatives

PRODUCTS = 600
"""How many to draw for each arithmetic."""


def distinct():
    """The shortest instruction of each pairing of the oracle's arithmetic with a model."""
    found = {}
    for op in sorted(representatives(), key=lambda op: op.dense.k):
        if model := model_of(op):
            found.setdefault((op.arithmetic, model), op)
    return list(found.values())


def draw_float(rng, type, centre, spread, special):
    """A code whose exponent is near `centre`, and whose fraction often has long runs."""
    exponent_bits, fraction_bits, bias = FLOATS[type]
    ones, last_field = (1 << fraction_bits) - 1, (1 << exponent_bits) - 1
    bit = 1 << rng.randrange(fraction_bits)
    fraction = rng.choice([0, 0, ones, bit, bit - 1, *(rng.randint(0, ones) for _ in range(3))])
    field = min(max(centre + bias + rng.randint(-spread, spread), 0), last_field)
    code = field << fraction_bits | fraction
    if rng.random() < special:
        code = last_field << fraction_bits | rng.choice([0, 0, 0, fraction, ones])
    elif read(code, type).special:
        code -= 1 << fraction_bits
    return code | rng.getrandbits(1) * sign_bit(type)


def draw_floats(rng, types, k, scaled):
    """A row whose products and c meet: often near an end of the result's range, or cancelling."""
    a_bias, b_bias, c_bias = (FLOATS[type][2] for type in types[:3])
    d_bits, d_bias = FLOATS[types[3]][1:]
    aim = rng.choice([0, d_bias, -d_bias, -d_bias - d_bits, rng.randint(-d_bias, d_bias)])
    split = rng.randint(-a_bias, a_bias)
    a_centre = max(min(rng.choice([aim // 2, split]), a_bias), -a_bias)
    b_centre = max(min(aim - a_centre, b_bias), -b_bias)
    spread, special = rng.choice([0, 1, 4, 8, 14]), rng.choice([0, 0, 0, 0, 0.5 / k, 2 / k])
    a = [draw_float(rng, types[0], a_centre, spread, special) for _ in range(k)]
    b = [draw_float(rng, types[1], b_centre, spread, special) for _ in range(k)]
    zeros, cancelling = rng.choice([0, 0.3, 0.8, 0.95]), rng.choice([0, 0, 0.5, 1])
    for i in range(k):
        if i % 2 and rng.random() < cancelling:
            a[i], b[i] = a[i - 1] ^ sign_bit(types[0]), b[i - 1]
        elif rng.random() < zeros:
            a[i] &= sign_bit(types[0])
    # Later blocks can hide what an early one did, so often let them be all zeros.
    end = rng.choice([k, k, rng.randint(1, k)])
    a[end:], b[end:] = [0] * (k - end), [0] * (k - end)
    scales, meet = [], a_centre + b_centre
    if scaled:
        first = [rng.choice([0, 254, 127, rng.randint(0, 254)])] * (k // 32)
        wanted = [254 + aim - meet - x + rng.choice([0, rng.randint(-30, 30)]) for x in first]
        scales = [first, [255 if rng.random() < special else min(max(x, 0), 254) for x in wanted]]
        meet += scales[0][0] + scales[1][0] - 254
    meet += rng.choice([0, 0, rng.randint(-28, 28), rng.randint(-27, -23), -2 * c_bias])
    c = draw_float(rng, types[2], meet, 1, min(special * k, 0.4))
    return a, b, c & sign_bit(types[2]) if rng.random() < 0.15 else c, *scales


def draw_integers(rng, types, k, scaled):
    """A row whose running sum is likely to pass an end of s32, and to come back."""
    a, b = ([rng.getrandbits(width(type)) for _ in range(k)] for type in types[:2])
    reach = rng.choice([1, 4, k]) << width(types[0]) + width(types[1]) - 2
    return a, b, (rng.choice([2**31, 2**31, 2**31, 0]) + rng.randint(-reach, reach)) % 2**32


def assert_same(op, bits, expected, row):
    if expected == ANY_NAN:
        assert read(bits, op.d_format.name).nan and "nan-bits" in op.unspecified, row
    else:
        assert hex(bits) == hex(expected), row


def run(op, a, b, c, *scales, **options):
    return op.reference(
        a, b, c, **dict(zip(("scale_a", "scale_b"), scales, strict=False)), **options
    )


@pytest.mark.parametrize("op", distinct(), ids=lambda op: f"{op.arch} {op.name}")
def test_edge_biased_rows(op):
    rng, model, k = random.Random(op.name), model_of(op), op.dense.k
    draw = draw_integers if model.types[3] == "s32" else draw_floats
    for _ in range(max(PRODUCTS // k, 8)):
        row = draw(rng, model.types, k, bool(op.scale_format))
        assert_same(op, run(op.dense, *row), model(*row), row)


def test_every_instruction_of_a_newer_rule_has_a_model():
    newer = {"directed-fma-chain", "converted-sum"}
    for op in representatives():
        assert model_of(op) or (op.arithmetic.number < 9 and op.arithmetic.name not in newer), op


def wmma(arch, types):
    return arch, "v_wmma_{}_16x16x16_{}".format(*types.split(" ", 1))


def f8f6f4(cbsz, blgp, scale=""):
    return "CDNA4", f"v_mfma{scale}_f32_32x32x64_f8f6f4 cbsz:{cbsz} blgp:{blgp}"


def f64(mode):
    return "A100", f"mma.m8n8k4.{mode}.f64.f64.f64.f64"


R3_F16, R3_BF16, R3_HALF, R3_BRAIN = (
    wmma("RDNA3", types) for types in ("f32 f16", "f32 bf16", "f16 f16", "bf16 bf16")
)
R4_F16, R4_BF16, R4_HALF, R4_BRAIN, R4_BF8 = (
    wmma("RDNA4", types) for types in ("f32 f16", "f32 bf16", "f16 f16", "bf16 bf16", "f32 bf8_bf8")
)
ONE, LARGEST, MINUS = "3ff0000000000000", "7fefffffffffffff", 1 << 63

# Each is an instruction; a, b, c and any scales in hex, where x*n is n of x; and d, worked out from
# the prose. Rows are padded with +0 at the front, so that their last block is the instruction's.
FROM_THE_TEXT = {
    "1·1 − 1·1 + 1": (R3_F16, "3c00 bc00; 3c00 3c00; 3f800000", 0x3F7FFFFF),
    "1·1 + 0·0 − 1": (R3_F16, "3c00 0; 3c00 0; bf800000", 0x34000000),
    "257.875": (
        ("CDNA4", "v_mfma_f32_16x16x128_f8f6f4"),
        "58 20*127; 58 20*127; 0",
        0x4380F000,
    ),
}
UNTESTED_ON_HARDWARE = {
    "9: inf × 0 replaces an earlier NaN": (R3_F16, "7e00 0 7c00 0; 0*4; 0", 0xFFC00000),
    "9: a NaN operand replaces inf × 0": (R3_F16, "7c00 0 7e00 0; 0*4; 0", 0xFFC00A3D),
    "9: an earlier NaN outlasts an infinity": (R3_F16, "7e00 0 7c00 0; 0 0 1 0; 0", 0xFFC00A3D),
    "10: inf × 0 replaces an earlier NaN": (R4_F16, "7e00 0*3 7c00 0*3; 0*8; 0", 0xFFC00000),
    "10: but not in one block": (R4_F16, "7e00 0 7c00 0; 0*4; 0", 0xFFC00A3D),
    "10: inf × 0 of 8 bits": (R4_BF8, "7c; 0; 0", 0xFFC00A3D),
    "10: inf − inf of 8 bits": (R4_BF8, "7c; 3c; ff800000", 0xFFC00A3D),
    "10: a NaN c beside 8 bits": (R4_BF8, "7c; 3c; 7f800001", 0x7FC00001),
    "10: fffd": (R4_BRAIN, "7fc0; 0; 0", 0xFFFD),
    "10: ffc0": (R4_BRAIN, "7f80; 0; 0", 0xFFC0),
    "9: fe3d": (R3_HALF, "7c01; 0; 0", 0xFE3D),
    "9: fe00": (R3_HALF, "7c00; 3c00; fc00", 0xFE00),
    "9: a NaN c becomes quiet": (R3_HALF, "0; 0; fc01", 0xFE01),
    # A product of −0 takes one unit of 2^-24 from 1·1.
    "9: a flushed operand keeps its sign": (R3_BF16, "3f80 8001; 3f80 3f80; 0", 0x3F7FFFFF),
    "9: a flushed positive one is neutral": (R3_BF16, "3f80 0001; 3f80 3f80; 0", 0x3F800000),
    "9: inf × subnormal bf16": (R3_BF16, "7f80; 0001; 0", 0xFFC00000),
    "9: inf × subnormal f16": (R3_F16, "7c00; 0001; 0", 0x7F800000),
    "10: inf × subnormal bf16": (R4_BF16, "7f80; 0001; 0", 0x7F800000),
    "9: a subnormal f16 result": (R3_HALF, "0400; 3800; 0", 0x0200),
    "9: +0 from a negative S in f16": (R3_HALF, "8001; 3400; 0", 0),
    "9: rounded up to the least normal": (R3_BF16, "9980 0; 1980 0; 00800000", 0x00800000),
    "9: or flushed just below it": (R3_BF16, "9a00 0; 1a00 0; 00800000", 0),
    "10: +0 from a negative S": (R4_BF16, "9a00; 1a00; 0", 0),
    "10: +0 from a negative S in f16": (R4_HALF, "8001; 3400; 0", 0),
    "10: −0 in bf16": (R4_BRAIN, "9c00; 1c00; 0", 0x8000),
    "10: a group that cancels keeps its P": (R4_F16, "3c00 bc00 1 0; 3c00 3c00 3800 0; 0", 0),
    "10: a group of zeros has none": (R4_F16, "0 0 1 0; 3c00 3c00 3800 0; 0", 0x33000000),
    # c's exponent of −126 puts the grid at 2^-152, so 2^-153 cannot break the tie at 2^-150.
    "10: the exponent of a zero c": (R4_BF16, "1a00 1880; 1a00 1a00; 0", 0),
    "10: 2^-152 does break that tie": (R4_BF16, "1a00 1900; 1a00 1a00; 0", 1),
    "10: the exponent of a subnormal c": (R4_BF16, "1a00 1880; 1a00 1a00; 2", 2),
    # In f16 the grid is at 2^-40, and the tie at 2^-25.
    "9: the exponent of a zero c": (R3_HALF, "0400 0001; 1000 0080; 0", 0),
    "9: 2^-40 does break that tie": (R3_HALF, "0400 0001; 1000 0100; 0", 1),
    "10: a tiny negative c adds nothing": (R4_F16, "3c00; 3c00; 8d800000", 0x3F800000),
    "10: unless the grid is subnormal": (R4_BF16, "2600; 2600; 80000001", 0x0C7FFFFF),
    # Each 1 is half of c's last place: lost to a tie in two blocks, and kept in one.
    "11: L = 16 with one 8-bit operand": (f8f6f4(0, 4), "38 0*15 38; 2*17; 4b800000", 0x4B800000),
    "11: L = 16 if that is B": (f8f6f4(3, 1), "c 0*15 c; 3c*17; 4b800000", 0x4B800000),
    "11: L = 32 with none": (f8f6f4(3, 4), "c 0*15 c; 2*17; 4b800000", 0x4B800001),
    "11: scaled 8 bits": (f8f6f4(0, 1, "_scale"), "38 0*31; 3c*32; 0; 7f 82; 7f 7d", 0x40000000),
    "11: scaled 6 bits": (f8f6f4(2, 3, "_scale"), "8; c; 0; 7f 00; 7f fe", 0x3F800000),
    "11: scaled zeros have no P": (
        f8f6f4(4, 4, "_scale"),
        "0; 2; 3f800001; 7f fe; 7f fe",
        0x3F800001,
    ),
    "11: scaled products that cancel have": (
        f8f6f4(4, 4, "_scale"),
        "2 a; 2 2; 3f800001; 7f fe; 7f fe",
        0,
    ),
    "11: a NaN scale of zeros": (f8f6f4(4, 4, "_scale"), "0; 0; 0; ff 7f; 7f 7f", 0xFFC00000),
    "11: no scaled product is infinite": (
        f8f6f4(4, 4, "_scale"),
        "2; 2; ff800000; 7f fe; 7f fe",
        0xFF800000,
    ),
    "4: rz stops at the largest": (f64("rz"), f"{LARGEST}; {ONE}; {LARGEST}", int(LARGEST, 16)),
    "4: so does rm": (f64("rm"), f"{LARGEST}; {ONE}; {LARGEST}", int(LARGEST, 16)),
    "4: rp overflows": (f64("rp"), f"1; 1; {LARGEST}", 0x7FF << 52),
    "4: rm cancels to −0": (f64("rm"), f"{ONE}; {ONE}; bff0000000000000", MINUS),
    "4: rp cancels to +0": (f64("rp"), f"{ONE}; {ONE}; bff0000000000000", 0),
    "4: rm underflows to +0": (f64("rm"), "1; 1; 8000000000000000", 0),
    "4: rp underflows to −0": (f64("rp"), "8000000000000001; 1; 0", MINUS),
    # 1 + 2^-11 + 2^-24 is cut to a tie in f32. The f16 form would round it up.
    "8: two roundings": (
        ("A100", "wmma.m16n16k16.f16.f32"),
        "1000 0001; 3c00 3c00; 3f800000",
        0x3C00,
    ),
    "8: the conversion gives −0": (("A100", "wmma.m16n16k16.f16.f32"), "0; 0; 80000001", 0x8000),
}
CASES = FROM_THE_TEXT | UNTESTED_ON_HARDWARE


def codes(text):
    runs = (word.partition("*") for word in text.split())
    return [int(code, 16) for code, _, count in runs for _ in range(int(count or 1))]


@pytest.mark.parametrize(("name", "operands", "d"), CASES.values(), ids=CASES)
def test_named_case(name, operands, d):
    op = mmaspec.instruction(*name)
    a, b, (c,), *scales = map(codes, operands.split(";"))
    row = [0] * (op.k - len(a)) + a, [0] * (op.k - len(b)) + b, c, *scales
    assert (hex(run(op, *row)), hex(model_of(op)(*row))) == (hex(d), hex(d))


def test_the_texts_figures_are_those_bits():
    values = [read(d, "f32").value for _, _, d in FROM_THE_TEXT.values()]
    assert values == [1 - Fraction(1, 2**24), Fraction(1, 2**23), Fraction("257.875")]


@pytest.mark.parametrize(("arch", "d"), {"Volta": 0x33800000, "Turing": 0x33800008}.items())
def test_only_volta_takes_an_f16_c_with_its_own_exponent(arch, d):
    """c = 2^-24 has the exponent −14 in f16, beside which a product of 2^-44 is lost."""
    op = mmaspec.instruction(arch, "wmma.m16n16k16.f32.f16")
    a = [4] + [0] * 15
    assert op.reference(a, a, 1) == model_of(op)(a, a, 1) == d


def sparse_cases():
    found = {}
    for op in representatives():
        if op.sparsity and model_of(op):
            found.setdefault((op.family, op.sparsity, op.a_format.width, op.arithmetic.name), op)
    return list(found.values())


@pytest.mark.parametrize("op", sparse_cases(), ids=lambda op: f"{op.arch} {op.name}")
def test_a_sparse_instruction_reads_only_the_selected_columns(op):
    rng, model = random.Random(op.name), model_of(op)
    integer = model.types[3] == "s32"
    run_length = 2 if op.family == "mma.sp" and width(model.types[0]) == 4 else 1
    unread = 1 if integer else sign_bit(model.types[1]) - 1  # a NaN
    for _ in range(8):
        a, b, c = (draw_integers if integer else draw_floats)(rng, model.types, op.k // 2, False)
        selected = [
            start + run_length * index + step
            for start in range(0, op.k, 4 * run_length)
            for index in sorted(rng.sample(range(4), 2))
            for step in range(run_length)
        ]
        whole_a, whole_b = [0] * op.k, [unread] * op.k
        for column, x, y in zip(selected, a, b, strict=True):
            whole_a[column], whole_b[column] = x, y
        assert op.reference(whole_a, whole_b, c, selected=selected) == model(a, b, c), selected
