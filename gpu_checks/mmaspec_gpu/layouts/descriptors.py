"""The descriptors through which wgmma and tcgen05.mma find their operands and types."""

from mmaspec.formats import BF16, E2M1, E2M3, E3M2, E4M3, E5M2, F16, F32, S8, S32, TF32, U8, UE8M0
from mmaspec.units.instruction import Instruction
from mmaspec_gpu.layouts.shared_memory import CHUNK

_WGMMA_MODES = {CHUNK: 0, 128: 1, 64: 2, 32: 3}
_TCGEN05_MODES = {CHUNK: 0, 128: 2, 64: 4, 32: 6}
_TCGEN05_VERSION = 1
_OPERAND_CODES = {F16: 0, BF16: 1, TF32: 2, E4M3: 0, E5M2: 1, E2M3: 3, E3M2: 4, E2M1: 5}
_OPERAND_CODES |= {U8: 0, S8: 1}
_PACKED_E2M1_CODE = 1
_RESULT_CODES = {F16: 0, F32: 1, S32: 2}


def _addressing(start: int, rows: int, width: int) -> int:
    """The start, the leading offset and the stride, each in chunks of 16 bytes.

    The leading offset goes from one chunk of a row to the next, and the stride from one group of
    eight rows to the next.
    """
    leading = rows * CHUNK if width == CHUNK else CHUNK
    return start // CHUNK | leading // CHUNK << 16 | 8 * width // CHUNK << 32


def wgmma_descriptor(start: int, rows: int, width: int) -> int:
    """wgmma's descriptor of a K-major tile, whose row 0 is read from the address `start`."""
    return _addressing(start, rows, width) | _WGMMA_MODES[width] << 62


def tcgen05_descriptor(start: int, rows: int, width: int) -> int:
    """tcgen05.mma's descriptor of a K-major tile, whose row 0 is read from the address `start`."""
    return _addressing(start, rows, width) | _TCGEN05_VERSION << 46 | _TCGEN05_MODES[width] << 61


def instruction_descriptor(op: Instruction) -> int:
    """The shape and types of a tcgen05.mma, with both operands K-major and not negated."""
    a, b = _OPERAND_CODES[op.a_format], _OPERAND_CODES[op.b_format]
    if op.form.kind in ("mxf4", "mxf4nvf4"):
        a = b = _PACKED_E2M1_CODE
    common = bool(op.sparsity) << 2 | a << 7 | b << 10 | op.n // 8 << 17 | op.m // 16 << 24
    if op.scale_format:
        return common | (op.scale_format == UE8M0) << 23
    return common | ("satfinite" in op.name) << 3 | _RESULT_CODES[op.d_format] << 4
