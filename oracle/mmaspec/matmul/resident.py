"""Arrays that stay with another engine, such as a GPU, which also does the arithmetic on them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from mmaspec.arithmetic import Arithmetic
from mmaspec.fast.paths import Tick
from mmaspec.formats import BF16, F16, F32, Format
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import to_bits
from mmaspec.values.dtypes import dtype_of, format_of, is_own_dtype
from mmaspec.values.recode import bits_dtype


class Resident(ABC):
    """It is sliced, broadcast and masked as NumPy's arrays are, and `np.asarray` fetches it.

    Where a method takes several arrays, any of them may be NumPy's.
    """

    dtype: np.dtype[Any]

    @abstractmethod
    def view(self, dtype: DTypeLike) -> "Resident":
        """The same bits, as another dtype of the same size."""

    @abstractmethod
    def take(self, places: NDArray[np.intp], axis: int, fill: int = 0) -> Any:
        """Those places along an axis, with `fill` for -1."""

    @abstractmethod
    def converted(self, source: Format, target: Format) -> Any:
        """The codes that `recode` gives."""

    @abstractmethod
    def multiply_add(self, rule: Arithmetic, *terms: Any) -> Any:
        """x · y + z by the rule, for arrays that broadcast."""

    @abstractmethod
    def chain(self, op: Instruction, operands: Sequence[Any], tick: Tick) -> Any:
        """D for A, B, C and any scales, as from `fast.chain.chain`."""


def resident(*arrays: object) -> Resident | None:
    """The first of the arrays that is not on the host, if any is."""
    return next((x for x in arrays if isinstance(x, Resident)), None)


def bits_of(array: Any, format: Format, name: str) -> Any:
    """`to_bits`. A resident array stays where it is, unless its elements have to be checked."""
    if isinstance(array, Resident) and format.width == format.storage_bits:
        dtype, unsigned = array.dtype, bits_dtype(format)
        patterns = dtype == unsigned or is_own_dtype(dtype, format)
        if dtype == dtype_of(format) if format.integer else patterns:
            return array.view(unsigned)
        if format == F32 and (source := format_of(dtype)) and source in (F16, BF16):
            return array.view(bits_dtype(source)).converted(source, format)
    return to_bits(array, format, name)
