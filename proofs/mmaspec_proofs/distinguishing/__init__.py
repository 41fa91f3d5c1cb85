"""Inputs that tell units apart, and proofs that there are none."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from mmaspec.errors import InputError, InputTypeError
from mmaspec.search.contest import Contest
from mmaspec.search.limits import Limits
from mmaspec.search.rivals import choose_rivals
from mmaspec.units.catalog import ArchLike, several
from mmaspec.values.exact import Value
from mmaspec_proofs.distinguishing.distinction import Distinction, tell_apart

__all__ = ["Distinction", "distinguish"]


def distinguish(
    *units: ArchLike | Sequence[ArchLike],
    type: str | None = None,
    accumulator: str | None = None,
    sparse: bool = False,
    fewest: bool = False,
    finite: bool = False,
    normal: bool = False,
    min_magnitude: float | None = None,
    max_magnitude: float | None = None,
    count: int = 1,
    seed: int = 0,
    timeout: float = 120,
) -> Distinction:
    """Find one input on which units all give different values, or prove that they are equal.

    A unit is an instruction, a custom unit or its file, or an architecture's name, which stands
    for its default instruction for `type` and `accumulator`. Those default to the first
    instruction's or custom unit's, and else to f16 and f32. `sparse` chooses sparse instructions.

    `fewest` asks for as few non-zero products as can be, with a proof. `finite` and `normal` limit
    the operands, and `min_magnitude` and `max_magnitude` every non-zero a, b and c. A proof then
    holds within those limits. `count` asks for that many different witnesses. The same `seed`
    gives the same witnesses, unless the `timeout`, in seconds, cuts the work short.
    """
    flat = [x for unit in units for x in several(unit)]
    if len(flat) < 2:
        raise InputError(f"it takes two or more units to tell apart, not {len(flat)}")
    ops = choose_rivals(flat, type, accumulator, sparse=bool(sparse))
    magnitudes = _magnitudes(min_magnitude, max_magnitude)
    limits = Limits(finite=bool(finite), normal=bool(normal), magnitudes=magnitudes)
    for op in ops:
        for format in (op.a_format, op.b_format):
            if not limits.codes(format):
                raise InputError(
                    f"no {'normal ' * limits.normal}{format} number has such a magnitude"
                )
    _check_number("count", count, numbers.Integral, 1)
    _check_number("seed", seed, numbers.Integral, 0)
    _check_number("timeout", timeout, numbers.Real, 0.001)
    options: dict[str, Any] = {"count": int(count), "seed": int(seed), "timeout": min(timeout, 1e9)}
    found = tell_apart(Contest(ops, limits), fewest=bool(fewest), **options)
    groups = [[op.whole for op in group] for group in found.groups]
    return replace(found, groups=groups, length=found.length * (2 if ops[0].sparsity else 1))


def _check_number(name: str, value: Any, kind: Any, least: float) -> None:
    if isinstance(value, bool) or not isinstance(value, kind):
        noun = "an integer" if kind is numbers.Integral else "a number"
        raise InputTypeError(f"{name} must be {noun}, not {value!r}")
    if not value >= least:
        raise InputError(f"{name} must be at least {least}, not {value}")


def _magnitudes(least: float | None, greatest: float | None) -> tuple[Value, Value] | None:
    if least is None and greatest is None:
        return None
    least, greatest = 0 if least is None else least, math.inf if greatest is None else greatest
    _check_number("the least magnitude", least, numbers.Real, 0)
    _check_number("the greatest magnitude", greatest, numbers.Real, least)
    return _plain(least), _plain(greatest)


def _plain(number: Any) -> Value:
    """Python's own kind of number, which compares exactly with a fraction."""
    return Fraction(number) if isinstance(number, int | Fraction) else float(number)
