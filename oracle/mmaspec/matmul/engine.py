"""Where `gemm` does its work."""

from collections.abc import Iterable
from concurrent.futures import Executor
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from mmaspec.errors import InputError, InputTypeError
from mmaspec.fast.paths import paths_of
from mmaspec.fast.pieces import Batch
from mmaspec.fast.schedule import Progress, run_pieces
from mmaspec.formats import Format
from mmaspec.matmul.options import positive_integer
from mmaspec.matmul.summation import Summation
from mmaspec.values.arrays import as_array, from_bits
from mmaspec.values.tensors import like_inputs


class Engine(Executor):
    """The CPU: on threads, or on the caller's executor.

    `gemm` takes a subclass as its `executor`. That one's arrays may be `Resident`.
    """

    def __init__(self, threads: int | None, executor: Executor | None) -> None:
        if threads is not None:
            positive_integer("threads", threads)
        if executor is not None and not isinstance(executor, Executor):
            raise InputTypeError(
                f"executor must be a concurrent.futures.Executor, not {executor!r}. "
                "A Dask client gives one through client.get_executor()"
            )
        if executor is not None and threads is not None:
            raise InputError("give threads or executor, not both: an executor has its own workers")
        self._scheduling: dict[str, Any] = {"threads": threads, "executor": executor}

    def array(self, value: Any, name: str, k_axis: int) -> Any:
        """An operand, as the caller gave it."""
        return as_array(value, name, k_axis)

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Any:
        """An array for results."""
        return np.empty(shape, dtype)

    def run(self, task: Summation, batch: Batch, progress: Progress | None) -> Any:
        """The bits of the batch's products."""
        paths, format = paths_of(task.op.arithmetic, task.op.dense.k), task.output_format
        return run_pieces(task, paths, batch, format, progress=progress, **self._scheduling)

    def result(self, D: Any, format: Format, inputs: Iterable[Any]) -> Any:
        """Those bits, as the caller gets them."""
        return like_inputs(from_bits(D, format), *inputs)
