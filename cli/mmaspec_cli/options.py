"""Options that several subcommands share, so that each has one name and one meaning."""

from typing import Annotated

import typer

from mmaspec.errors import InputError
from mmaspec.values.text import parse_real


def _real(text: str) -> float:
    try:
        return parse_real(text)
    except InputError as error:
        raise typer.BadParameter(str(error)) from None


Arch = Annotated[
    str,
    typer.Option(
        "--arch",
        metavar="ARCH",
        help="An architecture, product or target (H100, gfx942), or a unit's .toml file.",
    ),
]
ArchAlias = Annotated[str | None, typer.Option("--arch", metavar="ARCH", help="The same as ARCH.")]
InstructionName = Annotated[
    str | None,
    typer.Option("--instruction", metavar="NAME", help="An instruction, in the vendor's spelling."),
]
OperandType = Annotated[
    str | None,
    typer.Option(
        "--type",
        metavar="TYPE",
        help="The type of A and B (f16, e4m3, nvfp4, int8), or a pair such as e4m3,e5m2.",
    ),
]
Accumulator = Annotated[
    str | None,
    typer.Option(
        "--accumulator", metavar="TYPE", help="The type of C and D. Default: f32, f64 or s32."
    ),
]
Sparse = Annotated[
    bool,
    typer.Option("--sparse", help="Use a sparse instruction. A is given whole, with its zeros."),
]
OrderText = Annotated[
    str | None,
    typer.Option(
        "--order",
        metavar="ORDER",
        help="How the kernel sums along K: slices=2,merge=serial, or a name such as cutlass2.",
    ),
]
Alpha = Annotated[float, typer.Option("--alpha", metavar="X", parser=_real, help="Multiplies A·B.")]
Beta = Annotated[float, typer.Option("--beta", metavar="X", parser=_real, help="Multiplies C.")]
Round = Annotated[
    bool, typer.Option("--round", help="Round values that their format can't hold to nearest even.")
]
Seed = Annotated[
    int, typer.Option("--seed", metavar="N", min=0, help="The same seed gives the same output.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
