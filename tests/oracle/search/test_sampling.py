"""Samples are valid operands, repeatable, and reach what each kind promises."""

import numpy as np
import pytest

import mmaspec
from bit_rows import by_arrays
from mmaspec.search.sampling import KINDS, sample
from mmaspec.units.catalog import representatives
from mmaspec.values.arrays import to_values

HOPPER = mmaspec.default_instruction("H100", "bf16")
PARAMETERS = {"a_format": "bf16", "block_size": 16, "fraction_bits": 25, "exponent_floor": -133}


@pytest.mark.parametrize("kind", KINDS)
def test_samples_fit_every_format_and_only_special_ones_are_not_finite(kind):
    ops = {(op.a_format, op.c_format, op.scale_format): op.dense for op in representatives()}
    odd = mmaspec.custom_unit(a_format="e2m40", d_format="e11m3", block_size=3, fraction_bits=0)
    for op in [*ops.values(), odd]:
        operands = sample(op, 200, kind, length=2 * op.k)
        formats = [op.a_format, op.b_format, op.c_format]
        shapes = [(200, 2 * op.k), (200, 2 * op.k), (200,)]
        if op.scale_format:
            formats += [op.scale_format] * 2
            shapes += [(200, 2 * op.k // op.scale_block)] * 2
        assert [bits.shape for bits in operands] == shapes
        finite = True
        for bits, format in zip(operands, formats, strict=True):
            assert bits.dtype == f"u{format.storage_bits // 8}"
            assert int(bits.max()) < 2**format.width
            finite &= np.isfinite(to_values(bits, format)).all()
        assert finite == (kind != "special" or op.arithmetic.integer)


@pytest.mark.parametrize("kind", KINDS)
def test_a_seed_fixes_the_sample(kind):
    first, again, other = (sample(HOPPER, 50, kind, seed) for seed in (1, 1, 2))
    assert all(map(np.array_equal, first, again))
    assert not any(map(np.array_equal, first, other))


@pytest.mark.parametrize(
    "change",
    [
        {"fraction_bits": 24},
        {"fraction_bits": 26},
        {"exponent_floor": -132},
        {"exponent_floor": -134},
        {"block_size": 8, "k": 16},
        {"rounding": "down"},
    ],
    ids=str,
)
def test_edge_cases_tell_an_arithmetic_from_its_nearest_neighbours(change):
    operands, neighbour = sample(HOPPER, 50_000, "edge"), mmaspec.custom_unit(**PARAMETERS | change)
    assert (by_arrays(HOPPER, *operands) != by_arrays(neighbour, *operands)).any()


def test_edge_cases_reach_ties_subnormals_overflow_and_negative_zeros():
    a, _, c = operands = sample(HOPPER, 5000, "edge")
    d = abs(HOPPER.dot(*operands))
    even, away = (
        by_arrays(mmaspec.custom_unit(**PARAMETERS, rounding=rounding), *operands)
        for rounding in ("nearest-even", "nearest-away")
    )
    for reached in (
        even != away,
        np.isinf(d),
        (d > 0) & (d < 2.0**-126),
        c == 1 << 31,
        a == 1 << 15,
    ):
        assert reached.mean() > 0.01


def test_cancelling_sums_are_far_smaller_than_normal_ones():
    cancelling, normal = (
        HOPPER.dot(*sample(HOPPER, 999, kind)) for kind in ("cancelling", "normal")
    )
    assert np.median(abs(cancelling)) < np.median(abs(normal)) / 1000


@pytest.mark.parametrize("options", [{"kind": "edgy"}, {"length": 24}, {"length": 0}, {"seed": -1}])
def test_bad_requests_are_refused(options):
    with pytest.raises(mmaspec.InputError):
        sample(HOPPER, 1, **options)
