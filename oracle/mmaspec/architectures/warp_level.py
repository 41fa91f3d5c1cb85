"""The mma.sync, mma.sp and wmma forms that every NVIDIA GPU has had since Ampere."""

from collections.abc import Iterator
from functools import partial

from mmaspec.architectures import evidence, ptx
from mmaspec.architectures.definition import Datapath, Form, credited
from mmaspec.architectures.evidence import Source
from mmaspec.architectures.ptx import mma, wmma
from mmaspec.architectures.tensor_core import TensorCore, converted_for, scalar_code


def wmma_f16(core: TensorCore) -> Iterator[Form]:
    """wmma's f16 forms, with each pair of accumulator types."""
    yield from wmma(ptx.WMMA_SHAPES, ptx.F16_TYPES, core)
    yield from wmma(ptx.WMMA_SHAPES, ptx.C16_D32_TYPES + ptx.C32_D16_TYPES, converted_for(core))


def warp_level(
    *,
    f16: TensorCore,
    tf32: TensorCore,
    wmma_tf32: TensorCore | None = None,
    fp8: Datapath | None = None,
    f64_shapes: str = "m8n8k4",
    sparsity: Source = ptx.SPARSE_AS_ON_AMPERE,
) -> Iterator[Form]:
    """Those forms, given the datapath of each type."""
    floats = [
        *mma("m16n8k8 m16n8k16", ptx.F16_TYPES + ptx.BF16_TYPES, f16),
        *mma("m16n8k4 m16n8k8", ptx.TF32_TYPES, tf32),
    ]
    integers = [
        *ptx.integers(partial(mma, "m16n8k16 m16n8k32"), ptx.INT8_TYPES),
        *ptx.integers(partial(mma, "m16n8k32 m16n8k64"), ptx.INT4_TYPES),
    ]
    yield from floats
    if fp8:
        yield from mma("m16n8k16 m16n8k32", ptx.FP8_TYPES, fp8)
    yield from ptx.f64(partial(mma, f64_shapes))
    yield from mma("m8n8k4", ptx.F16_MIXED_TYPES, scalar_code)

    yield from wmma_f16(f16)
    yield from wmma(ptx.WMMA_SHAPES, ptx.BF16_TYPES, f16)
    yield from wmma("m16n16k8", ptx.TF32_TYPES, wmma_tf32 or tf32)
    yield from ptx.f64(partial(wmma, "m8n8k4"))

    yield from integers
    yield from ptx.integers(partial(mma, "m8n8k16"), ptx.INT8_TYPES)
    yield from ptx.integers(partial(mma, "m8n8k32"), ptx.INT4_TYPES)
    yield from ptx.bits(partial(mma, "m8n8k128 m16n8k128 m16n8k256"), "and xor")

    if fp8:
        floats += mma("m16n8k32", [t for t in ptx.FP8_TYPES if t.d.width == 32], fp8)
    yield from credited(sparsity, ptx.sparse(floats))
    guessed = sparsity.level is evidence.Level.ASSUMED
    yield from credited(sparsity if guessed else evidence.PTX_MANUAL, ptx.sparse(integers))
