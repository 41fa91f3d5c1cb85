"""Which architectures compute the same function."""

from collections.abc import Iterator
from math import lcm
from random import Random

from mmaspec import Instruction, default_instruction, instruction
from mmaspec.arithmetic import Operands
from mmaspec.arithmetic.integers import all_
from mmaspec.backends.symbolic import any_operands
from mmaspec.units.catalog import representatives
from mmaspec.units.defaults import types_of
from mmaspec_proofs.lemmas import Implication, Lemma
from mmaspec_proofs.theorems.candidates import edge_operands
from mmaspec_proofs.theorems.claims import Arguments, Claim, Theorem

Group = tuple[Instruction, ...]

_BLACKWELLS = ("Blackwell", "RTX Blackwell")
_SAME_DEFAULTS: dict[str, list[tuple[str, ...]]] = {
    "f16": [("Turing", "Ampere", "Ada Lovelace"), ("Hopper", *_BLACKWELLS)],
    "bf16": [("Ampere", "Ada Lovelace"), ("Hopper", *_BLACKWELLS)],
    "tf32": [("Ampere", "Ada Lovelace"), ("Hopper", *_BLACKWELLS)],
    "f32": [("CDNA1", "CDNA2", "CDNA3")],
    "f64": [("Ampere", "Ada Lovelace", "Hopper", *_BLACKWELLS, "CDNA2", "CDNA3")],
}


def _defaults() -> Iterator[Group]:
    for type, groups in _SAME_DEFAULTS.items():
        for archs in groups:
            for accumulator in ("f32", "f16") if type == "f16" else (None,):
                yield tuple(
                    default_instruction(arch, type, accumulator=accumulator) for arch in archs
                )


def _narrow_kinds() -> Iterator[Group]:
    """The two Blackwells' dense instructions of one kind, for floats of 8 bits or fewer."""

    def by_types(arch: str) -> dict[object, Instruction]:
        dense = (op for op in representatives(arch) if not (op.sparsity or op.arithmetic.integer))
        ops = (op for op in dense if op.form.kind and op.a_format.width <= 8)
        return {(op.k, types_of(op), op.c_format, op.d_format): op for op in ops}

    first, second = map(by_types, _BLACKWELLS)
    return ((op, second[key]) for key, op in first.items())


def _namesakes() -> Iterator[Group]:
    """Instructions that are not the default ones, and that later architectures keep as they are."""
    later = ("Ampere", "Ada Lovelace", "Hopper", *_BLACKWELLS)
    for archs, rule in ((("Volta", "Turing"), 1), (later, 8), (("Hopper", "Blackwell"), 8)):
        for op in representatives(archs[0]):
            wanted = op.k > 4 if archs[0] == "Hopper" else op.k == 4
            if op.family == "mma.sync" and op.arithmetic.number == rule and wanted:
                yield tuple(instruction(arch, op.name) for arch in archs)


def _depth(group: Group) -> int:
    return lcm(*(op.k for op in group))


@Lemma
def same_function(group: Group, x: Operands) -> Implication:
    first, *others = (op.chain(x) for op in group)
    return Implication(True, all_(first == other for other in others))


def _sparse(group: Group, random: Random) -> Iterator[Arguments]:
    return ((x,) for x in edge_operands(group[0].arithmetic, random, _depth(group)))


EQUIVALENCE = Theorem(
    "equivalence",
    "Which architectures are the same function",
    (
        Claim(
            name="same-bits",
            statement="For all operands, these architectures' instructions for these types, each "
            "chained up to the deepest k among them, return the same bits. It compares the models: "
            "it is as true of the hardware as their evidence is strong.",
            lemma=same_function,
            scope="whole instructions",
            inputs=lambda group: (any_operands(group[0].arithmetic, _depth(group)),),
            candidates=_sparse,
            groups=lambda: [*_defaults(), *_narrow_kinds(), *_namesakes()],
        ),
    ),
)
