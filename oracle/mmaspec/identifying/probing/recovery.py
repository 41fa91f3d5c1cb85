"""Rule 1's five parameters: each is measured, and then the whole is fitted to every answer."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from mmaspec.arithmetic import Rounding
from mmaspec.arithmetic.agreement import same_value
from mmaspec.identifying.probing.black_box import BlackBox, Rows
from mmaspec.identifying.probing.cuts import measure_cuts
from mmaspec.identifying.probing.guess import Guess, changed, divisors
from mmaspec.identifying.probing.placing import (
    Addend,
    as_number,
    as_product,
    highest_place,
    in_one_block,
)
from mmaspec.identifying.probing.tailoring import tailored
from mmaspec.search.sampling import sample
from mmaspec.units.custom import OPTIONS
from mmaspec.units.instruction import Instruction

_ROWS = 192
"""How many rows of each kind the block size and the result's bits are measured on."""
_REPAIRS = 8
_NEAR_MISS = 50
"""A unit comes near if no more than one of so many answers has another value."""


def recover(box: BlackBox, seed: int, suspects: Rows | None = None) -> Instruction:
    """The unit that best explains the probes. An earlier one failed the `suspects`."""
    shape, random = box.shape, np.random.default_rng(seed)
    kinds = ("normal", "full-range", "cancelling", "edge")
    parts = [sample(shape, _ROWS, kind, seed) for kind in kinds]
    rows = Rows.joined([*parts, _carrying(shape, random), *([suspects] if suspects else [])])
    block_size = _block_size(box, rows, random)
    blocked = changed(shape, block_size=block_size)
    box(_carrying(blocked, random))
    result_bits = 0
    while result_bits < _result_bits(box):  # The ties among the probes depend on it.
        result_bits = _result_bits(box)
        cuts = measure_cuts(box, blocked, result_bits)
    guess = Guess(block_size, cuts.depth, cuts.place, Rounding.TOWARD_ZERO, result_bits)
    guess = _repaired(box, guess, Guess.nearby)
    if failing(box, guess.unit(shape)).size:
        # The probes' width stands only if it nearly fits: a rounded term makes it absurdly large.
        measured = [guess] * is_near(box, guess.unit(shape))
        starts = [tailored(box, guess, seed), *measured]
        guesses = (_repaired(box, start, Guess.nearby_designs) for start in starts)
        guess = min(guesses, key=lambda one: failing(box, one.unit(shape)).size)
    return _with_defaults(box, guess.unit(shape))


def failing(box: BlackBox, unit: Instruction) -> NDArray[np.intp]:
    """The indices of the answers in the log that the unit would not have given."""
    rows, answers = box.log()
    return np.flatnonzero(rows.results(unit) != answers)


def is_near(box: BlackBox, unit: Instruction) -> bool:
    """Whether the unit gives the value of all but a few answers in the log."""
    rows, answers = box.log()
    alike = same_value(rows.results(unit), answers, unit.d_format)
    return bool(np.count_nonzero(~alike) <= answers.size // _NEAR_MISS)


def _block_size(box: BlackBox, rows: Rows, random: np.random.Generator) -> int:
    """The largest size of block within which the order of the products changes no result."""
    results, count, k = box(rows), *rows.a.shape
    for size in divisors(k)[:-1]:
        blocks = np.tile(np.arange(k).reshape(-1, size), (count, 1, 1))
        order = random.permuted(blocks, axis=2).reshape(count, k)
        a, b = (np.take_along_axis(bits, order, axis=1) for bits in (rows.a, rows.b))
        if np.array_equal(box(Rows(a, b, rows.c)), results):
            return size
    return 1


def _result_bits(box: BlackBox) -> int:
    """The most fraction bits that any finite result has had."""
    format, (_, answers) = box.shape.d_format, box.log()
    finite = answers[answers & format.infinity != format.infinity]
    used = int(np.bitwise_or.reduce(finite)) | 1 << (format.fraction_bits - 1)
    return format.fraction_bits + 1 - (used & -used).bit_length()


def _carrying(op: Instruction, random: np.random.Generator) -> Rows:
    """Blocks full of large terms of one sign: their sums have the most bits that a sum can have."""
    a, b, c, size = op.a_format, op.b_format, op.c_format, op.arithmetic.block_size
    highest = min(highest_place(a, b), op.d_format.max_exponent - size.bit_length() + 1)

    def count(bits: int, large: bool) -> int:
        noise = int(random.integers(1 << bits))
        return (2 << bits) - 1 - (noise >> bits // 2 + 1 if large else noise)

    rows, ones = [], (2 << b.fraction_bits) - 1
    for row in range(_ROWS):
        sign, top = 1 - 2 * (row & 1), highest - int(random.integers(5))
        gap, c_gap = random.integers(op.d_format.fraction_bits + 4, size=2).tolist()
        place = top - a.fraction_bits - b.fraction_bits
        large = Addend.of(sign * count(a.fraction_bits, True) * ones, place, ones)
        small = Addend.of(sign * count(a.fraction_bits, False), top - gap - a.fraction_bits)
        wanted = [large] * (size - 1) + [small if row & 2 else large]
        products = [placed for one in wanted if (placed := as_product(one, a, b))]
        c_place = top - (c_gap if row & 4 else 0) - c.fraction_bits
        addend = as_number(Addend.of(sign * count(c.fraction_bits, not row & 4), c_place), c)
        start = op.k - size if row & 8 else 0
        rows.append(in_one_block(op, products, addend.a if addend else 0, start))
    return Rows.of(op, rows)


def _repaired(
    box: BlackBox, guess: Guess, nearby: Callable[[Guess, Instruction], Iterator[Guess]]
) -> Guess:
    """Step to nearby guesses while that leaves fewer answers unexplained. It finds the rounding."""
    shape, (rows, answers) = box.shape, box.log()
    wrong = failing(box, guess.unit(shape))
    for _ in range(_REPAIRS):
        if not wrong.size:
            break
        # A spread of the failures, and of all rows, ranks the steps. Every answer judges them.
        some = np.concatenate([wrong[:: wrong.size // 64 + 1], np.arange(0, answers.size, 97)])
        few, seen = rows.take(some), answers[some]
        scores = {
            one: np.count_nonzero(few.results(one.unit(shape)) != seen)
            for one in dict.fromkeys(nearby(guess, shape))
        }
        better = sorted(
            (one for one in scores if scores[one] < scores[guess]), key=scores.__getitem__
        )
        judged = ((one, failing(box, one.unit(shape))) for one in better[: len(Rounding)])
        step = next(((one, left) for one, left in judged if left.size < wrong.size), None)
        if step is None:
            break
        guess, wrong = step
    return guess


def _with_defaults(box: BlackBox, unit: Instruction) -> Instruction:
    """No option, no floor, and all of the format's bits, unless some answer says otherwise."""
    wrong = failing(box, unit).size
    for parameter in (*OPTIONS, "exponent_floor", "result_bits"):
        plainer = changed(unit, **{parameter: None})
        if plainer != unit and (left := failing(box, plainer).size) <= wrong:
            unit, wrong = plainer, left
    return unit
