"""Traces: their errors add up, they mark the right bits, and they part at the right stage."""

import math
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

import mmaspec
from mmaspec.search.sampling import KINDS, sample
from mmaspec.units.catalog import representatives

# The input of Xie et al., arXiv 2511.10909, Table IV. Its exact value is -0.875.
XIE = [-8192, -0.5, -0.25, -0.125], [1024.0, 1, 1, 1], 2.0**23

CUSTOM = [
    mmaspec.custom_unit(1, a_format="e3m4", block_size=3, k=6, fraction_bits=5, rounding="up"),
    mmaspec.custom_unit(1, a_format="f16", c_format="bf16", block_size=2, k=4, fraction_bits=90),
    mmaspec.custom_unit(4, a_format="bf16", d_format="f16", k=3),
    mmaspec.custom_unit(5, a_format="e5m2", d_format="e5m2", block_size=5, rounding="down"),
    mmaspec.custom_unit(6, a_format="e4m3", d_format="f16", block_size=8, k=16),
    mmaspec.custom_unit(
        7,
        a_format="bf16",
        block_size=6,
        lanes=3,
        c_reach=4,
        fraction_bits=9,
        sum_bits=7,
        normalised_bits=5,
    ),
]


def one_of_each_arithmetic():
    def kind(op):
        rule = op.arithmetic
        return rule.name, rule.a_format.storage_bits, rule.c_format, rule.d_format, op.scale_format

    return list({kind(op): op for op in representatives()[::-1] if not op.sparsity}.values())


def sampled(op, count):
    length = op.k * (2 if op.c_format == op.d_format and op.k < 32 else 1)
    for kind in KINDS:
        for a, b, c, *scales in zip(*sample(op, count, kind, length=length), strict=True):
            yield a, b, c, dict(zip(("scale_a", "scale_b"), scales, strict=False))


def on(arch, a, b, c=None, type="f16", **options):
    return mmaspec.explain(mmaspec.default_instruction(arch, type, **options), a, b, c)


def errors(trace):
    return [(stage.block, stage.name, stage.error) for stage in trace.stages if stage.error]


def test_every_rule_is_among_those_traced():
    assert {op.arithmetic.number for op in one_of_each_arithmetic()} == set(range(1, 13))


@pytest.mark.parametrize("op", one_of_each_arithmetic() + CUSTOM, ids=repr)
def test_stage_errors_add_up_to_the_result_minus_the_exact_value(op):
    finite = 0
    for a, b, c, scales in sampled(op, 3):
        trace = mmaspec.explain(mmaspec.Vector.computed(op, a, b, c, **scales))
        assert trace.d == op.reference(a, b, c, **scales)
        if not op.arithmetic.integer:
            last = [stage for stage in trace.stages if stage.result is not None][-1]
            assert last.result >> last.format.width - op.d_format.width == trace.d
        assert f"result  {op.d_format.hex(trace.d)}" in str(trace)
        if isinstance(trace.value, Fraction):
            finite += 1
            assert sum(stage.error for stage in trace.stages) == trace.value - trace.exact
    assert finite >= 3


@pytest.mark.parametrize(
    ("arch", "expected"),
    [
        ("Volta", [(0, "align", 0.875)]),
        ("Ampere", [(0, "align", 0.375)]),
        ("Hopper", [(0, "align", 0.125)]),
        ("CDNA1", []),
        ("CDNA2", [(0, "round", 0.5), (0, "round", 0.375)]),
        ("CDNA3", [(0, "align", 0.375)]),
        ("RDNA4", [(0, "round-down", -0.125)]),
    ],
)
def test_the_published_errors_are_laid_at_the_right_stages(arch, expected):
    assert errors(on(arch, *XIE)) == expected


def test_terms_are_aligned_with_their_dropped_bits_in_brackets():
    unit = mmaspec.custom_unit(a_format="f16", block_size=2, fraction_bits=4, result_bits=2)
    assert str(mmaspec.explain(unit, [1.5, -0.34375], [1.5, 1], 0.375)).splitlines()[5:] == [
        "  align: to exponent 0, keeping 4 bits below it, toward zero; error 0.03125",
        "    p0       +10.0 100",
        "    p1       - 0.0 101[1]",
        "    c        + 0.0 110",
        "  add: exactly",
        "    c+p0+p1  +10.0 101",
        "  round: to f32, toward zero; error -0.3125",
        "    c+p0+p1  +10.0[101]",
        "    →        +10.0",
        "    =        0x40000000 = 2",
        "result  0x40000000 = 2",
        "exact   2.28125",
        "error   -0.28125 (≈-1180000 ulp)",
    ]


def test_terms_far_apart_stay_on_short_lines():
    trace = on("A100", [2.0**1000, -(2.0**-1000)], [1.0, 2.0**-1000], type="f64")
    assert max(map(len, str(trace).splitlines())) < 100
    assert trace.error == Fraction(1, 2**2000)


