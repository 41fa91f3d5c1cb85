"""The machine instructions that NVIDIA's compiler makes of each PTX instruction.

tests/gpu_checks/test_assembly.py holds `matrix_opcodes` to what nvdisasm reads in real kernels.
"""

import re

from mmaspec.arithmetic import ScalarSum, WidenedHalves
from mmaspec.units.catalog import architecture
from mmaspec.units.instruction import Instruction
from mmaspec.units.names import sass_names

_BLACKWELLS = ("Blackwell", "Blackwell Ultra", "Thor", "RTX Blackwell", "DGX Spark")


def names(op: Instruction) -> tuple[str, ...]:
    """Their names as nvdisasm prints them, with {n} where the form has a choice of n."""
    if architecture(op.arch).vendor != "NVIDIA":
        return ()
    if op.arch == "Volta":  # Today's nvdisasm refuses its code, and its wmma has not been read.
        return sass_names(op.form, op.m, op.n)
    found = (name.replace(f".64X{op.n}X", ".64x{n}x") for name in matrix_opcodes(op))
    return tuple(re.sub(r"(?<=\d)X(?=\d)", "x", name) for name in found)


def matrix_opcodes(op: Instruction) -> dict[str, int]:
    """The matrix instructions that it compiles to, in capitals, and how many of each."""
    rule, k, d = op.arithmetic, op.k, op.d_format.name.upper()
    suffix = {"bf16": ".BF16", "tf32": ".TF32"}.get(op.a_format.name, "")
    if isinstance(rule, ScalarSum):
        return {}
    if isinstance(rule, WidenedHalves):
        return {f"HMMA.{'SP.' * bool(op.sparsity)}168{k // 2}.{d}": 2}
    if op.family.startswith("tcgen05"):
        letter = "I" if rule.integer else {8: "H", 16: "H", 32: "Q", 64: "O"}[op.dense.k]
        sixteen = ".BLOCK16" if op.arch == "Blackwell Ultra" else ".4X"
        variant = {"": "", "ws": ".WS", "cta_group::2": ".2CTA"}[op.form.variant]
        return {f"UTC{letter}MMA{variant}{sixteen * (rule.scale_block == 16)}": 1}
    if d == "F64" and (op.arch in _BLACKWELLS or op.family == "wmma"):
        shape = "884" if op.arch in ("Ampere", "Ada Lovelace") else "8X8X4"
        direction = "".join(re.findall(r"\.R[ZMP]\b", op.name.upper()))
        return {f"DMMA.{shape}{direction}": op.m // 8 * k // 4}
    if op.family == "wmma":
        depth = 4 if k == 8 else 8 if op.arch == "Turing" else 16
        accumulator = d if op.c_format == op.d_format else "F32"
        return {f"HMMA.168{depth}.{accumulator}{suffix}": 2 * k // depth}
    if op.blocks > 1:
        return {f"{sass_names(op.form, 8, 8)[0]}.STEP{step}": 1 for step in range(int(d[1:]) // 8)}
    if names := sass_names(op.form, op.m, op.n):
        return {names[-(op.arch == "Hopper")]: 1}
    return _narrow_integer_opcodes(op)


def _narrow_integer_opcodes(op: Instruction) -> dict[str, int]:
    """The same for mma's integer forms that some architectures build from others."""
    width, late = op.a_format.width, op.arch in _BLACKWELLS
    if width == 1 and late:
        return {"IMMA.16832.U8.U8": op.k // 32}
    if width == 1:
        built = op.arch == "Hopper" and "xor" in op.name
        return {f"BMMA.{op.m}8{op.k}.{'AND' if built else op.name[-8:-5].upper()}.POPC": 1 + built}
    start = f"IMMA.{'SP.' * bool(op.sparsity)}{16 if late else op.m}8"
    types = f"{op.a_format}.{op.b_format}".upper()
    if width == 4 and (late or op.arch == "Hopper"):
        return {f"{start}{op.k // 2}.{types.replace('4', '8')}": 2}
    return {f"{start}{op.k}.{types}{'.SAT' * ('satfinite' in op.name)}": 1}
