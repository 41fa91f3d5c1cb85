"""The exported C, compiled with every warning and run under UBSan."""

import numpy as np
import pytest

import mmaspec
from exported import in_c, needs, numbers_of, run
from mmaspec.conformance.shipped import distinct_instructions
from shared_data import amd_rows, captured_sets, needs_shared, published_rows

pytestmark = needs("gcc", "g++")

SHORTEST = {op.arithmetic: op for op in sorted(distinct_instructions(), key=lambda op: -op.k)}
PARTS = 6
OTHERS = [
    mmaspec.default_instruction("MI300X", "fp8", sparse=True),
    mmaspec.default_instruction("B200", "nvfp4", sparse=True),
    mmaspec.default_instruction("A100", "tf32", sparse=True),
    mmaspec.custom_unit(a_format="e6m30", d_format="e8m40", block_size=2, fraction_bits=90),
    mmaspec.custom_unit(a_format="e3m3", d_format="e8m3", block_size=2, k=4, fraction_bits=0),
]


def assert_passes_suites(folder, ops, **options):
    suites = {op: mmaspec.conformance_suite(op) for op in ops}
    inputs = {op: list(map(numbers_of, suite)) for op, suite in suites.items()}
    for op, results in in_c(folder, inputs, **options).items():
        assert results == [vector.d for vector in suites[op]], op


@pytest.mark.parametrize("part", range(PARTS))
def test_every_built_in_arithmetic_passes_its_suite(tmp_path, part):
    assert_passes_suites(tmp_path, list(SHORTEST.values())[part::PARTS])


def test_it_is_cpp_too_and_covers_sparse_and_custom_units(tmp_path):
    assert_passes_suites(tmp_path, OTHERS, compiler=("g++", "-std=c++11", "-xc++"))


@needs_shared
def test_it_reproduces_the_hardware_results(tmp_path):
    inputs, expected, lines, firsts = {}, {}, {}, {}

    def first_like(op):
        return firsts.setdefault((op.arithmetic, op.k, op.sparsity), op)

    for entry in captured_sets():
        op = first_like(mmaspec.instruction(entry["arch"], entry["instruction"]))
        with np.load(entry["path"]) as data:
            a, b = (np.pad(data[x], [(0, 0), (0, op.k - data[x].shape[1])]) for x in "ab")
            inputs.setdefault(op, []).extend(np.column_stack([a, b, data["c"]]).tolist())
            expected.setdefault(op, []).extend(data["d"].tolist())
    for row in published_rows() + amd_rows():
        if "dot2" in row["instruction"]:
            _, _, d, a = row.pop("instruction").split("_")
            rule = 9 if row.pop("arch") == "RDNA3" else 10
            row["unit"] = {"rule": rule, "a_format": a, "d_format": d, "block_size": 2}
        vector = mmaspec.Vector.from_record(row)
        lines.setdefault(first_like(vector.op), []).append(vector)
        inputs.setdefault(first_like(vector.op), []).append(numbers_of(vector))
    matched = 0
    for op, results in in_c(tmp_path, inputs).items():
        count = len(expected.get(op, ()))
        assert results[:count] == expected.get(op, []), op
        assert all(map(mmaspec.Vector.matches, lines.get(op, ()), results[count:])), op
        matched += len(results)
    assert matched >= 96_000 + 329 + 1524


def test_a_file_can_give_it_external_linkage_as_dpi_c_needs(tmp_path):
    op = mmaspec.default_instruction("V100", "f16")
    (tmp_path / "dot.h").write_text(mmaspec.export(op, "c"))
    (tmp_path / "dot.cpp").write_text(
        '#define DOT_API extern "C"\n#include "dot.h"\n#include "dot.h"\n'
    )
    (tmp_path / "main.c").write_text(
        "unsigned dot(const unsigned short *, const unsigned short *, unsigned);\n"
        "int main(void) { unsigned short x[4] = {0x4000}; return dot(x, x, 0) != 0x40800000; }\n"
    )
    assert run("gcc", "dot.cpp", "main.c", folder=tmp_path).returncode == 0
    assert run("./a.out", folder=tmp_path).returncode == 0
