"""Users' own properties."""

import math
import operator
import warnings
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import mmaspec
from mmaspec.backends.symbolic import any_operands
from mmaspec.formats import E4M3FNUZ, F16, F32, TF32, UE4M3, UE8M0
from mmaspec_proofs import Float, all_, check_property, not_, select
from mmaspec_proofs.lemmas import Prover
from mmaspec_proofs.properties.hints import prove_by_lemmas
from mmaspec_proofs.properties.stating import Property

VOLTA = mmaspec.default_instruction("V100", "f16")
SMALL = {"a_format": "e3m2", "d_format": "f16", "block_size": 2, "k": 4, "fraction_bits": 11}
TWO_BLOCKS = mmaspec.custom_unit(**SMALL)
UPWARDS = mmaspec.custom_unit(**SMALL, rounding="up")
COARSE = mmaspec.custom_unit(**SMALL | {"fraction_bits": 5})


def test_a_true_property_is_proved():
    outcome = check_property(
        VOLTA,
        lambda dot, a, b, c: dot(a, b, c) >= 0,
        given=lambda a, b, c: all_(x.is_finite & (x >= 0) for x in [*a, *b, c]),
        products=2,
    )
    assert (outcome.verdict, outcome.counterexample) == ("proved", None)


def test_the_solver_finds_a_counterexample_that_no_sampling_would():
    outcome = check_property(VOLTA, lambda dot, a, c: dot(a, [0], c) != 0x12345678, products=1)
    assert outcome.verdict == "refuted" and outcome.counterexample.c == 0x12345678


def test_scales_are_passed_on():
    op = mmaspec.default_instruction("B200", "nvfp4")

    def scales_are_idle(dot, a, b, c, scale_a, scale_b):
        return dot(a, b, c, scale_a, scale_b) == dot(a, b, c, [0x38], scale_b)

    assert check_property(op, scales_are_idle, products=1).verdict == "refuted"


def test_comparisons_are_ieee():
    assert check_property(VOLTA, lambda c: (c <= c) | c.is_nan).verdict == "proved"
    assert check_property(VOLTA, lambda c: c <= c).counterexample.c & 0x7FFFFFFF > 0x7F800000
    assert check_property(VOLTA, lambda c: -c >= c, given=lambda c: c.is_zero).verdict == "proved"


def test_a_time_out_is_unknown():
    def is_near(dot, a, b, c):
        """A thousand times as long doesn't settle this either, so no machine is too fast."""
        terms = [*map(operator.mul, a, b), c]
        return abs(dot(a, b, c) - sum(terms)) * 2**18 <= sum(map(abs, terms))

    outcome = check_property(VOLTA, is_near, given=finite, products=4, timeout=0.001)
    assert outcome.verdict == "unknown"
    assert "timed out" in outcome.note and "products=2" in outcome.note


def exact(a, b, c):
    return sum(x * y for x, y in zip(a, b, strict=True)) + c


def negated(row):
    return [-x for x in row]


def in_pairs(row):
    return [row[1], row[0], row[3], row[2]]


def integers(limit):
    return lambda a, b, c: all_(x.is_integer & (abs(x) <= limit) for x in [*a, *b, c])


def finite(a, b, c):
    return all_(x.is_finite for x in [*a, *b, c])


def non_negative(a, b, c):
    return all_(x.is_finite & (x >= 0.0) for x in [*a, *b, c])


def is_exact(dot, a, b, c):
    return dot(a, b, c) == exact(a, b, c)


def is_odd(dot, a, b, c):
    return dot(negated(a), b, -c).same_value(-dot(a, b, c))


def grows(dot, a, b, c):
    return dot(a, b, c) >= c


def agree(dot, other, a, b, c):
    return dot(a, b, c) == other(a, b, c)


def is_close(units, ulps):
    def claim(dot, a, b, c):
        d, terms = dot(a[:2], b[:2], c), [a[0] * b[0], a[1] * b[1], c]
        bound = units * 2.0**-11 * sum(map(abs, terms)) + ulps * d.ulp
        return not_(d.is_finite) | (abs(d - sum(terms)) <= bound)

    return claim


def normal(a, b, c):
    return all_(not_(x.is_subnormal) for x in [*a, *b, c])


