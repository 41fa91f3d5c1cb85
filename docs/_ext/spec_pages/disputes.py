"""Open questions: where published models, or a model and a paper, disagree."""

from collections.abc import Iterator, Mapping

import mmaspec
from mmaspec.conformance.disputes import DISPUTES, Dispute
from mmaspec.formats import F16
from mmaspec.values.exact import value_of
from mmaspec.values.text import parse_number, show_value
from spec_pages import evidence, inputs, units, witnesses
from spec_pages.markup import badge, listed, plain, signed, table


def other_model() -> str:
    """Whose the other model is."""
    return listed(evidence.with_links(dispute.credit) for dispute in DISPUTES)


def between_models() -> str:
    """Each question, with the input that would settle it and both answers."""
    return "\n\n".join(part for dispute in DISPUTES for part in _dispute(dispute))


def _dispute(dispute: Dispute) -> Iterator[str]:
    op = dispute.op
    yield f"({dispute.name})=\n### {signed(plain(dispute.question))}"
    yield witnesses.on_one("The oracle's answer", [dispute.vector])
    theirs = value_of(dispute.theirs, op.d_format)
    other = inputs.number(dispute.theirs, op.d_format) if theirs == theirs else "a NaN"
    yield f"The other model gives {other}. `mmaspec check` calls this question `{dispute.name}`."


def long_product(reported: Mapping[str, str]) -> str:
    """FTTN's example with K = 8192: what the paper reports for each GPU, beside the oracle."""
    first, quarter, eighth, minus = (parse_number(x, F16) for x in ("1024", ".25", ".125", "-.125"))
    a, b = [first, *[quarter, eighth] * 4096][:8192], [first, *[minus] * 8191]
    rows = []
    for gpu, theirs in reported.items():
        op = mmaspec.default_instruction(gpu, "f16")
        d = op.reference(a, b, 0)
        ours = show_value(2**20 - value_of(d, op.d_format))
        verdict = badge("agrees", "good") if ours == theirs else badge("open", "bad")
        rows.append([units.named(op), f"`{op.d_format.hex(d)}`", ours, theirs, verdict])
    header = ["Instruction", "The oracle's $d$", "Its $2^{20} - d$", "The paper's", "Status"]
    return table(header, rows, "stacked")
