"""Rule 14: flushing, saturation and rounded terms, against a model in exact fractions."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import fraction_model
import mmaspec
from mmaspec.arithmetic import AlignedSum, Rounding
from mmaspec.conformance.neighbours import neighbours
from mmaspec.conformance.suites import searched_suite
from mmaspec.identifying.probing.black_box import Rows
from mmaspec.search.sampling import sample
from mmaspec.units.describe import describe
from mmaspec.values.arrays import from_bits, to_bits
from mmaspec.workloads.recurrence import has_bound

SMALL = {"a_format": "e4m3", "b_format": "e5m2", "d_format": "f16", "block_size": 3}
SWITCHES = ["flush_operands", "flush_c", "flush_result", "saturate"]
ALL_ON = dict.fromkeys(SWITCHES, True)
OPTIONS = [
    *({name: True} for name in SWITCHES),
    *({"term_rounding": x} for x in Rounding if x != "toward-zero"),
    ALL_ON | {"term_rounding": "odd", "rounding": "odd", "result_bits": 6, "fraction_bits": 4},
    ALL_ON | {"a_format": "e4m3fnuz", "b_format": "tf32", "c_format": "bf16", "rounding": "up"},
]


def unit(**parameters):
    return mmaspec.custom_unit(**SMALL | {"fraction_bits": 12} | parameters)


def finite_rows(op, count=150):
    return Rows.joined([sample(op, count, kind) for kind in ("edge", "full-range")])


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_each_option_computes_what_exact_fractions_do(options):
    op, plain = unit(**options), unit(**{x: options[x] for x in options if "format" in x})
    rows = finite_rows(op)
    results = rows.results(op)
    for *row, bits in zip(*(x.tolist() for x in (*rows, results)), strict=True):
        expected = fraction_model.tailored_sum(op.arithmetic, *row)
        assert fraction_model.value(bits, op.d_format) == expected, row
    assert (results != rows.results(plain)).any() and 0x8000 not in results


def test_the_kernel_chains_blocks_as_the_fractions_do():
    op = unit(**ALL_ON, term_rounding="nearest-even", k=6)
    rows, rule = finite_rows(op, 60), op.arithmetic
    results = op.dot(*rows).view(np.uint16).tolist()
    for a, b, c, bits in zip(*(x.tolist() for x in rows), results, strict=True):
        first = np.float16(fraction_model.tailored_sum(rule, a[:3], b[:3], c)).view(np.uint16)
        expected = fraction_model.tailored_sum(rule, a[3:], b[3:], int(first))
        assert fraction_model.value(bits, op.d_format) == expected


def test_special_values_are_neither_flushed_nor_saturated():
    reference = unit(**ALL_ON).reference
    assert reference([0x38], [0xFC], 0) == 0xFC00  # 1 × -inf
    assert reference([0x01], [0x7C], 0) == 0x7FFF  # a subnormal is zero, and 0 × inf is NaN
    assert unit(**ALL_ON, a_format="e4m3fnuz").reference([0x80], [0x3C], 0) == 0x7FFF


def test_a_trace_shows_the_flushing_the_direction_and_the_saturation():
    op = unit(**ALL_ON, term_rounding="odd")
    text = str(mmaspec.explain(op, [448.0, 2.0**-9, 1.125], [1024.0, 1.0, 1.0]))
    assert "subnormal inputs become +0" in text and "12 bits below it, to odd" in text
    assert "which saturates" in text and "0x7bff" in text


def test_only_a_unit_that_uses_an_option_leaves_rule_1(tmp_path):
    off = unit(**dict.fromkeys(SWITCHES, False), term_rounding="toward-zero")
    assert type(off.arithmetic) is AlignedSum and off == unit()
    op = unit(name="mine", flush_c=True, term_rounding="up")
    assert not isinstance(op.arithmetic, AlignedSum) and not has_bound(op.arithmetic)
    assert describe(op.arithmetic) == (
        "blocks of 3; terms keep 12 fraction bits, each rounded up; exponent floor -20; "
        "rounded toward zero; a subnormal c flushed"
    )
    mmaspec.save_unit(op, tmp_path / "unit.toml")
    assert mmaspec.load_unit(tmp_path / "unit.toml") == op


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"saturate": 1}, "saturate must be true or false, not 1"),
        ({"flush_c": "false"}, "flush_c must be true or false"),
        ({"term_rounding": "sticky"}, "term_rounding is one of .*odd"),
        ({"flush_operand": True}, "no parameter 'flush_operand'.*flush_operands"),
        ({"rule": "floored-sum", "saturate": True}, "floored-sum has no parameter 'saturate'"),
    ],
)
def test_bad_options_are_refused(parameters, message):
    with pytest.raises(mmaspec.MmaspecError, match=message):
        unit(**parameters)


@pytest.mark.parametrize("options", [{"saturate": True}, *OPTIONS[4:9]], ids=str)
def test_a_suite_of_rule_1_fails_a_unit_with_an_option(options):
    op = mmaspec.default_instruction("H100", "f16", accumulator="f16")
    rule = {x: y for x, y in vars(op.arithmetic).items() if "scale" not in x}
    design = mmaspec.custom_unit(**rule, **options)
    assert not all(
        x.matches(design.reference(x.a, x.b, x.c)) for x in mmaspec.conformance_suite(op)
    )


def test_a_suite_catches_each_option_taken_away():
    caught = searched_suite(unit(**ALL_ON, term_rounding="nearest-even")).caught
    assert {*(f"{x}=false" for x in SWITCHES), "term_rounding=toward-zero"} <= set(caught)
    assert "signed-underflow" in caught


def test_a_switch_is_no_neighbour_only_where_it_changes_no_result():
    a, b, c = np.indices((8, 16, 256), np.uint8).reshape(3, -1)
    rows, left_out = Rows(a[:, None], b[:, None], c), set()
    for d, rounding, bits in product(["e5m2", "e3m4"], ["odd", "up"], [1, 4, 20]):
        formats = {"a_format": "e2m1", "b_format": "e2m1", "d_format": d, "block_size": 1}
        op = unit(**ALL_ON, **formats, rounding=rounding, fraction_bits=bits)
        names = {neighbour.name for neighbour in neighbours(op)}
        for switch in (x for x in SWITCHES if f"{x}=false" not in names):
            left_out.add(switch)
            other = op.with_rule(replace(op.arithmetic, **{switch: False}))
            assert np.array_equal(rows.results(op), rows.results(other)), (switch, op.arithmetic)
    assert left_out == {"saturate", "flush_c"}


@pytest.mark.parametrize(
    ("format", "nan"), [("e8m3", 0x7FF00000), ("e6m9", 0x7FFFC000), ("e9m4", 0x7FFF << 48)]
)
def test_a_format_with_no_dtype_keeps_the_bits_of_its_nans(format, nan):
    d = unit(d_format=format).d_format
    codes = np.arange(1 << d.width, dtype=np.uint16)
    values = from_bits(codes, d)
    assert values.view(f"u{values.itemsize}")[d.all_ones] == nan
    assert np.array_equal(to_bits(values, d, "c"), codes)
    assert to_bits(values.dtype.type("nan"), d, "c") == d.quiet_nan
