"""Other orders along K.

Time against NumPy's, as for the kernels, for Hopper e4m3 with standard normal operands.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

import mmaspec
from benchmarks.figures import Figure
from benchmarks.products import SIDE, against_numpy, normal_operands


def run() -> Iterator[Figure]:
    """The figures."""
    operands = normal_operands(mmaspec.default_instruction("Hopper", "e4m3"))
    scales = np.random.default_rng(0).uniform(0.5, 2, (2, SIDE, SIDE // 128)).astype(np.float32)
    promoted = {"promote_every": 128}
    scaled = promoted | {"promote_scale_a": scales[0], "promote_scale_b": scales[1].T}
    orders: dict[str, dict[str, Any]] = {
        "Split in 4": {"split_k": 4},
        "Promoted every 128": promoted,
        "Promoted every 128, with scales": scaled,
        "One chain, rounded to bf16": {"output_type": "bf16"},
    }
    for name, options in orders.items():
        yield against_numpy(name, operands | options)
