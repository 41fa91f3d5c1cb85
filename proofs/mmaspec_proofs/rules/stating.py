"""The words in which a rule's file lists its claims."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from mmaspec.arithmetic import Arithmetic
from mmaspec.formats import Format, Specials
from mmaspec.workloads.recurrence import has_bound
from mmaspec_proofs.theorems.claims import Arguments
from mmaspec_proofs.theorems.kernels.statements import plans


@dataclass(frozen=True)
class Refuted:
    """A claim is false, and these candidates, tried before the claim's own, find a witness."""

    candidates: Callable[[Any], Iterable[Arguments]]


Statements = dict[str, bool | Callable[..., None] | Refuted | None]
"""For each "theorem/claim", whether it is true of a built-in arithmetic, or None if not stated.

In place of True there may be hints of the rule's own, as `Lemma.proof` takes them, and in place of
False a `Refuted`.
"""

Listing = Callable[[Any], Statements]

STATED: dict[str, Listing] = {}


def states(kind: type[Arithmetic]) -> Callable[[Listing], Listing]:
    """Decorates the function that lists the claims about a rule's arithmetics."""
    return lambda function: STATED.setdefault(kind.name, function)


def where(stated: object, expected: Any = True) -> Any:
    """A claim that only makes sense under a condition on the parameters."""
    return expected if stated else None


def defined(rule: Arithmetic) -> Statements:
    """What is stated of every rule that has a definition."""
    folds = type(rule).dot is Arithmetic.dot and rule.c_format == rule.d_format
    return {
        "definition/one-block": True,
        "definition/blocks": where(folds),
        "definition/chain": True,
        "preconditions/stages": True,
    }


def usual(rule: Arithmetic) -> Statements:
    """What is stated of most floating-point rules, with the commonest verdict."""
    chains = rule.c_format == rule.d_format
    whole_scales = rule.block_size % (rule.scale_block or 1) == 0
    return defined(rule) | {
        "definition/instruction": True,
        "definition/terms": True,
        "ieee-rounding/decoding": True,
        "ieee-rounding/rounding": True,
        "chain-order/two-blocks": where(chains and whole_scales, False),
        "correctly-rounded/exact-sum": False,
        "correctly-rounded/ascending-sum": False,
        "product-bound/induction": where(has_bound(rule)),
        "product-bound/addition": where(has_bound(rule)),
        "sign-symmetry/negation": True,
        "monotonic/in-c": True,
        "monotonic/in-a-product": False,
        "zero-padding/any-zero": True,
        "zero-padding/empty-block": where(chains),
        "scaling/doubling": True,
        "special-values/propagation": True,
    }


ALIGNING: Statements = {
    "lossless/aligned": True,
    "error-bound/one-block": True,
    "accumulator-width/enough": True,
    "accumulator-width/one-fewer": False,
}
"""What is stated of the rules that align their terms to one exponent."""


def kernels(rule: Arithmetic) -> Statements:
    """What is stated of an arithmetic's vector plans, if it has any."""
    return dict.fromkeys(["kernels/step", "kernels/ends"], where(plans(rule)))


def ieee_operands(rule: Arithmetic, own: Format) -> bool:
    """Whether SMT-LIB has the formats of a and b, and an operation's own format holds them."""
    return all(
        format.specials is Specials.IEEE
        and format.exponent_bits <= own.exponent_bits
        and format.fraction_bits <= own.fraction_bits
        for format in (rule.a_format, rule.b_format)
    )
