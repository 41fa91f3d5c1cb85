"""Lemmas that follow one product through a kernel: packed, multiplied, and aligned."""

from typing import Any

from mmaspec.arithmetic.fixed_point import Fixed, truncate
from mmaspec.arithmetic.floored_sum import overflow
from mmaspec.arithmetic.ieee import ieee_convert
from mmaspec.arithmetic.integers import maximum, not_, select
from mmaspec.arithmetic.numbers import Number, decode, multiply
from mmaspec.arithmetic.rounding import round_to_format
from mmaspec.arithmetic.scaled_sum import scale
from mmaspec.backends.lanes import FLOAT32
from mmaspec.backends.smtlib import Theory
from mmaspec.backends.symbolic import bounds
from mmaspec.fast.vector.alignment import Alignment
from mmaspec.fast.vector.packing import Exponents, Packing
from mmaspec.formats import F32
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.definitions import finite, implies
from mmaspec_proofs.theorems.kernels.machine import (
    NEAREST,
    Machine,
    float_multiply,
    operation,
    to_integer,
    wrap,
)
from mmaspec_proofs.theorems.kernels.statements import Given, Packed, pack
from mmaspec_proofs.theorems.stage_facts import zero_factor


def plain(x: Number, lift: int = 0) -> Number:
    """A finite number's value times 2**lift, and no more: so formats share their lemmas."""
    return Number(
        x.negative, x.significand, x.exponent + lift, False, False, False, x.fraction_bits, 0
    )


def as_f32(x: Number) -> Any:
    """A plain number, rounded to f32."""
    return _as_f32(x.negative, x.significand, x.exponent, x.fraction_bits)


@operation
def _as_f32(negative: bool, significand: int, exponent: int, fraction_bits: int) -> Any:
    size = round_to_format(Fixed(significand, exponent, fraction_bits), F32, NEAREST, 23)
    return wrap(select(negative, size | F32.sign_bit, size), 32)


def _leading(x: Number) -> int:
    return x.exponent - x.fraction_bits + x.significand.bit_length() - 1


def _fits_f32(x: Number) -> Any:
    return (x.significand == 0) | (
        (_leading(x) >= F32.min_exponent) & (_leading(x) <= F32.max_exponent)
    )


def _operand(packing: Packing, bits: int, by: int) -> Number:
    number = decode(bits, packing.format)
    return multiply(number, decode(by, packing.scale_format)) if packing.scale_format else number


def _least(packing: Packing) -> int:
    assert packing.exponents
    scaled = packing.scale_format.min_exponent if packing.scale_format else 0
    return max(packing.format.min_exponent + scaled, packing.exponents.least)


def least_product(a: Packing, b: Packing) -> int:
    """The least exponent of a product whose factors raise no doubt."""
    return _least(a) + _least(b)


@Lemma
def packing_is_exact(packing: Packing, bits: int, by: int) -> Implication:
    x, packed, held = _operand(packing, bits, by), pack(packing, bits, by), packing.exponents
    assert held
    in_range = (
        (packed.exponent == x.exponent)
        & (x.exponent >= _least(packing))
        & (x.exponent <= held.most)
    )
    exponent = select(x.zero, packed.exponent == held.zero, in_range)
    lifted = plain(x, packing.lift)
    value = (packed.value == as_f32(lifted)) & _fits_f32(lifted) & (x.zero == (x.significand == 0))
    return Implication(not_(packed.marked), finite(x) & exponent & value)


def _shift(x: Number) -> int:
    return maximum(24 - x.significand.bit_length(), 0)


@Lemma
def f32_is_normalised(x: Number, bits: int) -> Implication:
    y = decode(bits, F32)
    same = (y.significand == x.significand << _shift(x)) & (y.negative == x.negative)
    placed = (y.zero == (x.significand == 0)) & (y.zero | (y.exponent == _leading(x)))
    return Implication((bits == as_f32(x)) & _fits_f32(x), finite(y) & same & placed)


@Lemma.tight
def shifts_multiply(x: int, y: int, i: int, j: int, p: int, q: int) -> Implication:
    return Implication((p == x << i) & (q == y << j), p * q == (x * y) << (i + j))


@shifts_multiply.proof
def _(proof: Proof, x: int, y: int, i: int, j: int, p: int, q: int) -> None:
    proof.theory = Theory.POLYNOMIAL
    for places in (i, j):
        proof.split(places, range(bounds(places)[1] + 1))


@Lemma.tight
def rounding_ignores_a_shift(x: Number, y: Number, places: int) -> Implication:
    moved = y.exponent - y.fraction_bits == x.exponent - x.fraction_bits - places
    given = (y.significand == x.significand << places) & (y.negative == x.negative) & finite(y)
    given &= (y.zero == (x.significand == 0)) & (y.zero | moved)
    return Implication(given, wrap(ieee_convert(y, F32, NEAREST), 32) == as_f32(x))


