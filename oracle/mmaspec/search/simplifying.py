"""Making a witness small and readable, one step at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec.arithmetic.numbers import decode
from mmaspec.formats import Format
from mmaspec.search.contest import Inputs
from mmaspec.units.instruction import Instruction

_SHIFTS = (64, -64, 16, -16, 4, -4, 1, -1)


def simplest_first(inputs: Inputs, op: Instruction | Arithmetic) -> NDArray[np.intp]:
    """The indices of inputs, by their count of products and then of fraction bits."""
    bits: Any = 0
    for codes, format in (
        (inputs.a, op.a_format),
        (inputs.b, op.b_format),
        (inputs.c, op.c_format),
    ):
        fraction = codes & np.uint64((1 << format.fraction_bits + format.padding_bits) - 1)
        bits = bits + np.atleast_2d(np.bitwise_count(fraction)).sum(axis=0)
    return np.lexsort((bits, inputs.products))


def used_positions(a: Sequence[int], b: Sequence[int]) -> list[int]:
    """The positions that hold anything but +0 × +0."""
    return [position for position, pair in enumerate(zip(a, b, strict=True)) if any(pair)]


def simplify(operands: Operands, op: Instruction, holds: Callable[[Operands], bool]) -> Operands:
    """Take steps toward a simpler input for as long as one keeps the property."""
    cost, tried = _cost(operands, op), set()
    while True:
        for step in _steps(operands, op):
            key = repr(step)
            if key not in tried and (lower := _cost(step, op)) < cost:
                tried.add(key)
                if holds(step):
                    operands, cost = step, lower
                    break
        else:
            return operands


def _cost(operands: Operands, op: Instruction) -> tuple[int, ...]:
    used = used_positions(operands.a, operands.b)
    a = [decode(operands.a[position], op.a_format) for position in used]
    b = [decode(operands.b[position], op.b_format) for position in used]
    c = [decode(operands.c, op.c_format)] if operands.c else []
    numbers = a + b + c
    exponents = [x.exponent + y.exponent for x, y in zip(a, b, strict=True)]
    one = op.scale_format.one if op.scale_format else 0
    return (
        len(used),
        sum(x.nan or x.infinite or not x.significand >> x.fraction_bits for x in numbers),
        sum(x.significand.bit_count() for x in numbers),
        sum(scale != one for scale in (*operands.scale_a, *operands.scale_b)),
        abs(max(exponents + [x.exponent for x in c], default=0)),
        sum(x.exponent**2 for x in numbers),
        sum(x.negative for x in numbers + b + c),
        sum(used),
    )


def _with(operands: Operands, name: str, position: int, bits: int) -> Operands:
    values = list(getattr(operands, name))
    values[position] = bits
    changed: dict[str, Any] = {name: values}
    return replace(operands, **changed)


def _with_product(operands: Operands, position: int, a: int, b: int) -> Operands:
    return _with(_with(operands, "a", position, a), "b", position, b)


def _plainer(bits: int, format: Format) -> Iterator[int]:
    """One; then the number with its fraction cut ever later; then with each bit cleared."""
    width = format.fraction_bits + format.padding_bits
    yield format.one
    yield from (bits >> cut << cut for cut in range(width, 0, -1))
    yield from (bits & ~(1 << place) for place in range(width))


def _shifted(bits: int, format: Format, places: int) -> int:
    """A normal number times 2**places, if that is normal too. Otherwise the number as it is."""
    unit, magnitude = 1 << format.fraction_bits + format.padding_bits, bits & format.all_ones
    normal = all(unit <= code <= format.largest for code in (magnitude, magnitude + places * unit))
    return bits + places * unit if normal else bits


def _negated(bits: int, format: Format) -> int:
    return bits ^ format.sign_bit if bits & format.all_ones else bits


def _steps(now: Operands, op: Instruction) -> Iterator[Operands]:
    """Inputs one step away, the boldest first. Most keep the values' relations, not all."""
    used, x, y, z = used_positions(now.a, now.b), op.a_format, op.b_format, op.c_format
    yield from (_with_product(now, position, 0, 0) for position in used)
    yield from (replace(now, c=bits) for bits in (0, *_plainer(now.c, z)))
    for position in used:
        a, b = now.a[position], now.b[position]
        yield from (_with_product(now, position, a, bits) for bits in _plainer(b, y))
        yield from (_with_product(now, position, bits, b) for bits in _plainer(a, x))
        yield _with_product(now, position, _negated(a, x), _negated(b, y))
        for places in _SHIFTS:
            yield _with_product(now, position, _shifted(a, x, places), _shifted(b, y, -places))
    if format := op.scale_format:
        for name in ("scale_a", "scale_b"):
            for block, scale in enumerate(getattr(now, name)):
                yield from (_with(now, name, block, bits) for bits in _plainer(scale, format))
    for places in _SHIFTS:
        c = _shifted(now.c, z, places)
        yield replace(now, a=[_shifted(bits, x, places) for bits in now.a], c=c)
        yield replace(now, b=[_shifted(bits, y, places) for bits in now.b], c=c)
    yield replace(now, a=[_negated(bits, x) for bits in now.a], c=_negated(now.c, z))
    yield from _moves(now, used)


def _moves(now: Operands, used: Sequence[int]) -> Iterator[Operands]:
    """All products moved forward together, and each moved to where a block may start."""
    starts = [0, *(1 << power for power in range(len(now.a).bit_length()))]
    for by in reversed(starts[1:]):
        if used and by <= used[0]:
            yield replace(now, a=[*now.a[by:], *[0] * by], b=[*now.b[by:], *[0] * by])
    for position in used:
        places = sorted({*starts, *(other + 1 for other in used)} - {*used})
        for place in (place for place in places if place < position):
            moved = _with_product(now, place, now.a[position], now.b[position])
            yield _with_product(moved, position, 0, 0)