TRUE = {
    "exchange": (lambda dot, a, b, c: dot(a, b, c) == dot(b, a, c), None),
    "reorder": (lambda dot, a, b, c: dot(a, b, c) == dot(in_pairs(b), in_pairs(a), c), None),
    "negate-a": (is_odd, None),
    "negate-b": (lambda dot, a, b, c: is_odd(lambda x, y, z: dot(y, x, z), a[:3], b[:3], c), None),
    "grow": (grows, non_negative),
    "exact": (is_exact, integers(8.0)),
    "exact-in-both": (agree, integers(8.0)),
}
FALSE = {
    "exchange": (lambda dot, a, b, c: dot(a, b, c) == dot(b, a, -c), None, TWO_BLOCKS),
    "reorder": (lambda dot, a, b, c: dot(a, b, c) == dot(a[::-1], b[::-1], c), None, TWO_BLOCKS),
    "negate-bits": (lambda dot, a, b, c: dot(negated(a), b, -c) == -dot(a, b, c), None, TWO_BLOCKS),
    "negate-upwards": (is_odd, None, UPWARDS),
    "grow-strictly": (lambda dot, a, b, c: dot(a, b, c) > c, non_negative, TWO_BLOCKS),
    "grow-coarsely": (grows, non_negative, COARSE),
    "exact-to-28": (is_exact, integers(28.0), TWO_BLOCKS),
    "exact-without-c": (
        lambda dot, a, b, c: dot(a, b, c) == exact(a, b, 0),
        integers(8.0),
        TWO_BLOCKS,
    ),
    "exact-in-both": (agree, integers(28.0), TWO_BLOCKS),
}


@pytest.fixture(scope="module")
def by_lemmas():
    """Whether the lemmas alone prove a claim, with no search for a counterexample before them."""
    prover = Prover()

    def proves(op, claim, given):
        stated = Property(op, UPWARDS, claim, given)
        return prove_by_lemmas(stated, any_operands(op.arithmetic, op.k), prover) is None

    return proves


@pytest.mark.parametrize("name", TRUE)
def test_lemmas_prove_a_true_property_across_blocks(name, by_lemmas):
    assert by_lemmas(TWO_BLOCKS, *TRUE[name])


@pytest.mark.parametrize("name", FALSE)
def test_a_false_variant_is_refuted_and_no_lemma_proves_it(name, by_lemmas):
    claim, given, op = FALSE[name]
    assert not by_lemmas(op, claim, given)
    assert check_property(op, claim, given=given, other=UPWARDS, timeout=20).verdict == "refuted"


def test_a_lemma_that_is_false_of_the_unit_does_not_spoil_the_others(by_lemmas):
    """The second block is padding, so its products have a sign; but this unit truncates c."""
    assert by_lemmas(COARSE, lambda dot, a, b, c: is_odd(dot, a[:2], b[:2], c), None)


def test_lemmas_order_the_results_of_two_cs(by_lemmas):
    op = mmaspec.custom_unit(a_format="e2m1", d_format="e4m2", block_size=2, fraction_bits=3)

    assert by_lemmas(op, lambda dot, a, b, c: dot(a, b, c) <= dot(a, b, abs(c)), finite)
    assert not by_lemmas(op, lambda dot, a, b, c: dot(a, b, c) >= dot(a, b, abs(c)), finite)


def test_no_lemma_is_tried_on_a_property_that_looks_inside_its_symbols(by_lemmas):
    assert not by_lemmas(TWO_BLOCKS, lambda c: c.bits <= c.bits.high, None)


def test_lemmas_prove_an_error_bound_and_no_tighter_one(by_lemmas):
    op = mmaspec.custom_unit(**SMALL | {"k": 2})
    assert by_lemmas(op, is_close(3, 1), normal)
    for claim in (is_close(0, 1), is_close(0.5, 0.5)):
        assert not by_lemmas(op, claim, normal)
        assert check_property(op, claim, given=normal, timeout=20).verdict == "refuted"


