"""A quick tier of the theorems, their witnesses, and the saved run of all of them."""

import ast
from dataclasses import replace
from fractions import Fraction

import pytest

import mmaspec
from mmaspec.arithmetic import Rounding
from mmaspec.arithmetic.fixed_point import Fixed
from mmaspec.backends.symbolic import variable
from mmaspec.formats import F16
from mmaspec.search.sampling import sample
from mmaspec.units.catalog import representatives
from mmaspec.values.exact import exact_dot, value_of
from mmaspec_proofs import prove, results
from mmaspec_proofs.checking import settle
from mmaspec_proofs.instances import instances
from mmaspec_proofs.lemmas import Implication, Lemma, Prover
from mmaspec_proofs.theorems import THEOREMS
from mmaspec_proofs.theorems.definition.chains import first as first_products
from mmaspec_proofs.theorems.definitions import exact_sum, exact_terms, result
from mmaspec_proofs.theorems.enclosures import enclose_sum
from mmaspec_proofs.theorems.ordering.wide_counts import rounding_keeps_order
from mmaspec_proofs.trust import trusted_base

HOPPER = mmaspec.default_instruction("H100", "f16")


def saved(theorem, claim=None):
    return [r for r in results.load().results if r.theorem == theorem and claim in (None, r.claim)]


def runs_of(found):
    lines = [found.witness, *found.witness.get("others", [])]
    return [mmaspec.Vector.from_record(line) for line in lines]


def test_the_quick_theorems_are_as_expected_for_hopper_f16():
    quick = set(THEOREMS) - {"kernels", "definition"}  # `make prove` runs them all
    found = prove(*quick, arch=HOPPER)
    assert {r.theorem for r in found} == quick - {"ieee-operations"}
    assert [r for r in found if r.verdict != r.expected] == []


def test_the_saved_run_is_current_complete_and_as_expected():
    run = results.load()
    assert not run.stale, "run: python -m mmaspec_proofs.results"
    names = [(r.theorem, r.claim, r.unit, r.expected) for r in run.results]
    blanks = [one.blank for one in instances(THEOREMS.values())]
    assert names == [(r.theorem, r.claim, r.unit, r.expected) for r in blanks]
    assert len(set(names)) == len(names)
    assert all(r.verdict == r.expected for r in run.results)


def test_a_run_of_other_sources_is_stale(tmp_path):
    path, some = tmp_path / "run.jsonl", results.load().results[:3]
    results.save(some, results.sources_hash(), 1, path)
    assert (results.load(path).stale, results.load(path).results) == (False, some)
    results.save(some, "0" * 64, 1, path)
    assert results.load(path).stale
    assert results.load(tmp_path / "absent") is None


def test_every_refutation_has_a_witness_that_replays():
    refuted = [r for r in results.load().results if r.verdict == "refuted"]
    assert refuted
    for found in refuted:
        assert all(vector.expected() == vector.d for vector in runs_of(found))


@pytest.mark.parametrize("theorem", ["monotonic", "chain-order", "block-order"])
def test_witnesses_of_two_runs_hold_in_exact_fractions(theorem):
    refuted = [r for r in saved(theorem) if r.verdict == "refuted"]
    assert refuted
    for found in refuted:
        first, *others = runs_of(found)
        op = first.op
        exact, got = zip(
            *(
                (
                    exact_dot(op.arithmetic, v.operands()),
                    value_of(v.d, op.d_format),
                )
                for v in (first, *others)
            ),
            strict=True,
        )
        if theorem == "monotonic":
            assert exact[0] <= exact[1] and got[0] > got[1], found
        else:
            assert len(set(exact)) == 1 and len(set(got)) > 1, found


def test_the_published_witness_refutes_single_product_at_the_floor():
    volta = mmaspec.default_instruction("V100", "f16", accumulator="f16")
    claim = THEOREMS["single-product"].claims[1]
    x = replace(volta.operands([0x0442], [0x0F84], 0))
    assert result(volta.arithmetic, x) == 0
    assert not claim.lemma.statement(volta.arithmetic, x).holds


