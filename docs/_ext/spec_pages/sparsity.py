"""The generated parts of the page on structured sparsity."""

from mmaspec.arithmetic.sparsity import Indices
from mmaspec.units.instruction import Instruction
from spec_pages import evidence, gpus, units
from spec_pages.markup import grouped, listed, table

_ORDERS = {
    Indices.ASCENDING: "ascending",
    Indices.DISTINCT: "distinct, in either order",
    Indices.ANY: "any, equal ones too",
}


def _sparse() -> list[Instruction]:
    return [op for op in units.established() if op.sparsity]


def patterns() -> str:
    """Each family's patterns of zeros, and the indices that it allows."""

    def family(op: Instruction) -> str:
        return op.family + "::ordered_metadata" * ("::ordered_metadata" in op.name)

    def operands(ops: list[Instruction]) -> str:
        return listed(f"{op.a_format}" + f" (`{op.form.kind}`)" * paired(op) for op in ops)

    def paired(op: Instruction) -> bool:
        return bool(op.form.kind and op.sparsity and op.sparsity.run > 1)

    rows = [
        [
            f"`{name}`",
            listed(gpus.link(op.arch) for op in ops),
            operands(ops),
            pattern,
            _ORDERS[pattern.indices] if pattern.group > 2 else "either",
        ]
        for (name, pattern), ops in grouped(_sparse(), lambda op: (family(op), op.sparsity)).items()
        if pattern
    ]
    return table(["Family", "Architectures", "A", "Pattern", "Indices"], rows, "stacked")


def sources() -> str:
    """Whose work the sparse instructions rest on."""
    return evidence.behind(_sparse())
