"""In place of `python`: run the survey with a stand-in where the GPU would be.

STAND_IN is a JSON object. Its `arch` names the stand-in. The others are parts of kernels' names:
those with `wrong` compute as Ampere does, and those with `crash` end their process. A diagnosis
of those with `stuck` makes the file that `flag` names, and then hangs.
"""

import json
import os
import runpy
import sys
import time
from pathlib import Path

SETTINGS = json.loads(os.environ.get("STAND_IN", "{}"))


def arithmetic(op):
    from mmaspec import instruction

    return (
        instruction("Ampere", op.name) if SETTINGS.get("wrong", "no such name") in op.name else op
    )


def open_device(index):
    """For the matrix instructions. The simulation's kernels run on the CPU."""
    from gpu_checks.stand_in import StandIn

    crash = SETTINGS.get("crash", "no such name")
    return StandIn(SETTINGS["arch"], arithmetic=arithmetic, fault="crash", faulty=crash)


class Opener:
    """A process of the survey's unpickles it, and so gets these changes."""

    def __call__(self, index):
        return open_device(index)

    def __reduce__(self):
        return plugged_in, ()


def plugged_in():
    if "mmaspec_gpu.survey.pool" in sys.modules:
        plug_in_a_worker()
    return Opener()


def plug_in_a_worker():
    import benchmarks.simulation
    from gpu_checks.cpu_device import CpuAssembler, CpuDevice
    from mmaspec_gpu import devices
    from mmaspec_gpu.checks import mismatches, swizzle
    from mmaspec_gpu.simulation import gpu
    from mmaspec_gpu.survey import simulating

    def simplify(operands, op, differs):
        if SETTINGS.get("stuck", "no such name") in op.name:
            Path(SETTINGS["flag"]).touch()
            time.sleep(600)
        return usual(operands, op, differs)

    cpu, usual = CpuDevice(), mismatches.simplify
    devices.open_device, gpu.Assembler = lambda index: cpu, lambda *target: CpuAssembler()
    mismatches.simplify, mismatches.MOST_SHRUNK, swizzle._TILES = simplify, 1, 1
    benchmarks.simulation.SIDE = benchmarks.simulation.CPU_SIDE = 48
    benchmarks.simulation.OTHERS = []
    simulating.SIDE, simulating.STEPS = 5, 3


def report_and_then(ending, desk):
    """A task for the tests of the pool."""
    desk.report([{"status": "mismatch"}])
    if ending == "die":
        os._exit(134)
    if ending == "hang":
        time.sleep(600)
    if ending == "raise":
        raise KeyError("planted")


if __name__ == "__main__":
    from gpu_checks import surveyed
    from mmaspec_gpu import devices
    from mmaspec_gpu.checks import swizzle
    from mmaspec_gpu.survey import plan

    devices.open_device, swizzle.ITERATIONS = surveyed.Opener(), 3
    if not SETTINGS.get("whole"):
        every = plan.simulation_tasks
        plan.simulation_tasks = lambda *options: list(every(*options))[:1]
    _, flag, module, *sys.argv[1:] = sys.argv
    assert flag == "-m"
    runpy.run_module(module, run_name="__main__", alter_sys=True)
