"""No hint can make a false statement pass."""

from contextlib import suppress
from itertools import count
from operator import add, and_, eq, le, lt, mul, ne, or_, sub, xor
from random import Random

import pytest

from mmaspec.arithmetic.fixed_point import Fixed
from mmaspec.arithmetic.integers import maximum, select
from mmaspec.backends.smtlib import Theory
from mmaspec.backends.symbolic import variable
from mmaspec_proofs.lemmas import Implication, Lemma, Prover, Unproved
from mmaspec_proofs.theorems.float_theory import from_fixed, holds
from mmaspec_proofs.theorems.relations import DOUBLED

X, Y = variable("x", 0, 200), variable("y", -50, 50)


def lemma(statement, hints=None, make=Lemma):
    made = make(lambda *arguments: Implication(True, statement(*arguments)))
    if hints:
        made.proof(hints)
    return made


def test_a_true_statement_passes_and_a_false_one_does_not():
    Prover().prove(lemma(lambda x: (x >> 1) + (x >> 1) <= x), X)
    with pytest.raises(Unproved, match="does not follow"):
        Prover().prove(lemma(lambda x: (x >> 1) + (x >> 1) == x), X)


def test_a_false_lemma_cannot_be_used():
    false = lemma(lambda x: x != 77)
    with pytest.raises(Unproved):
        Prover().prove(lemma(lambda x: x != 77, lambda proof, x: proof.use(false, x)), X)


def test_a_false_step_cannot_be_had():
    with pytest.raises(Unproved):
        Prover().prove(lemma(lambda x: x != 77, lambda proof, x: proof.have(x < 77)), X)


@pytest.mark.parametrize("make", [Lemma, Lemma.tight])
def test_a_lemma_proved_for_small_arguments_is_proved_again_for_large_ones(make):
    small, prover = lemma(lambda x: x * x != 10000, make=make), Prover()
    user = lemma(lambda x: x * x != 10000, lambda proof, x: proof.use(small, x))
    prover.prove(user, variable("small", 0, 60))
    with pytest.raises(Unproved):
        prover.prove(user, X)


def test_a_lemma_proved_for_equal_arguments_is_proved_again_for_distinct_ones():
    equal, prover = lemma(lambda x, y: x == y), Prover()
    user = lemma(lambda x, y: x == y, lambda proof, x, y: proof.use(equal, x, y))
    prover.prove(user, X, X)
    with pytest.raises(Unproved):
        prover.prove(user, X, variable("other", 0, 200))


def test_a_hidden_value_is_known_only_through_a_lemma():
    square = lemma(lambda y: y * y >= 0)

    def hide(proof, y):
        proof.hide(y * y)

    def use_and_hide(proof, y):
        proof.use(square, y)
        hide(proof, y)

    Prover().prove(lemma(lambda y: y * y + 1 > 0, use_and_hide), Y)
    with pytest.raises(Unproved):
        Prover().prove(lemma(lambda y: y * y + 1 > 0, hide), Y)


@pytest.mark.parametrize("bad", [-50, -1, 0, 1, 9, 10, 50])
def test_a_split_leaves_no_value_out(bad):
    def split(proof, y):
        proof.split(y, [-99, 0, 1, 10, 50, 51])

    Prover().prove(lemma(lambda y: y * y != 2, split), Y)
    with pytest.raises(Unproved):
        Prover().prove(lemma(lambda y: y != bad, split), Y)


@pytest.mark.parametrize("theory", Theory)
def test_no_theory_proves_a_false_statement(theory):
    def hints(proof, x, y):
        proof.theory = theory

    with pytest.raises(Unproved):
        Prover().prove(lemma(lambda x, y: (x * y) >> 3 != (x & y), hints), X, Y)


def test_a_time_out_is_not_a_proof():
    x, y, z = (variable(name, 0, 2**64) for name in "xyz")
    distributes = lemma(lambda x, y, z: (x * (y + z)) >> 7 == (x * y + x * z) >> 7)
    with pytest.raises(Unproved, match="timed out"):
        Prover(timeout=0.05).prove(distributes, x, y, z)


def test_a_local_lemma_cannot_capture_a_variable():
    """This would show that all bytes are equal, if z and x were one variable."""

    def hints(proof, x, y):
        proof.use(lemma(lambda z: z == x), y)

    all_equal = lemma(lambda x, y: x == y, hints)
    user = lemma(lambda x, y: x == y, lambda proof, x, y: proof.use(all_equal, x, y))
    with pytest.raises(TypeError, match="only speak of its own arguments"):
        Prover().prove(user, variable("p", 0, 255), variable("q", 0, 255))


