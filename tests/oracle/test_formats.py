"""Decoding and rounding, scalar and on arrays, against ml_dtypes, gfloat and exact fractions."""

import math
import struct
from fractions import Fraction

import gfloat
import gfloat.formats
import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fraction_model
import mmaspec
from mmaspec.arithmetic import Rounding
from mmaspec.arithmetic.fixed_point import Fixed
from mmaspec.arithmetic.ieee import ieee_convert
from mmaspec.arithmetic.numbers import decode
from mmaspec.arithmetic.rounding import round_to_format
from mmaspec.formats import F32, F64, FORMATS, TF32, UE4M3, format_named
from mmaspec.values.arrays import to_bits, to_values
from mmaspec.values.recode import bits_dtype, recode

DTYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e4m3fnuz": ml_dtypes.float8_e4m3fnuz,
    "e5m2fnuz": ml_dtypes.float8_e5m2fnuz,
    "e3m2": ml_dtypes.float6_e3m2fn,
    "e2m3": ml_dtypes.float6_e2m3fn,
    "e2m1": ml_dtypes.float4_e2m1fn,
    "e3m4": ml_dtypes.float8_e3m4,
    "ue8m0": ml_dtypes.float8_e8m0fnu,
}
SIGNED = [name for name in DTYPES if name != "ue8m0"]
GFLOAT = {
    "f16": gfloat.formats.format_info_binary16,
    "bf16": gfloat.formats.format_info_bfloat16,
    "e4m3": gfloat.formats.format_info_ocp_e4m3,
    "e5m2": gfloat.formats.format_info_ocp_e5m2,
    "e3m2": gfloat.formats.format_info_ocp_e3m2,
    "e2m3": gfloat.formats.format_info_ocp_e2m3,
    "e2m1": gfloat.formats.format_info_ocp_e2m1,
    "ue8m0": gfloat.formats.format_info_ocp_e8m0,
}
IEEE = [
    format_named(name)
    for name in ["f64", "f32", "tf32", "f16", "bf16", "e5m2", "e2m2", "e5m20", "e11m3", "e3m40"]
]

pytestmark = pytest.mark.filterwarnings("ignore:(invalid value|overflow) encountered in cast")


def every_code(format):
    return np.arange(1 << format.width).astype(bits_dtype(format))


def decoded(bits, format):
    number = decode(int(bits), format)
    assert number.zero == (number.significand == 0 and not number.nan)
    if number.nan or number.infinite:
        magnitude = math.nan if number.nan else math.inf
    else:
        magnitude = math.ldexp(number.significand, number.exponent - number.fraction_bits)
    return -magnitude if number.negative else magnitude


def assert_same_numbers(ours, expected):
    """Equal, with the same zeros, and with NaN where NaN is expected."""
    ours, expected = (np.asarray(values).astype(np.float64) for values in (ours, expected))
    np.testing.assert_array_equal(ours, expected)
    np.testing.assert_array_equal(np.signbit(ours[ours == 0]), np.signbit(expected[ours == 0]))


def around_every_tie(name, dtype):
    """A format's numbers, the midpoints between and beyond them, and the neighbours of both."""
    values = every_code(format_named(name)).view(DTYPES[name]).astype(np.float64)
    values = np.unique(abs(values[np.isfinite(values)]))
    values = np.append(values, 2 * values[-1] - values[-2])
    points = np.concatenate([values, (values[1:] + values[:-1]) / 2]).astype(dtype)
    points = np.concatenate([points, np.nextafter(points, 0), np.nextafter(points, np.inf)])
    return np.concatenate([points, -points])


@pytest.mark.parametrize("name", DTYPES)
def test_every_code_decodes_as_in_ml_dtypes_and_as_a_fraction(name):
    format = format_named(name)
    codes = every_code(format)
    expected = codes.view(DTYPES[name]).astype(np.float64)
    assert_same_numbers([decoded(code, format) for code in codes], expected)
    assert_same_numbers(to_values(codes, format), expected)
    finite = np.isfinite(expected)
    fractions = [fraction_model.term(code, format) for code in codes[finite].tolist()]
    assert [value for value, _ in fractions] == expected[finite].tolist()
    exponents = [decode(code, format).exponent for code in codes[finite].tolist()]
    assert exponents == [exponent for _, exponent in fractions]


