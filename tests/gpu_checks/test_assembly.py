"""Every kernel assembles, and its machine code holds the matrix instruction that it should."""

import re
import subprocess
from collections import Counter
from importlib.metadata import distribution

import pytest

from command_line import mmaspec_command
from mmaspec import instruction, instructions
from mmaspec.arithmetic import ScalarSum, WidenedHalves
from mmaspec.units.catalog import representatives
from mmaspec.units.names import sass_names
from mmaspec_gpu.checks.swizzle import STEPS
from mmaspec_gpu.compilers import amd
from mmaspec_gpu.kernels import generate, has_kernel
from mmaspec_gpu.kernels.program import entry_name

NVIDIA = ("sm_75", "sm_80", "sm_89", "sm_90a", "sm_100a", "sm_120a")
AMD = ("gfx908", "gfx90a", "gfx942")
NVDISASM = distribution("nvidia-cuda-nvdisasm").locate_file("nvidia/cu13/bin/nvdisasm")
MATRIX = re.compile(r"[A-Z]+MMA\b")


def assemble(target, folder, *options):
    """Run the command, and return the instructions that it says assembled."""
    outcome = mmaspec_command(
        "check", "--compile-only", "--arch", target, "--json", "--keep", folder, *options
    )
    records = [record for record in outcome.records if record["status"] != "no-kernel"]
    assert outcome.code == 0, [record for record in records if record["status"] != "assembled"]
    assert {(r["status"], r["target"], r["run"]) for r in records} == {("assembled", target, False)}
    return [instruction(target, record["instruction"]) for record in records]


def disassemble(folder):
    """The opcodes of each kernel, in order."""
    kernels = {}
    for cubin in folder.glob("*.cubin"):
        text = subprocess.run(
            [NVDISASM, "-c", cubin], capture_output=True, check=True
        ).stdout.decode()
        for name, body in re.findall(r"^\.text\.(\w+):(.*?)(?=^//-----|\Z)", text, re.S | re.M):
            kernels[name] = re.findall(r"\*/\s+(?:@!?U?P\d )?([A-Z][\w.]*)", body.upper())
    return kernels


