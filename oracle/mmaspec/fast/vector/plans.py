"""Which units the vector kernels take, and the ranges inside which they are exact."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import gcd, prod
from typing import Any

from mmaspec import arithmetic
from mmaspec.arithmetic import Arithmetic, Rounding
from mmaspec.arithmetic.complement_sum import ComplementSum, is_flushed
from mmaspec.arithmetic.fma_chain import DirectedFmaChain
from mmaspec.arithmetic.integer_sum import SaturatingSum, WrappingSum
from mmaspec.arithmetic.narrow_sum import NarrowSum, ScaledNarrowSum
from mmaspec.arithmetic.parameters import Role, values_of
from mmaspec.arithmetic.round_down_sum import RoundDownSum
from mmaspec.backends.lanes import FLOAT32, FLOAT64, INT32, Lanes
from mmaspec.fast.vector import rdna
from mmaspec.fast.vector.alignment import Alignment
from mmaspec.fast.vector.floored import LOW_BITS, FlooredStep, NarrowStep
from mmaspec.fast.vector.ieee import (
    CompensatedStep,
    DirectedStep,
    ExactStep,
    FmaStep,
    PairwiseStep,
    ScalarStep,
)
from mmaspec.fast.vector.integers import IntegerStep
from mmaspec.fast.vector.nvidia import AlignedStep, GroupedStep, WidenedStep
from mmaspec.fast.vector.packing import BYTES, WORDS, Exponents, Packing, encode
from mmaspec.fast.vector.rounding import Narrowing
from mmaspec.fast.vector.steps import Step
from mmaspec.formats import BF16, F16, F32, F64, S32, UE8M0, Format

_LONGEST = 64
"""The most products in a step, which is written out in full."""

_PRECISION = F32.fraction_bits + 1
_NORMAL = F32.min_exponent


@dataclass(frozen=True)
class Plan:
    """A step, and how its operands are read."""

    step: Step
    a: Packing
    b: Packing
    c: Packing
    nan: int | None
    """The bits of a NaN result. With None they depend on the operands, and a NaN c is a doubt."""
    ieee: bool = False
    """Whether the host's own infinities and NaNs are the rule's, and so are no doubts."""

    @cached_property
    def transposed(self) -> "Plan":
        """The plan for Bᵀ·Aᵀ."""
        return replace(self, a=self.b, b=self.a)

    def start(self, c: Lanes) -> Lanes:
        """The total that c's bits stand for. A special c is set aside: finite products leave it."""
        format = self.c.format
        finite = c if self.ieee else ((c & format.all_ones) > format.largest).select(0, c)
        value, _, doubt = self.c.unpack(finite)
        return value.unless(doubt)

    def finish(self, c: Lanes, total: Lanes, marked: Lanes) -> tuple[Lanes, Lanes]:
        """D's bits, and where they are in doubt. `marked` is where an operand was doubtful."""
        format, d = self.c.format, encode(total, self.c.format)
        magnitude = (d if self.ieee else c) & format.all_ones
        nan = magnitude > format.infinity
        if self.nan is None:
            doubt = marked | (total.exponent > format.max_exponent) | nan
            return magnitude.equals(format.infinity).select(c, d), doubt
        if self.ieee:
            return nan.select(self.nan, d), marked
        d = nan.select(self.nan, magnitude.equals(format.infinity).select(c, d))
        return d, (marked | (total.exponent > format.max_exponent)) & ~nan


class IntegerPlan(Plan):
    """A plan whose total is D's own bits."""

    def start(self, c: Lanes) -> Lanes:
        return c

    def finish(self, c: Lanes, total: Lanes, marked: Lanes) -> tuple[Lanes, Lanes]:
        return total, marked


