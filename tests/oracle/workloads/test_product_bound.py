"""The exact product and the bound, against sums of fractions."""

from fractions import Fraction

import numpy as np
import pytest

import mmaspec
from mmaspec.matmul.route import read_order
from mmaspec.search.sampling import sample
from mmaspec.units.catalog import representatives
from mmaspec.values.arrays import to_values
from mmaspec.workloads.exact_matrix import ExactMatrix
from mmaspec.workloads.operand_rounding import Operand, round_operand
from mmaspec.workloads.product_bound import product_bound
from mmaspec.workloads.recurrence import has_bound

fractions = np.frompyfunc(Fraction, 1, 1)


def one_of_each_kind():
    """A dense instruction for each rule that has a bound, operand format and accumulator."""
    chosen = {}
    for op in representatives():
        rule = op.arithmetic
        plain = op.c_format == op.d_format and op.a_format == op.b_format and not op.sparsity
        if plain and has_bound(rule):
            bits = getattr(rule, "fraction_bits", None)
            chosen[rule.name, op.a_format, op.d_format, op.scale_format, bits] = op
    return list(chosen.values())


CUSTOM = [
    mmaspec.custom_unit(rule, name=f"{rule}-{rounding}", rounding=rounding, **parameters)
    for rounding in ("up", "toward-zero", "nearest-away")
    for rule, parameters in {
        "aligned-sum": {"fraction_bits": 5, "result_bits": 3, "exponent_floor": -4, "k": 16},
        "floored-sum": {"fraction_bits": 8, "sum_bits": 6, "normalised_bits": 7, "c_reach": 4},
        "exact-sum": {},
        "pairwise-sum": {},
    }.items()
    for parameters in [parameters | {"a_format": "e4m3", "d_format": "f16", "block_size": 4}]
]


def errors_and_bounds(op, a, b, c=0.0, **order):
    """For the finite results."""
    scales = {"scale_a": a.scale_bits, "scale_b": b.scale_bits.T} if op.scale_format else {}
    c = np.broadcast_to(c, (len(a.bits), len(b.bits)))
    with np.errstate(all="ignore"):
        D = mmaspec.gemm(a.bits, b.bits.T, c, arch=op, **scales, **order).astype(np.float64)
    finite = np.isfinite(D)
    exact = fractions(a.values()) @ fractions(b.values()).T + fractions(c)
    bounds = product_bound(op, a, b, c, read_order(op, a.bits.shape[1], **order))
    return abs(fractions(D[finite]) - exact[finite]), bounds[finite]


def sampled(op, kind, length):
    a, b, c, *scales = sample(op, 4, kind, length=length)
    operands = (
        Operand(format, bits, op.scale_format, op.scale_block, scale_bits)
        for format, bits, scale_bits in zip(
            (op.a_format, op.b_format), (a, b), scales or (None, None), strict=True
        )
    )
    return *operands, np.diag(to_values(c, op.c_format))


def swamped(op, length):
    """A large first product, and then products of either sign that fall ever further below it."""
    format, rows = op.a_format, 6
    top = min(format.max_exponent - 1, 6)
    fading = 2.0 ** np.linspace(top - 3, max(top - 20, format.min_exponent - 2), rows)
    a = np.outer(fading, np.full(length, 2 - 2.0**-format.fraction_bits))
    a[:, 0] = 2.0**top
    b = a.copy()
    b[::2, 1:] *= -1
    return round_operand(a, format, op), round_operand(b, op.b_format, op)


@pytest.mark.parametrize("op", one_of_each_kind() + CUSTOM, ids=lambda op: f"{op.arch}:{op.name}")
def test_no_error_exceeds_its_bound(op):
    length, checked = 3 * op.k, 0
    orders = [{}, {"split_k": 2}]
    if op.d_format.width < 64:
        orders.append({"promote_every": op.k, "split_k": 2})
    cases = [
        *((*sampled(op, kind, length), {}) for kind in ("full-range", "cancelling", "edge")),
        *((*sampled(op, "normal", length), order) for order in orders),
        (*swamped(op, length - 1), 0.0, {}),
    ]
    for *operands, order in cases:
        errors, bounds = errors_and_bounds(op, *operands, **order)
        assert (errors <= bounds).all()
        checked += np.isfinite(bounds).sum()
    assert checked >= 48


@pytest.mark.parametrize(
    ("arch", "type", "large", "small"),
    [
        ("H100", "e4m3", 2.0**7, (1.875, 1)),
        ("A100", "f16", 2.0**12, (2 - 2**-10, 0.5)),
        ("MI100", "f16", 2.0**12, (1, 0.25)),
        ("MI100", "f32", 2.0**12, (1, 1)),
        ("MI250X", "f16", 1, (2**-15, 1)),
    ],
)
def test_the_bound_is_nearly_reached(arch, type, large, small):
    op = mmaspec.default_instruction(arch, type)
    a, b = (round_operand(np.array([[large] + [x] * 511], float), op.a_format, op) for x in small)
    (error,), (bound,) = errors_and_bounds(op, a, b)
    assert 0.7 * bound < error <= bound


def test_a_unit_whose_constants_are_beyond_float64_has_a_bound():
    bits = {"fraction_bits": 1100, "sum_bits": 3, "normalised_bits": 1100}
    op = mmaspec.custom_unit("floored-sum", a_format="f16", block_size=1, **bits)
    a, b = (round_operand(np.array([[x]]), op.a_format, op) for x in (2 - 2**-10, 1.0))
    d = op.reference([0x3FFF], [0x3C00], 0)
    assert d == 0x3FF00000  # 1.875: the product is cut to 3 fraction bits
    (bound,) = product_bound(op, a, b, np.zeros((1, 1)), read_order(op, 1))[0]
    assert 2 - 2**-10 - 1.875 < bound < 0.126


@pytest.mark.parametrize("spread", [0, 30, 1000])
def test_the_exact_product_is_exact(spread):
    rng = np.random.default_rng(spread)
    A, B = (
        np.ldexp(rng.normal(size=shape), rng.integers(-spread, spread + 1, shape))
        for shape in ((3, 40), (40, 2))
    )
    A[0, :3] = 0, 5e-324, -1.7e308
    exact = ExactMatrix.product(A, B)
    assert (exact.counts * Fraction(2) ** exact.exponent == fractions(A) @ fractions(B)).all()
