"""mmaspec check."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from mmaspec_cli import check_report, options
from mmaspec_cli.output import note, print_json, progress
from mmaspec_gpu.checks.orchestration import Request, started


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
            "Default: every form, in one small shape.",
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
            "--samples",
            metavar="N",
            min=1,
            max=1_000_000,
            help="Random inputs of each kind. A twin of a form that has passed gets a tenth.",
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
    request = Request(
        arch=arch,
        instructions=instruction or (),
        type=type,
        swizzle=swizzle,
        compile_only=compile_only,
        device=device,
        samples=samples,
        seed=seed,
        output=output,
        keep=keep,
    )
    with _terminable(), started(request, note) as check:
        with progress("Checking") as report:
            for result in check:
                if json:
                    print_json(result.to_record() | check.heading)
                report(len(check.results), check.count)
        if not json:
            check_report.print_report(check.results, check.bench.target, check.info)
    raise typer.Exit(int(not check.passed()))


@contextmanager
def _terminable() -> Iterator[None]:
    """A time limit's SIGTERM unwinds as Ctrl-C does, so that the check keeps what it has."""
    usual = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)
