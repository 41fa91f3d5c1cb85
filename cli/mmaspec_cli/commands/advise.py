"""mmaspec advise."""

import textwrap
from dataclasses import asdict
from typing import Annotated

import typer

from mmaspec.workloads.advice import Advice, advise
from mmaspec.workloads.shapes import show_shape
from mmaspec_cli.options import Accumulator, Arch, Json, Sparse
from mmaspec_cli.output import print_json


def command(
    arch: Arch,
    type: Annotated[
        str,
        typer.Option(
            "--type", metavar="TYPE", help="The type of A and B: f16, tf32, e4m3, nvfp4, int8, ..."
        ),
    ],
    shape: Annotated[
        str, typer.Option("--shape", metavar="MxNxK", help="A is M by K, and B is K by N.")
    ],
    accumulator: Accumulator = None,
    sparse: Sparse = False,
    json: Json = False,
) -> None:
    """Say whether a GEMM's type and shape suit the matrix unit.

    It names the instruction, checks the vendor's documented alignment, gives the padded shape and
    its wasted work, and says what the type costs in precision and range. It predicts no speed.
    """
    advice = advise(arch, type, shape, accumulator=accumulator, sparse=sparse)
    if json:
        print_json(asdict(advice))
        return
    print(f"{advice.type} on {advice.arch}, MxNxK = {show_shape(advice.shape)}")
    print(f"instruction: {advice.instruction or 'none'}")
    _print_alignment(advice)
    print("notes:")
    for note in advice.notes:
        print(textwrap.fill(note, 100, initial_indent="  - ", subsequent_indent="    "))
    if advice.sources:
        print("sources:", *advice.sources, sep="\n  - ")


def _print_alignment(advice: Advice) -> None:
    if advice.multiples is None or advice.padded_shape is None or advice.wasted_work is None:
        return
    if advice.aligned:
        print(f"aligned:     yes, to multiples of {show_shape(advice.multiples)}")
        return
    faults = [
        f"{name} = {size} is not a multiple of {multiple}"
        for name, size, multiple in zip("MNK", advice.shape, advice.multiples, strict=True)
        if size % multiple
    ]
    print(f"aligned:     no, {'; '.join(faults)}")
    wasted = f"{100 * advice.wasted_work:.3g}%"
    print(f"padded:      {show_shape(advice.padded_shape)}, which wastes {wasted} of the work")