def test_a_special_value_replaces_the_finite_stages():
    trace = on("H100", [math.inf, -math.inf, 2.0**-20], [1.0, 1.0, 2.0**-20], 1.0)
    assert [stage.name for stage in trace.stages] == ["multiply", "special"]
    assert [term.label for term in trace.stages[-1].terms] == ["p0", "p1"]
    assert (trace.d, trace.error) == (0x7FFFFFFF, 0)


def test_an_overflow_is_an_infinite_error_of_its_stage():
    assert errors(on("H100", [256.0], [256.0], accumulator="f16")) == [(0, "round", math.inf)]
    huge = on("CDNA3", [2.0**100, 2.0**100], [2.0**100, -(2.0**100)], type="bf16")
    assert [term.error for term in huge.stages[1].terms] == [math.inf, -math.inf]
    assert (huge.stages[1].name, huge.exact) == ("overflow", 0)


def test_a_flushed_operand_costs_its_whole_product_in_its_own_block():
    trace = on("CDNA2", [0.0] * 5 + [2.0**-24], [3.0] * 6, 2.0**-130)
    assert errors(trace) == [(0, "flush-inputs", -(2.0**-130)), (1, "flush-inputs", -3 * 2.0**-24)]


def test_unspecified_and_ignored_bits_are_named():
    assert "its sign is unspecified" in str(on("CDNA1", [0.0], [0.0]))
    assert "unspecified" not in str(on("H100", [0.0], [0.0]))
    assert "low 13 bits" in str(on("A100", np.float32([1.0001]), [1.0], type="tf32"))


@pytest.mark.parametrize(
    ("first", "second", "a", "c", "stage", "blocks"),
    [
        ("Ampere", "Hopper", [2.0**-13, 2.0**-13], -1.0, "align", (0, 0)),
        ("Ampere", "Hopper", [2.0**-12, *[0] * 7, 2.0**-12], 1.0, "round", (0, None)),
        ("Hopper", "Ampere", [*[0] * 8, 2.0**-13], -1.0, "align", (0, 1)),
        ("CDNA1", "Hopper", [3 * 2.0**-12], 1.0, "round", (0, 0)),
        ("CDNA1", "CDNA2", [2.0**-20], 0.0, "flush-inputs", (None, 0)),
        ("Volta", "Hopper", [*[0] * 4, 2.0**-12, 3 * 2.0**-12], 1.0, "align", (1, 0)),
    ],
)
def test_two_units_part_at_the_first_stage_that_differs(first, second, a, c, stage, blocks):
    b = [2.0**-12] * len(a)
    parting = on(first, a, b, c).parting(on(second, a, b, c))
    assert (parting.stage, parting.blocks) == (stage, blocks)


def test_units_that_drop_the_same_bits_in_different_blocks_never_part():
    a = [2.0**-14, *[0] * 8, 2.0**-14]
    first, second = on("Ampere", a, a, 1.0), on("Hopper", a, a, 1.0)
    assert (len(errors(first)), len(errors(second))) == (2, 1)
    assert first.parting(second) is None


def test_units_may_part_and_meet_again():
    a = [2.0**-13], [2.0**-12], 1.0
    assert "meet again" in str(on("Ampere", *a).parting(on("Hopper", *a)))


def test_nan_bits_part_units_only_where_both_are_specified():
    hopper, cdna1, cdna3 = (on(arch, [math.nan], [1.0]) for arch in ("H100", "CDNA1", "CDNA3"))
    assert hopper.parting(cdna1) is None
    assert hopper.parting(cdna3).stage == "special"


def test_different_numbers_part_before_any_stage():
    assert on("H100", [1.0], [1.0]).parting(on("H100", [2.0], [1.0])).stage == "inputs"


def test_units_whose_results_differ_always_part_and_agree_on_where():
    ops = [mmaspec.default_instruction(arch, "bf16") for arch in ("A100", "H100", "CDNA2", "CDNA3")]
    differing = 0
    for a, b, c, _ in sampled(ops[1], 4):
        traces = [mmaspec.explain(op, a, b, c) for op in ops]
        for first, second in pairwise(traces):
            if not (first.op.agrees(first.d, second.d) or second.op.agrees(first.d, second.d)):
                differing += 1
                assert first.parting(second).stage == second.parting(first).stage
    assert differing > 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0.1], [1.0]), "not exactly representable"),
        (([0x3C00], [0x3C00]), "values or bit patterns"),
        (([[1.0]], [[1.0]]), "one dot product"),
        (([1.0], [1.0, 2.0]), "equally long"),
        (([1.0], [1.0], [1.0, 2.0]), "one number"),
        (([1.0],), "needs a and b"),
    ],
)
def test_bad_operands_are_refused(arguments, message):
    with pytest.raises(mmaspec.MmaspecError, match=message):
        mmaspec.explain(mmaspec.default_instruction("H100", "f16"), *arguments)
