"""`assert_close` rejects nothing that a correct kernel gives, and its bound is not idle."""

from fractions import Fraction

import numpy as np
import pytest

import mmaspec
from correct_kernels import correct_kernel
from mmaspec.testing import assert_close, check_close, exact_inputs
from mmaspec.units.catalog import established_names, representatives

UNITS = [
    *((arch, "f16", {}) for arch in established_names()),
    ("H100", "e4m3", {}),
    ("H100", "bf16", {}),
    ("H100", "f16", {"accumulator": "f16"}),
    ("A100", "tf32", {}),
    ("A100", "f64", {}),
    ("A100", "s8", {}),
    ("A100", "f16", {"sparse": True}),
    ("B200", "mxfp8", {}),
    ("B200", "nvfp4", {}),
    ("MI250X", "bf16", {}),
    ("MI300X", "f32", {}),
    ("CDNA4", "e4m3", {}),
    ("RDNA3", "bf16", {}),
]
OPS = [mmaspec.default_instruction(arch, type, **others) for arch, type, others in UNITS]
every_unit = pytest.mark.parametrize("op", OPS, ids=lambda op: f"{op.arch}:{op.name}")


@every_unit
def test_no_correct_kernel_fails(op):
    rng, bounded = np.random.default_rng(OPS.index(op)), []
    for _ in range(24):
        D, arguments = correct_kernel(rng, op, 200)
        verdict = check_close(D, **arguments)
        assert verdict.ok, str(verdict)
        bounded.append(np.isfinite(verdict.bound).mean())
    assert np.mean(bounded) > 0.8


@pytest.mark.parametrize(
    ("arch", "type", "large", "small", "order", "share"),
    [
        ("H100", "e4m3", 2.0**7, (1.875, 1), None, 0.4),
        ("H100", "e4m3", 2.0**7, (1.875, 1), "promote_every=2048", 0.4),
        ("MI100", "f32", 2.0**12, (0.5, 0.5), "promote_every=4", 0.7),
        ("A100", "f16", 2.0**12, (2 - 2**-10, 0.5), None, 0.3),
        ("MI100", "f16", 2.0**12, (1, 0.25), None, 0.6),
        ("MI100", "f32", 2.0**12, (1, 1), None, 0.7),
        ("MI250X", "f16", 1, (2**-15, 1), None, 0.7),
    ],
)
def test_the_bound_is_nearly_reached(arch, type, large, small, order, share):
    a, b = (mmaspec.round_to([[large] + [x] * 2047], type) for x in small)
    op = mmaspec.default_instruction(arch, type)
    D = mmaspec.gemm(a, b.T, arch=op, order=order)
    verdict = check_close(D, a, b.T, arch=op, order=order)
    error = abs(large**2 + 2047 * Fraction(small[0]) * Fraction(small[1]) - Fraction(D.item()))
    assert share * verdict.bound.item() < error <= verdict.bound.item()


def test_the_default_covers_the_worst_instruction():
    """Turing's m8n8k4 keeps a bit less than its default instruction does, in shorter blocks."""
    a, b = (np.float16([[2**12] + [x] * 2047]) for x in (2 - 2**-10, 1))
    (worst, *_) = (op for op in representatives("Turing") if op.k == 4 and op.c_format.width == 32)
    D = mmaspec.gemm(a, b.T, arch=worst)
    assert_close(D, a, b.T, arch="Turing")
    widest, own = (check_close(D, a, b.T, arch=x).bound for x in ("Turing", worst))
    default = mmaspec.default_instruction("Turing", "f16")
    assert widest >= own > check_close(D, a, b.T, arch="Turing", instruction=default.name).bound


@pytest.mark.parametrize("op", [x for x in OPS if not x.sparsity], ids=lambda x: x.arch + x.name)
def test_exact_inputs_are_exact(op):
    A, B, D = exact_inputs((4, 16, 640))
    assert (A.astype(int) @ B.astype(int) == D).all()
    a, b = (mmaspec.round_to(x, op.a_format) for x in (A, B))
    scales = {}
    if op.scale_format:
        ones = np.ones((640 // op.scale_block, 16))
        scales = {"scale_a": ones.T[:4], "scale_b": ones}
    narrow = {"order": "slices=5,merge=serial", "output_type": "bf16"}
    for options in {}, {} if op.arithmetic.integer else narrow:
        assert (mmaspec.gemm(a, b, arch=op, **scales, **options) == D).all()


@pytest.mark.parametrize(("narrowest", "most"), [("bf16", 85), ("f16", 682), ("f32", 2730)])
def test_exact_inputs_use_every_k(narrowest, most):
    A, B, _ = exact_inputs((2, 4, 4 * most), narrowest=narrowest)
    assert A.all()
    assert B.any(1).all()
    assert (B.sum(0) == most).all()