def test_an_error_bound_is_proved_and_a_tighter_one_refuted():
    def verdict(ulps):
        def close(dot, a, b):
            d = dot(a, b, 0.0)
            return abs(d - a[0] * b[0]) <= ulps * d.ulp

        op = mmaspec.custom_unit(a_format="e3m2", d_format="e5m2", block_size=1, fraction_bits=8)
        return check_property(op, close).verdict

    assert (verdict(0.5), verdict(0.49)) == ("proved", "refuted")


HALVES = np.array([0, -0.0, 6e-8, -6e-5, 0.1, 1, -1.5, 1000, 65504, np.inf, -np.inf, np.nan], "f2")
COMPARISONS = operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge


def as_float(x):
    return Float(int(x.view(f"u{x.itemsize}")), F16 if x.itemsize == 2 else F32)


@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul])
def test_arithmetic_is_that_of_float64_where_that_is_exact(operation):
    for x, y in product(HALVES, repeat=2):
        ours, theirs = operation(as_float(x), as_float(y)), operation(float(x), float(y))
        assert ours.same_value(theirs) and (-abs(ours) * 3).same_value(-abs(theirs) * 3)
        assert operation(float(x), as_float(y)).same_value(theirs)
        assert (ours.is_nan, ours.is_infinite) == (math.isnan(theirs), math.isinf(theirs))
        assert (ours.is_zero, ours.is_integer) == (theirs == 0, theirs.is_integer())
        for compare in COMPARISONS:
            assert compare(ours, as_float(x)) == compare(theirs, float(x))


def test_floats_and_other_formats_are_compared_by_value():
    for x, y, compare in product(HALVES, [*HALVES.astype("f4"), np.float32(0.1)], COMPARISONS):
        expected = compare(float(x), float(y))
        assert compare(as_float(x), float(y)) == compare(as_float(x), as_float(y)) == expected
    assert Float(0, E4M3FNUZ) >= -0.0 and Float(0x7F, E4M3FNUZ) < math.inf


@pytest.mark.parametrize(
    ("format", "ignored", "codes"),
    [
        (UE4M3, 0x80, {0: 0.0, 0x38: 1.0, 0x7E: 448.0}),
        (TF32, 0x1FFF, {0xBF800000: -1.0, 0x3F800000: 1.0, 0x7F800000: math.inf}),
    ],
)
def test_bits_that_a_format_ignores_change_no_value(format, ignored, codes):
    for (x, left), (y, right) in product(codes.items(), repeat=2):
        x, y = Float(x | ignored, format), Float(y, format)
        assert x.same_value(y) == y.same_value(x) == (x == right) == (left == right)
        assert (x <= y) == (x <= right) == (y >= x) == (left <= right)


def test_a_scale_is_a_number_like_any_other():
    nvfp4, mxfp8 = (mmaspec.default_instruction("B200", type) for type in ("nvfp4", "mxfp8"))
    small = check_property(
        nvfp4, lambda scale_a: scale_a[0].bits < 0x80, given=lambda scale_a: scale_a[0] <= 1.0
    )
    assert small.verdict == "refuted"
    negative = check_property(mxfp8, lambda scale_a: scale_a[0].is_nan | (-scale_a[0] < 0.0))
    assert negative.verdict == "proved"
    assert abs(Float(0x80, UE8M0)) == 2.0
    with pytest.warns(UserWarning, match="0 is the ue8m0 bit pattern of 5.87"):
        assert not Float(0, UE8M0) > 0


def test_select_chooses_between_values():
    for x, y, condition in product(HALVES, HALVES[3:], (False, True)):
        ours, expected = as_float(x), float(x if condition else y)
        for other in (as_float(y), float(y), as_float(np.float32(y)), 0 - -as_float(y)):
            assert select(condition, ours, other).same_value(expected)
            assert select(not condition, other, ours).same_value(expected)

    def relu(dot, a, b, c):
        return dot([select(a[0] > 0.0, a[0], 0.0)], [1.0], 0.0) >= 0.0

    assert check_property(VOLTA, relu, products=1).verdict == "proved"
    signed = check_property(VOLTA, lambda c: (select(c < 0.0, -1.0, 1.0) * c).same_value(abs(c)))
    assert signed.verdict == "proved"
    with pytest.warns(UserWarning, match="bit pattern"):
        check_property(VOLTA, lambda c: c <= select(c.is_zero, 1000, 2000))
    with pytest.warns(UserWarning, match="1 is the f32 bit pattern"):
        check_property(VOLTA, lambda c: select(c.is_zero, 1, c).is_zero)


