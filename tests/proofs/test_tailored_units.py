"""What is proved of rule 14's units, and of units that round to odd."""

import pytest

import mmaspec
from benchmarks.faults import Fault
from mmaspec.arithmetic import tailored_sum
from mmaspec_proofs.checking import settle
from mmaspec_proofs.instances import instances, theorems_named
from mmaspec_proofs.lemmas import Prover
from mmaspec_proofs.rules import statements
from mmaspec_proofs.theorems import error_bound

UNIT = mmaspec.custom_unit(
    a_format="e3m2",
    d_format="e3m4",
    block_size=2,
    fraction_bits=7,
    term_rounding="nearest-even",
    rounding="odd",
    **dict.fromkeys(["flush_operands", "flush_c", "flush_result", "saturate"], True),
)


def verdicts(theorem, claim=None):
    prover, every = Prover(timeout=60), instances(theorems_named([theorem]), [UNIT])
    chosen = (x for x in every if claim in (None, x.blank.claim))
    return {settle(x.claim, x.subject, x.op, x.blank, prover).verdict for x in chosen}


@pytest.mark.parametrize("theorem", ["definition", "preconditions", "error-bound"])
def test_a_unit_with_every_option_has_its_theorems(theorem):
    assert verdicts(theorem) == {"proved"}


@pytest.mark.parametrize(
    "fault",
    [
        (tailored_sum.round_term, "low_bits(widened, places) != 0", "False"),
        (tailored_sum.saturate, "bits & format.sign_bit", "0"),
    ],
    ids=lambda fault: fault[0].__name__,
)
def test_the_definition_refutes_a_fault(fault):
    with Fault.replacing(*fault).planted():
        assert verdicts("definition", "one-block") == {"refuted"}


@pytest.mark.parametrize("dropped", [{"flushed": 0}, {"saturated": None}], ids=str)
def test_the_bound_is_false_without_its_provisos(dropped, monkeypatch):
    bound = error_bound.bound_of(UNIT.arithmetic)._replace(**dropped)
    monkeypatch.setattr(error_bound, "bound_of", lambda rule: bound)
    assert verdicts("error-bound") == {"refuted"}


def test_no_claim_compares_rounding_to_odd_with_a_direction_of_smt_lib():
    odd, up = (
        mmaspec.custom_unit(5, a_format="f16", block_size=2, rounding=x) for x in ("odd", "up")
    )
    left_out = statements(up.arithmetic).keys() - statements(odd.arithmetic).keys()
    assert left_out == {"ieee-rounding/rounding", "correctly-rounded/exact-sum"}
