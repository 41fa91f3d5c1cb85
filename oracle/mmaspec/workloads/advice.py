"""Whether a GEMM's type and shape suit a matrix unit, and what the type costs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mmaspec.errors import InputError
from mmaspec.formats import BF16, F16, F32, TF32, Format, Specials, format_named
from mmaspec.matmul.quantisation import largest_value, type_name
from mmaspec.units.catalog import ArchLike, architecture, as_unit
from mmaspec.units.defaults import default_instruction, operand_types, types_of
from mmaspec.units.instruction import Instruction
from mmaspec.workloads import vendor_guidance as vendors
from mmaspec.workloads.shapes import Shape, read_shape, show_shape
from mmaspec.workloads.vendor_guidance import Tile

__all__ = ["Advice", "advise"]

_INT8_NAMES = ("int8", "i8", "s8")


@dataclass(frozen=True)
class Advice:
    """What `advise` found. Where there is no instruction, nothing is said of alignment."""

    arch: str
    type: str
    shape: Shape
    """M, N and K."""
    instruction: str | None
    """The default matrix instruction for the type."""
    notes: tuple[str, ...]
    """Why there is no instruction, or where the alignment comes from; and the type's costs."""
    sources: tuple[str, ...]
    multiples: Shape | None = None
    """What M, N and K should be multiples of."""
    aligned: bool | None = None
    padded_shape: Shape | None = None
    wasted_work: float | None = None
    """The share of the padded product's multiply-adds that are spent on padding."""


class _Note(NamedTuple):
    text: str
    sources: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Target:
    name: str
    vendor: str | None


def advise(
    arch: ArchLike, type: str, shape: str | Sequence[int], *, accumulator: str | None = None
) -> Advice:
    """Advise on a product of shape (M, N, K) in one type, int8 included, on one architecture."""
    sizes = read_shape(shape)
    if unit := as_unit(arch):
        target = _Target(unit.name, None)
    else:
        found = architecture(arch)  # type: ignore[arg-type]
        target = _Target(found.name, found.vendor)
    if isinstance(type, str) and type.strip().lower() in _INT8_NAMES:
        if accumulator not in (None, "int32", "i32", "s32"):
            raise InputError(f"int8 accumulates in int32, not in {accumulator}")
        return _advise_int8(target, sizes)

    types = operand_types(type)
    if not (types.a.signed and types.b.signed):
        raise InputError(f"{types} is a format for scales: name a scaled type, such as mxfp8")
    wanted = None if accumulator is None else format_named(accumulator)
    try:
        op = default_instruction(arch, types, accumulator=wanted)
    except InputError as absent:
        instead = [TF32] if types.a == F32 and "tf32" in str(absent) else []
        notes = [_Note(f"{absent}."), *_operand_costs(types.a, types.b, *instead)]
        return _advice(target, type_name(types), sizes, None, None, notes)
    types = types_of(op)
    tile = Tile(op.name, (op.m, op.n, op.k))
    bits = min(format.width for format in (types.a, types.b))
    multiples, notes = _alignment(target, tile, sizes, bits, packed=op.k == 64)
    notes += [*_operand_costs(types.a, types.b), *_instruction_costs(op)]
    return _advice(target, type_name(types), sizes, tile, multiples, notes)


def _advise_int8(target: _Target, shape: Shape) -> Advice:
    tile = vendors.INT8_INSTRUCTIONS.get(target.name) if target.vendor else None
    if tile is None:
        absent = _Note(f"{target.name} has no matrix instruction for int8.")
        return _advice(target, "int8", shape, None, None, [absent])
    multiples, notes = _alignment(target, tile, shape, 8, packed=False)
    safe = (2**31 - 1) // 128**2
    risk = "can overflow" if shape[2] > safe else "cannot overflow"
    costs = _Note(
        "int8 holds the integers from -128 to 127, so real values need a scale, and one outlier "
        f"coarsens all that share it. Sums in int32 are exact up to K = {safe}: yours {risk}.",
        (vendors.PTXAS,) if target.vendor == "NVIDIA" else (),
    )
    unmodelled = _Note("The oracle has no integer instructions, so mmaspec can't run this one.")
    return _advice(target, "int8", shape, tile, multiples, [*notes, costs, unmodelled])


def _advice(
    target: _Target,
    type: str,
    shape: Shape,
    tile: Tile | None,
    multiples: Shape | None,
    notes: list[_Note],
) -> Advice:
    texts = tuple(note.text for note in notes)
    sources = tuple(dict.fromkeys(source for note in notes for source in note.sources))
    if tile is None or multiples is None:
        return Advice(target.name, type, shape, None, texts, sources)
    padded, wasted = _pad(shape, multiples)
    return Advice(
        target.name, type, shape, tile.name, texts, sources, multiples, not wasted, padded, wasted
    )


def _pad(shape: Shape, multiples: Shape) -> tuple[Shape, float]:
    m, n, k = (size + -size % multiple for size, multiple in zip(shape, multiples, strict=True))
    return (m, n, k), (m * n * k - math.prod(shape)) / (m * n * k)


