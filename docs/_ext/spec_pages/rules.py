"""The generated parts of the rules' pages."""

import inspect
import re
from collections.abc import Hashable, Mapping

from mmaspec.arithmetic import RULES, Arithmetic
from mmaspec.arithmetic.parameters import parameters_of
from mmaspec.conformance.disputes import DISPUTES
from mmaspec.formats import Specials
from mmaspec.units.catalog import instruction
from mmaspec.units.describe import describe_unspecified
from mmaspec.units.instruction import Instruction
from mmaspec.values.text import parse_number
from spec_pages import evidence, gpus, units
from spec_pages.markup import grouped, instruction_name, listed, plain, signed, table

_UNUSED = "No built-in instruction follows this rule."


def _users(*rules: str) -> list[Instruction]:
    """The dense instructions that follow some rules. The sparse ones add no arithmetic."""
    return [op for op in units.established() if op.arithmetic.name in rules and not op.sparsity]


def overview() -> str:
    """Every rule, and who uses it."""
    rows = [
        [
            units.rule_title(rule),
            inspect.getdoc(rule),
            listed(gpus.link(op.arch) for op in _users(rule.name)) or "Custom units",
        ]
        for rule in sorted(RULES.values(), key=lambda rule: rule.number)
    ]
    return table(["Rule", "In short", "Architectures"], rows, "stacked")


def contents() -> str:
    """The table of contents of the rules' pages, by number."""
    pages = {(rule.number, units.rule_page(rule)) for rule in RULES.values()} | {(13, "sparsity")}
    return "```{toctree}\n:hidden:\n\n" + "".join(f"{page}\n" for _, page in sorted(pages)) + "```"


def sources(*rules: str) -> str:
    """Whose work some rules rest on."""
    return evidence.behind(ops) if (ops := _users(*rules)) else _UNUSED


def results(rule: str, cases: Mapping[str, str]) -> str:
    """The bits that some inputs, each written "a; b; c", give with each format of D.

    Each input is the last block of its instruction. Operands' formats are named where they matter.
    """

    def result(op: Instruction, case: str) -> str:
        a, b, (c,) = (part.split() for part in case.split(";"))
        x, y = (
            [0] * (op.k - len(row)) + [parse_number(word, format) for word in row]
            for row, format in ((a, op.a_format), (b, op.b_format))
        )
        return f"`{op.d_format.hex(op.reference(x, y, parse_number(c, op.c_format)))}`"

    ops = (
        op for op in _users(rule) if op.a_format.specials is op.b_format.specials is Specials.IEEE
    )
    columns = grouped(ops, lambda op: tuple(result(op, case) for case in cases.values()))
    header = [f"{units.operands(some)} into {some[0].d_format}" for some in columns.values()]
    return table(["Case", *header], list(zip(cases, *columns, strict=True)))


def facts(rule: str) -> str:
    """The NaN that the oracle returns under a rule, what is unspecified, and what is disputed."""
    if not (ops := _users(rule)):
        return _UNUSED
    by_format = {op.d_format: op for op in ops}
    nans = [f"`{format.hex(_nan(op))}` in {format}" for format, op in by_format.items()]
    unknown = describe_unspecified(ops[0].arithmetic)
    start = f"**Unspecified:** {unknown}. The oracle's" if unknown else "This rule's"
    questions = [
        f"- [{signed(plain(one.question))}](/spec/evidence.md#{one.name})"
        for one in DISPUTES
        if one.op.arithmetic.name == rule
    ]
    lead_in = "\nThe definition above answers these questions, but **published models disagree**:\n"
    disputed = [lead_in, *questions] if questions else []
    return "\n".join([f"{start} NaN is {' and '.join(nans)}.", *disputed])


