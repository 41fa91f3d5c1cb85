"""Kernel generators. A kernel only loads, issues one instruction, and stores."""

from mmaspec.errors import InputError
from mmaspec.units.catalog import architecture, build
from mmaspec.units.instruction import Instruction
from mmaspec_gpu.kernels import amd, mma, tcgen05, wgmma, wmma
from mmaspec_gpu.kernels.program import ONCE, Program, Schedule, cluster_size

_IN_REGISTERS = {
    **dict.fromkeys(("mma.sync", "mma.sp"), mma.generate),
    "wmma": wmma.generate,
    **dict.fromkeys(("v_mfma", "v_smfmac", "v_wmma", "v_swmmac"), amd.generate),
}
_IN_SHARED_MEMORY = {
    **dict.fromkeys(("wgmma", "wgmma.sp"), wgmma.generate),
    **dict.fromkeys(("tcgen05.mma", "tcgen05.mma.sp"), tcgen05.generate),
}
_PAIR_SHAPE = (256, 32)


def usual_shape(op: Instruction) -> Instruction:
    """What to run for a form, given its smallest instruction. That is itself, except for a pair.

    CUTLASS doesn't use every kind of cta_group::2 in the smallest shapes that the PTX ISA lists, so
    a pair takes the smallest that both allow for all kinds. No layout of it is a guess.
    """
    return build(architecture(op.arch), op.form, _PAIR_SHAPE) if cluster_size(op) == 2 else op


def has_kernel(op: Instruction) -> bool:
    """Whether there is a generator for an instruction."""
    return op.family != "custom"


def require_kernel(op: Instruction) -> None:
    """Refuse an instruction that has no generator, and say why."""
    if not has_kernel(op):
        raise InputError(f"there is no kernel for {op.name}: no GPU has a custom unit")


def generate(op: Instruction, schedule: Schedule = ONCE) -> Program:
    """The kernel for an instruction. Only those that read shared memory follow a schedule."""
    require_kernel(op)
    if op.family in _IN_SHARED_MEMORY:
        return _IN_SHARED_MEMORY[op.family](op, schedule)
    return _IN_REGISTERS[op.family](op)
