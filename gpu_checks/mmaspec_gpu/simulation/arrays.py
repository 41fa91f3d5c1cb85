"""Arrays in a GPU's memory, with as much of NumPy's behaviour as `gemm` asks of them."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

from mmaspec.arithmetic import Arithmetic
from mmaspec.arithmetic.integers import select
from mmaspec.fast.paths import Tick
from mmaspec.formats import Format
from mmaspec.matmul.resident import Resident
from mmaspec.units.instruction import Instruction
from mmaspec.values.recode import bits_dtype, recode
from mmaspec_gpu.simulation.elementwise import Elementwise, fused, gathered, same
from mmaspec_gpu.simulation.graphs import recoded

_OPERATORS: dict[Any, Callable[[Any, Any], Any]] = {
    np.add: operator.add,
    np.bitwise_and: operator.and_,
    np.bitwise_or: operator.or_,
    np.bitwise_xor: operator.xor,
    np.greater: operator.gt,
}


class Home(Protocol):
    """The GPU that holds an array. Where it takes arrays, it also takes NumPy's."""

    def empty(self, shape: Sequence[int], dtype: DTypeLike) -> "DeviceArray": ...
    def download(self, array: "DeviceArray") -> NDArray[Any]: ...
    def fill(self, result: "DeviceArray", function: Elementwise, *arrays: Any) -> None: ...
    def chain(self, op: Instruction, operands: Sequence[Any], tick: Tick) -> "DeviceArray": ...


@dataclass(frozen=True, eq=False)
class DeviceArray(Resident, NDArrayOperatorsMixin):
    """A view of device memory. Its operators are those of unsigned integers."""

    home: Home
    owner: object
    """What keeps the memory allocated."""
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    """In bytes."""
    dtype: np.dtype[Any]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def words(self) -> tuple[int, ...]:
        """The array as a kernel's argument."""
        return self.address, *self.shape, *self.strides

    def view(self, dtype: DTypeLike) -> Self:
        return replace(self, dtype=np.dtype(dtype))

    def stretched(self, shape: Sequence[int]) -> Self:
        """Broadcast to a shape."""
        shape = tuple(shape)
        if np.broadcast_shapes(self.shape, shape) != shape:
            raise ValueError(f"{self.shape} does not broadcast to {shape}")
        own = (step * (size != 1) for size, step in zip(self.shape, self.strides, strict=True))
        return replace(self, shape=shape, strides=(*[0] * (len(shape) - self.ndim), *own))

    def batches(self) -> Iterator[Self]:
        """Its parts that have three dimensions."""
        whole = self[(None,) * (3 - self.ndim)]
        return (whole[index] for index in np.ndindex(whole.shape[:-3]))

    def __getitem__(self, index: Any) -> Self:
        """By integers, slices, None and an ellipsis."""
        items = list(index) if isinstance(index, tuple) else [index]
        items += [...] * (... not in items)
        at, spare = items.index(...), self.ndim + 1 - len(items) + items.count(None)
        items[at : at + 1] = [slice(None)] * spare
        address, axes, kept = self.address, zip(self.shape, self.strides, strict=True), []
        for item in items:
            size, step = (1, 0) if item is None else next(axes)
            taken: Any = range(size)[slice(None) if item is None else item]
            if isinstance(taken, range):
                kept.append((len(taken), step * taken.step))
            address += step * getattr(taken, "start", taken)
        shape, strides = (tuple(axis[part] for axis in kept) for part in (0, 1))
        return replace(self, address=address, shape=shape, strides=strides)

    def __setitem__(self, index: Any, source: Any) -> None:
        self.home.fill(self[index], Elementwise(same, (self.itemsize,), self.itemsize), source)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.home.download(self), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *arrays: Any, **options: Any) -> Any:
        if ufunc not in _OPERATORS or method != "__call__" or options:
            return NotImplemented
        given = [x if isinstance(x, DeviceArray) else np.asarray(x, self.dtype) for x in arrays]
        return self._map(_OPERATORS[ufunc], given, bool if ufunc is np.greater else self.dtype)

    def __array_function__(self, function: Any, _: Any, given: Any, options: Any) -> Any:
        if function is np.broadcast_to:
            return self.stretched(given[1])
        if function is np.zeros_like:
            return np.broadcast_to(np.zeros((), self.dtype), self.shape)
        if function is np.where:
            return self._map(_chosen, given, given[2].dtype)
        return NotImplemented

    def _map(
        self, function: Callable[..., Any], arrays: Sequence[Any], dtype: Any, *parameters: Any
    ) -> "DeviceArray":
        result = self.home.empty(np.broadcast_shapes(*(x.shape for x in arrays)), dtype)
        sizes = tuple(x.dtype.itemsize for x in arrays)
        self.home.fill(result, Elementwise(function, sizes, result.itemsize, parameters), *arrays)
        return result

    def take(self, places: NDArray[np.intp], axis: int, fill: int = 0) -> "DeviceArray":
        axis %= self.ndim
        offsets = np.where(places < 0, -1, places.astype(np.int64) * self.strides[axis])
        offsets = offsets.reshape(-1, *[1] * (self.ndim - axis - 1))
        first = self[(slice(None),) * axis + (slice(1),)]
        return self._map(gathered, [first, offsets, np.array(fill, self.dtype)], self.dtype)

    def converted(self, source: Format, target: Format) -> Any:
        if source.integer or target.integer:
            return recode(np.asarray(self), source, target)[0]
        return self._map(recoded, [self], bits_dtype(target), source, target)

    def multiply_add(self, rule: Arithmetic, *terms: Any) -> "DeviceArray":
        return self._map(fused, terms, bits_dtype(rule.d_format), rule)

    def chain(self, op: Instruction, operands: Sequence[Any], tick: Tick) -> "DeviceArray":
        return self.home.chain(op, operands, tick)


def _chosen(condition: int, x: int, y: int) -> int:
    return select(condition != 0, x, y)
