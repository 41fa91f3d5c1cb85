"""Writing a GPU's kernel in LLVM, once for every vendor.

Its text is a template. A `Dialect` fills in how a thread finds itself and waits for the others.
"""

from dataclasses import asdict, dataclass, replace
from string import Template

from mmaspec.backends.lanes import INT8, INT32, INT64, Element, Lanes
from mmaspec.fast.writing import Index, Kernel, Memory

ENTRY = "simulate"
THREADS = 128
"""In a thread block."""

_GLOBAL, _SHARED = 1, 3
"""The address spaces, which NVIDIA and AMD number alike."""


@dataclass(frozen=True)
class Dialect:
    """What differs between vendors."""

    convention: str
    attributes: str
    thread: str
    """The function that gives a thread's number in its block."""
    block: str
    barrier: str
    """Instructions: wait for the block's other threads, and then see what they have stored."""
    declarations: str

    def source(self, template: str) -> str:
        """The module of a kernel."""
        return Template(template).substitute(asdict(self))


@dataclass(frozen=True)
class _Place(Memory):
    """Memory in an address space. Each access is aligned to its own size."""

    space: int

    def at(self, offset: Index, step: Element | None = None) -> "_Place":
        index = f"i64 {offset}" if isinstance(offset, int) else offset
        instruction = f"getelementptr {(step or self.element).llvm()}, {self._typed}, {index}"
        return replace(self, pointer=self.code.assign(instruction))

    def load(self) -> Lanes:
        instruction = f"load {self.element.llvm(self.width)}, {self._typed}, {self._aligned}"
        return Lanes(self.code, self.code.assign(instruction), self.element, self.width)

    def store(self, lanes: Lanes) -> None:
        self.code.lines.append(f"store {lanes}, {self._typed}, {self._aligned}")

    @property
    def _typed(self) -> str:
        return f"ptr addrspace({self.space}) {self.pointer}"

    @property
    def _aligned(self) -> str:
        return f"align {self.width * self.element.bits // 8}"


class GpuKernel(Kernel):
    """A kernel that is being written. Its parameters are 64-bit words.

    The first is the number of the launch's first block, so that long work can be launched in parts.
    """

    def __init__(self) -> None:
        super().__init__()
        thread, block = (
            Lanes(self, self.assign(f"call i32 @${name}()"), INT32, 1).unsigned(INT64)
            for name in ("thread", "block")
        )
        self.thread, self.block = thread & THREADS - 1, self.number() + block

    def text(self) -> str:
        parameters = ", ".join(f"i64 %word{index}" for index in range(self._read))
        head = f"define $convention void @{ENTRY}({parameters}) convergent nounwind $attributes {{"
        lines = ["$declarations", "declare i32 @$thread()", "declare i32 @$block()"]
        return "\n".join(
            [*lines, *self.declarations, head, *self._stack, *self.lines, "ret void", "}"]
        )

    def number(self) -> Lanes:
        self._read += 1
        return Lanes(self, f"%word{self._read - 1}", INT64, 1)

    def memory(self, address: Lanes, element: Element, width: int = 1) -> Memory:
        pointer = self.assign(f"inttoptr {address} to ptr addrspace({_GLOBAL})")
        return _Place(self, pointer, element, width, _GLOBAL)

    def shared(self, name: str, count: int, element: Element, width: int = 1) -> Memory:
        """An array in the block's shared memory."""
        kind = INT8.llvm()
        array = f"addrspace({_SHARED}) global [{count * element.bits // 8} x {kind}] undef"
        self.declarations[f"@{name} = internal {array}, align 16"] = None
        return _Place(self, f"@{name}", element, width, _SHARED)

    def barrier(self) -> None:
        """Wait for every thread of the block."""
        self.lines.append("$barrier")
