"""The symbolic integer means what `int` means: operator by operator, and rule by rule."""

import operator
import random

import pytest

import mmaspec
from mmaspec.arithmetic.integers import low_bits, maximum, minimum, select, total
from mmaspec.backends.smtlib import Theory
from mmaspec.backends.symbolic import any_operands, bounds, variable
from mmaspec.search.sampling import sample
from mmaspec_proofs.lemmas import map_symbols
from mmaspec_proofs.solver import solve

OPERATORS = {
    name: getattr(operator, name)
    for name in ["add", "sub", "mul", "and_", "or_", "xor", "lt", "le", "gt", "ge", "eq", "ne"]
} | {
    "neg": lambda x, y: -x,
    "abs": lambda x, y: abs(x),
    "bit_length": lambda x, y: x.bit_length(),
    "lshift": lambda x, y: x << abs(y),
    "rshift": lambda x, y: x >> abs(y),
    "low_bits": lambda x, y: low_bits(x, abs(y)),
    "select": lambda x, y: select(x < y, x, y + 3),
    "maximum": lambda x, y: maximum(x, y, -2),
    "minimum": lambda x, y: minimum(x, y, 5),
    "total": lambda x, y: total([x, 4, y, x]),
    "constants": lambda x, y: (x + 3) - 3 + (7 - y),
}
RANGES = [(0, 1), (-1, 0), (-4, 3), (-5, -2), (3, 6), (1, 1), (0, 0), (-4, -4)]


def mistakes(function, x_range, y_range):
    """A condition: the symbolic result differs from the plain one at some pair of values."""
    tag = f"{x_range}{y_range}"
    x, y = variable("x" + tag, *x_range), variable("y" + tag, *y_range)
    result, wrong = function(x, y), False
    for p in range(x_range[0], x_range[1] + 1):
        for q in range(y_range[0], y_range[1] + 1):
            expected = function(p, q)
            assert bounds(result)[0] <= expected <= bounds(result)[1]
            wrong = wrong | ((x == p) & (y == q) & (result != expected))
    return wrong


@pytest.mark.parametrize("name", OPERATORS)
def test_operator_equals_int_on_every_value(name):
    wrong = False
    for x_range in RANGES:
        for y_range in RANGES:
            wrong = wrong | mistakes(OPERATORS[name], x_range, y_range)
    assert solve(wrong).status == "unsat"


@pytest.mark.parametrize("theory", Theory)
def test_true_equations_stay_satisfiable_in_every_theory(theory):
    """A theory may forget, but must never rule out what really happens."""
    rng, facts = random.Random(1), []
    for case in range(60):
        plain = [rng.randint(-(2**70), 2**70), rng.randint(-9, 9), rng.randint(0, 1)]
        spread = [2**71, 9, 1]
        symbols = [
            variable(f"v{case}_{i}", value - rng.randint(0, size), value + rng.randint(1, size))
            for i, (value, size) in enumerate(zip(plain, spread, strict=True))
        ]
        facts += [symbol == value for symbol, value in zip(symbols, plain, strict=True)]
        for _ in range(4):
            function = OPERATORS[rng.choice(list(OPERATORS))]
            first, second = rng.randrange(len(plain)), rng.choice([1, 2])
            plain.append(function(plain[first], plain[second]))
            symbols.append(function(symbols[first], symbols[second]))
        facts.append(symbols[-1] == plain[-1])
    assert solve(*facts, theory=theory).status == "sat"


def test_the_solver_returns_values_within_the_intervals():
    x, y = variable("x", -100, 50), variable("y", 3, 9)
    assert solve(x * y == -91, y > 6).values == {"x": -13, "y": 7}
    assert solve(x * y == -901).status == "unsat"


def test_branching_and_negative_shifts_are_refused():
    x = variable("x", -1, 5)
    with pytest.raises(TypeError, match="can't branch"):
        bool(x > 0)
    with pytest.raises(ValueError, match="may be negative"):
        1 << x


def one_of_each_rule():
    chosen = {}
    for op in mmaspec.instructions():
        lanes = getattr(op.arithmetic, "lanes", 1)
        chosen.setdefault((type(op.arithmetic), op.d_format, lanes), op)
    custom = mmaspec.custom_unit(a_format="e4m4", block_size=3, fraction_bits=70, rounding="up")
    return [*chosen.values(), custom]


@pytest.mark.parametrize("op", one_of_each_rule(), ids=repr)
def test_encoding_equals_the_plain_oracle(op):
    unknowns = any_operands(op.arithmetic, op.k)
    result, flat = op.chain(unknowns), []
    map_symbols(lambda x, _: flat.append(x), unknowns)
    for kind in ("edge", "special", "cancelling"):
        a, b, c, *scales = (array[0].tolist() for array in sample(op, 1, kind, 5))
        values = [*a, *b, c, *(scale for row in scales for scale in row)]
        pinned = [x == value for x, value in zip(flat, values, strict=True)]
        expected = op.chain(op.operands(a, b, c, *scales))
        assert solve(*pinned, result != expected).status == "unsat"
