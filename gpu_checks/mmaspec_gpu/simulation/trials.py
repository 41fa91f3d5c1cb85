"""What a kernel must get right on a device before it is used there. Every bit is compared."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.conformance import conformance_suite
from mmaspec.fast import engine
from mmaspec.search.sampling import sample
from mmaspec.units.calls import with_places
from mmaspec.units.instruction import Instruction
from mmaspec.values.recode import Bits, bits_dtype
from mmaspec_gpu.simulation.elementwise import Elementwise, gathered
from mmaspec_gpu.simulation.tiled import Tiled

Trial = tuple[str, NDArray[Any], NDArray[Any]]
"""What was tried, the results, and the right ones."""

_ELEMENTS = 2, 3, 61
_FIELDS = (0.0, 1.0, 1.5, np.inf, np.nan)


def chain_trials(
    op: Instruction, kernel: Tiled, run: Callable[[list[Bits]], Bits]
) -> Iterator[Trial]:
    """The unit's conformance suite, and then a product with ragged edges."""
    vectors = conformance_suite(op)
    formats = {"a": op.a_format, "b": op.b_format, "c": op.c_format}
    formats |= dict.fromkeys(("scale_a", "scale_b"), op.scale_format) if op.scale_format else {}
    a, b, c, *scales = (
        np.array([getattr(x, name) for x in vectors], bits_dtype(format))
        for name, format in formats.items()
    )
    if op.sparsity:
        a = with_places(op, a, np.array([x.selected for x in vectors]), "a")
    # Vector i is row i and column i of one product.
    lines = [a, b.T, np.diag(c), *(x.T if index else x for index, x in enumerate(scales))]
    found = np.diagonal(run([x[None] for x in lines])[0])
    yield "the conformance suite", found, np.array([x.d for x in vectors], found.dtype)

    operands = _ragged(op, kernel)
    right = engine.multiply(op.arithmetic, op.k, *operands, sparsity=op.sparsity)
    yield "a product with ragged edges", run(operands), right


def _ragged(op: Instruction, kernel: Tiled) -> list[Bits]:
    """Two products of more than one tile each way, and of more than two stages if it chains."""
    rows, columns, sparse = kernel.side + 3, kernel.side + 1, bool(op.sparsity)
    count = 2 * kernel.depth * kernel.step // op.k + 1 if op.c_format == op.d_format else 1
    group = op.sparsity.group if op.sparsity else 1
    length = count * op.k - group * (op.k > group)
    a, b, _, *scales = (
        x.reshape(2, rows, -1) for x in sample(op.dense, 2 * rows, length=count * op.k)
    )
    A, B = a[..., :length].copy(), b[:, :columns, :length].mT
    if op.sparsity:
        random, choices = np.random.default_rng(0), np.array(op.sparsity.choices, A.dtype)
        A[..., 1::2] = random.choice(choices, (2, rows, length // group)).reshape(2, rows, -1)
    C = sample(op.dense, 2 * rows * columns)[2].reshape(2, rows, columns)
    scales = [x[..., : x.shape[-1] >> sparse] for x in scales]
    return [A, B, C, *(x[:, :columns].mT if index else x for index, x in enumerate(scales))]


def elementwise_trials(function: Elementwise, run: Callable[..., Bits]) -> Iterator[Trial]:
    """Random codes and special ones, against the same function on Python's integers."""
    random = np.random.default_rng(0)
    arrays = [_codes(size, random) for size in function.sizes]
    read = list(arrays)
    if function.function is gathered:
        places = random.integers(-1, _ELEMENTS[2], _ELEMENTS)
        read[0] = np.take_along_axis(arrays[0], places, 2)
        arrays[1] = read[1] = (places * function.size).astype(np.uint64)
    right = [function(*codes) for codes in zip(*(x.ravel().tolist() for x in read), strict=True)]
    found = run(arrays).ravel()
    yield "codes of every kind", found, np.array(right, found.dtype)


def _codes(size: int, random: np.random.Generator) -> Bits:
    """A third each of any bits, of everyday values, and of special ones."""
    unsigned, floating = f"u{size}", f"f{max(size, 2)}"
    special = random.choice(_FIELDS, _ELEMENTS) * random.choice([-1, 1], _ELEMENTS)
    values = np.array([random.standard_normal(_ELEMENTS), special], floating)
    kinds = [*values.view(f"u{values.itemsize}").astype(unsigned)]
    kinds.append(random.integers(256**size, size=_ELEMENTS, dtype=np.dtype(unsigned)))
    return np.asarray(np.choose(random.integers(3, size=_ELEMENTS), kinds))
