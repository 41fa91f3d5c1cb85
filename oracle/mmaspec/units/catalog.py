"""Finding architectures and instructions by name."""

import re
from functools import cache, lru_cache
from os import PathLike

from mmaspec.architectures import all_architectures, evidence
from mmaspec.architectures.definition import Architecture, Form
from mmaspec.errors import InputError, InputTypeError, suggest
from mmaspec.units import names
from mmaspec.units.custom import load_unit
from mmaspec.units.instruction import Instruction

ArchLike = str | Instruction | PathLike[str]
"""An architecture's, product's or target's name; a custom unit; or the path of a unit's file."""


def _squeeze(name: str) -> str:
    """Drop case, spacing, brand words and the suffixes that name a board, not a chip."""
    name = re.sub(r"\b(nvidia|amd|geforce|tesla|instinct)\b|:(sramecc|xnack)[+-]", "", name.lower())
    name = re.sub(r"[\s_-]+", "", name)
    return re.sub(r"(?<=\d)(sxm\d?|pcie|nvl|\d\dgb|hbm\de?|ti|super)+$", "", name)


@cache
def _architectures_by_name() -> dict[str, Architecture]:
    return {
        name: arch
        for arch in all_architectures()
        for name in (arch.name, *arch.targets, *arch.products.split(", "))
    }


def architecture(name: str) -> Architecture:
    """The architecture that a name such as Hopper, H100 or sm_90a means."""
    if not isinstance(name, str):
        raise InputTypeError(f"an architecture is named by a string such as 'H100', not {name!r}")
    wanted = _squeeze(name)
    for known, arch in _architectures_by_name().items():
        if _squeeze(known) == wanted:
            return arch
    raise InputError(
        f"{name!r} is not an architecture that mmaspec models, and it never takes a neighbour "
        f"in its place. {suggest(name, _architectures_by_name())} "
        f"Modelled: {', '.join(architecture_names())}."
    )


def architecture_names() -> list[str]:
    """The names of the architectures that are modelled."""
    return [arch.name for arch in all_architectures()]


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
    return _instruction(architecture(arch), name)  # type: ignore[arg-type]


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
    others = ", ".join(other.name for other in all_architectures() if _find(other, name))
    elsewhere = f" It exists on {others}." if others else ""
    raise InputError(
        f"{arch.name} has no instruction {name!r}.{elsewhere} {suggest(name, _near(arch, name))}"
    )


def _find(arch: Architecture, name: str) -> list[tuple[Form, tuple[int, int]]]:
    if ptx := names.read_ptx(name):
        return [(form, ptx.shape) for form in arch.forms if names.matches_ptx(form, ptx)]
    return [(form, shape) for form in arch.forms if (shape := names.matches_other(form, name))]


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
    origin = evidence.CUDA_COMPILER if form.arithmetic.compiled else evidence.MMA_SIM
    sources = dict.fromkeys(measurement.source for measurement in measurements)
    return evidence.Evidence((*sources, origin), measurements)
