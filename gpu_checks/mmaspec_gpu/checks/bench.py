"""The steps before any check of arithmetic: build a kernel, load it, and test its layout."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mmaspec.files.atomic import atomic_write
from mmaspec_gpu import compilers
from mmaspec_gpu.checks.layout_test import check_layout
from mmaspec_gpu.checks.results import Result, Status
from mmaspec_gpu.compilers import Built, Module, Refusal
from mmaspec_gpu.devices.device import Device
from mmaspec_gpu.errors import DeviceError, reason
from mmaspec_gpu.kernels.program import ONCE, Program
from mmaspec_gpu.runner import Runner


class Bench:
    """Kernels built for a target, and the device that runs them if there is one."""

    def __init__(self, target: str, device: Device | None = None) -> None:
        self.target, self.device = target, device
        self._compilers = compilers.find_compilers(
            target, device.info.cuda_major if device else None
        )
        self._built: Built = {}
        self.keep: Callable[[Result], None] = lambda result: None
        """Called with a result that holds a mismatch, before anything else can go wrong."""

    def build(self, programs: Sequence[Program]) -> None:
        """Compile kernels, many to a module."""
        self._built |= compilers.build(programs, self.target, self._compilers)

    def clear(self) -> None:
        """Forget the kernels that have been built."""
        self._built = {}

    def save_kernels(self, folder: Path) -> None:
        """Write the source and the binary of each module that has been built."""
        modules = dict.fromkeys(x for x in self._built.values() if isinstance(x, Module))
        for number, module in enumerate(modules, 1):
            contents = module.source.encode(), module.binary
            for suffix, content in zip(module.compiler.suffixes, contents, strict=True):
                with atomic_write(folder / f"{self.target}-{number}{suffix}") as file:
                    file.write(content)

    def result_for(self, *programs: Program) -> Result:
        """The start of the result of some kernels that go together: whether they assembled."""
        op, schedule = programs[0].op, programs[0].schedule
        mode = None if schedule == ONCE else schedule.mode
        result = Result(op=op, status=Status.ASSEMBLED, swizzle=mode)
        for built in map(self._built.__getitem__, programs):
            if isinstance(built, Module):
                result.compiler = built.compiler.version
            else:
                result.status = (
                    Status.NEEDS_COMPILER if built.needs_compiler else Status.NOT_ASSEMBLED
                )
                result.detail = built.reason
        return result

    def runner(self, program: Program) -> Runner:
        """A built kernel, loaded."""
        built = self._built[program]
        if isinstance(built, Refusal):
            raise DeviceError(f"{program.op.name} was not built for {self.target}: {built.reason}")
        assert self.device is not None
        return Runner(self.device, program, built)

    def tested_runner(self, program: Program) -> Runner:
        """A built kernel, loaded, that has passed the layout test."""
        runner = self.runner(program)
        check_layout(runner)
        return runner

    @contextmanager
    def guard(self, result: Result, step: str = "the check") -> Iterator[None]:
        """Let a failure spoil one step of one result. It never takes back a verdict."""
        try:
            yield
        except Exception as error:
            if result.status in (Status.MISMATCH, Status.UNMODELLED):
                result.remark(f"{step} was cut short: {reason(error)}")
            else:
                result.status, result.detail = Status.HARNESS_FAULT, reason(error)
        except BaseException:
            result.remark(f"{step} was interrupted")
            raise
        finally:
            if result.status is Status.MISMATCH:
                self.keep(result)
