"""The verdicts of the saved run of the theorems, and the matrix that sums them up."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from mmaspec.architectures.definition import Architecture
from mmaspec.units.instruction import Instruction
from mmaspec_proofs import results
from mmaspec_proofs.checking import Result
from mmaspec_proofs.instances import instances
from mmaspec_proofs.theorems import THEOREMS
from mmaspec_proofs.theorems.claims import Theorem
from spec_pages import units
from spec_pages.markup import badge, grouped, listed, plain, table

_MARKS = {
    "proved": ("✓", "good"),
    "refuted": ("✗", "warm"),
    "unknown": ("?", "weak"),
    "stale": ("!", "bad"),
    "not run": ("!", "bad"),
}
"""Each verdict's symbol and tone."""


@dataclass(frozen=True)
class Entry:
    """One instance of a claim, with what the saved run says of it."""

    op: Instruction
    result: Result
    verdict: str


@cache
def entries() -> list[Entry]:
    """Every instance of today's theorems. A stale run settles none: it was about other sources."""
    run = results.load()
    stale = run is not None and run.stale
    saved = {_key(one): one for one in run.results} if run and not stale else {}
    found = []
    for instance in instances(THEOREMS.values()):
        if result := saved.get(_key(instance.blank)):
            found.append(Entry(instance.op, result, result.verdict))
        else:
            found.append(Entry(instance.op, instance.blank, "stale" if stale else "not run"))
    return sorted(found, key=lambda entry: entry.result.rule)


def _key(result: Result) -> tuple[str, str, str]:
    return result.theorem, result.claim, result.unit


def of_claim(theorem: str, claim: str) -> list[Entry]:
    """One claim's instances, in order of rule."""
    return [one for one in entries() if (one.result.theorem, one.result.claim) == (theorem, claim)]


def by_verdict(some: Sequence[Entry]) -> dict[str, list[Entry]]:
    """Instances by their verdict, with the proofs first."""
    groups = grouped(some, lambda entry: entry.verdict)
    return {verdict: groups[verdict] for verdict in _MARKS if verdict in groups}


def shown(verdict: str) -> str:
    """A verdict in words, in its colour."""
    return badge(verdict, _MARKS[verdict][1])


def status() -> str:
    """Where the verdicts come from, or why there are none."""
    run = results.load()
    if run is None or run.stale:
        why = "The saved run is stale: the sources have changed since" if run else "No run is saved"
        remedy = "`python -m mmaspec_proofs.results` saves a new run."
        return f":::{{warning}}\n{why}, so no verdict is shown. {remedy}\n:::"
    counts = (f"{len(some):,} {verdict}" for verdict, some in by_verdict(entries()).items())
    return (
        f"These verdicts come from a saved run with {run.solver}, on the same source code that "
        f"this site shows. It has {len(entries()):,} instances: {listed(counts)}."
    )


def matrix(arch: Architecture | None = None) -> str:
    """A row for each claim and a column for each rule: over all architectures, or for one."""
    own = [one for one in entries() if arch is None or arch.name in one.result.architectures]
    rules = {entry.result.rule: entry.op.arithmetic for entry in own}
    cells = grouped(own, lambda one: (one.result.theorem, one.result.claim, one.result.rule))
    rows = []
    for theorem in THEOREMS.values():
        title = f"[{plain(theorem.title)}](/spec/theorems.md#{theorem.name})<br>"
        for claim in theorem.claims:
            found = [cells.get((theorem.name, claim.name, rule), []) for rule in rules]
            if any(found):
                about = f"{title}<small>`{claim.name}`, about {claim.scope}</small>"
                rows.append([about, *map(_cell, found)])
                title = ""
    legend = ", ".join(f'<span class="whole">{_mark(one)} {one}</span>' for one in by_verdict(own))
    note = (
        f"Each row is a claim, and each column is a rule. The marks are {legend}. Where a rule's "
        "instances have different verdicts, numbers count them. An empty cell means that the claim "
        "is not stated of that rule."
    )
    header = ["Claim", *(units.rule_link(one, units.page_title(one)) for one in rules.values())]
    return f"{note}\n\n{table(header, rows, 'verdicts')}"


def of_theorem(theorem: Theorem) -> str:
    """A theorem's verdict in a few words. It is "proved" only if every instance is."""
    claims = [by_verdict(of_claim(theorem.name, claim.name)) for claim in theorem.claims]
    found = {verdict for claim in claims for verdict in claim}
    if found != {"proved", "refuted"}:
        return found.pop() if len(found) == 1 else "not settled"
    if any(len(claim) > 1 for claim in claims):
        return "refuted for some arithmetics"
    refuted = sum("refuted" in claim for claim in claims)
    proved = len(claims) - refuted
    return f"{proved} claim{'s' * (proved > 1)} proved, {refuted} refuted"


def _cell(some: Sequence[Entry]) -> str:
    groups = by_verdict(some)
    return "<br>".join(
        _mark(verdict, len(group) if len(groups) > 1 else None) for verdict, group in groups.items()
    )


def _mark(verdict: str, count: int | None = None) -> str:
    symbol, tone = _MARKS[verdict]
    text = symbol if count is None else f"{symbol}{count}"
    return f'<span class="mark {tone}" title="{verdict}">{text}</span>'
