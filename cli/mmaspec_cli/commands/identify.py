"""mmaspec identify: which instructions, in which orders, could have produced a dump."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from mmaspec.errors import InputError, MmaspecError
from mmaspec.files.matrices import Matrix, kind_of, named_matrices
from mmaspec.files.reading import open_input
from mmaspec.files.vectors import Vector, vectors_by_line, write_vectors
from mmaspec.formats import Format, format_named
from mmaspec.identifying.identification import Identification, identify
from mmaspec.units.catalog import representatives
from mmaspec.units.custom import load_unit, unit_parameters
from mmaspec.units.defaults import operand_types
from mmaspec.units.instruction import Instruction
from mmaspec.values.recode import Bits
from mmaspec.values.text import show_without_payload
from mmaspec_cli import matrix_input, options
from mmaspec_cli.kernel_dump import kernel_dump
from mmaspec_cli.output import note, print_json, progress


def command(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE",
            help="A vector file; or one .npz, .safetensors or .pt file with arrays a, b, c and d; "
            "or the files A B D, or A B C D.",
        ),
    ],
    type: options.OperandType = None,
    accumulator: Annotated[
        str | None,
        typer.Option(
            "--accumulator",
            metavar="TYPE",
            help="The type that the instruction gives. Default: any.",
        ),
    ] = None,
    sparse: Annotated[
        bool,
        typer.Option(
            "--sparse", help="Try only sparse instructions. Default: if no dense one fits."
        ),
    ] = False,
    unit: Annotated[
        list[Path] | None,
        typer.Option("--unit", metavar="FILE", help="A custom unit to try too. Repeat for more."),
    ] = None,
    scale_a: matrix_input.ScaleAFile = None,
    scale_b: matrix_input.ScaleBFile = None,
    round: options.Round = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write the separating inputs here: for orders, as .npz.",
        ),
    ] = None,
    seed: options.Seed = 0,
    json: options.Json = False,
    arch: Annotated[
        str | None,
        typer.Option(
            "--arch",
            metavar="ARCH",
            help="The GPU whose error bound judges a dump that nothing fits. Default: the loosest.",
        ),
    ] = None,
    output_type: Annotated[
        str | None,
        typer.Option(
            "--output-type",
            metavar="TYPE",
            help="What the kernel rounded its sums to. Default: any that can hold D.",
        ),
    ] = None,
    alpha: options.Alpha = 1,
    beta: options.Beta = 1,
    bias: matrix_input.BiasFile = None,
) -> None:
    """Replay a dump of a, b, c and d, or of matrices A, B, C and D, on every instruction that
    takes its types. If none fits matrices, search kernels' orders along K; and if none of those
    does, say whether D is within the error bound. Where several fit, offer inputs that would tell
    them apart.

    Unspecified bits never make a mismatch. The exit status is 1 if nothing fits.

    \b
    mmaspec identify capture.npz --type bf16
    mmaspec identify A.pt B.pt D.pt --arch H100
    mmaspec identify A.npy B.npy C.npy D.npy --unit design.toml
    """
    units = [load_unit(path) for path in unit or ()]
    dump: Sequence[Vector] | Mapping[str, Matrix]
    if len(files) == 1:
        dump = _read(files[0], type, accumulator, units)
        if scale_a or scale_b:
            raise InputError(
                "--scale-a and --scale-b go with several files: one file holds its own"
            )
    elif len(files) in (3, 4):
        names = "abd" if len(files) == 3 else "abcd"
        dump = matrix_input.read_operands(files, scale_a, scale_b, names=names, required=len(names))
    else:
        raise InputError(f"the files are A B [C] D, or one that holds them all; got {len(files)}")
    if arch is not None:
        representatives(arch)  # An unknown one is reported even where no verdict is needed.
    if bias and isinstance(dump, Mapping):
        dump = {**dump, **matrix_input.read_operands([bias], names=["bias"], required=1)}
    if round and isinstance(dump, Mapping):
        if not (accumulator or output_type):
            raise InputError(
                "--round needs --accumulator or --output-type, since D can be rounded to any type"
            )
        dump = {name: _Rounded(x.name, x.source, x.data) for name, x in dump.items()}
    kernel = None
    if isinstance(dump, Mapping):
        rounded = output_type or (accumulator if round else None)
        dump, kernel = kernel_dump(
            dump, type, accumulator=accumulator, output_type=rounded, alpha=alpha, beta=beta
        )
    found, plain = None, not (output_type or bias or alpha != 1 or beta != 1)
    if not kernel and (not plain or (isinstance(dump, Mapping) and "bias" in dump)):
        raise InputError("--output-type, --alpha, --beta and --bias go with matrices A, B and D")
    if plain and not (kernel and kernel.beyond_one_chain):
        try:
            found = _replay(dump, type, accumulator, sparse, units)
        except MmaspecError:
            if sparse or not (kernel and kernel.can_search(units)):
                raise
    if kernel and not (found and (found.fitting or sparse or not kernel.can_search(units))):
        raise typer.Exit(kernel.report(found, units, arch, output, seed, json))
    assert found
    if not isinstance(dump, Mapping) and found.results < len(dump):
        note(f"left out {len(dump) - found.results} vectors of other types")
    inputs = [
        [replace(vector, extra={"input": number}) for vector in vectors]
        for number, vectors in enumerate(found.separating(seed=seed), 1)
    ]
    if json:
        _print_records(found, inputs)
    else:
        print(found)
        _print_inputs(found, inputs)
    if output and inputs:
        write_vectors(output, [vector for vectors in inputs for vector in vectors])
    if output:
        note(f"wrote {output}" if inputs else f"no separating inputs, so {output} is not written")
    raise typer.Exit(0 if found.fitting else 1)


def _replay(
    dump: Sequence[Vector] | Mapping[str, Matrix],
    type: str | None,
    accumulator: str | None,
    sparse: bool,
    units: Sequence[Instruction],
) -> Identification:
    operands: dict[str, Any] = dict(dump) if isinstance(dump, Mapping) else {"a": dump}
    types = matrix_input.file_types(type, operands) if "scale_a" in operands else type
    options: dict[str, Any] = {"accumulator": accumulator, "sparse": sparse, "units": units}
    with progress("Replaying") as report:
        return identify(**operands, **options, type=types, progress=report)


class _Rounded(Matrix):
    """An operand that was printed with too few digits to be exact."""

    def bits(self, format: Format, *, round: bool = True) -> Bits:
        return super().bits(format, round=round)


def _read(
    path: str, type: str | None, accumulator: str | None, units: Sequence[Instruction]
) -> list[Vector] | dict[str, Matrix]:
    def vector(record: Any) -> Vector:
        try:
            return Vector.from_record(record)
        except MmaspecError:
            if type is None or not isinstance(record, dict):
                raise
        # Where a dump came from is the very question, so its lines need not name a known unit.
        op = _stand_in(record, type, accumulator, units)
        own = {"arch": op.arch, "instruction": op.name, "unit": None}
        custom = {"arch": None, "instruction": None, "unit": op in units and unit_parameters(op)}
        return Vector.from_record(record | (custom if op in units else own))

    with open_input(path) as file:
        if kind_of(file, path) != "text":
            arrays = named_matrices(file, path, "abd", ["c", "bias", *matrix_input.SCALES])
            return matrix_input.with_data(arrays)
        return list(vectors_by_line(file, vector).values())


def _stand_in(
    record: Mapping[str, Any], type: str, accumulator: str | None, units: Sequence[Instruction]
) -> Instruction:
    """Any instruction with the line's types. If no accumulator is given, d's digits tell it."""
    types = operand_types(type)
    ops = [
        op for op in (*units, *representatives()) if types.fit(op) and op.c_format == op.d_format
    ]
    ops = [op for op in ops if bool(op.sparsity) == ("selected" in record)] or ops
    if accumulator:
        ops = [op for op in ops if op.d_format == format_named(accumulator)]
    if not ops:
        raise InputError(f"no instruction takes {types} with that accumulator")
    digits = len(str(record.get("d")))
    return min(ops, key=lambda op: (len(op.d_format.hex(0)) != digits, -op.d_format.width))


def _print_records(found: Identification, inputs: Sequence[Sequence[Vector]]) -> None:
    numbers = {group[0].arithmetic: number for number, group in enumerate(found.groups, 1)}
    for candidate in found.candidates:
        op = candidate.op
        record: dict[str, Any] = {"arch": op.arch, "instruction": op.name}
        record |= {"mismatches": candidate.mismatches, "results": found.results}
        if not candidate.mismatches:
            own = [one for some in inputs for one in some if one.op.arithmetic == op.arithmetic]
            record["arithmetic"] = numbers[op.arithmetic]
            record["separating"] = [vector.to_record() for vector in own]
        print_json(record)
    note(str(found).splitlines()[0])


def _print_inputs(found: Identification, inputs: Sequence[Sequence[Vector]]) -> None:
    units = [group[0] for group in found.groups]
    results: dict[Instruction, list[str]] = {unit: [] for unit in units}
    for number, vectors in enumerate(inputs, 1):
        print(f"separating input {number}:")
        record = vectors[0].to_record()
        for name in ("a", "b", *matrix_input.SCALES):
            if name in record:
                print(f"  {name} = {','.join(record[name])}")
        print(f"  c = {record['c']}")
        for vector in vectors:
            format = vector.op.d_format
            results[vector.op].append(shown := show_without_payload(vector.d, format))
            print(f"  arithmetic {units.index(vector.op) + 1}: {format.hex(vector.d)}  {shown}")
    alike: dict[tuple[str, ...], list[str]] = {}
    for number, unit in enumerate(units, 1):
        alike.setdefault(tuple(results[unit]), []).append(str(number))
    for numbers in alike.values():
        if len(numbers) > 1:
            print(
                f"No input was found that separates arithmetics {', '.join(numbers)}: "
                "mmaspec distinguish can settle whether one exists."
            )
