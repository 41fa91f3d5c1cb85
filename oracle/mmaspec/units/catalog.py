"""Finding architectures and instructions by name."""

import logging
from collections.abc import Iterable
from functools import cache, lru_cache
from os import PathLike
from typing import Any

from mmaspec.architectures import all_architectures, evidence
from mmaspec.architectures.definition import Architecture, Form
from mmaspec.errors import InputError, InputTypeError, suggest
from mmaspec.units import names
from mmaspec.units.custom import load_unit
from mmaspec.units.gpu_names import Capability, is_capability
from mmaspec.units.gpu_names import architecture as architecture
from mmaspec.units.instruction import Instruction

ArchLike = str | Capability | Instruction | PathLike[str]
"""An architecture's, product's or target's name; a custom unit; or the path of a unit's file."""

ASSUMPTIONS = logging.getLogger("mmaspec.assumed")
"""Told, at the level INFO, whenever an instruction is chosen whose arithmetic is only assumed."""


def architecture_names() -> list[str]:
    """The names of the architectures that are modelled."""
    return [arch.name for arch in all_architectures()]


def established_names() -> list[str]:
    """Those that are not merely assumed to compute as another does: what "all" stands for."""
    return [arch.name for arch in all_architectures() if not arch.assumed]


def several(archs: Any) -> list[ArchLike]:
    """One architecture or unit, or several, as a list."""
    one = isinstance(archs, str) or is_capability(archs) or not isinstance(archs, Iterable)
    return [archs] if one else list(archs)


def noted(op: Instruction) -> Instruction:
    """The instruction, once any assumption that it rests on has been logged."""
    if op.evidence.level is evidence.Level.ASSUMED:
        ASSUMPTIONS.info("on %s %s", op.arch, op.evidence.sources[-1].credit)
    return op


def as_unit(arch: ArchLike) -> Instruction | None:
    """The one instruction that stands in place of an architecture, if one does."""
    if isinstance(arch, Instruction):
        return arch
    if isinstance(arch, PathLike) or (isinstance(arch, str) and arch.lower().endswith(".toml")):
        return load_unit(arch)
    return None


def instruction(arch: ArchLike, name: str | None = None) -> Instruction:
    """The instruction of that name on that architecture. A custom unit needs no name."""
    if unit := as_unit(arch):
        if name not in (None, unit.name):
            raise InputError(f"{unit.name!r} is one instruction: it has none named {name!r}")
        return unit
    if not isinstance(name, str):
        raise InputTypeError(
            f"an instruction is named by a string, not {name!r}; "
            "default_instruction(arch, type) chooses one for a type"
        )
    return noted(_instruction(architecture(arch), name))  # type: ignore[arg-type]


@lru_cache(maxsize=1024)
def _instruction(arch: Architecture, name: str) -> Instruction:
    found = _find(arch, name)
    if len({form.arithmetic for form, _ in found}) == 1:
        return build(arch, *found[0])
    if found:
        choices = ", ".join(build(arch, *match).name for match in found)
        raise InputError(f"{name!r} names more than one instruction on {arch.name}: {choices}")
    if name.strip().lower() in {form.family for form in arch.forms}:
        raise InputError(
            f"{name!r} is a family of instructions. Give a whole name, with its shape and types: "
            f"mmaspec list {arch.name!r} --type TYPE shows them"
        )
    if reason := names.refusal(name, lambda plain: bool(_find(arch, plain))):
        raise InputError(f"mmaspec does not model {name!r}: {reason}")
    others = ", ".join(other.name for other in all_architectures() if _find(other, name))
    elsewhere = f" It exists on {others}." if others else ""
    raise InputError(
        f"{arch.name} has no instruction {name!r}.{elsewhere} {suggest(name, _near(arch, name))}"
    )


def _find(arch: Architecture, name: str) -> list[tuple[Form, tuple[int, int]]]:
    if ptx := names.read_ptx(name):
        forms = _by_key(arch).get(ptx.key, ())
        return [(form, ptx.shape) for form in forms if names.matches_ptx(form, ptx)]
    if arch.vendor == "AMD":
        return [(form, form.shapes[0]) for form in _by_key(arch).get(names.read_amd(name), ())]
    return [(form, shape) for form in arch.forms if (shape := names.matches_sass(form, name))]


@cache
def _by_key(arch: Architecture) -> dict[object, list[Form]]:
    forms: dict[object, list[Form]] = {}
    for form in arch.forms:
        forms.setdefault(names.key_of(form), []).append(form)
    return forms


def _near(arch: Architecture, name: str) -> list[str]:
    """One name for each form, in the shape nearest to the one that was asked for."""
    ptx = names.read_ptx(name)
    m, n = ptx.shape if ptx else (0, 0)
    nearest = (
        (form, min(form.shapes, key=lambda shape: abs(shape[0] - m) + abs(shape[1] - n)))
        for form in arch.forms
    )
    return [form.spelling.format(m=shape[0], n=shape[1]) for form, shape in nearest]


def instructions(arch: ArchLike | None = None) -> list[Instruction]:
    """Every instruction of an architecture, in every shape; or those of all architectures."""
    if arch is not None and (unit := as_unit(arch)):
        return [unit]
    return [build(one, form, shape) for one, form in _forms(arch) for shape in form.shapes]


def representatives(arch: ArchLike | None = None) -> list[Instruction]:
    """Like `instructions`, with only the smallest shape of each family of shapes."""
    if arch is not None and (unit := as_unit(arch)):
        return [unit]
    return [build(one, form, form.shapes[0]) for one, form in _forms(arch)]


def _forms(arch: ArchLike | None) -> list[tuple[Architecture, Form]]:
    chosen = all_architectures() if arch is None else [architecture(arch)]  # type: ignore[arg-type]
    if arch is not None and chosen[0].assumed:
        ASSUMPTIONS.info("on %s %s", chosen[0].name, chosen[0].source.credit)
    return [(one, form) for one in chosen for form in one.forms]


def build(arch: Architecture, form: Form, shape: tuple[int, int]) -> Instruction:
    """The instruction of a form that has this (m, n)."""
    return Instruction(arch.name, form, *shape, _evidence(arch, form))


def _circuit(form: Form) -> tuple[object, ...]:
    return "mma.sync" if form.family == "wmma" else form.family, form.arithmetic


@cache
def _measured(arch: Architecture) -> dict[tuple[object, ...], list[evidence.Measurement]]:
    measured: dict[tuple[object, ...], list[evidence.Measurement]] = {}
    for measurement in arch.measurements:
        forms = [_find(arch, name)[0][0] for name in measurement.instructions]
        for circuit in {_circuit(form) for form in forms}:
            measured.setdefault(circuit, []).append(measurement)
    return measured


def _evidence(arch: Architecture, form: Form) -> evidence.Evidence:
    measurements = tuple(_measured(arch).get(_circuit(form), ()))
    usual = evidence.CUDA_COMPILER if form.arithmetic.compiled else arch.source
    origin = arch.source if arch.assumed else form.source or usual
    sources = dict.fromkeys(measurement.source for measurement in measurements)
    return evidence.Evidence((*sources, origin), measurements)
