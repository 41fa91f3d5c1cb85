"""The theorem `definition`: what it covers, and a sample of the mutation run."""

from fractions import Fraction
from random import Random

import pytest

import mmaspec
from benchmarks import mutation
from benchmarks.faults import Fault
from mmaspec.arithmetic import (
    RULES,
    Arithmetic,
    Rounding,
    compiled,
    complement_sum,
    fma_chain,
    integer_sum,
    round_down_sum,
)
from mmaspec.arithmetic.chaining import chain, pad
from mmaspec.arithmetic.fixed_point import truncate
from mmaspec.arithmetic.narrow_sum import NarrowSum
from mmaspec.arithmetic.numbers import multiply
from mmaspec.arithmetic.rdna import RdnaSum
from mmaspec.arithmetic.rounding import make_zero_positive
from mmaspec.arithmetic.stages import intercept
from mmaspec.backends.symbolic import any_operands
from mmaspec.formats import format_named
from mmaspec.units.catalog import representatives
from mmaspec.values.exact import value_of
from mmaspec_proofs.lemmas import Prover
from mmaspec_proofs.rules import statements
from mmaspec_proofs.theorems.definition import notation, rule_pages
from mmaspec_proofs.theorems.definition.chains import depths, instruction_lengths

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
    "three products are padded with 1": Fault.replacing(
        pad, "[0] * (length - len(row))", "[int(len(row) == 3)] * (length - len(row))"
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


OF_LATER_RULES = [
    ("converted-sum", compiled._converted, "NEAREST", "Rounding.NEAREST_AWAY"),
    ("directed-fma-chain", fma_chain.direct, "any_((term.negative for term in terms))", "True"),
    ("complement-sum", complement_sum.complement, "negative ^ c_negative", "negative"),
    ("complement-sum", RdnaSum.finish, "operands.c | quiet", "invalid"),
    ("round-down-sum", round_down_sum.drop_small, "unit > format.min_exponent", "False"),
    ("scaled-narrow-sum", NarrowSum.sum_products, "self.group_bits", "self.group_bits + 1"),
    ("wrapping-sum", integer_sum.wrap, "format.width", "format.width - 1"),
    ("saturating-sum", integer_sum.saturate, "-format.sign_bit", "-format.largest"),
    (
        "xor-count",
        integer_sum.differ,
        "x.significand ^ y.significand",
        "x.significand | y.significand",
    ),
]


@pytest.mark.parametrize("row", OF_LATER_RULES, ids=lambda row: row[1].__name__)
def test_each_later_rules_formula_refutes_a_fault(row, answers):
    op = next(op for op in mutation.units() if op.arithmetic.name == row[0])
    with Fault.replacing(*row[1:]).planted():
        found = mutation.first_failure(op, Prover(answers=answers))
    assert (found.claim, found.verdict) == ("one-block", "refuted")
    a, b, scale_a, scale_b = (
        [int(code, 16) for code in found.witness.get(key, ())]
        for key in ("a", "b", "scale_a", "scale_b")
    )
    sound = op.reference(a, b, int(found.witness["c"], 16), scale_a=scale_a, scale_b=scale_b)
    assert sound != int(found.witness["d"], 16)


@pytest.mark.parametrize("seed", range(1, 6))
def test_a_sample_of_the_mutation_run(seed, answers):
    trial = mutation.try_fault(*mutation.seeded_fault(seed), answers)
    assert trial.verdict == "refuted" or not trial.counts, str(trial.fault)


def test_every_rule_has_a_definition_and_a_unit_in_the_mutation_run():
    assert {op.arithmetic.name for op in mutation.units()} == set(RULES)
    undefined = rule_pages.block.dispatch(Arithmetic)
    assert all(rule_pages.block.dispatch(kind) is not undefined for kind in RULES.values())


def test_the_claims_about_instructions_cover_every_built_in_one():
    for rule, k in {(op.arithmetic, op.dense.k) for op in representatives()}:
        stated = statements(rule)
        whole = "definition/instruction" in stated and k in instruction_lengths(rule)
        assert k in depths(rule) and "definition/one-block" in stated
        assert whole or k == rule.block_size or "definition/blocks" in stated


def test_the_definition_calls_no_stage_of_the_oracle():
    modules = set()

    def note(body, arguments):
        modules.add(body.__module__)
        return body(*arguments)

    for op in {op.arithmetic.name: op for op in representatives()}.values():
        with intercept(note):
            list(
                rule_pages.after_each_block(op.arithmetic, any_operands(op.arithmetic, op.dense.k))
            )
    assert {name.partition(".")[0] for name in modules} == {"mmaspec_proofs"}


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
            "odd": low if low % 2 else high,
        }[rounding]
        assert notation.rounded(notation.Real(count, unit), format, rounding, 3) == sign | expected
