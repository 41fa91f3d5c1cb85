"""Whether a GEMM's type and shape suit a matrix unit, and what the type costs."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from mmaspec.architectures.evidence import Level
from mmaspec.errors import InputError
from mmaspec.formats import BF16, E4M3, E5M2, F16, F32, S32, TF32, Format, Specials, format_named
from mmaspec.matmul.quantisation import largest_value, type_name
from mmaspec.units.catalog import ArchLike, architecture, as_unit
from mmaspec.units.defaults import OperandTypes, default_instruction, operand_types, types_of
from mmaspec.units.instruction import Instruction
from mmaspec.values.display import Readable
from mmaspec.workloads import traits
from mmaspec.workloads import vendor_guidance as vendors
from mmaspec.workloads.shapes import Shape, read_shape, show_shape

__all__ = ["Advice", "advise"]


@dataclass(frozen=True, repr=False)
class Advice(Readable):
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

    def __str__(self) -> str:
        wrapper = textwrap.TextWrapper(100, initial_indent="  - ", subsequent_indent="    ")
        lines = [
            f"{self.type} on {self.arch}, MxNxK = {show_shape(self.shape)}",
            f"instruction: {self.instruction or 'none'}",
            *self._alignment(),
            "notes:",
            *map(wrapper.fill, self.notes),
        ]
        lines += ["sources:"] * bool(self.sources) + [f"  - {source}" for source in self.sources]
        return "\n".join(lines)

    def _alignment(self) -> Iterator[str]:
        if self.multiples is None or self.padded_shape is None or self.wasted_work is None:
            return
        if self.aligned:
            yield f"aligned:     yes, to multiples of {show_shape(self.multiples)}"
            return
        faults = [
            f"{name} = {size} is not a multiple of {multiple}"
            for name, size, multiple in zip("MNK", self.shape, self.multiples, strict=True)
            if size % multiple
        ]
        yield f"aligned:     no, {'; '.join(faults)}"
        wasted = f"{100 * self.wasted_work:.3g}%"
        yield f"padded:      {show_shape(self.padded_shape)}, which wastes {wasted} of the work"


class _Note(NamedTuple):
    text: str
    sources: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Target:
    name: str
    vendor: str | None


def advise(
    arch: ArchLike,
    type: str,
    shape: str | Sequence[int],
    *,
    accumulator: str | None = None,
    sparse: bool = False,
) -> Advice:
    """Advise on a product of shape (M, N, K) in one type on one architecture.

    With `sparse` the advice is for a sparse instruction, and K counts A's zeros too.
    """
    sizes = read_shape(shape)
    if unit := as_unit(arch):
        target = _Target(unit.name, None)
    else:
        found = architecture(arch)  # type: ignore[arg-type]
        target = _Target(found.name, found.vendor)
    types = operand_types(type)
    if not all(format.signed or format.integer for format in (types.a, types.b)):
        raise InputError(f"{types} is a format for scales: name a scaled type, such as mxfp8")
    wanted = None if accumulator is None else format_named(accumulator)
    if types.a.integer and wanted not in (None, S32):
        raise InputError(f"{_name(types)} accumulates in int32, not in {accumulator}")
    try:
        op = default_instruction(arch, types, accumulator=wanted, sparse=sparse)
    except InputError as absent:
        instead = [TF32] if types.a == F32 and "tf32" in str(absent) else []
        notes = [_Note(f"{absent}."), *_operand_costs(types.a, types.b, *instead)]
        return Advice(target.name, _name(types), sizes, None, *_texts_and_sources(notes))
    multiples, notes = _alignment(target, op, sizes)
    notes += [*_operand_costs(op.a_format, op.b_format), *_requirements(target, op)]
    notes += _integer_costs(target, op, sizes[2]) if op.arithmetic.integer else _float_costs(op)
    if op.evidence.level is Level.ASSUMED:
        notes.append(_Note(f"No measurement backs its bits: {op.evidence.sources[-1].credit}."))
    (padded, wasted), name = _pad(sizes, multiples), _name(types_of(op))
    said = _texts_and_sources(notes)
    return Advice(target.name, name, sizes, op.name, *said, multiples, not wasted, padded, wasted)


def _name(types: OperandTypes) -> str:
    return "int8" if (name := type_name(types)) == "s8" else name


def _texts_and_sources(notes: list[_Note]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    sources = dict.fromkeys(source for note in notes for source in note.sources)
    return tuple(note.text for note in notes), tuple(sources)


def _pad(shape: Shape, multiples: Shape) -> tuple[Shape, float]:
    m, n, k = (size + -size % multiple for size, multiple in zip(shape, multiples, strict=True))
    return (m, n, k), (m * n * k - math.prod(shape)) / (m * n * k)


def _padding(shape: Shape, multiples: Shape) -> str:
    padded, wasted = _pad(shape, multiples)
    if not wasted:
        return "no padding"
    return f"padding to {show_shape(padded)}, which wastes {100 * wasted:.3g}% of the work"


def _alignment(target: _Target, op: Instruction, shape: Shape) -> tuple[Shape, list[_Note]]:
    """The multiples that M, N and K should be, and the reasons for them."""
    tile, bits = (op.m, op.n, op.k), min(op.a_format.width, op.b_format.width)
    if target.vendor != "NVIDIA" or (op.arithmetic.integer and bits < 8):
        subject = op.a_format if target.vendor == "NVIDIA" else target.name
        source = vendors.ROCJITSU if target.name == "CDNA4" else vendors.AMD_CALCULATOR
        text = (
            f"mmaspec knows of no documented alignment rule for {subject}, so the "
            "multiples are the instruction's own tile, which a kernel has to fill."
        )
        return tile, [_Note(text, (source,) if target.vendor == "AMD" else ())]
    multiple, rule = _nvidia_rule(op, bits)
    notes, along_k = [rule], 2 * multiple if op.sparsity else multiple
    if op.sparsity:
        text = f"Half of A is stored, so CUTLASS's Blackwell kernels need twice that, {along_k},"
        notes.append(_Note(f"{text} along K. The same is checked on any GPU.", (vendors.CUTLASS,)))
    elif target.name == "Ampere":
        best = vendors.A100_ALIGNMENT_BITS // bits
        padding = _padding(shape, (best, best, best))
        text = f"On an A100 it prefers multiples of {best}. That takes {padding}."
        notes.append(_Note(text, (vendors.NVIDIA_GUIDE,)))
    tiles = f"Whole {show_shape(tile)} tiles of the instruction take"
    notes.append(_Note(f"{tiles} {_padding(shape, tile)}. A kernel's own tiles are larger."))
    return (multiple, multiple, along_k), notes


def _nvidia_rule(op: Instruction, bits: int) -> tuple[int, _Note]:
    multiple = vendors.NVIDIA_ALIGNMENT_BITS // bits
    if bits < 8:
        multiple = multiple if op.dense.k == 64 else vendors.UNPACKED_NARROW_MULTIPLE
        text = (
            f"NVIDIA's CUTLASS requires multiples of {multiple} along the dimension that is "
            "contiguous in memory. All three are checked, since a backward pass transposes."
        )
        return multiple, _Note(text, (vendors.CUTLASS,))
    text = (
        f"NVIDIA advises multiples of {multiple} (16 bytes). cuBLAS uses tensor cores without "
        "that from version 11.0, but less efficiently"
    )
    if bits == 8 and not op.arithmetic.integer:
        sources = vendors.NVIDIA_GUIDE, vendors.CUBLAS
        return multiple, _Note(f"{text}. Its fp8 kernels require it.", sources)
    return multiple, _Note(f"{text}.", (vendors.NVIDIA_GUIDE,))


def _operand_costs(*formats: Format) -> Iterator[_Note]:
    for format in dict.fromkeys(formats):
        if format.integer:
            yield _Note(
                f"{format} holds the integers from {-format.sign_bit} to {format.largest}, so real "
                "values need a scale, and one outlier coarsens all that share it."
            )
            continue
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


def _requirements(target: _Target, op: Instruction) -> Iterator[_Note]:
    if sparsity := op.sparsity:
        what = "pairs of values" if sparsity.run == 2 else "values"
        count = sparsity.group // sparsity.run
        yield _Note(
            f"A must be sparse, {sparsity}: at least {count // 2} of each {count} {what} along K "
            "must be zero. B is dense."
        )
    if op.scale_format:
        yield _Note(
            f"Every {op.scale_block} elements along K share one {op.scale_format} scale, so an "
            "outlier coarsens its own block only. mmaspec.quantise makes the scales"
            + (", given sparse=True." if sparsity else ".")
        )
    if target.vendor == "AMD" and {op.a_format, op.b_format} & {E4M3, E5M2}:
        text = "Its fp8 is OCP's. Weights in CDNA3's fnuz formats have other codes and ranges."
        yield _Note(text, (vendors.ROCJITSU,))


def _integer_costs(target: _Target, op: Instruction, length: int) -> Iterator[_Note]:
    ends = [(-format.sign_bit, format.largest) for format in (op.a_format, op.b_format)]
    extremes = [a * b for a, b in product(*ends) if a and b]
    safe = min((op.d_format.largest + (x < 0)) // abs(x) for x in extremes)
    if op.sparsity:
        groups, rest = divmod(safe, op.sparsity.group // 2)
        safe = groups * op.sparsity.group + rest
    risk = "can overflow" if length > safe else "cannot overflow"
    yield _Note(f"Sums from 0 in {op.d_format} are exact up to K = {safe}: yours {risk}.")
    since = vendors.BUILT_FROM_BYTES_SINCE.get(op.a_format.name)
    nvidia = target.vendor == "NVIDIA" and op.family == "mma.sync"
    if since and nvidia and architecture(op.arch).generation >= architecture(since).generation:
        text = f"From {since} on, the compiler builds this instruction from 8-bit ones."
        yield _Note(text, (vendors.PTXAS,))


def _float_costs(op: Instruction) -> Iterator[_Note]:
    rule, guessed = op.arithmetic, (Level.ASSUMED, Level.CUSTOM)
    model = tuple(x.credit for x in op.evidence.sources[-1:] if x.level not in guessed)
    for format in traits.flushed_formats(op):
        yield _Note(
            f"This unit flushes subnormals: an operand below {2.0**format.min_exponent:.3g} "
            "counts as zero.",
            (vendors.MI200_FLUSHING,) if op.arch == "CDNA2" else model,
        )
    if (one := traits.cancelled_one(op)) != 1:
        text = f"Even sums of small integers are not exact: 1·1 − 1·1 + 1 gives {float(one):.8g}."
        yield _Note(text, model)
    if (kept := traits.short_alignment(op)) is not None:
        yield _Note(
            f"Products keep only {kept} fraction bits below the largest one in their group, so "
            "small ones beside an outlier are lost. Promotion does not bring them back.",
            model,
        )
    if rule.precision < op.d_format.fraction_bits:
        yield _Note(
            f"The {op.d_format} accumulator keeps only {rule.precision} of its "
            f"{op.d_format.fraction_bits} fraction bits, so the error grows with K. Promote the "
            "partial sums into f32, every 128 products say. `mmaspec accuracy` measures both."
        )
    if op.d_format in (F16, BF16):
        yield _Note(
            f"The {op.d_format} accumulator keeps {op.d_format.fraction_bits + 1} significant bits "
            f"of the running sum after every {rule.block_size} products."
        )
