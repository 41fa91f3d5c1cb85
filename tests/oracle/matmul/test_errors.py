"""What gemm refuses, and what it then says."""

from concurrent.futures import Executor

import ml_dtypes
import numpy as np
import pytest

import mmaspec
from mmaspec import InputError, InputTypeError


def ones(*shape, dtype=np.float16):
    return np.ones(shape, dtype)


FP8 = {name: ones(64, 64, dtype=ml_dtypes.float8_e4m3fn) for name in "AB"}
FP4 = {name: ones(64, 64, dtype=ml_dtypes.float4_e2m1fn) for name in "AB"} | {"arch": "B200"}
SCALES = {"scale_a": ones(64, 2, dtype=ml_dtypes.float8_e8m0fnu)}
SCALES["scale_b"] = SCALES["scale_a"].T
PROMOTION_SCALES = {"promote_scale_a": ones(4, 2), "promote_scale_b": ones(2, 8)}

BAD_VALUES = [
    ({"A": ones(64)}, r"A must be a matrix .* \(64,\)"),
    ({"B": ones(63, 8)}, r"\(4, 64\) and \(63, 8\)"),
    ({"C": ones(4, 7)}, r"C must have shape \(\.\.\., 4, 8\)"),
    ({"A": ones(2, 4, 64), "B": ones(3, 64, 8)}, r"A has \(2,\), B has \(3,\)"),
    ({"A": np.full((4, 64), 0.1), "type": "f16"}, r"A\[0, 0\] = 0.1 is not exactly"),
    ({"A": ones(4, 64, dtype="f4"), "B": ones(64, 8, dtype="f4")}, "tf32"),
    ({"arch": "MI350X"}, "MI350X"),
    ({"instruction": "wgmma.m64n8k16.f32.f16.f17"}, "f16.f16"),
    ({"instruction": "wgmma.m64n8k16.f32.f16.f16", "type": "bf16"}, "takes f16, not bf16"),
    ({"instruction": "mma.m8n8k4.f32.f16.f16.f16"}, "can't be chained"),
    ({"accumulator": "bf16"}, "only in f16 or f32"),
    ({"output_type": "e2m1"}, "output_type must have a sign and a NaN"),
    ({"scale_a": ones(4, 2)}, "scale_a and scale_b go together"),
    (FP8 | SCALES, "Hopper has no block-scaled instruction.*promote_scale_a"),
    (FP8 | {"arch": "B200", "type": "mxfp8"}, "needs scale_a and scale_b"),
    (FP8 | SCALES | {"arch": "B200", "scale_b": SCALES["scale_a"]}, r"scale_b .* 2, 64\)"),
    (FP4 | {"scale_a": ones(64, 4), "scale_b": ones(4, 64)}, "could be .*ue4m3.*ue8m0"),
    (FP4 | {"scale_a": ones(64, 3), "scale_b": ones(3, 64)}, "don't fit Blackwell"),
    ({"split_k": 0}, "split_k must be at least 1"),
    ({"split_k": [16, 16]}, "add up to K = 64"),
    ({"split_k": [8, 56]}, "multiples of 16"),
    ({"split_k": 2, "partial_type": "e4m3"}, "partial_type must be laid out as in IEEE 754"),
    ({"split_k": 2, "partial_order": "random"}, "'ascending' or 'descending' or 'pairwise'"),
    ({"split_k": 2, "partial_order": [1, 1]}, "each of the 2 slices once"),
    ({"promote_every": 24}, "multiple of k = 16"),
    ({"promote_every": 0}, "at least 1"),
    ({"type": "f64", "promote_every": 32}, "accumulates in f64"),
    (PROMOTION_SCALES, "need promote_every"),
    (PROMOTION_SCALES | {"promote_every": 16}, r"promote_scale_a .* 4 or 1, 4\), not \(4, 2\)"),
    ({"promote_every": 32, "promote_scale_b": ones(2, 8)}, "go together"),
    ({"promote_every": 32, "promote_with": "add"}, "'fma' or 'multiply-add'"),
    ({"add_c": "never"}, "'first' or 'last'"),
    ({"threads": 0}, "threads must be at least 1"),
    ({"threads": 2, "executor": Executor()}, "not both"),
]
BAD_TYPES = [
    ({"A": ones(4, 64, dtype=np.uint16)}, "names no floating-point format"),
    ({"A": ones(4, 64, dtype=int), "type": "f16"}, "values or bit patterns"),
    ({"split_k": 2.0}, "split_k must be an integer"),
    ({"threads": True}, "threads must be an integer"),
    ({"executor": 4}, r"get_executor\(\)"),
    ({"progress": True}, r"function of \(done, total\)"),
]


@pytest.mark.parametrize(
    ("error", "changes", "message"),
    [
        *(pytest.param(InputError, *case, id=case[1]) for case in BAD_VALUES),
        *(pytest.param(InputTypeError, *case, id=case[1]) for case in BAD_TYPES),
    ],
)
def test_bad_input(error, changes, message):
    with pytest.raises(error, match=message):
        mmaspec.gemm(**{"A": ones(4, 64), "B": ones(64, 8), "arch": "H100"} | changes)
