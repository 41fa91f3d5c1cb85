"""`Order`, against kernels written out here from single instructions and NumPy's floats."""

from fractions import Fraction
from functools import reduce
from operator import add
from pathlib import Path

import numpy as np
import pytest
from ml_dtypes import bfloat16

import mmaspec
from command_line import mmaspec_command
from fraction_model import rounded
from mmaspec import InputError, Order
from mmaspec.formats import F32
from mmaspec.matmul.known_orders import KNOWN_ORDERS

M, N, K = 5, 6, 200
RANDOM = np.random.default_rng(0)
A32, B32 = (RANDOM.normal(1, 3, shape).astype(np.float32) for shape in [(M, K), (K, N)])
A, B = A32.astype(np.float16), B32.astype(np.float16)
C, BIAS = RANDOM.normal(0, 99, (M, N)).astype(np.float32), np.float32(RANDOM.normal(0, 99, N))
ZERO, ALPHA, BETA = np.zeros((M, N), np.float32), np.float32(0.3), np.float32(-1.7)
F16, BF16, TF32 = (mmaspec.default_instruction("A100", x) for x in ("f16", "bf16", "tf32"))


def chain(*runs, c=ZERO, a=A, b=B, op=F16):
    """One instruction after another, on these k. None is a zero."""
    ks = [k for run in runs for k in run]
    ks += [None] * (-len(ks) % op.k)
    for start in range(0, len(ks), op.k):
        part = [-1 if k is None else k for k in ks[start : start + op.k]]
        rows, columns = (np.pad(x, [(0, 0), (0, 1)])[:, part] for x in (a, b.T))
        c = op.dot(rows[:, None], columns[None], c)
    return c


def cut(*ends):
    return [chain(range(start, stop)) for start, stop in zip((0, *ends), (*ends, K), strict=True)]


def fma(*terms):
    exact = [map(Fraction, np.broadcast_to(x, (M, N)).ravel().tolist()) for x in terms]
    results = [float(rounded(x * y + z, F32)) for x, y, z in zip(*exact, strict=True)]
    return np.float32(results).reshape(M, N)


def wide(x):
    return x.astype(np.float32)


def check(order, expected, *, a=A, b=B, **options):
    """The order gives these bits, and the plain chain does not."""
    options |= {"arch": "A100", "output_type": expected.dtype}
    assert Order.parse(str(Order.parse(order))) == Order.parse(order)
    assert mmaspec.gemm(a, b, order=order, **options).tobytes() == expected.tobytes()
    if a is A:
        assert mmaspec.gemm(a, b, **options).tobytes() != expected.tobytes()


@pytest.mark.parametrize(
    ("order", "ends"),
    [
        ("slices=3", (80, 160)),
        ("slices=3,grain=64", (128,)),
        ("slices=3,grain=64:8", (72, 144)),
        ("slices=3,grain=50:8", (100,)),
        ("slices=4,grain=32,share=floor", (32, 64, 96)),
        ("slices=24:176,grain=8", (24,)),
    ],
)
def test_where_k_is_cut(order, ends):
    check(order, reduce(add, cut(*ends)))


def test_the_merges():
    p, q, r, s = parts = cut(64, 128, 192)
    check(
        "slices=4,merge=parts",
        reduce(add, [wide(x.astype(bfloat16)) for x in parts]).astype(bfloat16),
    )
    serial = reduce(lambda total, x: (x + wide(total)).astype(bfloat16), parts[::-1], ZERO)
    check("slices=4,merge=serial,sequence=descending", serial)
    check("slices=4,sequence=halving", (p + r) + (q + s))


