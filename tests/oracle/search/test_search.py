"""The solver-free side: batches, neighbours, disputes and the search."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

import mmaspec
from mmaspec.arithmetic import Operands
from mmaspec.backends.integer_array import IntegerArray
from mmaspec.conformance.disputes import DISPUTES
from mmaspec.conformance.neighbours import neighbours
from mmaspec.conformance.shipped import distinct_instructions
from mmaspec.conformance.suites import hunting_grounds
from mmaspec.search.contest import Inputs
from mmaspec.search.sampling import KINDS, sample
from mmaspec.search.separating import separate
from mmaspec.values.exact import value_of

ONE_OF_EACH_RULE = list({type(op.arithmetic): op for op in distinct_instructions()}.values())
EDGES = [
    0,
    1,
    -1,
    3,
    2**31,
    -(2**31),
    2**61,
    2**62 - 1,
    -(2**62),
    2**63 - 1,
    -(2**63),
    2**63,
    7**40,
]
OPERATIONS = {
    "add": lambda x, y: x + y,
    "subtract": lambda x, y: x - y,
    "multiply": lambda x, y: x * y,
    "and": lambda x, y: x & y,
    "or": lambda x, y: x | y,
    "less": lambda x, y: x < y,
    "left": lambda x, y: x << (y & 127),
    "right": lambda x, y: x >> (y & 127),
    "length": lambda x, y: (-x).bit_length() + abs(y),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_batches_compute_as_python_does_where_a_machine_word_would_overflow(name):
    operation = OPERATIONS[name]
    for x in EDGES:
        for y in EDGES:
            p, q = (IntegerArray(np.array([value], object)) for value in (x, y))
            for result in (operation(p, q), operation(p, y), operation(x, q)):
                got = result.values[0] if isinstance(result, IntegerArray) else result
                assert int(got) == operation(x, y), (x, y)


@pytest.mark.parametrize("op", ONE_OF_EACH_RULE, ids=lambda op: op.arithmetic.name)
def test_batches_give_the_plain_oracles_results(op):
    arrays = [[array.tolist() for array in sample(op, 8, kind)] for kind in KINDS]
    dense = Inputs.of([Operands(*row) for drawn in arrays for row in zip(*drawn, strict=True)])
    sparse = next(islice(hunting_grounds(op, 0), 2, None)).take(np.arange(40))
    for inputs in (dense, sparse):
        expected = [op.chain(inputs.one(index, op.k)) for index in range(40)]
        assert inputs.results(op, op.k).tolist() == expected


@pytest.mark.parametrize(
    "op",
    [op for op in ONE_OF_EACH_RULE if not op.arithmetic.integer],
    ids=lambda op: op.arithmetic.name,
)
def test_neighbours_are_near_so_that_small_whole_numbers_do_not_tell_them(op):
    one, two = (op.a_format.bias + n << op.a_format.fraction_bits for n in (0, 1))
    a = [code << op.a_format.padding_bits for code in (one, two)]
    b = [op.b_format.bias << op.b_format.fraction_bits + op.b_format.padding_bits] * 2
    c = op.c_format.bias << op.c_format.fraction_bits
    format = op.scale_format
    scales = [format.bias << format.fraction_bits] if format else None
    for near in neighbours(op):
        assert near.op.arithmetic != op.arithmetic
        d = near.op.reference(a, b, c, scale_a=scales, scale_b=scales)
        assert value_of(d, op.d_format) == 4, near.name


def test_the_oracle_gives_the_answers_of_the_model_that_it_follows():
    published = [0x0002, 0, 0x7F800000, 0x40000000, 0x3F7FFFFF, 0x4B800000]
    assert [dispute.ours for dispute in DISPUTES] == published


@pytest.mark.parametrize("dispute", DISPUTES, ids=lambda dispute: dispute.name)
def test_a_neighbour_gives_the_other_models_answer(dispute):
    (other,) = [near.op for near in neighbours(dispute.op) if near.name == dispute.neighbour]
    assert replace(dispute.vector, op=other).expected() == dispute.theirs != dispute.ours


def test_the_search_separates_units_of_different_depths_and_formats():
    units = [mmaspec.default_instruction(arch, "fp8") for arch in ("Ada", "H100", "MI300X")]
    units[0] = mmaspec.instruction("Ada", "mma.m16n8k16.f32.e4m3.e4m3.f32")
    vectors = separate(units)
    assert [vector.op for vector in vectors] == units
    assert len({vector.expected() for vector in vectors}) == 3
    assert len({tuple(value_of(x, v.op.a_format) for x in v.a) for v in vectors}) == 1


def test_the_search_finds_nothing_between_equal_units():
    assert separate([mmaspec.default_instruction(arch, "f16") for arch in ("T4", "A100")]) is None
