"""The oracle against mmasim 2.1.1, a separate implementation of the same published models."""

import numpy as np
import pytest

import mmaspec
from bit_rows import by_reference, mixed_sample
from mmasim_bridge import all_names, as_tensors, bits_of, make, mmasim, torch
from mmaspec.search.sampling import sample

NAMES = all_names()
ATTRIBUTES = (
    "m n k a_type b_type c_type d_type s_type block_size packing arch suffix shape_and_type"
)
MAGNITUDE, INFINITY = 0x7FFFFFFF, 0x7F800000


def one_name_for_each(key):
    distinct = {}
    for name in NAMES:
        distinct.setdefault(key(name, make(mmaspec, name).instruction), name)
    return pytest.mark.parametrize("name", distinct.values(), ids=lambda name: " ".join(name[2:]))


def is_known_error(op, c, ours, theirs):
    """Whether one block's two results are among the five cases where mmasim is wrong."""
    if op.arch == "CDNA3":
        loses_c = op.a_format.width == 8 and c & MAGNITUDE >= INFINITY > theirs & MAGNITUDE
        if loses_c:
            return ours == (c if c & MAGNITUDE == INFINITY else 0xFFC00000)
        return (ours, theirs) in [(0xFFC00000, 0x7FFFFFFF), (0, 0x80000000)]
    if op.arch == "CDNA1" and op.a_format.name == "bf16":
        return ours & MAGNITUDE in (0x7F7FFFFF, 0x007FFFFF) and theirs == ours + 1
    return False


def assert_agree(op, theirs, operands, ours, expected):
    """Where the results differ, some block is a known error, and every other block agrees."""
    differing = ~op.agrees(ours, expected)
    if not differing.any():
        return
    a, b, c, *_ = (operand[differing] for operand in operands)
    assert op.arch in ("CDNA1", "CDNA3"), (a[0], b[0], c[0], ours[differing][0])
    excused, size = np.zeros(len(c), bool), op.arithmetic.block_size
    for start in range(0, a.shape[1], size):
        block = a[:, start : start + size], b[:, start : start + size], c
        c = by_reference(op, *block)
        other = bits_of(theirs.dpa(*as_tensors(op, theirs, *block)))
        for row in np.flatnonzero(~op.agrees(c, other)):
            results = int(block[2][row]), int(c[row]), int(other[row])
            assert is_known_error(op, *results), (block[0][row], block[1][row], results)
            excused[row] = True
    assert excused.all()
    np.testing.assert_array_equal(ours[differing], c)


def test_every_name_is_accepted_with_the_same_attributes():
    assert len(set(NAMES)) == 4999
    for name in NAMES:
        ours, theirs = make(mmaspec, name), make(mmasim, name)
        for attribute in ATTRIBUTES.split():
            assert getattr(ours, attribute, None) == getattr(theirs, attribute, None), name


@pytest.mark.thorough
@one_name_for_each(lambda name, op: (name[1:3], op.form.kind, op.arithmetic, op.k))
def test_every_arithmetic_agrees(name):
    ours, theirs = make(mmaspec, name), make(mmasim, name)
    op = ours.instruction
    operands = mixed_sample(op, 1024, seed=2)
    tensors = as_tensors(op, theirs, *operands)
    results = bits_of(ours.dpa(*tensors))
    assert_agree(op, theirs, operands, results, bits_of(theirs.dpa(*tensors)))
    few = [operand[:24] for operand in operands]
    np.testing.assert_array_equal(by_reference(op, *few), results[:24])


