"""Numbers as text, against Python's own floats, ml_dtypes and exact fractions."""

import math
import re
import struct
from decimal import Decimal
from fractions import Fraction
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmaspec import InputError
from mmaspec.formats import (
    BF16,
    E2M1,
    E4M3,
    E4M3FNUZ,
    F16,
    F32,
    F64,
    FORMATS,
    TF32,
    UE4M3,
    UE8M0,
    format_named,
)
from mmaspec.values.dtypes import dtype_of
from mmaspec.values.text import (
    is_number,
    parse_number,
    short_number,
    short_value,
    show_number,
    show_value,
)

NARROW = [format for format in FORMATS.values() if format.width <= 8]


def double_bits(value):
    return struct.unpack("<Q", struct.pack("<d", value))[0]


@pytest.mark.parametrize(
    ("text", "bits"),
    [
        *[(one, 0x3C00) for one in ("1", "+1.", "1.000", " 10E-1 ", "1D0", "0x3c00", "0X3C00")],
        *[(one, 0x3C00) for one in ("0x1p0", "0x1.", "0x.8p1", "2^0", "2**0", "0.5*2^1")],
        *[(zero, 0x8000) for zero in ("-0", "−0.0", "-0e999999999", "-0x0p0", "-0*2^5")],
        *[(tiny, 0x0001) for tiny in ("2^-24", "2^(-24)", "2^{−24}", "0x1p-24", "0x1")],
        ("5.9604644775390625e-8", 0x0001),
        ("5.960464477539063e-08", 0x0001),
        ("5.960464477539062500e-08", 0x0001),
        ("15360", 0x7380),
        ("0x1.ep13", 0x7380),
        ("-2^-1", 0xB800),
        ("1+2^-10", 0x3C01),
        ("2^1-2^-10", 0x3FFF),
        ("65504", 0x7BFF),
        *[(infinity, 0x7C00) for infinity in ("inf", "INF", "+Infinity", "∞")],
        ("-Inf", 0xFC00),
        ("NaN", 0x7E00),
        ("-nan", 0xFE00),
        ("nan(0x7fff)", 0x7FFF),
    ],
)
def test_every_way_to_write_an_f16(text, bits):
    assert is_number(text)
    assert parse_number(text, F16) == bits


@pytest.mark.parametrize(
    "text", ["", ".", "-", "1e", "e5", "1..2", "1_0", "١", "0x", "-0x3c00", "3c00", "2024-01", "2^"]
)
def test_what_is_not_a_number(text):
    assert not is_number(text)
    with pytest.raises(InputError, match="is not a number"):
        parse_number(text, F16, round=True)


@pytest.mark.parametrize(
    ("text", "format", "rounded"),
    [
        ("0.1", F16, 0x2E66),
        ("5.96e-08", F16, 0x0001),
        ("1.0000000000000000000001", F16, 0x3C00),
        ("1.00048828125", F16, 0x3C00),  # a tie
        ("1.00048828125000000000001", F16, 0x3C01),  # that tie, if it went through a double
        ("1.00146484374999999999999", F16, 0x3C01),
        ("65520", F16, 0x7C00),
        ("1e999999999", F16, 0x7C00),
        ("-2^99999999999", F16, 0xFC00),
        ("-1e-999999999", F16, 0x8000),
        ("0x1p-99999999999", F64, 0),
        ("1e-400", F64, 0),
        ("9007199254740993", F64, double_bits(2.0**53)),
        ("16777217", F32, 0x4B800000),
        ("1+2^-23", TF32, 0x3F800000),
        ("257", BF16, 0x4380),
        ("inf", E4M3, 0x7F),
        ("-1e-9", E4M3FNUZ, 0x00),
        ("-100", E2M1, 0xF),
        ("0", UE8M0, 0x00),
    ],
)
def test_an_inexact_value_is_an_error_unless_rounding_is_asked_for(text, format, rounded):
    with pytest.raises(InputError, match=f"not exactly representable in {format}.*--round"):
        parse_number(text, format)
    assert parse_number(text, format, round=True) == rounded


