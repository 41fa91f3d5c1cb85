"""The quantisers, against gfloat's MX formats and against NVFP4 in exact fractions."""

import tracemalloc
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import mmaspec
from mmaspec.matmul.quantisation import nvfp4_tensor_scale

gfloat = pytest.importorskip("gfloat")
gfloat_formats = pytest.importorskip("gfloat.formats")

MX = {
    "mxfp8": "mxfp8_e4m3",
    "mxfp8_e5m2": "mxfp8_e5m2",
    "mxfp6": "mxfp6_e2m3",
    "mxfp6_e3m2": "mxfp6_e3m2",
    "mxfp4": "mxfp4_e2m1",
}


def block_format(type):
    return getattr(gfloat_formats, f"format_info_{MX[type]}")


def awkward_blocks():
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(12, 32))
    wide = rng.normal(size=(12, 32)) * 2.0 ** rng.integers(-20, 20, (12, 32))
    ties = rng.integers(-64, 65, (12, 32)) / 16
    beyond_the_scales = normal[:4] * 2.0 ** np.array([[-150], [-126], [130], [200]])
    saturating = np.linspace(-1.999, 1.999, 32)
    infinite = np.where(np.arange(32) == 3, -np.inf, normal[0])
    zeros = [np.zeros(32), -np.zeros(32)]
    return np.vstack([normal, wide, ties, beyond_the_scales, saturating, infinite, *zeros])


@pytest.mark.parametrize("type", MX)
def test_mx_codes_and_values_equal_gfloats(type):
    format, blocks = block_format(type), awkward_blocks()
    elements, scales = mmaspec.quantise(blocks, type)
    values = mmaspec.dequantise(elements, scales, type)
    for row, block in enumerate(blocks):
        scale = gfloat.compute_scale_amax(format.etype.emax, block)
        codes = list(gfloat.encode_block(format, scale, block / scale))
        assert [*scales[row].view(np.uint8), *elements[row].view(np.uint8)] == codes
        assert values[row].tolist() == list(gfloat.decode_block(format, codes))


@pytest.mark.parametrize("type", MX)
def test_a_nan_makes_its_own_block_nan_and_no_other(type):
    format, values = block_format(type), np.ones(64)
    values[5] = np.nan
    elements, scales = mmaspec.quantise(values, type)
    theirs = gfloat.compute_scale_amax(format.etype.emax, values[:32])
    assert scales.view(np.uint8)[0] == gfloat.encode_float(format.stype, theirs) == 0xFF
    back = mmaspec.dequantise(elements, scales, type)
    np.testing.assert_array_equal(back, [np.nan] * 32 + [1] * 32)
    if format.etype.num_nans:  # gfloat refuses a NaN for elements that have none
        expected = gfloat.quantize_block(format, values[:32], gfloat.compute_scale_amax)
        np.testing.assert_array_equal(back[:32], expected)


def test_a_value_just_below_a_power_of_two_keeps_the_lower_scale():
    _, scales = mmaspec.quantise([np.nextafter(2.0**40, 0)], "mxfp4")
    assert float(scales[0]) == 2.0**37


@pytest.mark.parametrize("type", MX)
def test_rounded_up_scales_are_the_least_that_let_nothing_saturate(type):
    format = block_format(type)
    blocks = awkward_blocks()[np.r_[:38, 40, 42]].astype(ml_dtypes.bfloat16).astype(float)
    blocks[0, 0] = 1024 * format.etype.max
    elements, scales = mmaspec.quantise(blocks, type, round_scales_up=True)
    for row, block in enumerate(blocks):
        powers = (2.0**exponent for exponent in range(-127, 128))
        scale = next(x for x in powers if x * format.etype.max >= np.abs(block).max())
        codes = list(gfloat.encode_block(format, scale, block / scale))
        assert [*scales[row].view(np.uint8), *elements[row].view(np.uint8)] == codes


