"""No hint can make a false statement pass."""

import pytest

from mmaspec.backends.smtlib import Theory
from mmaspec.backends.symbolic import variable
from mmaspec_proofs.lemmas import Implication, Lemma, Prover, Unproved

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
