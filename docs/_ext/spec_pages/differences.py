"""The matrix of differences, and each architecture's distinguishing inputs."""

import pickle
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path

import mmaspec
import mmaspec_proofs
from mmaspec.architectures.definition import Architecture
from mmaspec.files.atomic import atomic_write
from mmaspec.files.vectors import Vector
from mmaspec.units.catalog import established_names
from mmaspec.units.defaults import default_instruction
from mmaspec_cli.dot_input import EXAMPLE
from mmaspec_proofs.distinguishing.matrix import Difference, differences
from spec_pages import gpus, inputs, units, witnesses
from spec_pages.markup import badge, folded, grouped, listed, slug, table

_KEPT = Path(__file__).parents[2] / "_build"


@cache
def _all() -> list[Difference]:
    """They take longer than all the other tables, so they are kept until the code changes."""
    digest = sha256()
    for package in (mmaspec, mmaspec_proofs):
        for source in sorted(Path(package.__path__[0]).rglob("*.py")):
            digest.update(source.read_bytes())
    path = _KEPT / f"differences-{digest.hexdigest()[:16]}.pickle"
    if not path.exists():
        _KEPT.mkdir(exist_ok=True)
        with atomic_write(path) as file:
            pickle.dump(differences(mixed=False), file)
    rows: list[Difference] = pickle.loads(path.read_bytes())
    return rows


def summary() -> str:
    """How many comparisons have each verdict."""
    verdicts = [row.verdict for row in _all()]
    different, equivalent, unknown = map(verdicts.count, ("different", "equivalent", "unknown"))
    return (
        f"Of {len(verdicts)} comparisons, {different} have a witness, {equivalent} are proved "
        f"equivalent, and {unknown or 'none'} remain unknown."
    )


def matrices() -> str:
    """A section for each type. Like types whose verdicts are all the same share one."""

    def outcome(rows: list[Difference]) -> Hashable:
        op, verdicts = rows[0].first, [(x.first.arch, x.second.arch, x.verdict) for x in rows]
        return units.operand_class(op), units.results(op), *verdicts

    by_type = grouped(_all(), lambda row: (row.type, row.first.d_format)).values()
    return "\n\n".join(x for alike in grouped(by_type, outcome).values() for x in _section(alike))


def _section(alike: Sequence[Sequence[Difference]]) -> Iterator[str]:
    rows = alike[0]
    name = f"{rows[0].type} into {rows[0].first.d_format}"
    yield f"## {name}"
    if all(row.verdict == "equivalent" for row in rows):
        archs = listed(gpus.link(op.arch) for row in rows for op in (row.first, row.second))
        yield f"{badge('equivalent', 'good')} on all that have it: {archs}."
    else:
        yield from _matrix(name, rows)
    if alike[1:]:
        yield f"The verdicts are the same for {units.operands(one[0].first for one in alike)}."


def _matrix(name: str, rows: Sequence[Difference]) -> Iterator[str]:
    by_input = grouped((row for row in rows if row.vectors), _input)
    numbers = {text: number for number, text in enumerate(by_input, 1)}

    def cell(row: Difference) -> str:
        if not row.vectors:
            return '<td class="good">=</td>' if row.verdict == "equivalent" else "<td>?</td>"
        number = numbers[_input(row)]
        return f'<td class="warm"><a href="#{slug(name)}-{number}">{number}</a></td>'

    by_second = grouped(rows, lambda row: row.second.arch)
    lines = [
        f'<tr><th scope="row">{gpus.title(arch)}</th>{"".join(map(cell, by_second[arch]))}</tr>'
        for arch in by_second
    ]
    firsts = grouped(rows, lambda row: row.first.arch)
    footer = "".join(f'<th scope="col"><span>{gpus.title(arch)}</span></th>' for arch in firsts)
    yield f'<table class="matrix">{"".join(lines)}<tr><th></th>{footer}</tr></table>'
    for text, number in numbers.items():
        yield f'<span id="{slug(name)}-{number}" class="anchor"></span>'
        vectors = (vector for row in by_input[text] for vector in row.vectors)
        yield witnesses.on_several(f"Witness {number}", vectors)


def _input(row: Difference) -> str:
    return inputs.in_values(row.vectors[0])


def _pair(rows: Sequence[Difference]) -> Iterator[str]:
    """Every comparison of two architectures. Types with the same outcome share a paragraph."""

    def outcome(row: Difference) -> Hashable:
        results = (inputs.number(vector.d, vector.op.d_format) for vector in row.vectors)
        return row.verdict, row.vectors and _input(row), *results

    def types(some: Sequence[Difference]) -> str:
        kinds = grouped((row.first for row in some), units.results)
        return "; ".join(units.operands(ops) + into for into, ops in kinds.items())

    for alike in sorted(grouped(rows, outcome).values(), key=lambda some: bool(some[0].vectors)):
        first, *others = alike
        if first.vectors:
            yield witnesses.on_several(types([first]), first.vectors)
            yield f"The same values give those results for {types(others)}." * bool(others)
        elif first.verdict == "equivalent":
            yield f"They are {badge('proved equivalent', 'good')} for {types(alike)}."
        else:
            yield f"Whether they differ is {badge(first.verdict, 'weak')} for {types(alike)}."


def against(arch: Architecture, other: Architecture) -> str:
    """The comparisons of two architectures."""
    names = {arch.name, other.name}
    rows = [row for row in _all() if {row.first.arch, row.second.arch} == names]
    return "\n\n".join(_pair(rows)) if rows else f"It shares no type with {gpus.link(other.name)}."


def example() -> str:
    """What each architecture makes of the dot product that `mmaspec compare` starts from."""
    vectors = []
    for arch in established_names():
        op = default_instruction(arch, "f16")
        given = EXAMPLE.bits(op)
        vectors.append(Vector.computed(op, given.a, given.b, given.c))
    by_result = grouped(vectors, lambda vector: inputs.value(vector.d, vector.op.d_format))
    rows = [
        [result, listed(gpus.link(vector.op.arch) for vector in group)]
        for result, group in by_result.items()
    ]
    details = witnesses.on_several("Example", vectors)
    more = folded("The instructions, the bit patterns and a command that repeats this", details)
    return f"{table(['Result', 'Architectures'], rows)}\n\n{more}"
