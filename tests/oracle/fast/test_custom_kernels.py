"""Custom units: on the kernels where they fit, and on the oracle where they don't."""

from dataclasses import dataclass, fields, replace

import numpy as np
import pytest

import mmaspec
from bit_rows import by_arrays, mixed_sample
from kernel_checks import (
    as_batch,
    as_matrices,
    assert_same_bits,
    check_kernels,
    check_plans,
    edge_cases,
    paths,
)
from mmaspec.arithmetic import AlignedSum
from mmaspec.formats import F16


def unit(rule, a_format, block_size, **parameters):
    name = " ".join(map(str, [rule, a_format, block_size, *parameters.values()]))
    parameters |= {"name": name, "a_format": a_format, "block_size": block_size}
    return mmaspec.custom_unit(rule, **parameters)


def floored(fraction_bits, sum_bits, normalised_bits, **others):
    widths = {"fraction_bits": fraction_bits, "sum_bits": sum_bits}
    return unit("floored-sum", "f16", 6, **widths, normalised_bits=normalised_bits, **others)


VECTORISED = [
    unit("aligned-sum", "f16", 5, fraction_bits=26, rounding="nearest-even"),
    unit("aligned-sum", "e3m4", 3, fraction_bits=9, d_format="bf16"),
    unit("aligned-sum", "e5m2", 40, fraction_bits=26, result_bits=10),
    unit("scaled-sum", "e2m3", 4, fraction_bits=20, scale_format="ue8m0", scale_block=2),
    unit("exact-sum", "e4m3", 7),
    unit("pairwise-sum", "e5m2", 8),
    floored(20, 26, 24, lanes=3, c_reach=22),
]
INTEGER_ONLY = [
    unit("aligned-sum", "f32", 4, fraction_bits=40, rounding="up"),
    unit("aligned-sum", "f16", 8, fraction_bits=24, rounding="nearest-away", c_format="f16"),
    unit("exact-sum", "f64", 3, rounding="down"),
    unit("fma-chain", "bf16", 1, k=4, d_format="f16"),
    unit("pairwise-sum", "f16", 4, rounding="toward-zero"),
    floored(30, 50, 40),
]
ORACLE_ONLY = [
    unit("aligned-sum", "f16", 4, fraction_bits=100),
    unit("aligned-sum", "f64", 2, fraction_bits=54),
    floored(60, 70, 60),
]


def each(units):
    return pytest.mark.parametrize("op", units, ids=lambda op: op.name)


@each(VECTORISED)
def test_a_unit_that_fits_the_vector_kernels(op):
    batch = as_batch(*mixed_sample(op, 4096, length=2 * op.k))
    counts = check_kernels(op, *edge_cases(op))
    counts += check_plans(op, batch, paths(op).generated(*batch))
    assert counts and all(sure and doubted for sure, doubted in counts)


@each(INTEGER_ONLY)
def test_a_unit_that_fits_only_the_generated_kernels(op):
    assert check_kernels(op, *edge_cases(op, 512)) == []


@each(ORACLE_ONLY)
def test_a_unit_that_fits_no_kernel_runs_on_the_oracle(op):
    rows, expected = edge_cases(op, 16)
    assert paths(op).generated is None
    assert_same_bits(by_arrays(op, *rows), expected)
    assert_same_bits(mmaspec.gemm(*as_matrices(*rows), arch=op)[0].diagonal(), expected)


def with_rule(op, rule):
    return op.with_rule(rule)


def test_a_rule_with_code_of_its_own_runs_that_code():
    @dataclass(frozen=True, kw_only=True)
    class Negated(AlignedSum):
        def dot(self, *operands):
            return super().dot(*operands) ^ self.d_format.sign_bit

    op = mmaspec.default_instruction("Volta", "f16")
    rule = Negated(**{x.name: getattr(op.arithmetic, x.name) for x in fields(op.arithmetic)})
    ones = np.ones(4, np.float16)
    assert with_rule(op, rule).dot(ones, ones, np.float32(1)) == -5


def test_formats_that_share_a_name_do_not_share_a_kernel():
    for format, product in (F16, 64), (replace(F16, bias=16), 16):
        op = mmaspec.custom_unit(a_format=format, block_size=4, fraction_bits=23)
        ones = np.full((64, 64), 0x3C00, np.uint16)
        assert (mmaspec.gemm(ones, ones, arch=op) == product).all()