def _nan(op: Instruction) -> int:
    scales = [0] * (op.k // op.scale_block if op.scale_format else 0)
    return op.reference(
        [0] * op.k, [0] * op.k, op.c_format.quiet_nan, scale_a=scales, scale_b=scales
    )


def parameters(rule: str) -> str:
    """Each set of parameters that a built-in instruction gives a rule."""
    if not (ops := _users(rule)):
        return _UNUSED
    names = list(units.parameters(ops[0].arithmetic))
    scaled = ["Scales"] if ops[0].scale_format else []
    declared = parameters_of(ops[0].arithmetic)
    letters = [f"${x}$" if (x := declared[key].letter) else f"`{key}`" for key in names]
    rows = [
        [
            listed(gpus.link(op.arch) for op in group),
            units.operands(group),
            group[0].c_format,
            group[0].d_format,
            *(listed(map(units.scales, group), "<br>") for _ in scaled),
            _block_sizes(group),
            *(_values(group, name) for name in names[1:]),
        ]
        for group in _rows(ops)
    ]
    header = ["Architectures", "A and B", "C", "D", *scaled, *letters]
    note = "For one instruction's parameters, [look it up](/spec/instructions.md)."
    return "\n\n".join([units.key(ops), table(header, rows, "parameters"), note])


def examples_in(page: str) -> str:
    """The parameters of each instruction that a page's examples give a name to."""
    calls = re.findall(r'>>> (\w+) = mmaspec\.instruction\([\s.]*"(.+?)", "(.+?)"', page)
    ops = {label: instruction(arch, name) for label, arch, name in calls}
    rows = [
        [
            f"`{label}`",
            f"{instruction_name(op.name)} on {gpus.link(op.arch)}<br>{units.in_full(op)}",
        ]
        for label, op in ops.items()
    ]
    note = (
        "These examples run in Python, in order. An instruction's `reference(a, b, c)` takes and "
        "returns bit patterns, and pads short lists with zeros."
    )
    return f"{note}\n\n{table(['Python name', 'Instruction'], rows, 'stacked')}"


def _values(ops: list[Instruction], name: str) -> str:
    ordered = sorted(ops, key=lambda op: op.arithmetic.block_size)
    values = (units.show_parameter(getattr(op.arithmetic, name)) for op in ordered)
    return listed(values, "<br>")


def _block_sizes(ops: list[Instruction]) -> str:
    """L; and where it varies, the depths, and if need be the family, that take each value."""
    sizes = grouped(sorted(ops, key=lambda op: op.k), lambda op: op.arithmetic.block_size)
    if len(sizes) == 1:
        return listed(sizes)

    def depth(op: Instruction) -> str:
        mixed = len({other.arithmetic.block_size for other in ops if other.k == op.k}) > 1
        return f"{op.k} in wmma" if mixed and op.family == "wmma" else str(op.k)

    return "<br>".join(
        f"{size} <small>(*k* = {listed(map(depth, users))})</small>"
        for size, users in sizes.items()
    )


def _rows(ops: list[Instruction]) -> list[list[Instruction]]:
    """Instructions share a row if only their block sizes, or like operands, set them apart."""
    like = grouped(ops, lambda op: (op.arch, op.family, op.k, op.a_format.width)).values()
    uneven = {some[0].arch for some in like if len({op.arithmetic.block_size for op in some}) > 1}

    def kind(op: Instruction) -> Hashable:
        own = units.parameters(op.arithmetic)
        del own["block_size"]
        shared = (value for value in own.values() if not isinstance(value, Arithmetic))
        size = op.arithmetic.block_size if op.arch in uneven else None
        width = op.a_format.width if op.a_format.integer else max(op.a_format.width, 8)
        return op.c_format, op.d_format, width, size, *shared

    def use(part: list[Instruction]) -> Hashable:
        names = units.parameters(part[0].arithmetic)
        return units.operands(part), _block_sizes(part), *(_values(part, name) for name in names)

    rows = [
        [op for part in parts for op in part]
        for alike in grouped(ops, kind).values()
        for parts in grouped(grouped(alike, lambda op: op.arch).values(), use).values()
    ]
    return sorted(rows, key=lambda row: (-row[0].d_format.width, -row[0].c_format.width))
