"""mmaspec advise."""

from dataclasses import asdict
from typing import Annotated

import typer

from mmaspec.workloads.advice import advise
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
    else:
        print(advice)
