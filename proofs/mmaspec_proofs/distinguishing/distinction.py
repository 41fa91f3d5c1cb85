"""Telling units apart: group those that are equal, then find one input for all the groups."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

from mmaspec.arithmetic import Operands
from mmaspec.files.vectors import Vector
from mmaspec.search.contest import Contest
from mmaspec.search.limits import Limits
from mmaspec.search.separating import readable
from mmaspec.search.simplifying import used_positions
from mmaspec.units.describe import full_name, unit_cells
from mmaspec.units.instruction import Instruction
from mmaspec.values.display import Readable, table
from mmaspec.values.text import short_number
from mmaspec_proofs.distinguishing.pairs import Equivalence, identical, settle
from mmaspec_proofs.distinguishing.witnesses import (
    products,
    with_fewest_products,
    with_normal_operands,
    witnesses,
)
from mmaspec_proofs.lemmas import Unproved

Verdict = Literal["different", "equivalent", "inseparable", "unknown"]


@dataclass(frozen=True, kw_only=True, repr=False)
class Distinction(Readable):
    """What `distinguish` found."""

    verdict: Verdict
    """"different": each witness gives every group a value of its own. "equivalent": all the units
    are proved to be one function. "inseparable": the groups differ pair by pair, and z3 proved
    that no one input separates them all. "unknown": time ran out."""
    groups: Sequence[Sequence[Instruction]]
    """The units. Those in one group are proved equal."""
    length: int
    """How many products an input has. Units with a smaller k are chained."""
    witnesses: Sequence[Sequence[Vector]] = ()
    """For each input, a vector for each unit, in the order in which the units were given."""
    fewest: bool = False
    """Whether z3 proved that no witness has fewer non-zero products."""
    match: str = "bits"
    """"value" if units in one group may still differ in the sign of a zero or in a NaN's bits."""
    reason: str = ""
    """How the units in a group were proved equal, or what is not known."""
    limited: bool = False
    """Whether the operands were limited. The verdict then holds only within those limits."""

    @property
    def vectors(self) -> Sequence[Vector]:
        """The first witness, or no vectors if there is none."""
        return self.witnesses[0] if self.witnesses else ()

    def group_number(self, op: Instruction) -> int:
        """Which group a unit is in, from 1.

        :meta private:
        """
        return next(number for number, group in enumerate(self.groups, 1) if op in group)

    def __str__(self) -> str:
        parts = []
        for vectors in self.witnesses:
            ordered = sorted(vectors, key=lambda vector: self.group_number(vector.op))
            parts += [_input(vectors[0]), _results(ordered)]
        if not self.witnesses:
            rows = ([self.group_number(op), *unit_cells(op)] for op in chain(*self.groups))
            parts.append(table(["Group", "Architecture", "Instruction"], rows))
        return "\n\n".join([*parts, "\n".join(self._conclusions())])

    def _conclusions(self) -> Iterator[str]:
        formats = {(op.a_format, op.b_format, op.c_format) for op in chain(*self.groups)}
        within = " within the limits" * self.limited
        within += " whose values all their formats hold" * (len(formats) > 1)
        inputs = f"input of {self.length} products{within}"
        if self.verdict == "unknown":
            yield f"Unknown: {self.reason}. A longer --timeout may settle it."
        elif self.verdict == "inseparable":
            yield f"Inseparable: every two differ, but z3 proved that no {inputs} separates all."
        elif self.verdict == "different":
            yield f"Different: {len(self.groups)} values, from an {inputs}."
        if self.fewest:
            yield f"No witness{within} has fewer non-zero products: proved."
        if self.verdict in ("different", "equivalent") and self.reason:
            who = (
                "Equivalent:" if self.verdict == "equivalent" else "Units with one value here give"
            )
            yield f"{who} the same {self.match} on every {inputs}.\nProof: {self.reason}."


