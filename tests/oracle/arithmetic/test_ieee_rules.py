"""The rules that are made of IEEE 754 operations, against the host's own."""

import ctypes
import ctypes.util
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fraction_model
import mmaspec
from bit_rows import by_arrays, by_reference, mixed_sample
from mmaspec.values.arrays import from_bits

CHAINS = {
    64: mmaspec.instruction("Ampere", "mma.m8n8k4.f64.f64.f64.f64"),
    32: mmaspec.instruction("CDNA3", "v_mfma_f32_16x16x4_f32"),
}

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def c_library_fma(width):
    library = ctypes.CDLL(ctypes.util.find_library("m") or "ucrtbase")
    fma, number = (library.fma, ctypes.c_double) if width == 64 else (library.fmaf, ctypes.c_float)
    fma.argtypes, fma.restype = [number] * 3, number
    return fma


def values_of(op, operands):
    formats = op.a_format, op.b_format, op.c_format
    return [from_bits(bits, format) for bits, format in zip(operands, formats, strict=True)]


def assert_both_paths_give(op, operands, values):
    expected = values.view(f"u{values.itemsize}")
    assert op.agrees(by_arrays(op, *operands), expected).all()
    assert op.agrees(by_reference(op, *operands), expected).all()


@pytest.mark.parametrize("width", CHAINS)
def test_the_fma_chain_is_the_c_librarys(width):
    op, fma = CHAINS[width], np.frompyfunc(c_library_fma(width), 3, 1)
    operands = mixed_sample(op, 4000)
    a, b, total = values_of(op, operands)
    for k in range(op.k):
        total = fma(a[:, k], b[:, k], total)
    assert_both_paths_give(op, operands, total.astype(a.dtype))


@pytest.mark.parametrize("width", CHAINS)
@settings(max_examples=300)
@given(data=st.data())
def test_one_fma_is_the_exact_result_rounded_once(width, data):
    numbers = st.floats(width=width, allow_nan=False, allow_infinity=False)
    dtype, op = np.dtype(f"f{width // 8}").type, CHAINS[width]
    a, b = dtype(data.draw(numbers)), dtype(data.draw(numbers))
    c = dtype(data.draw(numbers | st.just(np.nan_to_num(-a * b))))
    x, y, z = np.array([a, b, c]).view(f"u{width // 8}").tolist()
    exact = Fraction(float(a)) * Fraction(float(b)) + Fraction(float(c))
    result = fraction_model.value(op.reference([x], [y], z), op.d_format)
    assert result == fraction_model.rounded(exact, op.d_format)


@pytest.mark.parametrize("types", ["f32.f16.f16.f32", "f32.f16.f16.f16", "f16.f16.f16.f16"])
def test_m8n8k4_from_ampere_on_is_scalar_f32_code(types):
    """A product of two f16 is exact in f32, so a multiplication and an addition are an FMA."""
    op = mmaspec.instruction("Ampere", f"mma.m8n8k4.{types}")
    operands = mixed_sample(op, 2000)
    a, b, c = (values.astype(np.float32) for values in values_of(op, operands))
    p0, p1, p2, p3 = (a * b).T
    if op.d_format.name == "f32":
        expected = c + (np.float32(0) + p0 + p1 + p2 + p3)
    else:
        expected = ((c + (p1 + p0)) + (p3 + p2)).astype(np.float16)
    assert_both_paths_give(op, operands, expected)


@pytest.mark.parametrize("k", [16, 32])
@pytest.mark.parametrize("accumulator", ["f32", "f16"])
def test_hoppers_fp8_mma_sync_is_two_f16_instructions_and_an_addition(k, accumulator):
    op = mmaspec.instruction("Hopper", f"mma.m16n8k{k}.{accumulator}.e4m3.e5m2.{accumulator}")
    half = mmaspec.instruction("Hopper", f"mma.m16n8k{k // 2}.{accumulator}.f16.f16.{accumulator}")
    operands = mixed_sample(op, 400)
    a, b, c = values_of(op, operands)
    a, b = (values.astype(np.float32).astype(np.float16) for values in (a, b))
    first = np.arange(k) % 4 < 2
    partial = half.dot(a[:, first], b[:, first], 0)
    assert_both_paths_give(op, operands, c + half.dot(a[:, ~first], b[:, ~first], partial))
