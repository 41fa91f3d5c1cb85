"""The generated parts of the architectures' pages."""

import importlib
import pkgutil
import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import mmaspec.architectures
from mmaspec.architectures import all_architectures
from mmaspec.architectures.definition import Architecture
from mmaspec.units.catalog import representatives
from mmaspec.units.describe import describe_shapes, folded_name
from mmaspec.units.instruction import Instruction
from spec_pages import changes, evidence, gpus, units
from spec_pages.markup import folded, grouped, instruction_name, listed, sentence, slug, table

_SUMMARIES = Path(__file__).parents[3] / "spec/architectures/summaries.toml"
_ORDERED = "::ordered_metadata"
_AMD_PAIRS = {
    r"_[bf][fp]8_[bf][fp]8": "_A_B",
    r"cbsz:\d blgp:\d": "cbsz:A blgp:B",
    r"(_iu\d)( neg_lo:\S+)?": r"\1 neg_lo:[A,B,0]",
}
"""AMD's ways to name the formats of A and B, and the same with letters in their place."""


def overview() -> str:
    """Every architecture, and the table of contents of their pages."""
    rows = [
        [
            gpus.link(arch.name),
            re.sub(r"(?<!,) ", "&nbsp;", arch.products) + f"<br>`{arch.targets[0]}`",
            f"{evidence.shown(arch.source.level)} " * arch.assumed + summary(arch),
        ]
        for arch in all_architectures()
    ]
    pages = "\n".join(slug(arch.name) for arch in all_architectures())
    contents = f"```{{toctree}}\n:hidden:\n\n{pages}\n```"
    header = ["Architecture", "Products and target", "In short"]
    return f"{table(header, rows, 'stacked')}\n\n{contents}"


def summary(arch: Architecture) -> str:
    """What sets it apart. If the site has no summary of it, its own file's docstring serves."""
    if written := tomllib.loads(_SUMMARIES.read_text(encoding="utf-8")).get(arch.name):
        return " ".join(written.split())
    package = mmaspec.architectures
    names = (found.name for found in pkgutil.iter_modules(package.__path__))
    modules = (importlib.import_module(f"{package.__name__}.{name}") for name in names)
    own = next(one for one in modules if getattr(one, "ARCHITECTURE", None) is arch)
    return sentence(str(own.__doc__).split(": ", 1)[-1])


@cache
def taken_for(arch: Architecture) -> Architecture:
    """The established architecture that has the most of an assumed one's forms."""
    established = (other for other in all_architectures() if not other.assumed)
    return max(established, key=lambda other: len({*other.forms} & {*arch.forms}))


def departures(arch: Architecture) -> str:
    """How an assumed architecture's instructions differ from those of the one it is taken for."""
    model = taken_for(arch)
    parts = []
    for verb, one, other in (("lacks", model, arch), ("adds", arch, model)):
        forms = set(other.forms)
        if ops := [op for op in representatives(one.name) if op.form not in forms]:
            parts += [f"It {verb} these:", "\n".join(f"- {x}" for x in changes.described(ops))]
    return "\n\n".join(parts) or f"It is given all the instructions of {model.name}."


def instructions(arch: Architecture) -> str:
    """A section for each family, with every instruction's rule, parameters and evidence."""
    families = grouped(representatives(arch.name), lambda op: op.family).values()
    ordered = sorted(families, key=lambda ops: bool(ops[0].sparsity))
    sections = (part for ops in ordered for part in _family(ops))
    return "\n\n".join([units.key(representatives(arch.name)), *sections])


