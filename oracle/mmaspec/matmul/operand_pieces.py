"""f32 operands on a narrower unit: rounded, or split into pieces whose products are chained."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mmaspec.formats import BF16, F32, TF32
from mmaspec.matmul.epilogue import Numbers, add, convert, multiply
from mmaspec.values.recode import Bits

Chain = Callable[[Bits, Bits, Bits], Bits]
"""The bits of C plus one chain along A and B."""

_UP, _DOWN = (Numbers(np.array(127 + power << 23, np.uint32), F32) for power in (8, -8))


def tf32_ties_away(bits: Bits) -> Bits:
    """f32 rounded to tf32, as by cvt.rna. A NaN stays one."""
    nan = bits & np.uint32(F32.all_ones) > F32.infinity
    rounded = (bits + np.uint32(1 << TF32.padding_bits - 1)) & np.uint32(
        TF32.sign_bit | TF32.all_ones
    )
    return np.where(nan, bits | np.uint32(F32.quiet_nan), rounded)


def _less(x: Numbers, y: Numbers) -> Numbers:
    return add(x, Numbers(convert(y, F32).bits ^ np.uint32(F32.sign_bit), F32), F32)


def _tf32_pieces(bits: Bits) -> list[Bits]:
    high = tf32_ties_away(bits)
    return [high, _less(Numbers(bits, F32), Numbers(high, F32)).bits]


def _bf16_pieces(bits: Bits, *, scaled: bool = False) -> list[Bits]:
    rest, pieces = Numbers(bits, F32), []
    for _ in range(3):
        pieces.append(convert(rest, BF16))
        rest = _less(rest, pieces[-1])
        rest = multiply(rest, _UP, F32) if scaled else rest
    return [piece.bits for piece in pieces]


def _without_nans(bits: Bits) -> Bits:
    """So that an infinite operand, whose low piece is NaN, still gives an infinity."""
    return np.where(bits & np.uint32(F32.all_ones) > F32.infinity, np.uint32(0), bits)


def _scaled_down(bits: Bits) -> Bits:
    return multiply(Numbers(bits, F32), _DOWN, F32).bits


class Scheme(NamedTuple):
    """How to split an operand, from its highest piece, and which pieces of A and B to multiply."""

    split: Callable[[Bits], list[Bits]]
    bands: tuple[tuple[tuple[int, int], ...], ...] = (((0, 0),),)
    between: Callable[[Bits], Bits] = _without_nans
    """What is done to the accumulator before each band but the first."""

    @property
    def products(self) -> int:
        """How many products stand for one."""
        return sum(map(len, self.bands))

    def chain(self, chain: Chain, A: Bits, B: Bits, C: Bits) -> Bits:
        """One chain through all the products."""
        a, b = self.split(A), self.split(B)
        for index, band in enumerate(self.bands):
            C = self.between(C) if index else C
            for i, j in band:
                C = chain(a[i], b[j], C)
        return C


_CROSS, _HIGH = ((1, 0), (0, 1)), ((0, 0),)
SCHEMES = {
    None: Scheme(lambda bits: [bits]),
    "tf32-away": Scheme(lambda bits: [tf32_ties_away(bits)]),
    "tf32-even": Scheme(lambda bits: [convert(Numbers(bits, F32), TF32).bits]),
    "tf32x3": Scheme(_tf32_pieces, (_CROSS, _HIGH)),
    "bf16x3": Scheme(_bf16_pieces, (_CROSS, _HIGH)),
    "bf16x6": Scheme(_bf16_pieces, (((1, 1), (2, 0), (0, 2), *_CROSS), _HIGH)),
    "bf16x9": Scheme(
        lambda bits: _bf16_pieces(bits, scaled=True),
        tuple(
            tuple((i, band - i) for i in range(3) if 0 <= band - i < 3) for band in range(4, -1, -1)
        ),
        _scaled_down,
    ),
}
