"""Which instructions to run on a device, and what to compare each with."""

from collections.abc import Sequence
from dataclasses import dataclass

from mmaspec.architectures import all_architectures
from mmaspec.architectures.definition import Architecture
from mmaspec.errors import InputError
from mmaspec.units.catalog import architecture, as_unit, instruction, representatives
from mmaspec.units.defaults import operand_types, types_of
from mmaspec.units.instruction import Instruction
from mmaspec_gpu.kernels import amd, usual_shape


@dataclass(frozen=True)
class Subject:
    """An instruction to run, and the arithmetic that it should have."""

    op: Instruction
    model: Instruction
    modelled: bool = True
    """False where the model is only another GPU's instruction of the same name."""
    named: bool = False
    """Whether it was asked for by name."""


def architecture_of(target: str) -> Architecture | None:
    """The architecture of a compiler target, if it is modelled. Old names count too."""
    for arch in all_architectures():
        if target in (*arch.targets, *arch.products.split(", ")):
            return arch
    return None


def target_of(name: str) -> str:
    """The target to compile for: the one named, or else the one that has every instruction."""
    if as_unit(name):
        raise InputError("a custom unit has no kernels to compile: name an architecture")
    arch, typed = architecture(name), name.strip().lower()
    return next((target for target in arch.targets if target.startswith(typed)), arch.targets[0])


def select(target: str, arch: str | None, names: Sequence[str], type: str | None) -> list[Subject]:
    """The subjects for a target. `arch` is a model to compare with, and may be a custom unit."""
    unit = None if arch is None else as_unit(arch)
    claimed = None if arch is None or unit else architecture(arch)
    own = own_architecture(target, claimed)
    sources = [own] if own else _relatives(target)
    ops = [_named(sources, name) for name in names] or _every_form(sources)
    if type is not None:
        wanted = operand_types(type)
        if not (ops := [op for op in ops if wanted.fit(op)]):
            raise InputError(f"no chosen instruction of {target} takes {wanted}")
    if unit:
        return [Subject(op, unit) for op in _like(unit, ops, bool(names))]
    return [Subject(op, op, own is not None, bool(names)) for op in dict.fromkeys(ops)]


def own_architecture(target: str, claimed: Architecture | None) -> Architecture | None:
    """The architecture to hold a device to. Only one that isn't modelled can be given another."""
    own = architecture_of(target)
    if claimed and own and claimed is not own:
        raise InputError(f"this GPU is {own.name} ({target}), not {claimed.name}")
    if claimed and claimed.vendor != _vendor(target):
        raise InputError(f"this GPU ({target}) can't run {claimed.vendor}'s instructions")
    return own or claimed


def _vendor(target: str) -> str:
    return "NVIDIA" if target.startswith("sm_") else "AMD"


def _relatives(target: str) -> list[Architecture]:
    """The architectures whose instructions a target may have, the newest first.

    AMD's generations give one name to instructions with other layouts, so its own comes alone.
    """
    vendor = _vendor(target)
    archs = [a for a in reversed(all_architectures()) if a.vendor == vendor and not a.assumed]
    alike = [arch for arch in archs if vendor == "AMD" and arch.targets[0][:-2] == target[:-2]]
    return alike or archs


def _named(sources: Sequence[Architecture], name: str) -> Instruction:
    """The instruction of the first architecture that has it. If none does, the first says why."""
    refusals = []
    for arch in sources:
        try:
            return instruction(arch.name, name)
        except InputError as error:
            refusals.append(error)
    raise refusals[0]


def _every_form(sources: Sequence[Architecture]) -> list[Instruction]:
    """Each form in its usual shape, from the first architecture that has it under any name."""
    found: dict[str, Instruction] = {}
    for arch in sources:
        for op in map(usual_shape, representatives(arch.name)):
            found.setdefault(amd.call(op) if op.family == "v_mfma" else op.name, op)
    return list(found.values())


def _like(unit: Instruction, ops: Sequence[Instruction], named: bool) -> list[Instruction]:
    """The instructions that can take a custom unit's operands: all those named, or the first."""

    def signature(op: Instruction) -> tuple[object, ...]:
        return types_of(op), op.c_format, op.d_format, op.k, op.sparsity

    fitting = [op for op in ops if signature(op) == signature(unit)]
    if not fitting or (named and len(fitting) < len(ops)):
        raise InputError(
            f"{unit.name} takes {types_of(unit)}, with k = {unit.k} and a result in "
            f"{unit.d_format}: "
            + ("a named instruction does not" if named else "no instruction does")
        )
    return fitting if named else fitting[:1]
