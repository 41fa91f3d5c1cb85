"""No proof is vacuous: each passes on the oracle, and fails once its source has a fault."""

import pytest

import mmaspec
from mmaspec.arithmetic import AlignedSum, Arithmetic, FlooredSum, PairwiseSum, ieee
from mmaspec.arithmetic.chaining import chain
from mmaspec.arithmetic.complement_sum import complement
from mmaspec.arithmetic.fixed_point import spread, truncate
from mmaspec.arithmetic.integer_sum import saturate, wrap
from mmaspec.arithmetic.numbers import decode, largest_exponent, multiply
from mmaspec.arithmetic.pairwise_sum import flush_result
from mmaspec.arithmetic.round_down_sum import drop_small
from mmaspec.arithmetic.rounding import make_zero_positive, rounds_away
from mmaspec.fast.vector.alignment import Alignment
from mmaspec.fast.vector.plans import Plan
from mmaspec.workloads import recurrence
from mmaspec.workloads.recurrence import Recurrence
from mmaspec_proofs.instances import instances
from mmaspec_proofs.lemmas import Prover, Unproved
from mmaspec_proofs.results import load
from mmaspec_proofs.theorems import THEOREMS
from planting import plant

VOLTA = mmaspec.default_instruction("Volta", "f16", accumulator="f16")
TURING = mmaspec.default_instruction("Turing", "f16")
CDNA3 = mmaspec.default_instruction("CDNA3", "fp8")
# The rules that add exactly are slow to prove at f32, so these have their source and f16 results.
SMALL = {"a_format": "e5m2", "d_format": "f16"}
PAIRWISE = mmaspec.custom_unit("pairwise-sum", block_size=2, **SMALL)
EXACT = mmaspec.custom_unit("exact-sum", block_size=2, **SMALL)
FMA = mmaspec.custom_unit("fma-chain", **SMALL)

ROUNDS_UP = (AlignedSum.block, "self.rounding", "Rounding.UP")
ZEROS_COUNT = (largest_exponent, "select(term.zero, floor, term.exponent)", "term.exponent")
NO_NEGATIVE_ZERO = (ieee._round_once, "term.zero & term.negative", "False")
STUCK_BIT = (spread, "term.significand <<", "(term.significand | 1) <<")

TINY = mmaspec.custom_unit(a_format="e2m1", block_size=2, fraction_bits=13)
CLAMPED = mmaspec.custom_unit("saturating-sum", a_format="s4", block_size=2)
GRID = {"fraction_bits": 6, "c_bits": 8, **SMALL}
WRAPPING = mmaspec.custom_unit("wrapping-sum", a_format="s4", block_size=2)
COMPLEMENT = mmaspec.custom_unit("complement-sum", **GRID)
FLUSHING = mmaspec.default_instruction("RDNA3", "bf16")
ROUND_DOWN = mmaspec.custom_unit("round-down-sum", block_size=4, group_size=2, **GRID)