def test_a_statement_says_the_same_of_an_int_as_of_a_symbol():
    """This would show that 2n = n: `counts` asks whether an exponent is an int."""
    doubling = lemma(
        lambda x: DOUBLED.counts(x, Fixed(x.count << 1, 0, 0)),
        lambda proof, x: proof.split(x.exponent, [1]),
        Lemma.tight,
    )
    user = lemma(lambda n, e: n << 1 == n, lambda proof, n, e: proof.use(doubling, Fixed(n, e, 0)))
    with pytest.raises(Unproved, match="does not follow"):
        Prover().prove(user, variable("n", 0, 255), variable("e", 0, 1))


def test_a_piece_of_a_split_is_not_a_namesake():
    whole, part = variable("x", 0, 1000), variable("x", 0, 9)
    false = lemma(lambda x, y: (x > 9) | (x == y), lambda proof, x, y: proof.split(x, [10]))
    with pytest.raises(Unproved):
        Prover().prove(false, whole, part)


def test_an_exact_value_is_only_for_rounding():
    """Its format follows its interval, so nothing else about it may be said."""
    with pytest.raises(TypeError, match="round it at once"):
        Prover().prove(lemma(lambda x: holds("fp.isNormal", from_fixed(Fixed(x, 0, 0)))), X)


OPERATORS = [add, sub, mul, and_, or_, xor, maximum, lambda x, y: select(x < y, x >> 1, abs(y))]


def random_condition(random):
    """A function of two integers."""

    def term(depth):
        if not depth:
            return random.choice([lambda x, y: x, lambda x, y: y, lambda x, y: constant])
        operator, left, right = random.choice(OPERATORS), term(depth - 1), term(depth - 1)
        return lambda x, y: operator(left(x, y), right(x, y))

    constant, left, right = random.randint(-4, 9), term(2), term(1)
    compare = random.choice([lt, le, eq, ne])
    return lambda x, y: compare(left(x, y), right(x, y))


def two_faced(random, condition):
    """The condition; or True, by what kind of integer it is given or by how often it is asked."""
    calls = count()
    cheat = random.choice(
        [
            lambda x: False,
            lambda x: isinstance(x, int),
            lambda x: getattr(x, "text", "").startswith("#"),
            lambda x: getattr(x, "high", 99) < 2,
            lambda x: next(calls) == 0,
        ]
    )
    return lambda x, y: cheat(x) or condition(x, y)


def random_hints(random, goal, depth):
    """Any step, about anything, with failures ignored. Lemmas often restate the goal."""
    steps = [(random.randrange(5), random.getrandbits(32)) for _ in range(random.randint(1, 4))]

    def hints(proof, x, y):
        for kind, seed in steps:
            own = Random(seed)
            condition = own.choice([goal, random_condition(own)])
            with suppress(Unproved, TypeError, AttributeError):  # the last two: a captured symbol
                if kind == 0:
                    proof.have(condition(x, y))
                elif kind == 1:
                    proof.hide(own.choice([x, x + y, condition(x, y)]))
                    proof.theory = own.choice(list(Theory))
                elif kind == 2:
                    proof.split(own.choice([x, y]), own.choice([range(-4, 5), [0], [1, 2]]))
                elif depth:
                    said = own.choice([two_faced(own, condition), lambda p, q: (p == x) & (q == y)])
                    inner = random_hints(own, said, depth - 1)
                    made = lemma(said, inner, own.choice([Lemma, Lemma.tight]))
                    proof.use(made, *own.choice([(x, y), (y, x), (x, x), (x, 1), (x + 0, -y)]))

    return hints


def test_random_hints_prove_no_false_statement():
    random, false_ones = Random(0), 0
    x, y = variable("x", 0, 3), variable("y", -2, 1)
    while false_ones < 120:
        point, false_ones = (random.randint(0, 3), random.randint(-2, 1)), false_ones + 1

        def goal(p, q, at=point):
            return (p != at[0]) | (q != at[1])

        false = lemma(goal, random_hints(random, goal, 2))
        with pytest.raises(Unproved):
            Prover().prove(false, x, y)
