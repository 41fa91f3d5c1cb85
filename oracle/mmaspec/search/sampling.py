"""Seeded random operands for an instruction, from everyday values to its edge cases."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.errors import InputError, suggest
from mmaspec.formats import Format, Specials
from mmaspec.search.candidates import edges
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import to_values
from mmaspec.values.recode import Bits, bits_dtype, nearest_codes

Integers = NDArray[np.int64]
Shape = tuple[int, ...]


def sample(
    op: Instruction, count: int, kind: str = "normal", seed: int = 0, *, length: int | None = None
) -> tuple[Bits, ...]:
    """Bit patterns a, b and c of `count` dot products, then scale_a and scale_b if it has scales.

    a and b are (count, length), where the length is a multiple of k, and k by default. The kinds:

    - normal: standard normal values, and scales near 1.
    - full-range: every finite code is as likely as any other.
    - cancelling: products that cancel each other, or c, all but their last bits.
    - special: infinities, NaNs, zeros and the ends of the range, among normal values.
    - edge: finite values aimed at ties, at the last bit that alignment keeps, at subnormal and
      overflowing results, and at the exponent floor, in sparse rows with zeros of both signs.

    For integers, normal is uniform operands with a small c, and the last three are aimed at the
    ends of D's range. Of a sparse instruction, sample its `dense`.
    """
    length = op.k if length is None else length
    if kind not in _DRAWS:
        raise InputError(f"unknown kind of sample {kind!r}. {suggest(str(kind), KINDS)}")
    if count < 0 or seed < 0:
        raise InputError(f"the count and the seed can't be negative, as in {count} and {seed}")
    if length <= 0 or length % op.k:
        raise InputError(f"the length must be a positive multiple of k = {op.k}, not {length}")
    draw = _DRAWS[kind] if not op.arithmetic.integer else _INTEGER_DRAWS.get(kind, _aimed)
    return tuple(draw(_Draw(op, count, length, np.random.default_rng(seed))))


@dataclass(frozen=True)
class _Draw:
    """What is being drawn, and the generator that draws it."""

    op: Instruction
    count: int
    length: int
    random: np.random.Generator

    @property
    def operands(self) -> list[tuple[Format, Shape]]:
        op, rows = self.op, (self.count, self.length)
        plain = [(op.a_format, rows), (op.b_format, rows), (op.c_format, rows[:1])]
        if op.scale_format is None:
            return plain
        return plain + [(op.scale_format, (self.count, self.length // op.scale_block))] * 2

    def chance(self, probability: Any, shape: Shape) -> NDArray[np.bool_]:
        return np.asarray(self.random.random(shape, np.float32) < probability)

    def between(self, low: Any, high: Any, shape: Shape) -> Integers:
        return self.random.integers(low, high, shape, endpoint=True)

    def signed(self, codes: NDArray[Any], format: Format, probability: Any = 0.5) -> Bits:
        """Codes with a clear sign, some of them negated."""
        bits = codes.astype(bits_dtype(format))
        return np.where(self.chance(probability, bits.shape), _negate(bits, format), bits)


def _negate(bits: Bits, format: Format) -> Bits:
    flipped = bits ^ bits.dtype.type(format.sign_bit)
    if format.specials is Specials.NEGATIVE_ZERO_NAN:
        return np.where(bits == 0, bits, np.where(flipped == 0, bits, flipped))
    return flipped


def _normal(draw: _Draw) -> list[Bits]:
    def values(format: Format, shape: Shape) -> NDArray[np.float64]:
        normal = draw.random.standard_normal(shape)
        return normal if format.signed else np.exp2(normal)

    return [nearest_codes(values(format, shape), format) for format, shape in draw.operands]


def _full_range(draw: _Draw) -> list[Bits]:
    return [
        draw.signed(draw.between(0, format.largest | _padding(format), shape), format)
        for format, shape in draw.operands
    ]


def _padding(format: Format) -> int:
    return (1 << format.padding_bits) - 1


def _cancelling(draw: _Draw) -> list[Bits]:
    op, (a, b, c, *scales) = draw.op, _normal(draw)
    paired = draw.chance(0.5, c.shape)
    _cancel_pairs(draw, a, b, paired)
    # A running sum adds in one order on every host, so that a seed gives the same bits.
    with np.errstate(all="ignore"):
        products = to_values(a, op.a_format) * to_values(b, op.b_format)
        for bits, (format, _) in zip(scales, draw.operands[3:], strict=True):
            products *= np.repeat(to_values(bits, format), op.scale_block, axis=1)
        opposite = -np.cumsum(products, axis=1)[:, -1]
    small = np.ldexp(to_values(c, op.c_format), -draw.between(0, 30, c.shape))
    return [a, b, nearest_codes(np.where(paired, small, opposite), op.c_format), *scales]


def _cancel_pairs(draw: _Draw, a: Bits, b: Bits, rows: NDArray[np.bool_]) -> None:
    """In some rows, make products the opposite of earlier ones, or a last place from that."""
    format = draw.op.b_format
    distances = [1 << power for power in range(draw.op.k.bit_length() - 1)] or [1]
    distance = draw.random.choice(distances, (draw.count, 1))
    position = np.arange(draw.length)
    follows = rows[:, None] & (position & distance != 0) & draw.chance(0.9, a.shape)
    earlier = position & ~distance
    opposite = _negate(np.take_along_axis(b, earlier, 1), format)
    magnitude = opposite & b.dtype.type(format.all_ones)
    nudged = draw.chance(0.2, b.shape) & (magnitude >> format.padding_bits > 1)
    opposite -= nudged.astype(b.dtype) << format.padding_bits
    np.copyto(a, np.take_along_axis(a, earlier, 1), where=follows)
    np.copyto(b, opposite, where=follows)


def _special(draw: _Draw) -> list[Bits]:
    rate = draw.random.choice([0.5, 1.5, 4.0], (draw.count, 1)) / max(draw.length, 4)
    operands = _normal(draw)
    for bits, (format, shape) in zip(operands, draw.operands, strict=True):
        codes = np.array(_special_codes(format), bits.dtype)
        chosen = draw.chance(rate if shape == operands[0].shape else 0.25, shape)
        np.copyto(bits, draw.signed(draw.random.choice(codes, shape), format), where=chosen)
    return operands


def _special_codes(format: Format) -> list[int]:
    codes = [0, 0, 1 << format.padding_bits, format.largest]
    if format.specials is Specials.IEEE:
        return [*codes, *[format.infinity] * 3, format.infinity + 1, format.quiet_nan]
    return codes if format.specials is Specials.NONE else [*codes, format.quiet_nan]


def _aimed(draw: _Draw) -> list[Bits]:
    """The edge sampler's inputs in whole rows."""
    op, size = draw.op, max(8, -(-draw.count // 16))
    a, b, c, *scales = (np.zeros(shape, bits_dtype(format)) for format, shape in draw.operands)
    batches = edges(op.arithmetic, draw.length, draw.random, size, extreme=True)
    for start, inputs in zip(range(0, draw.count, size), batches, strict=False):
        rows, x = slice(start, start + size), inputs.take(np.arange(min(size, draw.count - start)))
        a[rows, x.positions], b[rows, x.positions], c[rows] = x.a.T, x.b.T, x.c
        for whole, part in zip(scales, (x.scale_a, x.scale_b), strict=False):
            whole[rows] = part.T
    return [a, b, c, *scales]


def _edge(draw: _Draw) -> list[Bits]:
    """The same, with zeros of both signs and negative b."""
    op, (a, b, c, *scales) = draw.op, _aimed(draw)
    _cancel_pairs(draw, a, b, draw.chance(0.15, c.shape))
    flipped = draw.chance(draw.random.choice([0, 0.5], (draw.count, 1)), a.shape)
    a, b = (np.where(flipped, _negate(x, f), x) for x, f in ((a, op.a_format), (b, op.b_format)))
    a, c = (np.where(x == 0, draw.signed(x, f), x) for x, f in ((a, op.a_format), (c, op.c_format)))
    return [a, b, c, *scales]


def _any_integers(draw: _Draw) -> list[Bits]:
    return [
        draw.between(0, (1 << format.width) - 1, shape).astype(bits_dtype(format))
        for format, shape in draw.operands
    ]


def _everyday_integers(draw: _Draw) -> list[Bits]:
    a, b, c = _any_integers(draw)
    return [a, b, nearest_codes(1000 * draw.random.standard_normal(c.shape), draw.op.c_format)]


_INTEGER_DRAWS = {"normal": _everyday_integers, "full-range": _any_integers}
_DRAWS: dict[str, Callable[[_Draw], list[Bits]]] = {
    "normal": _normal,
    "full-range": _full_range,
    "cancelling": _cancelling,
    "special": _special,
    "edge": _edge,
}
KINDS = tuple(_DRAWS)
"""The kinds of sample."""