@pytest.mark.parametrize("type", MX)
def test_rounded_up_scales_are_those_of_transformer_engines_product_in_f32(type):
    largest = np.float32(block_format(type).etype.max)
    peaks = (largest.view(np.int32) + np.arange(-2, 3, dtype=np.int32)).view(np.float32)
    expected = 127 + (peaks * (1 / largest) > 1)
    values = np.array([*peaks, np.inf, np.nan])[:, None]
    scales = mmaspec.quantise(values, type, round_scales_up=True)[1]
    assert scales.view(np.uint8).ravel().tolist() == [*expected, 0xFE, 0xFF]


@pytest.mark.parametrize("type", ["mxfp8", "nvfp4"])
def test_swizzled_scales_lie_where_cublas_documents_them(type):
    rng = np.random.default_rng(2)
    values = rng.normal(size=(2, 130, 140)) * 2.0 ** rng.integers(-6, 6, (2, 130, 140))
    elements, plain = mmaspec.quantise(values, type)
    row, column = np.indices(plain.shape[1:])
    across = -(-plain.shape[2] // 4)
    places = (row // 128 * across + column // 4) * 512 + row % 32 * 16 + row % 128 // 32 * 4
    expected = np.zeros((2, 2 * across * 512), np.uint8)
    expected[:, places + column % 4] = plain.view(np.uint8)
    for axis in (-1, -2):
        options = {"axis": axis, "swizzle": True}
        codes, scales = mmaspec.quantise(values.swapaxes(axis, -1), type, **options)
        np.testing.assert_array_equal(scales.view(np.uint8), expected)
        back = mmaspec.dequantise(codes, scales, type, **options).swapaxes(axis, -1)
        np.testing.assert_array_equal(back, mmaspec.dequantise(elements, plain, type))
    with pytest.raises(mmaspec.InputError, match=r"2 × 130 × \d block scales are padded"):
        mmaspec.dequantise(elements, plain, type, swizzle=True)


def nearest(value, dtype, codes):
    table = [Fraction(float(x)) for x in np.arange(codes, dtype=np.uint8).view(dtype)]
    return table[min(range(codes), key=lambda code: (abs(table[code] - value), code % 2))]


@pytest.mark.parametrize("two_level", [False, True])
def test_nvfp4_follows_nvidias_formulas(two_level):
    values = awkward_blocks()[[0, 1, 12, 13, 24, 25, 26, 40, 42]].reshape(-1, 16)
    tensor_scale = nvfp4_tensor_scale(values) if two_level else None
    if two_level:
        assert tensor_scale == np.float32(np.abs(values).max() / (448 * 6))
    outer = Fraction(tensor_scale or 1)
    quantised = mmaspec.quantise(values, "nvfp4", tensor_scale=tensor_scale)
    back = mmaspec.dequantise(*quantised, "nvfp4", tensor_scale=tensor_scale)
    for block, got in zip(values, back, strict=True):
        magnitudes = [Fraction(abs(x)) for x in block]
        scale = nearest(max(magnitudes) / 6 / outer, ml_dtypes.float8_e4m3fn, 127) * outer
        wanted = [scale and nearest(x / scale, ml_dtypes.float4_e2m1fn, 8) for x in magnitudes]
        assert got.tolist() == np.copysign([float(x * scale) for x in wanted], block).tolist()


def test_nvfp4_special_values():
    values = np.ones((2, 16))
    values[:, 0] = np.nan, np.inf
    back = mmaspec.dequantise(*mmaspec.quantise(values, "nvfp4"), "nvfp4")
    np.testing.assert_array_equal(back, [[np.nan] * 16, [448 * 6] + [0] * 15])
    assert nvfp4_tensor_scale(np.zeros(4)) == nvfp4_tensor_scale([]) == 1


@pytest.mark.parametrize("type", [*MX, "nvfp4"])
def test_gemm_takes_what_quantise_gives(type):
    rng = np.random.default_rng(1)
    A, scale_a = mmaspec.quantise(rng.normal(size=(3, 70)), type)
    B, scale_b = mmaspec.quantise(rng.normal(size=(70, 2)), type, axis=0)
    D = mmaspec.gemm(A, B, arch="B200", scale_a=scale_a, scale_b=scale_b)
    exact = mmaspec.dequantise(A, scale_a, type) @ mmaspec.dequantise(B, scale_b, type, axis=0)
    np.testing.assert_allclose(D, exact, atol=1e-4)


def test_empty_arrays_keep_their_shape():
    elements, scales = mmaspec.quantise(np.zeros((3, 0)), "mxfp8")
    assert elements.shape == scales.shape == mmaspec.dequantise(elements, scales, "mxfp8").shape


@pytest.mark.parametrize(
    ("type", "scale_dtype"), [("mxfp4", "float8_e8m0fnu"), ("nvfp4", "float8_e4m3fn")]
)
def test_torch_tensors_and_packed_fp4(type, scale_dtype):
    torch = pytest.importorskip("torch")
    values = torch.randn(4, 64, generator=torch.Generator().manual_seed(0)).bfloat16()
    codes, scales = mmaspec.quantise(values, type)
    assert scales.dtype == getattr(torch, scale_dtype)
    expected = mmaspec.dequantise(*mmaspec.quantise(values.double().numpy(), type), type)
    packed = (codes[:, ::2] | codes[:, 1::2] << 4).view(torch.float4_e2m1fn_x2)
    assert mmaspec.dequantise(packed, scales, type).tolist() == expected.tolist()
    assert mmaspec.dequantise(packed.T, scales.T, type, axis=0).T.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([1.0], "mxfp5"), {}, "Nearest"),
        ((1.0, "mxfp8"), {}, "no axis"),
        (([1.0], "mxfp8"), {"axis": 1}, "no axis"),
        (([1.0], "mxfp8"), {"tensor_scale": 2.0}, "only nvfp4"),
        (([1.0], "nvfp4"), {"tensor_scale": True}, "is a number"),
        (([1.0], "nvfp4"), {"tensor_scale": -1.0}, "positive"),
        (([1.0], "nvfp4"), {"tensor_scale": np.inf}, "positive"),
        ((np.ones(2, np.uint8), "mxfp8"), {}, "bit patterns"),
        (([1.0], "nvfp4"), {"round_scales_up": True}, "only for the MX types"),
        (([1.0], "mxfp8"), {"swizzle": True}, "only matrices"),
        (([[[1.0]]], "mxfp8"), {"swizzle": True, "axis": 0}, "last two"),
        (([1j], "mxfp8"), {}, "real numbers"),
    ],
)
def test_bad_input_is_explained(arguments, options, message):
    with pytest.raises(mmaspec.MmaspecError, match=message):
        mmaspec.quantise(*arguments, **options)


