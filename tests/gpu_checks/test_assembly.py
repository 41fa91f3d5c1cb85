"""Every kernel assembles, and its machine code holds the matrix instruction that it should."""

import re
import subprocess
from collections import Counter
from contextlib import nullcontext
from importlib.metadata import distribution

import pytest

from command_line import mmaspec_command
from mmaspec import instruction, instructions
from mmaspec.arithmetic import ScalarSum, WidenedHalves
from mmaspec.arithmetic.compiled import ConvertedSum
from mmaspec.units.catalog import representatives
from mmaspec.units.names import read_amd
from mmaspec_gpu.checks.swizzle import STEPS
from mmaspec_gpu.compilers import amd, compiler, find_compilers
from mmaspec_gpu.kernels import generate, usual_shape
from mmaspec_gpu.kernels.program import entry_name
from spec_pages.sass import matrix_opcodes

NVIDIA = ("sm_75", "sm_80", "sm_89", "sm_90a", "sm_120a")
ASSUMED = ("sm_103a", "sm_110a", "sm_121a")
AMD = ("gfx908", "gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1151", "gfx1201")
NVDISASM = distribution("nvidia-cuda-nvdisasm").locate_file("nvidia/cu13/bin/nvdisasm")
MATRIX = re.compile(r"[A-Z]+MMA\b")


def assemble(target, folder, *options):
    """Run the command, and return the instructions that it says assembled."""
    outcome = mmaspec_command(
        "check", "--compile-only", "--arch", target, "--json", "--keep", folder, *options
    )
    records = outcome.records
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
    elif isinstance(op.arithmetic, ConvertedSum):
        order = ("HMMA", "F2F") if f16_result else ("HADD2.F32", "HMMA")
        assert in_order(opcodes, *order) and not counts["FADD"], op
    elif isinstance(op.arithmetic, ScalarSum):
        per_element = [counts[name] / 8 for name in ("FMUL", "FFMA", "FADD")]
        assert per_element == ([2, 2, 2] if f16_result else [0, 4, 1]), op
    else:
        assert not [
            code for code in opcodes if re.match(r"F2F|FADD|FMUL|FFMA|HADD|DADD|DFMA", code)
        ]
    (matrix, *_) = [*filter(MATRIX.match, opcodes), ""]
    if op.family.startswith("wgmma"):
        fences = "STS", "FENCE.VIEW.ASYNC", "BAR.SYNC", "WARPGROUP.ARRIVE"
        assert in_order(opcodes, *fences, matrix, "WARPGROUP.DEPBAR", "STG"), op
    if op.family.startswith("tcgen05"):
        barrier = "UCGABAR_WAIT" if op.form.variant == "cta_group::2" else "BAR.SYNC"
        before = "STS", "FENCE.VIEW.ASYNC", "STTM", barrier
        assert in_order(opcodes, *before, matrix, "UTCBAR", "SYNCS.PHASECHK"), op
        assert in_order(opcodes, matrix, "BAR.SYNC", "LDTM") and "BPT.TRAP" in opcodes, op
    if op.form.variant == "cta_group::2":
        meet, commit = ("UCGABAR_ARV", "UCGABAR_WAIT"), "UTCBAR.2CTA.MULTICAST"
        assert in_order(opcodes, *meet, "STTM", *meet, matrix, commit, "LDTM", *meet), op


@pytest.mark.parametrize("target", NVIDIA)
def test_every_nvidia_form(target, tmp_path):
    ops = assemble(target, tmp_path)
    assert ops == representatives(target)
    kernels = disassemble(tmp_path)
    for op in ops:
        check_machine_code(op, kernels[entry_name(op)])


def assemble_named(target, folder, ops):
    assert assemble(target, folder, *(f"--instruction={op.name}" for op in ops)) == ops
    kernels = disassemble(folder)
    for op in ops:
        check_machine_code(op, kernels[entry_name(op)])


def shape_of_code(op):
    """tcgen05's types are only a constant, and the others' types of one width only a name."""
    if op.family.startswith("tcgen05"):
        return op.family, op.form.variant, op.form.kind, op.scale_block
    return op.family, op.m, op.k, type(op.arithmetic), op.a_format.width, op.scale_block


@pytest.mark.parametrize("target", ["sm_100a", *ASSUMED])
def test_each_shape_of_code_where_the_forms_are_many_or_shared(target, tmp_path):
    ops = {shape_of_code(op): op for op in map(usual_shape, representatives(target))}
    assemble_named(target, tmp_path, list(ops.values()))


