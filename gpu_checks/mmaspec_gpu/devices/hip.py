"""AMD GPUs, through hip-python and ROCm's runtime."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mmaspec_gpu.devices.device import DeviceInfo
from mmaspec_gpu.devices.driver import DriverDevice
from mmaspec_gpu.errors import DeviceError, install


class HipDevice(DriverDevice):
    """One GPU."""

    def __init__(self, index: int) -> None:
        try:
            from hip import hip
        except ImportError:
            raise DeviceError(f"hip-python is missing: {install('hip')}") from None
        super().__init__(hip, "hip")
        self._check_index(index, self._call("GetDeviceCount"))
        self._index = index
        properties, release = (
            self._call("GetDeviceProperties", index),
            self._call("DriverGetVersion"),
        )
        self.info = DeviceInfo(
            name=properties.name,
            target=properties.gcnArchName.split(":")[0],
            driver=f"HIP {release // 10**7}.{release // 10**5 % 100}.{release % 10**5}",
            origin="hardware",
        )

    @contextmanager
    def _current(self) -> Iterator[None]:
        before = self._call("GetDevice")
        self._call("SetDevice", self._index)
        with self._then("SetDevice", before):
            yield

    @contextmanager
    def _buffer(self, size: int) -> Iterator[Any]:
        pointer = self._call("Malloc", size)
        with self._then("Free", pointer):
            yield pointer

    def _launch(self, function: Any, blocks: int, threads: int, *words: Any) -> None:
        # The arguments go in `extra`, which every release of HIP reads, and not in kernelParams.
        extra = tuple(ctypes.c_void_p(int(word)) for word in words)
        self._call(
            "ModuleLaunchKernel", function, blocks, 1, 1, threads, 1, 1, 0, None, None, extra
        )
        self._call("DeviceSynchronize")
