"""Rule 12: its definitions, and what is stated of it."""

from collections.abc import Callable, Sequence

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
from mmaspec.arithmetic.integers import select, total
from mmaspec.arithmetic.numbers import Number, decode, multiply
from mmaspec.arithmetic.stages import stage
from mmaspec.backends.smtlib import Theory
from mmaspec.formats import Format
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.rules.stating import Statements, defined, states
from mmaspec_proofs.theorems.definition import rule_pages
from mmaspec_proofs.theorems.definition.matching import linear, match
from mmaspec_proofs.theorems.definition.notation import integer


@stage
def value_of(bits: int, format: Format) -> int:
    """An integer's value."""
    return integer(bits, format)


@stage
def times(a: int, b: int, a_format: Format, b_format: Format) -> int:
    """The exact product."""
    return integer(a, a_format) * integer(b, b_format)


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
    return Implication(True, spread(decode(bits, format)).count == integer(bits, format))


def _by_their_signs(proof: Proof, a: int, b: int, a_format: Format, b_format: Format) -> None:
    proof.use(decoded_is_its_value, a, a_format)
    proof.use(decoded_is_its_value, b, b_format)
    proof.hide(decode(a, a_format), decode(b, b_format), integer(a, a_format), integer(b, b_format))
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


@states(WrappingSum)
@states(SaturatingSum)
@states(XorCount)
def integer_sum(rule: Arithmetic) -> Statements:
    return defined(rule) | {}
