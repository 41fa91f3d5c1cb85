"""The theorems' statements, each with its verdicts, its witnesses and its instances."""

from collections.abc import Iterator, Sequence

from mmaspec.arithmetic import Arithmetic
from mmaspec.files.vectors import Vector
from mmaspec.values.exact import exact_dot
from mmaspec_proofs.theorems import THEOREMS
from mmaspec_proofs.theorems.claims import Claim, Theorem
from mmaspec_proofs.trust import trusted_base
from spec_pages import gpus, inputs, source, units, verdicts, witnesses
from spec_pages.markup import folded, grouped, listed, plain, raised, sentence, table
from spec_pages.verdicts import Entry


def trusted() -> str:
    """What a proof rests on."""
    rows = [
        [
            part.name,
            f"{part.lines:,}",
            part.role,
            listed(f"`{x.split('.')[-1]}`" for x in part.modules),
        ]
        for part in trusted_base()
    ]
    return table(["Part", "Lines", "What it does", "Modules"], rows, "trusted stacked")


def statements() -> str:
    """A section for each theorem."""
    parts = []
    for theorem in THEOREMS.values():
        verdict = sentence(verdicts.of_theorem(theorem))
        parts.append(f"({theorem.name})=\n## {verdict}: {plain(theorem.title)}")
        parts.append(f"`mmaspec prove {theorem.name}` runs this theorem.")
        parts += [part for claim in theorem.claims for part in _claim(theorem, claim)]
    return "\n\n".join(parts)


def _claim(theorem: Theorem, claim: Claim) -> Iterator[str]:
    entries = verdicts.of_claim(theorem.name, claim.name)
    found = verdicts.by_verdict(entries)
    counts = (f"{verdict} for {len(some)}" for verdict, some in found.items())
    yield f"### {claim.name}: {listed(counts if len(found) > 1 else found)}"
    yield f"**The claim is about {claim.scope}.** {raised(plain(claim.statement))}"
    yield "<br>".join(f"{verdicts.shown(one)} in {_extent(some)}" for one, some in found.items())
    first, *others = _witnesses(entries) or [""]
    yield first
    if others:
        yield folded("A witness for each other rule", "\n\n".join(others))
    yield _instances(entries) if claim.groups else folded("Every instance", _instances(entries))
    yield folded("The formal statement", source.with_helpers(claim.lemma.statement))


def _extent(entries: Sequence[Entry]) -> str:
    rules = {entry.result.rule: entry.op.arithmetic for entry in entries}.values()
    links = listed(units.rule_link(rule, _rule_name(rule).replace(" ", "&nbsp;")) for rule in rules)
    of = f"of rule{'s' * (len(rules) > 1)} {links}"
    return f"{len(entries)} instance{'s' * (len(entries) > 1)} <small>{of}</small>"


def _rule_name(rule: Arithmetic) -> str:
    """Its number and name, written so that the number doesn't read as a count."""
    return units.page_title(rule).replace(" ", " (", 1) + ")"


def _instances(entries: Sequence[Entry]) -> str:
    """Instances share a row if only the formats of A and B set them apart."""

    def row(entry: Entry) -> tuple[str, ...]:
        op, result = entry.op, entry.result
        rule, note = op.arithmetic, plain(result.note)
        return (
            f"{units.rule_title(rule)}<br><small>blocks of {rule.block_size}</small>",
            listed(map(gpus.title, result.architectures)),
            units.results(op),
            f"{verdicts.shown(entry.verdict)} for {result.scope} <small>{note}</small>",
        )

    rows = [
        [rule, architectures, f"{units.operands(one.op for one in alike)}{into}", verdict]
        for (rule, architectures, into, verdict), alike in grouped(entries, row).items()
    ]
    return table(["Rule", "Architectures", "Types", "Verdict"], rows, "instances stacked")


def _witnesses(entries: Sequence[Entry]) -> list[str]:
    """The witness of each rule's first instance that has one."""
    witnessed = grouped((one for one in entries if one.result.witness), lambda one: one.result.rule)
    return [_witness(some[0]) for some in witnessed.values()]


def _witness(entry: Entry) -> str:
    result = entry.result
    assert result.witness is not None
    runs = [Vector.from_record(one) for one in (result.witness, *result.witness.get("others", ()))]
    op = runs[0].op
    kind = "Counterexample" if result.verdict == "refuted" else "An input close to the bound"
    remark = ""
    if len(runs) == 1:
        remark = (
            f", where the exact sum is {inputs.exact(exact_dot(op.arithmetic, runs[0].operands()))}"
        )
    remark += f" ({plain(result.note)})" if result.note else ""
    return witnesses.on_one(f"{kind} for rule {_rule_name(op.arithmetic)}", runs, remark)