@pytest.mark.parametrize("name", GFLOAT)
def test_every_code_decodes_as_in_gfloat(name):
    codes = every_code(FORMATS[name])
    expected = gfloat.decode_ndarray(GFLOAT[name], codes.astype(np.int64))
    assert_same_numbers(to_values(codes, FORMATS[name]), expected)


def test_ue4m3_is_e4m3_without_its_top_bit():
    codes = every_code(UE4M3)
    expected = (codes & 0x7F).view(ml_dtypes.float8_e4m3fn)
    assert_same_numbers([decoded(code, UE4M3) for code in codes], expected)
    assert_same_numbers(to_values(codes, UE4M3), expected)


@given(st.integers(0, 2**64 - 1), st.integers(0, 63))
def test_wide_formats_decode_as_the_host_does(word, shift):
    word = word & 1 << 63 | word >> shift
    top = word >> 32
    for format, bits, layout, kept in [
        (F64, word, "<d", word),
        (F32, top, "<f", top),
        (TF32, top, "<f", top >> 13 << 13),
    ]:
        expected = struct.unpack(layout, kept.to_bytes(format.width // 8, "little"))
        assert_same_numbers([decoded(bits, format)], expected)
        assert_same_numbers(to_values([bits], format), expected)


@pytest.mark.parametrize("name", DTYPES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_value_is_accepted_as_its_own_code(name, dtype):
    codes = every_code(format_named(name))
    values = codes.view(DTYPES[name]).astype(dtype)
    numbers = ~np.isnan(values)
    bits = to_bits(values, format_named(name), "x")
    np.testing.assert_array_equal(bits[numbers], codes[numbers])
    assert np.isnan(bits[~numbers].view(DTYPES[name]).astype(dtype)).all()


@pytest.mark.parametrize("name", SIGNED)
def test_arrays_round_around_every_tie_as_in_ml_dtypes(name):
    values = around_every_tie(name, np.float32)
    expected = values.astype(DTYPES[name])
    assert_same_numbers(mmaspec.round_to(values, name), expected)
    exact = recode(values.view(np.uint32), F32, format_named(name))[1]
    np.testing.assert_array_equal(exact, expected.astype(np.float32) == values)


@pytest.mark.parametrize("name", [name for name in GFLOAT if name in SIGNED])
def test_doubles_round_once_and_saturate_as_in_gfloat(name):
    values = around_every_tie(name, np.float64)
    expected = gfloat.round_ndarray(GFLOAT[name], values, sat=True)
    assert_same_numbers(mmaspec.round_to(values, name, saturate=True), expected)


@pytest.mark.parametrize("source", DTYPES)
def test_every_code_converts_to_every_narrow_format_as_in_ml_dtypes(source):
    values = every_code(format_named(source)).view(DTYPES[source])
    values = values[~np.isnan(values.astype(np.float32))]
    for target in SIGNED:
        expected = values.astype(np.float32).astype(DTYPES[target])
        assert_same_numbers(mmaspec.round_to(values, target), expected)


@pytest.mark.parametrize("name", ["f16", "bf16", "e5m2", "e3m4"])
def test_the_oracle_rounds_around_every_tie_as_in_ml_dtypes(name):
    format, values = format_named(name), around_every_tie(name, np.float32)
    values = values[:: 7 if format.width == 16 else 1]
    numbers = (decode(bits, F32) for bits in values.view(np.uint32).tolist())
    codes = [ieee_convert(number, format, Rounding.NEAREST_EVEN) for number in numbers]
    np.testing.assert_array_equal(codes, values.astype(DTYPES[name]).view(bits_dtype(format)))


@st.composite
def near_a_tie(draw, format, most_bits):
    """count · 2**unit: a few bits more than the format keeps, anywhere in its range or outside."""
    kept = draw(st.integers(0, 2 ** (format.fraction_bits + 2)))
    spare = draw(st.integers(0, max(most_bits - kept.bit_length(), 0)))
    count = (kept << spare) + draw(st.integers(-1, 1))
    lowest = format.min_exponent - format.fraction_bits
    ends = st.sampled_from([lowest, format.min_exponent, format.max_exponent])
    leading = draw(ends | st.integers(lowest, format.max_exponent)) + draw(st.integers(-3, 2))
    return count * draw(st.sampled_from([1, -1])), leading - count.bit_length() + 1


@pytest.mark.parametrize("format", IEEE, ids=str)
@settings(max_examples=150)
@given(data=st.data(), rounding=st.sampled_from(Rounding))
def test_the_oracle_rounds_as_exact_fractions_do(format, data, rounding):
    count, unit = data.draw(near_a_tie(format, 200))
    kept_bits = data.draw(st.just(format.fraction_bits) | st.integers(1, format.fraction_bits))
    bits = round_to_format(Fixed(count, unit + 5, 5), format, rounding, kept_bits)
    expected = fraction_model.rounded(count * Fraction(2) ** unit, format, rounding, kept_bits)
    assert fraction_model.value(bits, format) == expected
    assert bool(bits & format.sign_bit) == (count < 0)


@pytest.mark.parametrize("format", IEEE[1:], ids=str)
@given(data=st.data())
def test_round_to_rounds_as_exact_fractions_do(format, data):
    count, unit = data.draw(near_a_tie(format, data.draw(st.sampled_from([53, 90]))))
    exact = count * Fraction(2) ** min(unit, 1022 - count.bit_length())
    given_as = float(exact) if float(exact) == exact else exact
    assert float(mmaspec.round_to(given_as, format)) == fraction_model.rounded(exact, format)


@pytest.mark.parametrize("source", [format for format in IEEE if format.width > 16], ids=str)
def test_wide_formats_convert_as_exact_fractions_do(source):
    random = np.random.default_rng(0)
    words = random.integers(0, source.largest, 150, np.uint64)
    shifts = random.integers(0, source.fraction_bits + 2, 150, np.uint64)
    moderate = recode(random.standard_normal(150).view(np.uint64), F64, source)[0]
    codes = np.concatenate(
        [words >> shifts << shifts, words >> shifts, moderate >> shifts << shifts]
    )
    codes[::2] |= np.uint64(source.sign_bit)
    values = [fraction_model.value(code, source) for code in codes.tolist()]
    for target in IEEE:
        bits, exact = recode(codes.astype(bits_dtype(source)), source, target)
        expected = [fraction_model.rounded(value, target) for value in values]
        assert [fraction_model.value(code, target) for code in bits.tolist()] == expected
        assert exact.tolist() == [x == y for x, y in zip(values, expected, strict=True)]


@pytest.mark.parametrize(
    "long", [2**60 + 2**36 + 1, np.uint64(2**60 + 2**36 + 1), 2**70 + 2**46 + 1]
)
def test_long_integers_are_rounded_once(long):
    assert Fraction(float(mmaspec.round_to(long, "f32"))) == fraction_model.rounded(int(long), F32)
    assert float(mmaspec.round_to([0.5, -int(long)], "f32")[1]) < -int(long)


def test_round_to_refuses_what_has_no_code():
    with pytest.raises(mmaspec.InputError, match=r"values\[1\] = nan has no e2m1 code"):
        mmaspec.round_to([1.0, math.nan], "e2m1")
    with pytest.raises(mmaspec.InputError, match=r"values\[0\] = -2.0 has no ue8m0 code"):
        mmaspec.round_to([-2.0], "ue8m0")
    with pytest.raises(mmaspec.InputError, match="beyond the range of f64"):
        mmaspec.round_to(10**400, "f16")


def test_scales_round_to_the_nearest_power_of_two():
    rounded = mmaspec.round_to([0.0, 2.0**-127, 1.4, 1.6, 2.0**127, 2.0**128], "ue8m0")
    assert rounded.view(np.uint8).tolist() == [0, 0, 127, 128, 254, 255]
