"""What is stated of each rule, and its definition: a file to a rule, found by its presence.

Of a rule that has no file, every theorem reports "not stated".
"""

import importlib
import pkgutil

from mmaspec.arithmetic import Arithmetic
from mmaspec_proofs.rules.stating import STATED, Statements


def statements(rule: Arithmetic) -> Statements:
    """The claims that are stated of an arithmetic."""
    stated = STATED[rule.name](rule) if rule.name in STATED else {}
    return {name: expected for name, expected in stated.items() if expected is not None}


for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
