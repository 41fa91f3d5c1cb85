"""A unit's near neighbours: the plausible units that a conformance suite must tell from it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from mmaspec import arithmetic
from mmaspec.arithmetic import Arithmetic, ExactSum, FmaChain, Rounding
from mmaspec.arithmetic.parameters import Role, parameters_of, values_of
from mmaspec.conformance import variations
from mmaspec.formats import F32
from mmaspec.units.instruction import Instruction

Change = tuple[str, Arithmetic]


@dataclass(frozen=True)
class Neighbour:
    """A unit that differs from another in one respect."""

    name: str
    """A changed parameter, such as ``fraction_bits=26``, or a variation's name."""
    op: Instruction


def neighbours(op: Instruction) -> list[Neighbour]:
    """Every near neighbour of a unit. Some may compute the very same function."""
    rule, k = op.arithmetic, op.k
    own = _OWN_DEPARTURES[type(rule)](rule, k) if type(rule) in _OWN_DEPARTURES else ()
    changes = dict([*_of_parameters(rule, k), *own, *_of_any_rule(rule, k)])
    return [Neighbour(name, op.with_rule(changed)) for name, changed in changes.items()]


def _of_parameters(rule: Arithmetic, k: int) -> Iterator[Change]:
    """Each parameter, moved to the nearest values that go with the others."""
    for name, declared in parameters_of(rule).items():
        value = getattr(rule, name)
        directions: list[Any] = []  # in each, the first value that will do
        if declared.role is Role.ROUNDING:
            directions = [[other] for other in Rounding]
        elif declared.role is Role.SIZE and not rule.compiled:
            directions = [range(value - 1, 0, -1), range(value + 1, k + 1)]
        elif value is None:
            directions = [[bits + 1 for bits in values_of(rule, declared.role)]]
        elif declared.role in (Role.KEPT_BITS, Role.RESULT_BITS, Role.EXPONENT):
            directions = [[x] for x in (value - 1, value + 1) if x in (declared.values or ())]
            directions += [[None]] * (declared.default is None)
        for values in directions:
            for other in values:
                changed = replace(rule, **{name: other})
                if other != value and not any(changed.faults(k)):
                    yield f"{name}={other}".lower(), changed
                    break


def _varied(rule: Arithmetic, *kinds: type) -> Iterator[Change]:
    for kind in kinds:
        name = re.sub(r"(?<=.)(?=[A-Z])", "-", kind.__name__).lower()
        yield name, variations.vary(rule, kind)


def _of_any_rule(rule: Arithmetic, k: int) -> Iterator[Change]:
    if not rule.flushes:
        yield from _varied(
            rule, variations.FlushedOperands, variations.FlushedC, variations.FlushedResult
        )
    if not rule.compiled:
        yield from _varied(rule, variations.LateC)
    if k > rule.block_size:
        yield from _varied(rule, variations.DescendingBlocks)
    if k > max(rule.block_size, 2) and not rule.scale_format:
        yield from _varied(rule, variations.InterleavedProducts)
    if rule.a_format.padding_bits or rule.b_format.padding_bits:
        yield from _varied(rule, variations.LowPayloadNan)


def _formats(rule: Arithmetic) -> dict[str, Any]:
    return {name: getattr(rule, name) for name in parameters_of(rule, Role.FORMAT)}


def _of_aligned_sum(rule: Arithmetic, k: int) -> Iterator[Change]:
    yield from _varied(
        rule, variations.NormalisedProducts, variations.FlooredTerms, variations.SignedUnderflow
    )
    if rule.c_format.exponent_bits < F32.exponent_bits:  # widening to f32 would normalise it
        yield from _varied(rule, variations.NormalisedC)
    yield from _varied(rule, variations.CountedZeros)


def _of_grouped_sum(rule: Arithmetic, k: int) -> Iterator[Change]:
    yield from _of_aligned_sum(rule, k)
    yield from _varied(rule, variations.IgnoredCancellation)


def _of_fma_chain(rule: Arithmetic, k: int) -> Iterator[Change]:
    yield from _of_parameters(ExactSum(**_formats(rule), block_size=1), k)
    yield from _varied(rule, variations.RoundedProducts)


def _of_pairwise_sum(rule: Arithmetic, k: int) -> Iterator[Change]:
    yield from _varied(rule, variations.UnflushedInputs)
    yield "exact-sum", ExactSum(**_formats(rule), block_size=rule.block_size)


def _of_floored_sum(rule: arithmetic.FlooredSum, k: int) -> Iterator[Change]:
    every_bit = max(rule.sum_bits, rule.fraction_bits) + rule.block_size.bit_length() + 3
    yield "single-rounding", replace(rule, normalised_bits=every_bit)
    yield from _varied(
        rule, variations.NormalisedProducts, variations.CountedZeros, variations.TruncatedC
    )
    if rule.a_format.max_exponent + rule.b_format.max_exponent >= rule.d_format.max_exponent:
        yield from _varied(rule, variations.FiniteProducts)


def _of_widened_halves(rule: arithmetic.WidenedHalves, k: int) -> Iterator[Change]:
    for name, half in [*_of_parameters(rule.half, k), *_of_aligned_sum(rule.half, k)]:
        if half.block_size == rule.half.block_size and name != "counted-zeros":
            yield f"half.{name}", replace(rule, half=half)  # type: ignore[arg-type]
    yield "one-block", replace(rule.half, **_formats(rule), block_size=rule.block_size)
    yield from _varied(rule, variations.EarlyC, variations.InterleavedProducts)


def _of_scalar_sum(rule: Arithmetic, k: int) -> Iterator[Change]:
    yield "fma-chain", FmaChain(**_formats(rule))
    yield "exact-sum", ExactSum(**_formats(rule), block_size=rule.block_size)
    yield from _varied(rule, variations.InterleavedProducts)


_OWN_DEPARTURES: dict[type[Arithmetic], Callable[[Any, int], Iterator[Change]]] = {
    arithmetic.AlignedSum: _of_aligned_sum,
    arithmetic.ScaledSum: _of_aligned_sum,
    arithmetic.GroupedSum: _of_grouped_sum,
    arithmetic.FmaChain: _of_fma_chain,
    arithmetic.PairwiseSum: _of_pairwise_sum,
    arithmetic.FlooredSum: _of_floored_sum,
    arithmetic.WidenedHalves: _of_widened_halves,
    arithmetic.ScalarSum: _of_scalar_sum,
}
"""Further neighbours, which rewrite the steps of one rule. A rule needs none."""
