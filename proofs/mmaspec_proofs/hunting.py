"""Where to look for a counterexample once a proof has failed. Nothing here needs to be trusted."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import lcm
from typing import Any

import numpy as np

from mmaspec import Instruction
from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec.arithmetic.integers import not_
from mmaspec.backends.integer_array import as_operands
from mmaspec.search.sampling import KINDS, sample
from mmaspec_proofs.encoding import with_values
from mmaspec_proofs.lemmas import Unproved
from mmaspec_proofs.solver import solve
from mmaspec_proofs.theorems.claims import Arguments, Claim, StepUnproved

_ROWS = (200, 4000)
"""How many inputs of each kind of sample are tried: first a few, which is often enough."""


def in_samples(claim: Claim, rule: Arithmetic, op: Instruction) -> Iterator[Arguments]:
    """Inputs of which the statement is false when it is run on whole arrays of them."""
    (shape,) = claim.inputs(rule)
    k, length = lcm(rule.block_size, rule.scale_block or 1), len(shape.a)
    unit = replace(op, form=replace(op.form, k=k))
    for count, kind in product(_ROWS, KINDS):
        a, b, c, *scales = sample(unit, count, kind, length=length + -length % k)
        scales = [scale[:, : len(shape.scale_a)] for scale in scales]
        arrays = a[:, :length], b[:, :length], c, *scales
        holds = claim.lemma.statement(rule, as_operands(*arrays)).holds
        false = np.flatnonzero(np.broadcast_to(getattr(holds, "values", holds), count) == 0)
        if false.size:
            simplest = false[np.argmin(np.count_nonzero(arrays[0][false], axis=1))]
            yield (Operands(*(array[simplest].tolist() for array in arrays)),)


def from_the_solver(
    claim: Claim, subject: Any, failure: Unproved, timeout: float
) -> Iterator[Arguments]:
    """Inputs that the solver finds: with one product, then with two, and then with any.

    It soon finds the one input that reaches a rare case, but only in a small formula. Where the
    proof says which step failed, it looks among the inputs on which that step goes wrong.
    """
    unknowns = claim.inputs(subject)
    false = not_(claim.lemma.statement(subject, *unknowns).holds)
    rows = [row for x in unknowns if isinstance(x, Operands) for row in (x.a, x.b)]
    few = range(1, min(max(map(len, rows), default=0), 3))
    aim = failure.aim if isinstance(failure, StepUnproved) else True
    searches = [[aim, *(bits == 0 for row in rows for bits in row[kept:])] for kept in few]
    for conditions in (*searches, [aim]):
        answer = solve(false, *conditions, timeout=timeout)
        if answer.status == "sat":
            yield with_values(unknowns, answer.values)
