"""`distinguish`: its witnesses, its proofs, and that it proves nothing false."""

import math
import time
from fractions import Fraction
from functools import partial
from itertools import product

import pytest

import mmaspec
from mmaspec.conformance.neighbours import neighbours
from mmaspec.conformance.shipped import shipped_suite
from mmaspec.conformance.suites import searched_suite
from mmaspec.search.contest import Contest
from mmaspec.search.limits import Limits
from mmaspec.values.exact import value_of
from mmaspec_proofs import distinguish
from mmaspec_proofs.distinguishing.integers import equal_as_integers
from mmaspec_proofs.distinguishing.matrix import differences
from mmaspec_proofs.distinguishing.pairs import equal_by_blocks
from mmaspec_proofs.distinguishing.queries import with_products
from mmaspec_proofs.lemmas import Prover

unit = partial(mmaspec.custom_unit, a_format="f16", fraction_bits=24, block_size=4)
tiny = partial(unit, a_format="e2m1", c_format="e2m1", d_format="e4m2", block_size=2)


def soon():
    return time.monotonic() + 600


def operands_of(vector):
    op = vector.op
    named = [*((x, op.a_format) for x in vector.a), *((x, op.b_format) for x in vector.b)]
    return [(value_of(bits, format), format) for bits, format in [*named, (vector.c, op.c_format)]]


def products_of(vector):
    return sum(bool(a or b) for a, b in zip(vector.a, vector.b, strict=True))


def assert_separates(vectors, values):
    assert all(vector.d == vector.expected() for vector in vectors)
    assert len({str(value_of(vector.d, vector.op.d_format)) for vector in vectors}) == values
    assert len({str([value for value, _ in operands_of(vector)]) for vector in vectors}) == 1


@pytest.mark.thorough
def test_every_pair_of_architectures_has_a_witness_or_a_proof():
    rows = differences()
    for row in rows:
        assert row.verdict in ("different", "equivalent")
        if row.verdict == "different":
            assert_separates(row.vectors, 2)
    f32 = {
        (x.type, x.first.arch, x.second.arch): x.verdict
        for x in rows
        if x.first.d_format.width > 16
    }
    assert sum(type == "f16" for type, *_ in f32) == math.comb(13, 2)
    assert f32["f16", "Turing", "Ampere"] == f32["f64", "Hopper", "CDNA2"] == "equivalent"
    assert f32["e4m3", "Hopper", "CDNA3"] == f32["e4m3", "Hopper", "Blackwell"] == "different"


def test_equal_units_are_grouped_and_one_input_separates_the_groups():
    found = distinguish(mmaspec.architecture_names(), type="f16")
    assert [[op.arch for op in group] for group in found.groups] == [
        ["Volta"],
        ["Turing", "Ampere", "Ada Lovelace"],
        ["Hopper", "Blackwell", "RTX Blackwell", "Blackwell Ultra", "Thor", "DGX Spark"],
        ["CDNA1"],
        ["CDNA2"],
        ["CDNA3", "CDNA4"],
        ["RDNA3", "RDNA3.5"],
        ["RDNA4"],
    ]
    assert [vector.op.arch for vector in found.vectors] == mmaspec.architecture_names()
    assert_separates(found.vectors, 8)
    for value, format in operands_of(found.vectors[0]):
        assert value == 0 or Fraction(2) ** format.min_exponent <= abs(value) < math.inf


def test_the_seed_decides_the_witnesses_and_they_are_all_different():
    first, again, other = (distinguish("V100", "MI300X", count=20, seed=n) for n in (1, 1, 2))
    assert first == again != other
    assert len({vectors[0] for vectors in first.witnesses}) == 20
    for vectors in first.witnesses:
        assert_separates(vectors, 2)


def test_magnitudes_limit_every_operand():
    found = distinguish("A100", "H100", min_magnitude=100, max_magnitude=300, count=5)
    for vectors in found.witnesses:
        assert_separates(vectors, 2)
        assert all(value == 0 or 100 <= abs(value) <= 300 for value, _ in operands_of(vectors[0]))
    assert len(found.witnesses) == 5


@pytest.mark.parametrize(
    ("units", "options", "products"),
    [
        (("MI100", "MI250"), {}, 0),  # CDNA2 flushes a subnormal c.
        (("A100", "H100"), {}, 1),
        (("Ada", "H100"), {"type": "e4m3"}, 2),  # Only the blocks differ, so one product can't do.
    ],
)
def test_the_fewest_products_are_found_and_proved(units, options, products):
    found = distinguish(*units, fewest=True, count=2, timeout=600, **options)
    assert found.fewest and [products_of(x[0]) for x in found.witnesses] == [products] * 2


@pytest.mark.parametrize(
    "pair",
    [
        (tiny(fraction_bits=2), tiny(fraction_bits=3)),
        (tiny(fraction_bits=3), tiny(fraction_bits=3, block_size=1, k=2)),
        (tiny(fraction_bits=9), tiny(fraction_bits=9, rounding="nearest-even")),
        (tiny(fraction_bits=9), tiny(fraction_bits=10)),
    ],
)
def test_z3_finds_a_witness_with_one_product_exactly_where_enumeration_does(pair):
    contest, codes = Contest(pair), range(16)
    exists = any(
        len({op.reference(*rows, c) for op in pair}) == 2
        for a, b, c in product(codes, range(8), codes)
        for rows in (([a, 0], [b, 0]), ([0, a], [0, b]))
    )
    found = next(with_products(contest, 1, soon()), None)
    assert (found is not None) == exists
    assert found is None or contest.witness(found)


