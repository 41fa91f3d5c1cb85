"""What to say of a device that is not the specification's, once the verdict is safe."""

from dataclasses import replace

from mmaspec.identifying.characterisation import characterise
from mmaspec.identifying.identification import identify
from mmaspec.units.custom import unit_parameters
from mmaspec.units.defaults import types_of
from mmaspec.units.describe import describe
from mmaspec_gpu.checks.bench import Bench
from mmaspec_gpu.checks.mismatches import shrink_mismatches
from mmaspec_gpu.checks.results import Result, Status
from mmaspec_gpu.kernels.program import Program
from mmaspec_gpu.runner import Runner


def needs_diagnosis(result: Result) -> bool:
    """Whether `diagnose` has anything to find out."""
    return bool(result.wrong) or result.status is Status.UNMODELLED


def diagnose(result: Result, bench: Bench, program: Program, seed: int) -> None:
    """Add what can be found out. Each step loads the kernel anew, as a failure unloads it."""
    if result.wrong:
        with bench.guard(result, "shrinking"):
            _shrink(result, bench, bench.runner(program))
    if needs_diagnosis(result) and not result.swizzle:
        with bench.guard(result, "identifying"):
            _recognise(result, bench.runner(program), seed)


def _shrink(result: Result, bench: Bench, runner: Runner) -> None:
    """Show small mismatches in place of the first that was found, and capture them too."""
    for count, mismatch in enumerate(shrink_mismatches(runner, result.wrong)):
        result.mismatches[count:] = [mismatch]
        if mismatch.repeats:
            small = replace(mismatch.vector, extra={"stage": "shrunk"})
            result.captured.append(small)
            result.wrong.append(small)
        bench.keep(result)


def _recognise(result: Result, runner: Runner, seed: int) -> None:
    """Add the modelled instructions that give the captured results; failing those, parameters."""
    op, fitting = runner.op, identify(result.captured).fitting
    result.fitting = [f"{other.arch} {other.name}" for other in fitting]
    archs = ", ".join(dict.fromkeys(other.arch for other in fitting))
    result.remark(f"its capture fits {f'instructions of {archs}' if archs else 'nothing modelled'}")
    if fitting or op.scale_format or op.sparsity or op.a_format.integer:
        return
    found = characterise(
        runner.dot,
        types_of(op),
        op.k,
        accumulator=op.d_format,
        c_format=op.c_format,
        seed=seed,
        bits=True,
    )
    if found.unit:
        result.unit = unit_parameters(found.unit)
        result.remark(f"characterised as: {describe(found.unit.arithmetic)}")
    else:
        result.detail += ", and the characteriser found no unit that fits"
