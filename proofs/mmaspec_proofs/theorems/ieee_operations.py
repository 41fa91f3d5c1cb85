"""The scalar operations of rules 4, 6 and 8 are IEEE 754's."""

from collections.abc import Sequence
from typing import Any

from mmaspec.arithmetic import Arithmetic, Operands, Rounding, ScalarSum
from mmaspec.arithmetic.fixed_point import add_exactly, as_fixed
from mmaspec.arithmetic.ieee import ieee_convert, ieee_sum
from mmaspec.arithmetic.integers import all_, not_, select
from mmaspec.arithmetic.numbers import Number, decode, multiply
from mmaspec.arithmetic.pairwise_sum import flush_input, flush_result
from mmaspec.arithmetic.rounding import round_to_format
from mmaspec.backends.smtlib import Theory
from mmaspec.backends.symbolic import any_code
from mmaspec.formats import F32, Format
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems import float_theory
from mmaspec_proofs.theorems.candidates import code
from mmaspec_proofs.theorems.claims import Claim, Theorem
from mmaspec_proofs.theorems.correctly_rounded import sum_is_rounded_once
from mmaspec_proofs.theorems.definitions import finite, implies, is_ieee_rounding, last_rounding
from mmaspec_proofs.theorems.float_theory import MODES, from_bits, holds
from mmaspec_proofs.theorems.stage_facts import (
    calls_in,
    decoded_is_well_formed,
    product_is_well_formed,
    rounding_is_ieee,
    well_formed,
)

Code = tuple[int, Format]


def _scalar_format(rule: Arithmetic) -> Format:
    return F32 if isinstance(rule, ScalarSum) else rule.d_format


def _terms(operation: str, codes: Sequence[Code]) -> list[Number]:
    numbers = [decode(*code) for code in codes]
    return numbers if operation == "fp.add" else [multiply(*numbers[:2]), *numbers[2:]]


@Lemma.tight
def special_cases(
    operation: str, codes: Sequence[Code], format: Format, rounding: Rounding
) -> Implication:
    """With an infinite or NaN operand, the result is that of the theory's own operation."""
    terms = _terms(operation, codes)
    ours = (
        ieee_sum(terms, format, rounding) if terms[1:] else ieee_convert(terms[0], format, rounding)
    )
    operands = [
        float_theory.convert(from_bits(*code), format.exponent_bits, format.fraction_bits, rounding)
        for code in codes
    ]
    theirs = float_theory.apply(f"{operation} {MODES[rounding]}", *operands)
    return Implication(not_(finite(*terms)), holds("=", theirs, from_bits(ours, format)))


@special_cases.proof
def _(proof: Proof, operation: str, codes: Sequence[Code], format: Format, mode: Rounding) -> None:
    terms = _terms(operation, codes)
    exact = add_exactly(terms) if terms[1:] else as_fixed(*terms)
    proof.hide(round_to_format(exact, format, mode, format.fraction_bits))


@Lemma.tight
def product_is_rounded_once(term: Number, format: Format, rounding: Rounding) -> Implication:
    """The IEEE 754 product of finite operands: a signed zero, or the exact product, rounded."""
    bits, how = ieee_convert(term, format, rounding), (format, rounding, format.fraction_bits)
    rounded = round_to_format(as_fixed(term), *how)
    return Implication(
        finite(term) & well_formed(term),
        (bits == select(term.zero & term.negative, format.sign_bit, rounded))
        & is_ieee_rounding(rounded, as_fixed(term), *how),
    )


@product_is_rounded_once.proof
def _(proof: Proof, term: Number, format: Format, rounding: Rounding) -> None:
    proof.use(rounding_is_ieee, as_fixed(term), format, rounding, format.fraction_bits)
    proof.theory = Theory.LINEAR


def _finite_case(terms: Sequence[Number]) -> tuple[Lemma, Any]:
    return (sum_is_rounded_once, terms) if terms[1:] else (product_is_rounded_once, terms[0])


