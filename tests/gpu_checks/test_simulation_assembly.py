"""The simulation's kernels assemble for both vendors. None of them has run on a GPU."""

import re
import subprocess
from importlib.metadata import distribution

import pytest

from gpu_checks.cpu_device import unit_of_each_rule
from mmaspec import default_instruction
from mmaspec.formats import E4M3, F32
from mmaspec_gpu import DeviceError
from mmaspec_gpu.compilers.compiler import run_tool
from mmaspec_gpu.simulation import assembling
from mmaspec_gpu.simulation.assembling import Assembler
from mmaspec_gpu.simulation.elementwise import Elementwise, fused, gathered
from mmaspec_gpu.simulation.graphs import recoded
from mmaspec_gpu.simulation.tiled import tiled

NVDISASM = distribution("nvidia-cuda-nvdisasm").locate_file("nvidia/cu13/bin/nvdisasm")
VENDORS = "sm_90", "gfx942"
OTHER_TARGETS = "sm_70 sm_80 sm_100 sm_110 sm_120 gfx908 gfx90a gfx950 gfx1100 gfx1201"
UNITS = unit_of_each_rule()


def chain_of(op):
    return tiled(op.arithmetic, op.k, op.sparsity).template


def noted(binary, key):
    """A number in an AMD code object's metadata, which is MessagePack."""
    rest = binary[binary.index(key.encode()) + len(key) :]
    return rest[0] if rest[0] < 128 else int.from_bytes(rest[1 : 1 + (1 << rest[0] - 0xCC)])


@pytest.fixture
def assemble(tmp_path):
    """Compile afresh. Gives the bytes of stack that a thread needs, spills included."""

    def run(template, target):
        compiler = Assembler(target).compiler
        source, binary = tmp_path / "kernel.ll", tmp_path / "kernel.bin"
        source.write_text(compiler.dialect.source(template))
        lower, finish = compiler.commands(source, binary, target)
        run_tool(lower)
        if target.startswith("gfx"):
            run_tool(finish)
            code = binary.read_bytes()
            assert b"simulate.kd" in code and b"hidden_" not in code and code[8] == 3  # version 5
            assert noted(code, ".kernarg_segment_size") == 8 * len(
                {*re.findall(r"%word\d+", template)}
            )
            assert noted(code, ".group_segment_fixed_size") <= 48 << 10
            return noted(code, ".private_segment_fixed_size") + noted(code, ".vgpr_spill_count")
        report = subprocess.run([*finish, "-v"], capture_output=True, text=True, check=True).stderr
        assert "entry function 'simulate'" in report
        return int(re.search(r"(\d+) bytes stack frame", report)[1])

    return run


def loops(cubin):
    """The opcodes of each loop."""
    opcodes, labels = [], {}
    for line in run_tool([NVDISASM, "-c", cubin]).splitlines():
        if label := re.match(r"(\.L_x_\d+):", line):
            labels[label[1]] = len(opcodes)
        elif found := re.match(r"\s+/\*\w+\*/\s+(?:@\S+ )?(\w+).*?(\.L_x_\d+)?\W*;", line):
            opcodes.append(found[1])
            if found[1] == "BRA" and found[2] in labels:
                yield opcodes[labels[found[2]] :]


def test_hopper_f16_has_a_short_inner_loop_and_no_spills(assemble, tmp_path):
    template = chain_of(default_instruction("Hopper", "f16"))
    assert [assemble(template, target) for target in ("gfx942", "sm_90")] == [0, 0]
    found = list(loops(tmp_path / "kernel.bin"))
    (inner,) = (loop for loop in found if "FLO" in loop and "BAR" not in loop)
    assert len(inner) <= 26 * 16 and {"LDS", "STS"} <= set(inner) and "LDG" not in inner
    assert max(found, key=len).count("BAR") == 2


@pytest.mark.thorough
@pytest.mark.parametrize("target", VENDORS)
@pytest.mark.parametrize("rule", UNITS)
def test_each_rule_assembles(rule, target, assemble):
    assert assemble(chain_of(UNITS[rule]), target) <= 1024


@pytest.mark.thorough
@pytest.mark.parametrize("target", VENDORS)
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("type", ["f16", "bf16", "tf32", "e4m3"])
def test_rule_1_does_not_spill(type, sparse, target, assemble):
    op = default_instruction("Hopper", type, sparse=sparse)
    assert op.arithmetic.number == 1 and assemble(chain_of(op), target) == 0


@pytest.mark.thorough
@pytest.mark.parametrize("target", OTHER_TARGETS.split())
def test_other_targets(target, assemble):
    assert assemble(chain_of(default_instruction("Hopper", "f16")), target) == 0


@pytest.mark.thorough
@pytest.mark.parametrize("target", VENDORS)
@pytest.mark.parametrize(
    "function",
    [
        Elementwise(fused, (8, 8, 8), 8, (default_instruction("A100", "f64").arithmetic,)),
        Elementwise(recoded, (4,), 1, (F32, E4M3)),
        Elementwise(gathered, (2, 8, 2), 2),
    ],
    ids=lambda x: x.function.__name__,
)
def test_the_epilogues_kernels_assemble(function, target, assemble):
    assert assemble(function.template(), target) <= 1024


def test_a_binary_is_compiled_once(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assembler, template = Assembler("sm_90"), Elementwise(gathered, (2, 8, 2), 2).template()
    binary = assembler.module(template).binary
    monkeypatch.setattr(assembler.compiler, "compile", None)
    assert binary.startswith(b"\x7fELF") and assembler.module(template).binary == binary


def test_a_missing_tool_is_named(monkeypatch, tmp_path):
    with pytest.raises(DeviceError, match="no ptxas has sm_110 and suits the driver"):
        Assembler("sm_110", 12)
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("mmaspec_gpu.compilers.amd.find_spec", lambda name: None)
    with pytest.raises(DeviceError, match=r"no ld\.lld was found"):
        Assembler("gfx942")
    (linker := tmp_path / "llvm/bin/ld.lld").parent.mkdir(parents=True)
    linker.touch(0o755)
    assert assembling._linker() == [str(linker)]