@Lemma
def multiplying_rounds_once(x: Number, y: Number, first: int, second: int) -> Implication:
    given = (first == as_f32(x)) & (second == as_f32(y)) & _fits_f32(x) & _fits_f32(y)
    return Implication(given, float_multiply(first, second) == as_f32(multiply(x, y)))


@multiplying_rounds_once.proof
def _(proof: Proof, x: Number, y: Number, first: int, second: int) -> None:
    p, q = decode(first, F32), decode(second, F32)
    exact, ours = multiply(x, y), multiply(p, q)
    proof.use(f32_is_normalised, x, first)
    proof.use(f32_is_normalised, y, second)
    proof.use(
        shifts_multiply,
        x.significand,
        y.significand,
        _shift(x),
        _shift(y),
        p.significand,
        q.significand,
    )
    proof.use(rounding_ignores_a_shift, exact, ours, _shift(x) + _shift(y))
    proof.use(zero_factor, x.significand, y.significand)
    proof.use(_only_zeros_give_zero, x.significand, y.significand)
    rounded = ieee_convert(ours, F32, NEAREST)
    proof.use(_no_nan_is_chosen, first, second)
    proof.hide(as_f32(x), as_f32(y), as_f32(exact), rounded, float_multiply(first, second))
    proof.theory = Theory.LINEAR


@Lemma
def _only_zeros_give_zero(x: int, y: int) -> Implication:
    return Implication(x * y == 0, (x == 0) | (y == 0))


@Lemma
def _no_nan_is_chosen(first: int, second: int) -> Implication:
    x, y = decode(first, F32), decode(second, F32)
    rounded = wrap(ieee_convert(multiply(x, y), F32, NEAREST), 32)
    return Implication(finite(x, y), float_multiply(first, second) == rounded)


@_no_nan_is_chosen.proof
def _(proof: Proof, first: int, second: int) -> None:
    proof.hide(multiply(decode(first, F32), decode(second, F32)).significand)


def product_of(a: Packing, b: Packing, *codes: int) -> Number:
    """The oracle's product of a and its scale, and b and its scale."""
    x, p, y, q = codes
    product = multiply(decode(x, a.format), decode(y, b.format))
    return scale(product, p, q, a.scale_format) if a.scale_format else product


def exponent_of(alignment: Alignment, a: Packed, b: Packed) -> Any:
    """The sum of two packed exponents, as the kernel takes it."""
    machine = Machine()
    return machine[Given(machine, alignment.exponents.element, [(a, b)]).exponent(0)]


def is_in_range(exponent: int, held: Exponents, least: int) -> Any:
    """A packed exponent is one that a product other than zero can have."""
    return (exponent > held.zero_product) & (exponent >= least) & (exponent <= 2 * held.most)


def stands_for(exponent: int, product: Number, held: Exponents, least: int) -> Any:
    """A packed exponent is the product's; or, for a zero, lower than any that is."""
    own = (exponent == product.exponent) & is_in_range(exponent, held, least)
    return select(product.zero, exponent <= held.zero_product, own)


@Lemma.tight
def product_is_exact(alignment: Alignment, a: Packing, b: Packing, *codes: int) -> Implication:
    x, y, product = pack(a, *codes[:2]), pack(b, *codes[2:]), product_of(a, b, *codes)
    limits = alignment.exponents, least_product(a, b)
    exponent = stands_for(exponent_of(alignment, x, y), product, *limits)
    value = float_multiply(x.value, y.value) == as_f32(plain(product, alignment.lift))
    zero = implies(product.zero, product.significand == 0)
    return Implication(not_(x.marked | y.marked), finite(product) & exponent & value & zero)


@product_is_exact.proof
def _(proof: Proof, alignment: Alignment, a: Packing, b: Packing, *codes: int) -> None:
    factors, values = [], []
    for packing, own in ((a, codes[:2]), (b, codes[2:])):
        proof.use(packing_is_exact, packing, *own)
        factors.append(plain(_operand(packing, *own), packing.lift))
        values.append(pack(packing, *own).value)
        proof.hide(pack(packing, *own), as_f32(factors[-1]), _fits_f32(factors[-1]))
    ours, theirs = multiply(*factors), plain(product_of(a, b, *codes), alignment.lift)
    proof.use(multiplying_rounds_once, *factors, *values)
    proof.use(_as_f32_is_a_function, ours, theirs)
    proof.use(zero_factor, *(x.significand for x in factors))
    proof.hide(float_multiply(*values), as_f32(ours), as_f32(theirs), ours.significand)
    proof.theory = Theory.LINEAR


@Lemma
def _as_f32_is_a_function(x: Number, y: Number) -> Implication:
    same = (
        (x.negative == y.negative) & (x.significand == y.significand) & (x.exponent == y.exponent)
    )
    return Implication(same, as_f32(x) == as_f32(y))


@_as_f32_is_a_function.proof
def _(proof: Proof, *_: Any) -> None:
    proof.theory = Theory.LINEAR


