"""A GPU as the home of arrays: its memory, and its kernels, each checked before its first use."""

import gc
import math
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import DTypeLike, NDArray

from mmaspec.arithmetic.chaining import padded_length
from mmaspec.fast.paths import Tick, uncounted
from mmaspec.units.instruction import Instruction
from mmaspec.values.recode import bits_dtype
from mmaspec_gpu.compilers import Module
from mmaspec_gpu.devices.device import DeviceInfo
from mmaspec_gpu.errors import DeviceError
from mmaspec_gpu.simulation.arrays import DeviceArray
from mmaspec_gpu.simulation.assembling import Assembler
from mmaspec_gpu.simulation.elementwise import Elementwise, gathered
from mmaspec_gpu.simulation.tiled import Tiled, tiled
from mmaspec_gpu.simulation.trials import Trial, chain_trials, elementwise_trials
from mmaspec_gpu.simulation.writing import ENTRY, THREADS

MOST_BLOCKS = 8192
STRETCH = 1024
"""A launch has at most so many tiles, and about so much of K. That keeps it short, for Ctrl-C and
for a display's watchdog, and far below either vendor's limit on a grid."""

_MOST_ELEMENT_BLOCKS = 1 << 20
_POISON = 0xA5


@runtime_checkable
class Accelerator(Protocol):
    """What the simulation needs of a device. `DriverDevice` says what each method does."""

    info: DeviceInfo

    def load(self, module: Module, entry: str) -> int: ...
    def allocate(self, size: int) -> tuple[int, Callable[[], None]]: ...
    def write(self, address: int, source: NDArray[np.uint8]) -> None: ...
    def read(self, address: int, destination: NDArray[np.uint8]) -> None: ...
    def execute(self, handle: int, blocks: int, threads: int, words: Sequence[int]) -> None: ...


class _Allocation:
    def __init__(self, device: Accelerator, size: int) -> None:
        try:
            self.address, free = device.allocate(size)
        except DeviceError:
            gc.collect()
            if torch := sys.modules.get("torch"):
                torch.cuda.empty_cache()  # it keeps the memory of tensors that are gone
            try:
                self.address, free = device.allocate(size)
            except DeviceError as error:
                place = device.info.name
                raise DeviceError(f"{size:,} bytes could not be had on {place}: {error}") from None
        weakref.finalize(self, _quietly, free).atexit = False


def _quietly(free: Callable[[], None]) -> None:
    """After a fault on the device, freeing fails too. The fault has been raised already."""
    with suppress(DeviceError):
        free()


