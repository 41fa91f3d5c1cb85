"""A sparse instruction's suite: the dense rule's, with its products laid out in every way."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle

from mmaspec.conformance.suites import Suite
from mmaspec.files.vectors import Vector
from mmaspec.formats import Specials
from mmaspec.search.sampling import sample
from mmaspec.units.instruction import Instruction


def as_dense(op: Instruction) -> Instruction:
    """A dense instruction that computes on the stored products as this one does."""
    return replace(op, form=replace(op.dense.form, selected_by=None)) if op.sparsity else op


def for_whole(op: Instruction, suite: Suite) -> Suite:
    """The suite of `as_dense(op)`, as one of `op`.

    Each element of b that is not selected would spoil the result if it were read.
    """
    if not op.sparsity:
        return suite
    group, format = op.sparsity.group, op.b_format
    unread = format.largest if format.specials is Specials.NONE else format.quiet_nan
    choices = cycle(one for one in op.sparsity.choices if len(set(one)) == len(one))
    vectors = []
    for vector in suite.vectors:
        selected = [start + place for start in range(0, op.k, group) for place in next(choices)]
        next(choices)  # so that a group does not always get the same one
        x, y = (dict(zip(selected, row, strict=True)) for row in (vector.a, vector.b))
        a, b = [x.get(i, 0) for i in range(op.k)], [y.get(i, unread) for i in range(op.k)]
        vectors.append(replace(vector, op=op, a=a, b=b, selected=selected))
    return Suite(op, [*vectors, *_each_choice(op)], suite.equivalent)


def _each_choice(op: Instruction) -> Iterator[Vector]:
    """Everyday values, with the same choice in every group."""
    assert op.sparsity
    rows = sample(op.dense, len(op.sparsity.choices), length=op.k)
    for choice, a, b, c, *scales in zip(
        op.sparsity.choices, *(x.tolist() for x in rows), strict=True
    ):
        selected = [
            start + place for start in range(0, op.k, op.sparsity.group) for place in choice
        ]
        a = [bits if i in selected else 0 for i, bits in enumerate(a)]
        halves = {f"scale_{x}": one[: len(one) // 2] for x, one in zip("ab", scales, strict=False)}
        case = {"case": f"columns {', '.join(map(str, choice))} of each group"}
        yield Vector.computed(op, a, b, c, selected=selected, extra=case, **halves)
