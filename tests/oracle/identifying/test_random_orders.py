"""`find_order` on kernels that are written here, one instruction at a time."""

import random
from functools import reduce

import ml_dtypes
import numpy as np
import pytest

import mmaspec
from thorough import seeds

SIDE, K = 256, 4096
UNITS = [
    ("A100", "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"),
    ("H100", "wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16"),
    ("H100", "mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32"),
    ("MI250X", "v_mfma_f32_16x16x16bf16_1k"),
    ("MI300X", "v_mfma_f32_16x16x16_bf16"),
    ("RDNA3", "v_wmma_f32_16x16x16_bf16"),
    ("RDNA4", "v_wmma_f32_16x16x16_bf16"),
]
ZERO = K
"""The place of a zero, which `operands` puts after the last."""


def bf16(x):
    return x.astype(ml_dtypes.bfloat16)


def rounded(x):
    return bf16(x).astype(np.float32)


def operands(seed):
    values = np.zeros((2, K + 1, SIDE), ml_dtypes.bfloat16)
    values[:, :K] = np.random.default_rng(seed).standard_normal((2, K, SIDE), np.float32)
    return values


def pieces(places, size):
    return [places[start : start + size] for start in range(0, len(places), size)]


def added(parts, sequence):
    if sequence in ("ascending", "descending"):
        return reduce(np.add, parts[:: 1 if sequence == "ascending" else -1])
    while len(parts) > 1:
        half = 1 << (len(parts) - 1).bit_length() - 1
        if sequence == "pairwise":
            parts = [reduce(np.add, pair) for pair in pieces(parts, 2)]
        else:
            parts = [reduce(np.add, parts[index::half]) for index in range(half)]
    return parts[0]


class Kernel:
    """A random kernel. `text` describes it as its author would."""

    def __init__(self, seed):
        choose = random.Random(seed).choice
        self.op = mmaspec.instruction(*choose(UNITS))
        self.loop = choose(["plain", "floor", "deal", "residue", "stripes", "reads", "promote"])
        self.count = choose([1, 2, 3, 4, 8, choose(range(5, 33)), choose(range(5, 33))])
        self.tile = choose([32, 64, 128])
        self.grain = choose([8, 16, 64]) if self.loop in ("plain", "residue") else self.tile
        self.merge = choose(["f32", "f32", "serial", "serial", "parts", "bf16"])
        sequences = ["ascending", "ascending", "descending", "pairwise", "halving"]
        self.sequence = choose(sequences[: 3 if self.merge in ("serial", "bf16") else None])
        self.warps = 2 if self.tile == 32 else choose([2, 4])
        loops = {
            "plain": "",
            "floor": "share=floor",
            "deal": "share=deal",
            "residue": f"residue={self.tile}",
            "stripes": f"stripes={self.warps}x{self.tile // self.warps}",
            "reads": "reads=4x8x4",
            "promote": f"promote_every={self.tile}",
        }
        self.text = (
            f"slices={self.count},grain={self.grain},merge={self.merge},"
            f"sequence={self.sequence},{loops[self.loop]}"
        )

    def slices(self):
        grains, count = pieces(list(range(K)), self.grain), self.count
        if self.loop == "deal":
            shares = [grains[index::count] for index in range(count)]
        elif self.loop == "floor":
            each = len(grains) // count
            shares = [*pieces(grains[: each * (count - 1)], each), grains[each * (count - 1) :]]
        else:
            shares = pieces(grains, -(-len(grains) // count))
        return [[place for grain in share for place in grain] for share in shares]

    def chains(self, places):
        if self.loop == "residue" and (rest := len(places) % self.tile):
            return [places[:rest] + [ZERO] * (self.tile - rest) + places[rest:]]
        if self.loop == "stripes":
            stripes = pieces(places, self.tile // self.warps)
            return [np.concatenate(stripes[warp :: self.warps]) for warp in range(self.warps)]
        if self.loop == "reads":
            fours = pieces(places, 4)
            return [[x for run in pieces(fours, 8) for four in run[::2] + run[1::2] for x in four]]
        return pieces(places, self.tile) if self.loop == "promote" else [places]

    def __call__(self, a, b):
        def chain(places):
            total = np.zeros((SIDE, SIDE), np.float32)
            for step in pieces(places, self.op.k):
                total = mmaspec.gemm(a[step].T, b[step], total, arch=self.op, threads=1)
            return total

        parts = [reduce(np.add, map(chain, self.chains(places))) for places in self.slices()]
        if len(parts) == 1 or self.merge == "f32":
            return bf16(added(parts, self.sequence))
        if self.merge == "parts":
            return bf16(added([rounded(part) for part in parts], self.sequence))
        total, *others = parts[:: 1 if self.sequence == "ascending" else -1]
        for part in others:
            total = rounded(total) + (part if self.merge == "serial" else rounded(part))
        return bf16(total)


def with_a_bug(seed, a, b, D):
    """The operands and result of a kernel that is wrong, from grossly to in one bit."""
    a, D, kind = a.copy(), D.copy(), seed // 5 % 4
    if kind == 0:
        a[K - 1] *= 2  # The kernel halved one k.
    elif kind == 1:
        D[-16:, -16:] = D[-16:, -16:].T
    elif kind == 2:
        D.view(np.uint16)[201, 77] ^= 1
    else:
        lost = a[64:80].T.astype(np.float32) @ b[64:80].astype(np.float32)
        D = bf16(D.astype(np.float32) - lost)
    return a[:K].T, b[:K], D


@pytest.mark.parametrize("seed", seeds(50, quick=10))
def test_the_true_order_is_listed_and_a_bug_fits_none(seed):
    kernel, (a, b) = Kernel(seed), operands(seed)
    D = kernel(a, b)
    fits = mmaspec.find_order(a[:K].T, b[:K], D)
    same = [fit for fit in fits if fit.op.arithmetic == kernel.op.arithmetic]
    assert any(fit.arch == kernel.op.arch and fit.same_as(kernel.text) for fit in same), str(fits)
    assert fits.complete
    assert (mmaspec.gemm(a[:K].T, b[:K], **fits[-1].options) == D).all()
    if seed % 5 == 0:
        assert mmaspec.find_order(*with_a_bug(seed, a, b, D)) == []
