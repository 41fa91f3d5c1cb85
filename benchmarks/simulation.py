"""Simulating on a GPU.

Hopper f16, by least wall-clock time, with operands and results on GPU 0 where torch can put them
there. `mmasim` gets the same GPU, and the tile size at which it does the most multiply-adds a
second. The CPU path gets every core. All their results are compared, bit for bit. The targets are
for an H100 or an H200.
"""

import math
import time
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import product
from typing import Any

import numpy as np

import mmaspec
import mmaspec_gpu
from benchmarks.figures import Figure
from benchmarks.timing import Call, best_times
from mmaspec.values.arrays import as_array
from mmaspec_gpu import devices

SIDE, CPU_SIDE = 4096, 1024
TILES = [(side, side, k) for side, k in product((256, 1024, 2048), (16, 64))]
NAME = "Hopper", "m16n8k16.f32.f16.f16.f32"
OTHERS = [("CDNA3", "bf16"), ("Hopper", "e4m3"), ("CDNA2", "f16")]
RATE = "G multiply-adds a second"


def _operands(torch: Any, m: int, n: int, k: int, type: str = "f16") -> list[Any]:
    random = np.random.default_rng(0)
    arrays = [random.standard_normal(shape, np.float32) for shape in ((m, k), (k, n), (m, n))]
    A, B, C = (torch.from_numpy(x) for x in arrays) if torch else arrays
    operands: list[Any] = [mmaspec.round_to(A, type), mmaspec.round_to(B, type), C]
    return [x.cuda(0) for x in operands] if torch else operands


def _rate(call: Call, work: int) -> float:
    return work / best_times(call, rounds=3, clock=time.perf_counter)[0] / 1e9


def _compare(who: str, theirs: Any, ours: Any) -> None:
    if as_array(theirs, who).tobytes() != as_array(ours, "D").tobytes():
        raise AssertionError(f"{who} and mmaspec_gpu.gemm have different bits")


def _ours(torch: Any, side: int, arch: str, type: str) -> float:
    A, B, C = _operands(torch, side, side, side, type)
    call, edge = partial(mmaspec_gpu.gemm, A, B, C, arch=arch, device=0), np.s_[-48:]
    _compare("the CPU", mmaspec.gemm(A[edge], B, C[edge], arch=arch), call()[edge])
    return _rate(call, side**3)


def _mmasim(torch: Any, size: tuple[int, int, int]) -> float:
    operands, unit = _operands(torch, *size), import_module("mmasim.nv_ptx").MMA(*NAME)

    def call() -> Any:
        D = unit(*operands)
        torch.cuda.synchronize(0)
        return D

    _compare("mmasim", call(), mmaspec_gpu.gemm(*operands, arch="Hopper"))
    return _rate(call, math.prod(size))


def _not_measured(name: str, reason: object) -> Figure:
    return Figure(name, None, detail=" ".join(str(reason).split()))


def _against_mmasim(torch: Any, ours: float, target: float | None) -> Figure:
    name, rates, failure = "Against mmasim", [], ""
    if not find_spec("mmasim"):
        return _not_measured(name, "mmasim is not installed")
    if not torch:
        return _not_measured(name, "it needs a torch that can use the GPU")
    for size in TILES:
        try:
            rates.append((_mmasim(torch, size), size))
        except RuntimeError as error:  # such as too little memory
            failure = str(error)
    if not rates:
        return _not_measured(name, f"it failed at every size: {failure}")
    rate, size = max(rates)
    detail = f"{rate:.3g} {RATE} at {'×'.join(map(str, size))}"
    return Figure(name, ours / rate, "×", None, target, detail)


def run() -> Iterator[Figure]:
    """The figures. One that this machine can't give says why."""
    try:
        info = devices.open_device(0).info
    except mmaspec_gpu.DeviceError as error:
        yield _not_measured("Hopper f16 on a GPU", error)
        return
    torch: Any = find_spec("torch") and import_module("torch")
    torch = torch if torch and torch.cuda.is_available() else None
    hopper, ours = info.target == "sm_90", _ours(torch, SIDE, "Hopper", "f16")
    where = f"{SIDE}³ on {info.name}" + ("" if torch else ", with copies from and to the host")
    yield Figure("Hopper f16 on a GPU", ours, RATE, None, 300 if hopper else None, where)

    on_cpu = partial(mmaspec.gemm, *_operands(None, CPU_SIDE, CPU_SIDE, CPU_SIDE), arch="Hopper")
    cpu = _rate(on_cpu, CPU_SIDE**3)
    yield Figure("Against the CPU path", ours / cpu, detail=f"{cpu:.3g} {RATE} at {CPU_SIDE}³")

    for arch, type in OTHERS:
        rate = _ours(torch, SIDE // 2, arch, type)
        yield Figure(f"{arch} {type} on a GPU", rate, RATE, detail=f"{SIDE // 2}³")

    # Last, so that no other figure is lost if it fails or uses up the time.
    yield _against_mmasim(torch, ours, 20 if hopper else None)
