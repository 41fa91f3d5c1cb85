"""Shrinking a mismatch on the device, and explaining it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, islice, zip_longest
from typing import Any

import numpy as np

from mmaspec.arithmetic import Operands
from mmaspec.conformance.neighbours import neighbours
from mmaspec.explaining.explanation import explain
from mmaspec.files.vectors import Vector
from mmaspec.search.simplifying import simplify
from mmaspec.values.recode import bits_dtype
from mmaspec.values.text import show_without_payload
from mmaspec_gpu.checks.results import Mismatch
from mmaspec_gpu.checks.trials import as_arrays, try_rows
from mmaspec_gpu.runner import Runner

MOST_SHRUNK = 8
"""How many of an instruction's mismatches are shrunk. They are taken from each stage in turn."""
_MOST_RUNS = 1000


def as_found(vector: Vector) -> Mismatch:
    """What a report shows of a mismatch until it has been shrunk."""
    shown = replace(vector, extra={})
    return Mismatch(shown, vector.extra["stage"], None, "\n".join(_bits(shown)))


def shrink_mismatches(runner: Runner, wrong: Sequence[Vector]) -> Iterator[Mismatch]:
    """Some mismatches, made small. Those that shrink to the same input count once."""
    stages = [list(group) for _, group in groupby(wrong, lambda vector: vector.extra["stage"])]
    found = set()
    for vector in islice(filter(None, chain.from_iterable(zip_longest(*stages))), MOST_SHRUNK):
        small = _shrunk(runner, vector)
        shown = replace(small or vector, extra={})
        if shown not in found:
            found.add(shown)
            yield Mismatch(shown, vector.extra["stage"], bool(small), _explanation(shown))


def _shrunk(runner: Runner, vector: Vector) -> Vector | None:
    """A simpler input on which the device still differs, or None if this one does so no longer."""
    model, runs, last = vector.op, 0, vector
    operands = vector.operands()

    def differs(selection: dict[str, Any], operands: Operands) -> bool:
        nonlocal runs, last
        if (runs := runs + 1) > _MOST_RUNS:
            return False
        trial = try_rows(runner, model, "shrunk", as_arrays(model, [operands]), **selection)
        (found,) = trial.vectors([0])
        if found.matches(found.expected()):
            return False
        last = found
        return True

    # A sparse vector keeps its selection, and the rest of its b, only if the mismatch needs them.
    for selection in _selections(vector):
        if differs(selection, operands):
            simplify(operands, model.dense, partial(differs, selection))
            return last
    return None


def _selections(vector: Vector) -> list[dict[str, Any]]:
    """Options of `try_rows`, from the plainest to those that give the vector itself."""
    if not (sparsity := vector.op.sparsity):
        return [{}]
    places = (np.array([vector.selected]) % sparsity.group).astype(np.int8)
    unselected = np.array([vector.b], bits_dtype(vector.op.b_format))
    return [{}, {"places": places}, {"places": places, "unselected": unselected}]


def _bits(vector: Vector) -> list[str]:
    """The input and both results."""
    format, record = vector.op.d_format, vector.to_record()
    # Only +0 may be left off, since that is the padding: on RDNA3 a product of -0 is not neutral.
    pairs = enumerate(zip(vector.a, vector.b, strict=True), 1)
    length = max((count for count, pair in pairs if any(pair)), default=1)
    shown = {"a": record["a"][:length], "b": record["b"][:length], "c": [record["c"]]}
    shown |= {name: record[name] for name in ("scale_a", "scale_b") if name in record}
    if vector.selected:
        shown["selected"] = map(str, vector.selected)
    lines = [f"{name:14} {','.join(patterns)}" for name, patterns in shown.items()]
    return lines + [
        f"{who:14} {format.hex(bits)}  {show_without_payload(bits, format)}"
        for who, bits in (("device", vector.d), ("specification", vector.expected()))
    ]


def _explanation(vector: Vector) -> str:
    """The bits, the changes to the rule that give the device's result, and the trace."""
    op, operands, lines = vector.op, vector.operands(), _bits(vector)
    changes = [
        other.name for other in neighbours(op.dense) if vector.matches(other.op.chain(operands))
    ]
    if changes:
        lines.append(f"Each of these changes gives the device's result: {', '.join(changes)}.")
    return "\n".join([*lines, str(explain(replace(vector, d=vector.expected())))])
