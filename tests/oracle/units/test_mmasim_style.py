"""The classes that are named and called as in mmasim, on NumPy arrays."""

import ml_dtypes
import numpy as np
import pytest

import mmaspec
from mmaspec import InputError, InputTypeError
from mmaspec.amd import MFMA
from mmaspec.nv_ptx import MMA, WGMMA, MMABlockScale, TCGen05MMABlockScale
from mmaspec.units.mmasim_style import Backend

AMPERE = "Ampere", "m16n8k16.f32.f16.f16.f32"
NVFP4 = "RTX Blackwell", "m16n8k64.kind::mxf4nvf4.block16.f32.e2m1.e2m1.f32.ue4m3"


def small_integers(*shape):
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(float)


@pytest.mark.parametrize(
    "op",
    [
        MMA(*AMPERE),
        MMA("V100", "m8n8k4.f32.f16.f16.f16"),
        MMA("H100", "m16n8k32.f32.e4m3.e4m3.f32"),
        WGMMA("Hopper", "m64n8k16.f32.bf16.bf16"),
        MFMA("CDNA3", "f32_16x16x32_fp8_bf8"),
    ],
    ids=repr,
)
@pytest.mark.parametrize("length", [0, 1, 32, 45])
def test_exact_sums_come_out_exact_in_any_shape(op, length):
    A, B, C = small_integers(2, 3, length), small_integers(length, 5), small_integers(3, 5)
    np.testing.assert_array_equal(op(A, B, C), A @ B + C)
    np.testing.assert_array_equal(op.dpa(A, B[:, 0], C[:, 0]), A @ B[:, 0] + C[:, 0])


def test_a_short_last_step_keeps_a_negative_zero():
    assert np.signbit(MMA("Ampere", "m8n8k4.f64.f64.f64.f64").dpa([-0.0], [1.0], -0.0))


def test_fp4_comes_two_to_a_byte_with_the_low_half_first():
    op, scale = MMABlockScale(*NVFP4), np.array([[2.0]])
    A, B = np.array([[0x42]], np.uint8), np.array([[0x67]], np.uint8)  # (1, 2) and (6, 4)
    assert (op.packing, op.block_size) == (2, 16)
    assert op(A, B, [[1.0]], scale, scale) == 57
    values = np.array([[1, 2]], ml_dtypes.float4_e2m1fn)
    assert op(values, B, [[1.0]], alpha=scale, beta=scale) == 57


def test_one_fp4_lies_in_bits_five_to_two_and_scales_chain():
    op = TCGen05MMABlockScale("B200", "m128n8k32.kind::mxf8f6f4.block32.f32.e4m3.e2m1.ue8m0")
    threes = np.full(64, 0b0101 << 2, np.uint8)
    assert op.packing == 1
    assert op.dpa(np.ones(64), threes, 0, [1.0, 4.0], [1.0, 0.5]) == 96 + 192


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([(16, 16), (17, 8), (16, 8)], r"B must have shape \(\.\.\., 16, 8\)"),
        ([(1, 16), (16, 8), (16, 8)], r"C must have shape \(\.\.\., 1, 8\)"),
        ([(16, 16), (16, 8), (8,)], "C must have shape"),
        ([(16,), (16, 8), (16, 8)], "must be matrices"),
    ],
)
def test_inconsistent_shapes_are_refused(shapes, message):
    with pytest.raises(InputError, match=message):
        MMA(*AMPERE)(*map(np.ones, shapes))


def test_scales_must_fit_the_instruction():
    a = np.ones(64)
    with pytest.raises(InputError, match="takes no scales"):
        MMA(*AMPERE).dpa(a, a, 0, [1.0], [1.0])
    with pytest.raises(InputError, match="needs scale"):
        MMABlockScale(*NVFP4).dpa(a, a, 0)
    with pytest.raises(InputError, match=r"beta must have shape \(\.\.\., 4\)"):
        MMABlockScale(*NVFP4).dpa(a, a, 0, np.ones(4), np.ones(2))


def test_wrong_names_are_refused():
    with pytest.raises(InputError, match="use a BlockScale class"):
        MMA(*NVFP4)
    with pytest.raises(InputError, match="use a class without BlockScale"):
        MMABlockScale(*AMPERE)
    with pytest.raises(InputError, match="It exists on CDNA3"):
        MFMA("CDNA2", "f32_16x16x8_xf32")
    with pytest.raises(InputTypeError, match="suffix"):
        MMA("Ampere", None)


def test_a_custom_unit_stands_for_an_architecture():
    unit = mmaspec.custom_unit(name="coarse", a_format="f16", block_size=2, fraction_bits=1)
    assert MMA(unit, "coarse").dpa([1.0, 0.75], [1.0, 1.0], 0) == 1.5


def test_another_backend_gets_unpacked_and_padded_bits():
    def dot(op, a, b, c, scale_a, scale_b):
        assert (a.shape, a[0, :2].tolist(), scale_a.shape) == ((1, 64), [2, 4], (1, 4))
        return np.array([0x42280000], np.uint32)

    op, packed = MMABlockScale(*NVFP4), np.array([0x42], np.uint8)
    assert op.running_on(Backend(dot, dot)).dpa(packed, packed, 0, [1.0], [1.0]) == 42
    assert op.dpa(packed, packed, 0, [1.0], [1.0]) == 5
