"""`Verdict`: what a check found, in words."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mmaspec.matmul.order import Order
from mmaspec.matmul.quantisation import Values, type_name
from mmaspec.testing.causes import causes_of
from mmaspec.testing.trial import Trial
from mmaspec.units.defaults import types_of
from mmaspec.values.display import Readable
from mmaspec.values.recode import Flags
from mmaspec.workloads.order_family import MOST_SLICES, Family

_MOST_LISTED = 4
_TILE_SIDES = 256, 128, 64, 32, 16, 8
_WIDE = 0.05
"""A bound of this share of a typical result would let plain faults through."""


@dataclass(frozen=True, eq=False, repr=False)
class Verdict(Readable):
    """What `check_close` found. Printing it gives the whole report. Its arrays have D's shape."""

    ok: bool
    """Whether every result is within its bound. It is also the verdict's truth value."""
    outside: Flags
    """Which results are not."""
    exact: Values
    """The results in float64."""
    bound: Values
    """How far from those a finite result can be, before it is rounded to the output type."""
    causes: tuple[str, ...]
    """What would explain the results that are outside, if anything is known to."""
    _report: str

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return self._report


def verdict_of(trial: Trial, shape: tuple[int, ...]) -> Verdict:
    """The verdict on results of that shape."""
    d, exact, bound = (x.reshape(shape) for x in (trial.d, *trial.envelope[:2]))
    outside = trial.outside.reshape(shape)
    count = np.count_nonzero(outside)
    causes: tuple[str, ...] = ()
    lines = [f"allowed: {_allowed(trial.family)}"]
    with np.errstate(all="ignore"):
        if count:
            headline = f"{count:,} of {d.size:,} results are outside the bound"
            excess = np.where(outside, np.nan_to_num(abs(d - exact) / bound, nan=np.inf), -1)
            at = np.unravel_index(excess.argmax(), shape)
            lines += [
                f"where: {'; '.join(_places(outside))}",
                f"worst: D{list(map(int, at))} is {d[at]:.9g}, and should be "
                f"{exact[at]:.9g} ± {bound[at]:.2g} before it is rounded",
                *(causes := causes_of(trial, excess.reshape(trial.d.shape))),
            ]
        else:
            headline = f"all {d.size:,} results are within the bound"
            lines += _strength(exact, bound)
    return Verdict(not count, outside, exact, bound, causes, "\n  ".join([headline, *lines]))


def _allowed(family: Family) -> str:
    op = family.ops[0]
    order = (
        f"up to {MOST_SLICES} slices" if family.order == Order() else f"the order {family.order}"
    )
    return (
        f"{type_name(types_of(op))} on {op.arch}, accumulated in {op.d_format}, in {order}, "
        f"and stored as {family.output}"
    )


def _strength(exact: Values, bound: Values) -> Iterator[str]:
    """How much a pass says."""
    known = np.isfinite(bound) & np.isfinite(exact)
    if known.any() and (size := np.median(abs(exact[known]))) and bound[known].any():
        share = float(np.median(bound[known]) / size)
        advice = ", which would hide many faults: test with exact_inputs too" * (share > _WIDE)
        yield f"the median bound is {share:.1e} of the median result{advice}"
    if count := np.count_nonzero(np.isinf(bound)):
        yield f"{count:,} results have no bound, as after an overflow, and were not checked"


def _places(outside: Flags) -> Iterator[str]:
    *batch, rows, columns = outside.shape
    if batch:
        hit = np.argwhere(outside.any((-2, -1))).tolist()
        yield f"{len(hit)} of {math.prod(batch)} products, from {hit[0]}"
    plane: Any = outside.reshape(-1, rows, columns).any(0)
    yield f"rows {_spans(plane.any(1))}"
    yield f"columns {_spans(plane.any(0))}"
    hits = {side: _tiles(plane, side) for side in _TILE_SIDES}
    finest = hits[_TILE_SIDES[-1]].sum() * _TILE_SIDES[-1] ** 2
    for side, tiles in hits.items():  # The largest tiles that they fill, if they leave any out.
        if not tiles.all() and tiles.sum() * side**2 <= finest <= 16 * plane.sum():
            corners = [f"[{i}, {j}]" for i, j in side * np.argwhere(tiles)[: _MOST_LISTED + 1]]
            yield f"{tiles.sum()} of {tiles.size} tiles of {side}×{side}, at {_listed(corners)}"
            return


def _tiles(plane: Flags, side: int) -> Any:
    for axis, size in enumerate(plane.shape):
        plane = np.logical_or.reduceat(plane, np.arange(0, size, side), axis)
    return plane


def _spans(hit: Any) -> str:
    edges = np.flatnonzero(np.diff(hit, prepend=False, append=False)).reshape(-1, 2)
    spans = [f"{start}-{stop - 1}" if stop > start + 1 else f"{start}" for start, stop in edges]
    return _listed(spans) + f" ({hit.sum()} of {len(hit)})" * (len(spans) > _MOST_LISTED)


def _listed(items: list[str]) -> str:
    return ", ".join(items[:_MOST_LISTED]) + " …" * (len(items) > _MOST_LISTED)
