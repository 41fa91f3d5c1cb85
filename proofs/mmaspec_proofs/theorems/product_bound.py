"""The bound that `accuracy` prints, by induction along K.

The statements run `Recurrence`'s own source on unknowns. What the unit does is not run but
assumed, as the block theorems state it: every such assumption is a call of `assume` below.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial, reduce
from itertools import count, repeat
from typing import Any

from mmaspec.arithmetic import (
    AlignedSum,
    Arithmetic,
    ExactSum,
    FlooredSum,
    FmaChain,
    PairwiseSum,
    Rounding,
    ScalarSum,
    WidenedHalves,
)
from mmaspec.arithmetic.integers import all_
from mmaspec.arithmetic.rdna import RdnaSum
from mmaspec.backends.smtlib import Theory
from mmaspec.backends.symbolic import variable
from mmaspec.formats import F16, F32, Format
from mmaspec.values.exact import fixed_value
from mmaspec.workloads.recurrence import NEAREST, Recurrence, Sum
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.claims import Arguments, Claim, Theorem
from mmaspec_proofs.theorems.definitions import implies
from mmaspec_proofs.theorems.dyadic import Dyadic
from mmaspec_proofs.theorems.error_bound import bound_of

_RANGE = 2200
"""Unknowns are the multiples of 2**-2200 up to 2**2200, as is any sum of products of float64s."""


@dataclass(frozen=True)
class _Products:
    """An unknown for each thing that the recurrence may ask of a block's products."""

    exact: Dyadic
    absolute: Dyadic
    power: Dyadic
    flushed: Dyadic
    parts: Any = ()

    def total(self) -> Dyadic:
        return self.exact

    def absolute_total(self) -> Dyadic:
        return self.absolute

    def largest_power(self) -> Dyadic:
        return self.power

    def flushed_total(self, rule: Arithmetic) -> Dyadic:
        return self.flushed

    def halves(self) -> Any:
        return self.parts


@dataclass(frozen=True)
class _Operation:
    """A record of one scalar operation, which only the hints read."""

    addends: Sequence[Dyadic]
    result: Dyadic
    relative: float
    underflow: Dyadic
    assumed: Sequence[Any]


class _Unknowns(Recurrence):
    """The recurrence on unknowns, and what is assumed of them."""

    zero = Dyadic(0, 0)

    def __init__(self, counts: Iterator[int]) -> None:
        self._counts, self.assumed = counts, list[Any]()
        self._powers: list[Dyadic] = []
        self.operations: list[_Operation] = []
        self.sizes: dict[int, Dyadic] = {}

    def fresh(self) -> Dyadic:
        return Dyadic(next(self._counts), -_RANGE)

    def assume(self, condition: Any) -> None:
        self.assumed.append(condition)

    def near(self, x: Dyadic, distance: Dyadic) -> Dyadic:
        """Any number within that distance of x."""
        y = self.fresh()
        self.assume(y.is_within(distance, x))
        return y

    def power(self, exponent: int) -> Dyadic:
        return Dyadic(1, exponent)

    def maximum(self, x: Dyadic, y: Dyadic) -> Dyadic:
        return x.larger(y)

    def magnitude(self, exact: Dyadic) -> Dyadic:
        size = self.fresh()
        self.assume(exact.is_within(size, self.zero))
        return size

    def binade(self, size: Dyadic) -> Dyadic:
        top = self.fresh()
        self.assume(all_(implies(power <= size, power <= top) for power in self._powers))
        return top

    def power_of(self, x: Dyadic, least_exponent: int) -> Dyadic:
        """2**exponent of x in a format. It exceeds |x| only if x is subnormal or zero."""
        self._powers.append(power := self.fresh())
        self.assume(power <= abs(x).larger(self.power(least_exponent)))
        return power

    def accumulator(self) -> tuple[Dyadic, Sum]:
        """The induction's hypothesis: what an accumulator holds is within its bound."""
        bound = Sum(self.fresh(), self.fresh())
        return self.near(bound.exact, bound.error), bound

    def products(self, *halves: _Products) -> _Products:
        exact = halves[0].exact + halves[1].exact if halves else self.fresh()
        return _Products(exact, self.fresh(), self.fresh(), self.fresh(), halves)

    def terms(self, products: _Products, length: int, lost: Dyadic) -> list[Dyadic]:
        """The single products, whose sum has lost at most so much to flushed operands."""
        terms = [self.fresh() for _ in range(length)]
        self.assume(sum(terms, self.zero).is_within(lost, products.exact))
        self.sizes = {id(term): self.magnitude(term) for term in terms}
        self.assume(sum(self.sizes.values(), self.zero) <= products.absolute)
        return terms

    def operation(
        self, *addends: Dyadic, format: Format, rounding: Rounding = NEAREST, flushes: bool = False
    ) -> Dyadic:
        """`correctly-rounded` and `ieee-operations`: the exact sum, rounded, and maybe flushed."""
        x, y, least = sum(addends, self.zero), self.fresh(), format.min_exponent
        relative = rounding.half_places_lost / (2 << format.fraction_bits)
        rounded = y.is_within(self.power_of(x, least) * relative, x)
        self.assume(rounded | (flushes & self.is_flushed(x, y, least)))
        underflow = self.power(least) * (1 if flushes else relative)
        self.operations.append(_Operation(addends, y, relative, underflow, self.assumed[-2:]))
        return y

    def is_flushed(self, x: Dyadic, y: Dyadic, least_exponent: int) -> Any:
        """x is below the normal numbers, and y is 0."""
        below = x.is_within(self.power(least_exponent), self.zero)
        return below & y.is_within(self.zero, self.zero)


