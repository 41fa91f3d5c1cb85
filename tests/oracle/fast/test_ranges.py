"""Inputs on, just under and just over each range that a vector plan relies on.

Those ranges are of two kinds. Exponents, of operands, scales, products and c, are swept through
every value that they can have. Sums are built to land on each power of two that a lane could
wrap or round at, and on the limit at which a wrap is doubted.
"""

from bisect import bisect_right
from functools import cache

import numpy as np
import pytest

from bit_rows import by_reference
from kernel_checks import CUSTOM_VECTORISED, as_batch, check_plans, covering_instructions, paths
from mmaspec.arithmetic.parameters import Role, values_of
from mmaspec.values.arrays import to_values
from mmaspec.values.recode import bits_dtype, nearest_codes

FLOATING = [op for op in covering_instructions() if not op.arithmetic.integer]
BUILT_IN = {op.arithmetic: op for op in FLOATING[::-1] if paths(op).plans}
UNITS = [*BUILT_IN.values(), *CUSTOM_VECTORISED]


def each(units):
    return pytest.mark.parametrize("op", units, ids=lambda op: f"{op.arch} {op.name}")


def binade_ends(format):
    """The first and the last code of every binade, zero and the subnormals' ends included."""
    step = 1 << format.fraction_bits + format.padding_bits
    starts = np.arange(0, format.largest + 1, step, np.uint64)
    if len(starts) > 256:  # f64 has limits only near its ends, and half way to the lower one
        starts = starts[np.r_[:64, 544:576, 1016:1032, -16:0]]
    last = np.minimum(starts + np.uint64(step - (1 << format.padding_bits)), format.largest)
    return np.unique([*starts, *last, np.uint64(1 << format.padding_bits)]).astype(
        bits_dtype(format)
    )


def swept_lines(op, format, random):
    """Rows that hold each code alone, and then in every position. Scales take every value."""
    codes = binade_ends(format)
    count = max(len(codes), 256 if op.scale_format else 0)
    lines = np.resize(codes, count)[:, None].repeat(op.k, axis=1)
    lines[random.random(count) < 0.5, 1:] = 0
    lines[::3, -1] = random.choice(codes, len(lines[::3]))
    lines |= (random.random((count, 1)) < 0.5) * (lines != 0) * lines.dtype.type(format.sign_bit)
    scales = random.permutation(count).astype(np.uint8)[:, None]
    return lines, scales.repeat(op.k // op.scale_block, axis=1) if op.scale_format else None


@each(UNITS)
def test_every_pair_of_exponents_beside_a_c_at_any_distance(op):
    random = np.random.default_rng(0)
    (A, scale_a), (B, scale_b) = (swept_lines(op, x, random) for x in (op.a_format, op.b_format))
    with np.errstate(all="ignore"):
        products = np.outer(to_values(A[:, 0], op.a_format), to_values(B[:, 0], op.b_format))
        if op.scale_format:
            products *= np.outer(*(to_values(x[:, 0], op.scale_format) for x in (scale_a, scale_b)))
        near = np.ldexp(products, random.integers(-60, 61, products.shape))
    near = nearest_codes(np.nan_to_num(near * random.choice([-1, 1], near.shape)), op.c_format)
    anywhere = random.choice(binade_ends(op.c_format), near.shape)
    C = np.choose(random.integers(3, size=near.shape), [near, anywhere, 0 * near])
    operands = [x[None] for x in (A, B.T, C, *([scale_a, scale_b.T] if op.scale_format else []))]
    assert all(sure for sure, _ in check_plans(op, operands, paths(op).generated(*operands)))
    if op.k > 1:  # Where two products cancel, the result shows what became of the smallest c.
        A[:, 1:], B[:, 1] = 0, B[:, 0]
        A[:, 1] = np.where(A[:, 0], A[:, 0] ^ op.a_format.sign_bit, 0)
        assert all(sure for sure, _ in check_plans(op, operands, paths(op).generated(*operands)))


@cache
def low_products(a, b, kept):
    """Products whose exponent is at most 0, by their value in units of 2**-kept."""

    def below_two(format):
        top = format.one + (1 << format.fraction_bits + format.padding_bits)
        return np.arange(0, top, 1 << format.padding_bits, bits_dtype(format))

    x, y = below_two(a), below_two(b)
    y = np.unique([*y[-4:], *y[:: 1 << b.fraction_bits]])
    units = np.outer(to_values(x, a), to_values(y, b)) * 2.0**kept
    values, first = np.unique(np.where(units % 1 == 0, units, 0), return_index=True)
    return values.astype(np.int64).tolist(), x[first // len(y)], y[first % len(y)]


def landing_on(op, target, kept):
    """One block whose terms, aligned to exponent 0, add up to exactly so many units, or None."""
    values, x, y = low_products(op.a_format, op.b_format, kept)
    size, left, chosen = op.arithmetic.block_size, target, []
    for _ in range(size):
        chosen.append(bisect_right(values, left) - 1)
        left -= values[chosen[-1]]
    c = nearest_codes(np.array([left * 2.0**-kept]), op.c_format)
    if left >> kept > 1 or to_values(c, op.c_format) * 2.0**kept != left:
        return None
    return np.pad(x[chosen], (0, op.k - size)), np.pad(y[chosen], (0, op.k - size)), c[0]


@each([op for op in UNITS if values_of(op.arithmetic, Role.KEPT_BITS)])
def test_sums_that_land_on_each_limit_of_a_lane(op):
    kept = values_of(op.arithmetic, Role.KEPT_BITS)[0]
    bound = (4 << kept) * (op.arithmetic.block_size + 1)
    limits = [1 << power for power in range(kept + 1, bound.bit_length())] + [
        abs((1 << 32) - bound)
    ]
    steps = [0, *(sign << place for sign in (1, -1) for place in range(kept))]
    rows = {limit + step: landing_on(op, limit + step, kept) for limit in limits for step in steps}
    rows = {target: row for target, row in rows.items() if row}
    if op.c_format.width == 32 and op.a_format.fraction_bits >= 7 and bound > 1 << 31:
        assert 1 << 31 in rows
    a, b, c = map(np.array, zip(*rows.values(), strict=True))
    a = np.concatenate([a, a | (a != 0) * a.dtype.type(op.a_format.sign_bit)])
    b, c = np.concatenate([b, b]), np.concatenate([c, c | c.dtype.type(op.c_format.sign_bit)])
    count = op.k // op.scale_block if op.scale_format else 0
    ones = [np.full((len(c), count), op.scale_format.one, np.uint8)] * 2 if count else []
    batch = as_batch(a, b, c, *ones)
    expected = paths(op).generated(*batch)
    some = [x[:: len(c) // 8 + 1] for x in (a, b, c, *ones, expected[:, 0, 0])]
    assert (by_reference(op, *some[:-1]) == some[-1]).all()
    assert all(sure for sure, _ in check_plans(op, batch, expected))