FAULTS = {
    ("definition", "one-block"): (VOLTA, make_zero_positive, "bits == format.sign_bit", "False"),
    ("definition", "instruction"): (VOLTA, Arithmetic.dot, "0, len(a),", "0, min(len(a), 12),"),
    ("definition", "blocks"): (VOLTA, Arithmetic.dot, "b[part], c,", "b[part][::-1], c,"),
    ("definition", "chain"): (VOLTA, chain, "range(len(x.a) // k)", "range(len(x.a) // k)[:7]"),
    ("definition", "terms"): (VOLTA, Arithmetic.products, "operands.b,", "operands.b[::-1],"),
    ("kernels", "step"): (TINY, Alignment.unit, "-self.fraction_bits", "(1 - self.fraction_bits)"),
    ("kernels", "ends"): (TINY, Plan.finish, "(marked | (total", "(marked & (total"),
    ("preconditions", "stages"): (VOLTA, largest_exponent, "in terms)", "in terms[1:])"),
    ("ieee-rounding", "decoding"): (
        VOLTA,
        decode,
        "field - format.bias",
        "field - format.bias + 1",
    ),
    ("ieee-rounding", "rounding"): (VOLTA, rounds_away, "half & (rest | odd)", "half"),
    ("block-order", "any-order"): (VOLTA, largest_exponent, "in terms)", "in terms[1:])"),
    ("block-order", "symmetries"): (
        CDNA3,
        FlooredSum.sum_products,
        "products[start :: self.lanes]",
        "products[8 * start : 8 * start + 8]",
    ),
    ("chain-order", "two-blocks"): (WRAPPING, wrap, "(total.count,", "(total.count & -2,"),
    ("ieee-operations", "multiply"): (PAIRWISE, *NO_NEGATIVE_ZERO),
    ("ieee-operations", "add"): (PAIRWISE, *NO_NEGATIVE_ZERO),
    ("ieee-operations", "fused-multiply-add"): (FMA, *STUCK_BIT),
    ("ieee-operations", "flushing"): (PAIRWISE, flush_result, "bits & format.sign_bit", "0"),
    ("single-product", "above-the-floor"): (VOLTA, *ROUNDS_UP),
    ("single-product", "at-any-exponent"): (TURING, *ROUNDS_UP),
    ("correctly-rounded", "exact-sum"): (EXACT, *STUCK_BIT),
    ("lossless", "aligned"): (VOLTA, *ROUNDS_UP),
    ("lossless", "pairwise"): (PAIRWISE, PairwiseSum.tree, "(left, right,", "(left, left,"),
    ("lossless", "integers"): (CLAMPED, saturate, "format.largest)", "format.largest - 1)"),
    ("error-bound", "one-block"): (VOLTA, truncate, "term.exponent, 0)", "term.exponent, 1)"),
    ("product-bound", "induction"): (VOLTA, Recurrence._size, " + total.error", ""),
    ("product-bound", "addition"): (VOLTA, Recurrence.add, "x.error + y.error", "x.error"),
    ("sign-symmetry", "negation"): (VOLTA, truncate, "-magnitude,", "-magnitude - 1,"),
    ("monotonic", "in-c"): (VOLTA, truncate, "-magnitude, magnitude", "magnitude, -magnitude"),
    ("monotonic", "in-a-product"): (FMA, spread, "-magnitude, magnitude", "magnitude, -magnitude"),
    ("zero-padding", "any-zero"): (VOLTA, *ZEROS_COUNT),
    ("zero-padding", "shorter-block"): (VOLTA, truncate, "magnitude), exp", "magnitude + 1), exp"),
    ("zero-padding", "empty-block"): (VOLTA, truncate, "term.exponent, 0)", "term.exponent, 1)"),
    ("scaling", "doubling"): (VOLTA, truncate, "term.exponent, 0)", "term.exponent, exponent & 1)"),
    ("accumulator-width", "enough"): (
        VOLTA,
        truncate,
        "term.significand,",
        "2 * term.significand,",
    ),
    ("special-values", "propagation"): (VOLTA, multiply, "| (x.zero & y.infinite)", ""),
    ("equivalence", "same-bits"): (TURING, Arithmetic.dot, "rule = self", "rule, c = self, c & -2"),
}


def test_the_product_bound_counts_a_loss_that_is_too_small_for_float64(monkeypatch):
    unit = mmaspec.custom_unit(a_format="f64", block_size=2, fraction_bits=1100)
    induction = THEOREMS["product-bound"].claims[0]
    arguments = induction.lemma, unit.arithmetic, *induction.inputs(unit.arithmetic)
    Prover().prove(*arguments)
    monkeypatch.setattr(recurrence, "_unit_lost", lambda rule: 3 * 2.0**-1100)
    with pytest.raises(Unproved, match="does not follow"):
        Prover().prove(*arguments)


@pytest.fixture(scope="module")
def sound_prover():
    return Prover()


OF_LATER_RULES = [
    ("error-bound", "one-block", COMPLEMENT, complement, "negative, -1, 1)", "negative, -2, 2)"),
    ("error-bound", "one-block", ROUND_DOWN, drop_small, "<= unit", "<= unit + 1"),
    ("product-bound", "induction", FLUSHING, Recurrence._aligned, "(least) * 2", "(least)"),
    ("product-bound", "induction", FLUSHING, Recurrence._aligned, "error + products.fl", "error #"),
    ("sign-symmetry", "negation", COMPLEMENT, complement, "negative, -1, 1)", "negative, -1, 0)"),
]
ROWS = [*((*names, *row) for names, row in FAULTS.items()), *OF_LATER_RULES]


@pytest.mark.parametrize(
    ("theorem", "claim", "op", "fault"),
    [pytest.param(*row[:3], row[3:], id="-".join(row[:2])) for row in ROWS],
)
def test_a_planted_fault_fails_the_proof(theorem, claim, op, fault, monkeypatch, sound_prover):
    (instance,) = (one for one in instances([THEOREMS[theorem]], [op]) if one.blank.claim == claim)
    arguments = (instance.claim.lemma, instance.subject, *instance.claim.inputs(instance.subject))
    sound_prover.prove(*arguments)
    plant(monkeypatch, *fault)
    with pytest.raises(Unproved, match="does not follow"):
        Prover(answers=sound_prover.answers).prove(*arguments)


def test_every_claim_that_is_proved_has_a_planted_fault():
    proved = {(r.theorem, r.claim) for r in load().results if r.verdict == "proved"}
    assert proved == set(FAULTS)
