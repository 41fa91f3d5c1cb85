"""The host's floating-point mode changes no result."""

import ctypes
import ctypes.util
import platform
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

import mmaspec
from bit_rows import by_reference, mixed_sample
from kernel_checks import (
    as_batch,
    as_matrices,
    assert_same_bits,
    check_kernels,
    check_plans,
    covering_instructions,
    edge_cases,
    edge_rows,
    paths,
    suite_cases,
)
from mmaspec.fast import host

UNITS = [
    ("Hopper", "bf16"),
    ("CDNA1", "bf16"),
    ("CDNA2", "bf16"),
    ("CDNA3", "f32"),
    ("A100", "f64"),
]
DIRECTIONS = (
    (0x400, 0x800, 0xC00) if platform.machine() == "x86_64" else (1 << 22, 2 << 22, 3 << 22)
)


def set_flushing(on):
    assert pytest.importorskip("torch").set_flush_denormal(on)
    tiny = np.array([1, 0x00800000], np.uint32).view(np.float32)
    with np.errstate(under="ignore"):
        assert (tiny * np.float32([4, 0.5])).view(np.uint32).any() != on
    assert host.flushes_subnormals() == on


@contextmanager
def flushing():
    set_flushing(True)
    try:
        yield
    finally:
        set_flushing(False)


@pytest.mark.thorough
@pytest.mark.parametrize("op", covering_instructions(), ids=lambda op: f"{op.arch} {op.name}")
def test_every_kernel_with_flush_to_zero(op):
    edges, suite = edge_cases(op), suite_cases(op)
    batch = as_batch(*edge_rows(op, 2048, seed=2))
    more = paths(op).generated(*batch)
    with flushing():
        check_kernels(op, *suite)
        counts = check_kernels(op, *edges) + check_plans(op, batch, more)
    assert all(sure and (doubted or op.arithmetic.integer) for sure, doubted in counts)


def product_with_subnormal_results(op):
    rows = mixed_sample(op, 256, length=32)
    expected = by_reference(op, *(operand[:64] for operand in rows))
    A, B, C = (operand[0] for operand in as_matrices(*rows))
    D = mmaspec.gemm(A, B, C, arch=op, threads=1).view(expected.dtype)
    assert_same_bits(D.diagonal()[:64], expected)
    magnitudes = np.concatenate([C, D]) & op.d_format.all_ones
    assert ((magnitudes > 0) & (magnitudes >> op.d_format.fraction_bits == 0)).any()
    return (A, B, C), D


@pytest.mark.parametrize(("arch", "type"), UNITS)
def test_threads_and_executors_with_flush_to_zero(arch, type, monkeypatch):
    monkeypatch.setattr("mmaspec.fast.schedule._WORTH_A_THREAD", 1)  # so that this is shared out
    op = mmaspec.default_instruction(arch, type)
    operands, expected = product_with_subnormal_results(op)
    with flushing():
        assert_same_bits(mmaspec.gemm(*operands, arch=op, threads=3), expected)
    with ThreadPoolExecutor(2, initializer=set_flushing, initargs=[True]) as flushing_workers:
        assert_same_bits(mmaspec.gemm(*operands, arch=op, executor=flushing_workers), expected)


@pytest.mark.parametrize("options", [{"split_k": 2}, {"promote_every": 16, "add_c": "last"}])
def test_the_sums_outside_the_unit_with_flush_to_zero(options):
    op = mmaspec.default_instruction("Hopper", "bf16")
    A, B, C = as_matrices(*mixed_sample(op, 256, length=32))
    expected = mmaspec.gemm(A, B, C, arch=op, **options).view(np.uint32)
    assert ((expected << 1 > 0) & (expected << 1 >> 24 == 0)).any()
    with flushing():
        assert_same_bits(mmaspec.gemm(A, B, C, arch=op, **options), expected)


def test_a_subnormal_that_the_host_reads_as_zero_leaves_no_bound():
    A, B = np.array([[3e-310, 7e-310]]), np.array([[1.1e300], [1.3e300]])
    (usual,) = mmaspec.accuracy(A, B, arch="A100", type="f64").rows
    with flushing():
        (row,) = mmaspec.accuracy(A, B, arch="A100", type="f64").rows
    assert 0 < row.accumulation.worst == usual.accumulation.worst <= usual.bound
    assert row.bound is None


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize(("arch", "type"), UNITS)
def test_other_rounding_directions(arch, type, direction):
    op, libm = mmaspec.default_instruction(arch, type), ctypes.CDLL(ctypes.util.find_library("m"))
    rows, expected = edge_cases(op)
    matrices = as_matrices(*rows)
    assert libm.fesetround(direction) == 0
    try:
        assert not host.rounds_to_nearest()
        D = mmaspec.gemm(*matrices, arch=op)
    finally:
        libm.fesetround(0)
    assert_same_bits(D[0].diagonal(), expected)
