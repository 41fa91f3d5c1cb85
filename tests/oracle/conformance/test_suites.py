"""Conformance suites: that the shipped ones are current, and that custom units get theirs."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import mmaspec
from mmaspec.arithmetic import Operands
from mmaspec.conformance import shipped
from mmaspec.conformance.neighbours import neighbours
from mmaspec.conformance.suites import searched_suite
from mmaspec.search.contest import Inputs
from mmaspec.values.exact import value_of
from mmaspec_proofs.distinguishing.building import build_suite

REBUILD = "out of date: run python -m mmaspec_proofs.distinguishing.building"
BUILT_IN = shipped.distinct_instructions()


def inputs_of(vectors):
    return Inputs.of([Operands(v.a, v.b, v.c, v.scale_a, v.scale_b) for v in vectors])


def assert_catches_what_it_says(suite):
    near = {neighbour.name: neighbour.op for neighbour in neighbours(suite.op)}
    for vector in suite.vectors:
        for name in vector.extra.get("catches", ()):
            assert not vector.matches(replace(vector, op=near[name]).expected()), name


def test_there_is_a_suite_for_each_built_in_arithmetic_and_no_other():
    assert list(shipped.shipped_lines()) == list(map(shipped.description, BUILT_IN)), REBUILD


@pytest.mark.parametrize("op", BUILT_IN, ids=lambda op: f"{op.arch}-{op.name}")
def test_a_shipped_suite_is_current(op):
    suite = shipped.shipped_suite(op)
    names = [neighbour.name for neighbour in neighbours(op)]
    assert sorted([*suite.caught, *suite.equivalent]) == sorted(names), REBUILD
    results = inputs_of(suite.vectors).results(op, op.k)
    assert results.tolist() == [vector.d for vector in suite.vectors], REBUILD
    assert_catches_what_it_says(suite)


@pytest.mark.parametrize(
    ("arch", "name"),
    [
        ("V100", "mma.m8n8k4.f32.f16.f16.f32"),
        ("Ada", "mma.m16n8k16.f16.e5m2.e5m2.f16"),
        ("H100", "mma.m16n8k16.f32.e4m3.e4m3.f32"),
        ("MI300X", "v_mfma_f32_32x32x16_fp8_fp8"),
    ],
)
def test_rebuilding_proves_the_same_neighbours_equivalent(arch, name):
    op = mmaspec.instruction(arch, name)
    suite = build_suite(op, timeout=600)
    assert suite.equivalent == shipped.shipped_suite(op).equivalent != [], REBUILD
    assert not suite.unknown


def test_suites_survive_being_written_and_read(tmp_path, monkeypatch):
    op = mmaspec.default_instruction("B200", "nvfp4")
    suite = shipped.shipped_suite(op)
    shipped.ship([suite], tmp_path / "suites")
    monkeypatch.setattr(shipped, "PATH", tmp_path / "suites")
    monkeypatch.setattr(shipped, "shipped_lines", shipped.shipped_lines.__wrapped__)
    assert shipped.shipped_suite(op) == suite
    assert shipped.shipped_suite(BUILT_IN[0]) is None


@pytest.mark.parametrize(
    ("arch", "type"), [("A100", "bf16"), ("B200", "mxfp4"), ("MI300X", "bf16")]
)
def test_a_suite_reaches_every_kind_of_result_and_every_position(arch, type):
    op = mmaspec.default_instruction(arch, type)
    vectors = mmaspec.conformance_suite(op)
    results = [float(value_of(vector.d, op.d_format)) for vector in vectors]
    assert {np.inf, -np.inf, 0} <= set(results) and np.isnan(results).any()
    assert any(0 < abs(result) < 2**-126 for result in results)
    assert all(any(v.a[k] and v.b[k] for v in vectors) for k in range(op.k))
    assert len(vectors) <= 100 and all(vector.op == op for vector in vectors)


def test_no_vector_rests_on_unspecified_bits():
    op = mmaspec.default_instruction("MI250", "f16")
    for vector in mmaspec.conformance_suite(op):
        value = value_of(vector.d, op.d_format)
        assert (vector.match == "value") == (value == 0 or value != value)


CUSTOM = [
    {"a_format": "bf16", "fraction_bits": 17, "block_size": 6, "k": 12, "exponent_floor": -130},
    {"rule": 2, "a_format": "e3m4", "fraction_bits": 20, "block_size": 8, "scale_format": "ue4m3",
     "scale_block": 4},
    {"rule": 3, "a_format": "e4m3", "fraction_bits": 30, "block_size": 8, "scale_format": "ue8m0",
     "scale_block": 4, "group_size": 2},
    {"rule": 4, "a_format": "f16", "d_format": "f16", "k": 1},
    {"rule": 5, "a_format": "e5m2", "d_format": "bf16", "c_format": "e4m3", "block_size": 3},
    {"rule": 6, "a_format": "e2m3", "d_format": "f16", "block_size": 2, "k": 6},
    {"rule": 7, "a_format": "f16", "block_size": 4, "fraction_bits": 25, "sum_bits": 28,
     "normalised_bits": 26},
]  # fmt: skip


@pytest.mark.parametrize("parameters", CUSTOM, ids=lambda x: f"rule-{x.get('rule', 1)}")
def test_each_neighbour_of_a_custom_unit_is_caught_or_proved_equivalent(parameters):
    suite = build_suite(mmaspec.custom_unit(**parameters), timeout=600)
    assert_catches_what_it_says(suite)
    assert all(vector.d == vector.expected() for vector in suite.vectors)
    assert not suite.unknown and len(suite.caught) > 2 * len(suite.equivalent)


def test_the_search_alone_proves_nothing_equivalent():
    op = mmaspec.custom_unit(a_format="f16", fraction_bits=24, block_size=4, exponent_floor=-130)
    suite = searched_suite(op)
    assert_catches_what_it_says(suite)
    assert not suite.equivalent
    assert suite.unknown == ["exponent_floor=-131", "exponent_floor=-129", "signed-underflow"]


def test_a_neighbour_that_is_not_settled_in_time_is_unknown():
    op = mmaspec.custom_unit(a_format="f16", fraction_bits=24, block_size=2, exponent_floor=-130)
    suite = build_suite(op, timeout=1e-9)
    assert not suite.equivalent and "exponent_floor=-131" in suite.unknown


def test_a_suite_is_for_an_instruction():
    with pytest.raises(mmaspec.InputTypeError, match="default_instruction"):
        mmaspec.conformance_suite("H100")


def test_suites_need_no_solver():
    code = (
        "import sys, mmaspec; sys.modules['z3'] = None;"
        "unit = mmaspec.custom_unit(5, a_format='f16', block_size=3);"
        "built_in = mmaspec.default_instruction('H100', 'f16');"
        "assert mmaspec.conformance_suite(unit) and mmaspec.conformance_suite(built_in)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