@pytest.mark.parametrize("target", ASSUMED)
def test_an_assumed_gpu_lacks_only_forms_that_its_target_refuses(target, tmp_path):
    own = {op.name for op in map(usual_shape, representatives(target))}
    others = (op for arch in ("H100", "B200", "RTX 5090") for op in representatives(arch))
    lacking = {op.name: op for op in map(usual_shape, others) if op.name not in own}
    programs = [generate(op) for op in {shape_of_code(op): op for op in lacking.values()}.values()]
    newest = max(find_compilers(target), key=lambda ptxas: ptxas.release)
    lines = newest.source(programs, target).splitlines()
    (source := tmp_path / "lacking.ptx").write_text("\n".join(lines))
    (command,) = newest.commands(source, tmp_path / "lacking.cubin", target)
    errors = subprocess.run(command, capture_output=True, text=True).stderr
    refused = {int(line) for line in re.findall(r"line (\d+); error .*not supported on", errors)}
    products = [
        n
        for n, line in enumerate(lines, 1)
        if re.match(r"\s+(@\S+ )?\S*mma(_async)?\.(?!fe|co|wa)", line)
    ]
    assert len(products) == len(programs) > 10 and refused >= set(products)


def test_fp8_mma_sp_on_hopper_is_two_chained_sparse_f16_instructions_and_an_addition(tmp_path):
    assemble("sm_90a", tmp_path, "--instruction=mma.sp.m16n8k64.f32.e4m3.e5m2.f32")
    text = subprocess.check_output([NVDISASM, "-c", tmp_path / "sm_90a-1.cubin"], text=True)
    text = text.replace(".reuse", "")
    first, second = (x.split(", ") for x in re.findall(r"HMMA\.SP\.16832\.F32 (.*?) ;", text))
    # The operands are D, A, B, C, the indices and the selector.
    assert (first[3], second[3]) == ("RZ", first[0])
    additions = re.findall(r"FADD \w+, (\w+), (\w+) ;", text.rpartition("HMMA")[2])
    sums = {f"R{int(second[0][1:]) + element}" for element in range(4)}
    assert len(additions) == text.count("FADD") == 4
    assert {register for pair in additions for register in pair} > sums


def test_every_volta_form_assembles(tmp_path):
    assert assemble("sm_70", tmp_path) == representatives("Volta")
    binary = (tmp_path / "sm_70-1.cubin").read_bytes()
    assert all(f".text.{entry_name(op)}".encode() in binary for op in representatives("Volta"))


@pytest.mark.parametrize(
    "target, forms",
    [
        ("sm_90a", ("k32.f32.e4m3.e5m2", "k32.f16.f16.f16", "satfinite.s32.u8.s8", "and.popc")),
        ("sm_100a", ("k16.kind::f16.f16.f16.f16", "block16.f32.e2m1.e2m1.ue4m3")),
    ],
)
def test_other_shapes_on_request(target, forms, tmp_path):
    chosen = [
        op for op in instructions(target) if op.name.endswith(forms) and op.n in (24, 128, 256)
    ]
    assert len(chosen) >= 10
    assemble_named(target, tmp_path, chosen)


@pytest.mark.parametrize("target", ["sm_90a", "sm_103a"])
def test_the_swizzle_kernels_issue_their_steps_back_to_back(target, tmp_path):
    (op,) = set(assemble(target, tmp_path, "--swizzle"))
    kernels = disassemble(tmp_path)
    assert len(kernels) == 8
    for opcodes in kernels.values():
        places = [place for place, opcode in enumerate(opcodes) if MATRIX.match(opcode)]
        assert [opcodes[place] for place in places] == [*matrix_opcodes(op)] * STEPS
        assert not [code for code in opcodes[places[0] : places[-1]] if "DEPBAR" in code]


@pytest.mark.parametrize("target", AMD)
def test_every_amd_instruction(target, tmp_path, monkeypatch):
    # ziglang's clang leaves its assembly in the folder that it works in.
    monkeypatch.setattr(amd, "_HIPRTC", ["missing"])
    monkeypatch.setattr(compiler, "TemporaryDirectory", lambda prefix: nullcontext(tmp_path))
    ops = assemble(target, tmp_path)
    assert ops == instructions(target)
    assert (tmp_path / f"{target}-1.hsaco").read_bytes().startswith(b"\x7fELF")
    assembly = (tmp_path / "kernels.s").read_text()
    bodies = dict(re.findall(r"^(run_\w+):(.*?)\.end_amdhsa_kernel", assembly, re.S | re.M))
    for op in ops:
        body = bodies[entry_name(op)]
        ((mnemonic, rest),) = re.findall(r"^\s+(v_(?:s?mfma|s?wmm)\w+)(.*)", body, re.M)
        modifiers = re.findall(r" [a-z_]+:\S+| clamp", rest.replace(" op_sel_hi:[0,0,0]", ""))
        assert read_amd(mnemonic + "".join(modifiers)) == read_amd(op.name)
        assert mnemonic == op.name.split()[0]
        assert (".amdhsa_wavefront_size32 1" in body) == op.arch.startswith("RDNA")
        assert re.findall(r"denorm_mode_\w+ (\d)", body) == ["3", "3"], "subnormals must be kept"
        assert not re.search(r"^\s+v_(cvt|fma|(pk_)?(add|mul)_f)", body, re.M)
