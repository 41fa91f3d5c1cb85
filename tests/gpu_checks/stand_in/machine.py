"""An interpreter of the PTX that the kernels use, for all blocks and threads at once.

Threads that branch apart wait for the one that is furthest behind. Whatever PTX leaves undefined,
such as a misaligned address or a register that was never written, fails an assertion.

In clusters of two, the even blocks are one machine and the odd blocks another. Each runs until it
must wait, and knows of the other only what that one had done when it reached a cluster barrier.
"""

import operator
import re
from functools import cache
from itertools import zip_longest

import numpy as np

INPUTS, OUTPUTS = 0x7F00_0000_0000, 0x7F80_0000_0000
SHARED_START = 0x410
_BINARY = {"add": operator.add, "sub": operator.sub, "and": operator.and_, "shr": operator.rshift}
_MOST_STEPS = 100_000


@cache
def parse(body):
    """The thread count, register widths, shared symbols, shared size, labels and instructions."""
    widths, symbols, labels, code, shared_end = {}, {}, {}, [], SHARED_START
    for line in body.split("{\n", 1)[1].splitlines()[:-1]:
        line = line.strip().removesuffix(";")
        if line.endswith(":"):
            labels[line[:-1]] = len(code)
        elif found := re.fullmatch(r"\.reg \.(?:b(\d+)|pred) (.*)", line):
            for name, count in re.findall(r"(%\w+)(?:<(\d+)>)?", found[2]):
                names = [f"{name}{index}" for index in range(int(count))] if count else [name]
                widths |= dict.fromkeys(names, int(found[1] or 1))
        elif found := re.fullmatch(r"\.shared \.align (\d+) \.b(\d+) (\w+)(?:\[(\d+)\])?", line):
            symbols[found[3]] = shared_end + -shared_end % int(found[1])
            shared_end = symbols[found[3]] + int(found[2]) // 8 * int(found[4] or 1)
        elif not line.startswith(".pragma"):
            guard, opcode, rest = re.fullmatch(r"(?:@(\S+) )?(\S+) ?(.*)", line).groups()
            code.append((guard, opcode, re.findall(r"\{.*?\}|[^, ]+", rest)))
    threads = int(re.search(r"\.reqntid (\d+)", body)[1])
    return threads, widths, symbols, shared_end, labels, code


def names_in(vector):
    return vector.strip("{}").split(", ")


def run(kind, body, launch, outputs, **attributes):
    """Run a kernel to its end, on a machine of some class for each rank of its clusters."""
    found = re.search(r"^\.reqnctapercluster (\d+)$", body, re.MULTILINE)
    size, cluster = int(found[1]) if found else 1, []
    assert size <= 2 and len(outputs) % size == 0, "the grid is not made of whole clusters"
    for rank in range(size):
        cluster.append(kind(body, launch, outputs, rank, size))
        vars(cluster[-1]).update(attributes, cluster=cluster)
    for _ in zip_longest(*(machine.turns() for machine in cluster)):
        pass


