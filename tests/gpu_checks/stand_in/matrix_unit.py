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


def one_of(copies):
    first, *others = copies
    assert all((other == first).all() for other in others), "copies in tensor memory differ"
    return first


def data_path(op):
    """The PTX ISA's table of data paths: groups of 32 rows, by strips of columns."""
    paths = {("ws", 32): "1x4", ("ws", 64): "2x2", ("", 64): "half 4x1"}
    paths["cta_group::2", 128] = "half 4x1" if op.sparsity else "2x2"
    return paths.get((op.form.variant, op.m), "4x1")


class TensorCoreMachine(Machine):
    arch = multiply = None
    swizzles = True
    armed = committed = barrier_fenced = has_read = False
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
        """A and B. Each block of a pair supplies half of A's rows and half of B's columns."""
        visible = self.shared_state == "visible" and self.peers_have("staged")
        assert visible, "the async proxy may not see the operands yet"

        def whole(format, rows, k, register):
            word, share = self.uniform(self.value(register)), rows // len(self.cluster)
            tile = op, format, share, k, word, width_of(word)
            return np.concatenate([block.shared_operand(*tile) for block in self.cluster], axis=1)

        A = whole(op.a_format, op.m, op.dense.k, a)
        return A, whole(op.b_format, op.n, op.k, b).swapaxes(1, 2)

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

    def progress(self):
        steps = {
            "stored": self.tensor_state == "released",
            "made its mbarrier": self.barrier_fenced,
            "read": self.has_read and not self.in_flight,
        }
        return super().progress() | {step for step, done in steps.items() if done}

    def on_tcgen05_alloc(self, slot, columns):
        assert self.peers_have("started"), "the other block may not have started"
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
        assert self.peers_have("read"), "the other block may still be using tensor memory"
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
        self.has_read = True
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
        return instruction(
            self.arch, f"{self.opcode.split('.kind')[0]}.{shape}.kind::{kind}.{rest}"
        )

    def column_of(self, address, alignment=1):
        column = self.uniform(self.address(address)) - self.first_column
        assert column % alignment == 0
        return column

    def tensor_scales(self, op, a, b):
        """Each of a pair holds its own rows' scales, and all of B's."""
        first_a, first_b = self.column_of(a, 4), self.column_of(b, 4)

        def scales(blocks, quarters, first, lines):
            line = np.arange(lines)
            words = one_of(
                block.tensor[:, 32 * quarter + line % 32, first + line // 32]
                for block in blocks
                for quarter in quarters
            )
            return words.copy().view(np.uint8).reshape(-1, lines, 4)[..., : op.k // op.scale_block]

        of_a = [scales([x], range(4), first_a, op.m // len(self.cluster)) for x in self.cluster]
        groups = [(0, 1), (2, 3)] if data_path(op) == "2x2" else [range(4)]
        of_b = [scales(self.cluster, group, first_b, op.n // len(groups)) for group in groups]
        return np.concatenate(of_a, 1), np.concatenate(of_b, 1).swapaxes(1, 2)

    def tensor_indices(self, op, address):
        first, (rows, count) = self.column_of(address, 2), index_shape(op)
        row, index = np.indices((rows // len(self.cluster), count))
        if op.a_format.width > 8:
            lane, field = row - (row & 8) + (index & 8), index % 8 + (row & 8)
        else:
            lane, field = row, index
        if data_path(op) == "half 4x1":
            lanes = [lane + lane // 16 * 16]
        else:
            lanes = [lane + start for start in range(0, 128, len(row))]
        column, bit = first + field // 16, field % 16 * 2
        parts = [one_of(two_bits(x.tensor[:, y, column], bit) for y in lanes) for x in self.cluster]
        return np.concatenate(parts, 1)

    def on_tcgen05_mma(self, d, a, b, *rest):
        metadata, descriptor, *rest = rest if ".sp." in self.opcode else (None, *rest)
        assert self.rank == 0, "the odd block issues"
        assert self.active.sum() == 1 and self.tensor_state in ("idle", "multiplying")
        assert self.peers_have("stored"), "the other block's tensor memory may not be ready"
        assert self.uniform(self.value(rest[-1])) == 1
        op = self.described(self.uniform(self.value(descriptor)))
        widths = {1: 16, 0x10001: 128, 0x20001: 64, 0x30001: 32}
        operands = self.shared_operands(op, a, b, lambda word: widths[word >> 46])
        lane, column = np.indices((op.m // len(self.cluster), op.n))
        if data_path(op) == "half 4x1":
            lane = lane + lane // 16 * 16
        else:
            part, column = np.divmod(column, op.n // int(data_path(op)[-1]))
            lane = lane + len(lane) * part
        column = column + self.column_of(d)
        C = np.concatenate([block.tensor[:, lane, column] for block in self.cluster], 1)
        C = C.astype(np.uint16 if op.c_format == F16 else np.uint32)
        scales = self.tensor_scales(op, *rest[:2]) if op.scale_format else ()
        indices = metadata and self.tensor_indices(op, metadata)
        D = self.multiply(op, *operands, C, *scales, indices=indices)
        for block, rows in zip(self.cluster, np.split(D, len(self.cluster), 1), strict=True):
            block.tensor[:, lane, column], block.tensor_state = rows, "multiplying"

    def on_mbarrier_init(self, address, count):
        assert self.active.sum() == 1 and count == "1"
        self.barrier_state = self.uniform(self.address(address))

    def on_fence_mbarrier_init(self):
        assert self.barrier_state != "uninitialised"
        self.barrier_fenced = True

    def on_tcgen05_commit(self, address, mask=None):
        assert self.active.sum() == 1 and self.tensor_state == "multiplying"
        assert self.peers_have("made its mbarrier"), "the other block's mbarrier may not be ready"
        ranks = 1 << self.rank
        if ".multicast::cluster" in self.opcode:
            assert self.widths[mask] == 16
            ranks = self.uniform(self.value(mask))
        assert ranks < 1 << len(self.cluster)
        for block in self.cluster:
            if ranks >> block.rank & 1:
                assert block.barrier_state == self.uniform(self.address(address))
                block.advance("multiplying", "committed")

    def on_mbarrier_try_wait(self, name, address, parity):
        """A committed product arrives at the second look. A wait in vain takes a long time."""
        assert parity == "0" and self.barrier_state == self.uniform(self.address(address))
        yield
        self.advance("arriving", "finished")
        self.advance("committed", "arriving")
        self.assign(name, self.tensor_state == "finished")
        self.waited += 2**30 * (self.tensor_state not in ("arriving", "finished"))

    def on_ret(self):
        super().on_ret()
        assert self.tensor is None, "tensor memory is still allocated"
