"""Against mmasim.

Hopper f16 on one thread, by least CPU time. `mmasim` is given the tile size at which it does the
most multiply-adds a second, out of 16 to 512 square by 16 or 64 deep, and `gemm` is given 1024³.
The results of both are compared, bit for bit, at every size that `mmasim` is timed at.
"""

from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from itertools import product
from typing import Any

import mmasim.nv_ptx  # type: ignore[import-untyped]
import torch

import mmaspec
from benchmarks.figures import Figure
from benchmarks.products import SIDE
from benchmarks.timing import Call, best_times, repeated

NAME = "Hopper", "m16n8k16.f32.f16.f16.f32"
CALLS = 200


def _tensors(m: int, n: int, k: int) -> tuple[Any, Any, Any]:
    return torch.randn(m, k).half(), torch.randn(k, n).half(), torch.randn(m, n)


def _theirs(A: Any, B: Any, C: Any) -> Call:
    call = partial(mmasim.nv_ptx.MMA(*NAME), A, B, C)
    ours = mmaspec.gemm(A, B, C, arch="Hopper")
    if not torch.equal(call().view(torch.int32), ours.view(torch.int32)):
        raise AssertionError(f"mmasim has other bits for {tuple(A.shape)} by {tuple(B.shape)}")
    return call


def _throughput() -> Figure:
    sizes = [(side, side, k) for side, k in product((16, 32, 64, 128, 256, 512), (16, 64))]
    calls = [_theirs(*_tensors(*size)) for size in sizes]
    gemm = partial(mmaspec.gemm, *_tensors(SIDE, SIDE, SIDE), arch="Hopper", threads=1)
    ours, *times = best_times(gemm, *calls, rounds=3)
    rate, size = max((m * n * k / x, (m, n, k)) for (m, n, k), x in zip(sizes, times, strict=True))
    detail = (
        f"{SIDE**3 / ours / 1e9:.1f} G multiply-adds a second against {rate / 1e9:.3f}, "
        f"which mmasim {version('mmasim')} does at {'×'.join(map(str, size))}"
    )
    return Figure("Speed on whole matrices", SIDE**3 / ours / rate, at_least=200, detail=detail)


def _single_calls() -> Iterator[Figure]:
    tensors, drop_in = _tensors(16, 8, 16), mmaspec.nv_ptx.MMA(*NAME)
    calls: dict[str, Call] = {
        "`op(A, B, C)` on arrays": partial(drop_in.instruction, *(x.numpy() for x in tensors)),
        "`nv_ptx.MMA` on tensors": partial(drop_in, *tensors),
    }
    theirs, *times = best_times(*(repeated(x, CALLS) for x in (_theirs(*tensors), *calls.values())))
    for name, ours in zip(calls, times, strict=True):
        detail = f"{1e6 * ours / CALLS:.0f} µs against {1e6 * theirs / CALLS:.0f}"
        yield Figure(f"Speed of one 16×8×16 call, {name}", theirs / ours, "×", None, 10, detail)


def run() -> Iterator[Figure]:
    """The figures."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    yield _throughput()
    yield from _single_calls()
