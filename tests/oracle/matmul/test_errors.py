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
INT8 = {"A": ones(4, 64, dtype=np.int8), "B": ones(64, 8, dtype=np.int8)}
HALF_ZEROS = ones(4, 64) * np.float16([1, 0] * 32)
EVEN = np.tile(np.arange(0, 64, 2), (4, 1))


def changed(array, index, value):
    array = array.astype(np.result_type(array, value))
    array[index] = value
    return array


BAD_VALUES = [
    ({"B": ones(8, 64)}, "Is B transposed"),
    ({"A": changed(INT8["A"], (2, 5), 8), "type": "s4"}, r"A\[2, 5\] = 8 is not s4, .* -8 to 7"),
    ({"B": changed(INT8["B"], (9, 1), -1), "type": "u8"}, r"B\[9, 1\] = -1 is not u8"),
    ({"A": ones(4, 64, dtype=np.uint8) * 128, "type": "s8"}, r"A\[0, 0\] = 128 is not s8"),
    ({"A": changed(ones(4, 64), (3, 0), 0.5), "type": "s8"}, r"A\[3, 0\] = 0.5 is not s8"),
    (INT8 | {"C": [[0], [2**31], [0], [0]]}, r"C\[1, 0\] = 2147483648 is not s32"),
    (INT8 | {"promote_every": 32}, "accumulates in s32"),
    (INT8 | {"split_k": 2, "partial_type": "f32"}, "partial sums in s32"),
    (INT8 | {"output_type": "f32"}, "never rounded to f32"),
    (INT8 | SCALES, "taken for integers.*bit patterns"),
    ({"arch": "T4", "type": "b1"}, "XOR alone: name mma.sync"),
    ({"A": changed(HALF_ZEROS, (2, 9), 1), "sparse": True}, r"A\[2, 8:12\] is not 2:4.* 8, 9, 10 "),
    ({"A": ones(4, 32), "sparse": True}, "Give a sparse A whole"),
    ({"A": HALF_ZEROS, "selected": changed(EVEN, (1, 3), 9)}, r"\[4, 9\] for A\[1, 4:8\]"),
    ({"A": HALF_ZEROS, "selected": changed(EVEN, (1, 3), 7)}, r"A\[1, 6\] is not zero"),
    ({"A": HALF_ZEROS, "selected": EVEN[:, 1:]}, r"selected must have shape \(4, 32\)"),
    ({"selected": EVEN, "instruction": "wgmma.m64n8k16.f32.f16.f16"}, "not a sparse instruction"),
    ({"arch": "T4", "sparse": True}, "Turing has no sparse"),
    (FP8 | SCALES | {"arch": "B200", "sparse": True}, "has sparse e4m3 with a ue8m0 scale per 64"),
    ({"A": ones(64)}, r"A must be a matrix .* \(64,\)"),
    ({"B": ones(63, 8)}, r"\(4, 64\) and \(63, 8\)"),
    ({"C": ones(4, 7)}, r"C must have shape \(\.\.\., 4, 8\)"),
    ({"A": ones(2, 4, 64), "B": ones(3, 64, 8)}, r"A has \(2,\), B has \(3,\)"),
    ({"A": np.full((4, 64), 0.1), "type": "f16"}, r"A\[0, 0\] = 0.1 is not exactly"),
    ({"A": ones(4, 64, dtype="f4"), "B": ones(64, 8, dtype="f4")}, "tf32"),
    ({"arch": "MI999X"}, "MI999X"),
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
    ({"A": ones(4, 64, dtype=int)}, "such as 's8'"),
    (INT8 | {"A": INT8["A"].view("V1"), "type": "s8"}, "A holds raw bytes"),
    ({"A": HALF_ZEROS, "selected": EVEN * 1.0}, "columns, which are integers"),
    ({"A": ones(4, 64, dtype=np.uint16)}, "names no operand type"),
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
