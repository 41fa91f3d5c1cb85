"""The survey's report, from the tasks' files, and its summary."""

import json
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from mmaspec_gpu.survey.pool import Ending
from mmaspec_gpu.survey.tasks import REPORT, Record

GOOD = ("pass", "found", "measured", "skipped")
_MOST_NAMED, _MOST_SHOWN, _MOST_LINES = 8, 3, 60


def records_of(ending: Ending, folder: Path) -> list[Record]:
    """What a task reported; and how it ended, if it was cut short. A sequel has only that."""
    task, path = ending.task, folder / ending.task.folder / REPORT
    found = json.loads(path.read_text()) if path.exists() and not task.sequel_to else []
    if ending.status:
        found.append({"status": ending.status, "detail": ending.detail})
    heading = {"task": task.name, "parts": task.parts}
    return [heading | record | {"seconds": round(ending.seconds, 1)} for record in found]


def summary(records: Sequence[Record], parts: Sequence[str], heading: str) -> Iterator[str]:
    """What was found, and last, where a terminal still shows it, a line for each part."""
    sections = {
        "Mismatches": _mismatches(records),
        "Failed, skipped or not reached": _shortfalls(records),
        "Open questions": _answers(records),
        "Assumed forms": _assumptions(records),
        "Swizzles, in cycles per iteration": _swizzles(records),
        "Orders": _details(records, "found", "no-fit"),
        "Benchmark": _details(records, "measured", "missed-target"),
    }
    for title, section in sections.items():
        if text := "\n".join(section):
            yield f"{title}:\n{textwrap.indent(text, '  ')}\n"
    compilers = dict.fromkeys(record["compiler"] for record in records if "compiler" in record)
    yield ", ".join([heading, *compilers]) + "\n"
    width = max(map(len, parts))
    for part in parts:
        if own := [record for record in records if part in record["parts"]]:
            yield f"{part:{width}}  {_tally(own)}"


def _tally(records: Iterable[Record]) -> str:
    counts = Counter(record["status"] for record in records)
    return ", ".join(f"{count} {status}" for status, count in counts.most_common())


def _grouped(records: Iterable[Record], *keys: str) -> dict[tuple[str, ...], list[Record]]:
    groups: dict[tuple[str, ...], list[Record]] = {}
    for record in records:
        groups.setdefault(tuple(record.get(key, "") for key in keys), []).append(record)
    return groups


def _name(record: Record) -> str:
    return f"{record['task']} {record.get('swizzle', '')}".rstrip()


def _mismatches(records: Sequence[Record]) -> Iterator[str]:
    """Every kernel that has one, and an input for each of the first few."""
    wrong = [record for record in records if record["status"] == "mismatch"]
    for number, record in enumerate(wrong):
        stages = record.get("stages", {}).values()
        count, total = (sum(stage[key] for stage in stages) for key in ("mismatches", "results"))
        said = [f"{count:,} of {total:,} results differ"] * bool(total)
        yield f"{_name(record)}: {'; '.join(filter(None, [*said, record.get('detail')]))}"
        for mismatch in record.get("mismatches", [])[: number < _MOST_SHOWN]:
            yield from (f"  {x}" for x in mismatch["explanation"].splitlines()[:_MOST_LINES])


def _shortfalls(records: Sequence[Record]) -> Iterator[str]:
    shown_elsewhere = "pass", "found", "measured", "mismatch", "no-fit", "missed-target"
    others = (record for record in records if record["status"] not in shown_elsewhere)
    for (status, detail), group in _grouped(others, "status", "detail").items():
        yield f"{len(group)} {status}: {detail}"
        yield from (f"  {_name(record)}" for record in group[:_MOST_NAMED])
        if len(group) > _MOST_NAMED:
            yield f"  and {len(group) - _MOST_NAMED} more, which report.jsonl names"


def _answers(records: Sequence[Record]) -> Iterator[str]:
    answers = (answer for record in records for answer in record.get("open_questions", ()))
    for (question,), group in _grouped(answers, "question").items():
        yield question
        for (d, side), alike in _grouped(group, "d", "agrees_with").items():
            yield f"  {len(alike)} of {len(group)} instructions gave {d}, as in {side}"


def _assumptions(records: Sequence[Record]) -> Iterator[str]:
    for (guess,), group in _grouped(records, "assumed").items():
        if guess:
            yield f"{guess}: {_tally(group)}"


def _swizzles(records: Sequence[Record]) -> Iterator[str]:
    for record in records:
        if cycles := record.get("cycles_per_iteration"):
            yield f"{record['swizzle']:4}  {cycles:.1f}"


def _details(records: Sequence[Record], *statuses: str) -> Iterator[str]:
    for record in records:
        if record["status"] in statuses:
            first, *rest = record["detail"].splitlines()
            yield f"{record['task']}: {first}"
            yield from (f"  {line}" for line in rest[:2])
