"""A kernel's operands and its result, in each of the ways that they can be read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.arithmetic.agreement import same_value
from mmaspec.errors import InputError, MmaspecError
from mmaspec.files.matrices import Matrix
from mmaspec.formats import BF16, F16, F32, Format
from mmaspec.identifying.orders.space import INTERVALS
from mmaspec.matmul.operands import batch_of
from mmaspec.matmul.order import Order
from mmaspec.matmul.product import gemm
from mmaspec.matmul.route import scalar_format
from mmaspec.units.calls import scale_bits
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import from_bits, to_values
from mmaspec.values.recode import Bits, bits_dtype

Places = NDArray[np.intp]
"""Elements of D, by their flat indices."""

_RANKED_SIDE = 512
_FIRST_ROWS, _BAND = 64, 1024
_SCALES = "scale_a", "scale_b", "promote_scale_a", "promote_scale_b"


def transposes(given: Mapping[str, Matrix]) -> list[bool]:
    """Whether the shapes let B be (K, N), and whether (N, K): False, True, both or neither."""
    a, b, d = (given[name].shape for name in "ABD")
    if min(map(len, (a, b, d))) < 2:
        return []
    shapes = {False: b[-2:], True: b[:-3:-1]}
    return [key for key, (k, n) in shapes.items() if (a[-1], d[-2:]) == (k, (a[-2], n))]


def with_b_transposed(given: Mapping[str, Matrix]) -> dict[str, Matrix]:
    """The same with B transposed, and B's scales too where they are laid out as A's are."""
    flipped = {"B": given["B"].transposed()}
    for a, b in (_SCALES[:2], _SCALES[2:]):
        if a in given and b in given and given[a].shape[-1:] == given[b].shape[-1:]:
            flipped[b] = given[b].transposed()
    return {**given, **flipped}


def outputs(D: Matrix, op: Instruction) -> list[Format]:
    """The formats that the kernel may have rounded to. A dump is often widened afterwards."""
    if D.format and D.format.width <= 16:
        return [D.format]
    narrow = sorted((BF16, F16), key=lambda format: format != op.a_format)
    wide = scalar_format(op.d_format)
    return [*narrow, wide] if wide == F32 else [wide]


@dataclass(frozen=True)
class Dump:
    """Bit patterns, under the names of `gemm`'s arguments, all with D's batch dimensions."""

    bits: Mapping[str, Bits]
    formats: Mapping[str, Format]
    scalars: Mapping[str, float]
    """alpha and beta, where they are not 1."""
    blocks: Mapping[str, int]
    """How much of K a "scale" covers, and a "promote_scale", where it has them."""
    transposed: bool

    @classmethod
    def readings(
        cls,
        given: Mapping[str, Matrix],
        op: Instruction,
        scalars: Mapping[str, float],
        output: Format | None,
    ) -> Iterator["Dump"]:
        """For each layout of B and each output type that the data allow. There must be one."""
        if not (flips := transposes(given)):
            raise InputError(
                "A is (..., M, K), B is (..., K, N) or (..., N, K), and D is (..., M, N), but "
                f"their shapes are {given['A'].shape}, {given['B'].shape} and {given['D'].shape}"
            )
        if 0 in given["D"].shape + given["A"].shape:
            raise InputError("the dump is empty, so every order would fit it")
        errors, formats = [], [output] if output else outputs(given["D"], op)
        for flip in flips:
            matrices = with_b_transposed(given) if flip else given
            for format in formats:
                try:
                    dump = cls._read(matrices, op, scalars, format)
                except MmaspecError as error:
                    errors.append(error)
                else:
                    yield replace(dump, transposed=flip)
        if len(errors) == len(flips) * len(formats):
            raise errors[len(formats) - 1]

    @classmethod
    def _read(
        cls, given: Mapping[str, Matrix], op: Instruction, scalars: Mapping[str, float], d: Format
    ) -> "Dump":
        wide = scalar_format(op.d_format)
        formats = {"D": d, "A": op.a_format, "B": op.b_format, "C": wide, "bias": wide}
        if op.a_format.storage_bits == 32:  # tf32 comes as f32, since a kernel may round it
            formats |= {"A": F32, "B": F32}
        formats |= dict.fromkeys(_SCALES[:2], op.scale_format or F32)
        formats |= dict.fromkeys(_SCALES[2:], F32)
        formats = {name: format for name, format in formats.items() if name in given}
        bits = {name: _bits(given[name], format, d) for name, format in formats.items()}
        scale_bits(op, bits.get("scale_a"), bits.get("scale_b"))
        D, length, interval = bits.pop("D"), bits["A"].shape[-1], None
        if "promote_scale_a" in bits:
            steps = bits["promote_scale_a"].shape[-1]
            interval = next((x for x in INTERVALS if -(-length // x) == steps), None)
            if not interval:
                raise InputError(
                    f"A has {steps} f32 scales along K = {length}, which is not one for every "
                    f"{', '.join(map(str, sorted(INTERVALS)))} elements"
                )
        batch = batch_of(op, {"C": np.zeros((), bits_dtype(wide))} | bits, interval)
        if batch.shape != D.shape[:-2]:
            shape = (*batch.shape, *D.shape[-2:])
            raise InputError(f"D must have shape {shape}, as the product has, not {D.shape}")
        names = ["A", "B", "C", *(name for name in (*_SCALES, "bias") if name in bits)]
        arrays = {
            name: np.broadcast_to(x, (*(batch.shape or [1]), *x.shape[-2:]))
            for name, x in zip([*names, "D"], [*batch.operands, D], strict=True)
            if name in given
        }
        blocks = {"scale": op.scale_block, "promote_scale": interval}
        return cls(arrays, formats, scalars, {key: x for key, x in blocks.items() if x}, False)

    @property
    def length(self) -> int:
        """K."""
        return int(self.bits["A"].shape[-1])

    @property
    def addends(self) -> frozenset[str]:
        """The names of what it has beside A, B, D and block scales."""
        return frozenset({*self.bits, *self.scalars} - {*"ABD", *_SCALES[:2], _SCALES[3]})

    def at(self, places: Places) -> dict[str, Bits]:
        """For each of these elements, its row of A, its column of B, and so on."""
        *batch, row, column = np.unravel_index(places, self.bits["D"].shape)
        index: dict[str, Any] = {"a": (*batch, row), "b": (*batch, slice(None), column)}
        return {
            name: x[index.get(name[-1].lower(), (*batch, row, column))]
            for name, x in self.bits.items()
        }

    @cached_property
    def ranked(self) -> Places:
        """The elements that show most of their rounding errors: the others fit almost any order."""
        shape, output = self.bits["D"].shape, self.formats["D"]
        rows, columns = (min(side, _RANKED_SIDE) for side in shape[-2:])
        count = min(int(np.prod(shape[:-2])), max(1, _RANKED_SIDE // max(rows, columns)))
        batch = np.unravel_index(np.arange(count), shape[:-2])
        corner = self._within(slice(rows), slice(columns))
        x = {name: to_values(bits[batch], self.formats[name]) for name, bits in corner.items()}
        with np.errstate(all="ignore"):
            for stem, block in self.blocks.items():
                x["A"] = x["A"] * x[f"{stem}_a"][..., np.arange(self.length) // block]
                x["B"] = x["B"] * x[f"{stem}_b"][:, np.arange(self.length) // block]
            exact = self.scalars.get("alpha", 1) * (x["A"] @ x["B"]) + x.get("bias", 0)
            error = abs(x["D"] - exact - self.scalars.get("beta", 1) * x.get("C", 0)).ravel()
            size = np.fmax(abs(x["D"]).ravel(), 2.0**output.min_exponent)
            ulp = np.ldexp(0.5, np.frexp(size)[1] - output.fraction_bits)
            # What is left of an error once the last rounding has taken its share.
            error = np.where(np.isfinite(error), np.maximum(error - ulp / 2, 0), 0)
            best = np.lexsort((size, -error / ulp))[:32]
            # Among those, a large error is the least likely to be matched by chance.
            worth = error[best] / (ulp[best] + np.median(error[best]) / 4)
            best = best[np.argsort(-worth, kind="stable")]
        entry, row, column = np.unravel_index(best, x["D"].shape)
        return np.asarray((entry * shape[-2] + row) * shape[-1] + column)

    def _within(self, rows: slice, columns: slice = slice(None)) -> dict[str, Bits]:
        parts = {"a": np.s_[..., rows, :], "b": np.s_[..., columns]}
        return {
            name: x[parts.get(name[-1].lower(), np.s_[..., rows, columns])]
            for name, x in self.bits.items()
        }

    def arguments(self, rows: slice) -> dict[str, Any]:
        """For some rows of the product: D, and what `gemm` needs beside a unit and an order."""
        x: dict[str, Any] = self._within(rows)
        if "C" in x:
            x["C"] = from_bits(x["C"], self.formats["C"])
        return x | dict(self.scalars) | {"output_type": self.formats["D"]}

    def mismatches(self, op: Instruction, order: Order) -> Places:
        """Some elements that `gemm` does not give in this order: none only if it gives all."""
        shape, output = self.bits["D"].shape, self.formats["D"]
        starts: Sequence[int] = [0] if order.tile else [0, *range(_FIRST_ROWS, shape[-2], _BAND)]
        for start, stop in zip(starts, [*starts[1:], shape[-2]], strict=True):
            x = self.arguments(slice(start, stop))
            D = x.pop("D")
            ours = gemm(**x, arch=op, order=order)
            ours = _bits(Matrix("D", "", ours), output, output)
            if not np.array_equal(ours, D) and (wrong := ~same_value(ours, D, output)).any():
                *batch, row, column = np.nonzero(wrong)
                return np.asarray(np.ravel_multi_index((*batch, row + start, column), shape))
        return np.empty(0, np.intp)


def _bits(matrix: Matrix, format: Format, output: Format) -> Bits:
    """C and a bias often have the output's type, which raw bytes and bit patterns don't name."""
    data = matrix.data
    untyped = isinstance(data, np.ndarray) and data.dtype.kind in "uV" and not matrix.format
    if untyped and matrix.name in ("C", "c", "bias") and data.itemsize < format.width // 8:  # type: ignore[union-attr]
        matrix = replace(matrix, data=from_bits(matrix.bits(output), output))
    return matrix.bits(format)
