"""What the rules' definitions share. Each rule's own is in its file in `rules/`.

Of an arithmetic, a definition reads only the parameters.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import singledispatch

from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec_proofs.theorems.definition.notation import Term, decoded, e_min, encoded, product


@singledispatch
def block(rule: Arithmetic, x: Operands) -> int:
    """What one block returns."""
    raise NotImplementedError(f"the file of {rule.name} in the proofs registers no definition")


@singledispatch
def inputs(rule: Arithmetic, x: Operands) -> Operands:
    """What an instruction makes of its operands before its first block."""
    return x


@singledispatch
def terms(rule: Arithmetic, x: Operands) -> list[Term]:
    """A block's terms."""
    return products_and_c(rule, x)


def plain_products(rule: Arithmetic, x: Operands) -> list[Term]:
    """Each a_i · b_i."""
    pairs = zip(x.a, x.b, strict=True)
    return [product(decoded(a, rule.a_format), decoded(b, rule.b_format)) for a, b in pairs]


def scaled(rule: Arithmetic, term: Term, x: Operands, position: int) -> Term:
    """A term times the two scales of a position, if the rule has scales."""
    if (format := rule.scale_format) is None:
        return term
    alpha, beta = (decoded(scales[position], format) for scales in (x.scale_a, x.scale_b))
    return product(term, product(alpha, beta))


def products_and_c(rule: Arithmetic, x: Operands) -> list[Term]:
    """Each product with its scales, and last c."""
    products = [scaled(rule, p, x, i) for i, p in enumerate(plain_products(rule, x))]
    return [*products, decoded(x.c, rule.c_format)]


def bottom(rule: Arithmetic) -> int:
    """No product and no c has a lower exponent than this, so it serves for -inf."""
    scales = 2 * e_min(rule.scale_format) if rule.scale_format else 0
    return min(e_min(rule.a_format) + e_min(rule.b_format) + scales, e_min(rule.c_format))


def block_at(rule: Arithmetic, x: Operands, start: int) -> Operands:
    """The operands of the block that starts at a position. Each position has its own scales."""
    at = range(start, start + rule.block_size)
    a, b = ([row[i] for i in at] for row in (x.a, x.b))
    alpha, beta = ([s[i // rule.scale_block] for i in at if s] for s in (x.scale_a, x.scale_b))
    return Operands(a, b, x.c, alpha, beta)


def after_each_block(rule: Arithmetic, x: Operands) -> Iterator[int]:
    """d_1, d_2 and so on. The last is the instruction's result."""
    x = inputs(rule, x)
    for start in range(0, len(x.a), rule.block_size):
        x = replace(x, c=block(rule, block_at(rule, x, start)))
        rule = replace(rule, c_format=rule.d_format)
        yield x.c


def instructions_of(rule: Arithmetic, k: int, x: Operands) -> Iterator[Operands]:
    """A dot product of any length, padded with +0 and scales of 1, and cut in instructions."""

    def cut(row: Sequence[int], step: int, size: int, filler: int) -> list[int]:
        return [row[i] if i < len(row) else filler for i in range(step * size, (step + 1) * size)]

    format = rule.scale_format
    size, one = (
        (k // rule.scale_block, encoded(False, format.bias, 0, format)) if format else (0, 0)
    )
    for step, _ in enumerate(range(0, max(len(x.a), 1), k)):
        a, b = (cut(row, step, k, 0) for row in (x.a, x.b))
        yield Operands(a, b, x.c, cut(x.scale_a, step, size, one), cut(x.scale_b, step, size, one))
