"""What a kernel does with its chains' results: it merges them, and runs its epilogue."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from mmaspec.formats import Format, format_named
from mmaspec.matmul.epilogue import Numbers, add, convert, multiply, multiply_add
from mmaspec.matmul.route import Route

Part = Callable[[int], Numbers]
"""A partial sum, by its number. Each is asked for once, when its turn comes."""


def in_turn(sequence: str | tuple[int, ...], count: int) -> Sequence[int]:
    """The parts' numbers in a sequence that takes one at a time."""
    if isinstance(sequence, tuple):
        return sequence
    return range(count)[:: -1 if sequence == "descending" else 1]


def summed(part: Part, count: int, sequence: str | tuple[int, ...], format: Format) -> Numbers:
    """The sum of the parts, with each addition rounded to the format."""

    def plus(x: Numbers, y: Numbers) -> Numbers:
        return add(x, y, format)

    def tree(numbers: range) -> Numbers:
        if len(numbers) == 1:
            return part(numbers[0])
        middle = 1 << (len(numbers) - 1).bit_length() - 1
        halves = (
            (numbers[::2], numbers[1::2])
            if sequence == "halving"
            else (numbers[:middle], numbers[middle:])
        )
        return plus(*map(tree, halves))

    if sequence in ("pairwise", "halving"):
        return tree(range(count))
    return reduce(plus, map(part, in_turn(sequence, count)))


@dataclass(frozen=True)
class Addends:
    """What the epilogue has beside the sum. None is absent, and for alpha and beta it is 1."""

    c: Numbers | None = None
    alpha: Numbers | None = None
    beta: Numbers | None = None
    bias: Numbers | None = None


def epilogue(route: Route, total: Numbers, x: Addends) -> Numbers:
    """The result before its cast. An epilogue that starts the sum from C has no C left to add."""
    formula, format = route.order.epilogue, route.scalar_format
    if not (x.alpha or x.beta or x.bias):
        return add(total, x.c, format) if x.c else total

    def times(factor: Numbers | None, term: Numbers) -> Numbers:
        return multiply(factor, term, format) if factor else term

    def plus(factor: Numbers | None, term: Numbers, addend: Numbers | None) -> Numbers:
        if addend is None:
            return times(factor, term)
        if factor and formula != "add":
            return multiply_add(factor, term, addend, format)
        return add(times(factor, term), addend, format)

    if formula == "fma-beta":
        scaled = plus(x.alpha, total, x.bias)
        return plus(x.beta, x.c, scaled) if x.c else scaled
    return plus(None, plus(x.alpha, total, x.c and times(x.beta, x.c)), x.bias)


def merged(route: Route, stripe: Part, x: Addends, output: Format) -> Numbers:
    """The output, given the result of each entry of `route.slices`."""
    order, wide = route.order, route.scalar_format

    def slice(index: int) -> Numbers:
        first = index * route.stripes
        return summed(lambda i: stripe(first + i), route.stripes, order.stripe_sequence, wide)

    if order.merge == "serial":
        for index in in_turn(order.sequence, route.count):
            stored = convert(epilogue(route, slice(index), x), output)
            x = replace(x, c=stored, beta=None, bias=None)
        return stored
    if route.count == 1:
        total = slice(0)
    else:
        parts = order.merge == "parts"
        kept = output if parts else format_named(order.merge or route.total_format)
        total = summed(
            lambda i: convert(slice(i), kept), route.count, order.sequence, wide if parts else kept
        )
    if x.c and order.epilogue == "add" and not (x.alpha or x.beta or x.bias):
        return convert(add(total, x.c, route.total_format), output)
    return convert(epilogue(route, total, x), output)
