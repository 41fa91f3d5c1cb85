"""The generated parts of the architectures' pages."""

import importlib
import pkgutil
from collections.abc import Iterator, Sequence

import mmaspec.architectures
from mmaspec.architectures import all_architectures
from mmaspec.architectures.definition import Architecture
from mmaspec.units.catalog import representatives
from mmaspec.units.describe import describe_shapes, folded_name
from mmaspec.units.instruction import Instruction
from spec_pages import evidence, units
from spec_pages.markup import (
    architecture_link,
    grouped,
    instruction_name,
    listed,
    sentence,
    slug,
    table,
)


def overview() -> str:
    """Every architecture, and the table of contents of their pages."""
    rows = [
        [architecture_link(arch.name), f"`{arch.targets[0]}`", summary(arch)]
        for arch in all_architectures()
    ]
    pages = "\n".join(slug(arch.name) for arch in all_architectures())
    contents = f"```{{toctree}}\n:hidden:\n\n{pages}\n```"
    return f"{table(['Architecture', 'Target', 'In short'], rows)}\n\n{contents}"


def summary(arch: Architecture) -> str:
    """What the architecture's own file says of it, after its name."""
    package = mmaspec.architectures
    names = (found.name for found in pkgutil.iter_modules(package.__path__))
    modules = (importlib.import_module(f"{package.__name__}.{name}") for name in names)
    own = next(one for one in modules if getattr(one, "ARCHITECTURE", None) is arch)
    return sentence(str(own.__doc__).split(": ", 1)[-1])


def instructions(arch: Architecture) -> str:
    """A section for each family, with every instruction's rule, parameters and evidence."""
    families = grouped(representatives(arch.name), lambda op: op.family)
    return "\n\n".join(part for ops in families.values() for part in _family(ops))


def _family(ops: Sequence[Instruction]) -> Iterator[str]:
    yield f"### {ops[0].family}"
    alike = grouped(ops, lambda op: (units.operand_class(op), units.behaviour(op)))
    rows = map(_row, alike.values())
    yield table(["Instructions", "Arithmetic", "Evidence"], rows, "forms stacked")
    if any(op.form.variant for op in ops):
        yield f"A variant's qualifier follows `{ops[0].family}`, and changes only the shapes."
    for shapes, group in grouped(ops, lambda op: describe_shapes(op.form)).items():
        if shapes:
            yield f"- {_variants(group, ops)}: {shapes}"


def _variants(some: Sequence[Instruction], family: Sequence[Instruction]) -> str:
    form = some[0].form
    name = f"`{form.family}.{form.variant}`" if form.variant else f"`{form.family}`"
    if not any(op.scale_format for op in family):
        return name
    scaling = listed(("with" if op.scale_format else "without" for op in some), " or ")
    return f"{name}, {scaling} scales"


def _row(ops: Sequence[Instruction]) -> list[str]:
    first = ops[0]
    paired = len({(op.a_format, op.b_format) for op in ops}) > 1
    names = listed((_pattern(op, paired) for op in _own_lines(ops)), "<br>")
    types = [f"A, B: {units.operands(ops)}", f"C: {first.c_format}", f"D: {first.d_format}"]
    types += [f"Scales: {units.scales(first)}"] if first.scale_format else []
    rule = units.rule_title(type(first.arithmetic))
    arithmetic = f"{rule}<br>{units.show_parameters(first.arithmetic)}"
    return [f"{names}<br><small>{' · '.join(types)}</small>", arithmetic, evidence.levels(ops)]


def _own_lines(ops: Sequence[Instruction]) -> list[Instruction]:
    """A variant is named only where its plain form's name has no letter for one of its sizes."""

    def plain_name(op: Instruction) -> str:
        return folded_name(op.form).replace(f".{op.form.variant}.", ".")

    plain_names = {plain_name(op) for op in ops if not op.form.variant}
    return [op for op in ops if not op.form.variant or plain_name(op) not in plain_names]


def _pattern(op: Instruction, paired: bool) -> str:
    spelling = folded_name(op.form)
    if paired:
        spelling = spelling.replace(f".{op.a_format}.{op.b_format}", ".A.B", 1)
    tiles = f" <small>{op.blocks}&nbsp;tiles</small>" if op.blocks > 1 else ""
    return instruction_name(spelling) + tiles
