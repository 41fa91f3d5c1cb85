"""Lemmas about single stages, which several theorems use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from mmaspec.arithmetic import Arithmetic, FlooredSum, Operands, Rounding
from mmaspec.arithmetic.agreement import same_value
from mmaspec.arithmetic.fixed_point import Fixed, spread
from mmaspec.arithmetic.floored_sum import normalise_down
from mmaspec.arithmetic.grouped_sum import sum_group
from mmaspec.arithmetic.integers import all_, any_, low_bits, maximum, not_, select
from mmaspec.arithmetic.numbers import (
    Number,
    Special,
    apply_special,
    decode,
    largest_exponent,
    multiply,
)
from mmaspec.arithmetic.rounding import make_zero_positive, round_to_format
from mmaspec.backends.smtlib import Theory
from mmaspec.backends.symbolic import bounds
from mmaspec.formats import Format
from mmaspec_proofs.encoding import Call, calls_of
from mmaspec_proofs.lemmas import Implication, Lemma, Proof, map_symbols
from mmaspec_proofs.theorems.definitions import (
    implies,
    is_ieee_rounding,
    last_rounding,
    leading_exponent,
    result,
)


def calls_in(rule: Arithmetic, x: Operands, *stages: Any) -> list[Call]:
    """The oracle's outermost calls of these stages on an input."""
    return calls_of(lambda: result(rule, x), *stages)


def keys_of(value: Any) -> Any:
    """A structure with names in place of its symbols, which Python can compare."""
    return map_symbols(lambda symbol, _: symbol.key, value)


def identical(x: Any, y: Any) -> bool:
    """Whether two structures hold the very same symbols."""
    return bool(keys_of(x) == keys_of(y))


def well_formed(x: Number) -> Any:
    """A zero has no significand, and is neither infinite nor NaN."""
    return implies(x.zero, (x.significand == 0) & not_(x.infinite | x.nan))


@Lemma
def decoded_is_well_formed(bits: int, format: Format) -> Implication:
    return Implication(True, well_formed(decode(bits, format)))


@Lemma
def product_is_well_formed(x: Number, y: Number) -> Implication:
    return Implication(well_formed(x) & well_formed(y), well_formed(multiply(x, y)))


@Lemma.tight
def group_is_well_formed(products: Sequence[Number]) -> Implication:
    return Implication(all_(map(well_formed, products)), well_formed(sum_group(products)))


@group_is_well_formed.proof
def _(proof: Proof, products: Sequence[Number]) -> None:
    proof.theory = Theory.LINEAR
    for product in products:
        proof.use(zero_spreads_to_zero, product)


@Lemma.tight
def zero_spreads_to_zero(term: Number) -> Implication:
    return Implication(term.significand == 0, spread(term).count == 0)


def use_well_formed(proof: Proof, calls: Sequence[Call]) -> None:
    """Add the facts that what these calls of decode, multiply and sum_group give is well formed."""
    lemmas: dict[Any, Lemma] = {
        decode: decoded_is_well_formed,
        multiply: product_is_well_formed,
        sum_group: group_is_well_formed,
    }
    for call in calls:
        proof.use(lemmas[call.stage], *call.arguments)


@Lemma
def zero_factor(x: int, y: int) -> Implication:
    return Implication((x == 0) | (y == 0), x * y == 0)


def same_special(x: Special, y: Special) -> Any:
    """They are equal, field by field."""
    return (x.nan == y.nan) & (x.infinite == y.infinite) & (x.negative == y.negative)


def bounded_by(term: Number, exponent: int) -> Any:
    """The term is zero, or its exponent is at most this one."""
    return term.zero | (term.exponent <= exponent)


@Lemma
def exponent_is_largest(terms: Sequence[Number], floor: int) -> Implication:
    exponent = largest_exponent(terms, floor)
    attained = any_(not_(term.zero) & (term.exponent == exponent) for term in terms)
    above = all_(bounded_by(term, exponent) for term in terms) & (exponent >= floor)
    return Implication(True, above & (attained | (exponent == floor)))


@exponent_is_largest.proof
def _(proof: Proof, terms: Sequence[Number], floor: int) -> None:
    proof.theory = Theory.LINEAR
    if len(terms) > 1:
        proof.use(exponent_is_largest, terms[:-1], floor)
        proof.hide(largest_exponent(terms[:-1], floor))


def binade_starts(value: Fixed, format: Format, step: int) -> list[int]:
    """Points that cut a wide count, at a fixed exponent, into pieces of `step` binades."""
    if not isinstance(value.exponent, int) or bounds(value.count)[1].bit_length() < 100:
        return []
    first = format.min_exponent - value.exponent + value.fraction_bits
    sizes = [1 << place for place in range(first % step, bounds(value.count)[1].bit_length(), step)]
    return [0, *sizes, *(1 - size for size in sizes)]


def normal_starts(value: Fixed, format: Format, step: int) -> list[int]:
    """The same, with no cuts among the values that are subnormal, or among those that overflow."""
    top, starts = format.max_exponent + step, binade_starts(value, format, step)
    sizes = {start: replace(value, count=start if start > 0 else 1 - start) for start in starts}
    return [x for x in starts if not x or format.min_exponent <= leading_exponent(sizes[x]) <= top]