class Machine:
    def __init__(self, body, launch, outputs, rank, cluster_size):
        self.threads, self.widths, self.symbols, size, self.labels, self.code = parse(body)
        assert launch.threads == self.threads
        self.rank, self.indices = rank, np.arange(rank, len(outputs), cluster_size)
        self.inputs, self.outputs = launch.inputs[rank::cluster_size], outputs[rank::cluster_size]
        self.blocks, self.ended = len(self.indices), False
        self.arrivals, self.departures = [], 0
        """What this block had done at each cluster barrier, and how many it has passed."""
        self.shared = np.full((self.blocks, size), 0x7F, np.uint8)
        self.shared_state = "clean"
        self.registers = {}
        self.touched = set()
        """The registers that have been read or written since the last wgmma.fence."""
        self.in_flight = set()
        self.clock = self.waited = 0

    def turns(self):
        """Run, and pause wherever the other block of a pair may have to go first."""
        counters = np.zeros(self.threads, int)
        while (counter := counters.min()) < len(self.code):
            self.clock += 1
            assert self.clock < _MOST_STEPS, "the kernel never ends"
            guard, self.opcode, operands = self.code[counter]
            self.active = counters == counter
            counters[self.active] += 1
            if guard:
                self.active &= self.value(guard.lstrip("!"))[0] != guard.startswith("!")
            self.all_active = self.active.all()
            if self.opcode == "bra":
                counters[self.active] = self.labels[operands[0]]
            elif self.active.any():
                aligned = ".aligned" in self.opcode or self.opcode.startswith(("elect", "bar"))
                if aligned and not self.all_active:
                    warps = self.active.reshape(-1, 32)
                    assert (warps.all(1) == warps.any(1)).all(), f"{self.opcode} in part of a warp"
                if "cta_group" in self.opcode:
                    assert f"group::{len(self.cluster)}" in self.opcode, "another size of cluster"
                yield from self.handler()(*operands) or ()
        self.ended = True

    def handler(self):
        words = self.opcode.replace("::", ".").split(".")
        for count in (3, 2, 1):
            if found := getattr(self, "on_" + "_".join(words[:count]), None):
                return found
        raise AssertionError(f"unknown instruction {self.opcode}")

    def value(self, operand):
        """An operand's value for each (block, thread)."""
        if operand in self.widths:
            assert operand not in self.in_flight, f"{operand} is read before the wait"
            self.touched.add(operand)
            return self.registers[operand]
        special = {
            "%tid.x": np.arange(self.threads),
            "%ctaid.x": self.indices[:, None],
            "%cluster_ctarank": self.rank,
            "%clock64": 2**40 + self.clock + self.waited,
        }
        known = special.get(operand, self.symbols.get(operand))
        number = int(operand, 0) if known is None else known
        return np.full((self.blocks, self.threads), number, np.uint64)

    def assign(self, name, value):
        assert name not in self.in_flight, f"{name} is written before the wait"
        self.touched.add(name)
        value = np.asarray(value).astype(np.uint64) & np.uint64(2 ** self.widths[name] - 1)
        after = np.empty((self.blocks, self.threads), np.uint64)
        after[:] = value
        if not self.all_active:
            after = np.where(self.active, after, self.registers.get(name, np.uint64(0xBAD)))
        self.registers[name] = after

    def address(self, operand):
        base, _, offset = operand.strip("[]").partition("+")
        return (self.value(base) + np.uint64(offset or 0)).astype(np.int64)

    def uniform(self, values):
        """A value that all active threads of all blocks must share."""
        (value,) = np.unique(values[:, self.active]).tolist()
        return value

    def locate(self, addresses, size):
        """The instruction's memory in words of some size, and where aligned addresses are in it."""
        assert not (addresses & size - 1).any(), f"{self.opcode} is misaligned"
        block = np.arange(self.blocks).reshape(-1, *[1] * (addresses.ndim - 1))
        if ".shared" in self.opcode:
            memory, lowest = self.shared, SHARED_START
        else:
            reads = "ld." in self.opcode or ".load." in self.opcode
            memory, start = (self.inputs, INPUTS) if reads else (self.outputs, OUTPUTS)
            addresses, lowest = addresses - (start + self.indices[block] * memory.shape[1]), 0
        assert lowest <= addresses.min() <= addresses.max() <= memory.shape[1] - size, (
            "out of bounds"
        )
        words = memory[:, : memory.shape[1] // size * size].view(f"<u{size}")
        return words, (block, addresses // size)

    def read(self, addresses, size):
        words, places = self.locate(addresses, size)
        return words[places]

    def write(self, addresses, size, values):
        words, places = self.locate(addresses, size)
        words[places] = values

    def access(self, registers, operand):
        """A load's or store's registers, the active threads' addresses for each, and their size."""
        names, first = names_in(registers), self.address(operand)[:, self.active, None]
        size = int(self.opcode[-2:]) // 8
        assert not (first & size * len(names) - 1).any(), f"{self.opcode} is misaligned"
        return names, first + size * np.arange(len(names)), size

    def on_ld_param(self, name, parameter):
        self.assign(name, {"[inputs]": INPUTS, "[outputs]": OUTPUTS}[parameter])

    def on_ld(self, registers, operand):
        names, addresses, size = self.access(registers, operand)
        values = np.zeros((self.blocks, self.threads, len(names)), np.uint64)
        values[:, self.active] = self.read(addresses, size)
        for index, name in enumerate(names):
            self.assign(name, values[..., index])

    def on_st(self, operand, registers):
        names, addresses, size = self.access(registers, operand)
        self.write(addresses, size, np.stack([*map(self.value, names)], -1)[:, self.active])
        if ".shared" in self.opcode:
            self.shared_state = "written"

    def on_mov(self, name, source):
        self.assign(name, self.value(source))

    on_cvt = on_cvta = on_mov

    def on_add(self, name, x, y):
        self.assign(name, _BINARY[self.opcode.split(".")[0]](self.value(x), self.value(y)))

    on_sub = on_and = on_shr = on_add

    def on_mad(self, name, x, y, z):
        self.assign(name, self.value(x) * self.value(y) + self.value(z))

    def on_setp(self, name, x, y):
        compare = getattr(operator, self.opcode.split(".")[1])
        self.assign(name, compare(self.value(x), self.value(y)))

    def on_elect(self, names, members):
        self.assign(names.split("|")[1], np.arange(self.threads) % 32 == 7)

    def on_fence_proxy_async(self):
        if self.active.all() and self.shared_state == "written":
            self.shared_state = "fenced"

    def on_bar_sync(self, number):
        assert self.active.all(), "some threads miss the barrier"
        if self.shared_state == "fenced":
            self.shared_state = "visible"

    def progress(self):
        """What a cluster barrier tells the other block."""
        return {"started"} | ({"staged"} if self.shared_state in ("fenced", "visible") else set())

    def peers_have(self, *steps):
        """Whether the last cluster barrier showed that any other block had done these."""
        known = (x.arrivals[: self.departures][-1:] for x in self.cluster if x is not self)
        return all(last and last[0] >= set(steps) for last in known)

    def on_barrier_cluster_arrive(self):
        assert self.active.all() and len(self.arrivals) == self.departures
        self.arrivals.append(set() if ".relaxed" in self.opcode else self.progress())

    def on_barrier_cluster_wait(self):
        assert len(self.arrivals) == self.departures + 1, "a wait without its arrival"
        for block in self.cluster:
            while len(block.arrivals) <= self.departures:
                assert not block.ended, "the other block never reaches the barrier"
                yield
        self.departures += 1
        self.on_bar_sync(0)

    def on_bar_warp(self, members):
        assert members == "0xffffffff"

    def on_trap(self):
        raise AssertionError("the kernel trapped")

    def on_ret(self):
        assert not self.in_flight