def plans_for(rule: Arithmetic, k: int, *, host_flushes: bool) -> tuple[Plan, ...]:
    """A rule's plans, if it has any. A later one is slower but doubts less.

    They are for these very classes: a rule that derives from one may compute something else.
    """
    kind = type(rule)
    if rule.c_format != rule.d_format or rule.block_size > _LONGEST or any(rule.faults(k)):
        return ()
    if kind in (arithmetic.FmaChain, DirectedFmaChain):
        return tuple(_fma_chain(rule, k, host_flushes))
    if kind in (WrappingSum, SaturatingSum):
        return tuple(_integer_sum(rule, k))
    operands = rule.a_format, rule.b_format
    exact_products = sum(format.fraction_bits + 1 for format in operands) <= _PRECISION
    if not exact_products or any(format.exponent_bits > F32.exponent_bits for format in operands):
        return ()
    if kind is arithmetic.ScalarSum and operands == (F16, F16):
        step = ScalarStep(length=rule.block_size, narrowing=_narrowing(rule.d_format))
        return (_ieee_plan(rule, step, Packing(format=F16)),)
    if kind is arithmetic.PairwiseSum:
        return tuple(_pairwise_sum(rule, k))
    if kind is arithmetic.ExactSum:
        return tuple(_exact_sum(rule))
    if kind in (ComplementSum, RoundDownSum):
        return tuple(_rdna_sum(rule))
    if kind not in _ALIGNING:
        return ()
    narrow = all(BYTES.least <= low and high <= BYTES.most for low, high in _exponent_ranges(rule))
    plans = (_ALIGNING[kind](rule, held) for held in ([BYTES] if narrow else [BYTES, WORDS]))
    return tuple(plan for plan in plans if plan)


def _exponent_ranges(rule: Arithmetic) -> list[tuple[int, int]]:
    """The least and the most that the exponents of A and of B can be, with their scales'."""
    scale = rule.scale_format
    low, high = (scale.min_exponent, scale.max_exponent) if scale else (0, 0)
    return [(low + x.min_exponent, high + x.max_exponent) for x in (rule.a_format, rule.b_format)]


def _last_place(format: Format) -> int:
    return format.min_exponent - format.fraction_bits


def _nearest_f32(rule: Any) -> bool:
    return rule.rounding is Rounding.NEAREST_EVEN and rule.d_format == F32


def _narrowing(format: Format) -> Narrowing:
    return Narrowing(
        nearest=True,
        kept_bits=format.fraction_bits,
        min_exponent=format.min_exponent,
        max_exponent=format.max_exponent,
    )


def _ieee_plan(rule: Arithmetic, step: Step, a: Packing) -> Plan:
    """c must be a multiple of the smallest normal. Where the products are, no sum is subnormal."""
    c = Packing(format=rule.d_format, lowest=_NORMAL + F32.fraction_bits)
    return Plan(step, a, replace(a, format=rule.b_format), c, rule.d_format.quiet_nan)


