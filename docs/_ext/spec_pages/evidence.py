"""The tables of what backs each arithmetic."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from mmaspec.architectures import all_architectures
from mmaspec.architectures import evidence as works
from mmaspec.architectures.evidence import MEANINGS, Evidence, Level, Measurement, Source
from mmaspec.units.catalog import instruction, representatives
from mmaspec.units.describe import describe_unspecified
from mmaspec.units.instruction import Instruction
from spec_pages import gpus, units
from spec_pages.markup import badge, grouped, listed, plain, sentence, table

_TONES = {Level.CAPTURED: "good", Level.PUBLISHED: "fair", Level.SECOND_HAND: "fair"}
_TONES[Level.ASSUMED] = "warm"

_ADDRESSES = {
    r"(github\.com/[\w/-]+)": r"https://\1",
    r"arXiv (\d+\.\d+)": r"https://arxiv.org/abs/\1",
    r"PeerJ Computer Science \d+:e(\d+)": r"https://doi.org/10.7717/peerj-cs.\1",
    r"Parallel Thread Execution ISA": "https://docs.nvidia.com/cuda/parallel-thread-execution/",
}
_SHORT_NAMES = {
    works.KHATTAK_CAPTURES: "Khattak and Mikaitis's data",
    works.KHATTAK_NVIDIA: "Khattak and Mikaitis",
    works.KHATTAK_AMD: "Khattak et al.",
    works.FASI: "Fasi et al.",
    works.VALPEY: "Valpey et al.",
    works.DEEPGEMM: "a DeepGEMM user",
    works.ROCJITSU: "rocjitsu's tests",
    works.ROCJITSU_MODEL: "rocjitsu",
    works.MMA_SIM: "MMA-Sim",
    works.PANTHEONSIM: "pantheonsim",
    works.PTX_MANUAL: "the PTX manual",
}
_LEVEL_CAVEATS = {
    Level.CAPTURED: "operands below 5 in magnitude",
    Level.DOCUMENTED: "known at second hand",
}


def shown(level: Level) -> str:
    """A level in its colour, as a link to what it means."""
    return f"[{badge(level.value, _TONES.get(level, 'weak'))}](/spec/evidence.md#{level.value})"


def with_links(credit: str) -> str:
    """A credit as Markdown, in which each paper and repository is a link."""
    for pattern, address in _ADDRESSES.items():
        if found := re.search(pattern, credit):
            before, after = with_links(credit[: found.start()]), with_links(credit[found.end() :])
            space = " " * credit[: found.start()].endswith(" ")
            return f"{before}{space}[{plain(found[0])}]({found.expand(address)}){after}"
    return " " * credit.startswith(" ") + plain(credit)


def cited(source: Source) -> str:
    """A source's short name, as a link to the source itself."""
    credit = with_links(source.credit)
    address = re.search(r"\(https://.*?\)", credit)
    return f"[{_SHORT_NAMES[source]}]{address[0]}" if address and source in _SHORT_NAMES else credit


@cache
def backing(evidence: Evidence) -> str:
    """The level, and in small print each source of that level with its caveats."""
    notes = []
    for source in (one for one in evidence.sources if one.level is evidence.level):
        caveats = listed(filter(None, _caveats(source, evidence)), "; ")
        notes.append(cited(source) + f" ({caveats})" * bool(caveats))
    return f"{shown(evidence.level)} <small>{listed(notes)}</small>"


def _caveats(source: Source, evidence: Evidence) -> Iterator[str]:
    yield _LEVEL_CAVEATS.get(source.level, "")
    own = [one.caveat for one in evidence.measurements if one.source == source]
    if all(own):  # A caveat is about one set of results, and another set may be free of it.
        yield from own
    if source == works.ROCJITSU and works.ROCJITSU_MODEL in evidence.sources:
        yield "not independent of the model"


