"""The built-in arithmetics' kernels against the readable oracle."""

import numpy as np
import pytest

import mmaspec
from bit_rows import by_arrays, by_reference, mixed_sample
from kernel_checks import (
    as_batch,
    assert_same_bits,
    check_kernels,
    check_plans,
    covering_instructions,
    edge_cases,
    paths,
    suite_cases,
)
from mmaspec.conformance.shipped import distinct_instructions
from mmaspec.search.sampling import sample
from mmaspec.values.recode import bits_dtype

UNITS = covering_instructions()
GENERATED_ONLY = {"xor-count"}


def each(units):
    return pytest.mark.parametrize("op", units, ids=lambda op: f"{op.arch} {op.name}")


every_unit = each(UNITS)
every_vector_unit = each([op for op in UNITS if paths(op).plans])


def test_the_units_have_each_k_of_each_circuit_and_each_format_on_each_side():
    def traits(ops):
        operands = ("a_format", "b_format")
        return {
            (*(x for x in vars(op.arithmetic).items() if x[0] not in operands), trait)
            for op in ops
            for trait in [op.k, *enumerate([op.a_format, op.b_format])]
        }

    assert traits(UNITS) == traits(distinct_instructions())


def test_every_chainable_unit_has_a_vector_kernel_unless_its_rule_is_listed():
    chainable = [op for op in distinct_instructions() if op.c_format == op.d_format]
    assert {op.arithmetic.name for op in chainable if not paths(op).plans} == GENERATED_ONLY


@every_unit
def test_edge_cases_reach_both_paths_and_get_the_oracles_bits(op):
    for sure, doubted in check_kernels(op, *edge_cases(op)):
        assert sure >= 10 and (doubted >= 1 or paths(op).plans[0].ieee or op.arithmetic.integer)


@every_unit
def test_conformance_suite(op):
    assert all(sure for sure, _ in check_kernels(op, *suite_cases(op)))


@every_vector_unit
def test_vector_kernels_equal_the_generated_kernel_on_many_more(op):
    """The oracle is too slow for so many. The tests above hold the generated kernel to it."""
    for length in (op.k, 3 * op.k):
        batch = as_batch(*mixed_sample(op, 2048, seed=1, length=length))
        check_plans(op, batch, paths(op).generated(*batch))


def just_below_two(format, shape, random):
    """Each row's magnitudes lie within its own distance of 2, and share a sign."""
    rows = shape[:1] + (1,) * (len(shape) - 1)
    reach = 1 << random.integers(format.fraction_bits + 1, size=rows)
    codes = (format.bias + 1 << format.fraction_bits) - 1 - random.integers(reach, size=shape)
    signs = random.integers(2, size=rows).astype(bits_dtype(format)) * format.sign_bit
    return codes.astype(signs.dtype) << format.padding_bits | signs


@each([op for op in UNITS if not op.arithmetic.integer])
def test_the_largest_sums_at_one_exponent(op):
    """These fill the vector kernels' 32-bit sums, and overflow some of them."""
    rows, random = list(sample(op, 512)), np.random.default_rng(0)
    for place, format in enumerate([op.a_format, op.b_format, op.c_format]):
        rows[place] = just_below_two(format, rows[place].shape, random)
    batch = as_batch(*rows)
    expected = paths(op).generated(*batch)
    assert_same_bits(expected[:8, 0, 0], by_reference(op, *(operand[:8] for operand in rows)))
    check_plans(op, batch, expected)


@each([op for op in UNITS if op.arithmetic.integer and op.arithmetic.multiplies])
def test_the_largest_integer_sums(op):
    """Every product of a result has one sign, so it is clamped just as its whole sum would be."""
    a, b = (np.array([-x.sign_bit, x.largest] * 20) for x in (op.a_format, op.b_format))
    length, ends = 1024, np.array([-(1 << 31), (1 << 31) - 1])
    sums = np.outer(a, b) * length
    C = (ends[1 * (sums > 0)] - sums + np.arange(-20, 20) // 2).clip(*ends)
    D = mmaspec.gemm(a[:, None].repeat(length, 1), b[None].repeat(length, 0), C, arch=op)
    clamped, wrapped = (C + sums).clip(*ends), (C + sums).astype(np.int32)
    assert (clamped != wrapped).any()
    assert np.array_equal(D, clamped if op.arithmetic.name == "saturating-sum" else wrapped)


@every_unit
def test_a_large_call_merges_the_paths(op):
    rows, expected = edge_cases(op)
    copies = (1 << 16) // rows[0].size + 1
    many = [np.concatenate([operand] * copies) for operand in rows]
    assert_same_bits(by_arrays(op, *many), np.tile(expected, copies))


@every_vector_unit
def test_everyday_inputs_stay_on_the_quickest_path(op):
    batch = as_batch(*sample(op, 2048))
    for sure, doubted in check_plans(op, batch, paths(op).generated(*batch))[:1]:
        assert doubted <= sure // 100
