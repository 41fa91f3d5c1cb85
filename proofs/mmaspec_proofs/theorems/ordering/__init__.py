"""Two runs of the oracle that differ in one term: lemmas that carry their order to the results."""

from dataclasses import replace
from typing import Any

from mmaspec.arithmetic import AlignedSum, Arithmetic, FlooredSum, Operands
from mmaspec.arithmetic.numbers import find_special
from mmaspec.arithmetic.rounding import round_to_format
from mmaspec.backends.smtlib import Theory
from mmaspec_proofs.lemmas import Proof
from mmaspec_proofs.theorems.definitions import terms_of
from mmaspec_proofs.theorems.ordering.endings import ending_keeps_order, in_units, units_keep_order
from mmaspec_proofs.theorems.ordering.scalar_steps import order_scalar_steps
from mmaspec_proofs.theorems.ordering.sums import order_aligned_sums, order_floored_sums
from mmaspec_proofs.theorems.stage_facts import Ending, calls_in


def order_runs(
    proof: Proof, rule: Arithmetic, x: Operands, y: Operands, c_gains: Any = None
) -> None:
    """Add the facts that order two runs' results, where c or the first product is no smaller.

    In rule 1, `c_gains` may add the fact that c gains enough, in place of the usual lemma.
    """
    proof.theory = Theory.LOGIC
    if isinstance(rule, AlignedSum):
        order_aligned_sums(proof, rule, x, y, c_gains)
    elif isinstance(rule, FlooredSum):
        order_floored_sums(proof, rule, x, y)
    else:
        order_scalar_steps(proof, rule, x, y)
        return
    totals = [calls_in(rule, z, round_to_format)[0].arguments[0] for z in (x, y)]
    specials = (find_special(terms_of(rule, z)) for z in (x, y))
    ending = replace(Ending.of(rule), normalised_bits=None)  # The totals have passed that stage.
    proof.use(units_keep_order, *totals)
    proof.use(ending_keeps_order, *map(in_units, totals), *specials, ending)
