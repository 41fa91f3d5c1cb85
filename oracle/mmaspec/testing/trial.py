"""A kernel's results, beside the bound that they should keep to."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from mmaspec.formats import F64, Format, Specials
from mmaspec.matmul.quantisation import Values, largest_value
from mmaspec.values.arrays import to_values
from mmaspec.values.recode import Flags, recode
from mmaspec.workloads.envelope import Envelope, Product, envelope
from mmaspec.workloads.order_family import Family

_MAY_SATURATE = 8
"""A kernel may saturate as it casts to a type of so few bits."""


@dataclass(frozen=True)
class Trial:
    """Results with one batch dimension, and how they are said to have been computed."""

    d: Values
    product: Product
    family: Family

    @cached_property
    def envelope(self) -> Envelope:
        """The bound on each result."""
        return envelope(self.family, self.product)

    @cached_property
    def outside(self) -> Flags:
        """Where no order of the family can give the result."""
        (exact, radius, overflows), d, format = self.envelope, self.d, self.family.output
        if format.integer:
            outside: Flags = (d != exact) & (radius == 0)
            return outside
        special = ~np.isfinite(d)
        with np.errstate(all="ignore"):
            low, high = rounded(exact - radius, format), rounded(exact + radius, format)
        if format.width <= _MAY_SATURATE:
            largest = largest_value(format)
            special |= (np.abs(d) == largest) & ~np.isnan(exact)
            if format.specials is not Specials.IEEE:
                overflows = overflows | (np.isnan(d) & (np.isinf(low) | np.isinf(high)))
            low, high = np.minimum(low, largest), np.maximum(high, -largest)
        finite = (low <= d) & (d <= high) | (special & overflows)
        inside = np.where(np.isfinite(exact), finite, special & (d != -exact))
        return ~inside & np.isfinite(radius)

    def part(self, batch: int, rows: Any, columns: Any) -> Self:
        """Some rows and columns of one product."""
        one = slice(batch, batch + 1)
        part = self.product.part(one, rows, columns)
        return replace(self, d=self.d[one, rows][..., columns], product=part)

    def with_bits(self, a: Any, b: Any) -> Self:
        """The same, with other elements of A and of B transposed."""
        x = self.product
        return replace(self, product=replace(x, a=replace(x.a, bits=a), b=replace(x.b, bits=b)))


def rounded(values: Values, format: Format) -> Values:
    """To nearest even. Beyond the format's range is infinite, even if it has no infinity."""
    cast = to_values(recode(values.view(np.uint64), F64, format)[0], format)
    return np.where(np.isnan(cast) & ~np.isnan(values), np.copysign(np.inf, values), cast)
