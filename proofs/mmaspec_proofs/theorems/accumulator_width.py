"""How many bits the adder of an aligned sum needs."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from math import floor
from random import Random

from mmaspec.arithmetic import AlignedSum, FlooredSum, GroupedSum, Operands
from mmaspec.arithmetic.fixed_point import add
from mmaspec.formats import Format
from mmaspec.values.exact import value_of
from mmaspec_proofs.lemmas import Implication, Lemma
from mmaspec_proofs.theorems.candidates import ALL_ONES, code, lay_out
from mmaspec_proofs.theorems.claims import Arguments, Claim, Theorem
from mmaspec_proofs.theorems.definitions import finite, numbers_in, result
from mmaspec_proofs.theorems.stage_facts import calls_in

Rule = AlignedSum | FlooredSum


def _largest_significand(format: Format | None) -> Fraction:
    return 2 - Fraction(1, 1 << format.fraction_bits) if format else Fraction(1)


def accumulator_bits(rule: Rule) -> int:
    """The width, sign included, of a sum of terms that all have the largest significand."""
    if isinstance(rule, GroupedSum):
        a, b = (Fraction(value_of(f.largest, f)) for f in (rule.a_format, rule.b_format))
        term, count = rule.group_size * a * b, rule.block_size // rule.group_size
    else:
        a, b = _largest_significand(rule.a_format), _largest_significand(rule.b_format)
        term, count = a * b, rule.block_size
    term *= _largest_significand(rule.scale_format) ** 2
    unit = 1 << rule.fraction_bits
    largest = count * floor(term * unit) + floor(_largest_significand(rule.c_format) * unit)
    finer = max(getattr(rule, "sum_bits", 0) - rule.fraction_bits, 0)
    return largest.bit_length() + finer + 1


def _fits(rule: Rule, x: Operands, bits: int) -> Implication:
    result(rule, x)  # This names the run in a witness.
    count, half = calls_in(rule, x, add)[-1].result.count, 1 << (bits - 1)
    return Implication(finite(*numbers_in(rule, x)), (count >= -half) & (count < half))


@Lemma
def enough(rule: Rule, x: Operands) -> Implication:
    return _fits(rule, x, accumulator_bits(rule))


@Lemma
def one_fewer(rule: Rule, x: Operands) -> Implication:
    return _fits(rule, x, accumulator_bits(rule) - 1)


def _fullest(rule: Rule, random: Random) -> Iterator[Arguments]:
    def full(format: Format) -> int:
        return code(format, 0, ALL_ONES)

    a, b = (
        f.largest if isinstance(rule, GroupedSum) else full(f)
        for f in (rule.a_format, rule.b_format)
    )
    x = lay_out(
        rule, rule.block_size, dict.fromkeys(range(rule.block_size), (a, b)), full(rule.c_format)
    )
    scales = [full(rule.scale_format)] * len(x.scale_a) if rule.scale_format else []
    yield (replace(x, scale_a=scales, scale_b=scales),)


def _closest(rule: Rule) -> tuple[Operands, str]:
    ((x,),) = _fullest(rule, Random(0))
    return x, f"{accumulator_bits(rule)} bits, the sign included"


ACCUMULATOR_WIDTH = Theorem(
    "accumulator-width",
    "A block's aligned sum fits in a known number of bits",
    (
        Claim(
            name="enough",
            statement="For finite operands, the aligned sum fits in two's complement in as many "
            "bits as it takes when every term has the largest significand and the same exponent. "
            "Each result gives the number.",
            lemma=enough,
            candidates=_fullest,
            closest=_closest,
        ),
        Claim(
            name="one-fewer",
            statement="For finite operands, the aligned sum fits in one bit fewer.",
            lemma=one_fewer,
            candidates=_fullest,
        ),
    ),
)
