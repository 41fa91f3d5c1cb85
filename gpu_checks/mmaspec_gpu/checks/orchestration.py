"""A check from its request to its verdict: the device, the kernels, and the files it leaves."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mmaspec.errors import InputError
from mmaspec.units.catalog import architecture, as_unit, noted
from mmaspec_gpu import devices
from mmaspec_gpu.checks.bench import Bench
from mmaspec_gpu.checks.capture import Capture, describe_device
from mmaspec_gpu.checks.results import Result, Status
from mmaspec_gpu.checks.run import check_subjects
from mmaspec_gpu.checks.selection import own_architecture, select, target_of
from mmaspec_gpu.checks.swizzle import check_swizzles, swizzle_programs
from mmaspec_gpu.devices.isolated import IsolatedDevice
from mmaspec_gpu.errors import DeviceError


@dataclass(frozen=True, kw_only=True)
class Request:
    """The options of `mmaspec check`. What is wrong whatever the GPU is refused here."""

    arch: str | None
    instructions: Sequence[str]
    type: str | None
    swizzle: bool
    compile_only: bool
    device: int
    samples: int
    seed: int
    output: str | None
    keep: Path | None

    def __post_init__(self) -> None:
        unit = None if self.arch is None else as_unit(self.arch)
        if self.arch is not None and not unit:
            architecture(self.arch)
        if self.compile_only and self.arch is None:
            raise InputError("--compile-only needs --arch, such as --arch H100")
        if self.compile_only and self.output is not None:
            raise InputError(
                "--compile-only runs nothing, so it has no capture: --keep saves kernels"
            )
        if self.swizzle and (self.instructions or self.type or unit):
            raise InputError(
                "--swizzle has its own instruction: it takes no other, and no custom unit"
            )


class Check:
    """Iterating over it runs it, and gives each result as soon as it is known."""

    def __init__(self, request: Request, bench: Bench, note: Callable[[str], object]) -> None:
        self.bench, self._kernel_folder, self._note = bench, request.keep, note
        self.info = bench.device.info if bench.device else None
        self.results: list[Result] = []
        self.capture: Capture | None = None
        bench.keep = self._keep
        if request.swizzle:
            claimed = None if request.arch is None else architecture(request.arch)
            pairs = swizzle_programs(own_architecture(bench.target, claimed))
            self.count, self._coming = len(pairs), check_swizzles(bench, pairs, request.seed)
        else:
            subjects = select(bench.target, request.arch, request.instructions, request.type)
            self.count = len(subjects)
            for subject in subjects if self.info else ():
                noted(subject.model)
            self._coming = check_subjects(bench, subjects, request.samples, request.seed)
        if self.info:
            default = f"capture-{self.info.target}-{time.strftime('%Y%m%d-%H%M%S')}.jsonl"
            self.capture = Capture(request.output or default, self.info)
        if self._kernel_folder:
            self._kernel_folder.mkdir(parents=True, exist_ok=True)

    def __iter__(self) -> Iterator[Result]:
        given = 0
        try:
            for result in self._coming:
                self._keep(result)
                given += 1
                yield result
        except (Exception, KeyboardInterrupt, SystemExit):
            yield from self.results[given:]  # A mismatch is given even if the rest is unknown.
            raise
        if self._kernel_folder:
            self.bench.save_kernels(self._kernel_folder)

    def _keep(self, result: Result) -> None:
        new = result not in self.results
        self.results += [result] * new
        if self.capture:
            self.capture.save(result)
            if new and result.wrong:
                self._note(f"Mismatch in {result.op.name}, saved in {self.capture.path}")

    @property
    def heading(self) -> dict[str, object]:
        """What each line of a report says of the device."""
        return (
            {**describe_device(self.info)}
            if self.info
            else {"target": self.bench.target, "run": False}
        )

    def passed(self) -> bool:
        """Whether every kernel passed; or, with no device, assembled."""
        statuses = {result.status for result in self.results}
        if statuses <= {Status.NEEDS_COMPILER, Status.NOT_ASSEMBLED} and self.info:
            reason = self.results[0].detail
            raise DeviceError(f"no kernel could be built for {self.info.target}: {reason}")
        return statuses == {Status.PASS if self.info else Status.ASSEMBLED}


@contextmanager
def started(request: Request, note: Callable[[str], object]) -> Iterator[Check]:
    """Open the device for a check. Its capture is saved as it goes."""
    if request.compile_only and request.arch is not None:
        yield Check(request, Bench(target_of(request.arch)), note)
        return
    with IsolatedDevice(partial(devices.open_device, request.device)) as gpu:
        info, check = gpu.info, Check(request, Bench(gpu.info.target, gpu), note)
        note(f"Checking {info.name} ({info.target}), driver {info.driver}")
        try:
            yield check
        finally:
            if (capture := check.capture) and capture.count:
                capture.close()
                note(
                    f"Saved {capture.count} results. "
                    f"To replay them anywhere: mmaspec verify {capture.path}"
                )
