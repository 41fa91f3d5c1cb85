"""Shrinking a mismatch on the device, and explaining it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest

from mmaspec.arithmetic import Operands
from mmaspec.conformance.neighbours import neighbours
from mmaspec.explaining.explanation import explain
from mmaspec.files.vectors import Vector
from mmaspec.search.simplifying import simplify, used_positions
from mmaspec.values.text import show_without_payload
from mmaspec_gpu.checks.results import Mismatch
from mmaspec_gpu.checks.trials import Trial, as_arrays, operands_of
from mmaspec_gpu.runner import Runner

MOST_SHRUNK = 8
"""How many of an instruction's mismatches are shrunk. They are taken from each stage in turn."""
_MOST_RUNS = 1000


def shrink_mismatches(runner: Runner, trials: Sequence[Trial]) -> list[Mismatch]:
    """The trials' mismatches, made small. Those that shrink to the same input count once."""
    turns = zip_longest(*(trial.vectors(trial.wrong[:MOST_SHRUNK]) for trial in trials))
    chosen = islice(filter(None, chain.from_iterable(turns)), MOST_SHRUNK)
    found: dict[Vector, Mismatch] = {}
    for vector in chosen:
        small = _shrunk(runner, vector)
        shown = replace(small or vector, extra={})
        if shown not in found:
            found[shown] = Mismatch(shown, vector.extra["stage"], bool(small), _explanation(shown))
    return list(found.values())


def _shrunk(runner: Runner, vector: Vector) -> Vector | None:
    """A simpler input on which the device still differs, or None if this one does so no longer."""
    model, runs, last = vector.op, 0, vector

    def differs(operands: Operands) -> bool:
        nonlocal runs, last
        if (runs := runs + 1) > _MOST_RUNS:
            return False
        d = runner.dot(*as_arrays(model, [operands])).item()
        if model.agrees(d, model.chain(operands)):
            return False
        last = Vector(
            model, operands.a, operands.b, operands.c, d, operands.scale_a, operands.scale_b
        )
        return True

    if not differs(operands := operands_of(vector, model)):
        return None
    simplify(operands, model, differs)
    return last


def _explanation(vector: Vector) -> str:
    """The input, both results, the changes to the rule that give the device's, and the trace."""
    op, format = vector.op, vector.op.d_format
    record = vector.to_record()
    length = max(used_positions(vector.a, vector.b), default=0) + 1
    shown = {"a": record["a"][:length], "b": record["b"][:length], "c": [record["c"]]}
    shown |= {name: record[name] for name in ("scale_a", "scale_b") if name in record}
    lines = [f"{name:14} {','.join(patterns)}" for name, patterns in shown.items()]
    lines += [
        f"{who:14} {format.hex(bits)}  {show_without_payload(bits, format)}"
        for who, bits in (("device", vector.d), ("specification", vector.expected()))
    ]
    operands = operands_of(vector, op)
    changes = [other.name for other in neighbours(op) if vector.matches(other.op.chain(operands))]
    if changes:
        lines.append(f"Each of these changes gives the device's result: {', '.join(changes)}.")
    return "\n".join([*lines, str(explain(replace(vector, d=vector.expected())))])