def test_how_a_loop_goes_along_k():
    short = {"a": A[:, :197], "b": B[:197]}
    after, before = (range(5), [None] * 27), ([None] * 27, range(5))
    for zeros, first in ("after", after), ("before", before):
        expected = chain(*first, range(5, 197), **short)
        check(f"residue=32,residue_zeros={zeros}", expected, **short)
        assert (expected != chain(range(197), **short)).any()
    dealt = [chain([k for k in range(K) if k // 32 % 3 == turn]) for turn in range(3)]
    check("slices=3,grain=32,share=deal", reduce(add, dealt))
    check("stripes=3x32", reduce(add, dealt))
    lanes = [
        s + 8 * lane + 4 * half + i
        for s in range(0, K, 32)
        for half in (0, 1)
        for lane in range(4)
        for i in range(4)
    ]
    check("reads=4x8x4", chain([k if k < K else None for k in lanes]))
    check("promote_every=64,promote_first=16", reduce(add, cut(16, 80, 144)))


def test_stripes_lie_within_each_slice_after_its_residue():
    def slice(start, stop):
        residue = (stop - start) % 64
        loop = [
            *range(start, start + residue),
            *[None] * (64 - residue),
            *range(start + residue, stop),
        ]
        first, second = ([k for i, k in enumerate(loop) if i // 32 % 2 == warp] for warp in (0, 1))
        return chain(first) + chain(second)

    expected = wide(slice(0, 104).astype(np.float16)) + slice(104, K)
    check("cublas-serial,slices=2,residue=64,stripes=2x32", expected.astype(np.float16))


def test_stagger_and_stream_k_depend_on_the_output_tile():
    starts = [
        chain(range(s, 192), range(s), range(192, K)) for s in (0, 64, 0)
    ]  # 4 steps don't fit
    check("stagger=64x4,tile=2x0", np.vstack([starts[t][2 * t : 2 * t + 2] for t in range(3)]))
    # Two tiles of 7 grains, for 3 workers with 5, 5 and 4 of them.
    left, right = reduce(add, cut(160)), reduce(add, cut(96))
    check("stream=3,grain=32,tile=0x3", np.hstack([left[:, :3], right[:, 3:]]))


def test_the_epilogues():
    total, scalars = chain(range(K)), {"C": C, "alpha": 0.3, "beta": -1.7}
    assert (
        mmaspec.gemm(A, B, arch="A100", **scalars).tobytes()
        == fma(ALPHA, total, BETA * C).tobytes()
    )
    check("epilogue=fma-beta", fma(BETA, C, ALPHA * total), **scalars)
    check("epilogue=fma-beta", fma(BETA, C, fma(ALPHA, total, BIAS)), bias=BIAS, **scalars)
    check("epilogue=add", ALPHA * total + BETA * C + BIAS, bias=BIAS, **scalars)
    first, second = cut(112)
    stored = wide(fma(ALPHA, first, BETA * C).astype(np.float16))
    check("slices=2,merge=serial", fma(ALPHA, second, stored).astype(np.float16), **scalars)
    assert (mmaspec.gemm(A, B, np.nan * C, arch="A100", beta=0) == total).all()
    assert (mmaspec.gemm(A[:, :0], B[:0], C, arch="A100", beta=-1.7) == BETA * C).all()


def test_scales_may_be_applied_one_after_the_other():
    rows, columns = (np.float32(RANDOM.uniform(1, 2, shape)) for shape in [(M, 2), (2, N)])
    total = ZERO
    for step, part in enumerate(cut(128)):
        total = fma(part * rows[:, step, None], columns[step], total)
    options = {"arch": "A100", "promote_scale_a": rows, "promote_scale_b": columns}
    assert (
        mmaspec.gemm(A, B, order="promote_every=128,promote_with=each-fma", **options) == total
    ).all()
    assert (mmaspec.gemm(A, B, order="deepgemm", **options) != total).any()
    for change in "promote_first=16", "stagger=64x2,tile=2x0":  # The first tile has no stagger.
        with pytest.raises(InputError, match="no one promotion scale covers"):
            mmaspec.gemm(A, B, order=f"deepgemm,{change}", **options)


def tf32(x):
    """Ties away from zero."""
    fraction, exponent = np.frexp(x.astype(float))
    return np.float32(np.ldexp(np.trunc(fraction * 2048 + np.sign(x) / 2) / 2048, exponent))


def bf16_pieces(x, factor=1):
    high = x.astype(bfloat16)
    middle = (rest := (x - wide(high)) * np.float32(factor)).astype(bfloat16)
    return high, middle, ((rest - wide(middle)) * np.float32(factor)).astype(bfloat16)


@pytest.mark.parametrize(
    ("name", "op", "pieces", "products", "tile"),
    [
        ("triton-tf32x3", TF32, lambda x: (tf32(x), x - tf32(x)), "10 01 00", 32),
        ("triton-bf16x3", BF16, bf16_pieces, "10 01 00", 32),
        ("triton-bf16x6", BF16, bf16_pieces, "11 20 02 10 01 00", 32),
        (
            "cutlass3-bf16x9",
            BF16,
            lambda x: bf16_pieces(x, 256),
            "22 / 12 21 / 02 11 20 / 01 10 / 00",
            16,
        ),
    ],
)
def test_f32_from_pieces(name, op, pieces, products, tile):
    a, b, total = pieces(A32), pieces(B32), ZERO
    for start in range(0, K, tile):
        part, ks = ZERO, range(start, min(start + tile, K))
        for word in products.split():
            if word == "/":
                part = part / np.float32(256)
            else:
                part = chain(ks, c=part, a=a[int(word[0])], b=b[int(word[1])], op=op)
        total = total + part
    check(name, total, a=A32, b=B32)
    assert abs(total - A32.astype(float) @ B32).max() < 0.02


def test_f32_is_rounded_to_tf32_as_stated():
    ties, one = np.float32([[1024.5], [-1025.5], [np.inf]]), np.float32([[1]])
    results = {
        how: mmaspec.gemm(ties, one, arch="A100", type="tf32", order=order).ravel().tolist()
        for how, order in enumerate(
            ["chain", "operands=tf32-away", "operands=tf32-even", "triton-tf32x3"]
        )
    }
    assert list(results.values()) == [
        [*pair, np.inf] for pair in [(1024, -1025), (1025, -1026), (1024, -1026), (1024.5, -1025.5)]
    ]


@pytest.mark.parametrize(("type", "sparse"), [("mxfp8", False), ("f16", True)])
def test_scales_and_groups_move_with_their_elements(type, sparse):
    """Stripes of a product are the slices of the same product, with K reordered."""
    a, b = A32[:, :170] * (np.arange(170) % 4 < 2), B32[:170]
    moved = np.r_[0:32, 64:96, 128:160, 32:64, 96:128, 160:170]

    def product(a, b, order):
        if sparse:
            return mmaspec.gemm(np.float16(a), np.float16(b), arch="A100", sparse=True, order=order)
        (a, scale_a), (b, scale_b) = mmaspec.quantise(a, type), mmaspec.quantise(b, type, axis=0)
        return mmaspec.gemm(a, b, arch="B200", scale_a=scale_a, scale_b=scale_b, order=order)

    assert (product(a, b, "stripes=2x32") == product(a[:, moved], b[moved], "slices=96:74")).all()
    with pytest.raises(InputError, match="whole runs"):
        product(a, b, "residue=32")


def test_the_released_options_are_shorthand():
    options = {"split_k": 3, "partial_type": "bf16", "partial_order": [2, 0, 1], "add_c": "last"}
    order = Order.split(3, merge="bf16", sequence=(2, 0, 1), epilogue="add")
    assert str(order) == "slices=3,merge=bf16,sequence=2:0:1,epilogue=add"
    assert (
        eval(repr(order))
        == order
        == Order.parse(" Split = 3, merge=bfloat16 sequence=2:0:1,epilogue=add")
    )
    D = mmaspec.gemm(A, B, C, arch="A100", order=order)
    assert D.tobytes() == mmaspec.gemm(A, B, C, arch="A100", **options).tobytes()


@pytest.mark.parametrize("name", KNOWN_ORDERS)
def test_every_known_order_sums_all_of_k_once(name):
    order = Order.parse(name, slices=2)
    a, b = (
        RANDOM.integers(-2, 3, x.shape).astype(np.float32 if order.operands else "f2")
        for x in (A, B)
    )
    assert (mmaspec.gemm(a, b, arch="A100", order=order) == wide(a) @ wide(b)).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": "cutlas2"}, "Nearest: cutlass2"),
        ({"order": "slice=2"}, "has no 'slice'. Nearest: slices"),
        ({"order": "slices=512,488"}, "lists go as in 512:488"),
        ({"order": "slices=2,slices=3"}, "twice"),
        ({"order": "slices=0"}, "at least 1"),
        ({"order": "merge=cereal"}, "'parts', 'serial' or a format"),
        ({"order": "stripes=2"}, "2 positive integers"),
        ({"order": "stream=4,tile=2x2,share=floor"}, "no slices and no share"),
        ({"order": "stagger=64x4"}, "needs tile"),
        ({"order": "merge=serial,sequence=pairwise"}, "one slice at a time"),
        ({"order": "operands=tf32x3"}, "needs promote_every"),
        ({"order": "operands=tf32-away", "type": "f16"}, "goes with a tf32 instruction"),
        ({"order": "residue=99999999"}, "go up to"),
        ({"order": "slices=2", "split_k": 2}, "not both"),
        ({"order": "epilogue=first", "alpha": 2}, "has no alpha"),
        ({"order": 2}, "an Order or its text"),
        ({"alpha": [1, 2]}, "one number"),
        ({"bias": np.ones(4)}, "bias must have shape"),
    ],
)
def test_a_bad_order_is_refused(options, message):
    with pytest.raises(mmaspec.MmaspecError, match=message):
        mmaspec.gemm(A, B, arch="A100", **options)


def test_the_command_takes_an_order_and_an_epilogue(tmp_path):
    np.savez(tmp_path / "in.npz", A=A32, B=B32, C=C)
    np.save(tmp_path / "bias.npy", BIAS)
    flags = [
        "--order",
        "triton-bf16x3",
        "--alpha",
        0.3,
        "--beta",
        -1.7,
        "--bias",
        tmp_path / "bias.npy",
    ]
    outcome = mmaspec_command("gemm", tmp_path / "in.npz", "--arch", "A100", *flags, "--json")
    D = mmaspec.gemm(
        A32, B32, C, arch="A100", order="triton-bf16x3", alpha=0.3, beta=-1.7, bias=BIAS
    )
    assert outcome.records[0]["values"] == D.tolist()


def test_the_guide_lists_each_known_order_as_it_is():
    guide = (Path(__file__).parents[3] / "docs" / "guides" / "orders.md").read_text("utf-8")
    for name, known in KNOWN_ORDERS.items():
        text = f"`{known.order}`" if known.order else "The default"
        assert f"| `{name}` | {known.kernels} | {text} | {known.evidence} |" in guide
        assert known.source.split("github.com/")[1] in guide
