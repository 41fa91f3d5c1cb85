"""Kernel generators. A kernel only loads, issues one instruction, and stores."""

from mmaspec.errors import InputError
from mmaspec.units.instruction import Instruction
from mmaspec_gpu.kernels import amd, mma, tcgen05, wgmma, wmma
from mmaspec_gpu.kernels.program import ONCE, Program, Schedule

_IN_REGISTERS = {
    **dict.fromkeys(("mma.sync", "mma.sp"), mma.generate),
    "wmma": wmma.generate,
    **dict.fromkeys(("v_mfma", "v_smfmac", "v_wmma", "v_swmmac"), amd.generate),
}
_IN_SHARED_MEMORY = {
    **dict.fromkeys(("wgmma", "wgmma.sp"), wgmma.generate),
    **dict.fromkeys(("tcgen05.mma", "tcgen05.mma.sp"), tcgen05.generate),
}


def has_kernel(op: Instruction) -> bool:
    """Whether there is a generator for an instruction."""
    return op.family != "custom" and op.form.variant != "cta_group::2"


def require_kernel(op: Instruction) -> None:
    """Refuse an instruction that has no generator, and say why."""
    if not has_kernel(op):
        reason = (
            "a custom unit is not an instruction of any GPU"
            if op.family == "custom"
            else "cta_group::2 is not generated; the same form without it is"
        )
        raise InputError(f"there is no kernel for {op.name}: {reason}")


def generate(op: Instruction, schedule: Schedule = ONCE) -> Program:
    """The kernel for an instruction. Only those that read shared memory follow a schedule."""
    require_kernel(op)
    if op.family in _IN_SHARED_MEMORY:
        return _IN_SHARED_MEMORY[op.family](op, schedule)
    return _IN_REGISTERS[op.family](op)
