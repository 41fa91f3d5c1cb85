"""mmaspec gemm."""

from functools import partial
from typing import Annotated, Any

import typer

import mmaspec_gpu
from mmaspec.errors import InputError
from mmaspec.files.matrices import Matrix
from mmaspec.formats import F32
from mmaspec.matmul import gemm
from mmaspec.matmul.product import one_order, result_format, with_epilogue
from mmaspec.matmul.route import c_format_of, order_of_options, scalar_format
from mmaspec.values.arrays import from_bits, to_bits
from mmaspec_cli import matrix_input, options
from mmaspec_cli.output import note, progress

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
Device = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, help="Simulate on this machine's GPU of that index."),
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
    order: options.OrderText = None,
    alpha: options.Alpha = 1.0,
    beta: options.Beta = 1.0,
    bias: matrix_input.BiasFile = None,
    split_k: SplitK = "1",
    partial_type: PartialType = None,
    partial_order: PartialOrder = "ascending",
    promote_every: PromoteEvery = None,
    promote_scale_a: PromoteScaleA = None,
    promote_scale_b: PromoteScaleB = None,
    promote_with: PromoteWith = "fma",
    add_c: AddC = "first",
    threads: Threads = None,
    device: Device = None,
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
    mmaspec gemm A.npy B.npy --arch V100 --order slices=2,merge=serial --output-type f16
    mmaspec gemm layer.safetensors --arch H100 --promote-every 128 -o D.safetensors
    mmaspec gemm A.npy B.npy --arch MI300X --device 0 -o D.npy
    mmaspec gemm weights.csv x.csv --arch A100 --type int8 --sparse
    """
    slices, numbered = _integers("--split-k", split_k), partial_order[:1].isdigit()
    shorthand = order_of_options(
        split_k=slices if len(slices) > 1 else slices[0],
        partial_type=partial_type,
        partial_order=_integers("--partial-order", partial_order) if numbered else partial_order,
        promote_every=promote_every,
        promote_with=promote_with,
        add_c=add_c,
    )
    scaled = alpha != 1 or beta != 1 or bias is not None
    whole = with_epilogue(one_order(order, shorthand), scaled=scaled)
    if whole.operands and not (type or instruction):
        type = whole.operands[:4]
    operands = matrix_input.read_operands(files, scale_a, scale_b, selected, may_be_empty=True)
    op = matrix_input.choose(arch, instruction, type, accumulator, operands, sparse=sparse)
    format = result_format(op, whole.promote_every, output_type)
    matrix_input.check_result_size(operands, format, printed=json or not output)
    formats = {"promote_scale_a": F32, "promote_scale_b": F32, "bias": scalar_format(op.d_format)}
    others: dict[str, Matrix] = {}
    for name, file in zip(formats, (promote_scale_a, promote_scale_b, bias), strict=True):
        if file is not None:
            others |= matrix_input.read_operands(
                [file], names=[name], required=1, may_be_empty=True
            )
    formats |= {"A": F32, "B": F32} if whole.operands else {}
    formats |= {"C": c_format_of(op, whole)}
    others |= {name: operands.pop(name) for name in "ABC" if name in formats and name in operands}
    arguments: dict[str, Any] = matrix_input.operand_arrays(op, operands, round=round)
    for name, matrix in others.items():
        bits = matrix.bits(formats[name], round=round)
        arguments[name] = from_bits(bits, formats[name]) if formats[name].integer else bits
    if device is not None and threads is not None:
        note("--threads is not used: with --device the GPU does the work")
    multiply = gemm if device is None else partial(mmaspec_gpu.gemm, device=device)
    with progress("gemm") as report:
        D = multiply(
            **arguments,
            arch=op,
            output_type=format,
            order=whole,
            alpha=alpha,
            beta=beta,
            threads=threads,
            progress=report,
        )
    matrix_input.emit_result(op, to_bits(D, format, "D"), format, output, json)


def _integers(option: str, text: str) -> list[int]:
    try:
        return [int(word) for word in text.split(",")]
    except ValueError:
        raise InputError(f"{option} takes integers with commas between, not {text!r}") from None
