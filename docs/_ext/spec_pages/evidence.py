"""The tables of what backs each arithmetic."""

from collections.abc import Sequence

from mmaspec.architectures import all_architectures
from mmaspec.architectures.evidence import MEANINGS, Level, Measurement, Source
from mmaspec.units.catalog import instruction, representatives
from mmaspec.units.instruction import Instruction
from spec_pages import units
from spec_pages.markup import architecture_link, badge, grouped, listed, sentence, table

_TONES = {Level.CAPTURED: "good", Level.PUBLISHED: "fair", Level.SECOND_HAND: "fair"}


def _badge(level: Level) -> str:
    return badge(level.value, _TONES.get(level, "weak"))


def levels(ops: Sequence[Instruction]) -> str:
    """The evidence for some instructions, with the operands of any that have more than the rest."""
    groups = grouped(ops, lambda op: op.evidence.level)
    *stronger, weakest = sorted(groups, key=list(Level).index)
    lines = [f"{_badge(one)} <small>{units.operands(groups[one])}</small>" for one in stronger]
    return "<br>".join([*lines, _badge(weakest) + (" <small>the rest</small>" if lines else "")])


def _sources() -> list[Source]:
    found = dict.fromkeys(source for op in representatives() for source in op.evidence.sources)
    return sorted(found, key=lambda source: list(Level).index(source.level))


def kinds() -> str:
    """Each level of evidence, what it means, and whose work it is, numbered for reference."""
    sources = _sources()
    sections = []
    for level, works in grouped(sources, lambda source: source.level).items():
        credits = "\n".join(f"{sources.index(work) + 1}. {work.credit}" for work in works)
        meaning = sentence(MEANINGS[level])
        sections.append(
            f"### {level.value.capitalize()}\n\n{_badge(level)} {meaning}.\n\n{credits}"
        )
    return "\n\n".join(sections)


def by_rule() -> str:
    """The strongest evidence for each rule on each architecture, and its unspecified bits."""
    rows = []
    users = grouped(representatives(), lambda op: type(op.arithmetic))
    for rule in sorted(users, key=lambda rule: rule.number):
        ranked = sorted(users[rule], key=lambda op: list(Level).index(op.evidence.level))
        best = {
            arch: ops[0].evidence.level for arch, ops in grouped(ranked, lambda op: op.arch).items()
        }
        lines = [
            f"{_badge(level)} {listed(archs)}"
            for level, archs in grouped(best, best.__getitem__).items()
        ]
        name = units.rule_title(rule)
        unspecified = listed((f"`{what}`" for what in sorted(rule.unspecified)), "<br>")
        rows.append([name, "<br>".join(lines), unspecified or "nothing"])
    return table(
        ["Rule", "The best that any of its instructions has", "Unspecified"], rows, "whole-last"
    )


def measurements() -> str:
    """Every set of hardware results, by architecture."""
    sources = _sources()
    rows = [
        [
            architecture_link(arch.name),
            f"{_badge(one.source.level)}&nbsp;[{sources.index(one.source) + 1}]",
            one.devices + (f"<br><small>{one.caveat}</small>" if one.caveat else ""),
            _covered(arch.name, one),
        ]
        for arch in all_architectures()
        for one in arch.measurements
    ]
    return table(["Architecture", "Source", "Devices", "Arithmetics"], rows, "whole-last stacked")


def _covered(arch: str, measurement: Measurement) -> str:
    ops = [instruction(arch, name) for name in measurement.instructions]
    return listed(
        (
            f"`{op.family}` {op.a_format} into {op.d_format} "
            f"<small>(rule {op.arithmetic.number}, *L* = {op.arithmetic.block_size})</small>"
            for op in ops
        ),
        "<br>",
    )
