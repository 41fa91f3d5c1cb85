"""A unit's near neighbours: the plausible units that a conformance suite must tell from it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from mmaspec import arithmetic
from mmaspec.arithmetic import Arithmetic, ExactSum, FmaChain, Rounding
from mmaspec.arithmetic.compiled import ConvertedSum
from mmaspec.arithmetic.complement_sum import ComplementSum, is_flushed
from mmaspec.arithmetic.fixed_point import Fixed, add_exactly
from mmaspec.arithmetic.integer_sum import SaturatingSum, WrappingSum, XorCount
from mmaspec.arithmetic.narrow_sum import NarrowSum, ScaledNarrowSum
from mmaspec.arithmetic.numbers import decode, multiply
from mmaspec.arithmetic.parameters import Role, parameters_of, values_of
from mmaspec.arithmetic.rdna import RdnaSum
from mmaspec.arithmetic.round_down_sum import RoundDownSum
from mmaspec.arithmetic.rounding import round_to_format
from mmaspec.arithmetic.tailored_sum import TailoredSum
from mmaspec.conformance import variations
from mmaspec.formats import B1, F32, S4, S8, U4, U8
from mmaspec.units.instruction import Instruction

Change = tuple[str, Arithmetic]
Departure = tuple[str, Arithmetic | None]
"""With None, it takes back a change that could change no result."""


@dataclass(frozen=True)
class Neighbour:
    """A unit that differs from another in one respect."""

    name: str
    """A changed parameter, such as ``fraction_bits=26``, or a variation's name."""
    op: Instruction


def neighbours(op: Instruction) -> list[Neighbour]:
    """Every near neighbour of a unit. Some may compute the very same function."""
    rule, k = op.arithmetic, op.dense.k
    own = dict(_OWN_DEPARTURES[type(rule)](rule, k)) if type(rule) in _OWN_DEPARTURES else {}
    changes = {**dict(_of_parameters(rule, k)), **own, **dict(_of_any_rule(rule, k))} | own
    return [Neighbour(name, op.with_rule(changed)) for name, changed in changes.items() if changed]


def _of_parameters(rule: Arithmetic, k: int) -> Iterator[Change]:
    """Each parameter, moved to the nearest values that go with the others."""
    for name, declared in parameters_of(rule).items():
        value = getattr(rule, name)
        directions: list[Any] = []  # in each, the first value that will do
        if declared.role is Role.ROUNDING:
            directions = [[other] for other in Rounding]
        elif declared.role is Role.SWITCH:
            directions = [[not value]]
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
    if not (rule.flushes or rule.integer):
        yield from _varied(
            rule, variations.FlushedOperands, variations.FlushedC, variations.FlushedResult
        )
    if not (rule.compiled or rule.integer):
        yield from _varied(rule, variations.LateC)
    if k > rule.block_size:
        yield from _varied(rule, variations.DescendingBlocks)
    if k > max(rule.block_size, 2) and not rule.scale_format:
        yield from _varied(rule, variations.InterleavedProducts)
    if rule.a_format.padding_bits or rule.b_format.padding_bits:
        yield from _varied(rule, variations.LowPayloadNan)


def _formats(rule: Arithmetic) -> dict[str, Any]:
    return {name: getattr(rule, name) for name in parameters_of(rule, Role.FORMAT)}


def _may_overflow(rule: arithmetic.AlignedSum | TailoredSum) -> bool:
    """Whether a block of the largest products, beside the largest c, rounds to an infinity."""
    if getattr(rule, "term_rounding", Rounding.TOWARD_ZERO) is not Rounding.TOWARD_ZERO:
        return True  # A term may grow as it is aligned.
    factors = filter(None, (rule.a_format, rule.b_format, rule.scale_format, rule.scale_format))
    product = reduce(multiply, (decode(format.largest, format) for format in factors))
    products = replace(product, significand=product.significand * rule.block_size)
    d = rule.d_format
    sums = (add_exactly([products, decode(c.largest, c)]) for c in (rule.c_format, d))
    ends = (Fixed(sign * x.count, x.exponent, x.fraction_bits) for x in sums for sign in (1, -1))
    rounded = (round_to_format(x, d, rule.rounding, rule.result_bits) for x in ends)
    return any(decode(bits, d).infinite for bits in rounded)


def _of_aligned_sum(rule: arithmetic.AlignedSum, k: int) -> Iterator[Change]:
    yield from _of_aligning(rule)
    for direction in Rounding:
        if direction not in (Rounding.TOWARD_ZERO, Rounding.DOWN):  # That is floored-terms.
            changed = variations.vary(rule, variations.rounded_terms(direction))
            yield f"term_rounding={direction}", changed
    if _may_overflow(rule):
        yield "saturate=true", variations.vary(rule, variations.Saturated)


def _of_tailored_sum(rule: TailoredSum, k: int) -> Iterator[Departure]:
    yield from _varied(rule, variations.NormalisedProducts, variations.CountedZeros)
    yield "signed-underflow", variations.vary(rule, variations.SignedZeros)
    if rule.c_format.exponent_bits < F32.exponent_bits and not rule.flush_c:
        yield from _varied(rule, variations.NormalisedC)
    # Its own switches are neighbours already.
    yield from dict.fromkeys(["flushed-operands", "flushed-c", "flushed-result"]).items()
    if not _may_overflow(rule):
        yield f"saturate={not rule.saturate}".lower(), None
    if _subnormal_c_never_shows(rule):
        yield f"flush_c={not rule.flush_c}".lower(), None