@pytest.mark.parametrize(
    ("name", "lengths"),
    [
        (("nv_ptx", "MMA", "Ampere", "m16n8k16.f32.f16.f16.f32"), (5, 16, 40, 48)),
        (("nv_ptx", "MMA", "Volta", "m8n8k4.f32.f16.f16.f16"), (3, 4, 10)),
        (("nv_ptx", "MMA", "Hopper", "m16n8k16.f16.f16.f16.f16"), (8, 16, 32)),
        (("nv_ptx", "MMA", "Hopper", "m16n8k4.f64.f64.f64.f64"), (1, 4, 9)),
        (("nv_ptx", "MMA", "RTX Blackwell", "m16n8k32.kind::f8f6f4.f32.e2m1.e3m2.f32"), (32, 70)),
        (("nv_ptx", "WGMMA", "Hopper", "m64n8k32.f32.e4m3.e5m2"), (32, 80)),
        (("nv_ptx", "TCGen05MMA", "Blackwell", "m64n8k8.kind::tf32.f32.tf32.tf32"), (8, 20)),
        (
            (
                "nv_ptx",
                "MMABlockScale",
                "RTX Blackwell",
                "m16n8k64.kind::mxf4nvf4.block16.f32.e2m1.e2m1.f32.ue4m3",
            ),
            (32, 64, 160),
        ),
        (
            (
                "nv_ptx",
                "TCGen05MMABlockScale",
                "Blackwell",
                "m128n8k32.kind::mxf8f6f4.block32.f32.e4m3.e2m1.ue8m0",
            ),
            (32,),
        ),
        (("amd", "MFMA", "CDNA3", "f32_16x16x16_f16"), (16, 44)),
        (("amd", "MFMA", "CDNA3", "f32_4x4x4_16b_f16"), (3, 4)),
        (("amd", "MFMA", "CDNA2", "f32_16x16x16f16"), (16, 24)),
    ],
    ids=lambda value: " ".join(map(str, value[-2:])),
)
def test_matrices_of_any_consistent_shape_run_as_in_mmasim(name, lengths):
    ours, theirs = make(mmaspec, name), make(mmasim, name)
    op = ours.instruction
    for length in lengths:
        m, n = (op.m, op.n) if length == op.k else (19, 5)
        a, b, c, *scales = sample(op, m * n, "edge", length=8 * op.k)
        scales = [row[:, : length // op.scale_block] for row in scales]
        A, B, C, *scales = as_tensors(op, theirs, a[:, :length], b[:, :length], c, *scales)
        matrices = [A[:m], B[:n].T, C.reshape(m, n)]
        matrices += [scales[0][:m], scales[1][:n].T] if scales else []
        D, expected = ours(*matrices), theirs(*matrices)
        assert isinstance(D, torch.Tensor)
        assert (D.dtype, D.shape) == (expected.dtype, expected.shape)
        assert op.agrees(bits_of(D), bits_of(expected)).all(), length


@pytest.mark.parametrize(
    ("where", "shallow", "deep"),
    [
        (("nv_ptx", "MMA", "Hopper"), "m16n8k8.f32.f16.f16.f32", "m16n8k16.f32.f16.f16.f32"),
        (("amd", "MFMA", "CDNA3"), "f32_4x4x4_16b_f16", "f32_32x32x8_f16"),
    ],
)
def test_an_instruction_shorter_than_a_block_chains_as_calls_of_it_do(where, shallow, deep):
    """Given longer rows at once, mmasim fills whole blocks, as the deeper instruction does."""
    ours, theirs = make(mmaspec, (*where, shallow)), make(mmasim, (*where, shallow))
    op, k = ours.instruction, ours.k
    a, b, c = as_tensors(op, theirs, *sample(op, 500, length=2 * k))
    called_twice = theirs.dpa(a[:, k:], b[:, k:], theirs.dpa(a[:, :k], b[:, :k], c))
    assert torch.equal(ours.dpa(a, b, c), called_twice)
    assert torch.equal(theirs.dpa(a, b, c), make(mmaspec, (*where, deep)).dpa(a, b, c))
    assert not torch.equal(theirs.dpa(a, b, c), called_twice)


def test_spare_bits_of_a_byte_are_ignored_as_in_mmasim():
    name = "nv_ptx", "MMA", "RTX Blackwell", "m16n8k32.kind::f8f6f4.f32.e2m1.e2m3.f32"
    every_byte = torch.arange(256, dtype=torch.uint8)
    matrices = every_byte[:, None], every_byte[None, :], torch.zeros(256, 256)
    assert torch.equal(make(mmaspec, name)(*matrices), make(mmasim, name)(*matrices))
