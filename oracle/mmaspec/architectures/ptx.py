"""NVIDIA's instruction families: their operand types, shapes and spelling."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product

from mmaspec.architectures import evidence, tensor_core
from mmaspec.architectures.definition import Datapath, Form, Types, credited
from mmaspec.arithmetic import Rounding
from mmaspec.arithmetic.sparsity import Indices, Sparsity
from mmaspec.formats import (
    B1,
    BF16,
    E2M1,
    E2M3,
    E3M2,
    E4M3,
    E5M2,
    F16,
    F32,
    F64,
    S4,
    S8,
    S32,
    TF32,
    U4,
    U8,
    UE4M3,
    UE8M0,
    Format,
)


def _pairs(operands: Sequence[Format], accumulators: Sequence[Format]) -> tuple[Types, ...]:
    return tuple(Types(a, b, d, d) for d, a, b in product(accumulators, operands, operands))


_NARROW = (E4M3, E5M2, E3M2, E2M3, E2M1)

F64_TYPES = _pairs([F64], [F64])
TF32_TYPES = _pairs([TF32], [F32])
F16_TYPES = _pairs([F16], [F32, F16])
BF16_TYPES = _pairs([BF16], [F32])
FP8_TYPES = _pairs([E4M3, E5M2], [F32, F16])
F8F6F4_TYPES = _pairs(_NARROW, [F32, F16])
MXF8F6F4_TYPES = tuple(Types(a, b, F32, F32, UE8M0, 32) for a, b in product(_NARROW, _NARROW))
MXF4_TYPES = (Types(E2M1, E2M1, F32, F32, UE8M0, 32),)
MXF4NVF4_TYPES = (*MXF4_TYPES, *(Types(E2M1, E2M1, F32, F32, s, 16) for s in (UE8M0, UE4M3)))
INT8_TYPES = _pairs([S8, U8], [S32])
INT4_TYPES = _pairs([S4, U4], [S32])
B1_TYPES = _pairs([B1], [S32])
C16_D32_TYPES = (Types(F16, F16, c=F16, d=F32),)
C32_D16_TYPES = (Types(F16, F16, c=F32, d=F16),)
F16_MIXED_TYPES = F16_TYPES + C16_D32_TYPES

WMMA_SHAPES = "m16n16k16 m32n8k16 m8n32k16"

_VARIANT = evidence.assumed(".ws and cta_group::2 compute as the plain tcgen05.mma does")
_SATFINITE = evidence.assumed(".satfinite clamps once, after the whole instruction's exact sum")
SPARSE_AS_ON_AMPERE = evidence.assumed(
    "a sparse instruction is the dense one on its stored values, as on Ampere"
)


def _shapes(rows: Iterable[int], columns: Iterable[int]) -> tuple[tuple[int, int], ...]:
    return tuple(product(rows, columns))


def _dimensions(shape: str) -> list[int]:
    return [int(size) for size in re.findall(r"\d+", shape)]


def _dotted(*parts: Format | str | None) -> str:
    return ".".join(str(part) for part in parts if part)


def mma(shapes: str, types: Sequence[Types], datapath: Datapath, kind: str = "") -> Iterator[Form]:
    """mma.sync, in each of some shapes such as "m16n8k8 m16n8k16"."""
    for shape, t in product(shapes.split(), types):
        m, n, k = _dimensions(shape)
        scaling = t.scale and f"block_scale.scale_vec::{k // t.scale_block}X"
        qualifiers = _dotted("row.col", kind and f"kind::{kind}", scaling)
        yield Form(
            family="mma.sync",
            spelling=_dotted("mma.sync.aligned", shape, qualifiers, t.d, t.a, t.b, t.c, t.scale),
            shapes=((m, n),),
            k=k,
            arithmetic=datapath(t, k),
            blocks=4 if (m, t.a) == (8, F16) else 1,
            kind=kind,
        )


def wmma(shapes: str, types: Sequence[Types], datapath: Datapath) -> Iterator[Form]:
    """wmma.mma. With f16 operands its name gives only the types of D and C."""
    for shape, t in product(shapes.split(), types):
        m, n, k = _dimensions(shape)
        named = (t.d, t.c) if t.a == F16 else (t.d, t.a, t.b, t.c)
        spelling = _dotted("wmma.mma.sync.aligned.row.col", shape, *named)
        yield Form(
            family="wmma", spelling=spelling, shapes=((m, n),), k=k, arithmetic=datapath(t, k)
        )


_INTEGER_COLUMNS = (8, 16, 24, *range(32, 257, 16))


def wgmma(k: int, types: Sequence[Types], datapath: Datapath) -> Iterator[Form]:
    """wgmma.mma_async, for every n."""
    shapes = _shapes([64], _INTEGER_COLUMNS if types[0].a.integer else range(8, 257, 8))
    for t in types:
        spelling = _dotted(f"wgmma.mma_async.sync.aligned.m{{m}}n{{n}}k{k}", t.d, t.a, t.b)
        yield Form(family="wgmma", spelling=spelling, shapes=shapes, k=k, arithmetic=datapath(t, k))


_TCGEN05_SHAPES = {
    "": _shapes([64, 128], range(8, 257, 8)),
    "ws": _shapes([32, 64, 128], [64, 128, 256]),
    "cta_group::2": _shapes([128, 256], range(16, 257, 16)),
}
_TCGEN05_SCALED_SHAPES = {
    "": _shapes([128], range(8, 257, 8)),
    "cta_group::2": _TCGEN05_SHAPES["cta_group::2"],
}
_TCGEN05_INTEGER_SHAPES = _TCGEN05_SHAPES | {
    "": _shapes([64, 128], _INTEGER_COLUMNS),
    "cta_group::2": _shapes([128, 256], range(32, 257, 32)),
}


def tcgen05(kind: str, k: int, types: Sequence[Types], datapath: Datapath) -> Iterator[Form]:
    """tcgen05.mma and its variants.

    PTX keeps the shape and the types in a descriptor. Here they are part of the name.
    """
    for t in types:
        arithmetic = datapath(t, k)
        scaling = t.scale and f"block{t.scale_block}"
        rest = _dotted(f"m{{m}}n{{n}}k{k}.kind::{kind}", scaling, t.d, t.a, t.b, t.scale)
        unscaled = _TCGEN05_INTEGER_SHAPES if t.a.integer else _TCGEN05_SHAPES
        for variant, shapes in (_TCGEN05_SCALED_SHAPES if t.scale else unscaled).items():
            yield Form(
                family="tcgen05.mma",
                spelling=_dotted("tcgen05.mma", variant, rest),
                shapes=shapes,
                k=k,
                arithmetic=arithmetic,
                kind=kind,
                variant=variant,
                source=_VARIANT if variant else None,
            )


Family = Callable[[Sequence[Types], Datapath], Iterable[Form]]
"""One of the functions above, with its shapes given."""


def _qualified(forms: Iterable[Form], last: str = "", before_types: str = "") -> Iterator[Form]:
    for form in forms:
        head, dot, types = form.spelling.partition(f".{form.arithmetic.d_format}.")
        spelling = _dotted(_dotted(head, before_types) + dot + types, last)
        yield replace(form, spelling=spelling)


def integers(family: Family, types: Sequence[Types]) -> Iterator[Form]:
    """The integer forms that wrap, and then those that saturate."""
    yield from credited(evidence.PTX_MANUAL, family(types, tensor_core.wrapping))
    saturating = family(types, tensor_core.saturating)
    yield from credited(_SATFINITE, _qualified(saturating, before_types="satfinite"))


def bits(family: Family, operations: str) -> Iterator[Form]:
    """The forms that count where a AND b, or a XOR b, is 1."""
    for operation in operations.split():
        datapath = tensor_core.xor_count if operation == "xor" else tensor_core.wrapping
        forms = _qualified(family(B1_TYPES, datapath), f"{operation}.popc")
        yield from credited(evidence.PTX_MANUAL, forms)


def f64(family: Family) -> Iterator[Form]:
    """The f64 forms, in each of their four directions."""
    yield from family(F64_TYPES, tensor_core.fma_chain)
    directions = {"rz": Rounding.TOWARD_ZERO, "rm": Rounding.DOWN, "rp": Rounding.UP}
    for qualifier, rounding in directions.items():
        forms = _qualified(family(F64_TYPES, tensor_core.directed(rounding)), "", qualifier)
        yield from credited(evidence.PTX_MANUAL, forms)


def sparse(forms: Iterable[Form]) -> Iterator[Form]:
    """The sparse twin of each form: it has twice the k, and the same arithmetic on half of A."""
    for form in forms:
        operand = form.arithmetic.a_format
        pairs = operand.width == 4 and (operand.integer or form.kind.startswith("mxf4"))
        sparsity = Sparsity(8, run=2) if pairs else Sparsity(2 if operand == TF32 else 4)
        name = re.sub(rf"(?<=[\d}}])k{form.k}\b", f"k{2 * form.k}", form.spelling)
        shapes = tuple((m, n) for m, n in form.shapes if form.variant != "ws" or n < 256)
        if form.variant == "cta_group::2" and form.arithmetic.scale_format:
            shapes = tuple((m, n) for m, n in shapes if m == 256)
        twin = replace(form, k=2 * form.k, shapes=shapes, sparsity=sparsity)
        if form.family == "mma.sync":
            twin = replace(twin, family="mma.sp")
            yield replace(twin, spelling=name.replace("mma", "mma.sp::ordered_metadata", 1))
            sparsity = replace(sparsity, indices=Indices.DISTINCT)
            yield replace(twin, spelling=name.replace("mma", "mma.sp", 1), sparsity=sparsity)
        else:
            name = re.sub(r"^(wgmma\.mma_async|tcgen05\.mma(\.ws)?)", r"\1.sp", name)
            yield replace(twin, family=f"{form.family}.sp", spelling=name)