def _input(x: Vector) -> str:
    op, header, rows = x.op, ["Position", "a", "b"], []
    for at in used_positions(x.a, x.b):
        row = [str(at), short_number(x.a[at], op.a_format), short_number(x.b[at], op.b_format)]
        if format := op.scale_format:
            row += [short_number(s[at // op.scale_block], format) for s in (x.scale_a, x.scale_b)]
        rows.append(row)
    lines = [table(header + ["scale_a", "scale_b"] * bool(op.scale_format), rows)] * bool(rows)
    c = short_number(x.c, op.c_format)
    return "\n".join([*lines, f"c = {c}; every {'other ' * bool(rows)}product is 0 × 0."])


def _results(vectors: Sequence[Vector]) -> str:
    rows = (
        [short_number(x.d, x.op.d_format), x.op.d_format.hex(x.d), *unit_cells(x.op)]
        for x in vectors
    )
    return table(["Result", "Bits", "Architecture", "Instruction"], rows)


def tell_apart(
    contest: Contest, *, fewest: bool, count: int, seed: int, timeout: float
) -> Distinction:
    """The work of `distinguish`, on arguments that have been checked."""
    deadline = time.monotonic() + timeout
    result, last_witness = _group(contest, seed, deadline)
    if result.verdict != "different":
        return result
    leaders = contest.among(*(group[0] for group in result.groups))
    known = [last_witness] if last_witness and len(result.groups) == 2 else []
    try:
        first = next(_replayed(contest, leaders, chain(known, witnesses(leaders, seed, deadline))))
    except StopIteration:
        return replace(result, verdict="inseparable", reason="z3 proved it in one query")
    except Unproved:
        reason = "they differ pair by pair, but time ran out before one input separated them all"
        return replace(result, verdict="unknown", reason=reason)

    best, proved = readable(leaders, first, deadline), False
    if fewest:
        best, proved = with_fewest_products(leaders, best, seed, deadline)
    best = with_normal_operands(leaders, best, seed, deadline, products(best) if fewest else None)
    if contest.vectors(best) is None:  # A unit in some group does not hold the simpler values.
        best, proved = first, False
    others = witnesses(leaders, seed, deadline, products(best) if fewest else None)
    found = {repr(best): best}
    with suppress(Unproved):
        stream = _replayed(contest, leaders, others)
        while len(found) < count and (operands := next(stream, None)):
            found[repr(operands)] = operands
    vectors = [contest.vectors(operands) or [] for operands in found.values()]
    return replace(result, witnesses=vectors, fewest=proved)


def _replayed(contest: Contest, leaders: Contest, inputs: Iterable[Operands]) -> Iterator[Operands]:
    """The inputs that the plain oracle confirms, and that every unit can take."""
    for operands in inputs:
        if leaders.witness(operands) and (contest == leaders or contest.vectors(operands)):
            yield replace(operands, a=[*operands.a], b=[*operands.b])


def _group(contest: Contest, seed: int, deadline: float) -> tuple[Distinction, Operands | None]:
    """Each unit joins the first group that it equals. A witness against the first comes too."""
    groups: list[list[Instruction]] = []
    proofs, unsettled, witness = [], [], None
    for op in contest.units:
        for group in sorted(groups, key=lambda group: not identical(contest.among(group[0], op))):
            try:
                outcome = settle(contest.among(group[0], op), seed, deadline)
            except Unproved:
                unsettled.append(f"{full_name(group[0])} and {full_name(op)}")
                continue
            if isinstance(outcome, Equivalence):
                proofs.append(outcome)
                group.append(op)
                break
            witness = outcome if group is groups[0] else witness
        else:
            groups.append([op])
    verdict: Verdict = "equivalent" if len(groups) == 1 else "different"
    reason = "; ".join(dict.fromkeys(proof.method for proof in proofs))
    if unsettled:
        verdict, reason = "unknown", f"time ran out with no witness and no proof for {unsettled[0]}"
    unspecified = any(op.unspecified for group in groups if group[1:] for op in group)
    match = "value" if unspecified or any(proof.match == "value" for proof in proofs) else "bits"
    found = Distinction(
        verdict=verdict,
        groups=groups,
        length=contest.length,
        match=match,
        reason=reason,
        limited=contest.limits != Limits(),
    )
    return found, witness
