"""Rule 8's three kinds: their definitions, and what is stated of them."""

from dataclasses import replace

from mmaspec.arithmetic import Operands, ScalarSum, WidenedHalves
from mmaspec.arithmetic.compiled import ConvertedSum, widen
from mmaspec.arithmetic.stages import stage
from mmaspec.formats import F16, F32, Format
from mmaspec_proofs.rules.stating import Statements, states, usual
from mmaspec_proofs.theorems.definition import rule_pages
from mmaspec_proofs.theorems.definition.matching import match
from mmaspec_proofs.theorems.definition.notation import Term, decoded, ieee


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


@states(ConvertedSum)
def converted_sum(rule: ConvertedSum) -> Statements:
    return usual(rule) | {"definition/instruction": None}
