"""The printed report of mmaspec check."""

import textwrap
from collections import Counter
from collections.abc import Sequence

from mmaspec_cli.output import print_table
from mmaspec_gpu.checks.results import Result, Status
from mmaspec_gpu.devices.device import DeviceInfo

_MOST_OUTCOMES = 4
_REPEATS = {True: "shrunk", False: "it did not come again when run alone", None: "not shrunk"}


def print_report(rows: Sequence[Result], target: str, info: DeviceInfo | None) -> None:
    """The mismatches, then the table and what goes with it, and last the verdict."""
    for result in rows:
        _print_mismatches(result)
    _print_rows(rows)
    _print_assumptions(rows)
    _print_answers(rows)
    _print_unspecified(rows)
    print()
    tally = _tally(rows)
    compilers = ", ".join(dict.fromkeys(row.compiler for row in rows if row.compiler))
    if info:
        print(f"{info.name} ({target}), driver {info.driver}, {compilers}: {tally}.")
    else:
        print(f"{target}{compilers and ', '}{compilers}: {tally}. No kernel was run.")
    if any(row.status is Status.UNMODELLED for row in rows):
        print(f"{target} is not modelled, so nothing passes or fails.")


def _print_rows(rows: Sequence[Result]) -> None:
    """A table of the columns that hold anything."""
    cells = [
        {
            "instruction": row.op.name,
            "swizzle": row.swizzle or "",
            "status": row.status,
            "results": str(row.total.results) if row.stages else "",
            "mismatches": _mismatches(row),
            "cycles/iteration": f"{row.cycles:.1f}" if row.cycles else "",
            "detail": row.detail,
        }
        for row in rows
    ]
    header = [name for name in cells[0] if any(row[name] for row in cells)]
    print_table(header, ([row[name] for name in header] for row in cells))


def _mismatches(row: Result) -> str:
    return str(row.total.mismatches) if row.stages and row.status is not Status.UNMODELLED else ""


def _print_mismatches(result: Result) -> None:
    for mismatch in result.mismatches:
        how = _REPEATS[mismatch.repeats]
        print(f"Mismatch in {result.op.name} ({mismatch.stage}; {how}):")
        print(textwrap.indent(mismatch.explanation, "  "), end="\n\n")


def _print_assumptions(rows: Sequence[Result]) -> None:
    guesses = dict.fromkeys(row.assumed for row in rows if row.assumed)
    if guesses:
        print("\nGuesses that this run put to the test. Its capture is worth contributing:")
    for guess in guesses:
        print(f"  {guess}: {_tally([row for row in rows if row.assumed == guess])}")


def _tally(rows: Sequence[Result]) -> str:
    counts = Counter(row.status for row in rows)
    return ", ".join(f"{counts[status]} {status}" for status in Status if counts[status])


def _print_answers(rows: Sequence[Result]) -> None:
    answers = Counter(answer for row in rows for answer in row.answers)
    if answers:
        print("\nOpen questions:")
    for answer, count in answers.items():
        print(f"  {answer.question}")
        instructions = f"{count} instruction{'s' * (count > 1)}"
        print(f"    {instructions} gave {answer.d}, which agrees with {answer.agrees_with}")


def _print_unspecified(rows: Sequence[Result]) -> None:
    lines = []
    for row in rows:
        for kind, outcomes in row.unspecified.items():
            shown = [f"{name} ×{count}" for name, count in outcomes.items()][:_MOST_OUTCOMES]
            more = [f"{len(outcomes) - len(shown)} more"] if len(outcomes) > len(shown) else []
            lines.append([row.op.name, kind, ", ".join(shown + more)])
    if lines:
        print("\nUnspecified bits, which no comparison rests on:")
        print_table(["instruction", "bits", "the device gave"], lines)