def test_ulps_and_subnormals():
    for x in HALVES[:8]:
        assert as_float(x).ulp == float(np.spacing(abs(x)))
        assert as_float(x).is_subnormal == (0 < abs(float(x)) < 2**-14)
    assert as_float(HALVES[-2]).ulp.is_nan


def test_an_int_in_an_ordering_is_a_bit_pattern_and_warns():
    def verdict(limit):
        return check_property(
            mmaspec.default_instruction("V100", "f16", accumulator="f16"),
            lambda dot, a: dot(a, a, 0).is_finite,
            given=lambda a: abs(a[0]) <= limit,
            products=1,
        ).verdict

    with pytest.warns(UserWarning, match="1000 is the f16 bit pattern of 5.96") as caught:
        assert verdict(1000) == "proved"
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings(action="error"):
        assert (verdict(1000.0), verdict(0)) == ("refuted", "proved")


@pytest.mark.parametrize(
    ("claim", "options", "message"),
    [
        (lambda c: c.is_nan, {"given": lambda c: c.is_nan & c.is_zero}, "no input meets"),
        (lambda x: True, {}, "arguments are among"),
        (lambda c: None, {}, "must return a condition"),
        (lambda c: c > Fraction(1, 3), {}, "or a float"),
        (lambda c: c == -1, {}, "not a bit pattern of f32: write -1.0"),
        (lambda c: c.is_zero if not c else True, {}, "is not a condition"),
        (lambda c: c.is_nan | c >= 0.0, {}, "parentheses"),
        (lambda c: c >= 0.0 & c.is_finite, {}, "parentheses"),
        (lambda c: c >= 0 & c.is_finite, {}, "parentheses"),
        (lambda c: c + c >= 0 & c.is_finite, {}, "parentheses"),
        (lambda c: c == 0 | c.is_nan, {}, "parentheses"),
        (lambda c: c == 0x3F800000 | c.is_nan, {}, "parentheses"),
        (lambda dot: dot([0.1], [1.0], 0).is_nan, {}, "0.1 is not a value of f16"),
        (lambda dot, a, b, c: dot(a, b, c + c).is_nan, {}, "not an exact expression"),
        (lambda dot, a, b: dot(a, b, a[0]).is_nan, {}, "not a number in f16"),
        (lambda other: True, {}, "pass that unit"),
        (lambda c: c.is_nan, {"other": "H100"}, "expected an instruction"),
        (lambda dot, a, b, c: dot(a, b[:1], c).is_nan, {}, "equally long"),
        (lambda c: c.is_nan, {"products": 0}, "products must be"),
        (lambda c: c.is_nan, {"timeout": 0}, "timeout must be"),
    ],
)
def test_mistakes_are_explained(claim, options, message):
    with pytest.raises(mmaspec.MmaspecError, match=message):
        check_property(VOLTA, claim, **options)


def test_a_python_branch_is_explained():
    with pytest.raises(TypeError, match="can't branch"):
        check_property(VOLTA, lambda c: c.is_nan or c.is_zero)


def test_integers_are_in_twos_complement():
    op = mmaspec.custom_unit("saturating-sum", a_format="s4", block_size=2)

    def holds(a, c):
        return (-a[0] + a[0] == 0.0) & (abs(c) >= -c) & (a[0] >= -8.0) & not_(c.is_subnormal)

    assert check_property(op, holds).verdict == "proved"
    assert check_property(op, lambda a: a[0] > -8.0).counterexample.a[0] == 8
    found = check_property(op, lambda dot, a, b, c: dot(a, b, c) == a[0] * b[0] + c, products=1)
    assert found.counterexample.d in (0x7FFFFFFF, 0x80000000)


def test_a_sparse_instructions_property_is_about_its_stored_values():
    op = mmaspec.default_instruction("A100", "f16", sparse=True)
    found = check_property(op, lambda dot, a, b, c: dot(a, b, c).is_zero | (len(a) != op.k // 2))
    assert found.verdict == "refuted" and found.counterexample.op == op
