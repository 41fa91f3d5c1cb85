"""The tasks that set `mmaspec_gpu.gemm` beside `mmaspec.gemm`, and that time it."""

import math
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from mmaspec import matmul
from mmaspec.search.sampling import KINDS, sample
from mmaspec.units.catalog import established_names, representatives
from mmaspec.units.defaults import default_instruction
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import as_array, from_bits
from mmaspec.values.tensors import like_inputs
from mmaspec_gpu import sparse
from mmaspec_gpu.simulation.product import gemm
from mmaspec_gpu.survey.orders import torch_on
from mmaspec_gpu.survey.tasks import Desk, Skipped, Task

SIDE, STEPS = 150, 9
"""D is square and ends in ragged tiles. K is so many instructions long."""
_ORDERED = {"order": "slices=3,merge=serial", "output_type": "bf16", "alpha": 1.5, "beta": -0.75}


def simulation_tasks(device: int, seed: int) -> Iterator[Task]:
    """The part simulation: each rule of any GPU, a sparse unit, an order, and torch's tensors."""
    hopper = default_instruction("Hopper", "f16")
    of_rule = {type(hopper.arithmetic): hopper}
    for op in (op for arch in established_names() for op in representatives(arch)):
        if not op.sparsity:
            of_rule.setdefault(type(op.arithmetic), op)
    units = [*of_rule.values(), default_instruction("Hopper", "f16", sparse=True)]
    runs = {f"{op.arch} {op.name}": partial(_compare, op, {}, None) for op in units}
    runs["split K with an epilogue"] = partial(_compare, hopper, _ORDERED, None)
    runs["products of torch's tensors"] = partial(_compare, hopper, {}, f"cuda:{device}")
    for name, run in runs.items():
        yield Task(f"simulation of {name}", ("simulation",), partial(run, device, seed))


def _operands(op: Instruction, kind: str, seed: int) -> dict[str, Any]:
    length = op.k * (STEPS if op.c_format == op.d_format else 1)
    a, b, _, *scales = sample(op.dense, SIDE, kind, seed, length=length)
    if sparsity := op.sparsity:
        stored = a[:, : length // 2]
        places = sparse.varied_places(sparsity.choices, stored.shape, np.random.default_rng(seed))
        a = sparse.spread(stored, places, sparsity)
    c = sample(op.dense, SIDE * SIDE, kind, seed)[2].reshape(SIDE, SIDE)
    named = {"A": (a, op.a_format), "B": (b.T, op.b_format), "C": (c, op.c_format)}
    if format := op.scale_format:
        named |= {"scale_a": (scales[0], format), "scale_b": (scales[1].T, format)}
    return {name: from_bits(np.ascontiguousarray(x), format) for name, (x, format) in named.items()}


def _compare(
    op: Instruction, options: dict[str, Any], place: str | None, device: int, seed: int, desk: Desk
) -> None:
    """Every bit of a product of each kind of operands. `place` is torch's device for tensors."""
    torch = place and torch_on(place)
    stages: dict[str, dict[str, int]] = {}
    firsts = []
    for kind in KINDS:
        operands = _operands(op, kind, seed)
        right = matmul.gemm(**operands, arch=op, **options)
        if torch:
            example = torch.empty(0, device=place)
            operands = {name: like_inputs(x, example) for name, x in operands.items()}
        got = as_array(gemm(**operands, arch=op, **options, device=device), "D")
        right, got = (x.view(f"u{x.itemsize}") for x in (right, got))
        wrong = np.argwhere(got != right).tolist()
        stages[kind] = {"results": right.size, "mismatches": len(wrong)}
        for row, column in wrong[:1]:
            bits = f"{got[row, column]:#x}, and the CPU's is {right[row, column]:#x}"
            firsts.append(f"with {kind} operands D[{row}, {column}] is {bits}")
        if firsts:
            desk.report([{"status": "mismatch", "detail": "; ".join(firsts), "stages": stages}])
    if not firsts:
        desk.report([{"status": "pass", "stages": stages}])


def benchmark_task(device: int) -> Task:
    """The part benchmark. It is the last, and has all the time that is left."""
    return Task("benchmark", ("benchmark",), partial(_benchmark, device), math.inf)


def _benchmark(device: int, desk: Desk) -> None:
    if device:
        raise Skipped("it times GPU 0: choose another with CUDA_VISIBLE_DEVICES")
    try:
        figures = import_module("benchmarks.simulation").run()
    except ModuleNotFoundError as error:
        raise Skipped(f"it runs in the root of a checkout ({error})") from None
    records = []
    for figure in figures:
        name, value, target, detail = figure.cells()
        if figure.value is None:
            records.append({"task": name, "status": "skipped", "detail": detail})
        else:
            status = "measured" if figure.met else "missed-target"
            text = "; ".join(filter(None, [value, target and f"target: {target}", detail]))
            records.append({"task": name, "status": status, "detail": text, "value": figure.value})
        desk.report(records)
