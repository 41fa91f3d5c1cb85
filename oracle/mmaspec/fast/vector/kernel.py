"""Running a plan: the layout that suits the operands, the room to work in, and the call."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mmaspec.fast.compiling import compiled
from mmaspec.fast.vector.plans import Plan
from mmaspec.fast.vector.steps import GROUP
from mmaspec.fast.vector.tiles import DEEPEST, GAVE_UP, Tiles
from mmaspec.values.arrays import pad_along
from mmaspec.values.recode import Bits
from mmaspec.values.selection import Columns

_STREAMS = 32
"""With few rows, reading B is most of the work: so many of its rows are read side by side."""

_NO_DOUBTS = np.empty(0, np.int64)


class Attempt(NamedTuple):
    """What a vector kernel made of a product."""

    D: Bits
    doubts: NDArray[np.int64]
    """The flat indices of the elements of D that may be wrong."""


def attempt(
    plan: Plan, operands: Sequence[Bits], tolerance: float = 1, selected: Columns | None = None
) -> Attempt | None:
    """Run a plan on operands as in `Paths.multiply`.

    It gives up, with None, where the share of the results that it doubts exceeds `tolerance`.
    """
    A, B, C, *scales = operands
    rows, columns = [A.mT, *(scale.mT for scale in scales[:1])], [B, *scales[1:]]
    sparse, axes = selected is not None, (0, 1, 2)
    paired = C.shape[1:] == (1, 1) and not sparse
    offsets = [] if selected is None else [np.multiply(selected, GROUP, dtype=np.int32, order="C")]
    if paired:  # dot products: the batch lies along the lanes
        rows, columns, axes = [x.T for x in rows], [x.T for x in columns], (2, 1, 0)
    elif C.shape[2] < min(C.shape[1], GROUP) and not sparse:  # every plan is symmetric in a and b
        rows, columns, axes, plan = columns, rows, (0, 2, 1), plan.transposed
    count, height, width = (C := C.transpose(axes)).shape
    start = np.ascontiguousarray(pad_along(C, 2, width + -width % GROUP))
    D, doubts, status = (
        np.empty_like(start),
        np.empty(start.shape, np.bool_),
        np.zeros((1, 1, 1), np.int64),
    )

    streaming = height < GROUP and columns[0].strides[2] == columns[0].itemsize
    most = (_STREAMS if streaming else DEEPEST) >> sparse
    depth = plan.step.length * max(1, most // plan.step.length)
    kernel, panel_bytes = _kernel(plan, paired, sparse)
    lines = height + -height % GROUP
    sizes = (
        start.size // count * 8,
        lines * depth * 8,
        lines * depth * 4,
        panel_bytes,
        lines,
        start.shape[2],
    )
    limit = int(tolerance * start.size) if tolerance < 1 else 1 << 62
    kernel(depth, limit, status, start, D, doubts, *map(_room, sizes), *rows, *columns, *offsets)

    D = np.ascontiguousarray(D[:, :, :width].transpose(axes))
    if not status.item():
        return Attempt(D, _NO_DOUBTS)
    if status.item() == GAVE_UP:
        return None
    places = np.flatnonzero(doubts[:, :, :width].transpose(axes))
    return Attempt(D, places) if places.size <= tolerance * D.size else None


def _room(size: int) -> NDArray[Any]:
    """So many bytes, after the kernel has moved their start to a cache line."""
    return np.empty((1, 1, size + 64), np.uint8)


@cache
def _kernel(plan: Plan, paired: bool, sparse: bool) -> tuple[Callable[..., None], int]:
    tiles = Tiles(plan, paired, sparse)
    return compiled(tiles.kernel), tiles.panel_bytes