def _family(ops: Sequence[Instruction]) -> Iterator[str]:
    yield f"### {ops[0].family}"
    if ops[0].sparsity:
        yield (
            "These are [sparse](/spec/rules/sparsity.md): the rule and its parameters apply to the "
            "$k/2$ stored products."
        )
    if any(_ORDERED in op.name for op in ops):
        yield f"Each is also spelt with `sp{_ORDERED}`, which allows only ascending indices."
    for integer, some in grouped(ops, lambda op: op.arithmetic.integer).items():
        rows = table(
            ["Instructions", "Rule and parameters", "Evidence"], _rows(some), "forms stacked"
        )
        title = "Integer instructions" if integer else "Floating-point instructions"
        yield folded(title, rows) if integer or ops[0].sparsity else rows
    if variants := [op for op in ops if op.form.variant]:
        yield (
            "A variant, such as `.ws`, is named before the shape. It is given the plain "
            f"instruction's arithmetic, with this evidence: {evidence.levels(variants)}."
        )
    if shaped := [op for op in ops if len(op.form.shapes) > 1]:
        yield "In these names, M and N stand for the following sizes:"
    for shapes, group in grouped(shaped, lambda op: describe_shapes(op.form)).items():
        yield f"- {_variants(group, ops)}: {shapes}"


def _variants(some: Sequence[Instruction], family: Sequence[Instruction]) -> str:
    def kinds(ops: Sequence[Instruction]) -> str:
        scalings = {bool(op.scale_format) for op in ops if not op.arithmetic.integer}
        floats = "floats" if scalings else ""
        if len(scalings) == 1 and any(op.scale_format for op in family):
            floats = f"floats {'with' if any(scalings) else 'without'} scales"
        integers = "integers" * any(op.arithmetic.integer for op in ops)
        return " and for ".join(filter(None, [floats, integers]))

    return f"`{some[0].form.variant or some[0].family}`, for {kinds(some)}"


def _rows(ops: Sequence[Instruction]) -> Iterator[list[str]]:
    """Instructions share a row if they take the same operands, and differ at most in an L of k."""
    for alike in grouped(ops, lambda op: (units.operand_class(op), units.behaviour(op))).values():
        sizes = grouped(alike, lambda op: str(op.arithmetic.block_size))
        one_block = all(op.arithmetic.block_size == op.dense.k for op in alike)
        if len(sizes) > 1 and one_block and len({op.evidence.level for op in alike}) == 1:
            sizes = {"k/2" if alike[0].sparsity else "k": alike}
        for size, some in sizes.items():
            names = grouped(some, lambda op: _pattern(op, paired=True)).values()
            for parts in grouped(names, units.operands).values():
                yield _row([op for part in parts for op in part], size)


def _row(ops: Sequence[Instruction], size: str) -> list[str]:
    first, rule = ops[0], ops[0].arithmetic
    paired = len({(op.a_format, op.b_format) for op in ops}) > 1
    names = listed((_pattern(op, paired) for op in _own_lines(ops)), "<br>")
    types = [f"A, B: {units.operands(ops)}", f"C: {first.c_format}", f"D: {first.d_format}"]
    types += [f"Scales: {units.scales(first)}"] if first.scale_format else []
    types += [f"Sparsity: {listed(op.sparsity for op in ops)}"] if first.sparsity else []
    parameters = units.show_parameters(rule).replace(f"$L = {rule.block_size}$", f"$L = {size}$", 1)
    return [
        f"{names}<br><small>{' · '.join(types)}</small>",
        f"{units.rule_title(type(rule))}<br>{parameters}",
        evidence.levels([op for op in ops if not op.form.variant]),
    ]


def _own_lines(ops: Sequence[Instruction]) -> list[Instruction]:
    """A variant is named only where its plain form's name has no letter for one of its sizes."""

    def plain_name(op: Instruction) -> str:
        return folded_name(op.form).replace(f".{op.form.variant}.", ".")

    plain_names = {plain_name(op) for op in ops if not op.form.variant}
    return [op for op in ops if not op.form.variant or plain_name(op) not in plain_names]


def _pattern(op: Instruction, paired: bool) -> str:
    spelling = folded_name(op.form).replace(_ORDERED, "")
    if paired:
        spelling = spelling.replace(f".{op.a_format}.{op.b_format}", ".A.B", 1)
        for pair, letters in _AMD_PAIRS.items():
            spelling = re.sub(pair, letters, spelling)
    tiles = f" <small>{op.blocks}&nbsp;tiles</small>" if op.blocks > 1 else ""
    return instruction_name(spelling) + tiles
