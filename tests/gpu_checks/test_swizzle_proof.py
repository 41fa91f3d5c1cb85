"""z3 proves each swizzle a bijection, by running the function that the kernels are packed with."""

import pytest
import z3

from mmaspec_gpu.layouts.shared_memory import ALIGNMENT, MODES, swizzle

X, Y = z3.BitVecs("x y", 32)
each_mode = pytest.mark.parametrize("width", MODES.values(), ids=MODES)


def verdict(claim):
    solver = z3.Solver()
    solver.add(z3.Not(claim))
    return {"unsat": "proved", "sat": "refuted", "unknown": "unknown"}[str(solver.check())]


def one_to_one(function):
    return z3.Implies(function(X) == function(Y), X == Y)


@each_mode
def test_a_swizzle_is_one_to_one_and_onto(width):
    assert verdict(one_to_one(lambda address: swizzle(address, width))) == "proved"
    assert verdict(swizzle(swizzle(X, width), width) == X) == "proved"


@each_mode
def test_a_swizzle_moves_whole_chunks_within_a_row_of_its_panel(width):
    assert verdict(swizzle(X, width) & -width == X & -width) == "proved"
    assert verdict(swizzle(X, width) & 15 == X & 15) == "proved"


@each_mode
def test_an_aligned_tile_is_swizzled_alike_wherever_it_lies(width):
    start = Y * ALIGNMENT
    assert verdict(swizzle(start + X, width) == start + swizzle(X, width)) == "proved"


def test_the_proof_refutes_a_swizzle_that_loses_bits():
    assert (
        verdict(one_to_one(lambda address: address | (swizzle(address, 128) ^ address)))
        == "refuted"
    )
