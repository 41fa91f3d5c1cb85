"""ptxas. Binaries are made here, not by the driver, so that a report can name their compiler."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from mmaspec.formats import UE8M0
from mmaspec.units.instruction import Instruction
from mmaspec_gpu.compilers.compiler import Compiler, run_tool
from mmaspec_gpu.errors import DeviceError, install
from mmaspec_gpu.kernels.program import Program

_WHEEL_FOLDERS = ("nvidia/cuda_nvcc/bin", "nvidia/cu13/bin")
_OLDEST = (12, 9)
"""What the specification says of compiled instructions was read from this release and later."""


class Ptxas(Compiler):
    """One installed ptxas, for a driver of some CUDA version, or for none."""

    suffixes = (".ptx", ".cubin")

    def __init__(self, path: str, driver_major: int | None = None) -> None:
        found = re.search(r"release (\d+)\.(\d+), V(\S+)", run_tool([path, "--version"]))
        if not found:
            raise DeviceError(f"{path} is not ptxas: it names no CUDA release")
        self.path, self.driver_major = path, driver_major
        self.release, self.version = (int(found[1]), int(found[2])), f"ptxas {found[3]}"
        self.targets = set(re.findall(r"'(sm_\d+[af]?)'", run_tool([path, "--help"])))

    def lacks(self, program: Program, target: str) -> str | None:
        needed = _release_needed(program.op)
        if self.release < needed:
            remedy = install("cuda") if needed == _OLDEST else "pip install -U nvidia-cuda-nvcc"
            return f"{self.version} is older than CUDA {needed[0]}.{needed[1]} ({remedy})"
        if self.driver_major is not None and self.release[0] > self.driver_major:
            return f"{self.version} needs a driver for CUDA {self.release[0]}"
        return None if self._spelling(target) in self.targets else f"{self.version} has no {target}"

    def source(self, programs: Sequence[Program], target: str) -> str:
        major, minor = self.release
        version = "8.8" if self.release == _OLDEST else f"{major - 4}.{minor}"  # 13.1 has PTX 9.1
        header = f".version {version}\n.target {self._spelling(target)}\n.address_size 64\n\n"
        return header + super().source(programs, target)

    def commands(self, source: Path, binary: Path, target: str) -> list[list[str | Path]]:
        return [[self.path, f"--gpu-name={self._spelling(target)}", source, "-o", binary]]

    def _spelling(self, target: str) -> str:
        """A chip's own instructions need the target that ends in a, where it has one."""
        return target + "a" if target + "a" in self.targets else target


def _release_needed(op: Instruction) -> tuple[int, int]:
    late = op.family == "mma.sync" and (op.scale_format, op.scale_block) == (UE8M0, 16)
    return (13, 1) if late else _OLDEST


def find(driver_major: int | None) -> list[Compiler]:
    """The installed copies of ptxas, in the order to try them. MMASPEC_PTXAS names the only one."""
    if chosen := os.environ.get("MMASPEC_PTXAS"):
        return [Ptxas(chosen, driver_major)]
    found: dict[str, Compiler] = {}
    for folder in _folders():
        if path := shutil.which("ptxas", path=folder):
            with suppress(DeviceError):
                compiler = Ptxas(path, driver_major)
                found.setdefault(compiler.version, compiler)
    if not found:
        raise DeviceError(f"no ptxas was found: {install('cuda')} brings one")
    return list(found.values())


def _folders() -> Iterator[str | None]:
    """NVIDIA's wheels, the oldest first as it suits the most drivers; then PATH, and a toolkit."""
    for wheel in _WHEEL_FOLDERS:
        yield from (os.path.join(root, wheel) for root in sys.path if root)
    yield None
    yield os.path.join(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
