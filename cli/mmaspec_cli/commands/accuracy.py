"""mmaspec accuracy."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from mmaspec.errors import InputError
from mmaspec.files.matrices import named_matrices
from mmaspec.files.reading import open_input
from mmaspec.workloads.error_analysis import DEFAULT_SAMPLE, accuracy
from mmaspec_cli.matrix_input import SCALES, read_operands
from mmaspec_cli.options import Accumulator, Json, OrderText, Seed, Sparse
from mmaspec_cli.output import note, print_json, progress


def command(
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="FILE",
            help="A, B and optionally C, as files of real values (.npy, CSV, file.npz:name), or "
            "one .npz or .safetensors file with them all. Without them, A and B are drawn from "
            "the distribution.",
        ),
    ] = None,
    arch: Annotated[
        list[str] | None,
        typer.Option(
            "--arch",
            metavar="ARCH",
            help="An architecture, or a unit's file. Repeatable. Default: all but assumed ones.",
        ),
    ] = None,
    type: Annotated[
        list[str] | None,
        typer.Option(
            "--type",
            metavar="TYPE",
            help="What A and B are rounded to (f16, fp8, nvfp4, int8). Repeatable. "
            "Default: their own dtype if it is a float narrower than f32, else f16.",
        ),
    ] = None,
    instruction: Annotated[
        list[str] | None,
        typer.Option(
            "--instruction", metavar="NAME", help="In place of the default instruction. Repeatable."
        ),
    ] = None,
    accumulator: Accumulator = None,
    output_type: Annotated[
        str | None,
        typer.Option(
            "--output-type", metavar="TYPE", help="Round the result to this type at the end."
        ),
    ] = None,
    sparse: Sparse = False,
    order: OrderText = None,
    split_k: Annotated[
        int, typer.Option("--split-k", metavar="N", help="Cut K into this many slices.")
    ] = 1,
    promote_every: Annotated[
        int | None,
        typer.Option(
            "--promote-every", metavar="N", help="Add the accumulator to an f32 total this often."
        ),
    ] = None,
    distribution: Annotated[
        str | None,
        typer.Option(
            "--distribution",
            metavar="NAME",
            help="normal:MEAN,DEVIATION, uniform:LOW,HIGH or lognormal:MEAN,DEVIATION. "
            "The numbers default to 0,1. Default: normal.",
        ),
    ] = None,
    shape: Annotated[
        str | None,
        typer.Option("--shape", metavar="MxNxK", help="For a distribution. Default: 32x32x4096."),
    ] = None,
    seed: Seed = 0,
    sample: Annotated[
        int,
        typer.Option("--sample", metavar="N", help="Measure at most this many rows, and columns."),
    ] = DEFAULT_SAMPLE,
    sweep: Annotated[
        bool, typer.Option("--sweep", help="Also print rows for K = 32, 64, 128 and so on.")
    ] = False,
    plot: Annotated[
        Path | None,
        typer.Option(
            "--plot",
            "--output",
            "-o",
            metavar="FILE",
            help="Plot error against K to a .png, .svg or .pdf file.",
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Measure the error of a product across architectures and types.

    Errors are against the exact product, and relative to its root mean square. The total is split
    into the rounding of the inputs and the accumulation in the matrix unit. A bias is a mean error.
    The bound is on the accumulation error of the results that were measured: proved for each
    block, and summed along K. It reads no D: to check a kernel's result, see identify.
    For a sparse instruction, a drawn A is pruned to its pattern first.
    """
    matrices = _read(files) if files else {}
    with progress("Measuring") as report:
        found = accuracy(
            **matrices,
            arch=arch,
            type=type,
            instruction=instruction,
            accumulator=accumulator,
            output_type=output_type,
            sparse=sparse,
            order=order,
            split_k=split_k,
            promote_every=promote_every,
            distribution=distribution,
            shape=shape,
            seed=seed,
            sample=sample,
            sweep=sweep,
            plot=plot,
            progress=report,
        )
    if json:
        for row in found.rows:
            print_json(asdict(row))
    else:
        print(found.table())
    for text in found.notes():
        note(text)
    if plot is not None:
        note(f"wrote {plot}")


def _read(files: Sequence[str]) -> dict[str, Any]:
    if len(files) == len("ABCD") or (len(files) == 1 and _holds_d(files[0])):
        note(f"{files[-1]}: ignored D, since accuracy computes its own. To check D, see identify")
        files = files[: len("ABC")]
    operands = read_operands(files)
    if any(name in operands for name in SCALES):
        raise InputError(f"{files[0]} has scales, but accuracy takes real values, and quantises")
    if operands.pop("selected", None):
        note(f"{files[0]}: left out its array selected, since accuracy selects by A's zeros")
    return {name: matrix.values() for name, matrix in operands.items()}


def _holds_d(path: str) -> bool:
    """A pipe can't be read twice, and any fault of the file is reported when it is read."""
    if not os.path.isfile(path):
        return False
    with suppress(InputError), open_input(path) as file:
        return bool(named_matrices(file, path, (), ["D"]))
    return False
