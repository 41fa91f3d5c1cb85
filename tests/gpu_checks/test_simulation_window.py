"""The simulation adds two terms in a narrow window. z3 proves that against the oracle."""

import pytest

from mmaspec.arithmetic.fma_chain import DirectedFmaChain
from mmaspec.arithmetic.rounding import Rounding
from mmaspec.backends.symbolic import any_operands, in_order, width
from mmaspec.formats import F64, Format
from mmaspec_gpu.simulation.graphs import traced
from mmaspec_proofs.solver import solve

SMALL, COARSE, FINER = Format("small", 3, 2, 3), Format("coarse", 3, 1, 3), Format("finer", 4, 3, 7)


def graphs(operand, result, rounding):
    formats = {"a_format": operand, "b_format": operand, "c_format": result, "d_format": result}
    rule = DirectedFmaChain(**formats, rounding=rounding)
    x = any_operands(rule, 1)
    return traced(rule.dot, x.a, x.b, x.c), rule.dot(x.a, x.b, x.c)


@pytest.mark.thorough
@pytest.mark.parametrize("rounding", Rounding)
@pytest.mark.parametrize("operand, result", [(SMALL, SMALL), (COARSE, FINER)])
def test_a_multiply_add_of_small_formats_is_the_oracles(operand, result, rounding):
    windowed, exact = graphs(operand, result, rounding)
    assert windowed is not exact
    assert solve(windowed != exact, timeout=600).status == "unsat"


@pytest.mark.parametrize("rounding", Rounding)
def test_f64_needs_no_huge_integer(rounding):
    windowed, exact = (max(map(width, in_order([x]))) for x in graphs(F64, F64, rounding))
    assert windowed <= 256 and exact > 4000
