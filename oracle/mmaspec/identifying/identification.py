"""Which instructions could have produced a dump."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mmaspec.arithmetic import Arithmetic
from mmaspec.errors import InputError, InputTypeError, MmaspecError
from mmaspec.files.vectors import Vector
from mmaspec.formats import F32, TF32, Format, format_named
from mmaspec.identifying.dumps import Dump, Products
from mmaspec.search.separating import separate
from mmaspec.units.catalog import (
    ArchLike,
    as_unit,
    established_names,
    noted,
    representatives,
    several,
)
from mmaspec.units.defaults import OperandTypes, operand_types, types_of
from mmaspec.units.instruction import Instruction
from mmaspec.values.display import Readable
from mmaspec.values.exact import value_key, value_of

__all__ = ["Candidate", "Identification", "identify"]

_NEAREST_SHOWN = 3


@dataclass(frozen=True)
class Candidate:
    """An instruction that takes the dump's types."""

    op: Instruction
    mismatches: int
    """How many of the dump's results it would not have given. Unspecified bits never count."""

    def __repr__(self) -> str:
        return f"<Candidate {self.op.arch} {self.op.name}: {self.mismatches:,} wrong>"


@dataclass(frozen=True, repr=False)
class Identification(Readable):
    """How well each instruction explains a dump. Print it for a summary."""

    candidates: tuple[Candidate, ...]
    """The fewest mismatches first. Of instructions that differ only in m and n, the smallest."""
    results: int
    """How many results the dump has."""

    @property
    def fitting(self) -> list[Instruction]:
        """The instructions that give every result."""
        return [candidate.op for candidate in self.candidates if not candidate.mismatches]

    @property
    def groups(self) -> list[list[Instruction]]:
        """The fitting instructions, gathered by their arithmetic."""
        groups: dict[Arithmetic, list[Instruction]] = {}
        for op in self.fitting:
            groups.setdefault(op.arithmetic, []).append(op)
        return list(groups.values())

    def separating(self, *, seed: int = 0) -> list[list[Vector]]:
        """Inputs that tell the groups apart. Each comes as vectors: what each group gives for it.

        They are searched for without a solver. Groups for which none is found may be equivalent.
        """
        units = [group[0] for group in self.groups]
        inputs: list[list[Vector]] = []
        distinct: list[Instruction] = []
        for unit in units:
            for other in distinct:
                if any(_tells_apart(vectors, unit, other) for vectors in inputs):
                    continue
                if (pair := separate([other, unit], seed=seed)) is None:
                    break
                inputs.append(list(_on_each(units, pair)))
            else:
                distinct.append(unit)
        return inputs

    def __str__(self) -> str:
        groups, count = self.groups, len(self.fitting)
        results = f"all {self.results:,} results" if self.results > 1 else "the one result"
        if not groups:
            lines = [f"No instruction gives {results}."]
        elif len(groups) > 1:
            lines = [
                f"Several fit: {count} instructions, of {len(groups)} arithmetics, give {results}."
            ]
        elif count > 1:
            lines = [f"Several fit: {count} instructions give {results}, and share one arithmetic."]
        else:
            lines = [f"One instruction gives {results}."]
        width = max(len(candidate.op.arch) for candidate in self.candidates)
        for number, group in enumerate(groups, 1):
            lines += [f"arithmetic {number}:"] * (len(groups) > 1)
            lines += [f"  {op.arch:{width}}  {op.name}" for op in group]
        others = {one.op.arithmetic: one for one in self.candidates[count:][::-1]}
        nearest = [one for one in self.candidates if others.get(one.op.arithmetic) is one]
        lines += ["nearest that do not fit:"] * bool(nearest)
        for one in nearest[:_NEAREST_SHOWN]:
            lines.append(f"  {one.op.arch:{width}}  {one.op.name}: {one.mismatches:,} wrong")
        return "\n".join(lines)


def identify(
    a: Any,
    b: Any = None,
    c: Any = None,
    d: Any = None,
    *,
    type: str | Format | OperandTypes | None = None,
    accumulator: str | Format | None = None,
    scale_a: Any = None,
    scale_b: Any = None,
    sparse: bool = False,
    units: Iterable[ArchLike] = (),
    progress: Callable[[int, int], object] | None = None,
) -> Identification:
    """Replay a dump on every instruction that takes its types, and count the mismatches.

    Give dot products, where a and b are (n, K) and c and d are (n,); or matrices A, B, C and D; or
    a list of vectors alone. c may be None for +0. K is padded or chained to suit each instruction.
    `type` is needed for bit patterns. `units` are custom units to try too. `progress` is called
    with (done, total).

    Sparse instructions are tried where no dense one fits. With `sparse`, or given their vectors,
    they alone are. GPUs that are only assumed to compute as another does are left out.
    """
    extra = [_custom(unit) for unit in several(units)]
    types = [] if type is None else [operand_types(type)]
    d_format = None if accumulator is None else format_named(accumulator)
    if all(operand is None for operand in (b, c, d, scale_a, scale_b)):
        vectors = _of_one_type(a, types, d_format)
        dumps, named = Dump.of_vectors(vectors), [vector.op for vector in vectors]
        types, d_format = types or [types_of(named[0])], named[0].d_format
    elif b is None or d is None:
        raise InputError("a dump has a, b, c and d: only c may be None")
    else:
        dumps = [Dump({"a": a, "b": b, "c": c, "d": d, "scale_a": scale_a, "scale_b": scale_b})]
        types, named = types or _types_of_dtypes(dumps[0]), []

    def takes(op: Instruction) -> bool:
        return any(one.fit(op) for one in types) and d_format in (None, op.d_format)

    wanted = f"{types[0]}" + (f" with results in {d_format}" if d_format else "")
    if unfit := [unit for unit in extra if not takes(unit)]:
        unit = unfit[0]
        raise InputError(f"{unit.name} takes {types_of(unit)} to {unit.d_format}, not {wanted}")
    built_in = [op for arch in established_names() for op in representatives(arch)]
    ops = list(filter(takes, dict.fromkeys([*extra, *built_in, *named])))
    sparse = sparse or any(op.sparsity for op in named)
    first = [op for op in ops if bool(op.sparsity) == sparse or op in extra]
    if not first:
        raise InputError(f"no {'sparse ' * sparse}instruction takes {wanted}")
    candidates = _replayed(_readable(first, dumps, extra), progress)
    others = [op for op in ops if op.sparsity and op not in extra]
    if others and not sparse and all(candidate.mismatches for candidate in candidates):
        with suppress(InputError):  # A is not sparse.
            candidates += _replayed(_readable(others, dumps, ()), progress)
    for candidate in candidates:
        if not candidate.mismatches:
            noted(candidate.op)
    ranked = sorted(candidates, key=lambda candidate: candidate.mismatches)
    return Identification(tuple(ranked), sum(dump.size for dump in dumps))


