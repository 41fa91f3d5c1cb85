"""Running inputs on the device, and setting its results beside the model's."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.arithmetic import Operands, Unspecified
from mmaspec.backends.integer_array import interpret
from mmaspec.files.vectors import Vector
from mmaspec.formats import Specials
from mmaspec.search.sampling import sample
from mmaspec.units.instruction import Instruction
from mmaspec.values.recode import Bits, bits_dtype
from mmaspec.values.selection import Places, columns_at
from mmaspec_gpu import sparse
from mmaspec_gpu.runner import Runner

_BATCH = 1 << 14


@dataclass(frozen=True)
class Trial:
    """Dot products, and what the device gave for them."""

    stage: str
    model: Instruction
    operands: Sequence[Bits]
    """a, b, c and any scales, as the engine's `dot` takes them. Sparse rows are whole."""
    got: Bits
    places: Places | None = None
    """Those of the stored values, if the model is sparse."""

    @cached_property
    def expected(self) -> Bits:
        """The model's results: by the oracle's own source, so no fast kernel is trusted."""
        expected, rule = np.empty_like(self.got), self.model.arithmetic
        for start in range(0, len(expected), _BATCH):
            part = slice(start, start + _BATCH)
            a, b, *others = (operand[part] for operand in self.operands)
            if (sparsity := self.model.sparsity) and self.places is not None:
                a, b = (sparse.stored(rows, self.places[part], sparsity) for rows in (a, b))
            expected[part] = interpret(rule, self.model.dense.k, a, b, *others)
        return expected

    @cached_property
    def wrong(self) -> NDArray[np.intp]:
        """The indices of the results that differ in bits that are specified."""
        return np.flatnonzero(~self.model.agrees(self.got, self.expected))

    def vectors(self, indices: Iterable[int]) -> list[Vector]:
        """Some of the dot products, with the device's results."""
        vectors, extra = [], {"stage": self.stage}
        for index in indices:
            d, a, b, c, *scales = (
                operand[index].tolist() for operand in (self.got, *self.operands)
            )
            selected = None
            if (sparsity := self.model.sparsity) and self.places is not None:
                selected = columns_at(self.places[index], sparsity).tolist()
            scale_a, scale_b = scales or ((), ())
            vectors.append(
                Vector(self.model, a, b, c, d, scale_a, scale_b, extra=extra, selected=selected)
            )
        return vectors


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
    """What a model's rule sees of a vector."""
    if vector.op.sparsity:
        return vector.operands()
    return model.dense.operands(vector.a, vector.b, vector.c, vector.scale_a, vector.scale_b)


def try_rows(
    runner: Runner,
    model: Instruction,
    stage: str,
    operands: Sequence[Bits],
    places: Places | None = None,
    unselected: Bits | int = 0,
) -> Trial:
    """Run dot products of what the rule sees.

    A sparse instruction has them at `places`, or else first in their groups. `unselected` fills
    the rest of b.
    """
    a, b, *others = operands
    if sparsity := model.sparsity:
        places = sparse.first_places(sparsity, a.shape) if places is None else places
        a, b = sparse.spread(a, places, sparsity), sparse.spread(b, places, sparsity, unselected)
    rows = [a, b, *others]
    return Trial(stage, model, rows, runner.dot(*rows, places=places), places)


def try_samples(runner: Runner, model: Instruction, kind: str, count: int, seed: int) -> Trial:
    """Run random dot products. Sparse ones go through every selection that is allowed.

    Their unselected elements of b are any codes, and half of them are NaN where there is one.
    """
    operands, format = sample(model.dense, count, kind, seed), model.b_format
    if not model.sparsity:
        return try_rows(runner, model, kind, operands)
    random, shape = np.random.default_rng([seed, *kind.encode()]), (count, model.k)
    unselected = random.integers(1 << format.width, size=shape, dtype=operands[1].dtype)
    if format.specials is not Specials.NONE:
        unselected[random.integers(2, size=shape, dtype=bool)] = format.quiet_nan
    places = sparse.varied_places(model.sparsity.choices, operands[0].shape, random)
    return try_rows(runner, model, kind, operands, places, unselected)


def try_vectors(
    runner: Runner, model: Instruction, stage: str, vectors: Sequence[Vector]
) -> Iterator[Trial]:
    """Run the operands of vectors: one trial for each length among them."""
    inputs = [operands_of(vector, model) for vector in vectors]
    for length in sorted({len(operands.a) for operands in inputs}):
        alike = [operands for operands in inputs if len(operands.a) == length]
        yield try_rows(runner, model, stage, as_arrays(model, alike))


def random_tiles(runner: Runner, count: int, seed: int) -> tuple[list[Bits], Places | None]:
    """Whole tiles of normal values, for the kernel; and the places of a sparse A."""
    op, places = runner.op, None
    a, b, _, *scales = sample(op.dense, count * max(op.m, op.n), "normal", seed, length=runner.k)
    c = sample(op.dense, count * op.m * op.n, "normal", seed + 1)[2]
    scales = [x[:, : runner.k // op.scale_block] for x in scales]
    A, *scale_a = (x[: count * op.m].reshape(count, op.m, -1) for x in (a, *scales[:1]))
    B, *scale_b = (
        x[: count * op.n].reshape(count, op.n, -1).swapaxes(1, 2) for x in (b, *scales[1:])
    )
    if sparsity := op.sparsity:
        stored = A[..., ::2]
        places = sparse.varied_places(sparsity.choices, stored.shape, np.random.default_rng(seed))
        A = sparse.spread(stored, places, sparsity)
    return [A, B, c.reshape(count, op.m, op.n), *scale_a, *scale_b], places


def try_tiles(
    runner: Runner,
    model: Instruction,
    stage: str,
    tiles: Sequence[Bits],
    places: Places | None = None,
) -> Trial:
    """Run whole tiles, which shows that each element of D depends only on its row and column."""
    A, B, C, *scales = tiles
    tile, row, column = (index.ravel() for index in np.indices(C.shape))
    picked = [scales[0][tile, row], scales[1][tile, :, column]] if scales else []
    rows = [A[tile, row], B[tile, :, column], C.ravel(), *picked]
    got = runner.tiles(*tiles, places=places).ravel()
    return Trial(stage, model, rows, got, None if places is None else places[tile, row])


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
