"""Rule 6: its definition, and what is stated of it."""

from mmaspec.arithmetic import Operands, PairwiseSum
from mmaspec.arithmetic.integers import select
from mmaspec.arithmetic.pairwise_sum import flush_input, flush_result
from mmaspec.arithmetic.stages import stage
from mmaspec.formats import Format
from mmaspec_proofs.rules.stating import Statements, ieee_operands, states, usual, where
from mmaspec_proofs.theorems.definition import rule_pages
from mmaspec_proofs.theorems.definition.matching import match
from mmaspec_proofs.theorems.definition.notation import Term, decoded, encoded, ieee, is_tiny
from mmaspec_proofs.theorems.definitions import as_read


@stage
def flushed_input(bits: int, format: Format) -> int:
    """+0 in place of a subnormal or a zero."""
    return select(is_tiny(decoded(bits, format)), 0, bits)


@stage
def flushed(bits: int, format: Format) -> int:
    """The zero of the same sign in place of a subnormal."""
    x = decoded(bits, format)
    return select(is_tiny(x), encoded(x.negative, 0, 0, format), bits)


match(flushed_input, flush_input)
match(flushed, flush_result)


@rule_pages.inputs.register
def _flushed_inputs(rule: PairwiseSum, x: Operands) -> Operands:
    a = [flushed_input(bits, rule.a_format) for bits in x.a]
    b = [flushed_input(bits, rule.b_format) for bits in x.b]
    return Operands(a, b, flushed_input(x.c, rule.c_format))


@rule_pages.block.register
def _pairwise_sum(rule: PairwiseSum, x: Operands) -> int:
    def operation(*operands: Term) -> int:
        return flushed(ieee(operands, rule.d_format, rule.rounding), rule.d_format)

    *level, c = rule_pages.terms(rule, x)
    level = [decoded(operation(p), rule.d_format) for p in level]
    while len(level) > 1:
        level = [decoded(bits, rule.d_format) for bits in map(operation, level[::2], level[1::2])]
    return operation(c, *level)


@as_read.register
def _as_flushed(rule: PairwiseSum, x: Operands) -> Operands:
    a = [flush_input(bits, rule.a_format) for bits in x.a]
    b = [flush_input(bits, rule.b_format) for bits in x.b]
    return Operands(a, b, flush_input(x.c, rule.c_format))


@states(PairwiseSum)
def pairwise_sum(rule: PairwiseSum) -> Statements:
    return usual(rule) | {
        "block-order/any-order": where(rule.block_size > 1, rule.block_size == 2),
        "block-order/symmetries": where(rule.block_size > 2),
        "ieee-operations/multiply": where(ieee_operands(rule, rule.d_format)),
        "ieee-operations/add": True,
        "ieee-operations/flushing": where(ieee_operands(rule, rule.d_format)),
        "lossless/pairwise": True,
    }
