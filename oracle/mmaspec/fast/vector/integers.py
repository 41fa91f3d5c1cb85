"""The step of rule 12. Small integers are exact in f32, and so are short sums of their products."""

from dataclasses import dataclass

from mmaspec.backends.lanes import FLOAT32, INT32, Lanes
from mmaspec.fast.vector.steps import Products, Step


@dataclass(frozen=True, kw_only=True)
class IntegerStep(Step):
    """Its total is an int32, and is never in doubt."""

    saturates: bool

    def add(self, products: Products, c: Lanes) -> Lanes:
        total = c.code.constant(0, FLOAT32, c.width)
        for k in range(self.length):
            a, b = products.factors(k)
            total = a.call("fmuladd", b, total)  # Fused or not, it is exact.
        count = total.to(INT32)
        return c.call("sadd.sat", count) if self.saturates else c + count