def every_binade(value: Fixed) -> list[int]:
    """Points that cut a narrow count into pieces that each have one sign and one bit length."""
    sizes = [1 << place for place in range(bounds(abs(value.count))[1].bit_length())]
    return [0, *sizes, *(1 - size for size in sizes)]


def unsigned_rounding(value: Fixed, *how: Any) -> int:
    """The rounded magnitude. It is a part of the rounding itself, unless that goes up or down."""
    return round_to_format(replace(value, count=abs(value.count)), *how)


@Lemma
def rounding_is_ieee(value: Fixed, format: Format, rounding: Rounding, kept: int) -> Implication:
    bits = round_to_format(value, format, rounding, kept)
    return Implication(True, is_ieee_rounding(bits, value, format, rounding, kept))


def _normalised_to(magnitude: int, size: int) -> int:
    return magnitude << maximum(size - magnitude.bit_length(), 0)


@Lemma.tight
def leading_bits_decide(value: Fixed, size: int, *how: Any) -> Implication:
    """A magnitude of up to `size` bits rounds as do its leading bits, with a sticky bit after."""
    normal, bits = _normalised_to(value.count, size), how[-1] + 1
    fraction = (normal >> (size - 1 - bits)) & ((1 << bits) - 1)
    sticky = select(low_bits(normal, size - 1 - bits) != 0, 1, 0)
    narrow = Fixed((2 << bits) | (fraction << 1) | sticky, leading_exponent(value), bits + 1)
    expected = select(value.count == 0, 0, round_to_format(narrow, *how))
    return Implication(True, round_to_format(value, *how) == expected)


@leading_bits_decide.proof
def _(proof: Proof, value: Fixed, size: int, format: Format, *how: Any) -> None:
    proof.split(value.count, binade_starts(value, format, 128))


@rounding_is_ieee.proof
def _(proof: Proof, value: Fixed, format: Format, rounding: Rounding, kept: int) -> None:
    """A wide value is cut in two at its leading bits, so that the theory meets no wide shift."""
    starts, magnitude = binade_starts(value, format, 64), abs(value.count)
    if not starts or rounding in (Rounding.UP, Rounding.DOWN):
        proof.split(value.count, starts)
        return
    size = bounds(magnitude)[1].bit_length()
    proof.use(leading_bits_decide, replace(value, count=magnitude), size, format, rounding, kept)
    proof.theory = Theory.LINEAR
    proof.have(((magnitude == 0) == (value.count == 0)) & implies(value.count < 0, magnitude != 0))
    proof.hide(unsigned_rounding(value, format, rounding, kept), _normalised_to(magnitude, size))
    proof.hide(magnitude.bit_length(), magnitude == 0, value.count == 0, value.count < 0)
    proof.theory = Theory.BITS


@Lemma
def rounding_is_not_nan(value: Fixed, format: Format, *how: Any) -> Implication:
    return Implication(True, not_(decode(round_to_format(value, format, *how), format).nan))


@rounding_is_not_nan.proof
def _(proof: Proof, value: Fixed, format: Format, rounding: Rounding, kept: int) -> None:
    proof.hide(unsigned_rounding(value, format, rounding, kept))


@Lemma
def rounding_is_a_function(x: Fixed, y: Fixed, *how: Any) -> Implication:
    equal = (x.count == y.count) & (x.exponent == y.exponent)
    return Implication(equal, round_to_format(x, *how) == round_to_format(y, *how))


@dataclass(frozen=True)
class Ending:
    """How rules 1, 2, 3 and 7 turn a sum into a result, with the formats of a and b forgotten.

    It repeats the rules' last lines so that one lemma can serve many formats. It isn't trusted:
    were it to differ from the oracle, its lemmas would say nothing about the oracle's result.
    """

    format: Format
    rounding: Rounding
    kept_bits: int
    nan: int
    normalised_bits: int | None = None

    @classmethod
    def of(cls, rule: Arithmetic) -> Self:
        format = rule.d_format
        if isinstance(rule, FlooredSum):
            nan = format.sign_bit | format.quiet_nan
            return cls(*last_rounding(rule), nan, rule.normalised_bits)
        return cls(*last_rounding(rule), format.all_ones)

    def round(self, total: Fixed) -> int:
        if self.normalised_bits is not None:
            total = normalise_down(total, self.format, self.normalised_bits)
        return round_to_format(total, self.format, self.rounding, self.kept_bits)

    def result(self, total: Fixed, special: Special) -> int:
        finite = make_zero_positive(self.round(total), self.format)
        return apply_special(special, finite, self.format, self.nan)


@Lemma
def result_is_the_rounding(
    special: Special, rounded: int, other: int, format: Format, nan: int
) -> Implication:
    bits = apply_special(special, make_zero_positive(rounded, format), format, nan)
    given = not_(special.nan | special.infinite) & (rounded == other)
    return Implication(given, same_value(bits, other, format))
