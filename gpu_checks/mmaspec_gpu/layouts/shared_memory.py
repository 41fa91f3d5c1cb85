"""K-major tiles in shared memory, as wgmma and tcgen05.mma read them.

A tile is cut along k into panels of `width` bytes. A panel holds that much of every row, one row
after another. The swizzle then permutes the 16-byte chunks within each 128 bytes.
"""

from mmaspec_gpu.layouts import Index

CHUNK = 16
MODES = {"none": CHUNK, "32B": 32, "64B": 64, "128B": 128}
"""Each swizzle mode's panel width in bytes."""
ALIGNMENT = 1024
"""Every swizzle repeats after this many bytes, so a tile that starts there needs no base offset."""


def swizzle(address: Index, width: int) -> Index:
    """XOR up to three address bits from bit 7 up into those from bit 4 up."""
    return address ^ ((address >> 3) & (width - CHUNK))


def tile_offset(row: Index, byte: Index, rows: int, width: int) -> Index:
    """Where a byte of a row lies in a tile of `rows` rows."""
    return swizzle((byte // width * rows + row) * width + byte % width, width)


def element_bit(k: Index, element_bits: int, slot_bits: int) -> Index:
    """The first bit of an element within its row.

    Sixteen elements are packed from the low bit up, and then padded to sixteen slots. So under
    kind::f8f6f4, whose slots are bytes, 6-bit elements fill 12 bytes of 16, and 4-bit ones 8.
    """
    return k // 16 * 16 * slot_bits + k % 16 * element_bits
