"""The matrix of differences: every pair of architectures, for every type that they share."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations

from mmaspec.conformance.shipped import description
from mmaspec.errors import InputError
from mmaspec.files.vectors import Vector
from mmaspec.formats import Format
from mmaspec.units.catalog import established_names, representatives
from mmaspec.units.defaults import OperandTypes, default_instruction, types_of
from mmaspec.units.instruction import Instruction
from mmaspec_proofs.distinguishing import Distinction, distinguish


@dataclass(frozen=True)
class Difference:
    """How two architectures' default instructions for one type and accumulator compare."""

    type: str
    first: Instruction
    second: Instruction
    verdict: str
    vectors: tuple[Vector, ...]
    """The witness on both, or nothing unless they are different."""


def shared_types() -> Iterator[tuple[OperandTypes, Instruction, Instruction]]:
    """Each pair of default instructions. AMD's fp8 formats count as NVIDIA's, which come first."""
    seen: list[tuple[OperandTypes, Format]] = []
    for op in (op for arch in established_names() for op in representatives(arch)):
        if any(types.fit(op) and result == op.d_format for types, result in seen):
            continue
        types, defaults = replace(types_of(op), either_fp8=True), []
        seen.append((types, op.d_format))
        for arch in established_names():
            with suppress(InputError):
                defaults.append(default_instruction(arch, types, accumulator=op.d_format))
        yield from ((types, *pair) for pair in combinations(defaults, 2))


def differences(*, mixed: bool = True) -> list[Difference]:
    """Compare every pair. Pairs with the same two arithmetics share one answer.

    Without `mixed`, the types whose A and B have different formats are left out.
    """
    answers: dict[tuple[str, str], Distinction] = {}
    rows = []
    for types, first, second in shared_types():
        if not mixed and types.a != types.b:
            continue
        if (key := (description(first), description(second))) not in answers:
            answers[key] = distinguish(first, second)
        found = zip(answers[key].vectors, (first, second), strict=False)
        vectors = tuple(replace(vector, op=op) for vector, op in found)
        rows.append(Difference(str(types), first, second, answers[key].verdict, vectors))
    return rows
