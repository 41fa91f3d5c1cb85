"""Seeded random rule 1 units, for the tests and the benchmark of `characterise`."""

import random

import mmaspec
from mmaspec.arithmetic import Rounding
from mmaspec.formats import format_named

_FORMATS = ("f16", "f16", "bf16", "tf32", "e4m3", "e5m2", "e4m3fnuz", "e3m2", "e2m3", "e2m1")


def random_unit(seed: int) -> mmaspec.Instruction:
    """A unit with random formats and with all five parameters random."""
    choose = random.Random(seed)
    a = choose.choice(_FORMATS)
    d = format_named(choose.choice(["f32", "f32", "f16", "f16", "bf16"]))
    block_size = choose.choice([1, 2, 3, 4, 8, 16, 32])
    return mmaspec.custom_unit(
        name=f"random {seed}",
        a_format=a,
        b_format=a if choose.random() < 0.8 else choose.choice(_FORMATS),
        d_format=d,
        block_size=block_size,
        k=block_size * choose.choice([n for n in (1, 1, 2, 4) if n * block_size <= 32]),
        fraction_bits=choose.choice([choose.randint(0, 12), choose.randint(10, 40)]),
        exponent_floor=choose.choice([None, d.min_exponent + choose.randint(-30, 10)]),
        rounding=choose.choice(list(Rounding)),
        result_bits=choose.choice([d.fraction_bits, choose.randint(1, d.fraction_bits)]),
    )
