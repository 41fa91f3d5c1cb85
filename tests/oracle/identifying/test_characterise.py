"""Recovering rule 1's parameters from a function, and refusing what is not rule 1."""

import random
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import mmaspec
from benchmarks.random_units import random_unit
from mmaspec.arithmetic import Rounding
from mmaspec.identifying.probing.black_box import BlackBox, Rows
from mmaspec.identifying.probing.recovery import failing, recover
from mmaspec.search.sampling import sample
from mmaspec.units.catalog import representatives
from mmaspec.units.custom import unit_parameters
from mmaspec.values.exact import floor_log2
from mmaspec_proofs import distinguish
from thorough import seeds

DENSE = [op for op in representatives() if not op.sparsity]
BUILT_IN = list({(op.arithmetic, op.k): op for op in DENSE if op.arithmetic.number == 1}.values())


def answers_of(op):
    """The unit as a function of bit patterns, without compiling a vector kernel for each."""
    return lambda a, b, c: Rows(a, b, c).results(op)


def characterised(op, dot=None, **options):
    types = f"{op.a_format},{op.b_format}"
    formats = {"accumulator": op.d_format, "c_format": op.c_format}
    return mmaspec.characterise(dot or op.dot, types, op.k, **formats, **options)


def probed(op):
    """The unit that the probes alone give, before anything confirms or corrects it."""
    box = BlackBox(answers_of(op), op, bits=True, batched=True)
    unit = recover(box, seed=0)
    assert not failing(box, unit).size
    return unit


def same_on(rows, first, second):
    return np.array_equal(rows.results(first), rows.results(second))


@pytest.mark.parametrize("op", BUILT_IN, ids=repr)
def test_the_probes_recover_every_built_in_unit(op):
    unit = probed(op)
    suite = [op.operands(one.a, one.b, one.c) for one in mmaspec.conformance_suite(op)]
    assert same_on(Rows.of(op, suite), op, unit)
    ours, theirs = unit.arithmetic, op.arithmetic
    assert (ours.block_size, ours.fraction_bits) == (theirs.block_size, theirs.fraction_bits)


@pytest.mark.parametrize("seed", seeds(100, quick=20))
def test_the_probes_recover_random_units(seed):
    """The samples are aimed at the true unit's parameters, which the probes are not told."""
    op = random_unit(seed)
    unit = probed(op)
    if unit.arithmetic != op.arithmetic:
        assert same_on(Rows(*sample(op, 10_000, "edge", seed + 1)), op, unit)


@pytest.mark.parametrize("seed", range(24))
def test_tiny_units_are_recovered_on_every_input(seed):
    choose = random.Random(seed)
    op = mmaspec.custom_unit(
        a_format=choose.choice(["e2m1", "e3m2"]),
        b_format="e2m1",
        d_format=choose.choice(["e5m2", "e3m4"]),
        block_size=1,
        fraction_bits=choose.randint(0, 18),
        exponent_floor=choose.randint(-14, 4),
        rounding=choose.choice(list(Rounding)),
        result_bits=choose.randint(1, 2),
    )
    a, b, c = np.indices((1 << op.a_format.width, 8, 256), np.uint8).reshape(3, -1)
    assert same_on(Rows(a[:, None], b[:, None], c), op, probed(op))


@pytest.mark.parametrize(("rounding", "floor"), list(product(Rounding, (-133, -150))))
def test_a_floor_is_found_exactly_where_it_shows(rounding, floor):
    op = mmaspec.custom_unit(
        a_format="bf16", block_size=16, fraction_bits=25, exponent_floor=floor, rounding=rounding
    )
    assert probed(op).arithmetic == op.arithmetic


@pytest.mark.parametrize(
    ("arch", "type", "accumulator"),
    [("A100", "bf16", "f32"), ("V100", "f16", "f16"), ("RTX 4090", "e5m2", "f16")],
)
def test_a_confirmed_unit_is_written(tmp_path, arch, type, accumulator):
    op = mmaspec.default_instruction(arch, type, accumulator=accumulator)
    result = characterised(op, output=tmp_path / "unit.toml", name="new")
    assert (result.mismatches, result.failures) == (0, ())
    assert distinguish(op, result.unit, timeout=600).verdict == "equivalent"
    assert unit_parameters(mmaspec.load_unit(tmp_path / "unit.toml")) == unit_parameters(
        result.unit
    )


DESIGNS = [
    {"d_format": "f16", "fraction_bits": 14, "flush_operands": True, "flush_c": True,
     "flush_result": True, "saturate": True},
    {"a_format": "bf16", "fraction_bits": 26, "term_rounding": "odd", "exponent_floor": -130},
    {"d_format": "f16", "fraction_bits": 12, "term_rounding": "down", "rounding": "odd", "k": 8},
]  # fmt: skip