def _fma_chain(rule: Arithmetic, k: int, host_flushes: bool) -> Iterator[Plan]:
    format = rule.d_format
    if format in (F32, F64) and rule.a_format == rule.b_format == format:
        a = c = Packing(format=format, element=FLOAT32 if format == F32 else FLOAT64, lowest=None)
        if host_flushes or isinstance(rule, DirectedFmaChain):
            # Then every term must be a multiple of the smallest normal.
            a = replace(a, lowest=format.min_exponent // 2 + format.fraction_bits)
            c = replace(c, lowest=format.min_exponent + format.fraction_bits)
        if not isinstance(rule, DirectedFmaChain):
            yield Plan(FmaStep(length=gcd(k, 16)), a, a, c, format.quiet_nan, not host_flushes)
        elif rule.rounding in (Rounding.UP, Rounding.DOWN, Rounding.TOWARD_ZERO):
            step = DirectedStep(length=gcd(k, 2), rounding=rule.rounding)
            yield Plan(step, a, a, c, format.quiet_nan)


def _exact_sum(rule: Arithmetic) -> Iterator[Plan]:
    if _nearest_f32(rule):
        a = Packing(format=rule.a_format, element=FLOAT64, lowest=None)
        product_bits = rule.a_format.fraction_bits + rule.b_format.fraction_bits
        step = ExactStep(length=rule.block_size, product_bits=product_bits)
        yield _ieee_plan(rule, step, replace(a, exponents=BYTES))
        yield _ieee_plan(rule, CompensatedStep(length=rule.block_size), a)


def _pairwise_sum(rule: Arithmetic, k: int) -> Iterator[Plan]:
    if not _nearest_f32(rule) or k > _LONGEST:
        return
    a, b = rule.a_format, rule.b_format
    step = PairwiseStep(length=k, block_size=rule.block_size, underflows=False)
    packing = Packing(format=a, flush=True)
    lowest = (_NORMAL + a.fraction_bits + b.fraction_bits + 1) // 2
    yield _ieee_plan(rule, step, replace(packing, lowest=lowest))
    # With all 24 bits, a product could round up into the normal range, where a host may flush it.
    short_products = a.fraction_bits + b.fraction_bits + 2 < _PRECISION
    if min(a.min_exponent, b.min_exponent) < lowest and short_products:
        yield _ieee_plan(rule, replace(step, underflows=True), packing)


def _integer_sum(rule: Arithmetic, k: int) -> Iterator[Plan]:
    saturates = isinstance(rule, SaturatingSum)
    step = IntegerStep(length=rule.block_size if saturates else gcd(k, 32), saturates=saturates)
    a, b, c = rule.a_format, rule.b_format, Packing(format=rule.c_format, element=INT32)
    if c.format == S32 and step.length << a.width + b.width <= 1 << _PRECISION:
        yield IntegerPlan(step, Packing(format=a), Packing(format=b), c, None)


def _rdna_sum(rule: Any) -> Iterator[Plan]:
    operands, d = (rule.a_format, rule.b_format), rule.d_format
    usual = (rule.fraction_bits, rule.c_bits) == (rdna.PRODUCT_BITS, rdna.C_BITS)
    # A subnormal that rule 9 flushes must be out of range, and so be a doubt.
    doubted = all(x.min_exponent < BYTES.least for x in operands if is_flushed(x))
    if usual and doubted and d in (F32, F16, BF16) and rule.block_size <= rdna.LONGEST_BLOCK:
        shared = {"length": rule.block_size, "kept_bits": d.fraction_bits}
        shared["narrowing"] = _narrowing(rule.rounded_format)
        step = (
            rdna.RoundDownStep(**shared, group_size=rule.group_size)
            if isinstance(rule, RoundDownSum)
            else rdna.ComplementStep(**shared)
        )
        a, b = (Packing(format=format, exponents=BYTES) for format in operands)
        yield Plan(step, a, b, Packing(format=d, lowest=rdna.LOWEST_C), None)


def _aligning_plan(
    rule: Arithmetic, step: Step, alignment: Alignment, nan: int, **how: Any
) -> Plan:
    a, b = (
        Packing(
            format=format,
            exponents=alignment.exponents,
            scale_format=rule.scale_format,
            scale_block=rule.scale_block,
            lift=_lift(format, alignment.exponents),
            **how,
        )
        for format in (rule.a_format, rule.b_format)
    )
    # Below the floor, a c needs no exponent of its own.
    floored = alignment.lowest in values_of(rule, Role.EXPONENT)
    lowest = _NORMAL + F32.fraction_bits
    c = Packing(format=rule.d_format, lowest=lowest if floored else max(lowest, alignment.lowest))
    return Plan(step, a, b, c, nan)


def _lift(format: Format, exponents: Exponents) -> int:
    return max(0, _NORMAL - _last_place(format)) if exponents == WORDS else 0


def _alignment(rule: Any, exponents: Exponents, depth: int, headroom: int) -> Alignment | None:
    """Results have bits down to `depth` below the exponent, and terms `headroom` above it."""
    floor = min(values_of(rule, Role.EXPONENT), default=_NORMAL)
    lowest = max(_NORMAL + 1 + depth, exponents.zero_product, floor)
    least = sum(max(low, exponents.least) for low, _ in _exponent_ranges(rule))
    lift = _lift(rule.a_format, exponents) + _lift(rule.b_format, exponents)
    if rule.fraction_bits < 1 or lowest > 0:
        return None
    return Alignment(
        fraction_bits=rule.fraction_bits,
        exponents=exponents,
        lowest=lowest,
        reaches_lowest=floor < lowest and least - depth < lowest,
        highest=F32.max_exponent - 2 - headroom - lift,
        lift=lift,
    )


def _aligned_step(rule: arithmetic.AlignedSum, exponents: Exponents) -> AlignedStep | None:
    d, bits, nearest = rule.d_format, rule.fraction_bits, rule.rounding is Rounding.NEAREST_EVEN
    fits_f32 = d == F32 or (d.exponent_bits <= F32.exponent_bits and d.width <= 16)
    toward_zero = rule.rounding is Rounding.TOWARD_ZERO and d.min_exponent == _NORMAL
    # Rounding to nearest goes through an f32 that is rounded to odd, and so needs two bits more.
    rounds = toward_zero or (nearest and rule.result_bits != F32.fraction_bits - 1)
    alignment = _alignment(rule, exponents, bits, 2)
    if not (alignment and fits_f32 and rounds and bits <= 26 and rule.result_bits >= 1):
        return None
    narrowing = replace(_narrowing(d), nearest=nearest, kept_bits=rule.result_bits)
    return AlignedStep(length=rule.block_size, alignment=alignment, narrowing=narrowing)


def _aligned_sum(rule: arithmetic.AlignedSum, exponents: Exponents) -> Plan | None:
    step = _aligned_step(rule, exponents)
    if step is None or rule.scale_format not in (None, UE8M0):
        return None
    return _aligning_plan(rule, step, step.alignment, rule.d_format.all_ones)


def _widened_halves(rule: arithmetic.WidenedHalves, exponents: Exponents) -> Plan | None:
    half, d = _aligned_step(rule.half, exponents), rule.d_format
    if half is None or type(rule.half) is not arithmetic.AlignedSum or d not in (F16, F32):
        return None
    step = WidenedStep(length=rule.block_size, half=half, narrowing=_narrowing(d))
    return _aligning_plan(rule, step, half.alignment, d.quiet_nan, widened_to=rule.half.a_format)


def _grouped_sum(rule: arithmetic.GroupedSum, exponents: Exponents) -> Plan | None:
    a, b, bits, size = rule.a_format, rule.b_format, rule.fraction_bits, rule.group_size
    # A scaled group has bits from `above` over its exponent down to `below` under it.
    above = a.max_exponent + b.max_exponent + 4 + size.bit_length()
    below = 2 * rule.scale_format.fraction_bits - _last_place(a) - _last_place(b)
    total_bits = above + (rule.block_size // size).bit_length() + bits
    exact = above + below <= _PRECISION and total_bits <= F64.fraction_bits
    # A group that is small enough to lose bits as a subnormal lies wholly below the last kept bit.
    alignment = _alignment(rule, exponents, bits + _PRECISION, above)
    if not (alignment and exact and rule.d_format == F32 and rule.rounding is Rounding.TOWARD_ZERO):
        return None
    step = GroupedStep(
        length=rule.block_size, alignment=alignment, group_size=size, kept_bits=rule.result_bits
    )
    return _aligning_plan(rule, step, alignment, F32.all_ones, scale_exponents=True)


def _floored_sum(rule: arithmetic.FlooredSum, exponents: Exponents) -> Plan | None:
    extra_bits = rule.sum_bits - rule.fraction_bits
    # Each product is below 4 at its own exponent, and further below in a narrow format.
    product = prod(2 - 2.0**-x.fraction_bits for x in (rule.a_format, rule.b_format))
    narrow = isinstance(rule, NarrowSum)
    most = rule.block_size * product + 4 if narrow else 4 << rule.block_size.bit_length()
    exact = (
        most <= 2.0 ** (31 - rule.fraction_bits)
        and 0 <= extra_bits <= _PRECISION - LOW_BITS
        and F32.fraction_bits <= rule.normalised_bits <= extra_bits + 31
    )
    alignment = _alignment(rule, exponents, rule.sum_bits, 2)
    if not (alignment and exact and _nearest_f32(rule)):
        return None
    step = FlooredStep(
        length=rule.block_size,
        alignment=alignment,
        extra_bits=extra_bits,
        normalised_bits=rule.normalised_bits,
        lanes=rule.lanes,
        c_reach=rule.c_reach,
    )
    if isinstance(rule, NarrowSum):
        if rule.group_bits > rule.fraction_bits:
            return None
        step = NarrowStep(**vars(step), group_size=rule.group_size, group_bits=rule.group_bits)
    return _aligning_plan(rule, step, alignment, F32.sign_bit | F32.quiet_nan)


_ALIGNING: dict[type[Arithmetic], Callable[[Any, Exponents], Plan | None]] = {
    arithmetic.AlignedSum: _aligned_sum,
    arithmetic.ScaledSum: _aligned_sum,
    arithmetic.GroupedSum: _grouped_sum,
    arithmetic.WidenedHalves: _widened_halves,
    arithmetic.FlooredSum: _floored_sum,
    NarrowSum: _floored_sum,
    ScaledNarrowSum: _floored_sum,
}
