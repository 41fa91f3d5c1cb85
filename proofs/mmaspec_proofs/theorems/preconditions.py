"""Every stage is called as it requires."""

from collections.abc import Callable
from typing import Any

from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec.arithmetic.integers import all_
from mmaspec.arithmetic.numbers import largest_exponent
from mmaspec.arithmetic.stages import PRECONDITIONS, intercept
from mmaspec.backends.smtlib import Theory
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.claims import Claim, Theorem
from mmaspec_proofs.theorems.definitions import result
from mmaspec_proofs.theorems.stage_facts import calls_in, exponent_is_largest


@Lemma
def preconditions_hold(rule: Arithmetic, x: Operands) -> Implication:
    conditions = []

    def note(body: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        if body in PRECONDITIONS:
            conditions.append(PRECONDITIONS[body](*arguments))
        return body(*arguments)

    with intercept(note):
        result(rule, x)
    return Implication(True, all_(conditions))


@preconditions_hold.proof
def _(proof: Proof, rule: Arithmetic, x: Operands) -> None:
    proof.theory = Theory.LINEAR
    for call in calls_in(rule, x, largest_exponent):
        proof.use(exponent_is_largest, *call.arguments)
        proof.hide(call.result, call.arguments)


PRECONDITIONS_HOLD = Theorem(
    "preconditions",
    "Every stage is called as it requires",
    (
        Claim(
            name="stages",
            statement="For all operands of one block, each call of a stage meets that stage's "
            "precondition: no term is aligned to an exponent below its own, and the values that "
            "are added share one exponent.",
            lemma=preconditions_hold,
        ),
    ),
)
