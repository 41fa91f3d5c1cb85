"""A dot product of any length: padded to whole instructions, which are then chained along k."""

from mmaspec.arithmetic.rule import Arithmetic, Operands


def padded_length(length: int, k: int) -> int:
    """How many products there are in whole instructions. There is at least one instruction."""
    return max(1, -(-length // k)) * k


def pad(rule: Arithmetic, k: int, x: Operands) -> Operands:
    """Fill the last instruction: a and b with +0, and the scales with 1."""
    length = padded_length(len(x.a), k)
    a, b = ([*row, *[0] * (length - len(row))] for row in (x.a, x.b))
    if rule.scale_format is None:
        return Operands(a, b, x.c, [], [])
    count, one = length // rule.scale_block, rule.scale_format.one
    scale_a, scale_b = ([*row, *[one] * (count - len(row))] for row in (x.scale_a, x.scale_b))
    return Operands(a, b, x.c, scale_a, scale_b)


def chain(rule: Arithmetic, k: int, operands: Operands) -> int:
    """Instructions of k products in ascending order, each result the next one's c."""
    x, scales = pad(rule, k, operands), k // rule.scale_block if rule.scale_block else 0
    result = x.c
    for step in range(len(x.a) // k):
        part, scaled = slice(step * k, (step + 1) * k), slice(step * scales, (step + 1) * scales)
        result = rule.dot(x.a[part], x.b[part], result, x.scale_a[scaled], x.scale_b[scaled])
    return result
