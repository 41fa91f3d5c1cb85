"""`gemm` on a GPU."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from mmaspec import matmul
from mmaspec.errors import InputError
from mmaspec.fast.pieces import Batch
from mmaspec.fast.schedule import Progress
from mmaspec.formats import Format
from mmaspec.matmul.engine import Engine
from mmaspec.matmul.options import integer
from mmaspec.matmul.summation import Summation
from mmaspec.values.dtypes import dtype_named, dtype_of, has_own_dtype
from mmaspec.values.recode import bits_dtype
from mmaspec.values.tensors import is_tensor
from mmaspec_gpu import devices
from mmaspec_gpu.devices.device import Device
from mmaspec_gpu.errors import DeviceError
from mmaspec_gpu.simulation.arrays import DeviceArray
from mmaspec_gpu.simulation.gpu import Accelerator, Gpu


def gemm(A: Any, B: Any, C: Any = None, *, device: int | None = None, **options: Any) -> Any:
    """`mmaspec.gemm`, simulated on this machine's GPU, which need not be the one that `arch` names.

    It takes every argument of `mmaspec.gemm`, and gives the same bits. `threads` and `executor`
    share out work among CPUs, so they do nothing here. Before a kernel is first used it must pass
    the unit's conformance suite on the device. If it fails, or there is no GPU, driver or compiler,
    `DeviceError` says why.

    :param device: The GPU's index. Default: that of the first tensor that is on a GPU, or else 0.
    """
    if device is None:
        indices = (_index_of(x) for x in (A, B, C, *options.values()))
        device = next((index for index in indices if index is not None), 0)
    if (index := integer("device", device)) < 0:
        raise InputError(f"device is the index of a GPU, from 0, not {index}")
    engine = _GpuEngine(index, options.pop("threads", None), options.pop("executor", None))
    return matmul.gemm(A, B, C, **options, executor=engine)


def _index_of(value: Any) -> int | None:
    """The GPU that holds a tensor."""
    return int(value.device.index) if is_tensor(value) and value.is_cuda else None


@cache
def _gpu(device: Device) -> Gpu:
    if not isinstance(device, Accelerator):
        raise DeviceError(f"{device.info.name} can't run the simulation's kernels")
    return Gpu(device)


class _GpuEngine(Engine):
    def __init__(self, index: int, threads: Any, executor: Any) -> None:
        super().__init__(threads, executor)
        self._index, self._gpu = index, _gpu(devices.open_device(index))

    def array(self, value: Any, name: str, k_axis: int) -> Any:
        if _index_of(value) == self._index:
            plain = value.layout == sys.modules["torch"].strided
            if plain and not (value.is_quantized or value.is_nested or value.is_complex()):
                with suppress(AttributeError):  # NumPy has no dtype for packed fp4
                    dtype = dtype_named(str(value.dtype).removeprefix("torch."))
                    return self._borrowed(value.detach().resolve_neg(), dtype)
        return super().array(value, name, k_axis)

    def _borrowed(self, tensor: Any, dtype: np.dtype[Any]) -> DeviceArray:
        """A tensor's own memory, once all of torch's streams have finished with it."""
        sys.modules["torch"].cuda.synchronize(tensor.device)
        strides = tuple(step * dtype.itemsize for step in tensor.stride())
        return DeviceArray(self._gpu, tensor, tensor.data_ptr(), (*tensor.shape,), strides, dtype)

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Any:
        return self._gpu.empty(shape, dtype)

    def run(self, task: Summation, batch: Batch, progress: Progress | None) -> Any:
        shape, done = batch.shape or (1,), 0
        D = self.empty(shape + batch.results[1:], bits_dtype(task.output_format))
        total = D.size * batch.operands[1].shape[-2]

        def tick(work: int) -> None:
            nonlocal done
            done += work
            if progress and done < total:
                progress(done, total)

        if D.size:
            operands = [self._gpu.upload(x).stretched(shape + x.shape[-2:]) for x in batch.operands]
            for part, *parts in zip(*(x.batches() for x in (D, *operands)), strict=True):
                part[...] = task(parts, tick)
        if progress:
            progress(total, total)
        return D if batch.shape else D[0]

    def result(self, D: Any, format: Format, inputs: Iterable[Any]) -> Any:
        first: Any = next(filter(is_tensor, inputs := list(inputs)), None)
        as_it_is = has_own_dtype(format) or (format.integer and format.width == format.storage_bits)
        if _index_of(first) != self._index or not as_it_is:
            return super().result(np.asarray(D), format, inputs)
        torch = sys.modules["torch"]
        tensor = first.new_empty(D.shape, dtype=getattr(torch, dtype_of(format).name, torch.uint8))
        self._borrowed(tensor, D.dtype)[...] = D
        return tensor
