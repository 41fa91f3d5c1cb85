"""Calling a GPU's instruction as one calls the specification's."""

import operator
from functools import cache
from typing import Any, TypeVar, overload

from mmaspec.errors import InputTypeError
from mmaspec.formats import F32
from mmaspec.units.calls import row_operands, tile_operands, with_places
from mmaspec.units.catalog import architecture, instruction
from mmaspec.units.instruction import Instruction
from mmaspec.units.mmasim_style import Backend, MmasimStyle
from mmaspec.values.arrays import from_bits
from mmaspec.values.recode import Bits
from mmaspec.values.selection import Places
from mmaspec.values.tensors import like_inputs
from mmaspec_gpu.checks.bench import Bench
from mmaspec_gpu.checks.selection import own_architecture
from mmaspec_gpu.devices import open_device
from mmaspec_gpu.kernels import generate
from mmaspec_gpu.runner import Runner

Styled = TypeVar("Styled", bound=MmasimStyle)


class Kernel:
    """An instruction on a GPU. It takes and returns what the `Instruction` does.

    Get one from `kernel`.
    """

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self.instruction: Instruction = runner.op
        """The specification's instruction."""
        self.m, self.n, self.k = runner.op.m, runner.op.n, runner.op.k
        self.source: str = runner.program.source
        """The kernel, in PTX or HIP."""

    def __repr__(self) -> str:
        return f"<Kernel {self.instruction.name} on {self._runner.device.info.name}>"

    def __call__(
        self,
        A: Any,
        B: Any,
        C: Any,
        *,
        scale_a: Any = None,
        scale_b: Any = None,
        selected: Any = None,
    ) -> Any:
        """D = A·B + C for tiles of (m, k), (k, n) and (m, n), with any leading batch dimensions."""
        op = self.instruction
        batch, operands = tile_operands(op, A, B, C, scale_a, scale_b)
        places = self._places(operands[0], batch, selected, "A")
        bits = self._runner.tiles(*operands, places=places).reshape(*batch, op.m, op.n)
        return like_inputs(from_bits(bits, op.d_format), A, B, C, scale_a, scale_b)

    def dot(
        self,
        a: Any,
        b: Any,
        c: Any,
        *,
        scale_a: Any = None,
        scale_b: Any = None,
        selected: Any = None,
    ) -> Any:
        """Dot products: a and b are (..., k), c is (...), and any scales are (..., k/block)."""
        op = self.instruction
        batch, operands = row_operands(op, a, b, c, scale_a, scale_b)
        places = self._places(operands[0], batch, selected, "a")
        bits = self._runner.dot(*operands, places=places).reshape(batch)
        return like_inputs(from_bits(bits, op.d_format), a, b, c, scale_a, scale_b)

    def _places(self, A: Bits, batch: tuple[int, ...], selected: Any, name: str) -> Places | None:
        """Where a sparse A's stored values lie. The errors are those of the instruction."""
        if not self.instruction.sparsity and selected is None:
            return None
        placed = with_places(self.instruction, A.reshape(*batch, *A.shape[1:]), selected, name)
        return placed.reshape(A.shape)[..., 1::2].astype("i1")


@overload
def kernel(op: Instruction, *, device: int = 0) -> Kernel: ...
@overload
def kernel(op: Styled, *, device: int = 0) -> Styled: ...
def kernel(op: Instruction | MmasimStyle, *, device: int = 0) -> Kernel | MmasimStyle:
    """Compile an instruction for this machine's GPU, and return something to call in its place.

    An `Instruction` gives a `Kernel`. An object of `mmaspec.nv_ptx` or `mmaspec.amd` gives one of
    the same class. The kernel has passed the layout test by then; if it can't, or there is no GPU,
    driver or compiler, `DeviceError` says why.
    """
    if not isinstance(op, Instruction | MmasimStyle):
        raise InputTypeError(
            "kernel takes an Instruction, such as mmaspec.instruction(arch, name), or an object "
            f"of mmaspec.nv_ptx or mmaspec.amd, not {op!r}"
        )
    if not hasattr(device, "__index__"):
        raise InputTypeError(f"device is the index of a GPU, such as 0, not {device!r}")
    index = operator.index(device)
    if isinstance(op, Instruction):
        return Kernel(_runner(op, index))
    own, runner_of = op.instruction, cache(_runner)
    runner_of(own, index)

    def runner(step: Instruction) -> Runner:
        """Where C is f16 and D is f32, a chain goes on with the instruction whose C is f32."""
        if step.c_format == own.c_format:
            return runner_of(own, index)
        return runner_of(instruction(own.arch, f"{own.name.rpartition('.')[0]}.{F32}"), index)

    return op.running_on(
        Backend(
            dot=lambda step, *operands: runner(step).dot(*operands),
            multiply=lambda step, *operands: runner(step).multiply(*operands),
        )
    )


def _runner(op: Instruction, index: int) -> Runner:
    program, device = generate(op), open_device(index)
    own_architecture(device.info.target, architecture(op.arch))
    bench = Bench(device.info.target, device)
    bench.build([program])
    return bench.tested_runner(program)
