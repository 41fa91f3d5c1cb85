"""Proving two integer units equal, where they add the same products in other blocks."""

import time
from contextlib import suppress
from typing import Any

from mmaspec.arithmetic.fixed_point import as_fixed
from mmaspec.arithmetic.integer_sum import saturate, wrap
from mmaspec.arithmetic.integers import maximum, minimum, not_
from mmaspec.arithmetic.numbers import decode
from mmaspec.backends.smtlib import Query, Theory
from mmaspec.backends.symbolic import any_operands
from mmaspec.search.contest import Contest
from mmaspec_proofs.encoding import calls_of
from mmaspec_proofs.lemmas import Prover, Unproved


def equal_as_integers(pair: Contest, prover: Prover, deadline: float) -> bool:
    """Whether z3 proves it: each block's value is linear in its sum, and so the last ones meet."""
    first, second = pair.units
    format, unknown = first.d_format, any_operands(first.arithmetic, pair.length)

    def have(claim: Any, given: list[Any], hidden: list[Any], theory: Theory = Theory.BITS) -> Any:
        if (seconds := deadline - time.monotonic()) <= 0:
            raise Unproved("timed out")
        prover.timeout, symbols = seconds, [x for x in hidden if not isinstance(x, int)]
        prover.refute("integers", Query([*given, not_(claim)], symbols, theory))
        return claim

    def value(bits: Any) -> Any:
        return as_fixed(decode(bits, format)).count

    with suppress(Unproved):
        facts, values, low = [], [], -format.sign_bit
        for call in calls_of(lambda: [op.chain(unknown) for op in pair.units], wrap, saturate):
            total = call.arguments[0].count
            wrapped = total - ((total - low) >> format.width << format.width)
            linear = wrapped if call.stage is wrap else minimum(maximum(total, low), format.largest)
            values.append(value(call.result))
            facts.append(have(values[-1] == linear, [], [total]))
        products = [as_fixed(x).count for x in first.arithmetic.products(unknown)]
        x, y = first.chain(unknown), second.chain(unknown)
        equal = have(value(x) == value(y), facts, values + products, Theory.LINEAR)
        have(x == y, [equal], [x, y])
        return True
    return False
