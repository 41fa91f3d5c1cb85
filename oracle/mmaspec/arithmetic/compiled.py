"""Rule 8: instructions that NVIDIA's compiler builds from other instructions."""

from dataclasses import dataclass

from mmaspec.arithmetic.agreement import Unspecified
from mmaspec.arithmetic.aligned_sum import AlignedSum
from mmaspec.arithmetic.ieee import ieee_convert, ieee_sum
from mmaspec.arithmetic.numbers import Number, decode
from mmaspec.arithmetic.parameters import Role, parameter
from mmaspec.arithmetic.rounding import Rounding
from mmaspec.arithmetic.rule import Arithmetic, Operands
from mmaspec.arithmetic.stages import stage
from mmaspec.formats import F16, F32, Format

NEAREST = Rounding.NEAREST_EVEN


@stage
def widen(bits: int, format: Format) -> int:
    """An fp8 number as an f16, exactly. It takes its f16 exponent."""
    return ieee_convert(decode(bits, format), F16, NEAREST)


@dataclass(frozen=True, kw_only=True)
class WidenedHalves(Arithmetic):
    """fp8 widened to f16: two f16 blocks chained from +0, then a scalar addition of c."""

    number = 8
    name = "widened-halves"
    unspecified = frozenset({Unspecified.NAN_BITS})
    compiled = True

    block_size: int = parameter(Role.SIZE, "L")
    half: AlignedSum = parameter(
        Role.RULE, "", "widened to f16 and summed as two {}; c added last, rounded to nearest even"
    )
    """The architecture's f16 block, which takes half of the products."""

    def block(self, operands: Operands) -> int:
        partial = self.halves(operands, 0)
        addends = [decode(operands.c, self.c_format), decode(partial, self.d_format)]
        return ieee_sum(addends, self.d_format, NEAREST)

    def halves(self, operands: Operands, partial: int) -> int:
        """The two f16 blocks, chained from `partial`."""
        for residues in ((0, 1), (2, 3)):
            positions = [k for k in range(self.block_size) if k % 4 in residues]
            a = [widen(operands.a[k], self.a_format) for k in positions]
            b = [widen(operands.b[k], self.b_format) for k in positions]
            partial = self.half.block(Operands(a, b, partial))
        return partial


@dataclass(frozen=True, kw_only=True)
class ConvertedSum(Arithmetic):
    """wmma with two accumulator types: the f32 instruction, with a conversion before or after."""

    number = 8
    name = "converted-sum"
    unspecified = frozenset({Unspecified.NAN_BITS})
    compiled = True

    block_size: int = parameter(Role.SIZE, "L")
    inner: AlignedSum = parameter(
        Role.RULE, "", "in f32 as {}; f16 converted from or to that, rounded to nearest even"
    )
    """The architecture's block with an f32 accumulator."""

    def block(self, operands: Operands) -> int:
        c = _converted(operands.c, self.c_format, F32)
        return _converted(self.inner.dot(operands.a, operands.b, c), F32, self.d_format)


def _converted(bits: int, source: Format, target: Format) -> int:
    return bits if source == target else ieee_convert(decode(bits, source), target, NEAREST)


def _add(x: Number, y: Number) -> Number:
    """An f32 addition; or, where x is an exact product, a fused multiply-add."""
    return decode(ieee_sum([x, y], F32, NEAREST), F32)


def _round(product: Number) -> Number:
    """An f32 multiplication."""
    return decode(ieee_convert(product, F32, NEAREST), F32)


@dataclass(frozen=True, kw_only=True)
class ScalarSum(Arithmetic):
    """Four f16 products, summed by scalar f32 operations with no tensor core."""

    number = 8
    name = "scalar-sum"
    unspecified = frozenset({Unspecified.NAN_BITS})
    compiled = True

    block_size: int = parameter(Role.SIZE, "L", "scalar f32 operations, with no tensor core", 4)

    def block(self, operands: Operands) -> int:
        p0, p1, p2, p3, c = self.terms(operands)
        if self.d_format == F16:
            result = _add(_add(c, _add(p1, _round(p0))), _add(p3, _round(p2)))
            return ieee_convert(result, F16, NEAREST)
        partial = decode(0, F32)
        for product in (p0, p1, p2, p3):
            partial = _add(product, partial)
        return ieee_sum([c, partial], F32, NEAREST)
