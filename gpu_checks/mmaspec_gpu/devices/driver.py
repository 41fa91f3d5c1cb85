"""What CUDA's driver and HIP's runtime share: the same calls, under two prefixes."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Any

import numpy as np

from mmaspec_gpu.compilers import Module
from mmaspec_gpu.devices.device import Device, Launch
from mmaspec_gpu.errors import DeviceError
from mmaspec_gpu.packing import Bytes


class DriverDevice(Device):
    """A real GPU. Both vendors' bindings return a status, and then any results."""

    def __init__(self, bindings: Any, prefix: str) -> None:
        self._bindings, self._prefix = bindings, prefix
        self._modules: dict[bytes, Any] = {}
        self._functions: list[Any] = []
        self._advice = ""

    def _call(self, name: str, *arguments: Any) -> Any:
        """Make a call, check its status, and return its one result if it has one."""
        name = self._prefix + name
        try:
            status, *results = getattr(self._bindings, name)(*arguments)
        except RuntimeError as error:  # The bindings load their library on the first call.
            why = " ".join(str(error).split())
            raise DeviceError(f"the driver did not load ({why}){self._advice}") from None
        if status != 0:
            raise DeviceError(f"{name} returned {getattr(status, 'name', status)}{self._advice}")
        return results[0] if results else None

    def _check_index(self, index: int, count: int) -> None:
        if not 0 <= index < count:
            raise DeviceError(f"there is no device {index}: the driver sees {count}")

    @abstractmethod
    def _current(self) -> AbstractContextManager[None]:
        """Make this device the thread's, and afterwards put back the one that was."""

    @abstractmethod
    def _buffer(self, size: int) -> AbstractContextManager[Any]:
        """Device memory."""

    @abstractmethod
    def _launch(self, function: Any, blocks: int, threads: int, *words: Any) -> None:
        """Start a kernel whose parameters are 64-bit words, and wait for its end."""

    @contextmanager
    def _then(self, name: str, *arguments: Any) -> Iterator[None]:
        """Make a call at the end. If something failed before it, that is the error to report."""
        try:
            yield
        except BaseException:
            with suppress(DeviceError):
                self._call(name, *arguments)
            raise
        self._call(name, *arguments)

    def load(self, module: Module, entry: str) -> int:
        with self._current():
            if module.binary not in self._modules:
                self._modules[module.binary] = self._call("ModuleLoadData", module.binary)
            function = self._call("ModuleGetFunction", self._modules[module.binary], entry.encode())
        self._functions.append(function)
        return len(self._functions) - 1

    def run(self, handle: int, launch: Launch) -> Bytes:
        inputs = np.ascontiguousarray(launch.inputs)
        outputs = np.full((len(inputs), launch.output_size), launch.poison, np.uint8)
        with (
            self._current(),
            self._buffer(inputs.nbytes) as source,
            self._buffer(outputs.nbytes) as destination,
        ):
            self._call("MemcpyHtoD", source, inputs, inputs.nbytes)
            self._call("MemcpyHtoD", destination, outputs, outputs.nbytes)
            self._launch(self._functions[handle], len(inputs), launch.threads, source, destination)
            self._call("MemcpyDtoH", outputs, destination, outputs.nbytes)
        return outputs

    def allocate(self, size: int) -> tuple[int, Callable[[], None]]:
        """The address of new device memory, and the function that frees it."""
        held = ExitStack()

        def free() -> None:
            with self._current():
                held.close()

        with self._current():
            return int(held.enter_context(self._buffer(size))), free

    def write(self, address: int, source: Bytes) -> None:
        """Copy bytes to the device. They arrive before any later launch, which has their stream."""
        with self._current():
            self._call("MemcpyHtoD", address, source, source.nbytes)

    def read(self, address: int, destination: Bytes) -> None:
        """Copy bytes from the device."""
        with self._current():
            self._call("MemcpyDtoH", destination, address, destination.nbytes)

    def execute(self, handle: int, blocks: int, threads: int, words: Sequence[int]) -> None:
        """Run a kernel whose parameters are these 64-bit words, to its end."""
        with self._current():
            self._launch(self._functions[handle], blocks, threads, *words)
