"""A check from its request to its verdict: the device, the kernels, and the files it leaves."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mmaspec.errors import InputError
from mmaspec.files.atomic import atomic_write
from mmaspec.files.vectors import write_vectors
from mmaspec.units.catalog import architecture, as_unit, noted
from mmaspec_gpu import devices
from mmaspec_gpu.checks.bench import Bench
from mmaspec_gpu.checks.results import Result, Status
from mmaspec_gpu.checks.run import capture, check_subjects, describe_device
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

    def __init__(self, request: Request, bench: Bench) -> None:
        self.bench, self.info, self._keep = (
            bench,
            bench.device.info if bench.device else None,
            request.keep,
        )
        self.results: list[Result] = []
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
        if self._keep:
            self._keep.mkdir(parents=True, exist_ok=True)

    def __iter__(self) -> Iterator[Result]:
        for result in self._coming:
            self.results.append(result)
            yield result
        if self._keep:
            self._save_kernels(self._keep)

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
        statuses = {result.status for result in self.results} - {Status.NO_KERNEL}
        if statuses <= {Status.NEEDS_COMPILER, Status.NOT_ASSEMBLED} and self.info:
            reason = self.results[0].detail
            raise DeviceError(f"no kernel could be built for {self.info.target}: {reason}")
        return statuses == {Status.PASS if self.info else Status.ASSEMBLED}

    def _save_kernels(self, folder: Path) -> None:
        for number, module in enumerate(self.bench.modules, 1):
            contents = module.source.encode(), module.binary
            for suffix, content in zip(module.compiler.suffixes, contents, strict=True):
                with atomic_write(folder / f"{self.bench.target}-{number}{suffix}") as file:
                    file.write(content)


@contextmanager
def started(request: Request, note: Callable[[str], object]) -> Iterator[Check]:
    """Open the device for a check, and save its capture at the end, even if it is cut short."""
    if request.compile_only and request.arch is not None:
        yield Check(request, Bench(target_of(request.arch)))
        return
    with IsolatedDevice(partial(devices.open_device, request.device)) as gpu:
        info, check = gpu.info, Check(request, Bench(gpu.info.target, gpu))
        path = request.output or f"capture-{info.target}-{time.strftime('%Y%m%d-%H%M%S')}.jsonl"
        _check_writable(path)
        note(f"Checking {info.name} ({info.target}), driver {info.driver}")
        try:
            yield check
        finally:
            if count := sum(len(result.captured) for result in check.results):
                write_vectors(path, capture(check.results, info))
                note(f"Saved {count} results. To replay them anywhere: mmaspec verify {path}")


def _check_writable(path: str) -> None:
    """Find out now, and not after the check, that the capture has nowhere to go."""
    target = Path(path)
    folder = target.resolve().parent
    if target.is_dir() or not folder.is_dir():
        raise InputError(f"can't write {path}: it must name a file in a folder that exists")
    is_stream = target.exists() and not target.is_file()
    if not is_stream and not os.access(folder, os.W_OK):
        raise InputError(f"can't write {path}: its folder is read-only. Name another with --output")
