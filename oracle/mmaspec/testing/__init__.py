"""Assertions for testing a GEMM kernel, with a bound on each result in place of a tolerance."""

from mmaspec.testing.checking import assert_close, check_close
from mmaspec.testing.inputs import exact_inputs
from mmaspec.testing.verdict import Verdict

__all__ = ["Verdict", "assert_close", "check_close", "exact_inputs"]