def test_skipping_idle_sums_keeps_the_witnesses_of_exact_and_pairwise_sums():
    formats = {"a_format": "e2m3", "d_format": "e4m4", "block_size": 2, "k": 4}
    pair = [mmaspec.custom_unit(rule, **formats) for rule in ("exact-sum", "pairwise-sum")]
    contest = Contest(pair, Limits(normal=True))
    assert next(with_products(contest, 0, soon()), None) is None
    assert contest.witness(next(with_products(contest, 1, soon())))


def test_a_floor_that_is_never_reached_is_proved_not_to_matter():
    found = distinguish(unit(k=8), unit(exponent_floor=-140), timeout=600)
    assert (found.verdict, found.match, found.length) == ("equivalent", "bits", 8)
    assert not found.vectors and "z3" in found.reason


def test_several_parameters_that_do_not_matter_are_settled_one_at_a_time():
    narrow = partial(unit, fraction_bits=7, block_size=2)
    found = distinguish(narrow(), narrow(exponent_floor=-150, rounding="down"), timeout=600)
    assert (found.verdict, found.reason) == ("equivalent", "z3 proved it block by block")


@pytest.mark.parametrize(
    "op",
    [
        mmaspec.instruction("V100", "mma.m8n8k4.f16.f16.f16.f16"),
        unit(7, a_format="e5m2", d_format="f16", fraction_bits=11, sum_bits=14, normalised_bits=14),
    ],
    ids=["rule-1", "rule-7"],
)
def test_no_neighbour_that_a_vector_catches_is_proved_equivalent(op):
    names, prover = (shipped_suite(op) or searched_suite(op)).caught, Prover()
    caught = [near for near in neighbours(op) if near.name in names]
    proved = [x.name for x in caught if equal_by_blocks(Contest([op, x.op]), prover, soon())]
    assert len(caught) > 15 and not proved


def test_a_proof_within_limits_does_not_hold_outside_them():
    pair = [tiny(fraction_bits=2, block_size=1, exponent_floor=floor) for floor in (0, 1)]
    assert distinguish(pair).verdict == "different"
    assert distinguish(pair, min_magnitude=2, timeout=600).verdict == "equivalent"


def test_units_that_differ_only_in_zeros_and_nans_are_equivalent_in_value():
    aligned = tiny(fraction_bits=20, rounding="nearest-even", c_format="e4m2", block_size=1)
    found = distinguish(aligned, mmaspec.custom_unit("fma-chain", a_format="e2m1", d_format="e4m2"))
    assert (found.verdict, found.match) == ("equivalent", "value")


def test_three_roundings_of_one_sum_can_not_give_three_values():
    units = [tiny(fraction_bits=9, rounding=way) for way in ("up", "down", "nearest-even")]
    found = distinguish(units, timeout=600)
    assert (found.verdict, len(found.groups), found.vectors) == ("inseparable", 3, ())


def test_a_time_out_is_unknown():
    found = distinguish(unit(), unit(exponent_floor=-140), timeout=0.001)
    assert (found.verdict, len(found.groups)) == ("unknown", 2)


@pytest.mark.parametrize(
    ("units", "options", "message"),
    [
        (["H100"], {}, "two or more"),
        (["V100", "H100"], {"type": "bf16"}, "Volta has no"),
        (["A100", "H100"], {"count": 0}, "at least 1"),
        (["A100", "H100"], {"seed": 1.5}, "an integer"),
        (["A100", "H100"], {"timeout": math.nan}, "at least"),
        (["A100", "H100"], {"min_magnitude": 2, "max_magnitude": 1}, "at least 2"),
        (["A100", "H100"], {"min_magnitude": 1e6}, "no f16 number"),
        ([unit(), mmaspec.default_instruction("B200", "mxfp8")], {}, "scales differ"),
        ([unit(c_format="f16"), unit(k=8)], {}, "can't be chained"),
    ],
)
def test_bad_arguments_are_refused(units, options, message):
    with pytest.raises(mmaspec.MmaspecError, match=message):
        distinguish(*units, **options)


def test_an_equivalence_does_not_claim_unspecified_bits():
    found = distinguish("A100", "MI250X", type="f64")
    assert (found.verdict, found.match) == ("equivalent", "value")


def test_integer_units_are_equal_just_where_their_blocks_cannot_matter():
    def pair(signs, neg_lo):
        return (
            mmaspec.instruction("A100", f"mma.m16n8k16.satfinite.s32.{signs}.s32"),
            mmaspec.instruction("RDNA3", f"v_wmma_i32_16x16x16_iu8 neg_lo:{neg_lo} clamp"),
        )

    assert distinguish(*pair("u8.u8", "[0,0,0]")).verdict == "equivalent"
    assert distinguish(*pair("s8.u8", "[1,0,0]")).verdict == "different"
    assert not equal_as_integers(Contest(pair("s8.u8", "[1,0,0]")), Prover(), math.inf)
    wide = mmaspec.custom_unit("wrapping-sum", a_format="s8", block_size=16)
    assert distinguish(wide, "MI300X").verdict == "equivalent"


def test_a_sparse_unit_faces_only_sparse_ones():
    sparse, dense = (mmaspec.default_instruction("A100", "f16", sparse=x) for x in (True, False))
    found = distinguish(sparse, "RDNA4")
    assert (found.length, found.groups[0], found.vectors[0].op) == (32, [sparse], sparse)
    with pytest.raises(mmaspec.InputError, match="must all be dense, or all be sparse"):
        distinguish(dense, sparse)
