"""From a kernel's template to a binary: by llvmlite's LLVM, and then ptxas or a linker."""

import os
import shutil
import sys
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import llvmlite

from mmaspec.fast.compiling import stored
from mmaspec_gpu.compilers import Module, find_compilers
from mmaspec_gpu.compilers.amd import ZigClang
from mmaspec_gpu.compilers.compiler import Compiler, run_tool
from mmaspec_gpu.compilers.nvidia import Ptxas
from mmaspec_gpu.errors import DeviceError
from mmaspec_gpu.simulation.writing import THREADS, Dialect

_LOWERING = Path(__file__).with_name("lowering.py")
_LOWER = (sys.executable, "-P", str(_LOWERING))

_CUDA = Dialect(
    convention="ptx_kernel",
    attributes=f'"nvvm.maxntid"="{THREADS}" "nvvm.minctasm"="2"',
    thread="llvm.nvvm.read.ptx.sreg.tid.x",
    block="llvm.nvvm.read.ptx.sreg.ctaid.x",
    barrier="call void @llvm.nvvm.barrier0()",
    declarations="declare void @llvm.nvvm.barrier0()",
)
_HIP = Dialect(
    convention="amdgpu_kernel",
    attributes=f'"amdgpu-flat-work-group-size"="{THREADS},{THREADS}" '
    '"uniform-work-group-size"="true" "amdgpu-no-implicitarg-ptr"',
    thread="llvm.amdgcn.workitem.id.x",
    block="llvm.amdgcn.workgroup.id.x",
    barrier='fence syncscope("workgroup") release\ncall void @llvm.amdgcn.s.barrier()\n'
    'fence syncscope("workgroup") acquire',
    # Version 5 of the code object is older than LLVM's default, so more releases of ROCm load it.
    declarations="declare void @llvm.amdgcn.s.barrier()\n!llvm.module.flags = !{!0}\n"
    '!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}',
)


class _ForCuda(Compiler):
    """The PTX is Volta's, which ptxas assembles for any later GPU."""

    suffixes, dialect = (".ll", ".cubin"), _CUDA

    def __init__(self, target: str, driver_major: int | None) -> None:
        found = [x for x in find_compilers(target, driver_major) if isinstance(x, Ptxas)]
        fit = [x for x in found if target in x.targets and x.release[0] <= (driver_major or 99)]
        if not fit:
            raise DeviceError(
                f"no ptxas has {target} and suits the driver, which is for CUDA {driver_major}: "
                f"there is {', '.join(x.version for x in found)}"
            )
        self._ptxas, self.version = fit[0], f"llvmlite {llvmlite.__version__}, {fit[0].version}"

    def commands(self, source: Path, binary: Path, target: str) -> list[list[str | Path]]:
        ptx = source.with_suffix(".ptx")
        lower: list[str | Path] = [*_LOWER, source, ptx, "nvptx64-nvidia-cuda", "sm_70"]
        return [lower, *self._ptxas.commands(ptx, binary, target)]


class _ForHip(Compiler):
    """LLVM makes the machine code, and only the linker is ROCm's."""

    suffixes, dialect = (".ll", ".hsaco"), _HIP

    def __init__(self) -> None:
        self._linker = _linker()
        linker = run_tool([*self._linker, "--version"]).strip()
        self.version = f"llvmlite {llvmlite.__version__}, {linker}"

    def commands(self, source: Path, binary: Path, target: str) -> list[list[str | Path]]:
        code = source.with_suffix(".o")
        return [
            [*_LOWER, source, code, "amdgcn-amd-amdhsa", target],
            [*self._linker, "-shared", code, "-o", binary],
        ]


def _linker() -> list[str]:
    rocm = os.environ.get("ROCM_PATH", "/opt/rocm")
    for folder in (f"{rocm}/llvm/bin", f"{rocm}/lib/llvm/bin", None):
        if path := shutil.which("ld.lld", path=folder):
            return [path]
    with suppress(DeviceError):
        return [ZigClang().path, "ld.lld"]
    raise DeviceError(
        f"no ld.lld was found in {rocm}/llvm/bin or on PATH: "
        "set ROCM_PATH to ROCm's folder, or pip install ziglang"
    )


class Assembler:
    """The compiler of a target, such as sm_90 or gfx942."""

    def __init__(self, target: str, driver_major: int | None = None) -> None:
        self._target = target
        self.compiler = _ForCuda(target, driver_major) if target.startswith("sm_") else _ForHip()

    def module(self, template: str) -> Module:
        """A kernel's binary, which is kept on disk as the CPU's kernels are."""
        compiler, target = self.compiler, self._target
        source = compiler.dialect.source(template)
        key = sha256(f"{compiler.version}{target}{_LOWERING.read_text()}{source}".encode())
        binary = stored(f"gpu_{key.hexdigest()[:32]}", lambda: compiler.compile(source, target))
        return Module(compiler, source, binary)
