"""The proof of a step: each lemma, applied to the values that the kernel really computes."""

from dataclasses import replace
from typing import Any

from mmaspec.arithmetic import AlignedSum, FlooredSum, Operands
from mmaspec.arithmetic.fixed_point import Fixed, add, truncate
from mmaspec.arithmetic.integers import maximum
from mmaspec.arithmetic.numbers import apply_special, decode, find_special, largest_exponent
from mmaspec.arithmetic.parameters import Role, values_of
from mmaspec.fast.vector.plans import Plan
from mmaspec.formats import F16, F32
from mmaspec_proofs.lemmas import Proof
from mmaspec_proofs.theorems.definitions import terms_of
from mmaspec_proofs.theorems.kernels import products as lemmas
from mmaspec_proofs.theorems.kernels import sums
from mmaspec_proofs.theorems.kernels.machine import Machine, float_multiply
from mmaspec_proofs.theorems.kernels.statements import least_of, products_of, with_scales
from mmaspec_proofs.theorems.stage_facts import Ending, calls_in

Rule = AlignedSum | FlooredSum


def follow_step(proof: Proof, plan: Plan, rule: Rule, x: Operands, before: int, aside: int) -> None:
    """Add the facts that show one plan's step to be right."""
    follower, step = _Follower(proof, plan, rule, x, before), plan.step
    layout = sums.run_cut(step, before, [0] * step.length, [0] * step.length)[1]
    floors = [call.arguments[1] for call in calls_in(rule, x, largest_exponent)]
    lanes = list(map(follower.find_largest, layout.lanes, floors))
    totals = [
        follower.add_up(lanes, at, [group for group in layout.groups if group[0] in positions])
        for at, positions in enumerate(layout.lanes)
    ]
    floored = isinstance(rule, FlooredSum) and replace(rule, a_format=F16, b_format=F16)
    oracle = follower.parts, totals, find_special(terms_of(rule, x))
    proof.use(sums.step_ends_rightly, follower.block, Ending.of(rule), floored, lanes, *oracle)
    (call,) = calls_in(rule, replace(x, c=aside), apply_special)
    proof.use(sums.special_c_comes_back, *call.arguments[:2], aside, *call.arguments[2:])


class _Follower:
    def __init__(self, proof: Proof, plan: Plan, rule: Rule, x: Operands, before: int) -> None:
        step: Any = plan.step
        self.proof, self.rule, self.alignment = proof, rule, step.alignment
        self.least, of_total = lemmas.least_product(plan.a, plan.b), least_of(plan, rule)
        # The lowest reach that keeps a total in range, so that many formats share it.
        depth = max(values_of(rule, Role.KEPT_BITS)[:2])
        reach = self.alignment.exponents.zero_product
        if of_total > F32.min_exponent:
            reach = min(self.least, of_total + depth)
        self.block = sums.Block(step, rule.d_format, of_total, reach, before, x.c)
        self.pairs, codes = products_of(Machine(), plan, rule, x).pairs, with_scales(rule, x)
        self.products = [lemmas.product_of(plan.a, plan.b, *own) for own in codes]
        self.parts: list[int] = []
        for own in codes:
            proof.use(lemmas.product_is_exact, self.alignment, plan.a, plan.b, *own)

    def find_largest(self, positions: list[int], floor: int) -> sums.Lane:
        packed = [lemmas.exponent_of(self.alignment, *self.pairs[at]) for at in positions]
        bare, held = [sums.bare(self.products[at]) for at in positions], self.alignment.exponents
        self.proof.use(sums.largest_is_found, packed, bare, floor, held, self.least)
        lane = sums.Lane(maximum(*packed), largest_exponent(bare, floor), floor)
        self.proof.use(sums.reach_is_low, lane, self.least, self.block.reach)
        return lane

    def add_up(self, lanes: list[sums.Lane], at: int, groups: list[list[int]]) -> Fixed:
        """The oracle's sum for one lane. The kernel's parts of it join `parts`."""
        self.proof.use(sums.binade_is_right, self.block, lanes, at)
        lane, binade = lanes[at], sums.binades_of(self.block, lanes)[at]
        exponent, counts = sums.exponent_of(self.block, lane), []
        for group in groups:
            ours, theirs = zip(
                *(self._align(k, lane, binade, exponent) for k in group), strict=True
            )
            self.proof.use(sums.part_is_exact, self.alignment, ours, theirs)
            self.parts.append(sums.wrapped_sum(ours))
            counts.append(theirs)
        c = truncate(decode(self.block.c, self.block.format), exponent, self.rule.fraction_bits)
        others = [c] if isinstance(self.rule, AlignedSum) else []
        self.proof.use(sums.parts_add_up, self.parts[-len(groups) :], counts, others)
        return add([count for group in (*counts, others) for count in group])

    def _align(
        self, position: int, lane: sums.Lane, binade: int, exponent: int
    ) -> tuple[int, Fixed]:
        product, alignment = replace(self.products[position], min_exponent=0), self.alignment
        value = float_multiply(*(factor.value for factor in self.pairs[position]))
        self.proof.use(sums.reach_follows, alignment, sums.bare(product), lane, exponent)
        self.proof.use(lemmas.aligning_truncates, alignment, product, value, binade, exponent)
        ours = lemmas.aligned(alignment, value, binade)
        return ours, truncate(product, exponent, alignment.fraction_bits)
