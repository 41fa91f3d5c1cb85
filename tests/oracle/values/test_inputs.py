"""The rules for input: what is given is taken exactly, or refused with a clear error."""

from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import mmaspec
from mmaspec import InputError, InputTypeError, MmaspecError

BF16 = mmaspec.instruction("A100", "mma.m16n8k16.f32.bf16.bf16.f32")
F16 = mmaspec.instruction("A100", "mma.m16n8k16.f16.f16.f16.f16")
TF32 = mmaspec.instruction("A100", "mma.m16n8k4.f32.tf32.tf32.f32")
FP6 = mmaspec.instruction("RTX 5090", "mma.m16n8k32.kind::f8f6f4.f32.e3m2.e2m1.f32")
NVFP4 = mmaspec.default_instruction("RTX 5090", "nvfp4")
ONES = np.ones(16)


def tiles(op, *batch):
    """Small whole numbers, whose products and sums every instruction gets exactly."""
    random = np.random.default_rng(0)
    shapes = (op.m, op.k), (op.k, op.n), (op.m, op.n)
    return [random.integers(-3, 4, batch + shape).astype(float) for shape in shapes]


LAYOUTS = {
    "plain": lambda x: x,
    "column-major": np.asfortranarray,
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "strided": lambda x: np.repeat(x, 3, axis=1)[:, ::3],
    "other byte order": lambda x: x.byteswap().view(x.dtype.newbyteorder()),
    "unaligned": lambda x: np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("form", ["own dtype", "bit patterns", "other floats"])
def test_any_layout_is_taken_as_it_is_and_left_unchanged(layout, form):
    A, B, C = tiles(BF16)
    operands = [A.astype(ml_dtypes.bfloat16), B.astype(ml_dtypes.bfloat16), C.astype(np.float32)]
    if form == "bit patterns":
        operands = [x.view(f"u{x.itemsize}") for x in operands]
    elif form == "other floats":
        operands = [A.astype(np.float16), B.astype(np.longdouble), C]
    operands = [layout(x) for x in operands]
    before = [x.copy() for x in operands]
    D = BF16(*operands)
    np.testing.assert_array_equal(D, (A @ B + C).astype(np.float32), strict=True)
    for operand, copy in zip(operands, before, strict=True):
        assert (operand == copy).all()
        assert not np.shares_memory(D, operand)


def test_results_have_ds_dtype_whatever_came_in():
    one = np.full(16, 0x3C00, np.uint16)
    np.testing.assert_array_equal(F16.dot(one, one, np.uint16(0)), np.float16(16), strict=True)
    assert F16.dot(ONES, ONES, 0.0).dtype == np.float16


def test_batches_broadcast_and_may_be_empty():
    A, B, C = tiles(BF16, 2, 3)
    np.testing.assert_array_equal(BF16(A, B[0], C[0, 0]), A @ B[0] + C[0, 0])
    np.testing.assert_array_equal(BF16.dot(A, ONES, 1.0), A.sum(-1) + 1)
    assert BF16(A[:0], B[0], C[0]).shape == (0, 3, 16, 8)
    with pytest.raises(InputError, match=r"don't broadcast: A has \(2, 3\), B has \(2,\)"):
        BF16(A, B[:, 0], C)


def test_narrow_codes_go_in_the_low_bits():
    three, six = np.full(32, 0b010010, np.uint8), np.full(32, 0b0111, np.uint8)
    assert FP6.dot(three, six, 0) == 32 * 3 * 6
    assert FP6.dot(three.view(ml_dtypes.float6_e3m2fn), six.view(ml_dtypes.float4_e2m1fn), 0) == 576
    with pytest.raises(InputError, match=r"b\[0\] = 0x1c is not a e2m1 bit pattern.*low 4 bits"):
        FP6.dot(three, six << 2, 0)


@pytest.mark.parametrize("dtype", [np.int16, np.int64, np.uint8, np.uint32, bool, object])
def test_other_integers_are_refused_with_both_ways_to_say_it_but_zeros_pass(dtype):
    with pytest.raises(InputTypeError, match=r"^a holds .*dtype=float.*dtype=np\.uint16"):
        F16.dot(np.ones(16, dtype), ONES, 0.0)
    assert F16.dot(np.zeros(16, dtype), ONES, 0) == 0


def test_python_ints_are_refused_too():
    with pytest.raises(InputTypeError, match="values or bit patterns"):
        F16.dot([0x3C00] * 16, ONES, 0.0)
    with pytest.raises(InputTypeError, match=r"^c holds"):
        F16.dot(ONES, ONES, 1)


def test_an_inexact_value_is_named_with_its_index_and_the_way_to_round():
    A, B, C = (x.astype(np.float32) for x in tiles(BF16))
    B[3, 5] = 1 + 2**-8
    with pytest.raises(InputError, match=r"B\[3, 5\] = 1.00390625 .* bf16.*round_to\(B, 'bf16'\)"):
        BF16(A, B, C)
    rounded = mmaspec.round_to(B, "bf16")
    B[3, 5] = 1
    np.testing.assert_array_equal(BF16(A, rounded, C), A @ B + C)


@pytest.mark.parametrize(
    "value", [65536.0, 2.0**-25, 5e-324, 0.1, Fraction(1, 3), np.nextafter(np.longdouble(1), 2)]
)
def test_values_outside_the_format_are_refused(value):
    with pytest.raises(InputError, match=r"^c = .* not exactly representable in f16"):
        F16.dot(ONES, ONES, value)


def test_a_long_integer_among_floats_is_not_rounded_on_the_way():
    assert BF16.dot([0.0] * 15 + [2**60], ONES, 0) == 2**60
    with pytest.raises(InputError, match=r"a\[15\] = 1152921504606846977"):
        BF16.dot([0.0] * 15 + [2**60 + 1], ONES, 0)


@pytest.mark.parametrize("value", [np.inf, np.nan])
def test_special_values_are_refused_where_the_format_has_none(value):
    assert not np.isfinite(F16.dot(ONES * value, ONES, 0))
    with pytest.raises(InputError, match="not exactly representable in e3m2"):
        FP6.dot(np.full(32, value), np.ones(32), 0)


def test_f32_goes_into_tf32_as_it_is_but_f64_must_fit():
    almost_two = np.full(4, np.nextafter(np.float32(2), 0))
    assert TF32.dot(almost_two, np.ones(4), 0) == 4 * (2 - 2**-10)
    with pytest.raises(InputError, match="not exactly representable in tf32"):
        TF32.dot(almost_two.astype(np.float64), np.ones(4), 0)


def test_raw_bytes_are_bit_patterns_where_they_are_as_wide(tmp_path):
    np.save(tmp_path / "a.npy", np.full(16, 1.5, ml_dtypes.bfloat16))
    raw = np.load(tmp_path / "a.npy")
    assert BF16.dot(raw, ONES, 0) == 24
    with pytest.raises(InputTypeError, match="raw 2-byte items, but tf32 takes 4"):
        TF32.dot(raw[:4], ONES[:4], 0)


@pytest.mark.parametrize(
    "value",
    [
        None,
        "1.0",
        ONES + 0j,
        [[1.0], [1.0, 2.0]],
        np.ma.masked_equal(ONES, 1),
        np.zeros(16, [("x", ">f4"), ("y", ">i2")]),
        iter(ONES),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_is_no_array_of_numbers_is_refused(value):
    with pytest.raises(MmaspecError, match=r"^a "):
        F16.dot(value, ONES, 0)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([(16, 16), (17, 8), (16, 8)], r"B must have shape \(\.\.\., 16, 8\).* not \(17, 8\)"),
        ([(1, 16), (16, 8), (16, 8)], r"A must have shape \(\.\.\., 16, 16\).* not \(1, 16\)"),
        ([(16,), (16, 8), (16, 8)], "A must have shape"),
        ([(16, 16), (8, 16), (16, 8)], "B must have shape"),
        ([(16, 16), (16, 8), (1, 8)], "C must have shape"),
        ([(16, 16), (16, 8), ()], "C must have shape"),
    ],
)
def test_a_wrong_shape_is_an_error_that_says_what_was_expected(shapes, message):
    with pytest.raises(InputError, match=message):
        BF16(*map(np.ones, shapes))


def test_dot_products_are_exactly_k_long():
    with pytest.raises(InputError, match=r"b must have shape \(\.\.\., 16\)"):
        BF16.dot(ONES, ONES[:1], 0)


def test_scales_apply_to_their_own_rows_columns_and_blocks():
    A, B, C = tiles(NVFP4)
    scale_a, scale_b = 2 ** A[:, :4], 2 ** B[:4]
    expected = (A * scale_a.repeat(16, 1)) @ (B * scale_b.repeat(16, 0)) + C
    np.testing.assert_array_equal(NVFP4(A, B, C, scale_a=scale_a, scale_b=scale_b), expected)


def test_missing_unwanted_miscounted_and_negative_scales_are_errors():
    a, scales = np.ones(64), np.ones(4)
    with pytest.raises(InputError, match="needs scale_a and scale_b: a ue4m3 scale for every 16"):
        NVFP4.dot(a, a, 0, scale_a=scales)
    with pytest.raises(InputError, match="takes no scales"):
        BF16.dot(ONES, ONES, 0, scale_a=scales, scale_b=scales)
    with pytest.raises(InputError, match=r"scale_b must have shape \(\.\.\., 4\)"):
        NVFP4.dot(a, a, 0, scale_a=scales, scale_b=scales[:1])
    with pytest.raises(InputError, match=r"scale_a\[0\] = -1.0 is not exactly representable"):
        NVFP4.dot(a, a, 0, scale_a=-scales, scale_b=scales)


def test_the_reference_pads_and_chains():
    one = 0x3C00
    assert F16.reference([one], [one], one) == 0x4000
    assert F16.reference([one] * 40, [one] * 40, 0) == np.float16(40).view(np.uint16)


@pytest.mark.parametrize(
    ("operands", "message"),
    [
        (([1.0], [1], 0), "a must be given as f16 bit patterns"),
        (([1], [0x10000], 0), r"b\[0\] = 0x10000 is not a 16-bit"),
        (([1], [1], -1), "c = -0x1"),
        (([1], [1, 2], 0), "equally long"),
        (([1] * 5, [1] * 5, 0), "can't be chained"),
    ],
)
def test_the_reference_refuses_what_is_no_bit_pattern(operands, message):
    with pytest.raises(MmaspecError, match=message):
        mmaspec.instruction("V100", "mma.m8n8k4.f32.f16.f16.f16").reference(*operands)


def test_errors_are_mmaspecs_and_pythons():
    assert {MmaspecError, ValueError} <= set(InputError.__mro__)
    assert {MmaspecError, TypeError} <= set(InputTypeError.__mro__)
