"""RDNA's v_wmma instructions: their spelling, and their integer modifiers."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from mmaspec.architectures.definition import Form
from mmaspec.architectures.evidence import AMD_MANUAL
from mmaspec.architectures.mfma import operands, spelt
from mmaspec.arithmetic import Arithmetic
from mmaspec.arithmetic.integer_sum import SaturatingSum, WrappingSum
from mmaspec.formats import BF16, F16, F32, S4, S8, U4, U8

HALF_TYPES = tuple(operands(a, d=d) for a in (F16, BF16) for d in (F32, a))


def wmma(k: int, suffix: str, arithmetic: Arithmetic) -> Form:
    """One form. Each has 16 rows and 16 columns, and one arithmetic for both sizes of wave."""
    spelling = f"v_wmma_{spelt(arithmetic.d_format)}_16x16x{k}{suffix}"
    return Form(family="v_wmma", spelling=spelling, shapes=((16, 16),), k=k, arithmetic=arithmetic)


def wmma_integers(k: int, bits: int, clamped_every: int) -> Iterator[Form]:
    """iu8 or iu4: neg_lo says which of A and B are signed, and with clamp the sums saturate."""
    for a, b in product({8: (S8, U8), 4: (S4, U4)}[bits], repeat=2):
        suffix = f"_iu{bits}" + f" neg_lo:[{a.signed:d},{b.signed:d},0]" * (a.signed or b.signed)
        wrapping = wmma(k, suffix, WrappingSum(**operands(a, b), block_size=32 // bits))
        yield replace(wrapping, source=AMD_MANUAL)
        yield wmma(k, f"{suffix} clamp", SaturatingSum(**operands(a, b), block_size=clamped_every))
