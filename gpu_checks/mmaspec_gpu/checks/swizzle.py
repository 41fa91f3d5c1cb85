"""The same fp8 product, 64×64×128, through all four shared-memory modes."""

from collections.abc import Iterator

import numpy as np

from mmaspec.architectures.definition import Architecture
from mmaspec.errors import InputError
from mmaspec.units.catalog import instruction
from mmaspec.values.recode import Bits
from mmaspec_gpu.checks.arithmetic import record
from mmaspec_gpu.checks.bench import Bench
from mmaspec_gpu.checks.diagnosis import diagnose
from mmaspec_gpu.checks.results import Result, Status
from mmaspec_gpu.checks.trials import random_tiles, try_tiles
from mmaspec_gpu.kernels import generate
from mmaspec_gpu.kernels.program import Program, Schedule
from mmaspec_gpu.layouts.shared_memory import MODES

STEPS = 4
ITERATIONS = 1000
_TILES = 4
_TIMINGS = 5
_INSTRUCTIONS = {
    "wgmma": "wgmma.m64n64k32.f32.e4m3.e4m3",
    "tcgen05.mma": "tcgen05.mma.ws.m64n64k32.kind::f8f6f4.f32.e4m3.e4m3",
}

Pair = tuple[Program, Program]
"""A mode's kernel that multiplies once, and its kernel that repeats that to be timed."""


def swizzle_programs(arch: Architecture | None) -> list[Pair]:
    """The kernels of each mode."""
    families = _INSTRUCTIONS.keys() & {form.family for form in (arch.forms if arch else ())}
    if arch is None or not families:
        raise InputError(
            "--swizzle needs wgmma or tcgen05.mma, which Hopper and Blackwell have: "
            + (f"{arch.name} has neither" if arch else "say with --arch which this GPU is like")
        )
    op = instruction(arch.name, _INSTRUCTIONS[families.pop()])
    return [
        (generate(op, Schedule(mode, STEPS)), generate(op, Schedule(mode, STEPS, ITERATIONS)))
        for mode in MODES
    ]


def check_swizzles(bench: Bench, pairs: list[Pair], seed: int) -> Iterator[Result]:
    """Compare each mode's bits with the specification's and the first mode's, and time it."""
    bench.build([program for pair in pairs for program in pair])
    first: tuple[str, Bits] | None = None
    for once, timed in pairs:
        result = bench.result_for(once, timed)
        if bench.device and result.status is Status.ASSEMBLED:
            with bench.guard(result):
                bits = _check_mode(result, bench, once, timed, seed)
                first = first or (once.schedule.mode, bits)
                _compare(result, bits, *first)
            diagnose(result, bench, once, seed)
        yield result


def _check_mode(result: Result, bench: Bench, once: Program, timed: Program, seed: int) -> Bits:
    """Return the bits of the product, and those of the timed kernel's sum of many such."""
    runner, timer = bench.tested_runner(once), bench.runner(timed)
    tiles, _ = random_tiles(runner, _TILES, seed)
    trial = try_tiles(runner, once.op, f"swizzle {once.schedule.mode}", tiles)
    record(bench, result, trial)
    repeated = timer.tiles(*(operand[:1] for operand in tiles))
    result.cycles = min(timer.cycles(*tiles) for _ in range(_TIMINGS)) / timed.schedule.iterations
    return np.concatenate([trial.got, repeated.ravel()])


def _compare(result: Result, bits: Bits, first_mode: str, first_bits: Bits) -> None:
    differences = int((bits != first_bits).sum())
    result.status = Status.MISMATCH if differences or result.total.mismatches else Status.PASS
    if differences:
        result.detail = f"{differences} of {len(bits)} results differ from those of {first_mode}"
    elif result.swizzle != first_mode:
        result.detail = f"the same bits as {first_mode}"