def _aligned(u: _Unknowns, rule: AlignedSum | FlooredSum, c: Dyadic, products: _Products) -> Dyadic:
    """`error-bound`. E is the exponent of a product or of c, or is the floor."""
    top = products.power.larger(u.power_of(c, _least_exponent_of_c(rule)))
    top = top.larger(u.power(rule.exponent_floor)) if isinstance(rule, AlignedSum) else top
    d, (units, ulps) = u.fresh(), rule.error_bound()
    ulp = u.power_of(d, rule.d_format.min_exponent) * 2.0**-rule.d_format.fraction_bits
    aligning = top * Fraction(units, 1 << rule.fraction_bits)
    u.assume(d.is_within(aligning + ulp * fixed_value(ulps), c + products.exact))
    return d


def _on_a_grid(u: _Unknowns, rule: RdnaSum, c: Dyadic, products: _Products) -> Dyadic:
    """`error-bound`, which speaks of the flushed operands. E is P + 2, or c's exponent."""
    least, (units, bits, ulps, flushed, *_) = rule.d_format.min_exponent, bound_of(rule)
    loses = rule.flushes_format(rule.a_format) or rule.flushes_format(rule.b_format)
    exact, read, d = (
        u.near(products.exact, products.flushed if loses else u.zero),
        u.fresh(),
        u.fresh(),
    )
    u.assume(
        read.is_within(u.zero, c)
        | (rule.flushes_format(rule.c_format) & u.is_flushed(c, read, least))
    )
    of_c = u.power_of(read, least) * (1 << bits - rule.c_bits)
    top = of_c.larger(products.power * (1 << bits - rule.fraction_bits))
    last_place = Fraction(1, 1 << rule.d_format.fraction_bits)
    lost = top * Fraction(units, 1 << bits) + u.power_of(d, least) * (ulps * last_place)
    underflow = u.power(least) * (flushed * last_place)
    zero = d.is_within(u.zero, u.zero) & d.is_within(lost + underflow, read + exact)
    u.assume(d.is_within(lost, read + exact) | zero)
    return d


def _least_exponent_of_c(rule: Arithmetic) -> int:
    """It has C's format in an instruction's first block, and D's in the others."""
    return max(rule.c_format.min_exponent, rule.d_format.min_exponent)


def _pairwise(u: _Unknowns, rule: PairwiseSum, c: Dyadic, products: _Products) -> Dyadic:
    operation = partial(u.operation, format=rule.d_format, rounding=rule.rounding, flushes=True)
    level = list(map(operation, u.terms(products, rule.block_size, products.flushed)))
    while level[1:]:
        level = list(map(operation, level[::2], level[1::2]))
    read = u.fresh()
    u.assume(read.is_within(u.zero, c) | u.is_flushed(c, read, _least_exponent_of_c(rule)))
    return operation(read, level[0])


def _scalar(u: _Unknowns, rule: ScalarSum, c: Dyadic, products: _Products) -> Dyadic:
    p, operation = u.terms(products, 4, u.zero), partial(u.operation, format=F32)
    if rule.d_format == F16:
        low, high = (operation(p[at + 1], operation(p[at])) for at in (0, 2))
        return u.operation(operation(operation(c, low), high), format=F16)
    return operation(c, reduce(operation, p, u.zero))


