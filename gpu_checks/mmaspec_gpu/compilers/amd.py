"""Compilers of HIP: ROCm's hiprtc, or the clang in the ziglang package."""

import shutil
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from mmaspec_gpu.compilers.compiler import Compiler, run_tool
from mmaspec_gpu.errors import DeviceError, install

# The f32 instructions obey the kernel's denormal mode, so it is stated and not left to a default.
_OPTIONS = ("-O2", "-fno-gpu-flush-denormals-to-zero")
_HIPRTC = (sys.executable, "-P", str(Path(__file__).with_name("hiprtc.py")))


class Hiprtc(Compiler):
    """The compiler of the user's own ROCm, whose runtime is sure to load what it makes."""

    suffixes = (".hip", ".hsaco")

    def __init__(self) -> None:
        self.version = run_tool(_HIPRTC).strip()

    def commands(self, source: Path, binary: Path, target: str) -> list[list[str | Path]]:
        return [[*_HIPRTC, source, binary, f"--offload-arch={target}", *_OPTIONS]]


class ZigClang(Compiler):
    """A clang that needs no ROCm. It leaves its assembly beside the source, with the suffix .s."""

    suffixes = (".hip", ".hsaco")

    def __init__(self) -> None:
        package = find_spec("ziglang")
        path = package and package.origin and shutil.which("zig", path=Path(package.origin).parent)
        if not path:
            raise DeviceError("ziglang is not installed")
        self.path = path
        self.version = f"clang {run_tool([path, 'clang', '-dumpversion']).strip()} (ziglang)"

    def commands(self, source: Path, binary: Path, target: str) -> list[list[str | Path]]:
        assembly, code = source.with_suffix(".s"), source.with_suffix(".o")
        clang = (self.path, "clang")
        device = ("-x", "hip", "--cuda-device-only", "--no-gpu-bundle-output", "-nogpuinc")
        to_assembly = (*device, "-nogpulib", f"--offload-arch={target}", *_OPTIONS, "-S")
        return [
            [*clang, *to_assembly, source, "-o", assembly],
            [*clang, "--target=amdgcn-amd-amdhsa", f"-mcpu={target}", "-c", assembly, "-o", code],
            [self.path, "ld.lld", "-shared", code, "-o", binary],
        ]


def find() -> list[Compiler]:
    """The best installed compiler of HIP."""
    for compiler in (Hiprtc, ZigClang):
        with suppress(DeviceError):
            return [compiler()]
    raise DeviceError(
        f"no compiler of HIP was found: install ROCm and {install('hip')}, "
        "or, to compile without ROCm, pip install ziglang"
    )