def levels(ops: Sequence[Instruction]) -> str:
    """The evidence for some instructions. Where it varies, each part says which it is for."""
    ranked = sorted(ops, key=lambda op: list(Level).index(op.evidence.level))
    *stronger, (weakest, _) = grouped(ranked, lambda op: backing(op.evidence)).items()

    def which(some: Sequence[Instruction]) -> str:
        depths = {op.k for op in some}
        partly = depths != {op.k for op in ops}
        return units.operands(some) + f", *k* = {listed(sorted(depths))}" * partly

    lines = [f"<small>For {which(some)}:</small> {text}" for text, some in stronger]
    return "<br>".join([*lines, "<small>For the rest:</small> " * bool(lines) + weakest])


@cache
def _sources() -> dict[Source, list[str]]:
    """Every source, from the strongest, with the architectures that rest on it."""
    found = grouped(
        ((source, op.arch) for op in representatives() for source in op.evidence.sources),
        lambda pair: pair[0],
    )
    ranked = sorted(found, key=lambda source: list(Level).index(source.level))
    return {source: [arch for _, arch in found[source]] for source in ranked}


def _credit(source: Source) -> str:
    """An assumption also names the architectures that it is made of."""
    where = f"{listed(_sources()[source])}: " if source.level is Level.ASSUMED else ""
    return sentence(where + with_links(source.credit))


def kinds() -> str:
    """Each level of evidence, what it means, and whose work it is."""
    sections = []
    for level, sources in grouped(_sources(), lambda source: source.level).items():
        credits = "\n".join(f"- {_credit(source)}" for source in sources)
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
            describe_unspecified(users[rule][0].arithmetic) or "nothing",
        ]
        for rule in sorted(users, key=lambda rule: rule.number)
    ]
    sparse = [op for op in units.established() if op.sparsity]
    rows.append(["[13&nbsp;sparsity](/spec/rules/sparsity.md)", _best(sparse), "as its dense rule"])
    return table(
        ["Rule", "The strongest evidence, by architecture", "Unspecified"], rows, "stacked"
    )


def _best(ops: Sequence[Instruction]) -> str:
    ranked = sorted(ops, key=lambda op: list(Level).index(op.evidence.level))
    firsts = (some[0] for some in grouped(ranked, lambda op: op.arch).values())
    return "<br>".join(
        f"{shown(level)} {listed(gpus.link(op.arch) for op in some)}"
        for level, some in grouped(firsts, lambda op: op.evidence.level).items()
    )


def behind(ops: Sequence[Instruction]) -> str:
    """Each source that any of some instructions rests on, and for which of them."""
    rows = []
    for source in _sources():
        if some := [op for op in ops if source in op.evidence.sources]:
            by_types = grouped(grouped(some, lambda op: op.arch).values(), units.operands)
            lines = [
                f"{listed(gpus.link(part[0].arch) for part in parts)} <small>{types}</small>"
                for types, parts in by_types.items()
            ]
            caveats = (text for op in some for text in _caveats(source, op.evidence) if text)
            credit = sentence(with_links(source.credit))
            if limits := listed(caveats, "; "):
                credit += f"<br><small>For some or all of these: {limits}</small>"
            rows.append([shown(source.level), credit, "<br>".join(lines)])
    return table(["Evidence", "Source", "For"], rows, "stacked")


def measurements() -> str:
    """Every set of hardware results, by architecture."""
    rows = [
        [
            f"{gpus.link(arch.name)}<br><small>Measured on: {one.devices}</small>",
            f"{shown(one.source.level)} {cited(one.source)}"
            + (f"<br><small>{one.caveat}</small>" if one.caveat else ""),
            _covered(arch.name, one),
        ]
        for arch in all_architectures()
        for one in arch.measurements
    ]
    header = ["Architecture", "Source, and any caveat", "Instructions"]
    return table(header, rows, "measurements stacked")


def _covered(arch: str, measurement: Measurement) -> str:
    ops = [instruction(arch, name) for name in measurement.instructions]
    return listed(
        (
            f"`{op.family}` {units.operands([op])}{units.results(op)} "
            f"<small>(rule {units.rule_title(op.arithmetic)}, "
            f"blocks&nbsp;of&nbsp;{op.arithmetic.block_size})</small>"
            for op in ops
        ),
        "<br>",
    )