def matrix_opcodes(op):
    """The matrix instructions that a kernel should hold, and how many of each."""
    rule, k, d = op.arithmetic, op.k, op.d_format.name.upper()
    suffix = {"bf16": ".BF16", "tf32": ".TF32"}.get(op.a_format.name, "")
    if isinstance(rule, ScalarSum):
        return {}
    if isinstance(rule, WidenedHalves):
        return {f"HMMA.168{k // 2}.{d}": 2}
    if op.family == "tcgen05.mma":
        letter = {8: "H", 16: "H", 32: "Q", 64: "O"}[k]
        return {f"UTC{letter}MMA{op.form.variant and '.WS'}{'.4X' * (op.scale_block == 16)}": 1}
    if op.family == "wmma":
        depth = 4 if k == 8 else 8 if op.arch == "Turing" else 16
        return {f"HMMA.168{depth}.{d}{suffix}": 2 * k // depth}
    if op.blocks > 1:
        return {f"{sass_names(op.form, 8, 8)[0]}.STEP{step}": 1 for step in range(int(d[1:]) // 8)}
    if d == "F64" and "Blackwell" in op.arch:
        return {"DMMA.8X8X4": op.m // 8 * k // 4}
    return {sass_names(op.form, op.m, op.n)[-(op.arch == "Hopper")]: 1}


def in_order(opcodes, *prefixes):
    """Whether opcodes with these prefixes come one after another, among any others."""
    remaining = iter(opcodes)
    return all(any(opcode.startswith(prefix) for opcode in remaining) for prefix in prefixes)


def check_machine_code(op, opcodes):
    assert Counter(filter(MATRIX.match, opcodes)) == matrix_opcodes(op), op
    assert not [opcode for opcode in opcodes if ".FTZ" in opcode], op
    counts, f16_result = Counter(opcodes), op.d_format.name == "f16"
    if isinstance(op.arithmetic, WidenedHalves):
        add = "HADD2" if f16_result else "FADD"
        assert in_order(opcodes, "F2FP.F16", "HMMA", "HMMA", add), op
        assert counts[add] == (2 if f16_result else 4), op
    elif isinstance(op.arithmetic, ScalarSum):
        per_element = [counts[name] / 8 for name in ("FMUL", "FFMA", "FADD")]
        assert per_element == ([2, 2, 2] if f16_result else [0, 4, 1]), op
    else:
        assert not [
            code for code in opcodes if re.match(r"F2F|FADD|FMUL|FFMA|HADD|DADD|DFMA", code)
        ]
    (matrix, *_) = [*filter(MATRIX.match, opcodes), ""]
    if op.family == "wgmma":
        fences = "STS", "FENCE.VIEW.ASYNC", "BAR.SYNC", "WARPGROUP.ARRIVE"
        assert in_order(opcodes, *fences, matrix, "WARPGROUP.DEPBAR", "STG"), op
    if op.family == "tcgen05.mma":
        before = "STS", "FENCE.VIEW.ASYNC", "STTM", "BAR.SYNC"
        assert in_order(opcodes, *before, matrix, "UTCBAR", "SYNCS.PHASECHK"), op
        assert in_order(opcodes, matrix, "BAR.SYNC", "LDTM") and "BPT.TRAP" in opcodes, op


@pytest.mark.parametrize("target", NVIDIA)
def test_every_nvidia_form(target, tmp_path):
    ops = assemble(target, tmp_path)
    assert ops == list(filter(has_kernel, representatives(target)))
    kernels = disassemble(tmp_path)
    for op in ops:
        check_machine_code(op, kernels[entry_name(op)])


def test_every_volta_form_assembles(tmp_path):
    assert assemble("sm_70", tmp_path) == representatives("Volta")
    binary = (tmp_path / "sm_70-1.cubin").read_bytes()
    assert all(f".text.{entry_name(op)}".encode() in binary for op in representatives("Volta"))


@pytest.mark.parametrize(
    "target, forms",
    [
        ("sm_90a", ("k32.f32.e4m3.e5m2", "k16.f16.f16.f16")),
        ("sm_100a", ("f16.f16.f16.f16", "block16.f32.e2m1.e2m1.ue4m3")),
    ],
)
def test_other_shapes_on_request(target, forms, tmp_path):
    chosen = [
        op
        for op in instructions(target)
        if op.name.endswith(forms) and has_kernel(op) and op.n in (24, 64, 128, 248, 256)
    ]
    assert len(chosen) >= 10
    assert assemble(target, tmp_path, *(f"--instruction={op.name}" for op in chosen)) == chosen
    kernels = disassemble(tmp_path)
    for op in chosen:
        check_machine_code(op, kernels[entry_name(op)])


@pytest.mark.parametrize("target", ["sm_90a", "sm_100a"])
def test_the_swizzle_kernels_issue_their_steps_back_to_back(target, tmp_path):
    (op,) = set(assemble(target, tmp_path, "--swizzle"))
    kernels = disassemble(tmp_path)
    assert len(kernels) == 8
    for opcodes in kernels.values():
        places = [place for place, opcode in enumerate(opcodes) if MATRIX.match(opcode)]
        assert [opcodes[place] for place in places] == [*matrix_opcodes(op)] * STEPS
        assert not [code for code in opcodes[places[0] : places[-1]] if "DEPBAR" in code]


@pytest.mark.parametrize("target", AMD)
def test_every_amd_instruction(target, tmp_path):
    ops = assemble(target, tmp_path)
    assert ops == instructions(target)
    source, binary = tmp_path / f"{target}-1.hip", tmp_path / "again.hsaco"
    assert (tmp_path / f"{target}-1.hsaco").read_bytes().startswith(b"\x7fELF")
    subprocess.run(amd.ZigClang().commands(source, binary, target)[0], check=True)
    assembly = source.with_suffix(".s").read_text()
    for op in ops:
        body = re.search(rf"^{generate(op).entry}:(.*?)\.end_amdhsa_kernel", assembly, re.S | re.M)[
            1
        ]
        assert re.findall(r"^\s+(v_mfma\w+)", body, re.M) == [op.name]
        assert re.findall(r"denorm_mode_\w+ (\d)", body) == ["3", "3"], "subnormals must be kept"
        assert not re.search(r"^\s+v_(cvt|fma|(pk_)?(add|mul)_f)", body, re.M)
