"""mmaspec check."""

import os
import signal
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from mmaspec.errors import InputError
from mmaspec.files.atomic import atomic_write
from mmaspec.files.vectors import write_vectors
from mmaspec.units.catalog import architecture, as_unit
from mmaspec_cli import check_report, options
from mmaspec_cli.output import note, print_json, progress
from mmaspec_gpu import devices
from mmaspec_gpu.checks.bench import Bench
from mmaspec_gpu.checks.results import Result, Status
from mmaspec_gpu.checks.run import capture, check_subjects, describe_device
from mmaspec_gpu.checks.selection import own_architecture, select, target_of
from mmaspec_gpu.checks.swizzle import check_swizzles, swizzle_programs
from mmaspec_gpu.devices.device import DeviceInfo
from mmaspec_gpu.devices.isolated import IsolatedDevice
from mmaspec_gpu.errors import DeviceError


def command(
    arch: Annotated[
        str | None,
        typer.Option(
            "--arch",
            metavar="ARCH",
            help="What to compile for; or, on a GPU, the architecture or unit's .toml file to "
            "compare it with. Default: its own.",
        ),
    ] = None,
    instruction: Annotated[
        list[str] | None,
        typer.Option(
            "--instruction",
            metavar="NAME",
            help="An instruction in any shape; repeat it for more. "
            "Default: every form, in its smallest shape.",
        ),
    ] = None,
    type: options.OperandType = None,
    swizzle: Annotated[
        bool, typer.Option("--swizzle", help="Compare and time the four shared-memory modes.")
    ] = False,
    compile_only: Annotated[
        bool, typer.Option("--compile-only", help="Assemble the kernels for --arch, with no GPU.")
    ] = False,
    device: Annotated[
        int, typer.Option("--device", metavar="N", min=0, help="The index of the GPU.")
    ] = 0,
    samples: Annotated[
        int,
        typer.Option(
            "--samples", metavar="N", min=1, max=1_000_000, help="Random inputs of each kind."
        ),
    ] = 10_000,
    seed: options.Seed = 0,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="The capture. Default: capture-TARGET-TIME.jsonl.",
        ),
    ] = None,
    keep: Annotated[
        Path | None,
        typer.Option(
            "--keep", metavar="DIR", help="A folder for the kernels' sources and binaries."
        ),
    ] = None,
    json: options.Json = False,
) -> None:
    """Check this machine's GPU against the specification, and save a capture for verify.

    Each kernel first passes a layout test. Then come the conformance suite, the open questions
    and random inputs. The exit status is 0 if every kernel passes (with --compile-only: assembles),
    1 if any does not, and 2 if there is no GPU, driver or compiler.

    \b
    mmaspec check
    mmaspec check --instruction wgmma.m64n256k32.f32.e4m3.e4m3
    mmaspec check --swizzle
    mmaspec check --compile-only --arch H100
    """
    _check_options(arch, bool(instruction or type), swizzle, compile_only, output)
    with ExitStack() as stack:
        if compile_only and arch is not None:
            bench, info = Bench(target_of(arch)), None
        else:
            gpu = stack.enter_context(IsolatedDevice(partial(devices.open_device, device)))
            bench, info = Bench(gpu.info.target, gpu), gpu.info
        if swizzle:
            claimed = None if arch is None else architecture(arch)
            pairs = swizzle_programs(own_architecture(bench.target, claimed))
            count, coming = len(pairs), check_swizzles(bench, pairs, seed)
        else:
            subjects = select(bench.target, arch, instruction or [], type)
            count, coming = len(subjects), check_subjects(bench, subjects, samples, seed)
        if keep:
            keep.mkdir(parents=True, exist_ok=True)
        results: list[Result] = []
        if info:
            path = output or f"capture-{info.target}-{time.strftime('%Y%m%d-%H%M%S')}.jsonl"
            _check_writable(path)
            note(f"Checking {info.name} ({info.target}), driver {info.driver}")
            # A check that Ctrl-C or a time limit cuts short keeps what it has.
            usual = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
            stack.callback(signal.signal, signal.SIGTERM, usual)
            stack.callback(_save, path, results, info)
        _collect(coming, count, results, _heading(bench.target, info) if json else None)
        if keep:
            _keep(keep, bench)
        if not json:
            check_report.print_report(results, bench.target, info)
    raise typer.Exit(_exit_status(results, info))


def _check_options(
    arch: str | None, chosen: bool, swizzle: bool, compile_only: bool, output: str | None
) -> None:
    """Refuse what is wrong whatever the GPU, before looking for one."""
    unit = None if arch is None else as_unit(arch)
    if arch is not None and not unit:
        architecture(arch)
    if compile_only and arch is None:
        raise InputError("--compile-only needs --arch, such as --arch H100")
    if compile_only and output is not None:
        raise InputError("--compile-only runs nothing, so it has no capture: --keep saves kernels")
    if swizzle and (chosen or unit):
        raise InputError("--swizzle has its own instruction: it takes no other, and no custom unit")


def _check_writable(path: str) -> None:
    """Find out now, and not after the check, that the capture has nowhere to go."""
    target = Path(path)
    folder = target.resolve().parent
    if target.is_dir() or not folder.is_dir():
        raise InputError(f"can't write {path}: it must name a file in a folder that exists")
    is_stream = target.exists() and not target.is_file()
    if not is_stream and not os.access(folder, os.W_OK):
        raise InputError(f"can't write {path}: its folder is read-only. Name another with --output")


def _heading(target: str, info: DeviceInfo | None) -> dict[str, object]:
    return {**describe_device(info)} if info else {"target": target, "run": False}


def _collect(
    coming: Iterable[Result], count: int, results: list[Result], heading: dict[str, object] | None
) -> None:
    with progress("Checking") as report:
        for result in coming:
            results.append(result)
            if heading is not None:
                print_json(result.to_record() | heading)
            report(len(results), count)


def _save(path: str, results: Sequence[Result], info: DeviceInfo) -> None:
    if count := sum(len(result.captured) for result in results):
        write_vectors(path, capture(results, info))
        note(f"Saved {count} results. To replay them anywhere: mmaspec verify {path}")


def _keep(folder: Path, bench: Bench) -> None:
    for number, module in enumerate(bench.modules, 1):
        contents = module.source.encode(), module.binary
        for suffix, content in zip(module.compiler.suffixes, contents, strict=True):
            with atomic_write(folder / f"{bench.target}-{number}{suffix}") as file:
                file.write(content)


def _exit_status(results: Sequence[Result], info: DeviceInfo | None) -> int:
    statuses = {result.status for result in results} - {Status.NO_KERNEL}
    if statuses <= {Status.NEEDS_COMPILER, Status.NOT_ASSEMBLED} and info:
        raise DeviceError(f"no kernel could be built for {info.target}: {results[0].detail}")
    return int(statuses != {Status.PASS if info else Status.ASSEMBLED})
