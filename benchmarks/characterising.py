"""Characterising units.

`characterise` is given each unit as a function of bit patterns. A unit counts as recovered only if
what is found has the same parameters, or z3 proves it the same function.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from benchmarks.figures import Figure
from benchmarks.random_units import random_unit
from mmaspec.conformance.shipped import distinct_instructions
from mmaspec.identifying.characterisation import characterise
from mmaspec.identifying.probing.black_box import Rows
from mmaspec.units.defaults import types_of
from mmaspec.units.instruction import Instruction
from mmaspec_proofs.distinguishing import distinguish


def _recovery(op: Instruction, seconds: float) -> str:
    """How the unit that `characterise` finds compares with the true one."""
    unit = characterise(
        lambda a, b, c: Rows(a, b, c).results(op),
        types_of(op),
        op.k,
        accumulator=op.d_format,
        c_format=op.c_format,
        bits=True,
    ).unit
    if unit is None:
        return "refused"
    if unit.arithmetic == op.arithmetic:
        return "same"
    return distinguish(op, unit, timeout=seconds).verdict


def _recovered(name: str, ops: Sequence[Instruction], seconds: float) -> Figure:
    counts = Counter(_recovery(op, seconds) for op in ops)
    same, proved, unknown = (counts[outcome] for outcome in ("same", "equivalent", "unknown"))
    detail = (
        f"of {len(ops)}, {same} have the same parameters, {proved} are proved equivalent, "
        f"and {unknown} have neither a proof nor a witness after {seconds:g} s"
    )
    share = 100 * (same + proved) / len(ops)
    return Figure(f"{name} rule 1 units recovered", share, "%", at_least=100, detail=detail)


def run() -> Iterator[Figure]:
    """The figures."""
    built_in = [op for op in distinct_instructions() if op.arithmetic.number == 1]
    yield _recovered("Built-in", built_in, 120)
    yield _recovered("Random", [random_unit(seed) for seed in range(100)], 60)
