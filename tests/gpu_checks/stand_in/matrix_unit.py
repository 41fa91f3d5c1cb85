"""NVIDIA's matrix instructions, after the PTX ISA: each element is looked up where it should be.

The kernels under test go the other way, from a place to its element.
"""

import re

import numpy as np

from gpu_checks.stand_in.machine import Machine, names_in
from mmaspec import instruction
from mmaspec.formats import F16, F32
from mmaspec.values.recode import bits_dtype

_TYPES = {"f16": ["f16", "bf16"], "tf32": [None, None, "tf32"], "mxf4": [None, "e2m1"]}
_TYPES["i8"] = ["u8", "s8"]
_NARROW_TYPES = ["e4m3", "e5m2", None, "e2m3", "e3m2", "e2m1"]


def fragment_place(op, name, format):
    """(thread, value) of each (block, row, column) of an operand in registers."""
    shape = {"A": (op.m, op.dense.k), "B": (op.k, op.n)}.get(name, (op.m, op.n))
    block, row, column = np.indices((op.blocks, *shape))
    if op.blocks > 1:
        line, index = (column, row) if name == "B" else (row, column)
        if format == F32:
            low, index = row % 2 + (column & 2), (column & 5) + (row & 2)
            return 4 * block + low + 16 * (row // 4), index
        return 4 * block + line % 4 + 16 * (line // 4), index
    if name in "CD":
        thread = 32 * (row // 16) + 4 * (row % 8) + column % 8 // 2
        return thread, 4 * (column // 8) + 2 * (row % 16 // 8) + column % 2
    run = max(1, 32 // container_bits(op, format))
    if name == "A":
        register = 2 * (column // (4 * run)) + row // 8
        return 4 * (row % 8) + column // run % 4, register * run + column % run
    return 4 * column + row // run % 4, row // (4 * run) * run + row % run


def container_bits(op, format):
    return 8 if "f8f6f4" in op.name and format.width < 8 else format.width


def index_shape(op):
    """Rows, by the indices of a row: one for each 16 bits of its stored values, or each 8."""
    bits = container_bits(op, op.a_format)
    return op.m, op.dense.k * bits // (16 if bits >= 16 else 8)


def two_bits(words, first_bit):
    return (words >> first_bit.astype(words.dtype)) % 4


class TensorCoreMachine(Machine):
    arch = multiply = None
    swizzles = True
    armed = committed = False
    tensor = None
    tensor_state = "idle"
    barrier_state = "uninitialised"

    # Operands in registers.

    def gather(self, op, name, format, vector):
        words = np.stack([self.value(register) for register in names_in(vector)], axis=-1)
        thread, value = fragment_place(op, name, format)
        bits = container_bits(op, format)
        register, low = np.divmod(value * bits, max(bits, 32))
        assert register.max() + 1 == words.shape[-1] and thread.max() + 1 == self.threads
        low = low + 2 * ((format.name, bits) == ("e2m1", 8))
        codes = words[:, thread, register] >> low.astype(np.uint64) & np.uint64(2**format.width - 1)
        return codes.astype(bits_dtype(format)).reshape(-1, *thread.shape[1:])

    def scatter(self, op, vector, D):
        names, bits = names_in(vector), op.d_format.width
        thread, value = fragment_place(op, "D", op.d_format)
        values = np.zeros((self.blocks, self.threads, value.max() + 1), D.dtype)
        values[:, thread, value] = D.reshape(self.blocks, *thread.shape)
        words = values.view(f"<u{max(bits, 32) // 8}")
        for name, word in zip(names, np.moveaxis(words, -1, 0), strict=True):
            self.assign(name, word)

    def register_indices(self, op, register, selector):
        assert selector == "0"
        row, index = np.indices(index_shape(op))
        if op.a_format.width > 8:
            member, field = index // 8, index % 8 + (row & 8)
        else:
            member, field = index // 16 * 2 + row % 16 // 8, index % 16
        thread = 32 * (row // 16) + 4 * (row % 8) + member
        return two_bits(self.value(register)[:, thread], 2 * field)

    def on_mma(self, d, a, b, c, *scaling):
        op = instruction(self.arch, self.opcode)
        formats = zip("ABC", (op.a_format, op.b_format, op.c_format), (a, b, c), strict=True)
        operands = [self.gather(op, *operand) for operand in formats]
        indices = self.register_indices(op, *scaling) if op.sparsity else None
        if op.scale_format:
            assert scaling[1] == scaling[3] == "{0, 0}"
            scale_a, scale_b = (
                self.value(name).astype("<u4").view(np.uint8).reshape(-1, 8, 4, 4)
                for name in scaling[::2]
            )
            count = op.k // op.scale_block
            operands.append(np.concatenate([scale_a[:, :, 0], scale_a[:, :, 1]], 1)[..., :count])
            operands.append(scale_b[:, :, 0, :count].swapaxes(1, 2))
        self.scatter(op, d, self.multiply(op, *operands, indices=indices))

    # wmma's fragments are opaque, so here a fragment is its whole matrix.

    def wmma_addresses(self, address, stride, fragment):
        _, _, name, _, _, order, shape, _, type = self.opcode.split(".")
        m, n, k = map(int, re.findall(r"\d+", shape))
        row, column = np.indices({"a": (m, k), "b": (k, n)}.get(name, (m, n)))
        size, names = int(type[-2:]) // 8, names_in(fragment)
        start, alignment = (
            self.address(address)[:, :1, None],
            self.widths[names[0]] // 8 * len(names),
        )
        assert (start % alignment == 0).all() and int(stride) * size % alignment == 0
        index = row * int(stride) + column if order == "row" else column * int(stride) + row
        return start + index * size, size

    def on_wmma_load(self, fragment, address, stride):
        order = self.opcode.split(".")[5]
        self.registers[fragment] = order, self.read(*self.wmma_addresses(address, stride, fragment))

    def on_wmma_mma(self, d, *fragments):
        orders, operands = zip(*map(self.registers.get, fragments), strict=True)
        assert list(orders[:2]) == self.opcode.split(".")[4:6]
        self.registers[d] = self.multiply(instruction(self.arch, self.opcode), *operands)

    def on_wmma_store(self, address, fragment, stride):
        self.write(*self.wmma_addresses(address, stride, fragment), self.registers[fragment])

    # Operands in shared memory.

    def shared_operand(self, op, format, rows, k, descriptor, width):
        """The (rows, k) tile that a descriptor describes: the canonical K-major layouts."""
        assert self.shared_state == "visible", "the async proxy may not see the operands yet"
        start, leading, stride = (16 * (descriptor >> low & 0x3FFF) for low in (0, 16, 32))
        count = k * container_bits(op, format) // 128
        row, byte = np.indices((rows, 16 * count))
        if width == 16:
            address = start + row // 8 * stride + row % 8 * 16 + byte // 16 * leading + byte % 16
        else:
            assert start % (8 * width) + 16 * count <= width, "this start needs a base offset"
            address = start + row // 8 * stride + row % 8 * width + byte
            if self.swizzles:
                address ^= address // 128 % (width // 16) * 16
        chunks = np.ascontiguousarray(self.shared[:, address])
        if format.width >= 8:
            return chunks.view(bits_dtype(format))
        bits = np.unpackbits(chunks.reshape(-1, rows, count, 16), axis=-1, bitorder="little")
        used = bits[..., : k // count * format.width].reshape(-1, rows, k, format.width)
        return np.packbits(used, axis=-1, bitorder="little")[..., 0]

    def shared_operands(self, op, a, b, width_of):
        a, b = self.uniform(self.value(a)), self.uniform(self.value(b))
        A = self.shared_operand(op, op.a_format, op.m, op.dense.k, a, width_of(a))
        return A, self.shared_operand(op, op.b_format, op.n, op.k, b, width_of(b)).swapaxes(1, 2)

    def on_wgmma_fence(self):
        self.armed = True
        self.touched.clear()

    def on_wgmma_mma_async(self, d, a, b, *options):
        op, accumulator = instruction(self.arch, self.opcode), set(names_in(d))
        indices = self.register_indices(op, *options[:2]) if op.sparsity else None
        count = 1 if op.a_format.integer else 5 if op.a_format.width == 16 else 3
        assert options[2 * bool(op.sparsity) :] == ("1", "1", "1", "0", "0")[:count]
        assert self.active.all() and self.armed and not accumulator & self.touched, "no wgmma.fence"
        self.in_flight -= accumulator
        widths = {0: 16, 1 << 30: 128, 2 << 30: 64, 3 << 30: 32}
        A, B = self.shared_operands(op, a, b, lambda word: widths[word >> 32 & ~0x3FFF])
        C = self.gather(op, "C", op.c_format, d)
        self.scatter(op, d, self.multiply(op, A, B, C, indices=indices))
        self.touched -= accumulator
        self.in_flight |= accumulator
        self.committed = False

    def on_wgmma_commit_group(self):
        self.committed = True

    def on_wgmma_wait_group(self, pending):
        if pending == "0" and self.committed:
            self.in_flight.clear()

    # Tensor memory. Its state goes round: idle, storing, stored, released, synchronised, idle.

    def advance(self, before, after):
        if self.tensor_state == before:
            self.tensor_state = after

    def on_tcgen05_alloc(self, slot, columns):
        assert self.active.sum() == 32 and self.tensor is None
        assert int(columns) in (32, 64, 128, 256, 512)
        self.first_column = 512 - int(columns)
        self.tensor = np.full((self.blocks, 128, int(columns)), 0x7F7F7F7F, "<u4")
        addresses = self.address(slot)[:, :1]
        self.write(addresses, 4, np.full_like(addresses, self.first_column))

    def on_tcgen05_relinquish_alloc_permit(self):
        assert self.tensor is not None

    def on_tcgen05_dealloc(self, address, columns):
        assert self.active.sum() == 32 and not self.in_flight
        freed = self.uniform(self.value(address)), int(columns)
        assert freed == (self.first_column, self.tensor.shape[2])
        self.tensor = None

    def on_tcgen05_fence_before_thread_sync(self):
        self.advance("stored", "released")

    def on_bar_sync(self, number):
        super().on_bar_sync(number)
        self.advance("released", "synchronised")

    def on_tcgen05_fence_after_thread_sync(self):
        self.advance("synchronised", "idle")
        self.advance("finished", "stored")

    def tensor_columns(self, address, registers):
        """The registers of a 32x32b move, each with its column."""
        assert self.active.all() and f".32x32b.x{len(names_in(registers))}." in self.opcode
        addresses = self.address(address)
        assert (addresses >> 16 == np.arange(128) // 32 * 32).all(), "another warp's lanes"
        first = self.uniform(addresses & 0xFFFF) - self.first_column
        assert first >= 0
        return enumerate(names_in(registers), first)

    def on_tcgen05_st(self, address, registers):
        for column, name in self.tensor_columns(address, registers):
            self.tensor[:, :, column] = self.value(name)
        self.tensor_state = "storing"

    def on_tcgen05_wait_st(self):
        self.advance("storing", "stored")

    def on_tcgen05_ld(self, registers, address):
        assert self.tensor_state == "idle", "tensor memory is read before the product is there"
        for column, name in self.tensor_columns(address, registers):
            self.assign(name, self.tensor[:, :, column])
            self.in_flight.add(name)

    def on_tcgen05_wait_ld(self):
        self.in_flight.clear()

    def described(self, word):
        """The instruction that an opcode and an instruction descriptor make up."""
        kind, block = re.search(r"kind::(\w+)(?:.block_scale.block(\d+))?$", self.opcode).groups()
        assert word & 0xE081E043 & ~(bool(block) << 23) == 0, "negated, transposed or selected"
        sparse, saturating = word >> 2 & 1, word >> 3 & 1
        assert sparse == (".sp." in self.opcode)
        types = _TYPES.get(kind.removesuffix("nvf4"), _NARROW_TYPES)
        a, b = types[word >> 7 & 7], types[word >> 10 & 7]
        k = {"tf32": 8, "f16": 16, "mxf4": 64, "mxf4nvf4": 64}.get(kind, 32) << sparse
        if block:
            assert word >> 4 & 3 == 0
            scale = "ue8m0" if word >> 23 & 1 else "ue4m3"
            rest = f"block{block}.f32.{a}.{b}.{scale}"
        else:
            rest = f"{['f16', 'f32', 's32'][word >> 4 & 3]}.{a}.{b}"
        rest = "satfinite." * saturating + rest
        shape = f"m{16 * (word >> 24 & 31)}n{8 * (word >> 17 & 63)}k{k}"
        return instruction(self.arch, f"{self.opcode.split('.cta')[0]}.{shape}.kind::{kind}.{rest}")

    def tensor_scales(self, address, rows, count):
        first = self.uniform(self.address(address)) - self.first_column
        assert first % 4 == 0
        row = np.arange(rows)
        copies = [
            self.tensor[:, quarter + row % 32, first + row // 32] for quarter in (0, 32, 64, 96)
        ]
        assert all((copy == copies[0]).all() for copy in copies)
        return np.ascontiguousarray(copies[0]).view(np.uint8).reshape(-1, rows, 4)[..., :count]

    def tensor_indices(self, op, address):
        first = self.uniform(self.address(address)) - self.first_column
        assert first % 2 == 0
        row, index = np.indices(index_shape(op))
        if op.a_format.width > 8:
            lane, field = row - (row & 8) + (index & 8), index % 8 + (row & 8)
        else:
            lane, field = row, index
        if op.form.variant == "ws":
            lanes = [lane + start for start in range(0, 128, op.m)]
        else:
            lanes = [lane + lane // 16 * 16 * (op.m == 64)]
        copies = [two_bits(self.tensor[:, x, first + field // 16], field % 16 * 2) for x in lanes]
        assert all((copy == copies[0]).all() for copy in copies)
        return copies[0]

    def on_tcgen05_mma(self, d, a, b, *rest):
        metadata, descriptor, *rest = rest if ".sp." in self.opcode else (None, *rest)
        assert self.active.sum() == 1 and self.tensor_state in ("idle", "multiplying")
        assert self.uniform(self.value(rest[-1])) == 1
        op = self.described(self.uniform(self.value(descriptor)))
        widths = {1: 16, 0x10001: 128, 0x20001: 64, 0x30001: 32}
        operands = self.shared_operands(op, a, b, lambda word: widths[word >> 46])
        lane, column = np.indices((op.m, op.n))
        if op.form.variant == "ws":
            part, column = np.divmod(column, op.n // (128 // op.m))
            lane = lane + op.m * part
        elif op.m == 64:
            lane = lane + lane // 16 * 16
        column = column + self.uniform(self.address(d)) - self.first_column
        C = self.tensor[:, lane, column].astype(np.uint16 if op.c_format == F16 else np.uint32)
        scales = []
        if op.scale_format:
            count = op.k // op.scale_block
            scales = [self.tensor_scales(rest[0], op.m, count)]
            scales.append(self.tensor_scales(rest[1], op.n, count).swapaxes(1, 2))
        indices = metadata and self.tensor_indices(op, metadata)
        self.tensor[:, lane, column] = self.multiply(op, *operands, C, *scales, indices=indices)
        self.tensor_state = "multiplying"

    def on_mbarrier_init(self, address, count):
        assert self.active.sum() == 1 and count == "1"
        self.barrier_state = self.uniform(self.address(address))

    def on_fence_mbarrier_init(self):
        assert self.barrier_state != "uninitialised"

    def on_tcgen05_commit(self, address):
        assert self.active.sum() == 1 and self.barrier_state == self.uniform(self.address(address))
        self.advance("multiplying", "committed")

    def on_mbarrier_try_wait(self, name, address, parity):
        """A committed product arrives at the second look. A wait in vain takes a long time."""
        assert parity == "0" and self.barrier_state == self.uniform(self.address(address))
        self.advance("arriving", "finished")
        self.advance("committed", "arriving")
        self.assign(name, self.tensor_state == "finished")
        self.waited += 2**30 * (self.tensor_state == "multiplying")

    def on_ret(self):
        super().on_ret()
        assert self.tensor is None, "tensor memory is still allocated"