def _custom(unit: ArchLike) -> Instruction:
    if found := as_unit(unit):
        return found
    raise InputError(
        f"{unit!r} is no custom unit or .toml file: every architecture is tried anyway"
    )


def _of_one_type(given: Any, types: Sequence[OperandTypes], d: Format | None) -> list[Vector]:
    """Those vectors that have the types asked for. All of them must then have the same."""
    vectors = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(vector, Vector) for vector in vectors):
        raise InputTypeError("identify takes arrays a, b, c and d, or a list from read_vectors")
    if not vectors:
        raise InputError("there are no vectors, so every instruction would fit")
    kinds: dict[str, list[Vector]] = {}
    for vector in vectors:
        op = vector.op
        mixed = f" from {op.c_format}" if op.c_format != op.d_format else ""
        kinds.setdefault(f"{types_of(op)} to {op.d_format}{mixed}", []).append(vector)
    chosen = {
        kind: some
        for kind, some in kinds.items()
        if all(one.fit(some[0].op) for one in types) and d in (None, some[0].op.d_format)
    }
    if d and len(chosen) > 1:
        chosen = {kind: some for kind, some in chosen.items() if some[0].op.c_format == d}
    if len(chosen) != 1:
        raise InputError(
            f"the vectors' types are {'; '.join(kinds)}: choose one by its type and accumulator"
        )
    return chosen.popitem()[1]


def _types_of_dtypes(dump: Dump) -> list[OperandTypes]:
    a, b = dump.format("a"), dump.format("b")
    if a is None or b is None:
        raise InputError(
            "text and bit patterns don't say what type a and b have: give it, as in --type bf16"
        )
    return [OperandTypes(a, b), *[OperandTypes(TF32, TF32)] * (a == b == F32)]


def _readable(
    ops: Sequence[Instruction], dumps: Sequence[Dump], required: Sequence[Instruction]
) -> dict[Instruction, list[Products]]:
    """The dumps in each instruction's formats. One whose formats can't hold them is left out."""
    readings: dict[object, list[Products] | MmaspecError] = {}
    readable, errors = {}, []
    for op in sorted(ops, key=lambda op: (op.c_format != op.d_format, -op.c_format.width)):
        formats = types_of(op), op.c_format, op.d_format, op.sparsity
        if formats not in readings:
            try:
                readings[formats] = [dump.read_as(op) for dump in dumps]
            except MmaspecError as error:
                readings[formats] = error
        reading = readings[formats]
        if isinstance(reading, MmaspecError):
            errors.append(reading)
        elif op.c_format != op.d_format and any(part.depth > op.k for part in reading):
            errors.append(InputError(f"{op.name} can't be chained beyond {op.k} products"))
        else:
            readable[op] = reading
        if op in required and op not in readable:
            raise InputError(f"{op.name}: {errors[-1]}")
    if not readable:
        raise errors[0]
    return {op: readable[op] for op in ops if op in readable}


def _replayed(
    readable: dict[Instruction, list[Products]], progress: Callable[[int, int], object] | None
) -> list[Candidate]:
    """Instructions with one arithmetic, which pad a dump alike, are replayed once."""
    keys = {
        op: [(op.arithmetic, op.sparsity, i, part.padded_depth(op)) for i, part in enumerate(parts)]
        for op, parts in readable.items()
    }
    work = {key: (op, readable[op][key[2]]) for op in readable for key in keys[op]}
    done, total = 0, sum(part.D.size for _, part in work.values())

    def tick(count: int) -> None:
        nonlocal done
        done += count
        if progress:
            progress(done, total)

    counts = {key: part.mismatches(op, tick) for key, (op, part) in work.items()}
    return [Candidate(op, sum(counts[key] for key in keys[op])) for op in readable]


def _on_each(units: Sequence[Instruction], pair: Sequence[Vector]) -> Iterator[Vector]:
    """A pair's input on every unit that has the formats of either, and can be chained that far."""
    for unit in units:
        for vector in pair:
            same = (types_of(unit), unit.c_format) == (types_of(vector.op), vector.op.c_format)
            if same and (unit.c_format == unit.d_format or len(vector.a) <= unit.k):
                scales: dict[str, Any] = {"scale_a": vector.scale_a, "scale_b": vector.scale_b}
                yield Vector.computed(unit, vector.a, vector.b, vector.c, **scales)
                break


def _tells_apart(vectors: Sequence[Vector], *pair: Instruction) -> bool:
    """Whether the two results differ in value, and so not in unspecified bits alone."""
    return (
        len({value_key(value_of(one.d, one.op.d_format)) for one in vectors if one.op in pair}) == 2
    )
