"""v_mfma: one wavefront, in HIP that needs no header.

A builtin stands for the instruction, so the compiler adds the wait states that it needs.
"""

import re
from functools import partial

from mmaspec.formats import BF16, F16, F32, F64, TF32
from mmaspec.units.instruction import Instruction
from mmaspec_gpu.kernels.fragments import Fragment, Layout, fragment
from mmaspec_gpu.kernels.program import Program, entry_name, operand
from mmaspec_gpu.layouts import registers
from mmaspec_gpu.layouts.registers import WAVEFRONT
from mmaspec_gpu.packing import Record

_SCALARS = {F64: "double", F32: "float", TF32: "float", F16: "_Float16", BF16: "short"}


def generate(op: Instruction) -> Program:
    """The kernel for a v_mfma instruction."""
    inputs, outputs = Record(), Record()
    fragments = {
        name: fragment(outputs if name == "D" else inputs, op, name, WAVEFRONT, _layout(op, name))
        for name in "ABCD"
    }
    statements = [
        *(_typedef(op, name, part) for name, part in fragments.items()),
        "unsigned long long block = __builtin_amdgcn_workgroup_id_x()",
        "unsigned lane = __builtin_amdgcn_workitem_id_x()",
        *(
            f"{name} {name.lower()} = "
            f"((const {name}*)(inputs + block * {inputs.size} + {fragments[name].start}))[lane]"
            for name in "ABC"
        ),
        f"((D*)(outputs + block * {outputs.size} + {fragments['D'].start}))[lane] = "
        f"{builtin(op)}(a, b, c, 0, 0, 0)",
    ]
    lines = [
        'extern "C" __attribute__((global)) '
        f"__attribute__((amdgpu_flat_work_group_size({WAVEFRONT}, {WAVEFRONT})))",
        f"void {entry_name(op)}(const unsigned char* inputs, unsigned char* outputs) {{",
        *(f"    {statement};" for statement in statements),
        "}\n",
    ]
    return Program(op, "\n".join(lines), WAVEFRONT, inputs, outputs)


def builtin(op: Instruction) -> str:
    """Clang's name. Instructions that CDNA3 renamed keep the names that they had before."""
    name = re.sub(r"_\d+b_", "_", op.name.removeprefix("v_"))
    name = re.sub(r"(?<=\d)_bf16$", "bf16_1k", name)
    return "__builtin_amdgcn_" + re.sub(r"(?<=\d)_(f16|f32|f64)$", r"\1", name)


def _layout(op: Instruction, name: str) -> Layout:
    if name in "AB":
        per_lane = op.blocks * op.m * op.k // WAVEFRONT
        return partial(registers.mfma_operand, size=op.m, blocks=op.blocks, per_lane=per_lane)
    if op.d_format == F64:
        return partial(registers.mfma_f64_accumulator, size=op.m, blocks=op.blocks)
    return partial(registers.mfma_accumulator, size=op.m)


def _typedef(op: Instruction, name: str, part: Fragment) -> str:
    """The type of a lane's operand. Eight fp8 values go as one integer."""
    format, _ = operand(op, name)
    if format.width == 8:
        return f"typedef long long {name}"
    count = part.thread_bytes * 8 // format.width
    attribute = f" __attribute__((ext_vector_type({count})))" if count > 1 else ""
    return f"typedef {_SCALARS[format]} {name}{attribute}"
