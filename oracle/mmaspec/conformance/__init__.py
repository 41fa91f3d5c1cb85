"""Inputs that tell units apart, found without a solver."""

from mmaspec.errors import InputTypeError
from mmaspec.files.vectors import Vector
from mmaspec.units.instruction import Instruction

__all__ = ["conformance_suite"]


def conformance_suite(op: Instruction) -> list[Vector]:
    """Vectors that tell an instruction from its near neighbours, and cover its corner cases.

    Each is one instruction deep. The built-in instructions' suites are shipped with the package.
    A custom unit's is searched for, which takes a second or so and needs no solver.
    """
    from mmaspec.conformance.shipped import shipped_suite
    from mmaspec.conformance.sparse import as_dense, for_whole
    from mmaspec.conformance.suites import searched_suite

    if not isinstance(op, Instruction):
        raise InputTypeError(
            f"a suite is for an instruction, not for {op!r}: get one from mmaspec.instruction, "
            "default_instruction or load_unit"
        )
    return list((shipped_suite(op) or for_whole(op, searched_suite(as_dense(op)))).vectors)
