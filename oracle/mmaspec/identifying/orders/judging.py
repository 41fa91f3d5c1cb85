"""The verdict of the error bound on a dump that no order fits."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mmaspec.architectures.evidence import Level
from mmaspec.errors import InputError
from mmaspec.identifying.orders.dump import Dump
from mmaspec.matmul.order import Order
from mmaspec.testing import Verdict, check_close
from mmaspec.units.defaults import types_of
from mmaspec.units.instruction import Instruction

_ROWS = 4
"""Bounds are compared on so many."""


def judged(dumps: Sequence[Dump], ops: Sequence[Instruction]) -> tuple[Instruction, Dump, Verdict]:
    """The instruction whose architecture has the loosest bound, and its verdict on the first
    reading of a dump; or on the first with B the other way round, if that is within the bound."""
    bounds, errors = {}, []
    whole = [op for op in ops if op.a_format.storage_bits == dumps[0].formats["A"].storage_bits]
    whole = [op for op in whole if op.evidence.level is not Level.ASSUMED] or whole
    for op in {(op.arch, types_of(op)): op for op in whole[::-1]}.values():
        try:
            bound = _check(dumps[0], op, slice(_ROWS)).bound
            bounds[op] = float(bound[np.isfinite(bound)].sum())
        except InputError as error:
            errors.append(error)
    if not bounds:
        raise errors[0]
    op = max(reversed(bounds), key=bounds.__getitem__)
    verdict = _check(dumps[0], op, slice(None))
    flipped = next((x for x in dumps if x.transposed != dumps[0].transposed), None)
    if not verdict.ok and flipped and (other := _check(flipped, op, slice(None))).ok:
        return op, flipped, other
    return op, dumps[0], verdict


def _check(dump: Dump, op: Instruction, rows: slice) -> Verdict:
    x: dict[str, Any] = dump.arguments(rows)
    if x["D"].shape[:-2] == (1,):
        x = {name: y[0] if isinstance(y, np.ndarray) else y for name, y in x.items()}
    interval = dump.blocks.get("promote_scale")
    return check_close(
        **x,
        arch=op if op.family == "custom" else op.arch,
        type=types_of(op),
        accumulator=op.d_format,
        order=Order(promote_every=interval) if interval else None,
    )
