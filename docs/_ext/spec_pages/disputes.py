"""Open questions: where published models, or a model and a paper, disagree."""

from collections.abc import Iterator, Mapping

import mmaspec
from mmaspec.conformance.disputes import DISPUTES, Dispute
from mmaspec.formats import F16
from mmaspec.values.exact import value_of
from mmaspec.values.text import parse_number, show_value
from spec_pages import inputs
from spec_pages.markup import architecture_link, badge, instruction_name, listed, plain, table


def other_model() -> str:
    """Whose the other model is."""
    return listed(dispute.credit for dispute in DISPUTES)


def between_models() -> str:
    """Each question, with the input that would settle it and both answers."""
    return "\n\n".join(part for dispute in DISPUTES for part in _dispute(dispute))


def _dispute(dispute: Dispute) -> Iterator[str]:
    op = dispute.op
    yield f"### {dispute.name}"
    yield plain(dispute.question)
    c = inputs.number(dispute.vector.c, op.c_format)
    yield f"Run {instruction_name(op.name)} on {architecture_link(op.arch)}, with $c$ = {c} and:"
    yield inputs.in_bits(dispute.vector)
    theirs = value_of(dispute.theirs, op.d_format)
    other = inputs.number(dispute.theirs, op.d_format) if theirs == theirs else "a NaN"
    ours = inputs.number(dispute.ours, op.d_format)
    yield f"The oracle gives {ours}, and the other model {other}."


def long_product(reported: Mapping[str, str]) -> str:
    """FTTN's example with K = 8192: what the paper reports for each GPU, beside the oracle."""
    first, quarter, eighth, minus = (parse_number(x, F16) for x in ("1024", ".25", ".125", "-.125"))
    a, b = [first, *[quarter, eighth] * 4096][:8192], [first, *[minus] * 8191]
    rows = []
    for gpu, theirs in reported.items():
        op = mmaspec.default_instruction(gpu, "f16")
        ours = show_value(2**20 - value_of(op.reference(a, b, 0), op.d_format))
        verdict = badge("agrees", "good") if ours == theirs else badge("open", "bad")
        rows.append([gpu, theirs, ours, verdict])
    return table(["GPU", "Reported", "Oracle", "Status"], rows)
