"""Records: the bytes that one thread block reads or writes, and the operands' places in them.

Where a cluster of thread blocks shares an instruction, its operands span their consecutive records.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from mmaspec.values.recode import Bits
from mmaspec_gpu.layouts import Indices

Bytes = NDArray[np.uint8]
Position = tuple[Indices | int, Indices, Indices]
"""(block, row, column) of some elements."""

_SECTION_ALIGNMENT = 256


@dataclass(frozen=True)
class Placement:
    """Where the elements of an operand lie in a record. An element may lie in several places."""

    shape: tuple[int, int, int]
    """(blocks, rows, columns)."""
    element_bits: int
    elements: Indices
    """For each place, the element's index in the flattened operand."""
    first_bits: Indices
    """For each place, its first bit in the record, which is little-endian."""
    ranks: Indices
    """For each place, which of the cluster's records it is in."""
    cluster: int

    def write(self, records: Bytes, operand: Bits) -> None:
        """Put an operand of (clusters, *shape) into zeroed records."""
        records, first_bits = self._joined(records)
        codes = np.take(operand.reshape(len(records), -1), self.elements, axis=1)
        if self.element_bits >= 8:
            self._words(records)[:, first_bits // self.element_bits] = codes
            return
        # Elements that start at the same bit of a byte never share a byte.
        for shift in np.unique(first_bits % 8).tolist():
            chosen = first_bits % 8 == shift
            byte, part = first_bits[chosen] // 8, np.compress(chosen, codes, axis=1)
            records[:, byte] |= part << shift
            if shift + self.element_bits > 8:
                records[:, byte + 1] |= part >> (8 - shift)

    def read(self, records: Bytes) -> Bits:
        """Take an operand of (clusters, *shape) out of records. Its elements are whole bytes."""
        records, first_bits = self._joined(records)
        in_order = first_bits[np.argsort(self.elements)]
        words = np.take(self._words(records), in_order // self.element_bits, axis=1)
        return words.reshape(len(records), *self.shape)

    def _joined(self, records: Bytes) -> tuple[Bytes, Indices]:
        """Each cluster's records as one row, and the places' first bits in that row."""
        size = records.shape[1]
        return records.reshape(-1, self.cluster * size), self.first_bits + 8 * size * self.ranks

    def _words(self, records: Bytes) -> Bits:
        return records.view(f"<u{self.element_bits // 8}")


@dataclass
class Record:
    """The plan of a record, which a kernel generator fills in section by section."""

    cluster: int = 1
    """How many thread blocks share an instruction. Each has a record of this plan."""
    size: int = 0
    placements: dict[str, Placement] = field(default_factory=dict)

    def reserve(self, size: int) -> int:
        """Add a section of `size` bytes, and return its offset."""
        start = self.size
        self.size += round_up(size, _SECTION_ALIGNMENT)
        return start

    def place(
        self,
        name: str,
        shape: tuple[int, int, int],
        element_bits: int,
        position: Position,
        first_bit: Indices,
        rank: Indices | int = 0,
    ) -> None:
        """Say that the elements at some positions of an operand start at some bits."""
        *indices, first_bits, ranks = (
            array.ravel() for array in np.broadcast_arrays(*position, first_bit, rank)
        )
        elements = np.asarray(np.ravel_multi_index(indices, shape))
        self.placements[name] = Placement(
            shape, element_bits, elements, first_bits, ranks, self.cluster
        )

    def pack(self, operands: Mapping[str, Bits]) -> Bytes:
        """One cluster's records for each entry of the operands' first dimension."""
        records = np.zeros((len(operands["A"]) * self.cluster, self.size), np.uint8)
        for name, operand in operands.items():
            self.placements[name].write(records, operand)
        return records


def round_up(size: int, multiple: int) -> int:
    """The least multiple that is no less than `size`."""
    return -(-size // multiple) * multiple
