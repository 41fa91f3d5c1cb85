"""Rule 14's parameters, for a unit that rule 1 does not fit.

The probes of `cuts` take a bit that changes a result to have been kept, which is not so where terms
are rounded or flushed. So here each parameter in turn takes the value that explains the most of
some short rows. They are short so that hundreds of guesses can be tried.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np

from mmaspec.arithmetic import Rounding
from mmaspec.identifying.probing.black_box import BlackBox, Rows
from mmaspec.identifying.probing.guess import SWITCHES, Guess, changed
from mmaspec.identifying.probing.placing import lowest_place
from mmaspec.search.sampling import sample
from mmaspec.values.arrays import pad_along

_PRODUCTS = 2
_ROWS = 64
"""How many rows are aimed at each of some widths."""
_ROUNDS = 3


def tailored(box: BlackBox, plain: Guess, seed: int) -> Guess:
    """The best guess that has the block size and the result's bits of a guess at rule 1."""
    shape, d = box.shape, box.shape.d_format
    widths = range(2 * d.fraction_bits + 18)
    size = min(plain.block_size, _PRODUCTS)
    short = changed(shape, block_size=size, k=size, result_bits=plain.result_bits)
    aims = (changed(short, fraction_bits=bits) for bits in widths[2::4])
    rows = Rows.joined([sample(aim, _ROWS, "edge", seed + i) for i, aim in enumerate(aims)])

    def padded(length: int) -> Rows:
        return Rows(pad_along(rows.a, 1, length), pad_along(rows.b, 1, length), rows.c)

    # A block of zeros may change the first one's result. One such block stands for them all.
    answers = box(padded(shape.k))
    short = changed(short, k=size * min(shape.k // plain.block_size, 2))
    asked = padded(short.k)

    @cache
    def failures(guess: Guess) -> int:
        unit = replace(guess, block_size=size).unit(short)
        return int(np.count_nonzero(asked.results(unit) != answers))

    bottom = lowest_place(shape.a_format, shape.b_format, shape.c_format) - widths[-1]

    def by_width(guess: Guess) -> Iterable[Guess]:
        return (replace(guess, fraction_bits=bits) for bits in widths)

    def by_alignment(guess: Guess) -> Iterable[Guess]:
        # At a wrong width no direction stands out, nor any width in a wrong direction.
        return (replace(x, term_rounding=terms) for x in by_width(guess) for terms in Rounding)

    def by_rounding(guess: Guess) -> Iterable[Guess]:
        pairs = product(Rounding, Rounding)
        return (replace(guess, term_rounding=terms, rounding=last) for terms, last in pairs)

    def by_switches(guess: Guess) -> Iterable[Guess]:
        settings = sorted(product((False, True), repeat=len(SWITCHES)), key=sum)
        return (guess.switched(dict(zip(SWITCHES, on, strict=True))) for on in settings)

    def by_floor(guess: Guess) -> Iterable[Guess]:
        deepest = d.min_exponent - guess.result_bits - guess.fraction_bits - 8
        places = [bottom, plain.lowest_place, *range(deepest, d.min_exponent + 12)]
        return (replace(guess, lowest_place=place) for place in places)

    guess = replace(plain, lowest_place=bottom, fraction_bits=min(plain.fraction_bits, widths[-1]))
    for last in [by_alignment] + [by_width] * (_ROUNDS - 1):
        before = guess
        for others in (by_width, by_rounding, by_switches, last, by_floor):
            guess = _best([*others(guess), guess], failures)
        if guess == before:
            break
    return guess


def _best(guesses: list[Guess], failures: Callable[[Guess], int]) -> Guess:
    """The first that fails least, or the last if that fails nothing."""
    return min(guesses, key=failures) if failures(guesses[-1]) else guesses[-1]
