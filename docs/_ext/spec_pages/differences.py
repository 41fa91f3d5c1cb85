"""The matrix of differences, and each architecture's distinguishing inputs."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cache, partial

from mmaspec.architectures.definition import Architecture
from mmaspec.files.vectors import Vector
from mmaspec.units.catalog import architecture_names, established_names
from mmaspec.units.defaults import default_instruction
from mmaspec_cli.dot_input import EXAMPLE
from mmaspec_proofs.distinguishing.matrix import Difference, differences
from spec_pages import inputs, units
from spec_pages.markup import architecture_link, badge, grouped, listed, slug, table

_all = cache(partial(differences, mixed=False))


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
        archs = listed(op.arch for row in rows for op in (row.first, row.second))
        yield f"{badge('equivalent', 'good')} on all that have it: {archs}."
    else:
        yield from _matrix(name, rows)
    if alike[1:]:
        yield f"The verdicts are the same for {units.operands(one[0].first for one in alike)}."


def _matrix(name: str, rows: Sequence[Difference]) -> Iterator[str]:
    witnesses = grouped((row for row in rows if row.vectors), _input)
    numbers = {text: number for number, text in enumerate(witnesses, 1)}

    def cell(row: Difference) -> str:
        if not row.vectors:
            return '<td class="good">=</td>' if row.verdict == "equivalent" else "<td>?</td>"
        number = numbers[_input(row)]
        return f'<td class="warm"><a href="#{slug(name)}-{number}">{number}</a></td>'

    by_second = grouped(rows, lambda row: row.second.arch)
    lines = [
        f'<tr><th scope="row">{arch}</th>{"".join(map(cell, by_second[arch]))}</tr>'
        for arch in by_second
    ]
    firsts = grouped(rows, lambda row: row.first.arch)
    footer = "".join(f'<th scope="col"><span>{arch}</span></th>' for arch in firsts)
    yield f'<table class="matrix">{"".join(lines)}<tr><th></th>{footer}</tr></table>'
    if witnesses:
        listing = [
            [f'<b id="{slug(name)}-{number}">{number}</b>', text, _results(witnesses[text])]
            for text, number in numbers.items()
        ]
        yield table(["No.", "Input", "Results"], listing)


def _input(row: Difference) -> str:
    return inputs.in_values(row.vectors[0])


def _results(rows: Sequence[Difference]) -> str:
    vectors = [vector for row in rows for vector in row.vectors]
    vectors.sort(key=lambda vector: architecture_names().index(vector.op.arch))
    by_result = grouped(vectors, lambda vector: inputs.number(vector.d, vector.op.d_format))
    return "<br>".join(
        f"{result} <small>on {listed(vector.op.arch for vector in group)}</small>"
        for result, group in by_result.items()
    )


def _pair(rows: Sequence[Difference]) -> str:
    """Every comparison of two architectures. Types with the same outcome share a row."""

    def outcome(row: Difference) -> str:
        if row.vectors:
            return f"{_input(row)}<br>{_results([row])}"
        return badge(row.verdict, "good" if row.verdict == "equivalent" else "weak")

    cells = []
    for text, alike in grouped(rows, outcome).items():
        kinds = grouped((row.first for row in alike), units.results)
        types = [units.operands(ops) + into for into, ops in kinds.items()]
        cells.append(["<br>".join(types), text])
    return table(["Types", "An input on which they differ"], cells)


def against(arch: Architecture, other: Architecture) -> str:
    """The comparisons of two architectures."""
    names = {arch.name, other.name}
    rows = [row for row in _all() if {row.first.arch, row.second.arch} == names]
    return _pair(rows) if rows else f"It shares no type with {architecture_link(other.name)}."


def example() -> str:
    """What each architecture makes of the dot product that `mmaspec compare` starts from."""
    vectors = []
    for arch in established_names():
        op = default_instruction(arch, "f16")
        given = EXAMPLE.bits(op)
        vectors.append(Vector.computed(op, given.a, given.b, given.c))
    by_result = grouped(vectors, lambda vector: inputs.value(vector.d, vector.op.d_format))
    rows = [
        [result, listed(architecture_link(vector.op.arch) for vector in group)]
        for result, group in by_result.items()
    ]
    return table(["Result", "Architectures"], rows)
