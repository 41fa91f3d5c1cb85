"""The IEEE 754 operations that a kernel does outside the matrix unit, to nearest even.

They work on bit patterns, keep subnormals, and give the format's usual quiet NaN.
"""

from typing import NamedTuple

import numpy as np

from mmaspec.arithmetic import FmaChain
from mmaspec.fast import engine, host
from mmaspec.formats import BF16, F16, F32, F64, Format
from mmaspec.matmul.resident import resident
from mmaspec.values.arrays import from_bits
from mmaspec.values.recode import Bits, recode


class Numbers(NamedTuple):
    """Bit patterns, with their format."""

    bits: Bits
    format: Format


_ONE = Numbers(np.array(F32.one, np.uint32), F32)
_MINUS_ZERO = Numbers(np.array(F32.sign_bit, np.uint32), F32)


def convert(x: Numbers, format: Format) -> Numbers:
    """x in a format. Where it has that format already, even a NaN keeps its bits."""
    if x.format == format:
        return x
    if (held := resident(x.bits)) is not None:
        return Numbers(held.converted(x.format, format), format)
    return Numbers(recode(x.bits, x.format, format)[0], format)


def add(x: Numbers, y: Numbers, format: Format) -> Numbers:
    """x + y. Integers wrap."""
    if format.integer:
        return Numbers((x.bits + y.bits) & x.bits.dtype.type(2**format.width - 1), format)
    if format in (F16, BF16) and x.format == y.format == format:
        # f32 has more than twice their bits, so rounding the sum twice is rounding it once.
        return convert(add(x, y, F32), format)
    if format == F32:
        x, y = _widened(x, format), _widened(y, format)
    return _on_host(np.add, x, y, format) or multiply_add(x, _ONE, y, format)


def multiply(x: Numbers, y: Numbers, format: Format) -> Numbers:
    """x · y."""
    return _on_host(np.multiply, x, y, format) or multiply_add(x, y, _MINUS_ZERO, format)


def multiply_add(x: Numbers, y: Numbers, z: Numbers, format: Format) -> Numbers:
    """x · y + z, rounded once."""
    if format in (F32, F64):  # the vector kernels take operands of the result's own format
        x, y, z = (_widened(operand, format) for operand in (x, y, z))
    rule = FmaChain(a_format=x.format, b_format=y.format, c_format=z.format, d_format=format)
    if (held := resident(x.bits, y.bits, z.bits)) is not None:
        return Numbers(held.multiply_add(rule, x.bits, y.bits, z.bits), format)
    shape = np.broadcast_shapes(x.bits.shape, y.bits.shape, z.bits.shape)
    a, b, c = (np.broadcast_to(operand.bits, shape) for operand in (x, y, z))
    d = engine.dot(rule, 1, a.reshape(-1, 1), b.reshape(-1, 1), c.reshape(-1))
    return Numbers(d.reshape(c.shape), format)


def _on_host(operation: np.ufunc, x: Numbers, y: Numbers, format: Format) -> Numbers | None:
    """NumPy's own result, where its formats and the host's mode make that IEEE 754's."""
    usual_mode = host.rounds_to_nearest() and not host.flushes_subnormals()
    here = resident(x.bits, y.bits) is None
    if not (here and usual_mode and x.format == y.format == format in (F32, F64)):
        return None
    with np.errstate(all="ignore"):
        values = operation(from_bits(x.bits, format), from_bits(y.bits, format))
    bits = values.view(x.bits.dtype)
    bits[np.isnan(values)] = format.quiet_nan
    return Numbers(bits, format)


def _widened(x: Numbers, format: Format) -> Numbers:
    return convert(x, format) if x.format in (F16, BF16, F32) else x
