"""Rule 8's three kinds: their definitions, and what is stated of them."""

from collections.abc import Iterator
from dataclasses import replace

from mmaspec.arithmetic import Operands, Rounding, ScalarSum, WidenedHalves
from mmaspec.arithmetic.compiled import ConvertedSum, widen
from mmaspec.arithmetic.ieee import ieee_convert
from mmaspec.arithmetic.numbers import decode
from mmaspec.arithmetic.stages import stage
from mmaspec.formats import F16, F32, Format
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.rules.stating import Refuted, Statements, states, usual
from mmaspec_proofs.theorems.candidates import code, lay_out, pair
from mmaspec_proofs.theorems.claims import Arguments
from mmaspec_proofs.theorems.definition import rule_pages
from mmaspec_proofs.theorems.definition.matching import match
from mmaspec_proofs.theorems.definition.notation import Term, decoded, ieee
from mmaspec_proofs.theorems.definitions import finite, rank
from mmaspec_proofs.theorems.ordering import order_runs
from mmaspec_proofs.theorems.ordering.sums import gains


@stage
def widened(bits: int, format: Format) -> int:
    """The f16 of the same value."""
    return ieee([decoded(bits, format)], F16)


match(widened, widen)


@rule_pages.block.register
def _widened_halves(rule: WidenedHalves, x: Operands) -> int:
    a = [widened(bits, rule.a_format) for bits in x.a]
    b = [widened(bits, rule.b_format) for bits in x.b]
    t = 0
    for half in (0, 1):
        a_half, b_half = ([v for i, v in enumerate(row) if i % 4 // 2 == half] for row in (a, b))
        t = rule_pages.block(rule.half, Operands(a_half, b_half, t))
    return ieee([decoded(x.c, rule.c_format), decoded(t, rule.d_format)], rule.d_format)


@rule_pages.block.register
def _scalar_sum(rule: ScalarSum, x: Operands) -> int:
    def f32(*operands: Term) -> Term:
        return decoded(ieee(operands, F32), F32)

    *p, c = rule_pages.terms(rule, x)
    if rule.d_format == F16:
        u, v = f32(p[1], f32(p[0])), f32(p[3], f32(p[2]))
        return ieee([f32(f32(c, u), v)], F16)
    return ieee([c, f32(p[3], f32(p[2], f32(p[1], f32(p[0], decoded(0, F32)))))], F32)


@rule_pages.block.register
def _converted_sum(rule: ConvertedSum, x: Operands) -> int:
    c = x.c if rule.c_format == F32 else ieee([decoded(x.c, rule.c_format)], F32)
    *_, d = rule_pages.after_each_block(rule.inner, replace(x, c=c))
    return d if rule.d_format == F32 else ieee([decoded(d, F32)], rule.d_format)


@states(WidenedHalves)
def widened_halves(rule: WidenedHalves) -> Statements:
    return usual(rule) | {"ieee-operations/add": True}


@states(ScalarSum)
def scalar_sum(rule: ScalarSum) -> Statements:
    return usual(rule) | {
        "ieee-operations/multiply": True,
        "ieee-operations/add": True,
        "ieee-operations/fused-multiply-add": True,
        "monotonic/in-a-product": True,
    }


def _as_f32(c: int, format: Format) -> int:
    return ieee_convert(decode(c, format), F32, Rounding.NEAREST_EVEN)


@Lemma
def _converted_c_gains_enough(x: int, y: int, format: Format, *alignment: int) -> Implication:
    old, new = (decode(_as_f32(c, format), F32) for c in (x, y))
    gain = gains(old, new, *alignment)
    grows = finite(decode(x, format), decode(y, format)) & (rank(x, format) <= rank(y, format))
    return Implication(gain.given & grows, gain.then)


@Lemma
def _converted_c_is_finite(c: int, format: Format) -> Implication:
    return Implication(finite(decode(c, format)), finite(decode(_as_f32(c, format), F32)))


def _grows_with_an_f16_c(proof: Proof, rule: ConvertedSum, x: Operands, larger: int) -> None:
    def c_gains(*alignment: int) -> None:
        proof.use(_converted_c_gains_enough, x.c, larger, rule.c_format, *alignment)

    for c in (x.c, larger):
        proof.use(_converted_c_is_finite, c, rule.c_format)
    first, second = (replace(x, c=_as_f32(c, rule.c_format)) for c in (x.c, larger))
    order_runs(proof, rule.inner, first, second, c_gains)


def _first_block_reaches_1(rule: ConvertedSum) -> Iterator[Arguments]:
    """The second block's products then lose the bit that they kept beside 1 - 2**-24."""
    size, small = rule.inner.block_size, pair(rule, -rule.inner.fraction_bits - 1)
    products = {0: pair(rule, -1), 1: pair(rule, -1)} | dict.fromkeys(range(size, 2 * size), small)
    yield lay_out(rule, rule.block_size, products, code(rule.c_format, -24, -1.0)), 0


@states(ConvertedSum)
def converted_sum(rule: ConvertedSum) -> Statements:
    one_block = rule.block_size == rule.inner.block_size
    from_f16 = _grows_with_an_f16_c if one_block else Refuted(_first_block_reaches_1)
    return usual(rule) | {
        "definition/instruction": None,  # It is one block, and its result can't be the next c.
        "monotonic/in-c": from_f16 if rule.c_format == F16 else False,
    }
