"""NVIDIA GPUs, through cuda-bindings and the driver alone."""

import ctypes
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mmaspec_gpu.devices.device import DeviceInfo
from mmaspec_gpu.devices.driver import DriverDevice
from mmaspec_gpu.errors import DeviceError, install

_OLDEST_DRIVERS = {12: 525, 13: 580}
"""For each major release of cuda-bindings, the oldest driver that NVIDIA supports it with."""


class CudaDevice(DriverDevice):
    """One GPU, in its primary context, which torch and CUDA's runtime use too."""

    def __init__(self, index: int) -> None:
        try:
            from cuda.bindings import __version__, driver
        except ImportError:
            raise DeviceError(f"cuda-bindings is missing: {install('cuda')}") from None
        super().__init__(driver, "cu")
        bindings = int(__version__.split(".")[0])
        self._advice = _advice(bindings, None)
        release = self._call("DriverGetVersion")
        self._advice = _advice(bindings, release // 1000)
        self._call("Init", 0)
        self._check_index(index, self._call("DeviceGetCount"))
        device, attribute = self._call("DeviceGet", index), driver.CUdevice_attribute
        major, minor = (
            self._call("DeviceGetAttribute", which, device)
            for which in (
                attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
            )
        )
        self.info = DeviceInfo(
            name=self._call("DeviceGetName", 256, device).split(b"\0")[0].decode(errors="replace"),
            target=f"sm_{major}{minor}",
            driver=f"CUDA {release // 1000}.{release % 1000 // 10}{_kernel_module_version()}",
            origin="hardware",
            cuda_major=release // 1000,
        )
        self._context = self._call("DevicePrimaryCtxRetain", device)

    @contextmanager
    def _current(self) -> Iterator[None]:
        self._call("CtxPushCurrent", self._context)
        with self._then("CtxPopCurrent"):
            yield

    @contextmanager
    def _buffer(self, size: int) -> Iterator[Any]:
        pointer = self._call("MemAlloc", size)
        with self._then("MemFree", pointer):
            yield pointer

    def _launch(self, function: Any, blocks: int, threads: int, *words: Any) -> None:
        parameters = tuple(map(int, words)), (ctypes.c_void_p,) * len(words)
        self._call("LaunchKernel", function, blocks, 1, 1, threads, 1, 1, 0, 0, parameters, 0)
        self._call("CtxSynchronize")


def _advice(bindings: int, driver: int | None) -> str:
    """What to add to any error, unless the driver is known to be for the bindings' CUDA."""
    if driver is not None and driver >= bindings:
        return ""
    needed = f"driver {_OLDEST_DRIVERS.get(bindings, f'for CUDA {bindings}')} or later"
    if bindings == 12:
        return f". cuda-bindings 12 needs {needed}"
    return (
        f". cuda-bindings {bindings} needs {needed}. "
        f"With an older one, from {_OLDEST_DRIVERS[12]} on: {install('cuda12')}"
    )


def _kernel_module_version() -> str:
    """The driver's own version, such as " (580.65.06)", where Linux shows it."""
    with suppress(OSError):
        text = Path("/proc/driver/nvidia/version").read_text(errors="replace")
        if found := re.search(r"\s(\d{3,}\.[\d.]+)\s", text):
            return f" ({found[1]})"
    return ""
