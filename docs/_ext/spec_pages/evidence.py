"""The tables of what backs each arithmetic."""

from collections.abc import Sequence
from functools import cache

from mmaspec.architectures import all_architectures
from mmaspec.architectures.evidence import MEANINGS, Level, Measurement, Source
from mmaspec.units.catalog import instruction, representatives
from mmaspec.units.instruction import Instruction
from spec_pages import units
from spec_pages.markup import architecture_link, badge, grouped, listed, plain, sentence, table

_TONES = {Level.CAPTURED: "good", Level.PUBLISHED: "fair", Level.SECOND_HAND: "fair"}
_TONES[Level.ASSUMED] = "warm"


def shown(level: Level) -> str:
    """A level in its colour."""
    return badge(level.value, _TONES.get(level, "weak"))


def levels(ops: Sequence[Instruction]) -> str:
    """The evidence for some instructions, with the operands of any that have more than the rest."""
    groups = grouped(ops, lambda op: op.evidence.level)
    *stronger, weakest = sorted(groups, key=list(Level).index)
    lines = [f"{shown(one)} <small>{units.operands(groups[one])}</small>" for one in stronger]
    return "<br>".join([*lines, shown(weakest) + (" <small>the rest</small>" if lines else "")])


@cache
def _sources() -> dict[Source, list[str]]:
    """Every source, from the strongest, with the architectures that rest on it."""
    found = grouped(
        ((source, op.arch) for op in representatives() for source in op.evidence.sources),
        lambda pair: pair[0],
    )
    ranked = sorted(found, key=lambda source: list(Level).index(source.level))
    return {source: [arch for _, arch in found[source]] for source in ranked}


def _number(source: Source) -> int:
    return list(_sources()).index(source) + 1


def _credit(source: Source) -> str:
    """An assumption also names the architectures that it is made of."""
    where = f"{listed(_sources()[source])}: " if source.level is Level.ASSUMED else ""
    return where + plain(source.credit)


def kinds() -> str:
    """Each level of evidence, what it means, and whose work it is, numbered for reference."""
    sections = []
    for level, works in grouped(_sources(), lambda source: source.level).items():
        credits = "\n".join(f"{_number(work)}. {_credit(work)}" for work in works)
        meaning = sentence(MEANINGS[level])
        sections.append(f"### {level.value.capitalize()}\n\n{shown(level)} {meaning}.\n\n{credits}")
    return "\n\n".join(sections)


def by_rule() -> str:
    """The strongest evidence for each rule on each architecture, and its unspecified bits."""
    dense = (op for op in units.established() if not op.sparsity)
    users = grouped(dense, lambda op: type(op.arithmetic))
    rows = [
        [
            units.rule_title(rule),
            _best(users[rule]),
            listed((f"`{what}`" for what in sorted(rule.unspecified)), "<br>") or "nothing",
        ]
        for rule in sorted(users, key=lambda rule: rule.number)
    ]
    sparse = [op for op in units.established() if op.sparsity]
    rows.append(["[13&nbsp;sparsity](/spec/rules/sparsity.md)", _best(sparse), "as its dense rule"])
    return table(
        ["Rule", "The best that any of its instructions has", "Unspecified"], rows, "whole-last"
    )


def _best(ops: Sequence[Instruction]) -> str:
    ranked = sorted(ops, key=lambda op: list(Level).index(op.evidence.level))
    firsts = (some[0] for some in grouped(ranked, lambda op: op.arch).values())
    return "<br>".join(
        f"{shown(level)} {listed(op.arch for op in some)}"
        for level, some in grouped(firsts, lambda op: op.evidence.level).items()
    )


def behind(ops: Sequence[Instruction]) -> str:
    """Each source that any of some instructions rests on, and for which of them."""
    rows = []
    for source in _sources():
        if some := [op for op in ops if source in op.evidence.sources]:
            lines = [
                f"{listed(op.arch for part in parts for op in part)} <small>{types}</small>"
                for types, parts in grouped(
                    grouped(some, lambda op: op.arch).values(), units.operands
                ).items()
            ]
            rows.append([shown(source.level), sentence(plain(source.credit)), "<br>".join(lines)])
    return table(["Evidence", "Source", "For"], rows, "stacked")


def measurements() -> str:
    """Every set of hardware results, by architecture."""
    rows = [
        [
            architecture_link(arch.name),
            f"{shown(one.source.level)}&nbsp;[{_number(one.source)}]",
            one.devices + (f"<br><small>{one.caveat}</small>" if one.caveat else ""),
            _covered(arch.name, one),
        ]
        for arch in all_architectures()
        for one in arch.measurements
    ]
    return table(["Architecture", "Source", "Devices", "Arithmetics"], rows, "stacked")


def _covered(arch: str, measurement: Measurement) -> str:
    ops = [instruction(arch, name) for name in measurement.instructions]
    return listed(
        (
            f"`{op.family}` {units.operands([op])}{units.results(op)} "
            f"<small>(rule {op.arithmetic.number}, *L* = {op.arithmetic.block_size})</small>"
            for op in ops
        ),
        "<br>",
    )