@pytest.mark.parametrize("arch", ["Volta", "RTX Blackwell", "CDNA3", "CDNA4", "RDNA4"])
def test_the_definitions_of_the_exact_sum_agree_with_fractions(arch):
    for rule, op in {op.arithmetic: op for op in representatives(arch) if not op.sparsity}.items():
        if rule.number not in (1, 2, 3, 7, 10, 11):
            continue
        for row in zip(*(array.tolist() for array in sample(op, 4, "full-range", 1)), strict=True):
            x = first_products(rule, op.operands(*row), rule.block_size)
            truth, written_out = exact_dot(rule, x), exact_sum(exact_terms(rule, x))
            assert truth == Fraction(written_out.count, 2**written_out.fraction_bits)
            box = enclose_sum(rule, x)
            unit = Fraction(2) ** (box.exponent - box.fraction_bits)
            assert box.valid and box.low * unit <= truth <= box.high * unit


def test_conditions_that_cannot_hold_are_never_a_proof():
    (instance,) = instances([THEOREMS["sign-symmetry"]], [HOPPER])
    vacuous = Lemma(lambda rule, x: Implication((x.c > 5) & (x.c < 3), False))
    claim = replace(instance.claim, lemma=vacuous)
    found = settle(claim, instance.subject, HOPPER, instance.blank, Prover())
    assert found.verdict == "unknown" and "conditions" in found.note


def test_a_custom_unit_gets_what_holds():
    unit = mmaspec.custom_unit(a_format="e4m3", block_size=3, fraction_bits=26, rounding="up")
    found = {r.claim: r for r in prove("sign-symmetry", "block-order", "error-bound", arch=unit)}
    assert {claim: r.verdict for claim, r in found.items()} == {
        "any-order": "proved",
        "one-block": "proved",
        "negation": "refuted",
    }
    assert all(r.expected is None and r.as_expected for r in found.values())


def test_later_blocks_have_instances_of_their_own():
    """Its first block, with an f16 c, is monotonic in c. The second, and so the whole, is not."""
    formats = {"a_format": "f16", "c_format": "f16", "d_format": "f32"}
    unit = mmaspec.custom_unit(**formats, block_size=4, k=8, fraction_bits=23, name="mine")
    a, b = ([first, first, 0, 0, *[0x0C00] * 4] for first in (0x3800, 0x3C00))
    assert [unit.reference(a, b, c) for c in (0x8001, 0)] == [0x3F800001, 0x3F800000]
    every = instances([THEOREMS["monotonic"]], [unit])
    first, later = (one for one in every if one.blank.claim == "in-c")
    assert (first.blank.scope, later.blank.unit) == ("one block", "mine, later blocks")
    assert settle(later.claim, later.subject, later.op, later.blank, Prover()).verdict == "refuted"


def test_instances_have_distinct_names_and_dense_witnesses():
    found = instances([THEOREMS["preconditions"]])
    assert len({one.blank.unit for one in found}) == len(found)
    assert not any("Blackwell Ultra" in one.blank.unit or one.op.sparsity for one in found)
    assert any("Blackwell Ultra" in one.blank.architectures for one in found)


def test_an_assumed_sparse_instruction_has_the_theorems_of_its_stored_products():
    op = mmaspec.default_instruction("B300", "f16", sparse=True)
    (found,) = prove("chain-order", arch=op)
    assert found.verdict == "refuted" and found.unit.startswith("Blackwell Ultra: f16 to f32")
    first, second = runs_of(found)
    assert first.op == op and first.expected() == first.d != second.d == second.expected()


def test_the_saved_runs_hash_sees_code_and_no_comment():
    def code(source):
        return results.code_of(ast.parse(source))

    plain = code("def f(x):\n    return x + 0")
    assert code('"""Words."""\ndef f(x):  # more\n    """Yet more."""\n    return (x + 0)') == plain
    assert plain not in {
        code(f"def f(x):\n    return x {end}") for end in ("+ 1", "- 0", "+ ''", "")
    }


def test_the_trusted_base_holds_statements_and_no_hints():
    parts = {part.name: part for part in trusted_base()}
    modules = {name.rpartition(".")[2] for name in parts["The statements"].modules}
    assert {"definitions", "enclosures", "float_theory", "paired_runs"} <= modules
    assert {"complement_sum", "integer_sum", "narrow_sum"} <= modules
    assert not {"tracking", "endings", "scalar_steps"} & modules
    assert all(part.lines > 50 for part in parts.values())


@pytest.mark.parametrize("rounding", [Rounding.UP, Rounding.DOWN])
def test_a_directed_rounding_of_wide_counts_keeps_their_order(rounding):
    """No built-in arithmetic takes the proof's way through negative counts."""
    x, y = (Fixed(variable(name, -(1 << 100), 1 << 100), 0, 60) for name in "xy")
    Prover().prove(rounding_keeps_order, x, y, F16, rounding, 10)