@pytest.mark.parametrize("design", DESIGNS, ids=["switches", "odd-terms", "floored-terms"])
def test_the_options_of_rule_14_are_recovered(design):
    usual = {"a_format": "f16", "block_size": 4, "rounding": "nearest-even"}
    op = mmaspec.custom_unit(**usual | design)
    result = characterised(op, answers_of(op), bits=True)
    assert result.unit.arithmetic == op.arithmetic
    assert str(result).startswith("Rule 14 gives all")


def test_a_design_written_in_plain_python():
    """Two blocks of 2 that keep 11 bits, and results of 9 bits: none of it uses the oracle."""

    def toward_zero(value, place):
        return int(value / Fraction(2) ** place) * Fraction(2) ** place

    def exponent(value, least):
        return max(floor_log2(Fraction(value)), least) if value else least

    def design(a, b, c):
        if not np.isfinite(c):
            return c
        for start in (0, 2):
            pairs = list(zip(a, b, strict=True))[start : start + 2]
            tops = [exponent(x, -2) + exponent(y, -2) for x, y in pairs if x * y]
            top = max([*tops, exponent(c, -126)])
            total = sum(toward_zero(Fraction(x), top - 11) for x in (c, *(x * y for x, y in pairs)))
            c = float(toward_zero(total, exponent(total, -126) - 9))
        return c

    rule = mmaspec.characterise(design, "e3m2", 4, batched=False).unit.arithmetic
    assert (rule.block_size, rule.fraction_bits, rule.result_bits) == (2, 11, 9)
    assert rule.rounding == "toward-zero"


def test_a_function_of_one_row_of_bit_patterns():
    op = mmaspec.custom_unit(a_format="e3m4", d_format="e4m5", block_size=2, fraction_bits=7)
    assert (
        characterised(op, op.reference, bits=True, batched=False).unit.arithmetic == op.arithmetic
    )


@pytest.mark.parametrize(
    ("arch", "name"), [("CDNA2", "v_mfma_f32_16x16x4f16"), ("CDNA3", "v_mfma_f32_32x32x8_f16")]
)
def test_cdna_is_not_rule_1(tmp_path, arch, name):
    op = mmaspec.instruction(arch, name)
    result = characterised(op, answers_of(op), bits=True, output=tmp_path / "unit.toml")
    assert result.unit is None
    assert not (tmp_path / "unit.toml").exists()
    assert "No rule 1 unit" in str(result) and "fraction_bits" not in str(result)
    assert not result.near and result.nearest.arithmetic.fraction_bits <= 64
    assert len(result.failures) == 100
    for vector in result.failures:
        assert vector.d == op.reference(vector.a, vector.b, vector.c)
        assert vector.d & 0x7FFFFFFF != vector.expected() & 0x7FFFFFFF


def test_a_departure_in_one_corner_is_reported():
    op = mmaspec.default_instruction("V100", "f16", accumulator="f16")

    def other_nan(a, b, c):
        d = op.dot(a, b, c).view(np.uint16)
        return np.where(d == 0x7FFF, 0x7E00, d.astype(int))

    result = characterised(op, other_nan, bits=True)
    assert result.unit is None
    assert result.nearest.arithmetic == op.arithmetic
    assert {vector.d for vector in result.failures} == {0x7E00}
    assert result.near and "fraction_bits = 23" in str(result)
    assert "Every failure is in the bits of a NaN" in str(result)


@pytest.mark.parametrize(
    ("dot", "options", "message"),
    [
        (None, {}, "takes a function"),
        (lambda a, b, c: 0.0, {}, "batched=False"),
        (lambda a, b, c: np.full(c.shape, 0.1), {}, "not exactly representable in f32"),
        (lambda a, b, c: 1 << 32, {"bits": True, "batched": False}, "bit pattern"),
        (lambda a, b, c: -1, {"bits": True, "batched": False}, "bit pattern"),
        (lambda a, b, c: None, {"batched": False}, "real numbers"),
        (lambda a, b, c: c, {"type": "nvfp4"}, "no scales"),
        (lambda a, b, c: c, {"k": 0}, "from 1 to"),
        (lambda a, b, c: c, {"seed": -1}, "seed"),
    ],
)
def test_bad_arguments_and_answers_are_refused(dot, options, message):
    with pytest.raises(mmaspec.MmaspecError, match=message):
        mmaspec.characterise(dot, **{"type": "f16", "k": 4} | options)