def _result(u: _Unknowns, rule: Arithmetic, c: Dyadic, products: _Products) -> Dyadic:
    """Any result that the block theorems allow."""
    match rule:
        case AlignedSum() | FlooredSum():
            return _aligned(u, rule, c, products)
        case RdnaSum():
            return _on_a_grid(u, rule, c, products)
        case ExactSum():
            return u.operation(c, products.exact, format=rule.d_format, rounding=rule.rounding)
        case FmaChain():
            return u.operation(c, products.exact, format=rule.d_format)
        case PairwiseSum():
            return _pairwise(u, rule, c, products)
        case ScalarSum():
            return _scalar(u, rule, c, products)
        case WidenedHalves():
            first, second = products.halves()
            both = _aligned(u, rule.half, _aligned(u, rule.half, u.zero, first), second)
            return u.operation(c, both, format=rule.d_format)
    raise NotImplementedError(f"rule {rule.number} has no bound")


def _is_bounded(held: Dyadic, exact: Dyadic, bound: Sum) -> Any:
    """The bound follows the right exact value, and what is held is within it."""
    return bound.exact.is_within(Dyadic(0, 0), exact) & held.is_within(bound.error, exact)


def _one_block(u: _Unknowns, rule: Arithmetic) -> Any:
    first = u.fresh()
    base_case = _is_bounded(first, first, u.start(first))
    halves = (u.products(), u.products()) if isinstance(rule, WidenedHalves) else ()
    (c, before), products = u.accumulator(), u.products(*halves)
    d, after = _result(u, rule, c, products), u.block(rule, before, products)
    return base_case & _is_bounded(d, before.exact + products.exact, after)


def _one_addition(u: _Unknowns, rule: Arithmetic) -> Any:
    (x, first), (y, second) = u.accumulator(), u.accumulator()
    exact = first.exact + second.exact
    return all_(
        _is_bounded(u.operation(x, y, format=format), exact, u.add(first, second, format))
        for format in dict.fromkeys([rule.d_format, F32])
    )


def _linearise(proof: Proof, u: _Unknowns) -> None:
    """Bound what each inner operation of rules 6 and 8 loses by a sum of its terms' sizes."""
    sizes = dict(u.sizes)
    for step in u.operations[:-1]:
        size = sum((sizes.get(id(x), abs(x)) for x in step.addends), u.zero)
        lost = size * step.relative + step.underflow
        proof.have(step.result.is_within(lost, sum(step.addends, u.zero)))
        proof.hide(step.assumed)
        sizes[id(step.result)] = size + lost


def _claim(step: Callable[[_Unknowns, Arithmetic], Any], **words: Any) -> Claim:
    @Lemma
    def error_stays_bounded(rule: Arithmetic, counts: Sequence[int]) -> Implication:
        u = _Unknowns(iter(counts))
        bounded = step(u, rule)
        return Implication(all_(u.assumed), bounded)

    @error_stays_bounded.proof
    def _(proof: Proof, rule: Arithmetic, counts: Sequence[int]) -> None:
        proof.theory = Theory.LINEAR
        step(u := _Unknowns(iter(counts)), rule)
        if u.sizes:
            _linearise(proof, u)

    def needed(rule: Arithmetic) -> int:
        step(_Unknowns(counter := count()), rule)
        return next(counter)

    def inputs(rule: Arithmetic) -> Arguments:
        top = 1 << 2 * _RANGE
        return ([variable(f"x{at}", -top, top) for at in range(needed(rule))],)

    def zeros(rule: Arithmetic, _: Any) -> Iterator[Arguments]:
        yield (tuple(repeat(0, needed(rule))),)

    return Claim(lemma=error_stays_bounded, inputs=inputs, candidates=zeros, **words)


PRODUCT_BOUND = Theorem(
    "product-bound",
    "If the theorems about one block hold, `accuracy`'s formula bounds a whole product's error",
    (
        _claim(
            _one_block,
            name="induction",
            scope="the recurrence's start and one block",
            statement="An accumulator that holds c is within the recurrence's first bound. If one "
            "is within its bound of the exact partial sum, then after one more block it is within "
            "the next. So it is after any number of blocks, subnormal operands included, while it "
            "is finite. The formula runs the recurrence's own source, in exact arithmetic, on all "
            "multiples of 2^-2200 up to 2^2200. It does not run the oracle. It assumes of a block "
            "what error-bound, correctly-rounded and ieee-operations state, restated as "
            "inequalities, with the order of operations in rules 6 and 8; that rule 8 widens "
            "exactly, and narrows to nearest; and that 2^exponent exceeds a magnitude only if that "
            "is subnormal. Not machine-checked: that restatement, the loop along K, the sums and "
            "exponents that NumPy takes from the data, and the margins for its float64 arithmetic.",
        ),
        _claim(
            _one_addition,
            name="addition",
            scope="one addition of the recurrence",
            statement="Promotion and split-K add accumulators. If two are within their bounds, "
            "then their finite sum, in D's format or in f32, is within the recurrence's next. It "
            "assumes that the addition loses at most half an ulp. The same is left unchecked as "
            "in the induction.",
        ),
    ),
)
