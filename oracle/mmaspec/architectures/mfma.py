"""CDNA's v_mfma and v_smfmac instructions: their shapes and spelling."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from mmaspec.architectures.definition import Form, Types, credited
from mmaspec.architectures.evidence import AMD_MANUAL
from mmaspec.arithmetic import Arithmetic
from mmaspec.arithmetic.integer_sum import WrappingSum
from mmaspec.arithmetic.rule import usual_accumulator
from mmaspec.arithmetic.sparsity import Indices, Sparsity
from mmaspec.formats import S8, Format

Shape = tuple[int, int, int]
"""m (which n equals), k, and the number of independent blocks."""


def two_shapes(depth: int) -> tuple[Shape, ...]:
    """The shapes of one block, where each lane holds `depth` elements of A."""
    return (16, 4 * depth, 1), (32, 2 * depth, 1)


def five_shapes(depth: int) -> tuple[Shape, ...]:
    """Those, and the shapes of several blocks."""
    return *two_shapes(depth), (32, depth, 2), (16, depth, 4), (4, depth, 16)


F64_SHAPES = ((16, 4, 1), (4, 4, 4))


def operands(a: Format, b: Format | None = None, d: Format | None = None) -> dict[str, Any]:
    """The formats of an instruction. Its accumulator is the usual one, unless `d` is given."""
    accumulator = d or usual_accumulator(a)
    return Types(a, b or a, accumulator, accumulator).formats


def spelt(accumulator: Format) -> str:
    """AMD's name for the type of C and D."""
    return "i32" if accumulator.integer else accumulator.name


def fp8_pairs(fp8: Format, bf8: Format) -> dict[str, dict[str, Any]]:
    """The formats of the four pairs of 8-bit floats, by their suffix."""
    named = {"fp8": fp8, "bf8": bf8}
    return {f"_{a}_{b}": operands(named[a], named[b]) for a in named for b in named}


def mfma(suffix: str, shapes: tuple[Shape, ...], arithmetic: Arithmetic) -> Iterator[Form]:
    """v_mfma in each shape. A suffix that starts with _ is CDNA3's, which names the blocks."""
    for size, k, blocks in shapes:
        count = f"_{blocks}b" if blocks > 1 and suffix.startswith("_") else ""
        yield Form(
            family="v_mfma",
            spelling=f"v_mfma_{spelt(arithmetic.d_format)}_{size}x{size}x{k}{count}{suffix}",
            shapes=((size, size),),
            k=k,
            arithmetic=replace(arithmetic, block_size=min(arithmetic.block_size, k)),
            blocks=blocks,
        )


def mfma_i8(suffix: str, shapes: tuple[Shape, ...]) -> Iterator[Form]:
    """The 8-bit integer forms, which are signed and wrap."""
    return credited(AMD_MANUAL, mfma(suffix, shapes, WrappingSum(**operands(S8))))


def sparse(forms: Iterable[Form], family: str, indices: Indices) -> Iterator[Form]:
    """The sparse twin of each form: it has twice the k, and the same arithmetic on half of A."""
    for form in forms:
        name = form.spelling.replace(form.family, family)
        name = name.replace(f"x{form.k}_", f"x{2 * form.k}_")
        sparsity = Sparsity(indices=indices)
        yield replace(form, family=family, spelling=name, k=2 * form.k, sparsity=sparsity)
