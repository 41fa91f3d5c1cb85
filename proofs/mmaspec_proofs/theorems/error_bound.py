"""How far a block's result can be from the exact sum."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import singledispatch
from typing import Any, NamedTuple

from mmaspec.arithmetic import AlignedSum, Operands
from mmaspec.arithmetic.fixed_point import Fixed, as_fixed
from mmaspec.arithmetic.integers import select
from mmaspec.arithmetic.numbers import Special, decode, find_special
from mmaspec.arithmetic.parameters import Role, values_of
from mmaspec.backends.smtlib import Theory
from mmaspec.formats import Format
from mmaspec.values.exact import exact_dot, fixed_value, number_value
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.candidates import ALL_ONES, code, lay_out, pair, product_exponents
from mmaspec_proofs.theorems.claims import Claim, Theorem
from mmaspec_proofs.theorems.definitions import as_read, finite, result, terms_of
from mmaspec_proofs.theorems.enclosures import Enclosure, align, enclose_sum, point
from mmaspec_proofs.theorems.stage_facts import Ending, every_binade
from mmaspec_proofs.theorems.tracking import Tracked, track_sum

Rule = Any
"""An arithmetic that has an `error_bound`, and an enclosure."""


class Bound(NamedTuple):
    """So many times 2**(E - bits), and ulps of the result; and further ulps if that is zero."""

    units: int
    bits: int
    ulps: Fraction
    flushed: int = 0
    saturated: int | None = None
    """The magnitude, as bits, that an overflow is given. Nothing is said of such a result."""
    provisos: tuple[str, ...] = ()
    """For the reader: what flushing and saturating do to the bound."""


@singledispatch
def bound_of(rule: Rule) -> Bound:
    """What a rule may lose."""
    units, ulps = rule.error_bound()
    return Bound(units, rule.fraction_bits, fixed_value(ulps))


def _headroom(rule: Rule) -> int:
    """More binades than the result's exponent can be above E. Too few would fail the proof."""
    lowest: int = min(values_of(rule, Role.EXPONENT), default=rule.c_format.min_exponent)
    return 32 * (1 + max(rule.d_format.min_exponent - lowest, 0) // 32)


def _lowest(rule: Rule) -> int:
    """An exponent that E is never below, and that many rules share."""
    if not values_of(rule, Role.EXPONENT):
        return int(rule.c_format.min_exponent)
    return int(rule.d_format.min_exponent - _headroom(rule) + 1)


def _is_within(
    bits: int,
    format: Format,
    exact: Enclosure,
    units: int,
    ulps: Fraction,
    flushed: int,
    headroom: int,
) -> Any:
    """The code is within `units` of the enclosure's units, plus its ulps, of all of it."""
    d = decode(bits, format)
    count = ulps.numerator + select(d.zero, flushed * ulps.denominator, 0)
    allowed = Fixed(count, d.exponent, d.fraction_bits + ulps.denominator.bit_length() - 1)
    same_units = (exact.exponent + headroom, exact.fraction_bits + headroom)
    ours = align(point(as_fixed(d)), *same_units)
    bound = units + align(point(allowed), *same_units).low  # If not valid, it is only too small.
    return (
        exact.valid
        & ours.valid
        & (ours.high - exact.low <= bound)
        & (exact.high - ours.low <= bound)
    )


def _allowance(rule: Rule, exact: Enclosure) -> tuple[int, Fraction, int, int]:
    units, bits, ulps, flushed, *_ = bound_of(rule)
    return units << (exact.fraction_bits - bits), ulps, flushed, _headroom(rule)


def is_covered(rule: Rule, bits: int) -> Any:
    """The result is finite, and is not one that saturation could have given."""
    covered, saturated = finite(decode(bits, rule.d_format)), bound_of(rule).saturated
    return covered & (bits & rule.d_format.all_ones != saturated) if saturated else covered


@Lemma
def error_is_bounded(rule: Rule, x: Operands) -> Implication:
    bits, exact, format = result(rule, x), enclose_sum(rule, x), rule.d_format
    within = _is_within(bits, format, exact, *_allowance(rule, exact))
    return Implication(is_covered(rule, bits), within)


@Lemma
def rounding_is_close(
    total: Fixed, special: Special, ending: Ending, lowest: int, *allowed: Any
) -> Implication:
    bits = ending.result(total, special)
    given = finite(decode(bits, ending.format)) & (total.exponent >= lowest)
    return Implication(given, _is_within(bits, ending.format, point(total), 0, *allowed))


@rounding_is_close.proof
def _(proof: Proof, total: Fixed, special: Special, ending: Ending, lowest: int, *_: Any) -> None:
    proof.split(total.exponent, [lowest])
    if ending.normalised_bits is not None:
        proof.split(total.count, every_binade(total))


@Lemma
def errors_add_up(
    total: Tracked, special: Special, ending: Ending, lowest: int, *allowed: Any
) -> Implication:
    bits = ending.result(total.value, special)
    given = finite(decode(bits, ending.format)) & (total.value.exponent >= lowest)
    return Implication(given & total.holds, _is_within(bits, ending.format, total.exact, *allowed))


@errors_add_up.proof
def _(
    proof: Proof, total: Tracked, special: Special, ending: Ending, lowest: int, _: int, *rest: Any
) -> None:
    proof.use(rounding_is_close, total.value, special, ending, lowest, *rest)
    proof.hide(decode(ending.result(total.value, special), ending.format))
    proof.theory = Theory.LINEAR


@error_is_bounded.proof
def _(proof: Proof, rule: Rule, x: Operands) -> None:
    total, special = track_sum(rule, proof, x), find_special(terms_of(rule, x))
    allowed = _allowance(rule, total.exact)
    proof.use(errors_add_up, total, special, Ending.of(rule), _lowest(rule), *allowed)


@Lemma
def _same_bits_are_as_close(x: int, y: int, format: Format, *bound: Any) -> Implication:
    close = finite(decode(x, format)), _is_within(x, format, *bound)
    other = finite(decode(y, format)), _is_within(y, format, *bound)
    return Implication(x == y, (close[0] == other[0]) & (close[1] == other[1]))


def bound_by_an_ending(proof: Proof, rule: Rule, x: Operands, ending: Ending) -> None:
    """Hints, where the facts show that a finite result is what `ending` makes of the sum."""
    total, none = track_sum(rule, proof, x), find_special([])
    allowed, both = (
        _allowance(rule, total.exact),
        (result(rule, x), ending.result(total.value, none)),
    )
    proof.use(errors_add_up, total, none, ending, _lowest(rule), *allowed)
    proof.use(_same_bits_are_as_close, *both, rule.d_format, total.exact, *allowed)


def _share_of_bound(rule: Rule, x: Operands) -> Fraction:
    d = decode(result(rule, x), rule.d_format)
    value, exact, two = number_value(d), exact_dot(rule, as_read(rule, x)), Fraction(2)
    covered = is_covered(rule, result(rule, x))
    if isinstance(value, float) or isinstance(exact, float) or not covered:
        return Fraction(0)
    units, bits, ulps, flushed, *_ = bound_of(rule)
    aligning = units * two ** (enclose_sum(rule, x).exponent - bits)
    rounding = (ulps + flushed * d.zero) * two ** (d.exponent - d.fraction_bits)
    return abs(value - exact) / (aligning + rounding)


def _lossy_inputs(rule: Rule) -> Iterator[Operands]:
    """A power of two, products just short of the last kept bit, and one just short of an ulp."""
    length, lowest = rule.block_size, product_exponents(rule)[0]
    group = getattr(rule, "group_size", 1)
    top = min(max(lowest + rule.fraction_bits + 2, 0), rule.c_format.max_exponent)
    dropped = pair(rule, top - rule.fraction_bits - 1, ALL_ONES)
    last_place = top - rule.d_format.fraction_bits - 1 + int(bound_of(rule).ulps).bit_length()
    for small in (dict.fromkeys(range(0, length, group), dropped), {}):
        for first in (dropped, pair(rule, last_place - 1, ALL_ONES), pair(rule, last_place)):
            yield lay_out(rule, length, small | {0: first}, code(rule.c_format, top))
    if not isinstance(rule, AlignedSum):  # Its products may be aligned to one another, not to c.
        cancelling = {0: pair(rule, top), 1: pair(rule, top, -1.0)}
        yield lay_out(rule, length, dict.fromkeys(range(length), dropped) | cancelling, 0)
        for bits in values_of(rule, Role.KEPT_BITS):
            high = product_exponents(rule)[1]
            small = dict.fromkeys(range(length), pair(rule, high - bits - 1, ALL_ONES))
            large = {
                at: pair(rule, high, (-1.0) ** (at // group)) for at in range(0, length, group)
            }
            yield lay_out(rule, length, small | large, 0)
    if format := rule.scale_format:  # Narrow operands reach the last place only by their scales.
        x = lay_out(rule, length, {0: pair(rule, 0, ALL_ONES)}, code(rule.c_format, top))
        halves = (last_place - 1) // 2, last_place // 2
        scale_a, scale_b = ([code(format, half), *x.scale_a[1:]] for half in halves)
        yield replace(x, scale_a=scale_a, scale_b=scale_b)


def _closest(rule: Rule) -> tuple[Operands, str]:
    share, x = max(((_share_of_bound(rule, x), x) for x in _lossy_inputs(rule)), key=lambda p: p[0])
    units, bits, ulps, flushed, _, provisos = bound_of(rule)
    provisos = provisos or ("flushing aside",) * bool(flushed)
    bound = ", ".join([f"{units} · 2^(E − {bits}) + {ulps} ulp", *provisos])
    return (
        x,
        f"the error is at most {bound}; the witness's error is {int(100 * share)}% of the bound",
    )


ERROR_BOUND = Theorem(
    "error-bound",
    "The error of a block is bounded",
    (
        Claim(
            name="one-block",
            statement="A finite result differs from the exact sum by at most n · 2^(E − F) plus "
            "the last rounding, where E is the exponent that the block aligns to and F is "
            "fraction_bits. In rules 1, 2 and 14, n is the block size + 1; in rule 3, the number "
            "of groups + 1; in rule 7, the block size + 2, and 2 more with two lanes; in rule 11, "
            "the number of groups + 2, and 2^11 more for each product unless the formats are too "
            "narrow to lose a bit in a group. In rules 9 and 10, E is the larger of c's exponent "
            "and P + 2, F is 26, and n is the block size + 1, and in rule 10 one more for each "
            "group. The last rounding is one unit in the result's last kept place toward zero, as "
            "when bf16 is cut from f32, and half of one to nearest; rules 7 and 11 add 2^-8 of "
            "one for rounding the total down. Rule 9's exact sum is that of the flushed operands, "
            "and a zero f32 or bf16 result may be off by 2^-126 more. "
            "In rule 14 the exact sum is that of the operands and c as flushed; with flush_result "
            "a zero result may be off by D's least normal number more; and with saturate nothing "
            "is said of a result of the largest finite magnitude. Rounding up, down or to odd "
            "loses as much as toward zero.",
            lemma=error_is_bounded,
            closest=_closest,
        ),
    ),
)
