"""Sparse instructions: what is selected, and what is refused."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import mmaspec
from mmaspec import InputError, Vector

ONE, TWO, NAN = 0x3C00, 0x4000, 0x7E00
AMPERE, CDNA3 = (mmaspec.default_instruction(x, "f16", sparse=True) for x in ("A100", "MI300X"))
UNORDERED = mmaspec.instruction("A100", "mma.sp.m16n8k32.f32.f16.f16.f32")


@pytest.mark.parametrize(
    ("type", "a", "columns"),
    [
        ("f16", [0, 0, 0, 0], [0, 1]),
        ("f16", [0, 0, 0, 1], [0, 3]),
        ("f16", [0, 1, 0x8000, 0], [0, 1]),
        ("f16", [0, 0, NAN, 1, 1], [2, 3, 4, 5]),
        ("tf32", [0, 1 << 13, 0, 0], [1, 2]),
        ("s4", [0, 0, 0, 0, 0, 8, 0, 0], [0, 1, 4, 5]),
    ],
)
def test_a_group_stores_its_non_zero_values_and_then_its_lowest_other_columns(type, a, columns):
    op = mmaspec.default_instruction("A100", type, sparse=True)
    assert Vector.computed(op, a, a, 0).to_record()["selected"] == columns


def test_only_selected_elements_of_b_are_read():
    a, b = [0, 0, TWO, 0], [NAN, ONE, TWO, ONE]
    assert AMPERE.reference(a, b, 0) == 0x7FFFFFFF
    assert AMPERE.reference(a, b, 0, selected=[1, 2]) == 0x40800000
    assert CDNA3.reference(a, b, 0, selected=[2, 2]) == 0x41000000


@pytest.mark.parametrize("op", [AMPERE, UNORDERED, CDNA3], ids=repr)
def test_arrays_take_and_refuse_just_what_the_readable_oracle_does(op):
    b, accepted = np.arange(1.0, 33), 0
    for mask, *choice in product(range(16), range(-1, 5), range(4)):
        a, selected = np.zeros(32), np.arange(32).reshape(8, 4)[:, :2].ravel()
        a[4:8], selected[2:4] = [mask >> i & 1 for i in range(4)], np.add(choice, 4)
        bits = [np.float16(x).view("u2").tolist() for x in (a, b)]
        try:
            expected = op.reference(*bits, 0, selected=selected)
        except InputError as error:
            with pytest.raises(InputError) as caught:
                op.dot(a, b, 0, selected=selected)
            assert str(caught.value) == str(error)
        else:
            accepted += 1
            assert op.dot(a, b, 0, selected=selected).view("u4") == expected
    assert accepted == {AMPERE: 6 * 4, UNORDERED: 12 * 4, CDNA3: 12 * 4 + 4 * 2}[op]


@pytest.mark.parametrize(
    ("op", "a", "selected", "message"),
    [
        (AMPERE, [0, 0, 0, 0, 1, 1, 0, 1], None, r"a\[4:8\] is not 2:4 sparse: columns 4, 5, 7"),
        (AMPERE, [0, 0, 1, 0], [0, 1], r"a\[2\] is not zero, but selected has \[0, 1\]"),
        (AMPERE, [0] * 4, [1, 0], r"for a\[0:4\], but needs two ascending columns from 0 to 3"),
        (UNORDERED, [0] * 4, [1, 1], "two distinct columns"),
        (CDNA3, [0] * 8, [0, 1, 2, 3], r"\[2, 3\] for a\[4:8\], but needs two columns from 4"),
        (AMPERE, [0] * 8, [0, 1], "must hold 4 columns"),
        (AMPERE, [0] * 4, [0.0, 1.0], "which are ints"),
        (mmaspec.default_instruction("A100", "f16"), [0] * 4, [0, 1], "is not sparse"),
    ],
)
def test_an_error_names_the_place(op, a, selected, message):
    with pytest.raises(mmaspec.MmaspecError, match=message):
        op.reference(a, a, 0, selected=selected)


def test_selected_is_an_ordinary_key_on_a_dense_line():
    dense = Vector.computed(mmaspec.default_instruction("A100", "f16"), [ONE], [ONE], 0)
    assert Vector.from_record(dense.to_record() | {"selected": "yes"}).extra == {"selected": "yes"}


@pytest.mark.parametrize(
    ("arch", "type"), [("MI300X", "fp8"), ("A100", "tf32"), ("A100", "s4"), ("B200", "nvfp4")]
)
def test_a_suite_has_every_choice_and_fails_a_unit_that_ignores_it(arch, type):
    op = mmaspec.default_instruction(arch, type, sparse=True)
    suite, half = mmaspec.conformance_suite(op), op.sparsity.group // 2
    assert all(vector.op == op and vector.d == vector.expected() for vector in suite)
    assert {vector.selected[:half] for vector in suite} == set(op.sparsity.choices)
    first = [i for i in range(op.k) if i % op.sparsity.group < half]

    def unselecting(vector):
        x = vector.operands()
        return op.chain(replace(x, b=[vector.b[i] for i in first]))

    assert sum(vector.d != unselecting(vector) for vector in suite) > len(suite) / 4