def _subnormal_c_never_shows(rule: TailoredSum) -> bool:
    """Whether it is cut off whole beside any product, and alone is flushed as the result."""
    c, least = rule.c_format, rule.a_format.min_exponent + rule.b_format.min_exponent
    return (
        rule.flush_result
        and rule.term_rounding is Rounding.TOWARD_ZERO
        and least - rule.fraction_bits >= c.min_exponent
        and (c, c.fraction_bits) == (rule.d_format, rule.result_bits)
    )


def _of_aligning(rule: Arithmetic) -> Iterator[Change]:
    yield from _varied(
        rule, variations.NormalisedProducts, variations.FlooredTerms, variations.SignedUnderflow
    )
    if rule.c_format.exponent_bits < F32.exponent_bits:  # widening to f32 would normalise it
        yield from _varied(rule, variations.NormalisedC)
    yield from _varied(rule, variations.CountedZeros)


def _of_grouped_sum(rule: arithmetic.GroupedSum, k: int) -> Iterator[Change]:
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
    for name, half in [*_of_parameters(rule.half, k), *_of_aligning(rule.half)]:
        if half.block_size == rule.half.block_size and name != "counted-zeros":
            yield f"half.{name}", replace(rule, half=half)  # type: ignore[arg-type]
    yield "one-block", replace(rule.half, **_formats(rule), block_size=rule.block_size)
    yield from _varied(rule, variations.EarlyC, variations.InterleavedProducts)


def _of_scalar_sum(rule: Arithmetic, k: int) -> Iterator[Change]:
    yield "fma-chain", FmaChain(**_formats(rule))
    yield "exact-sum", ExactSum(**_formats(rule), block_size=rule.block_size)
    yield from _varied(rule, variations.InterleavedProducts)


def _of_converted_sum(rule: ConvertedSum, k: int) -> Iterator[Change]:
    for name, inner in _of_parameters(rule.inner, k):
        if name.startswith(("block_size", "fraction_bits")):
            yield f"inner.{name}", replace(rule, inner=inner)  # type: ignore[arg-type]
    if rule.d_format != F32:
        once = replace(rule.inner, rounding=Rounding.NEAREST_EVEN, result_bits=rule.precision)
        yield "single-rounding", replace(once, **_formats(rule))


def _of_rdna_sum(rule: RdnaSum, k: int) -> Iterator[Departure]:
    alike: dict[str, Any] = _formats(rule) | {"block_size": rule.block_size}
    yield "exact-sum", ExactSum(**alike)
    yield from _varied(rule, variations.NormalisedProducts, variations.CountedZeros)
    if isinstance(rule, ComplementSum):
        yield "round-down-sum", RoundDownSum(**alike, group_size=rule.block_size)
        if is_flushed(rule.a_format) and is_flushed(rule.b_format):
            yield "flushed-operands", None
        if is_flushed(rule.d_format):
            yield from dict.fromkeys(["flushed-c", "flushed-result"]).items()
    else:
        yield "complement-sum", ComplementSum(**alike)


def _of_narrow_sum(rule: NarrowSum, k: int) -> Iterator[Departure]:
    yield from (change for change in _of_floored_sum(rule, k) if change[0] != "finite-products")
    if rule.normalised_bits < rule.sum_bits:  # Normalising drops a further bit anyway.
        yield f"sum_bits={rule.sum_bits + 1}", None
    formats = rule.a_format, rule.b_format
    span = sum(x.max_exponent - x.min_exponent + x.fraction_bits for x in formats)
    for name, changed in _of_parameters(rule, k):
        kept = min(values_of(changed, Role.KEPT_BITS) + values_of(rule, Role.KEPT_BITS))
        if name.startswith("group") and span <= kept:  # No product ever loses a bit.
            yield name, None


def _of_integer_sum(rule: Arithmetic, k: int) -> Iterator[Departure]:
    saturates, alike = isinstance(rule, SaturatingSum), _formats(rule)
    other = WrappingSum if saturates else SaturatingSum
    if rule.multiplies:
        yield other.name, other(**alike, block_size=rule.block_size)
    if rule.a_format == rule.b_format == B1:
        counting = XorCount if rule.multiplies else WrappingSum
        yield counting.name, counting(**alike, block_size=rule.block_size)
    for name, format in alike.items():
        if name[0] in "ab" and format in _OTHER_SIGNEDNESS:
            changed: dict[str, Any] = {name: _OTHER_SIGNEDNESS[format]}
            yield f"{name}={changed[name]}", replace(rule, **changed)
    if not (saturates and (rule.a_format.signed or rule.b_format.signed)):  # No order matters.
        yield from ((name, None) for name, _ in (*_of_parameters(rule, k), *_of_any_rule(rule, k)))


_OTHER_SIGNEDNESS = {S8: U8, U8: S8, S4: U4, U4: S4}
_OWN_DEPARTURES: dict[type[Arithmetic], Callable[[Any, int], Iterator[Departure]]] = {
    arithmetic.AlignedSum: _of_aligned_sum,
    arithmetic.ScaledSum: _of_aligned_sum,
    arithmetic.GroupedSum: _of_grouped_sum,
    TailoredSum: _of_tailored_sum,
    arithmetic.FmaChain: _of_fma_chain,
    arithmetic.PairwiseSum: _of_pairwise_sum,
    arithmetic.FlooredSum: _of_floored_sum,
    arithmetic.WidenedHalves: _of_widened_halves,
    arithmetic.ScalarSum: _of_scalar_sum,
    ConvertedSum: _of_converted_sum,
    **dict.fromkeys([ComplementSum, RoundDownSum], _of_rdna_sum),
    **dict.fromkeys([NarrowSum, ScaledNarrowSum], _of_narrow_sum),
    **dict.fromkeys([WrappingSum, SaturatingSum, XorCount], _of_integer_sum),
}
"""Further neighbours, which rewrite the steps of one rule. A rule needs none."""
