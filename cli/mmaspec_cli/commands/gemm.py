"""mmaspec gemm."""

from typing import Annotated, Any

import typer

from mmaspec.errors import InputError
from mmaspec.formats import F32
from mmaspec.matmul import gemm
from mmaspec.matmul.product import result_format
from mmaspec.values.arrays import to_bits
from mmaspec_cli import matrix_input, options
from mmaspec_cli.output import progress

OutputType = Annotated[
    str | None, typer.Option(metavar="TYPE", help="Round the result to this type at the end.")
]
SplitK = Annotated[
    str, typer.Option(metavar="N", help="Cut K into N slices, or into lengths such as 512,488.")
]
PartialType = Annotated[
    str | None,
    typer.Option(metavar="TYPE", help="The type in which the slices' results are kept and added."),
]
PartialOrder = Annotated[
    str,
    typer.Option(
        metavar="ORDER",
        help="How the slices' results are added: ascending, descending, pairwise, or as in 2,0,1.",
    ),
]
PromoteEvery = Annotated[
    int | None,
    typer.Option(metavar="N", help="Add the accumulator to an f32 total every N elements of K."),
]
PromoteScaleA = Annotated[
    str | None, typer.Option(metavar="FILE", help="A's f32 scales for promotion: (M, K/N).")
]
PromoteScaleB = Annotated[
    str | None, typer.Option(metavar="FILE", help="B's f32 scales for promotion: (K/N, columns).")
]
PromoteWith = Annotated[
    str, typer.Option(metavar="HOW", help="Promote with scales by fma, or by multiply-add.")
]
AddC = Annotated[
    str, typer.Option(metavar="WHEN", help="first starts the sum from C; last adds C to it.")
]
Threads = Annotated[
    int | None, typer.Option(metavar="N", help="Default: OMP_NUM_THREADS, or every CPU.")
]


def command(
    files: matrix_input.Files,
    arch: options.Arch,
    instruction: options.InstructionName = None,
    type: options.OperandType = None,
    accumulator: options.Accumulator = None,
    output_type: OutputType = None,
    scale_a: matrix_input.ScaleAFile = None,
    scale_b: matrix_input.ScaleBFile = None,
    sparse: options.Sparse = False,
    selected: matrix_input.SelectedFile = None,
    split_k: SplitK = "1",
    partial_type: PartialType = None,
    partial_order: PartialOrder = "ascending",
    promote_every: PromoteEvery = None,
    promote_scale_a: PromoteScaleA = None,
    promote_scale_b: PromoteScaleB = None,
    promote_with: PromoteWith = "fma",
    add_c: AddC = "first",
    threads: Threads = None,
    round: options.Round = False,
    output: matrix_input.Output = None,
    json: options.Json = False,
) -> None:
    """Multiply whole matrices, bit for bit: D = A·B + C.

    The files are A, B and optionally C, of any shapes (M, K), (K, N) and (M, N), with any leading
    batch dimensions. The result has the bits of a kernel that goes along K in the order given
    here: by default, one ascending chain of instructions that starts from C. A closed library may
    choose another order, and then gets other bits.

    \b
    mmaspec gemm A.npy B.npy --arch H100 -o D.npy
    mmaspec gemm A.npy B.npy C.npy --arch A100 --split-k 4 --output-type f16 -o D.npy
    mmaspec gemm layer.safetensors --arch H100 --promote-every 128 -o D.safetensors
    mmaspec gemm weights.csv x.csv --arch A100 --type int8 --sparse
    """
    operands = matrix_input.read_operands(files, scale_a, scale_b, selected, may_be_empty=True)
    op = matrix_input.choose(arch, instruction, type, accumulator, operands, sparse=sparse)
    format = result_format(op, promote_every, output_type)
    matrix_input.check_result_size(operands, format)
    in_f32 = {"C": operands.pop("C")} if promote_every and "C" in operands else {}
    for name, file in ("promote_scale_a", promote_scale_a), ("promote_scale_b", promote_scale_b):
        if file is not None:
            in_f32 |= matrix_input.read_operands(
                [file], names=[name], required=1, may_be_empty=True
            )
    arguments: dict[str, Any] = matrix_input.operand_arrays(op, operands, round=round)
    arguments |= {name: matrix.bits(F32, round=round) for name, matrix in in_f32.items()}
    slices = _integers("--split-k", split_k)
    numbered = partial_order[:1].isdigit()
    order = _integers("--partial-order", partial_order) if numbered else partial_order
    with progress("gemm") as report:
        D = gemm(
            **arguments,
            arch=op,
            output_type=format,
            split_k=slices if len(slices) > 1 else slices[0],
            partial_type=partial_type,
            partial_order=order,
            promote_every=promote_every,
            promote_with=promote_with,
            add_c=add_c,
            threads=threads,
            progress=report,
        )
    matrix_input.emit_result(op, to_bits(D, format, "D"), format, output, json)


def _integers(option: str, text: str) -> list[int]:
    try:
        return [int(word) for word in text.split(",")]
    except ValueError:
        raise InputError(f"{option} takes integers with commas between, not {text!r}") from None
