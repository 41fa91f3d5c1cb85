"""Running inputs on the device, and setting its results beside the model's."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.arithmetic import Operands, Unspecified
from mmaspec.backends.integer_array import interpret
from mmaspec.files.vectors import Vector
from mmaspec.search.sampling import sample
from mmaspec.units.instruction import Instruction
from mmaspec.values.recode import Bits, bits_dtype
from mmaspec_gpu.runner import Runner

_BATCH = 1 << 14


@dataclass(frozen=True)
class Trial:
    """Dot products, and what the device gave for them."""

    stage: str
    model: Instruction
    operands: Sequence[Bits]
    """a, b, c and any scales, as the engine's `dot` takes them."""
    got: Bits

    @cached_property
    def expected(self) -> Bits:
        """The model's results: by the oracle's own source, so no fast kernel is trusted."""
        expected = np.empty_like(self.got)
        for start in range(0, len(expected), _BATCH):
            part = slice(start, start + _BATCH)
            rows = (operand[part] for operand in self.operands)
            expected[part] = interpret(self.model.arithmetic, self.model.k, *rows)
        return expected

    @cached_property
    def wrong(self) -> NDArray[np.intp]:
        """The indices of the results that differ in bits that are specified."""
        return np.flatnonzero(~self.model.agrees(self.got, self.expected))

    def vectors(self, indices: Iterable[int]) -> list[Vector]:
        """Some of the dot products, with the device's results."""
        rows = (
            [operand[index].tolist() for operand in (self.got, *self.operands)] for index in indices
        )
        extra = {"stage": self.stage}
        return [
            replace(Vector(self.model, a, b, c, d, *scales), extra=extra)
            for d, a, b, c, *scales in rows
        ]


def as_arrays(model: Instruction, inputs: Sequence[Operands]) -> list[Bits]:
    """Equally long dot products, as the engine's `dot` takes them."""
    formats = {"a": model.a_format, "b": model.b_format, "c": model.c_format}
    if model.scale_format:
        formats |= {"scale_a": model.scale_format, "scale_b": model.scale_format}
    return [
        np.array([getattr(operands, name) for operands in inputs], bits_dtype(format))
        for name, format in formats.items()
    ]


def operands_of(vector: Vector, model: Instruction) -> Operands:
    """A vector's operands, padded for a model."""
    return model.operands(vector.a, vector.b, vector.c, vector.scale_a, vector.scale_b)


def try_rows(runner: Runner, model: Instruction, stage: str, operands: Sequence[Bits]) -> Trial:
    """Run dot products."""
    return Trial(stage, model, operands, runner.dot(*operands))


def try_vectors(
    runner: Runner, model: Instruction, stage: str, vectors: Sequence[Vector]
) -> Iterator[Trial]:
    """Run the operands of vectors: one trial for each length among them."""
    inputs = [operands_of(vector, model) for vector in vectors]
    for length in sorted({len(operands.a) for operands in inputs}):
        alike = [operands for operands in inputs if len(operands.a) == length]
        yield try_rows(runner, model, stage, as_arrays(model, alike))


def random_tiles(runner: Runner, count: int, seed: int) -> list[Bits]:
    """Whole tiles of normal values, for the kernel."""
    op = runner.op
    a, b, _, *scales = sample(op, count * max(op.m, op.n), "normal", seed, length=runner.k)
    c = sample(op, count * op.m * op.n, "normal", seed + 1)[2]
    A, *scale_a = (x[: count * op.m].reshape(count, op.m, -1) for x in (a, *scales[:1]))
    B, *scale_b = (
        x[: count * op.n].reshape(count, op.n, -1).swapaxes(1, 2) for x in (b, *scales[1:])
    )
    return [A, B, c.reshape(count, op.m, op.n), *scale_a, *scale_b]


def try_tiles(runner: Runner, model: Instruction, stage: str, tiles: Sequence[Bits]) -> Trial:
    """Run whole tiles, which shows that each element of D depends only on its row and column."""
    A, B, C, *scales = tiles
    tile, row, column = (index.ravel() for index in np.indices(C.shape))
    picked = [scales[0][tile, row], scales[1][tile, :, column]] if scales else []
    rows = [A[tile, row], B[tile, :, column], C.ravel(), *picked]
    return Trial(stage, model, rows, runner.tiles(*tiles).ravel())


def unspecified_outcomes(trials: Sequence[Trial]) -> dict[str, dict[str, int]]:
    """What the device gave where the specification leaves bits open, and how often."""
    model = trials[0].model
    format = model.d_format
    got = np.concatenate([trial.got for trial in trials])
    expected = np.concatenate([trial.expected for trial in trials])
    agreed, magnitude = model.agrees(got, expected), got & (format.sign_bit - 1)
    seen: dict[Unspecified, Iterable[Any]] = {
        Unspecified.NAN_BITS: map(format.hex, got[agreed & (magnitude > format.infinity)].tolist()),
        Unspecified.ZERO_SIGN: (
            "as in IEEE 754" if same else "the other sign"
            for same in (got == expected)[agreed & (magnitude == 0)]
        ),
    }
    counts = {
        kind.value: dict(Counter(seen[kind]).most_common()) for kind in sorted(model.unspecified)
    }
    return {kind: outcomes for kind, outcomes in counts.items() if outcomes}
