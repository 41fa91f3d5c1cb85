"""Users' properties.

The CPU seconds that `check_property` takes to settle each claim about H100's f16 instruction, with
all 16 products. Each starts with no lemma proved, and an `unknown` counts as an infinite time.
"""

import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import mmaspec
from benchmarks.figures import Figure
from mmaspec_proofs import all_, check_property, not_

Function = Callable[..., Any]


def _is_close(dot: Function, a: Any, b: Any, c: Any) -> Any:
    d, terms = dot(a, b, c), [*(x * y for x, y in zip(a, b, strict=True)), c]
    bound = 17 * 2.0**-25 * sum(map(abs, terms)) + d.ulp
    return not_(d.is_finite) | (abs(d - sum(terms)) <= bound)


PROPERTIES: dict[str, tuple[Function, Function | None]] = {
    "Exchanging a and b": (lambda dot, a, b, c: dot(a, b, c) == dot(b, a, c), None),
    "Reversing the products": (lambda dot, a, b, c: dot(a, b, c) == dot(a[::-1], b[::-1], c), None),
    "Negating a and c negates the value": (
        lambda dot, a, b, c: dot([-x for x in a], b, -c).same_value(-dot(a, b, c)),
        None,
    ),
    "Negating a and c flips the sign bit": (
        lambda dot, a, b, c: dot([-x for x in a], b, -c) == -dot(a, b, c),
        None,
    ),
    "d ≥ c for finite non-negative terms": (
        lambda dot, a, b, c: dot(a, b, c) >= c,
        lambda a, b, c: all_(x.is_finite & (x >= 0.0) for x in [*a, *b, c]),
    ),
    "Exact for integers up to 8": (
        lambda dot, a, b, c: dot(a, b, c) == sum(x * y for x, y in zip(a, b, strict=True)) + c,
        lambda a, b, c: all_(x.is_integer & (abs(x) <= 8.0) for x in [*a, *b, c]),
    ),
    "An error bound, with no subnormal operand": (
        _is_close,
        lambda a, b, c: all_(not_(x.is_subnormal) for x in [*a, *b, c]),
    ),
}


def run() -> Iterator[Figure]:
    """The figures."""
    op = mmaspec.default_instruction("H100", "f16")
    for name, (claim, given) in PROPERTIES.items():
        start = time.process_time()
        verdict = check_property(op, claim, given=given, products=16, timeout=30).verdict
        seconds = math.inf if verdict == "unknown" else time.process_time() - start
        yield Figure(name, seconds, "s", at_most=None if claim is _is_close else 30, detail=verdict)
