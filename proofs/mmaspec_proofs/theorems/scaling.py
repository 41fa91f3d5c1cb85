"""Scaling by a power of two commutes with a block, away from the ends of the range."""

from dataclasses import replace
from typing import Any

from mmaspec.arithmetic import Arithmetic, FlooredSum, GroupedSum, Operands
from mmaspec.arithmetic.agreement import same_value
from mmaspec.arithmetic.integers import all_, not_, select
from mmaspec.arithmetic.numbers import decode, largest_exponent
from mmaspec.arithmetic.rdna import RdnaSum
from mmaspec.formats import Format
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.claims import Claim, Theorem, block_of_ones
from mmaspec_proofs.theorems.definitions import finite, numbers_in, result
from mmaspec_proofs.theorems.paired_runs import relate_runs, stays_in_range
from mmaspec_proofs.theorems.relations import DOUBLED
from mmaspec_proofs.theorems.stage_facts import calls_in


def double(bits: int, format: Format) -> int:
    """The code with its exponent field one higher. A zero stays as it is."""
    step = 1 << (format.fraction_bits + format.padding_bits)
    return select(decode(bits, format).zero, bits, (bits + step) & ((1 << format.width) - 1))


def can_double(bits: int, format: Format) -> Any:
    """The code is zero, or a normal number whose double is finite."""
    number, step = decode(bits, format), 1 << (format.fraction_bits + format.padding_bits)
    normal = number.significand >> format.fraction_bits != 0
    return number.zero | (normal & ((bits & format.all_ones) + step <= format.largest))


def _doubled_codes(rule: Arithmetic, x: Operands) -> list[tuple[int, Format]]:
    if isinstance(rule, GroupedSum):
        return [*((scale, rule.scale_format) for scale in x.scale_a), (x.c, rule.c_format)]
    return [*((a, rule.a_format) for a in x.a), (x.c, rule.c_format)]


def doubled(rule: Arithmetic, x: Operands) -> Operands:
    """The operands of the second run."""
    *codes, c = (double(*one) for one in _doubled_codes(rule, x))
    return (
        replace(x, scale_a=codes, c=c) if isinstance(rule, GroupedSum) else replace(x, a=codes, c=c)
    )


@Lemma
def double_is_doubled(bits: int, format: Format) -> Implication:
    return Implication(can_double(bits, format), DOUBLED.codes(bits, double(bits, format), format))


@Lemma
def doubled_is_double(x: int, y: int, format: Format) -> Implication:
    given = DOUBLED.codes(x, y, format) & finite(decode(x, format))
    return Implication(given, same_value(double(x, format), y, format))


@Lemma
def commutes(rule: Arithmetic, x: Operands) -> Implication:
    y, format = doubled(rule, x), rule.d_format
    first, second = result(rule, x), result(rule, y)
    given = finite(*numbers_in(rule, x), decode(first, format))
    given &= all_(can_double(*one) for one in _doubled_codes(rule, x))
    given &= stays_in_range(lambda: (result(rule, x), result(rule, y)))
    if isinstance(rule, FlooredSum | RdnaSum):
        lanes = (call.result for call in calls_in(rule, x, largest_exponent))
        high = all_(exponent >= rule.c_format.min_exponent for exponent in lanes)
        given &= high | not_(decode(x.c, rule.c_format).zero)
    return Implication(given, same_value(double(first, format), second, format))


@commutes.proof
def _(proof: Proof, rule: Arithmetic, x: Operands) -> None:
    y = doubled(rule, x)
    for one in _doubled_codes(rule, x):
        proof.use(double_is_doubled, *one)
    relate_runs(proof, DOUBLED, rule, x, y)
    proof.use(doubled_is_double, result(rule, x), result(rule, y), rule.d_format)


SCALING = Theorem(
    "scaling",
    "Scaling by a power of two commutes with a block",
    (
        Claim(
            name="doubling",
            statement="Doubling c and every a (in rule 3, every scale of a) doubles the result, "
            "the sign of a zero aside; any other power of two is that step repeated. Conditions: "
            "the operands and the result are finite; each number that is doubled is zero or "
            "normal, and stays finite; and in both runs each largest exponent is above its "
            "floor, no product overflows, and each value that is rounded is zero or at least the "
            "smallest normal number, and rounds to a finite one. In rules 7 and 9 to 11, also: c "
            "is not zero, or each largest exponent of products is at least that of c's smallest "
            "normal number.",
            lemma=commutes,
            candidates=block_of_ones,
        ),
    ),
)