def _padding(shape: Shape, multiples: Shape) -> str:
    padded, wasted = _pad(shape, multiples)
    if not wasted:
        return "no padding"
    return f"padding to {show_shape(padded)}, which wastes {100 * wasted:.3g}% of the work"


def _alignment(
    target: _Target, tile: Tile, shape: Shape, bits: int, *, packed: bool
) -> tuple[Shape, list[_Note]]:
    """The multiples that M, N and K should be, and the reasons for them."""
    if target.vendor != "NVIDIA":
        return tile.shape, [
            _Note(
                f"mmaspec knows of no documented alignment rule for {target.name}, so the "
                "multiples are the instruction's own tile, which a kernel has to fill.",
                (vendors.AMD_CALCULATOR,) if target.vendor else (),
            )
        ]
    multiple, rule = _nvidia_rule(bits, packed)
    notes = [rule]
    if target.name == "Ampere":
        best = vendors.A100_ALIGNMENT_BITS // bits
        padding = _padding(shape, (best, best, best))
        text = f"On an A100 it prefers multiples of {best}. That takes {padding}."
        notes.append(_Note(text, (vendors.NVIDIA_GUIDE,)))
    tiles = f"Whole {show_shape(tile.shape)} tiles of the instruction take"
    notes.append(_Note(f"{tiles} {_padding(shape, tile.shape)}. A kernel's own tiles are larger."))
    return (multiple, multiple, multiple), notes


def _nvidia_rule(bits: int, packed: bool) -> tuple[int, _Note]:
    multiple = vendors.NVIDIA_ALIGNMENT_BITS // bits
    if bits < 8:
        multiple = multiple if packed else vendors.UNPACKED_NARROW_MULTIPLE
        text = (
            f"NVIDIA's CUTLASS requires multiples of {multiple} along the dimension that is "
            "contiguous in memory. All three are checked, since a backward pass transposes."
        )
        return multiple, _Note(text, (vendors.CUTLASS,))
    text = (
        f"NVIDIA advises multiples of {multiple} (16 bytes). cuBLAS uses tensor cores without "
        "that from version 11.0, but less efficiently"
    )
    if bits == 8:
        sources = vendors.NVIDIA_GUIDE, vendors.CUBLAS
        return multiple, _Note(f"{text}. Its fp8 kernels require it.", sources)
    return multiple, _Note(f"{text}.", (vendors.NVIDIA_GUIDE,))


def _operand_costs(*formats: Format) -> Iterator[_Note]:
    for format in dict.fromkeys(formats):
        yield _Note(_precision_and_range(format))
        if format == TF32:
            yield _Note(
                "tf32 drops the low 13 of an f32's 23 fraction bits, and keeps its range. The "
                "instruction truncates, which doubles that error and shrinks every operand, "
                "unless the kernel rounds them first."
            )
        elif format == F16:
            yield _Note(
                "Training in f16 needs loss scaling, or small gradients become zero. Results "
                "stored as f16 overflow to infinity above 65504.",
                (vendors.LOSS_SCALING,),
            )
        elif format == BF16:
            yield _Note(
                "bf16 has 3 bits fewer than f16, but f32's range: it needs no loss scaling."
            )
        elif format.width <= 8:
            infinity = "" if format.specials is Specials.IEEE else ", and it has no infinity"
            yield _Note(f"{format} needs scales to bring values into that range{infinity}.")


def _precision_and_range(format: Format) -> str:
    precision = format.fraction_bits + 1
    return (
        f"{format} keeps {precision} significant bits: rounding changes a normal value by up to "
        f"{2.0**-precision:.2g} of itself. Normal values run from {2.0**format.min_exponent:.3g} "
        f"to {largest_value(format):.6g}, and subnormals down to "
        f"{2.0 ** (format.min_exponent - format.fraction_bits):.3g}."
    )


def _instruction_costs(op: Instruction) -> Iterator[_Note]:
    rule = op.arithmetic
    if op.scale_format:
        yield _Note(
            f"Every {op.scale_block} elements along K share one {op.scale_format} scale, so an "
            "outlier coarsens its own block only. mmaspec.quantise makes the scales."
        )
    if rule.flushes:
        yield _Note(
            f"This unit flushes subnormals: an operand below {2.0**op.a_format.min_exponent:.3g} "
            "counts as zero.",
            (vendors.MI200_FLUSHING,) if op.arch == "CDNA2" else (),
        )
    if rule.precision < op.d_format.fraction_bits:
        yield _Note(
            f"The {op.d_format} accumulator keeps only {rule.precision} of its "
            f"{op.d_format.fraction_bits} fraction bits, so the error grows with K. Promote the "
            "partial sums into f32, every 128 products say. `mmaspec accuracy` measures both."
        )
    if op.d_format == F16:
        yield _Note("An f16 accumulator rounds the running sum to 11 bits after every block.")
