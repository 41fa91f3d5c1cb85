"""The results from AMD's cards, through every kernel."""

from collections import defaultdict

import numpy as np

from kernel_checks import as_batch, check_plans, paths
from mmaspec.files.vectors import Vector
from mmaspec.values.recode import bits_dtype
from shared_data import amd_rows, needs_shared


def as_vector(row):
    """v_dot2 is no matrix instruction, but a block of two products of its architecture's rule."""
    if row["instruction"].startswith("v_dot2"):
        d, a = row["instruction"].split("_")[2:]
        rule = {"RDNA3": "complement-sum", "RDNA4": "round-down-sum"}[row["arch"]]
        unit = {"rule": rule, "a_format": a, "d_format": d, "block_size": 2}
        row = {key: row[key] for key in ("a", "b", "c", "d", "match")} | {"unit": unit}
    return Vector.from_record(row)


def stacked(op, vectors):
    """The operands of dot products, and what each selects from a whole b if they are sparse."""
    formats = {"a": op.a_format, "b": op.b_format, "c": op.c_format}
    if op.scale_format:
        formats |= {"scale_a": op.scale_format, "scale_b": op.scale_format}
    stored = [vector.operands() for vector in vectors]
    rows = [
        np.array([getattr(x, name) for x in stored], bits_dtype(format))
        for name, format in formats.items()
    ]
    if not op.sparsity:
        return as_batch(*rows), None
    rows[1] = np.array([vector.b for vector in vectors], rows[1].dtype)
    return as_batch(*rows), np.array([[vector.selected] for vector in vectors], np.int32)


@needs_shared
def test_every_result_comes_from_every_kernel_that_is_sure_of_it():
    groups, sure = defaultdict(list), defaultdict(int)
    for vector in map(as_vector, amd_rows()):
        groups[vector.op, len(vector.a)].append(vector)
    for (op, _), vectors in groups.items():
        operands, selected = stacked(op, vectors)
        D = paths(op).generated(*operands, selected=selected)
        assert all(map(Vector.matches, vectors, D.ravel().tolist())), op
        counts = check_plans(op, operands, D, selected)
        sure[op.arithmetic.number, bool(op.sparsity)] += counts[-1][0]
    assert sum(map(len, groups.values())) >= 1524 and all(sure.values())