def _operation(operation: str) -> tuple[Lemma, dict[str, Any]]:
    """The lemma about one operation, and the inputs of its claim."""

    def formats(rule: Arithmetic) -> list[Format]:
        own = _scalar_format(rule)
        factors = [rule.a_format, rule.b_format]
        return {"fp.mul": factors, "fp.add": [own, own], "fp.fma": [*factors, own]}[operation]

    def parts(rule: Arithmetic, bits: Sequence[int]) -> tuple[list[Code], Format, Rounding]:
        codes = list(zip(bits, formats(rule), strict=True))
        return codes, _scalar_format(rule), last_rounding(rule)[1]

    @Lemma
    def is_ieee_operation(rule: Arithmetic, *bits: int) -> Implication:
        codes, *how = parts(rule, bits)
        terms = _terms(operation, codes)
        lemma, argument = _finite_case(terms)
        rounded_once = lemma.statement(argument, *how).then
        special = special_cases.statement(operation, codes, *how).holds
        return Implication(True, implies(finite(*terms), rounded_once) & special)

    @is_ieee_operation.proof
    def _(proof: Proof, rule: Arithmetic, *bits: int) -> None:
        codes, *how = parts(rule, bits)
        proof.theory = Theory.LOGIC
        for one in codes:
            proof.use(decoded_is_well_formed, *one)
        proof.use(product_is_well_formed, decode(*codes[0]), decode(*codes[1]))
        proof.use(*_finite_case(_terms(operation, codes)), *how)
        proof.use(special_cases, operation, codes, *how)

    return is_ieee_operation, {
        "inputs": lambda rule: tuple(any_code(f"x{i}", f) for i, f in enumerate(formats(rule))),
        "candidates": lambda rule, _: iter([tuple(code(f, 0) for f in formats(rule))]),
    }


@Lemma
def input_is_flushed(bits: int, format: Format) -> Implication:
    x = from_bits(bits, format)
    flushed = select(holds("fp.isSubnormal", x) | holds("fp.isZero", x), 0, bits)
    return Implication(True, flush_input(bits, format) == flushed)


@Lemma
def result_is_flushed(bits: int, format: Format) -> Implication:
    flushed = select(holds("fp.isSubnormal", from_bits(bits, format)), bits & format.sign_bit, bits)
    return Implication(True, flush_result(bits, format) == flushed)


_FLUSHES = {flush_input: input_is_flushed, flush_result: result_is_flushed}


@Lemma
def flushing(rule: Arithmetic, x: Operands) -> Implication:
    calls = calls_in(rule, x, *_FLUSHES)
    steps = [call.result for call in calls_in(rule, x, ieee_sum, ieee_convert)]
    flushed = [call.arguments[0] for call in calls if call.stage is flush_result]
    every_step = len(steps) == len(flushed) and all_(map(lambda p, q: p == q, steps, flushed))
    right = all_(_FLUSHES[call.stage].statement(*call.arguments).holds for call in calls)
    return Implication(True, right & every_step)


@flushing.proof
def _(proof: Proof, rule: Arithmetic, x: Operands) -> None:
    proof.theory = Theory.LOGIC
    for call in calls_in(rule, x, *_FLUSHES):
        proof.use(_FLUSHES[call.stage], *call.arguments)


def _claim(name: str, operation: str, statement: str) -> Claim:
    lemma, inputs = _operation(operation)
    return Claim(
        name=name,
        statement=f"{statement} With an infinite or NaN operand it is SMT-LIB's {operation}.",
        lemma=lemma,
        scope="one operation",
        **inputs,
    )


IEEE_OPERATIONS = Theorem(
    "ieee-operations",
    "The scalar operations are IEEE 754's",
    (
        _claim(
            "multiply",
            "fp.mul",
            "Before any flushing, a multiplication of finite operands is their exact product, "
            "rounded once by SMT-LIB's to_fp; a zero product has the product of the signs.",
        ),
        _claim(
            "add",
            "fp.add",
            "Before any flushing, an addition of finite operands is their exact sum, rounded "
            "once by SMT-LIB's to_fp; an exact zero is -0 only if both operands are.",
        ),
        _claim(
            "fused-multiply-add",
            "fp.fma",
            "A fused multiply-add of finite operands is the exact a·b + c, rounded once by "
            "SMT-LIB's to_fp; an exact zero is -0 only if the product and c both are.",
        ),
        Claim(
            name="flushing",
            statement="An operand that SMT-LIB calls subnormal or zero becomes +0. The result of "
            "every multiplication and addition, if subnormal, becomes a zero of the same sign. "
            "Nothing else is changed.",
            lemma=flushing,
        ),
    ),
)
