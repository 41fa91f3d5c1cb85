"""Random correct kernels on edge-biased data: `gemm` in orders that `assert_close` must allow."""

import numpy as np

import mmaspec
from mmaspec import Order
from mmaspec.formats import F32, TF32
from mmaspec.search.sampling import sample
from mmaspec.units.defaults import types_of
from mmaspec.values.arrays import from_bits, to_values
from mmaspec.values.recode import nearest_codes
from mmaspec.workloads.sparse_products import pruned

SIDE = 6
KINDS = "normal", "positive", "swamped", "peaked", "alternating", "spread", "tiny", "huge"
KINDS += "special", "edge", "cancelling"


def pick(rng, *options):
    return options[rng.integers(len(options))]


def values(rng, kind, format, length, second):
    """Rows of A, or columns of B."""
    x, k = rng.normal(size=(SIDE, length)), np.arange(length)
    top, bottom = format.max_exponent, format.min_exponent
    if kind == "swamped":  # One large product, and others that are just too small to count.
        x = (2 - 2.0**-format.fraction_bits) * 2.0 ** -rng.integers(2, 22, (SIDE, 1)) + 0 * x
        x[::2] *= -1 if second else 1
        x[:, pick(rng, 0, 0, length // 2)] = 1
        return x * 2.0 ** min(top - 1, 6)
    return {
        "positive": lambda: abs(x),
        "peaked": lambda: abs(x) * (1 if second else np.where(k < length / 2, 1, -1)),
        "alternating": lambda: abs(x) * (1 if second else (-1) ** (k // pick(rng, 1, 2, 16, 32))),
        "spread": lambda: x * 2.0 ** rng.integers(bottom // 2, top // 2 + 1, x.shape),
        "tiny": lambda: x * 2.0 ** pick(rng, bottom, bottom - 2, bottom // 2 - 3, top // 2),
        "huge": lambda: x * 2.0 ** pick(rng, top - 2, top // 2 - 1, top // 2 - 3),
    }.get(kind, lambda: x)()


def operands(rng, op, kind, length):
    """A, B and any block scales, as `gemm` takes them."""
    given = {}
    for name, format in ("A", op.a_format), ("B", op.b_format):
        stored = F32 if format == TF32 else format
        if format.integer:
            x = rng.integers(-format.sign_bit, format.largest + 1, (SIDE, length)).astype(float)
        elif kind in ("edge", "cancelling"):
            drawn = sample(op.dense, SIDE, kind, length=length + -length % op.k, seed=length)
            x = to_values(drawn[name == "B"][:, :length], stored)
        else:
            x = to_values(
                nearest_codes(values(rng, kind, format, length, name == "B"), stored), stored
            )
        if kind == "special" and not format.integer:
            x[rng.integers(SIDE, size=2), rng.integers(length, size=2)] = (
                np.inf,
                pick(rng, -np.inf, 0),
            )
            x[rng.integers(SIDE), rng.integers(length)] = pick(rng, np.nan, 0) * (format.width >= 8)
        if op.sparsity and name == "A":
            x = np.where(pruned(np.nan_to_num(x, nan=1, posinf=1, neginf=1), op.sparsity), x, 0)
        x = mmaspec.round_to(np.nan_to_num(x) if format.width < 8 else x, stored)
        given[name] = x if name == "A" else x.T
    if format := op.scale_format:
        reach = {"spread": 20, "tiny": 70, "huge": 70, "edge": 130}.get(kind, 2)
        for name in "scale_a", "scale_b":
            x = 2.0 ** rng.uniform(-reach, reach, (SIDE, -(-length // op.scale_block)))
            x = from_bits(nearest_codes(x, format), format)
            given[name] = x if name == "scale_a" else x.T
    return given


def undeclared_order(rng, op, length):
    """Up to 32 slices, cut anywhere, and merged in any sequence."""
    grain = op.scale_block or (op.sparsity.group if op.sparsity else 1)
    cuts = np.unique(rng.integers(0, length, pick(rng, 0, 0, 1, 3, 31)) // grain * grain)
    slices = tuple(np.diff([0, *cuts[cuts > 0], length]).tolist())
    promotes = op.d_format.width < 64 and not op.arithmetic.integer and rng.random() < 0.25
    residue = pick(rng, None, None, 32, 128) if grain == 1 else None
    return Order(
        slices=slices,
        grain=grain,
        sequence=pick(rng, "ascending", "pairwise", tuple(rng.permutation(len(slices)).tolist())),
        residue=residue,
        residue_zeros=pick(rng, "after", "before") if residue else "after",
        promote_every=max(op.k, 16) * pick(rng, 1, 4) if promotes else None,
        operands=pick(rng, None, "tf32-away", "tf32-even") if _splits(op, TF32) else None,
    )


def _splits(op, format):
    return op.a_format == format and op.d_format == F32 and not op.sparsity


def declared_order(rng, op):
    def maybe(chance, **fields):
        return fields if rng.random() < chance else {}

    unit = op.scale_block or (op.sparsity.group if op.sparsity else 1)
    fields = {"slices": pick(rng, 1, 2, 3, 8, 40), "share": pick(rng, "ceil", "floor", "deal")}
    fields |= maybe(0.5, sequence=pick(rng, "descending", "pairwise", "halving"))
    fields |= maybe(0.2, stripes=(pick(rng, 2, 4), unit * pick(rng, 2, 16)))
    fields |= maybe(0.2, residue=32 * pick(rng, 1, 4)) | maybe(0.1, reads=(4, 8 * unit, 4 * unit))
    fields |= maybe(0.15, stagger=(op.k, 4), tile=(3, 4))
    fields |= maybe(0.1, stream=pick(rng, 3, 7, 50), slices=1, share="ceil", tile=(3, 4))
    if op.arithmetic.integer:
        return Order(**fields)
    fields |= maybe(0.5, merge=pick(rng, "parts", "serial", "f16", "bf16", "f32", "f64"))
    if op.d_format.width < 64:
        fields |= maybe(0.3, promote_every=op.k * pick(rng, 1, 2, 4))
        fields |= maybe(0.05, promote_every=2 * op.k, promote_first=op.k)
    for format, schemes in (
        (TF32, ("tf32x3",)),
        (mmaspec.formats.BF16, ("bf16x3", "bf16x6", "bf16x9")),
    ):
        if _splits(op, format):
            fields |= maybe(0.3, operands=pick(rng, *schemes), promote_every=op.k * 2)
    if fields.get("merge") == "serial":
        fields["sequence"] = pick(rng, "ascending", "descending")
    return Order(**fields)


def scalars(rng, op, kind, shape):
    """C, a bias or promotion scales."""
    if op.arithmetic.integer:
        return rng.integers(-(2**31), 2**31, shape) >> pick(rng, 0, 12)
    x = rng.normal(size=shape) * 2.0 ** pick(rng, 0, 0, 8, 14, -20)
    x *= 2.0 ** {"tiny": pick(rng, -126, -70), "huge": pick(rng, 60, 112)}.get(kind, 0)
    x.flat[0] = pick(rng, np.inf, np.nan) if kind == "special" else x.flat[0]
    return mmaspec.round_to(x, op.c_format)


def correct_kernel(rng, op, longest):
    """A result, and the arguments that `check_close` is given with it."""
    while True:
        length = int(pick(rng, rng.integers(1, 2 * op.k), *rng.integers(1, longest, 2), longest))
        kind, declares = pick(rng, *KINDS), rng.random() < 0.5
        order = declared_order(rng, op) if declares else undeclared_order(rng, op, length)
        given = operands(rng, op, kind, length)
        if "x" in (order.operands or ""):
            for name in "AB":
                with np.errstate(all="ignore"):
                    noise = 1 + rng.random(given[name].shape, np.float32) / 256
                    given[name] = given[name].astype(np.float32) * noise
        if rng.random() < 0.5:
            given["C"] = scalars(rng, op, kind, (SIDE, SIDE))
        changes = {"epilogue": pick(rng, None, None, "add", "fma-alpha", "fma-beta")}
        if rng.random() < 0.3 and not op.arithmetic.integer:
            given |= {"alpha": pick(rng, 1, -0.3, 1e4, 0), "beta": pick(rng, 1, 0, 0.7, -3)}
            given |= {"bias": scalars(rng, op, kind, (SIDE,))}
        whole_steps = not (order.stagger or order.promote_first)
        if declares and order.promote_every and whole_steps and rng.random() < 0.5:
            steps = -(-length // order.promote_every)
            given["promote_scale_a"] = scalars(rng, op, kind, (SIDE, steps))
            given["promote_scale_b"] = scalars(rng, op, kind, (steps, SIDE))
            changes["promote_with"] = pick(
                rng, "fma", "multiply-add", "each-fma", "each-multiply-add"
            )
        if not op.arithmetic.integer:
            given["output_type"] = pick(rng, None, None, None, "f16", "bf16", "e4m3", "e5m2", "f32")
        order = Order.parse(str(order), **changes)
        try:
            D = mmaspec.gemm(**given, arch=op, order=order, threads=1)
        except mmaspec.InputError:  # Not every order goes with every instruction.
            continue
        anywhere = {"arch": op.arch, "type": types_of(op), "accumulator": op.d_format}
        named = op.arch == "custom" or rng.random() < 0.5
        given |= {"arch": op} if named else anywhere | {"sparse": bool(op.sparsity)}
        return D, given | {"order": order if declares else None}
