"""Rule 12: its definitions, and what is stated of it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec.arithmetic.fixed_point import Fixed, add, spread
from mmaspec.arithmetic.integer_sum import (
    SaturatingSum,
    WrappingSum,
    XorCount,
    differ,
    saturate,
    wrap,
)
from mmaspec.arithmetic.integers import maximum, minimum, select, total
from mmaspec.arithmetic.numbers import Number, decode, multiply
from mmaspec.arithmetic.stages import stage
from mmaspec.backends.smtlib import Theory
from mmaspec.formats import Format
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.rules.stating import Refuted, Statements, defined, states, where
from mmaspec_proofs.theorems.candidates import lay_out
from mmaspec_proofs.theorems.claims import Arguments
from mmaspec_proofs.theorems.definition import rule_pages
from mmaspec_proofs.theorems.definition.matching import linear, match
from mmaspec_proofs.theorems.definitions import rank, result
from mmaspec_proofs.theorems.stage_facts import calls_in, decoded_is_well_formed, zero_factor
from mmaspec_proofs.theorems.zero_padding import all_cleared


@stage
def value_of(bits: int, format: Format) -> int:
    """An integer's value: in two's complement, if it is signed."""
    return rank(bits, format)


@stage
def times(a: int, b: int, a_format: Format, b_format: Format) -> int:
    """The exact product."""
    return rank(a, a_format) * rank(b, b_format)


@stage
def unlike(a: int, b: int, a_format: Format, b_format: Format) -> int:
    """1 where two bits differ."""
    return select(a == b, 0, 1)


@stage
def added(addends: Sequence[int]) -> int:
    """The exact sum."""
    return total(addends)


@stage
def wrapped(s: int, format: Format) -> int:
    """The code of s modulo 2**width."""
    return s - (s >> format.width << format.width)


@stage
def clamped(s: int, format: Format) -> int:
    """The code of the nearest integer to s that the format has."""
    half = 1 << (format.width - 1)
    least, most = (-half, half - 1) if format.signed else (0, 2 * half - 1)
    return wrapped(select(s < least, least, select(s > most, most, s)), format)


def _term(operation: Callable[[Number, Number], Number]) -> Callable[..., int]:
    return lambda a, b, p, q: spread(operation(decode(a, p), decode(b, q))).count


@Lemma
def decoded_is_its_value(bits: int, format: Format) -> Implication:
    return Implication(True, spread(decode(bits, format)).count == rank(bits, format))


def _by_their_signs(proof: Proof, a: int, b: int, a_format: Format, b_format: Format) -> None:
    proof.use(decoded_is_its_value, a, a_format)
    proof.use(decoded_is_its_value, b, b_format)
    proof.hide(decode(a, a_format), decode(b, b_format), rank(a, a_format), rank(b, b_format))
    proof.theory = Theory.POLYNOMIAL


match(value_of, lambda bits, format: spread(decode(bits, format)).count)
match(times, _term(multiply), _by_their_signs)
match(unlike, _term(differ))
match(added, lambda counts: add([Fixed(count, 0, 0) for count in counts]).count, linear, True)
match(wrapped, lambda count, format: wrap(Fixed(count, 0, 0), format))
match(clamped, lambda count, format: saturate(Fixed(count, 0, 0), format))


def _sum(rule: Arithmetic, x: Operands, term: Callable[..., int]) -> int:
    terms = [term(a, b, rule.a_format, rule.b_format) for a, b in zip(x.a, x.b, strict=True)]
    return added([*terms, value_of(x.c, rule.c_format)])


@rule_pages.block.register
def _wrapping_sum(rule: WrappingSum, x: Operands) -> int:
    return wrapped(_sum(rule, x, times), rule.d_format)


@rule_pages.block.register
def _xor_count(rule: XorCount, x: Operands) -> int:
    return wrapped(_sum(rule, x, unlike), rule.d_format)


@rule_pages.block.register
def _saturating_sum(rule: SaturatingSum, x: Operands) -> int:
    return clamped(_sum(rule, x, times), rule.d_format)


@Lemma
def _ends_in_range(end: Callable[..., int], s: Fixed, format: Format) -> Implication:
    bits, half = end(s, format), format.sign_bit
    lower = wrapped(s.count + half, format) - half
    kept = lower if end is wrap else minimum(maximum(s.count, -half), format.largest)
    return Implication(True, rank(bits, format) == kept)


@Lemma
def _ranks_tell_codes_apart(x: int, y: int, format: Format) -> Implication:
    return Implication(rank(x, format) == rank(y, format), x == y)


@Lemma
def _product_is_defined(a: int, b: int, *formats: Format) -> Implication:
    return Implication(True, _term(multiply)(a, b, *formats) == times(a, b, *formats))


_product_is_defined.proof(_by_their_signs)


def _by_values(proof: Proof, rule: Arithmetic, *runs: Operands) -> None:
    """All that is left of each run is linear in its terms."""
    proof.theory = Theory.LINEAR
    for x in runs:
        proof.use(decoded_is_its_value, x.c, rule.c_format)
        for call in calls_in(rule, x, wrap, saturate):
            proof.use(_ends_in_range, call.stage, *call.arguments)
            proof.use(decoded_is_its_value, call.result, rule.d_format)
            proof.hide(call.result)
        proof.hide([call.result for call in calls_in(rule, x, spread)])


def _is_exact(proof: Proof, rule: Arithmetic, x: Operands) -> None:
    for a, b in zip(x.a, x.b, strict=True):
        proof.use(_product_is_defined, a, b, rule.a_format, rule.b_format)
        proof.hide(times(a, b, rule.a_format, rule.b_format))
    _by_values(proof, rule, x)


def _blocks_commute(proof: Proof, rule: Arithmetic, x: Operands) -> None:
    size = rule.block_size
    y = Operands([*x.a[size:], *x.a[:size]], [*x.b[size:], *x.b[:size]], x.c)
    proof.use(_ranks_tell_codes_apart, result(rule, x), result(rule, y), rule.d_format)
    _by_values(proof, rule, x, y)


def _grows_with_c(proof: Proof, rule: Arithmetic, x: Operands, larger: int) -> None:
    _by_values(proof, rule, x, replace(x, c=larger))


def _grows_with_a_product(proof: Proof, rule: Arithmetic, x: Operands, a: int, b: int) -> None:
    _by_values(proof, rule, x, replace(x, a=[a, *x.a[1:]], b=[b, *x.b[1:]]))


@Lemma
def _zero_adds_nothing(a: int, b: int, *formats: Format) -> Implication:
    zero = decode(a, formats[0]).zero | decode(b, formats[1]).zero
    cleared = _term(multiply)(select(zero, 0, a), select(zero, 0, b), *formats)
    return Implication(True, cleared == _term(multiply)(a, b, *formats))


@_zero_adds_nothing.proof
def _(proof: Proof, a: int, b: int, *formats: Format) -> None:
    proof.theory, zero = Theory.LINEAR, decode(a, formats[0]).zero | decode(b, formats[1]).zero
    for codes in ((a, b), (select(zero, 0, a), select(zero, 0, b))):
        for one in zip(codes, formats, strict=True):
            proof.use(decoded_is_well_formed, *one)
        proof.use(zero_factor, *(x.significand for x in map(decode, codes, formats)))


def _zeros_add_nothing(proof: Proof, rule: Arithmetic, x: Operands) -> None:
    for a, b in zip(x.a, x.b, strict=True):
        proof.use(_zero_adds_nothing, a, b, rule.a_format, rule.b_format)
    for y in (x, all_cleared(rule, x)):
        proof.hide([call.result for call in calls_in(rule, y, spread)])


def _at_the_top(rule: Arithmetic) -> Operands:
    """c is the largest integer, and the first term is 1."""
    return lay_out(rule, rule.block_size, {0: (1, int(rule.multiplies))}, rule.c_format.largest)


def _c_overflows(rule: Arithmetic) -> Iterator[Arguments]:
    x = _at_the_top(rule)
    yield replace(x, c=x.c - 1), x.c


def _a_product_overflows(rule: Arithmetic) -> Iterator[Arguments]:
    yield lay_out(rule, rule.block_size, {}, rule.c_format.largest), 1, 1


def _up_and_down(rule: Arithmetic) -> Iterator[Arguments]:
    """At the top, +1 and then -1 are not -1 and then +1."""
    a, b = rule.a_format, rule.b_format
    minus_one = ((1 << a.width) - 1, 1) if a.signed else (1, (1 << b.width) - 1)
    products = {0: (1, 1), rule.block_size: minus_one}
    yield (lay_out(rule, 2 * rule.block_size, products, rule.c_format.largest),)


def _stated(rule: Arithmetic) -> Statements:
    return defined(rule) | {
        "block-order/any-order": where(rule.block_size > 1),
        "chain-order/two-blocks": where(rule.c_format == rule.d_format, _blocks_commute),
        "lossless/integers": where(rule.multiplies, _is_exact),
        "monotonic/in-c": Refuted(_c_overflows),
        "monotonic/in-a-product": where(rule.multiplies, Refuted(_a_product_overflows)),
        "zero-padding/any-zero": where(rule.multiplies, _zeros_add_nothing),
        "zero-padding/shorter-block": where(rule.block_size % 2 == 0),
        "zero-padding/empty-block": where(rule.c_format == rule.d_format),
    }


states(WrappingSum)(_stated)
states(XorCount)(_stated)


@states(SaturatingSum)
def saturating_sum(rule: SaturatingSum) -> Statements:
    """Where no product is negative, a sum can only be clamped at the top, in either order."""
    signed = rule.a_format.signed or rule.b_format.signed
    order = Refuted(_up_and_down) if signed else _blocks_commute
    return _stated(rule) | {
        "chain-order/two-blocks": where(rule.c_format == rule.d_format, order),
        "monotonic/in-c": _grows_with_c,
        "monotonic/in-a-product": _grows_with_a_product,
    }
