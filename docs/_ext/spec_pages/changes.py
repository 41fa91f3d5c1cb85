"""What an architecture changed from its vendor's generation before."""

from collections.abc import Hashable, Iterable, Iterator

from mmaspec.architectures import all_architectures
from mmaspec.architectures.definition import Architecture
from mmaspec.arithmetic import Arithmetic
from mmaspec.arithmetic.parameters import parameters_of
from mmaspec.units.catalog import representatives
from mmaspec.units.instruction import Instruction
from spec_pages import units
from spec_pages.markup import grouped, listed, table


def _established() -> list[Architecture]:
    return [arch for arch in all_architectures() if not arch.assumed]


def previous(arch: Architecture) -> Architecture | None:
    """The last generation before it that has one of its families of instructions."""
    families, every = {form.family for form in arch.forms}, _established()
    earlier = reversed(every[: every.index(arch)])
    return next((old for old in earlier if any(x.family in families for x in old.forms)), None)


def neighbour(arch: Architecture) -> Architecture:
    """The generation before; for the first of a line, the architecture that is listed after it."""
    every = _established()
    return previous(arch) or every[(every.index(arch) + 1) % len(every)]


def between(old: Architecture, new: Architecture) -> str:
    """A row for each kind of change, with the instructions that it touches."""
    before, after = _by_signature(old), _by_signature(new)
    kinds = grouped(after, lambda key: _change(before.get(key), after[key]))
    rows = {kind: [after[key] for key in keys] for kind, keys in kinds.items()}
    rows["Gone"] = [op for key, op in before.items() if key not in after]
    unchanged = listed(f"`{op.family}`" for op in rows.pop("Unchanged", ()))
    order = sorted(rows, key=lambda kind: {"New": 1, "Gone": 2}.get(kind, 0))
    cells = [[kind, "<br>".join(described(rows[kind]))] for kind in order if rows[kind]]
    cells += [["Unchanged", f"The other instructions of {unchanged}"]] if unchanged else []
    return table(["Change", "Instructions"], cells, "stacked")


def _by_signature(arch: Architecture) -> dict[Hashable, Instruction]:
    return {
        (op.family, op.k, op.a_format, op.b_format, units.results(op)): op
        for op in representatives(arch.name)
    }


def _change(old: Instruction | None, new: Instruction) -> str:
    if old is None:
        return "New"
    return "<br>".join(_differences(old.arithmetic, new.arithmetic)) or "Unchanged"


def _differences(old: Arithmetic, new: Arithmetic) -> Iterator[str]:
    if old.name != new.name:
        yield f"Rule {units.rule_title(old)} → {units.rule_title(new)}"
        return
    before = units.parameters(old)
    for name, value in units.parameters(new).items():
        was, now = units.show_parameter(before[name]), units.show_parameter(value)
        if was != now:
            letter = parameters_of(new)[name].letter
            yield f"{f'${letter}$ ' * bool(letter)}`{name}` {was}&nbsp;→&nbsp;{now}"


def described(ops: Iterable[Instruction]) -> Iterator[str]:
    """A line for each family and class of operands. Depths with the same types share it."""
    for group in grouped(ops, lambda op: (op.family, units.operand_class(op))).values():
        depths = grouped(group, lambda op: (op.k, bool(op.scale_format))).values()
        for types, parts in grouped(depths, _types).items():
            ks = listed(sorted(part[0].k for part in parts))
            yield f"`{group[0].family}` with *k* = {ks}: {types}"


def _types(ops: list[Instruction]) -> str:
    scaled = " with scales" if ops[0].scale_format else ""
    results = (
        f"{op.d_format}" + (f" from an {op.c_format} C" if op.c_format != op.d_format else "")
        for op in ops
    )
    words = [units.modifier(op) for op in ops]
    modifiers = listed((f"`{word}`" if word else "plain" for word in sorted(words)), " or ")
    modified = f" ({modifiers})" if any(words) else ""
    return f"{units.operands(ops)}{scaled}, into {listed(results, ' or ')}{modified}"
