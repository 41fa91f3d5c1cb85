"""How far a block's result can be from the exact sum."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

from mmaspec.arithmetic import AlignedSum, FlooredSum, Operands
from mmaspec.arithmetic.fixed_point import Fixed, as_fixed
from mmaspec.arithmetic.numbers import Special, decode, find_special
from mmaspec.backends.smtlib import Theory
from mmaspec.formats import Format
from mmaspec.values.exact import exact_dot, fixed_value, number_value
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.candidates import ALL_ONES, code, lay_out, pair, product_exponents
from mmaspec_proofs.theorems.claims import Claim, Theorem
from mmaspec_proofs.theorems.definitions import finite, result, terms_of
from mmaspec_proofs.theorems.enclosures import Enclosure, align, enclose_sum, point
from mmaspec_proofs.theorems.stage_facts import Ending, every_binade
from mmaspec_proofs.theorems.tracking import Tracked, track_sum

Rule = AlignedSum | FlooredSum


def _headroom(rule: Rule) -> int:
    """More binades than the result's exponent can be above E. Too few would fail the proof."""
    lowest = rule.exponent_floor if isinstance(rule, AlignedSum) else rule.c_format.min_exponent
    return 32 * (1 + max(rule.d_format.min_exponent - lowest, 0) // 32)


def _lowest(rule: Rule) -> int:
    """An exponent that E is never below, and that many rules share."""
    if isinstance(rule, FlooredSum):
        return rule.c_format.min_exponent
    return rule.d_format.min_exponent - _headroom(rule) + 1


def _is_within(
    bits: int, format: Format, exact: Enclosure, units: int, ulps: Fraction, headroom: int
) -> Any:
    """The code is within `units` of the enclosure's units, plus `ulps` ulps, of all of it."""
    d = decode(bits, format)
    allowed = Fixed(ulps.numerator, d.exponent, d.fraction_bits + ulps.denominator.bit_length() - 1)
    same_units = (exact.exponent + headroom, exact.fraction_bits + headroom)
    ours = align(point(as_fixed(d)), *same_units)
    bound = units + align(point(allowed), *same_units).low  # If not valid, it is only too small.
    return (
        exact.valid
        & ours.valid
        & (ours.high - exact.low <= bound)
        & (exact.high - ours.low <= bound)
    )


def _ulps(rule: Rule) -> Fraction:
    return fixed_value(rule.error_bound()[1])


def _units(rule: Rule, exact: Enclosure) -> int:
    return rule.error_bound()[0] << (exact.fraction_bits - rule.fraction_bits)


@Lemma
def error_is_bounded(rule: Rule, x: Operands) -> Implication:
    bits, exact, format = result(rule, x), enclose_sum(rule, x), rule.d_format
    within = _is_within(bits, format, exact, _units(rule, exact), _ulps(rule), _headroom(rule))
    return Implication(finite(decode(bits, format)), within)


@Lemma
def rounding_is_close(
    total: Fixed, special: Special, ending: Ending, lowest: int, ulps: Fraction, headroom: int
) -> Implication:
    bits = ending.result(total, special)
    given = finite(decode(bits, ending.format)) & (total.exponent >= lowest)
    return Implication(given, _is_within(bits, ending.format, point(total), 0, ulps, headroom))


@rounding_is_close.proof
def _(proof: Proof, total: Fixed, special: Special, ending: Ending, lowest: int, *_: Any) -> None:
    proof.split(total.exponent, [lowest])
    if ending.normalised_bits is not None:
        proof.split(total.count, every_binade(total))


@Lemma
def errors_add_up(
    total: Tracked,
    special: Special,
    ending: Ending,
    units: int,
    lowest: int,
    ulps: Fraction,
    headroom: int,
) -> Implication:
    bits = ending.result(total.value, special)
    given = finite(decode(bits, ending.format)) & (total.value.exponent >= lowest)
    within = _is_within(bits, ending.format, total.exact, units, ulps, headroom)
    return Implication(given & total.holds, within)


@errors_add_up.proof
def _(
    proof: Proof, total: Tracked, special: Special, ending: Ending, units: int, *rest: Any
) -> None:
    proof.use(rounding_is_close, total.value, special, ending, *rest)
    proof.hide(decode(ending.result(total.value, special), ending.format))
    proof.theory = Theory.LINEAR


@error_is_bounded.proof
def _(proof: Proof, rule: Rule, x: Operands) -> None:
    total, special = track_sum(proof, rule, x), find_special(terms_of(rule, x))
    bound = (_units(rule, total.exact), _lowest(rule), _ulps(rule), _headroom(rule))
    proof.use(errors_add_up, total, special, Ending.of(rule), *bound)


def _share_of_bound(rule: Rule, x: Operands) -> Fraction:
    d = decode(result(rule, x), rule.d_format)
    value, exact, two = number_value(d), exact_dot(rule, x), Fraction(2)
    if isinstance(value, float) or isinstance(exact, float):
        return Fraction(0)
    bound = rule.error_bound()[0] * two ** (enclose_sum(rule, x).exponent - rule.fraction_bits)
    return abs(value - exact) / (bound + _ulps(rule) * two ** (d.exponent - d.fraction_bits))


def _lossy_inputs(rule: Rule) -> Iterator[Operands]:
    """A power of two, products just short of the last kept bit, and one just short of an ulp."""
    length, lowest = rule.block_size, product_exponents(rule)[0]
    group = getattr(rule, "group_size", 1)
    top = min(max(lowest + rule.fraction_bits + 2, 0), rule.c_format.max_exponent)
    dropped = pair(rule, top - rule.fraction_bits - 1, ALL_ONES)
    last_place = top - rule.d_format.fraction_bits - 1 + int(_ulps(rule)).bit_length()
    for small in (dict.fromkeys(range(0, length, group), dropped), {}):
        for first in (dropped, pair(rule, last_place - 1, ALL_ONES), pair(rule, last_place)):
            yield lay_out(rule, length, small | {0: first}, code(rule.c_format, top))
    if isinstance(rule, FlooredSum):  # Its products are aligned to one another, not to c.
        cancelling = {0: pair(rule, top), 1: pair(rule, top, -1.0)}
        yield lay_out(rule, length, dict.fromkeys(range(length), dropped) | cancelling, 0)
    if format := rule.scale_format:  # Narrow operands reach the last place only by their scales.
        x = lay_out(rule, length, {0: pair(rule, 0, ALL_ONES)}, code(rule.c_format, top))
        halves = (last_place - 1) // 2, last_place // 2
        scale_a, scale_b = ([code(format, half), *x.scale_a[1:]] for half in halves)
        yield replace(x, scale_a=scale_a, scale_b=scale_b)


def _closest(rule: Rule) -> tuple[Operands, str]:
    share, x = max(((_share_of_bound(rule, x), x) for x in _lossy_inputs(rule)), key=lambda p: p[0])
    bound = f"{rule.error_bound()[0]} · 2^(E − {rule.fraction_bits}) + {_ulps(rule)} ulp"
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
            "fraction_bits. In rules 1 and 2, n is the block size + 1; in rule 3, the number of "
            "groups + 1; in rule 7, the block size + 2, and 2 more with two lanes. The last "
            "rounding is one unit in the result's last kept place toward zero, and half of one to "
            "nearest; rule 7 adds 2^-8 of one for rounding the total down.",
            lemma=error_is_bounded,
            closest=_closest,
        ),
    ),
)
