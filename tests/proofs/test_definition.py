"""The theorem `definition`: what it covers, and a sample of the mutation run."""

from fractions import Fraction
from random import Random

import pytest

import mmaspec
from benchmarks import mutation
from benchmarks.faults import Fault
from mmaspec.arithmetic import RULES, Rounding
from mmaspec.arithmetic.chaining import chain
from mmaspec.arithmetic.fixed_point import truncate
from mmaspec.arithmetic.numbers import multiply
from mmaspec.arithmetic.rounding import make_zero_positive
from mmaspec.arithmetic.stages import intercept
from mmaspec.backends.symbolic import any_operands
from mmaspec.formats import format_named
from mmaspec.units.catalog import representatives
from mmaspec.values.exact import value_of
from mmaspec_proofs.lemmas import Prover
from mmaspec_proofs.theorems.definition import notation, rule_pages
from mmaspec_proofs.theorems.definition.chains import instruction_lengths

VOLTA = mmaspec.instruction("Volta", "mma.m8n8k4.f32.f16.f16.f32")

RARE = {
    "one pair of significands": Fault.replacing(
        multiply,
        "x.significand * y.significand",
        "x.significand * y.significand ^ ((x.significand == 1453) & (y.significand == 1831))",
    ),
    "c is rounded at a shift of 17": Fault.replacing(
        truncate,
        "_shift(term.significand, fraction_bits - term.fraction_bits)",
        "_shift(term.significand, fraction_bits - term.fraction_bits)"
        " + select((exponent - term.exponent == 17) & (term.fraction_bits == 23), 1 << 16, 0)",
    ),
    "every zero is -0": Fault.replacing(
        make_zero_positive,
        "select(bits == format.sign_bit, 0, bits)",
        "select(bits == 0, format.sign_bit, bits)",
    ),
    "the fifth step is skipped": Fault.replacing(
        chain, "range(len(x.a) // k)", "[n for n in range(len(x.a) // k) if n != 4]"
    ),
}


@pytest.fixture(scope="module")
def answers():
    return {}


@pytest.mark.parametrize("name", RARE)
def test_a_fault_that_other_theorems_miss_has_a_witness(name, answers):
    assert mutation.first_failure(VOLTA, Prover(answers=answers)) is None
    with RARE[name].planted():
        found = mutation.first_failure(VOLTA, Prover(answers=answers))
    assert found.verdict == "refuted"
    if found.claim == "one-block":
        vector = mmaspec.Vector.from_record(found.witness)
        assert vector.expected() != vector.d


@pytest.mark.parametrize("seed", range(1, 6))
def test_a_sample_of_the_mutation_run(seed, answers):
    trial = mutation.try_fault(*mutation.seeded_fault(seed), answers)
    assert trial.verdict == "refuted" or not trial.counts, str(trial.fault)


def test_the_claim_about_instructions_covers_every_built_in_one():
    assert set(rule_pages.BLOCKS) == {name for name, kind in RULES.items() if kind.number <= 8}
    assert all(op.k in instruction_lengths(op.arithmetic) for op in representatives())


def test_the_definition_calls_no_stage_of_the_oracle():
    modules = set()

    def note(body, arguments):
        modules.add(body.__module__)
        return body(*arguments)

    for op in {op.arithmetic.name: op for op in representatives()}.values():
        with intercept(note):
            list(rule_pages.after_each_block(op.arithmetic, any_operands(op.arithmetic, op.k)))
    assert modules == {notation.__name__, rule_pages.__name__}


@pytest.mark.parametrize("rounding", Rounding)
def test_the_definition_of_rounding_picks_the_right_neighbour_in_fractions(rounding):
    format, random = format_named("e3m3"), Random(0)
    values = [value_of(code, format) for code in range(format.infinity)] + [Fraction(16)]
    for _ in range(400):
        count, unit = random.randint(-300, 300), random.randint(-10, -3)
        size, sign = min(abs(count) * Fraction(2) ** unit, 16), format.sign_bit * (count < 0)
        low = max(code for code, value in enumerate(values) if value <= size)
        high = min(code for code, value in enumerate(values) if value >= size)
        expected = {
            "toward-zero": low,
            "nearest-even": min(low, high, key=lambda code: (abs(values[code] - size), code % 2)),
            "nearest-away": min(high, low, key=lambda code: abs(values[code] - size)),
            "up": low if sign else high,
            "down": high if sign else low,
        }[rounding]
        assert notation.rounded(notation.Real(count, unit), format, rounding, 3) == sign | expected
