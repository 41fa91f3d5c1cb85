"""A loaded kernel, driven with arrays of bit patterns that have been checked already."""

from collections.abc import Mapping, Sequence

import numpy as np

from mmaspec.values.recode import Bits, bits_dtype
from mmaspec.values.selection import Places
from mmaspec_gpu import sparse
from mmaspec_gpu.compilers import Module
from mmaspec_gpu.devices.device import Device, Launch
from mmaspec_gpu.errors import DeviceError
from mmaspec_gpu.kernels.program import INPUTS, Program
from mmaspec_gpu.packing import Bytes, round_up

POISON = 0xA5
_LAUNCH_BYTES = 32 << 20


class Runner:
    """One kernel on one device. Operands come in the order A, B, C, scale_a, scale_b.

    A sparse instruction takes A whole, and the `places` of its stored values in their groups.
    """

    def __init__(self, device: Device, program: Program, module: Module) -> None:
        self.device, self.program = device, program
        self.op, self.k = program.op, program.op.k * program.schedule.steps
        self._handle = device.load(module, program.entry)

    def tiles(self, *operands: Bits, places: Places | None = None) -> Bits:
        """D for a batch of tiles of exactly the kernel's shape."""
        op, count = self.op, len(operands[0])
        named = dict(zip(INPUTS, operands, strict=False))
        if op.sparsity:
            assert places is not None
            named["A"] = sparse.stored(named["A"], places, op.sparsity)
            named["indices"] = sparse.indices(places, op.sparsity)
        record = self.program.inputs
        batch = max(1, _LAUNCH_BYTES // (record.size * record.cluster)) * op.blocks
        D = np.empty((count, op.m, op.n), bits_dtype(op.d_format))
        for start in range(0, count, batch):
            part = {name: operand[start : start + batch] for name, operand in named.items()}
            D[start : start + batch] = self._results(self._pack(part))[: len(part["A"])]
        return D

    def cycles(self, *operands: Bits) -> int:
        """How long a scheduled kernel's iterations take on the first tile, alone on the device."""
        first = {name: operand[:1] for name, operand in zip(INPUTS, operands, strict=False)}
        outputs = self._launch(self._pack(first), POISON)
        return int(self.program.outputs.placements["cycles"].read(outputs).item())

    def _pack(self, operands: Mapping[str, Bits]) -> Bytes:
        size = self.op.blocks
        records = -(-len(operands["A"]) // size)
        grouped = {name: _in_groups(tiles, records, size) for name, tiles in operands.items()}
        return self.program.inputs.pack(grouped)

    def _launch(self, inputs: Bytes, poison: int) -> Bytes:
        program = self.program
        launch = Launch(program.threads, inputs, program.outputs.size, poison)
        return self.device.run(self._handle, launch)

    def _results(self, inputs: Bytes) -> Bits:
        """Run the kernel. A result that looks like the poison is told from it by a second run."""
        placement = self.program.outputs.placements["D"]
        D = placement.read(self._launch(inputs, POISON))
        suspect = np.frombuffer(bytes([POISON] * D.itemsize), D.dtype) == D
        if suspect.any():
            again = placement.read(self._launch(inputs, POISON ^ 0xFF))
            if (again == ~D)[suspect].any():
                raise DeviceError("the kernel left elements of D unwritten")
        return D.reshape(-1, self.op.m, self.op.n)

    def multiply(self, A: Bits, B: Bits, C: Bits, *scales: Bits) -> Bits:
        """Like the engine's: dense products of any M and N, chained along a K that k divides."""
        op, (count, M, N) = self.op, C.shape
        rows, columns = round_up(M, op.m), round_up(N, op.n)
        grid = count, rows // op.m, columns // op.n

        def cut(operand: Bits, height: int, width: int, full: tuple[int, int]) -> Bits:
            padded = np.zeros((count, *full), operand.dtype)
            padded[:, : operand.shape[1], : operand.shape[2]] = operand
            split = padded.reshape(count, full[0] // height, height, full[1] // width, width)
            spread = np.broadcast_to(split.swapaxes(2, 3), (*grid, height, width))
            return spread.reshape(-1, height, width)

        D, steps = cut(C, op.m, op.n, (rows, columns)), A.shape[2] // self.k
        for step in range(steps):
            lefts = [np.split(left, steps, axis=2)[step] for left in (A, *scales[:1])]
            rights = [np.split(right, steps, axis=1)[step] for right in (B, *scales[1:])]
            a, *scale_a = (cut(x, op.m, x.shape[2], (rows, x.shape[2])) for x in lefts)
            b, *scale_b = (cut(x, x.shape[1], op.n, (x.shape[1], columns)) for x in rights)
            D = self.tiles(a, b, D, *scale_a, *scale_b)
        whole = D.reshape(*grid, op.m, op.n).swapaxes(2, 3).reshape(count, rows, columns)
        return np.ascontiguousarray(whole[:, :M, :N])

    def dot(self, a: Bits, b: Bits, c: Bits, *scales: Bits, places: Places | None = None) -> Bits:
        """Like the engine's: dot products, chained along a length that k divides."""
        steps = a.shape[1] // self.k
        for step in range(steps):
            a_part, b_part, *scale_parts = (np.split(x, steps, 1)[step] for x in (a, b, *scales))
            places_part = None if places is None else np.split(places, steps, 1)[step]
            c = self._diagonals(a_part, b_part, c, scale_parts, places_part)
        return c

    def _diagonals(
        self, a: Bits, b: Bits, c: Bits, scales: Sequence[Bits], places: Places | None
    ) -> Bits:
        """Put dot products on a diagonal of each tile. It moves, to visit every element of D."""
        m, n = self.op.m, self.op.n
        tile, place = np.divmod(np.arange(len(c)), min(m, n))
        row, column = (place + tile) % m, (place + tile // m) % n
        tiles = -(-len(c) // min(m, n))

        def as_rows(operand: Bits, rows: int, chosen: Bits) -> Bits:
            matrices = np.zeros((tiles, rows, operand.shape[1]), operand.dtype)
            matrices[tile, chosen] = operand
            return matrices

        A, *scale_a = (as_rows(operand, m, row) for operand in (a, *scales[:1]))
        B, *scale_b = (as_rows(operand, n, column).swapaxes(1, 2) for operand in (b, *scales[1:]))
        C = np.zeros((tiles, m, n), c.dtype)
        C[tile, row, column] = c
        tiled = None
        if (sparsity := self.op.sparsity) and places is not None:
            # The unused rows need indices that are allowed, too.
            tiled = sparse.first_places(sparsity, (tiles, m, self.k // 2))
            tiled[tile, row] = places
        d: Bits = self.tiles(A, B, C, *scale_a, *scale_b, places=tiled)[tile, row, column]
        return d


def _in_groups(tiles: Bits, groups: int, size: int) -> Bits:
    """Tiles as (groups, size, rows, columns), with tiles of zeros to fill the last group."""
    if missing := groups * size - len(tiles):
        tiles = np.concatenate([tiles, np.zeros((missing, *tiles.shape[1:]), tiles.dtype)])
    return tiles.reshape(groups, size, *tiles.shape[1:])
