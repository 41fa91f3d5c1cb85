"""What a unit does to ordinary data, found by giving the oracle a few products."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from mmaspec.arithmetic.parameters import Role, values_of
from mmaspec.formats import Format
from mmaspec.units.instruction import Instruction
from mmaspec.values.exact import Value, value_of


def _dot(op: Instruction, a: Sequence[int], b: Sequence[int], c: int = 0) -> Value:
    scales = [op.scale_format.one] * -(-len(a) // op.dense.scale_block) if op.scale_format else None
    return value_of(op.dense.reference(a, b, c, scale_a=scales, scale_b=scales), op.d_format)


@lru_cache(maxsize=256)
def flushed_formats(op: Instruction) -> tuple[Format, ...]:
    """The formats of A and B whose largest subnormal has the effect of a zero."""

    def flushes(format: Format, result: Callable[[int], Value]) -> bool:
        normal = 1 << format.fraction_bits << format.padding_bits
        return result(0) == result(normal - (1 << format.padding_bits)) != result(normal)

    a, b = op.a_format, op.b_format
    sides = (
        (a, lambda code: _dot(op, [code], [b.largest])),
        (b, lambda code: _dot(op, [a.largest], [code])),
    )
    return () if op.arithmetic.integer else tuple({x[0]: None for x in sides if flushes(*x)})


def cancelled_one(op: Instruction) -> Value:
    """What it gives for 1·1 − 1·1 + 1, or 1 if it can't take two products at once."""
    a, b = op.a_format, op.b_format
    if op.dense.k < 2:
        return 1.0
    return _dot(op, [a.one, a.one | a.sign_bit], [b.one, b.one], op.c_format.one)


def short_alignment(op: Instruction) -> int | None:
    """The fewest bits that aligned terms keep, if a result has more and a product can need more."""
    rule, formats = op.arithmetic, (op.a_format, op.b_format)
    span = sum(x.max_exponent - x.min_exponent + x.fraction_bits for x in formats)
    kept: int = min(values_of(rule, Role.KEPT_BITS), default=span)
    return kept if kept < min(span, rule.precision) else None
