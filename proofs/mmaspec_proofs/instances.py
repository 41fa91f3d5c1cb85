"""Instances: every claim, for every distinct arithmetic that it is about."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from itertools import chain
from typing import Any

from mmaspec import InputError, Instruction
from mmaspec.arithmetic import Arithmetic
from mmaspec.errors import suggest
from mmaspec.units.catalog import ArchLike, architecture_names, established_names, representatives
from mmaspec.units.defaults import types_of
from mmaspec_proofs.checking import Result
from mmaspec_proofs.lemmas import Lemma
from mmaspec_proofs.rules import statements
from mmaspec_proofs.rules.stating import Refuted
from mmaspec_proofs.theorems import THEOREMS
from mmaspec_proofs.theorems.claims import Claim, Theorem


@dataclass(frozen=True)
class Instance:
    """One claim about one subject. `blank` names them both."""

    subject: Any
    op: Instruction
    """The instruction in whose name witnesses are written."""
    blank: Result

    @property
    def claim(self) -> Claim:
        """Looked up by name, so that an instance can be sent to another process."""
        theorem, name = self.blank.theorem, self.blank.claim
        claim = next(claim for claim in THEOREMS[theorem].claims if claim.name == name)
        own = statements(self.op.arithmetic).get(f"{theorem}/{name}")
        if isinstance(own, Refuted):
            first, others = own.candidates, claim.candidates
            claim = replace(claim, candidates=lambda x, random: chain(first(x), others(x, random)))
        elif callable(own):
            claim = replace(claim, lemma=Lemma(claim.lemma.statement))
            claim.lemma.proof(own)
        return claim


def theorems_named(names: Sequence[str]) -> list[Theorem]:
    """The theorems with these names; all of them for none."""
    for name in names:
        if name not in THEOREMS:
            raise InputError(f"there is no theorem {name!r}. {suggest(str(name), THEOREMS)}")
    return [theorem for name, theorem in THEOREMS.items() if name in names or not names]


def instances(theorems: Iterable[Theorem], archs: Sequence[ArchLike] = ()) -> list[Instance]:
    """The instances for these architectures, instructions or custom units; for all if none."""
    sharing = _sharing(archs)
    return [
        _instance(*subject, theorem=theorem.name, claim=claim.name, scope=claim.scope)
        for theorem in theorems
        for claim in theorem.claims
        for subject in _subjects(theorem, claim, sharing)
    ]


def not_stated(theorems: Sequence[Theorem], archs: Sequence[ArchLike] = ()) -> list[Instance]:
    """A record of each theorem that says nothing of one of these arithmetics."""
    sharing = _sharing(archs)
    stated = {
        (theorem.name, op.arithmetic)
        for theorem in theorems
        for claim in theorem.claims
        for _, ops, _ in _subjects(theorem, claim, sharing)
        for op in ops
    }
    return [
        _instance(ops[0].arithmetic, ops, theorem=theorem.name, claim="", verdict="not stated")
        for theorem in theorems
        for ops in sharing
        if (theorem.name, ops[0].arithmetic) not in stated
    ]


def _sharing(archs: Sequence[ArchLike]) -> list[list[Instruction]]:
    ops = [op for arch in archs for op in representatives(arch)] if archs else representatives()
    ops = [op.dense for op in ops]
    sharing: dict[tuple[Arithmetic, str], list[Instruction]] = {}
    for op in [*ops, *filter(None, map(_later_blocks, ops))]:
        sharing.setdefault((op.arithmetic, op.name * (op.family == "custom")), []).append(op)
    return list(sharing.values())


def _later_blocks(op: Instruction) -> Instruction | None:
    """Blocks after the first take a c of D's format, which may make them another arithmetic."""
    if op.c_format == op.d_format or op.k == op.arithmetic.block_size:
        return None
    rule, name = replace(op.arithmetic, c_format=op.d_format), f"{op.name}, later blocks"
    return replace(op, form=replace(op.form, arithmetic=rule, spelling=name))


def _subjects(
    theorem: Theorem, claim: Claim, sharing: list[list[Instruction]]
) -> Iterator[tuple[Any, list[Instruction], bool]]:
    """Each subject of a claim, with its instructions, and whether the claim is true of it."""
    if claim.groups:
        wanted = {(op.arch, op.arithmetic) for ops in sharing for op in ops}
        groups = [g for g in claim.groups() if any((op.arch, op.arithmetic) in wanted for op in g)]
        yield from ((group, list(group), True) for group in groups)
    for ops in sharing:
        expected = statements(ops[0].arithmetic).get(f"{theorem.name}/{claim.name}")
        if expected is not None:
            yield ops[0].arithmetic, ops, bool(expected) and not isinstance(expected, Refuted)


def _instance(
    subject: Any, ops: list[Instruction], true: bool | None = None, **names: Any
) -> Instance:
    op = min(ops, key=lambda op: (op.arch in _assumed(), bool(op.form.selected_by), op.k))
    architectures, custom = tuple(dict.fromkeys(op.arch for op in ops)), op.family == "custom"
    blank = Result(
        unit=op.name if custom else _label(architectures, op),
        architectures=architectures,
        rule=op.arithmetic.number,
        expected=None if custom or true is None else "proved" if true else "refuted",
        **names,
    )
    return Instance(subject, op, blank)


@cache
def _assumed() -> set[str]:
    return {*architecture_names()} - {*established_names()}


def _label(architectures: Sequence[str], op: Instruction) -> str:
    """Assumed architectures are named only where there is no other."""
    named = [name for name in architectures if name not in _assumed()] or architectures
    rule, alike = op.arithmetic, _alike(op.arch)[_outline(op)]
    varied = (x.name for x in fields(rule) if len({getattr(y, x.name) for y in alike}) > 1)
    details = "".join(f", {name} {getattr(rule, name)}" for name in varied)
    return f"{', '.join(named)}: {_outline(op)}{details}"


def _outline(op: Instruction) -> str:
    rule = op.arithmetic
    c = "" if rule.c_format == rule.d_format else f" plus {rule.c_format}"
    return f"{types_of(op)}{c} to {rule.d_format}, {rule.name} of {rule.block_size}"


@cache
def _alike(arch: str) -> dict[str, set[Arithmetic]]:
    """An architecture's arithmetics, by their outline."""
    found = defaultdict[str, set[Arithmetic]](set)
    for op in representatives(arch):
        found[_outline(op)].add(op.arithmetic)
    return found