@pytest.mark.parametrize(
    ("text", "format", "message"),
    [
        ("0x3f800000", F16, "not a 16-bit f16 pattern"),
        ("0x10", E2M1, "not a 4-bit e2m1 pattern"),
        ("nan(0x3c00)", F16, "not a NaN"),
        ("nan", E2M1, "has no e2m1 code"),
        ("-1", UE4M3, "has no ue4m3 code"),
        ("2^99999-2^99998", F16, "exponents in a sum"),
        ("1" * 5000, F16, "limit of 2000 characters"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_what_rounding_does_not_mend(text, format, message):
    with pytest.raises(InputError, match=message):
        parse_number(text, format, round=True)


@pytest.mark.parametrize("format", [*NARROW, F16, BF16], ids=str)
def test_every_code_prints_as_ml_dtypes_reads_it_and_reads_back(format):
    codes = np.arange(1 << format.width, dtype=f"u{format.storage_bits // 8}")
    codes = codes[:: 1 if format in NARROW else 7]
    with np.errstate(invalid="ignore"):
        values = codes.view(dtype_of(format)).astype(np.float64).tolist()
    for code, value in zip(codes.tolist(), values, strict=True):
        text = show_number(code, format)
        assert parse_number(text, format) == code
        if math.isfinite(value) and (format.signed or code <= format.all_ones):
            assert text == repr(value).removesuffix(".0")


@pytest.mark.parametrize("format", [format for format in NARROW if format.subnormals], ids=str)
def test_rounding_agrees_with_ml_dtypes_at_and_around_every_tie(format):
    dtype = dtype_of(format)
    values = np.arange(format.largest + 1, dtype=np.uint8).view(dtype).astype(np.float32)
    ties = (values[1:] + values[:-1]) / 2
    probes = np.concatenate([ties, ties * np.float32(1.001), ties * np.float32(0.999)])
    parsed = [parse_number(str(Decimal(x)), format, round=True) for x in probes.tolist()]
    assert parsed == probes.astype(dtype).view(np.uint8).tolist()


@given(st.sampled_from([F32, TF32, F64]), st.integers(0, 2**64 - 1), st.integers(0, 63))
def test_wide_words_read_back(format, word, shift):
    bits = word >> shift & (1 << format.width) - 1
    assert parse_number(show_number(bits, format), format) == bits


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_double_is_exact_however_a_program_prints_it(value):
    for text in (repr(value), f"{value:.17g}", f"{value:.18e}", value.hex(), str(Decimal(value))):
        assert parse_number(text, F64) == double_bits(value)


@given(st.integers(0, 10**30), st.integers(-360, 320))
def test_decimals_round_to_f64_as_python_rounds_them(digits, exponent):
    text = f"{digits}e{exponent}"
    assert parse_number(text, F64, round=True) == double_bits(float(text))


def test_exact_values_print_in_full_or_are_marked():
    assert show_value(Fraction(-7, 8)) == "-0.875"
    assert show_value(Fraction(8388600)) == "8388600"
    assert show_value(1 + Fraction(1, 2**60), digits=5) == "≈1"
    value = Fraction(2) ** 2046 + Fraction(2) ** -2148
    assert Fraction(Decimal(show_value(value))) == value


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.0, "0"),
        (2.25, "2.25"),
        (2.0**900, "2^900"),
        (-3 * 2.0**-26, "-3*2^-26"),
        (1 + 2.0**-23, "1+2^-23"),
        (1 - 2.0**-50, "1-2^-50"),
        (1 + 2.0**-9 + 2.0**-20, "1+2^-9+2^-20"),
        (16777213 * 2.0**-25, "0.5-3*2^-25"),
        (-41943037 * 2.0**-25, "-1.25+3*2^-25"),
        (1365 * 2.0**-12, "0.333251953125"),
        (13421773 * 2.0**-27, "0.10000000149011612"),
        (Fraction(0.1) ** 2, "≈0.010000000000000001"),
    ],
)
def test_short_values_are_as_a_person_writes_them(value, text):
    assert short_value(Fraction(value)) == text


@pytest.mark.parametrize("name", ["f64", "f32", "tf32", "bf16", "f16", "e4m3fnuz", "ue8m0", "s32"])
def test_short_numbers_read_back_to_the_same_bits(name):
    format, random = format_named(name), Random(0)
    for _ in range(100):
        dense = random.getrandbits(format.width)
        round_one = dense >> format.fraction_bits // 2 + 3 << format.fraction_bits // 2 + 3
        near = (dense & ~((1 << format.fraction_bits) - 1)) + random.randint(-9, 9)
        for bits in (dense, round_one, near % (1 << format.width), format.sign_bit):
            text = short_number(bits, format)
            assert parse_number(text, format) == bits, text
            assert not re.search(r"\d{3}\*", text)
