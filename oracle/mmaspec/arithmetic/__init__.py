"""The specification: what a matrix unit computes, in integers alone.

The proofs and the compiled kernels come from running this very source on symbolic integers. So it
never branches on data: a choice that depends on an operand goes through `select`, and `if` only
ever looks at parameters. A rule is found by the presence of its file.
"""

import importlib
import pkgutil

from mmaspec.arithmetic.agreement import Unspecified
from mmaspec.arithmetic.aligned_sum import AlignedSum
from mmaspec.arithmetic.compiled import ScalarSum, WidenedHalves
from mmaspec.arithmetic.exact_sum import ExactSum
from mmaspec.arithmetic.floored_sum import FlooredSum
from mmaspec.arithmetic.fma_chain import FmaChain
from mmaspec.arithmetic.grouped_sum import GroupedSum
from mmaspec.arithmetic.pairwise_sum import PairwiseSum
from mmaspec.arithmetic.rounding import Rounding
from mmaspec.arithmetic.rule import RULES, Arithmetic, Operands
from mmaspec.arithmetic.scaled_sum import ScaledSum

__all__ = [
    "RULES",
    "AlignedSum",
    "Arithmetic",
    "ExactSum",
    "FlooredSum",
    "FmaChain",
    "GroupedSum",
    "Operands",
    "PairwiseSum",
    "Rounding",
    "ScalarSum",
    "ScaledSum",
    "Unspecified",
    "WidenedHalves",
]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
