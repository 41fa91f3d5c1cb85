"""What a public function returns reads well at a prompt, which shows its `repr`."""

import re

import numpy as np
import pytest

import mmaspec
import mmaspec_proofs

OP = mmaspec.default_instruction("A100", "f16")
X = np.ones((2, 16), np.float16)
D = np.full((2, 2), 16, np.float32)


def explained():
    return mmaspec.explain(OP, [1.0, 2.0**-13], [1.0, 2.0**-13], 0.5)


RESULTS = {
    "exact   1.5+2^-26": explained,
    "<Stage align of block 0, on p0, p1, c: error -2^-26>": lambda: explained().stages,
    "<Term p1 = 2^-26 → 0>": lambda: explained().stages[1].terms,
    "a = [3], b = [2^-24], c = 0, d = 3*2^-24>": lambda: mmaspec.Vector.computed(
        OP, [0x4200, 0], [1, 0], 0
    ),
    "K = 17 is not a multiple of 8": lambda: mmaspec.advise("A100", "f16", (16, 16, 17)),
    "accum.worst": lambda: mmaspec.accuracy(X, X.T, arch="A100"),
    "<AccuracyRow Ampere f16, K = 16: rms total 0.00e+00": lambda: (
        mmaspec.accuracy(X, X.T, arch="A100").rows
    ),
    "allowed: ": lambda: mmaspec.testing.check_close(D, X, X.T, arch="A100"),
    "order chain": lambda: mmaspec.find_order(X, X.T, D, arch="A100"),
    "<Fit Ampere": lambda: mmaspec.find_order(X, X.T, D, arch="A100")[0],
    "Different: 2 values, from an input of 16 products within the limits.": lambda: (
        mmaspec_proofs.distinguish([OP, "H100"], normal=True)
    ),
    "proved  refuted  unknown": lambda: mmaspec_proofs.prove("preconditions", arch=OP),
    "s: <Vector Ampere": lambda: mmaspec_proofs.check_property(OP, lambda c: c > 0, products=1),
}


@pytest.mark.parametrize("phrase", RESULTS)
def test_a_result_is_no_raw_dataclass(phrase):
    text = repr(RESULTS[phrase]())
    assert phrase in text
    assert not re.search(r"[A-Z]\w+\(\w+=| at 0x", text)
