"""When a block's result is NaN, and when it is infinite."""

from dataclasses import replace
from typing import Any

from mmaspec.arithmetic import Arithmetic, FlooredSum, Operands
from mmaspec.arithmetic.compiled import widen
from mmaspec.arithmetic.floored_sum import overflow
from mmaspec.arithmetic.integers import any_, not_
from mmaspec.arithmetic.numbers import Number, apply_special, decode, multiply
from mmaspec.arithmetic.rounding import round_to_format
from mmaspec.formats import F16, Format
from mmaspec_proofs.encoding import Call
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.claims import Claim, Theorem
from mmaspec_proofs.theorems.definitions import as_read, exact_sum, finite, implies, result
from mmaspec_proofs.theorems.stage_facts import calls_in, rounding_is_not_nan


def _factors(rule: Arithmetic, x: Operands) -> list[list[Number]]:
    """The factors of each term: a, b and any scales; and last c alone."""
    x = as_read(rule, x)
    pairs = zip(x.a, x.b, strict=True)
    terms = [[decode(a, rule.a_format), decode(b, rule.b_format)] for a, b in pairs]
    if format := rule.scale_format:
        for i, term in enumerate(terms):
            term += [decode(row[i // rule.scale_block], format) for row in (x.scale_a, x.scale_b)]
    return [*terms, [decode(x.c, rule.c_format)]]


def _too_large(product: Number, format: Format) -> Any:
    exact = exact_sum([replace(product, negative=False)])
    return exact.count >> (exact.fraction_bits + format.max_exponent + 1) != 0


def _expected(rule: Arithmetic, x: Operands) -> tuple[Any, Any, Any]:
    """Whether some term is NaN, some term is +inf, and some term is -inf."""
    nan = above = below = False
    for term in _factors(rule, x):
        infinite = any_(factor.infinite for factor in term)
        nan |= any_(factor.nan for factor in term) | (infinite & any_(f.zero for f in term))
        negative = term[0].negative ^ (len(term) > 1 and term[1].negative)
        if type(rule) is FlooredSum and len(term) > 1:
            infinite |= _too_large(multiply(*term), rule.d_format)
        above, below = above | (infinite & not_(negative)), below | (infinite & negative)
    return nan, above, below


def _overflows(call: Call) -> Any:
    special, rounded, format, _ = call.arguments
    return not_(special.nan | special.infinite) & decode(rounded, format).infinite


@Lemma
def specials_propagate(rule: Arithmetic, x: Operands) -> Implication:
    d, (nan, above, below) = decode(result(rule, x), rule.d_format), _expected(rule, x)
    *earlier, last = (
        call for call in calls_in(rule, x, widen, apply_special) if call.stage is not widen
    )
    infinity = implies(not_(d.nan) & (above | below), d.infinite & (d.negative == below))
    otherwise = implies(d.infinite, above | below | _overflows(last))
    given = not_(any_(map(_overflows, earlier)))
    return Implication(given, (d.nan == (nan | (above & below))) & infinity & otherwise)


@Lemma
def widening_keeps_the_class(bits: int, format: Format) -> Implication:
    x, y = decode(bits, format), decode(widen(bits, format), F16)
    classes = (x.nan == y.nan) & (x.infinite == y.infinite) & (x.zero == y.zero)
    return Implication(True, classes & (x.nan | (x.negative == y.negative)))


@Lemma.tight
def overflow_is_by_magnitude(product: Number, format: Format) -> Implication:
    infinite = overflow(product, format).infinite
    return Implication(finite(product), infinite == _too_large(product, format))


@specials_propagate.proof
def _(proof: Proof, rule: Arithmetic, x: Operands) -> None:
    for call in calls_in(rule, x, widen, overflow, round_to_format):
        if call.stage is widen:
            proof.use(widening_keeps_the_class, *call.arguments)
            proof.hide(decode(call.result, F16))
        elif call.stage is overflow:
            proof.use(overflow_is_by_magnitude, *call.arguments)
            product = call.arguments[0]
            proof.hide(_too_large(*call.arguments), product.significand, product.exponent)
        else:
            proof.use(rounding_is_not_nan, *call.arguments)
            proof.hide(call.result)


SPECIAL_VALUES = Theorem(
    "special-values",
    "When a result is NaN or infinite",
    (
        Claim(
            name="propagation",
            statement="A block's result is NaN exactly when an operand or a scale is NaN, an "
            "infinity is multiplied by zero, or there are infinite terms of both signs. "
            "Otherwise an infinite "
            "term gives that infinity; and with none, the result is infinite only if the last "
            "rounding overflows. Rules 6 and 9 flush first, and in rule 7 a product of "
            "magnitude 2^128 or more is an infinite term. Condition, for rules 6 and 8, which "
            "round more than once: no rounding before the last overflows.",
            lemma=specials_propagate,
        ),
    ),
)