class Gpu:
    """One device. Every method waits for its work to end."""

    def __init__(self, device: Accelerator) -> None:
        self.device, self._lock = device, threading.RLock()
        self._chains: dict[object, tuple[int, Tiled]] = {}
        self._functions: dict[Elementwise, int] = {}

    def empty(self, shape: Sequence[int], dtype: DTypeLike) -> DeviceArray:
        """A new array, row by row."""
        size = np.dtype(dtype).itemsize
        strides = tuple(size * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        memory = _Allocation(self.device, size * max(1, math.prod(shape)))
        return DeviceArray(self, memory, memory.address, tuple(shape), strides, np.dtype(dtype))

    def upload(self, array: Any) -> DeviceArray:
        """An array on this device. What is broadcast is copied once."""
        if isinstance(array, DeviceArray):
            return array
        array = np.asarray(array)
        distinct = array[*(slice(None if step else 1) for step in array.strides), ...]
        result = self.empty(distinct.shape, array.dtype)
        if distinct.size:
            self.device.write(result.address, distinct.ravel().view(np.uint8))
        return result.stretched(array.shape)

    def download(self, array: DeviceArray) -> NDArray[Any]:
        """An array on the host."""
        result = np.empty(array.shape, array.dtype)
        if result.size:
            axes = zip(array.shape, array.strides, result.strides, strict=True)
            if any(size > 1 and own != wanted for size, own, wanted in axes):
                scattered, array = array, self.empty(array.shape, array.dtype)
                array[...] = scattered
            self.device.read(array.address, result.reshape(-1).view(np.uint8))
        return result

    def fill(self, result: DeviceArray, function: Elementwise, *arrays: Any) -> None:
        """Give each element of `result` the function of the arrays' elements, which broadcast."""

        def trial(given: list[Any]) -> NDArray[Any]:
            found = self._poisoned(given[0].shape, f"u{function.size}")
            first = self.upload(given[0])
            first = first[..., :1] if function.function is gathered else first
            self._fill(handle, found, [first, *given[1:]])
            return self.download(found)

        with self._lock:
            if function not in self._functions:
                handle = self._load(function.template())
                self._check(f"{function.function.__name__}()", elementwise_trials(function, trial))
                self._functions[function] = handle
        self._fill(self._functions[function], result, arrays)

    def chain(self, op: Instruction, operands: Sequence[Any], tick: Tick) -> DeviceArray:
        """D for A, B, C and any scales, as `engine.multiply` takes them. K is not 0."""

        def trial(given: list[Any]) -> NDArray[Any]:
            D = self._poisoned(given[2].shape, bits_dtype(op.d_format))
            return self.download(self._chain(handle, kernel, op.k, D, given, uncounted))

        with self._lock:
            if (key := (op.arithmetic, op.k, op.sparsity)) not in self._chains:
                kernel = tiled(*key)
                handle = self._load(kernel.template)
                self._check(f"{op.arch} {op.name}", chain_trials(op, kernel, trial))
                self._chains[key] = handle, kernel
        D = self.empty(operands[2].shape, bits_dtype(op.d_format))
        return self._chain(*self._chains[key], op.k, D, operands, tick)

    @cached_property
    def assembler(self) -> Assembler:
        """The compiler of its kernels."""
        return Assembler(self.device.info.target, self.device.info.cuda_major)

    def _load(self, template: str) -> int:
        return self.device.load(self.assembler.module(template), ENTRY)

    def _poisoned(self, shape: Sequence[int], dtype: DTypeLike) -> DeviceArray:
        """So that no result of an earlier kernel can pass for one that was never written."""
        filled = np.empty(shape, dtype)
        filled.view(np.uint8)[...] = _POISON
        return self.upload(filled)

    def _check(self, subject: str, trials: Iterable[Trial]) -> None:
        for name, found, right in trials:
            if wrong := np.argwhere(found != right).tolist():
                first = tuple(wrong[0])
                raise DeviceError(
                    f"the kernel that simulates {subject} fails {name} on {self.device.info.name}, "
                    f"so it is not used: {len(wrong)} of {right.size} results are wrong, and "
                    f"{wrong[0]} is {found[first]:#x}, not {right[first]:#x}. It was compiled by "
                    f"{self.assembler.compiler.version}. mmaspec.gemm gives the bits on the CPU"
                )

    def _fill(self, handle: int, result: DeviceArray, arrays: Sequence[Any]) -> None:
        whole = [result, *(self.upload(x).stretched(result.shape) for x in arrays)]
        for parts in zip(*(x.batches() for x in whole), strict=True):
            blocks, words = -(-parts[0].size // THREADS), [n for x in parts for n in x.words]
            for first in range(0, blocks, _MOST_ELEMENT_BLOCKS):
                count = min(_MOST_ELEMENT_BLOCKS, blocks - first)
                self.device.execute(handle, count, THREADS, [first, *words])

    def _chain(
        self,
        handle: int,
        kernel: Tiled,
        k: int,
        D: DeviceArray,
        operands: Sequence[Any],
        tick: Tick,
    ) -> DeviceArray:
        A, B, C, *scales = map(self.upload, operands)
        (count, rows, columns), length = D.shape, B.shape[1]
        blocks = count * -(-rows // kernel.side) * -(-columns // kernel.side)
        steps = padded_length(length, k) // kernel.step
        stretch, done = kernel.depth * max(1, STRETCH // (kernel.depth * kernel.step)), 0
        for start in range(0, steps, stretch):
            stop = min(start + stretch, steps)
            words = [n for x in (D, D if start else C, A, B, *scales) for n in x.words]
            for first in range(0, blocks, MOST_BLOCKS):
                size = min(MOST_BLOCKS, blocks - first)
                self.device.execute(handle, size, THREADS, [first, start, stop, *words])
                work = D.size * length * (start * blocks + (stop - start) * (first + size))
                work //= steps * blocks
                tick(work - done)
                done = work
        return D
