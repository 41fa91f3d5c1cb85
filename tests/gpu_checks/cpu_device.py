"""A device that runs the simulation's own kernel source on the CPU, thread by thread.

Only the dialect differs: how a thread finds its number, and how it waits at a barrier.
"""

import ctypes
import mmap
import re
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from llvmlite import binding as llvm

from mmaspec import custom_unit
from mmaspec.fast import compiling
from mmaspec.units.catalog import representatives
from mmaspec_gpu import DeviceError, devices
from mmaspec_gpu.compilers import Module
from mmaspec_gpu.devices.device import DeviceInfo
from mmaspec_gpu.simulation import gpu
from mmaspec_gpu.simulation.writing import ENTRY, Dialect

DIALECT = Dialect(
    convention="internal",
    attributes="",
    thread="cpu_thread",
    block="cpu_block",
    barrier="call void @cpu_barrier()",
    declarations="declare void @cpu_barrier()",
)
_LIBC = ctypes.CDLL(None)


@cache
def scheduler():
    with TemporaryDirectory() as folder:
        source, binary = Path(__file__).with_name("thread_blocks.c"), Path(folder, "blocks.so")
        subprocess.run(["gcc", "-shared", "-fPIC", "-Werror", source, "-o", binary], check=True)
        library = ctypes.CDLL(str(binary), ctypes.RTLD_GLOBAL)
    for name in ("cpu_thread", "cpu_block", "cpu_barrier"):
        llvm.add_symbol(name, ctypes.cast(getattr(library, name), ctypes.c_void_p).value)
    return library


def _callable(source):
    """A function that runs the kernel on an array of words. Given none, it spoils shared memory."""
    count = len(re.findall(r"i64 %word\d+", re.search(rf"@{ENTRY}\(.*", source)[0]))
    lines = ["declare void @llvm.memset.p3.i64(ptr addrspace(3), i8, i64, i1)"]
    lines += ["define void @kernel(ptr %words) {", "%none = icmp eq ptr %words, null"]
    lines += ["br i1 %none, label %spoil, label %run", "spoil:"]
    for name, size in re.findall(r"(@\w+) = internal addrspace\(3\) global \[(\d+)", source):
        lines += [f"call void @llvm.memset.p3.i64(ptr addrspace(3) {name}, i8 9, i64 {size}, i1 0)"]
    lines += ["ret void", "run:"]
    for i in range(count):
        lines += [f"%p{i} = getelementptr i64, ptr %words, i64 {i}", f"%w{i} = load i64, ptr %p{i}"]
    lines += [f"call void @{ENTRY}({', '.join(f'i64 %w{i}' for i in range(count))})", "ret void }"]
    return compiling._load("\n".join([source, *lines]), 0), count


class CpuAssembler:
    """In place of `Assembler`. `change` plants a fault in each kernel's source."""

    compiler = SimpleNamespace(version="the CPU's LLVM")

    def __init__(self, change=str):
        self.change = change

    def module(self, template):
        return Module(self.compiler, self.change(DIALECT.source(template)), b"")


class CpuDevice:
    """Each allocation ends at a page that can't be touched, and so can't one that is freed."""

    info = DeviceInfo(name="a CPU", target="cpu", driver="none", origin="stand-in")

    def __init__(self):
        self.kernels, self.backwards = [], False
        self.launches = self.allocations = self.bytes_read = self.bytes_written = 0

    def load(self, module, entry):
        assert entry == ENTRY
        scheduler()
        self.kernels.append(_callable(module.source))
        return len(self.kernels) - 1

    def allocate(self, size):
        pages = size + -size % mmap.PAGESIZE
        memory = mmap.mmap(-1, pages + mmap.PAGESIZE)
        end = ctypes.addressof(ctypes.c_char.from_buffer(memory)) + pages
        assert _LIBC.mprotect(ctypes.c_void_p(end), mmap.PAGESIZE, 0) == 0
        ctypes.memset(end - pages, 0x5A, pages)
        self.allocations += 1

        def free():
            self.allocations -= 1
            memory.close()

        return end - size, free

    def write(self, address, source):
        self.bytes_written += source.nbytes
        ctypes.memmove(address, source.ctypes.data, source.nbytes)

    def read(self, address, destination):
        self.bytes_read += destination.nbytes
        ctypes.memmove(destination.ctypes.data, address, destination.nbytes)

    def execute(self, handle, blocks, threads, words):
        function, count = self.kernels[handle]
        assert len(words) == count and 0 < blocks * threads < 2**32
        self.launches += 1
        packed = (ctypes.c_int64 * count)(*words)
        if scheduler().cpu_launch(function, packed, blocks, threads, self.backwards):
            raise DeviceError(
                "a bad address, or threads that ended while others waited at a barrier"
            )


def plug_in(monkeypatch, device, assembler=None):
    """Make it this machine's GPU."""
    monkeypatch.setattr(devices, "open_device", lambda index: device)
    monkeypatch.setattr(gpu, "Assembler", lambda *target: assembler or CpuAssembler())
    return device


def unit_of_each_rule():
    """By the rule's name: the first that the catalogue has, or else a custom one."""
    units = {}
    for op in representatives():
        if not op.sparsity:
            units.setdefault(op.arithmetic.name, op)
    tailored = {"a_format": "e5m2", "block_size": 3, "k": 6, "fraction_bits": 20}
    return units | {"tailored-sum": custom_unit("tailored-sum", **tailored)}
