"""What to say of a device that the specification does not describe."""

from mmaspec.identifying.characterisation import characterise
from mmaspec.identifying.identification import identify
from mmaspec.units.custom import unit_parameters
from mmaspec.units.defaults import types_of
from mmaspec.units.describe import describe
from mmaspec_gpu.checks.results import Result
from mmaspec_gpu.runner import Runner


def recognise(result: Result, runner: Runner, seed: int) -> None:
    """Add the modelled instructions that give the captured results; failing those, parameters."""
    op, fitting = runner.op, identify(result.captured).fitting
    result.fitting = [f"{other.arch} {other.name}" for other in fitting]
    archs = ", ".join(dict.fromkeys(other.arch for other in fitting))
    result.detail = (
        f"its capture fits {f'instructions of {archs}' if archs else 'nothing modelled'}"
    )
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
        result.detail += f"; characterised as: {describe(found.unit.arithmetic)}"
    else:
        result.detail += ", and the characteriser found no unit that fits"
