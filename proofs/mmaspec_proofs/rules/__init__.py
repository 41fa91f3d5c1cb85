"""What is stated of each rule, and its definition: a file to a rule, found by its presence.

Of a rule that has no file, every theorem reports "not stated".
"""

import importlib
import pkgutil

from mmaspec.arithmetic import Arithmetic, Rounding
from mmaspec_proofs.rules.stating import STATED, Statements

_BY_THE_FLOAT_THEORY = (
    "ieee-rounding/rounding",
    "ieee-operations/",
    "single-product/",
    "correctly-rounded/exact-sum",
    "lossless/",
)
"""These compare a rounding with SMT-LIB's, which has no rounding to odd."""


def statements(rule: Arithmetic) -> Statements:
    """The claims that are stated of an arithmetic."""
    stated = STATED[rule.name](rule) if rule.name in STATED else {}
    if getattr(rule, "rounding", None) is Rounding.ODD:
        stated = {x: stated[x] for x in stated if not x.startswith(_BY_THE_FLOAT_THEORY)}
    return {name: expected for name, expected in stated.items() if expected is not None}


for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
