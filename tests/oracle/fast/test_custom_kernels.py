"""Custom units: on the kernels where they fit, and on the oracle where they don't."""

import subprocess
import sys
from dataclasses import dataclass, fields, replace

import numpy as np
import pytest

import mmaspec
from bit_rows import by_arrays, mixed_sample
from kernel_checks import (
    CUSTOM_VECTORISED,
    as_batch,
    as_matrices,
    assert_same_bits,
    check_kernels,
    check_plans,
    edge_cases,
    floored,
    narrow,
    paths,
    unit,
)
from mmaspec.arithmetic import AlignedSum
from mmaspec.formats import F16

GENERATED_ONLY = [
    unit("aligned-sum", "f32", 4, fraction_bits=40, rounding="up"),
    unit("aligned-sum", "f16", 8, fraction_bits=24, rounding="nearest-away", c_format="f16"),
    unit("exact-sum", "f64", 3, rounding="down"),
    unit("fma-chain", "bf16", 1, k=4, d_format="f16"),
    unit("pairwise-sum", "f16", 4, rounding="toward-zero"),
    floored(30, 50, 40),
    unit("aligned-sum", "f16", 4, fraction_bits=100),
    unit("aligned-sum", "f64", 2, fraction_bits=54),
    floored(60, 70, 60),
    unit("complement-sum", "f16", 2, fraction_bits=20),
    unit("round-down-sum", "e4m3", 12),
    narrow("e4m3", 4, 2, 25),
    narrow("f16", 32, 8, 13),
    unit("wrapping-sum", "s32", 2, b_format="u8"),
    unit("scaled-sum", "f64", 2, fraction_bits=200, scale_format="ue4m3", scale_block=3),
    unit(
        "grouped-sum",
        "bf16",
        4,
        fraction_bits=30,
        scale_format="ue8m0",
        scale_block=2,
        group_size=2,
    ),
]
ORACLE_ONLY = [unit("aligned-sum", "f16", 128, fraction_bits=8000)]


def each(units):
    return pytest.mark.parametrize("op", units, ids=lambda op: op.name)


@each(CUSTOM_VECTORISED)
def test_a_unit_that_fits_the_vector_kernels(op):
    batch = as_batch(*mixed_sample(op, 4096, length=2 * op.k))
    counts = check_kernels(op, *edge_cases(op))
    counts += check_plans(op, batch, paths(op).generated(*batch))
    assert counts and all(sure and doubted for sure, doubted in counts)


@each(GENERATED_ONLY)
def test_a_unit_that_fits_only_the_generated_kernels(op):
    assert check_kernels(op, *edge_cases(op, 512)) == []


@each(ORACLE_ONLY)
def test_a_unit_that_fits_no_kernel_runs_on_the_oracle(op):
    rows, expected = edge_cases(op, 16)
    assert not paths(op).generated.fits
    assert_same_bits(by_arrays(op, *rows), expected)
    assert_same_bits(mmaspec.gemm(*as_matrices(*rows), arch=op)[0].diagonal(), expected)


def test_a_rule_with_code_of_its_own_runs_that_code():
    @dataclass(frozen=True, kw_only=True)
    class Negated(AlignedSum):
        def dot(self, *operands):
            return super().dot(*operands) ^ self.d_format.sign_bit

    op = mmaspec.default_instruction("Volta", "f16")
    rule = Negated(**{x.name: getattr(op.arithmetic, x.name) for x in fields(op.arithmetic)})
    ones = np.ones(4, np.float16)
    assert op.with_rule(rule).dot(ones, ones, np.float32(1)) == -5
    square = np.ones((128, 4), np.float16)
    assert (mmaspec.gemm(square, square.T, arch=op.with_rule(rule)) == -4).all()


def test_formats_that_share_a_name_do_not_share_a_kernel():
    for format, product in (F16, 64), (replace(F16, bias=16), 16):
        op = mmaspec.custom_unit(a_format=format, block_size=4, fraction_bits=23)
        ones = np.full((64, 64), 0x3C00, np.uint16)
        assert (mmaspec.gemm(ones, ones, arch=op) == product).all()


@pytest.mark.parametrize("unit", [("A100", "f64"), ("MI100", "f16"), ("H100", "f16")], ids=str)
def test_a_tiles_result_is_contiguous_on_either_path(unit):
    op = mmaspec.default_instruction(*unit)
    D = op(np.ones((op.m, op.k)), np.ones((op.k, op.n)), np.zeros((op.m, op.n)))
    assert D.flags.c_contiguous and (op.k == D).all()


SMALL_STACK = """
import threading, numpy as np, mmaspec
from concurrent.futures import ThreadPoolExecutor
A = np.ones((64, 64))
mmaspec.gemm(A, A, arch="A100")
threading.stack_size(128 << 10)
assert (ThreadPoolExecutor(1).submit(mmaspec.gemm, A, A, arch="A100").result() == 64).all()
"""


def test_a_thread_with_a_small_stack_can_multiply():
    subprocess.run([sys.executable, "-c", SMALL_STACK], check=True)
