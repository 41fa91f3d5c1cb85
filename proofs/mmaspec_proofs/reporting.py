"""A run's results as text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from mmaspec.values.display import Readable, table
from mmaspec_proofs.checking import Result


class Results(Readable, list[Result]):
    """The results of `prove`. Print it for a summary."""

    def __str__(self) -> str:
        stated = [result for result in self if result.verdict != "not stated"]
        parts = [report(stated)] * bool(stated)
        if silent := dict.fromkeys(one.theorem for one in self if one.verdict == "not stated"):
            parts.append(f"Not stated of some of these units: {', '.join(silent)}.")
        return "\n\n".join(parts) or "No claim of those theorems is about those units."


def report(results: Sequence[Result], *, verbose: bool = False) -> str:
    """A row for each claim; and then each verdict that is not as expected, or every verdict."""
    shown = (result for result in results if verbose or not result.as_expected)
    return "\n\n".join([_summary(results), *("\n".join(_instance_lines(one)) for one in shown)])


def _summary(results: Sequence[Result]) -> str:
    """A row for each claim, which counts its verdicts."""
    rows = []
    for names, group in groupby(
        results, lambda result: (result.theorem, result.claim, result.scope)
    ):
        same = list(group)
        counts = Counter(result.verdict for result in same)
        remarks = {
            "from cached answers": sum(result.cached for result in same),
            "not as expected": sum(not result.as_expected for result in same) - counts["unknown"],
        }
        remark = ", ".join(f"{count} {words}" for words, count in remarks.items() if count)
        rows.append([*names, counts["proved"], counts["refuted"], counts["unknown"], remark])
    return table(["theorem", "claim", "about", "proved", "refuted", "unknown", ""], rows)


def _instance_lines(result: Result) -> Iterator[str]:
    """One verdict, with its witness."""
    expected = "" if result.as_expected or not result.expected else f", expected {result.expected}"
    verdict = f"{result.verdict} for {result.scope}{', from cached answers' * result.cached}"
    yield f"{result.theorem}, {result.claim}: {verdict}{expected}\n  {result.unit}"
    if result.note:
        yield f"  {result.note}"
    for run in [result.witness, *result.witness.get("others", [])] if result.witness else []:
        products = [
            f"[{at}] {a} × {b}"
            for at, (a, b) in enumerate(zip(run["a"], run["b"], strict=True))
            if int(a, 16) or int(b, 16)
        ]
        scales = [f"{key} = {' '.join(run[key])}" for key in ("scale_a", "scale_b") if key in run]
        yield "  " + ", ".join([*products, *scales, f"c = {run['c']}"]) + f" gives {run['d']}"
