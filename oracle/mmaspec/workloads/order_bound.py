"""`accuracy`'s bound: the recurrence where it can follow the order, and else the envelope."""

import math
from dataclasses import replace

import numpy as np

from mmaspec.matmul.quantisation import Values
from mmaspec.workloads.envelope import Product, envelope
from mmaspec.workloads.exact_matrix import ExactMatrix
from mmaspec.workloads.operand_rounding import Operand
from mmaspec.workloads.order_family import Family
from mmaspec.workloads.product_bound import is_followed, product_bound
from mmaspec.workloads.recurrence import has_bound
from mmaspec.workloads.sparse_products import sparse_bound
from mmaspec.workloads.step_losses import rounding_loss

_SAFETY = 1 + 2.0**-40


def worst_error(
    family: Family, a: Operand, b: Operand, c: Values, alpha: float, exact: ExactMatrix
) -> float:
    """What no finite element of alpha·a·bᵀ + c is further than from `exact`. It may be infinite."""
    (op,), route = family.ops, family.route
    if not has_bound(op.arithmetic):
        return math.inf
    if is_followed(route.order):
        bounds = (sparse_bound if op.sparsity else product_bound)(op, a, b, c, route)
        if family.output == route.total_format:
            return float(bounds.max())
    else:
        sides = _batched(replace(a, format=op.a_format)), _batched(replace(b, format=op.b_format))
        found = envelope(family, Product(*sides, c[None], np.zeros_like(c[None]), alpha))
        if not np.isfinite(found.exact).all():
            return math.inf
        # Split operands have a product of their own, which leaves out the lowest pieces.
        bounds = found.radius[0] + _magnitudes(ExactMatrix.of(found.exact[0]) - exact)
    cast = rounding_loss(family.output)
    with np.errstate(over="ignore"):
        worst = (bounds * cast.error + _magnitudes(exact) * cast.after).max()
        return float((worst + cast.fixed) * _SAFETY)


def _batched(x: Operand) -> Operand:
    scales = None if x.scale_bits is None else x.scale_bits[None]
    return replace(x, bits=x.bits[None], scale_bits=scales)


def _magnitudes(matrix: ExactMatrix) -> Values:
    """At least each element's, but for a rounding."""
    counts, exponent = matrix.approximate()
    with np.errstate(all="ignore"):
        sizes: Values = np.ldexp(np.abs(counts) + (exponent > matrix.exponent), exponent)
    return sizes
