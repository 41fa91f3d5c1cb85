"""Putting the open questions to a device."""

from mmaspec.conformance.disputes import DISPUTES, Dispute
from mmaspec.units.instruction import Instruction
from mmaspec_gpu.checks.results import Answer


def open_questions(op: Instruction) -> list[Dispute]:
    """The disputes that one run of an instruction settles: it has their rule, types and answer."""

    def signature(op: Instruction) -> tuple[object, ...]:
        return op.arch, type(op.arithmetic), op.a_format, op.b_format, op.c_format, op.d_format

    return [
        dispute
        for dispute in DISPUTES
        if signature(dispute.op) == signature(op)
        and len(dispute.a) <= op.dense.k
        and op.dense.reference(dispute.a, dispute.b, dispute.c) == dispute.ours
    ]


def answer(dispute: Dispute, d: int) -> Answer:
    """Which model a result sides with."""
    format = dispute.op.d_format
    both_nan = all(bits & format.all_ones > format.infinity for bits in (d, dispute.theirs))
    if dispute.op.agrees(d, dispute.ours):
        side = "the specification"
    else:
        side = "the other model" if d == dispute.theirs or both_nan else "neither model"
    return Answer(dispute.name, dispute.question, format.hex(d), side)
