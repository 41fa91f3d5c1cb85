"""Cutting a run of the oracle into the steps that lemmas are about."""

from dataclasses import dataclass, replace

from mmaspec import Instruction
from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec.arithmetic.chaining import pad
from mmaspec_proofs.theorems.definitions import result


@dataclass(frozen=True)
class Step:
    """A block; or an instruction, where its blocks share scales or a flushing of their inputs."""

    rule: Arithmetic
    x: Operands
    result: int


def steps_of(op: Instruction, operands: Operands) -> list[Step]:
    """The steps in order, each result the next one's c."""
    rule, x = op.arithmetic, pad(op.arithmetic, op.k, operands)
    size = op.k if rule.flushes or rule.scale_format else rule.block_size
    scales, steps, c = size // (rule.scale_block or size), [], x.c
    for at in range(len(x.a) // size):
        part, scaled = slice(at * size, (at + 1) * size), slice(at * scales, (at + 1) * scales)
        y = Operands(x.a[part], x.b[part], c, x.scale_a[scaled], x.scale_b[scaled])
        c = result(rule, y)
        steps.append(Step(rule, y, c))
        rule = replace(rule, c_format=rule.d_format)
    return steps