def test_scales_of_the_wrong_shape_are_refused():
    elements, scales = mmaspec.quantise(np.ones((2, 64)), "mxfp8")
    with pytest.raises(mmaspec.InputError, match=r"shape \(1, 64\)"):
        mmaspec.dequantise(elements, scales, "mxfp8", axis=0)


@pytest.mark.parametrize(("type", "axis", "order"), [("mxfp8", -1, "C"), ("nvfp4", -2, "F")])
def test_a_large_array_takes_little_memory_and_is_quantised_as_its_parts_are(type, axis, order):
    values = np.random.default_rng(0).standard_normal((3, 500, 700), np.float32).copy(order)
    tracemalloc.start()
    scale = mmaspec.nvfp4_tensor_scale(values) if type == "nvfp4" else None
    elements, scales = mmaspec.quantise(values, type, axis=axis, tensor_scale=scale)
    back = mmaspec.dequantise(elements, scales, type, axis=axis, tensor_scale=scale)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak <= 12 * values.size
    for at in (0, 0), (1, 251), (2, -1):
        line = np.s_[at[0], at[1], :] if axis == -1 else np.s_[at[0], :, at[1]]
        alone = mmaspec.quantise(values[line], type, tensor_scale=scale)
        assert [x.tobytes() for x in alone] == [x[line].tobytes() for x in (elements, scales)]
        assert (back[line] == mmaspec.dequantise(*alone, type, tensor_scale=scale)).all()
