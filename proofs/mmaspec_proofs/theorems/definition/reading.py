"""What the oracle's intermediate values mean, in the definition's terms."""

from operator import is_
from typing import Any

from mmaspec.arithmetic import Operands
from mmaspec.arithmetic.fixed_point import Fixed
from mmaspec.arithmetic.integers import all_
from mmaspec.arithmetic.numbers import Number
from mmaspec_proofs.theorems.definition.notation import Real, Term


def read(x: Any) -> Any:
    """A `Number` as a `Term`, a `Fixed` as a `Real`, and a sequence item by item."""
    if isinstance(x, list | tuple):
        return tuple(map(read, x))
    if isinstance(x, Number):
        flags = x.zero, x.infinite, x.nan
        return Term(x.negative, x.significand, x.exponent, *flags, x.fraction_bits, x.min_exponent)
    return Real(x.count, x.exponent - x.fraction_bits) if isinstance(x, Fixed) else x


def same(x: Any, y: Any) -> Any:
    """They are equal, item by item and field by field."""
    if isinstance(x, list | tuple):
        return len(x) == len(y) and (all(map(is_, x, y)) or all_(map(same, x, y)))
    if isinstance(x, Term | Real | Operands):
        return all_(same(getattr(x, field), getattr(y, field)) for field in x.__slots__)
    return x == y
