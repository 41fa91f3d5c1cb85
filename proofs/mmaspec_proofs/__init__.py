"""Machine-checked theorems about the oracle, and inputs that tell units apart."""

from mmaspec.arithmetic.integers import all_, any_, not_
from mmaspec_proofs.checking import Result
from mmaspec_proofs.distinguishing import Distinction, distinguish
from mmaspec_proofs.properties import Float, Outcome, check_property, select
from mmaspec_proofs.runner import prove

__all__ = [
    "Distinction",
    "Float",
    "Outcome",
    "Result",
    "all_",
    "any_",
    "check_property",
    "distinguish",
    "not_",
    "prove",
    "select",
]
