"""AMD's instructions: one wavefront, in HIP that needs no header. RDNA's run in wave32.

A builtin stands for the instruction, so the compiler adds the wait states that it needs.
"""

import re
from functools import partial
from math import prod

from mmaspec.formats import BF16, F16, F32, F64, TF32
from mmaspec.units.instruction import Instruction
from mmaspec_gpu.kernels.fragments import Fragment, Layout, fragment
from mmaspec_gpu.kernels.program import Program, entry_name, operand
from mmaspec_gpu.layouts import registers
from mmaspec_gpu.layouts.registers import WAVE32, WAVEFRONT
from mmaspec_gpu.packing import Record

_SCALARS = {F64: "double", F32: "float", TF32: "float", F16: "_Float16", BF16: "short"}


def generate(op: Instruction) -> Program:
    """The kernel for a v_mfma, v_smfmac, v_wmma or v_swmmac instruction."""
    inputs, outputs, lanes = Record(), Record(), _lanes(op)
    names = [
        *"ABC",
        *["indices"] * bool(op.sparsity),
        *["scale_a", "scale_b"] * bool(op.scale_format),
    ]
    sources = {name: _fragment(inputs, op, name) for name in names}
    result = _fragment(outputs, op, "D")
    statements = [
        *(_typedef(op, name, part) for name, part in (sources | {"D": result}).items()),
        "unsigned long long block = __builtin_amdgcn_workgroup_id_x()",
        "unsigned lane = __builtin_amdgcn_workitem_id_x()",
        *(
            f"{name.upper()} {name.lower()} = "
            f"((const {name.upper()}*)(inputs + block * {inputs.size} + {part.start}))[lane]"
            for name, part in sources.items()
        ),
        f"((D*)(outputs + block * {outputs.size} + {result.start}))[lane] = {call(op)}",
    ]
    lines = [
        'extern "C" __attribute__((global)) '
        f"__attribute__((amdgpu_flat_work_group_size({lanes}, {lanes})))",
        f"void {entry_name(op)}(const unsigned char* inputs, unsigned char* outputs) {{",
        *(f"    {statement};" for statement in statements),
        "}\n",
    ]
    return Program(op, "\n".join(lines), lanes, inputs, outputs)


def call(op: Instruction) -> str:
    """The builtin with its arguments, which include the instruction's modifiers."""
    arguments = "a, b, c" + ", indices" * bool(op.sparsity)
    if formats := re.findall(r"(?:cbsz|blgp):(\d)", op.name):
        # Scales that are the constant 0 ask for the instruction that has none.
        scales = "0, scale_a, 0, scale_b" if op.scale_format else "0, 0, 0, 0"
        arguments += f", {formats[0]}, {formats[1]}, {scales}"
    elif _lanes(op) == WAVEFRONT:
        arguments += ", 0, 0" if op.sparsity else ", 0, 0, 0"
    elif op.a_format.integer:
        signs = f"{op.a_format.signed:d}, a, {op.b_format.signed:d}, b"
        arguments = arguments.replace("a, b", signs) + f", {op.name.endswith('clamp'):d}"
    elif _is_rdna3(op) and op.d_format.width == 16:
        arguments += ", 0"  # C and D are in the low halves of their registers.
    return f"__builtin_amdgcn_{_builtin(op)}({arguments})"


def _builtin(op: Instruction) -> str:
    """Clang's name. Instructions that CDNA3 renamed keep the names that they had before."""
    name = op.name.split()[0].removeprefix("v_")
    if _lanes(op) == WAVE32:
        return f"{name}_w32" + "_gfx12" * (not _is_rdna3(op) and not op.sparsity)
    if name.endswith("f8f6f4"):
        return re.sub(r"mfma_(scale_)?", "mfma_scale_", name)
    if op.sparsity or _lane_bytes(op) > (4 if op.a_format.width == 8 else 8):
        return name
    name = re.sub(r"(?<=\d)_bf16$", "bf16_1k", re.sub(r"_\d+b_", "_", name))
    return re.sub(r"(?<=\d)_(f16|f32|f64|i8)$", r"\1", name)


def _lanes(op: Instruction) -> int:
    return WAVE32 if op.family in ("v_wmma", "v_swmmac") else WAVEFRONT


def _is_rdna3(op: Instruction) -> bool:
    return op.arch.startswith("RDNA3")


def _lane_bytes(op: Instruction) -> int:
    """How much of A a lane holds."""
    return prod(operand(op, "A")[1]) * op.a_format.width // 8 // _lanes(op)


def _fragment(record: Record, op: Instruction, name: str) -> Fragment:
    add = partial(fragment, record, op, name, _lanes(op), _layout(op, name))
    if _is_rdna3(op):
        return add(values=op.k) if name in "AB" else add(slot=32)
    # The builtin takes eight registers, of which 6-bit operands fill six, and 4-bit ones four.
    return add(least_bytes=32) if name in "AB" and "f8f6f4" in op.name else add()


def _layout(op: Instruction, name: str) -> Layout:
    if name in "CD":
        if _lanes(op) == WAVE32:
            layout = registers.rdna3_accumulator if _is_rdna3(op) else registers.rdna4_accumulator
            return lambda lane, value: (0, *layout(lane, value))
        if op.d_format == F64:
            return partial(registers.mfma_f64_accumulator, size=op.m, blocks=op.blocks)
        return partial(registers.mfma_accumulator, size=op.m)
    if _is_rdna3(op):
        return lambda lane, value: (0, *registers.rdna3_operand(lane, value))
    # An index lies in the lane of its stored value, and in the same order.
    format, shape = operand(op, "A" if name == "indices" else name)
    values = prod(shape) // _lanes(op)
    if _lanes(op) == WAVE32:
        run = min(values, (128 if op.sparsity and name == "B" else 64) // format.width)
        return lambda lane, value: (0, *registers.rdna4_operand(lane, value, run))
    run = values // 2 if values * format.width == 256 else values
    return partial(registers.mfma_operand, size=op.m, blocks=op.blocks, run=run)


def _typedef(op: Instruction, name: str, part: Fragment) -> str:
    """The type of a lane's operand. Values of 8 bits or fewer go packed into integers."""
    format, _ = operand(op, name)
    scalar, size = (_SCALARS[format], format.width // 8) if format in _SCALARS else ("int", 4)
    if (scalar, part.thread_bytes, op.family) == ("int", 8, "v_mfma"):
        scalar, size = "long long", 8
    if format == BF16 and _lanes(op) == WAVEFRONT and _lane_bytes(op) == 16:
        scalar = "__bf16"  # CDNA4's new shapes
    count = part.thread_bytes // size
    attribute = f" __attribute__((ext_vector_type({count})))" if count > 1 else ""
    return f"typedef {scalar} {name.upper()}{attribute}"