def is_aligned_to(binade: int, exponent: int, alignment: Alignment) -> Any:
    """The kernel's binade is 2**exponent, or 2**lowest if that is more."""
    field = maximum(exponent, alignment.lowest) + F32.bias
    return (binade == field << F32.fraction_bits) & (exponent <= F32.max_exponent)


def is_in_reach(product: Number, exponent: int, alignment: Alignment) -> Any:
    """A product is zero, or lies below an exponent at which the kernel is exact."""
    below = (product.exponent <= exponent) & (product.exponent <= alignment.highest)
    return product.zero | (below & (exponent >= alignment.lowest))


class _Multiplied(Given):
    def value(self, position: int) -> Any:
        return self.machine.lanes(self.pairs[position], FLOAT32)


def aligned(alignment: Alignment, value: int, binade: int) -> Any:
    """The integer that the kernel makes of a product's f32."""
    machine = Machine()
    products = _Multiplied(machine, None, [value])  # type: ignore[list-item]
    return machine[alignment.truncated_sum(products, [0], machine.lanes(binade, FLOAT32))]


def is_small(count: int, alignment: Alignment) -> Any:
    """An aligned product is less than 4."""
    return (count < 4 << alignment.fraction_bits) & (count > -4 << alignment.fraction_bits)


@Lemma
def aligning_truncates(
    alignment: Alignment, product: Number, value: int, binade: int, exponent: int
) -> Implication:
    count = truncate(product, exponent, alignment.fraction_bits).count
    given = (value == as_f32(plain(product, alignment.lift))) & finite(product)
    given &= implies(product.zero, product.significand == 0)
    given &= is_aligned_to(binade, exponent, alignment) & is_in_reach(product, exponent, alignment)
    right = (aligned(alignment, value, binade) == count) & is_small(count, alignment)
    return Implication(
        given, right & implies(product.zero, count == 0) & not_(overflow(product, F32).infinite)
    )


KEPT = 26
"""Every alignment is restated as one that keeps so many bits, so that all share their lemmas."""


def _factor(exponent: int) -> int:
    return KEPT - exponent + F32.bias << F32.fraction_bits


def _in_scale(exponent: int) -> Any:
    return (exponent >= KEPT + 1 + F32.min_exponent) & (exponent <= KEPT - F32.min_exponent)


def scales_to(factor: int, exponent: int) -> Any:
    """The f32 is the power of two that moves the last kept bit to the units' place."""
    return (factor == _factor(exponent)) & _in_scale(exponent)


def _count(x: Number, exponent: int) -> int:
    """A number below 2**(exponent + 2), in units of 2**(exponent - KEPT), toward zero."""
    return truncate(x, exponent + 1, KEPT + 1).count


def _is_below(x: Number, exponent: int) -> Any:
    return finite(x) & ((x.significand == 0) | (x.exponent <= exponent + 1))


@Lemma
def scaling_truncates(value: int, factor: int, exponent: int) -> Implication:
    x = decode(value, F32)
    given = scales_to(factor, exponent) & _is_below(x, exponent)
    return Implication(given, to_integer(float_multiply(value, factor)) == _count(x, exponent))


@Lemma
def rounding_to_f32_keeps_the_count(x: Number, value: int, to: Fixed) -> Implication:
    """It only rounds where it underflows, and all of that lies below the last kept bit."""
    exponent = to.exponent
    y, in_reach = decode(value, F32), (x.exponent <= exponent) & (x.exponent < F32.max_exponent)
    given = (value == as_f32(x)) & _in_scale(exponent) & ((x.significand == 0) | in_reach)
    return Implication(given, _is_below(y, exponent) & (_count(y, exponent) == _count(x, exponent)))


@rounding_to_f32_keeps_the_count.proof
def _(proof: Proof, x: Number, value: int, to: Fixed) -> None:
    """Little is left to show outside these ends. Within them, many formats ask the same."""
    proof.split(to.exponent, [KEPT + 1 + F32.min_exponent, KEPT + 1 - F32.min_exponent])
    proof.split(x.exponent, [2 * F32.min_exponent, F32.max_exponent])


@aligning_truncates.proof
def _(
    proof: Proof, alignment: Alignment, product: Number, value: int, binade: int, exponent: int
) -> None:
    machine, lifted = Machine(), plain(product, alignment.lift)
    factor = alignment.scale(machine.lanes(binade, FLOAT32))
    factor = machine[factor * 2.0**-alignment.lift if alignment.lift else factor]
    restated = maximum(exponent, alignment.lowest) + alignment.lift + KEPT - alignment.fraction_bits
    proof.use(rounding_to_f32_keeps_the_count, lifted, value, Fixed(0, restated, 0))
    proof.use(scaling_truncates, value, factor, restated)
    proof.have(implies(is_aligned_to(binade, exponent, alignment), factor == _factor(restated)))
    proof.hide(as_f32(lifted), aligned(alignment, value, binade), factor)
    proof.hide(_count(decode(value, F32), restated), _is_below(decode(value, F32), restated))
