"""That a vector plan's emitted instructions equal the oracle, wherever they raise no doubt.

A kernel packs operands, starts a total from c, takes steps along K, and finishes. Between steps a
total either `holds` the oracle's running result, or is not finite, which is a doubt.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec.arithmetic.ieee import ieee_convert
from mmaspec.arithmetic.integers import all_, any_, not_, select
from mmaspec.arithmetic.numbers import decode
from mmaspec.arithmetic.parameters import Role, values_of
from mmaspec.backends.lanes import FLOAT32, MASK, Lanes
from mmaspec.fast.generated import storage
from mmaspec.fast.vector import packing as packings
from mmaspec.fast.vector.packing import Packing
from mmaspec.fast.vector.plans import Plan, plans_for
from mmaspec.fast.vector.steps import Products
from mmaspec.formats import F32, Format
from mmaspec_proofs.lemmas import Implication, Lemma
from mmaspec_proofs.theorems.definitions import finite, implies, result
from mmaspec_proofs.theorems.kernels.machine import NEAREST, Machine, wrap


def plans(rule: Arithmetic) -> tuple[Plan, ...]:
    """The plans that `gemm` runs for an arithmetic."""
    return plans_for(rule, math.lcm(rule.block_size, rule.scale_block or 1), host_flushes=False)


class Packed(NamedTuple):
    """An operand as a panel holds it, and whether it marks its line as doubtful."""

    value: Any
    exponent: Any
    marked: Any


def pack(packing: Packing, bits: int, scale: int) -> Packed:
    """What the kernel makes of one code, with its scale if it has one."""
    machine, decoded = Machine(), None
    if format := packing.scale_format:
        decoded = packings.decode(machine.lanes(scale, storage(format)), format, packing.element)
    value, exponent, doubt = packing.unpack(machine.lanes(bits, storage(packing.format)), decoded)
    assert packing.exponents and machine.defined is True
    return Packed(machine[value], machine[exponent.to(packing.exponents.element)], machine[doubt])


def with_scales(rule: Arithmetic, x: Operands) -> list[tuple[int, int, int, int]]:
    """Each position's a and its scale, and b and its scale."""
    scale_a, scale_b = (
        [scales[at // rule.scale_block] if scales else 0 for at in range(len(x.a))]
        for scales in (x.scale_a, x.scale_b)
    )
    return list(zip(x.a, scale_a, x.b, scale_b, strict=True))


class Given(Products):
    """The products of a step, from values and not from memory."""

    def __init__(self, machine: Machine, element: Any, pairs: list[tuple[Packed, Packed]]) -> None:
        vars(self).update(machine=machine, element=element, pairs=pairs)

    machine: Machine
    element: Any
    pairs: list[tuple[Packed, Packed]]

    def factors(self, position: int) -> tuple[Lanes, Lanes]:
        a, b = (self.machine.lanes(x.value, FLOAT32) for x in self.pairs[position])
        return a, b

    def exponents(self, position: int) -> tuple[Lanes, Lanes]:
        a, b = (self.machine.lanes(x.exponent, self.element) for x in self.pairs[position])
        return a, b


def products_of(machine: Machine, plan: Plan, rule: Arithmetic, x: Operands) -> Given:
    """One block's operands, packed."""
    assert plan.a.exponents
    pairs = [(pack(plan.a, a, p), pack(plan.b, b, q)) for a, p, b, q in with_scales(rule, x)]
    return Given(machine, plan.a.exponents.element, pairs)


def is_finite(total: int) -> Any:
    """Whether an f32 is no doubt."""
    return (total & F32.infinity) != F32.infinity


def as_total(code: int, format: Format) -> Any:
    """A code as an f32, exactly."""
    return wrap(code if format == F32 else ieee_convert(decode(code, format), F32, NEAREST), 32)


def least_of(plan: Plan, rule: Arithmetic) -> int:
    """The least exponent of a total, other than zero, that a step can go on from."""
    alignment = plan.step.alignment  # type: ignore[attr-defined]
    guarded = alignment.reaches_lowest or alignment.lowest in values_of(rule, Role.EXPONENT)
    return int(F32.min_exponent if guarded else alignment.lowest)


def holds(total: int, code: int, format: Format, least: int) -> Any:
    """The total is that finite code, and is zero or at least 2**least."""
    magnitude = total & F32.all_ones
    in_range = (magnitude == 0) | (magnitude >= least + F32.bias << F32.fraction_bits)
    return finite(decode(code, format)) & (total == as_total(code, format)) & in_range


def step_of(plan: Plan, rule: Arithmetic, x: Operands, total: int, special: int) -> Any:
    """One plan's step is right. `special` is a c that `start` sets aside."""
    machine, format, least = Machine(), rule.d_format, least_of(plan, rule)
    products = products_of(machine, plan, rule, x)
    after = machine[plan.step.add(products, machine.lanes(total, FLOAT32))]
    unmarked = not_(any_(one.marked for pair in products.pairs for one in pair))
    given = not_(is_finite(total)) | holds(total, x.c, format, least)

    right = is_finite(total) & holds(after, result(rule, x), format, least)
    aside, kept = decode(special, format), result(rule, replace(x, c=special))
    right &= implies(aside.infinite, kept == special)
    sure = implies(given & unmarked, machine.defined & implies(is_finite(after), right))
    return sure & implies(aside.nan, kept == plan.nan)


@Lemma
def steps_are_right(rule: Arithmetic, x: Operands, total: int, special: int) -> Implication:
    return Implication(True, all_(step_of(plan, rule, x, total, special) for plan in plans(rule)))


@Lemma.tight
def ends_of(
    packing: Packing, nan: int, least: int, c: int, d: int, total: int, marked: Any
) -> Implication:
    """What `start` makes of c, and what `finish` makes of a total that holds d."""
    machine, format = Machine(), packing.format
    plan: Any = Plan(None, packing, packing, packing, nan)  # type: ignore[arg-type]
    code, number = machine.lanes(c, storage(format)), decode(c, format)
    start = machine[plan.start(code)]
    started = select(
        finite(number), not_(is_finite(start)) | holds(start, c, format, least), start == 0
    )

    ending = plan.finish(code, machine.lanes(total, FLOAT32), machine.lanes(marked, MASK))
    out, doubt = machine[ending[0]] & (1 << format.storage_bits) - 1, machine[ending[1]]
    sure = not_(marked) & is_finite(total) & select(number.infinite, out == c, out == d)
    given = not_(is_finite(total)) | holds(total, d, format, least)
    finished = implies(given & not_(doubt), select(number.nan, out == nan, sure))
    return Implication(True, machine.defined & started & finished)


@Lemma
def ends_are_right(rule: Arithmetic, *unknowns: int) -> Implication:
    ends = (ends_of.statement(*of_ends(plan, rule), *unknowns).holds for plan in plans(rule))
    return Implication(True, all_(ends))


def of_ends(plan: Plan, rule: Arithmetic) -> tuple[Packing, int, int]:
    """All of a plan that its ends depend on."""
    assert not plan.ieee and plan.nan is not None
    return plan.c, plan.nan, least_of(plan, rule)
