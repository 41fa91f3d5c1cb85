"""The open questions: inputs on which the two published models of the hardware disagree.

The oracle follows MMA-Sim. One run of such an input on the GPU would settle its question.
"""

from dataclasses import dataclass

from mmaspec.files.vectors import Vector
from mmaspec.units.catalog import instruction
from mmaspec.units.instruction import Instruction

OTHER_MODEL = (
    "Khattak and Mikaitis's MATLAB toolbox, github.com/north-numerical-computing/MATLAB-tensor-core"
)


@dataclass(frozen=True, kw_only=True)
class Dispute:
    """A question, an input that would settle it, and the other model's answer."""

    name: str
    question: str
    arch: str
    instruction: str
    a: tuple[int, ...]
    b: tuple[int, ...]
    c: int
    theirs: int
    """The other model's result. Where it is a NaN, any NaN is meant."""
    neighbour: str
    """The name of the instruction's neighbour that reads the rule as the other model does."""
    credit: str = OTHER_MODEL

    @property
    def op(self) -> Instruction:
        """The instruction that the input is for."""
        return instruction(self.arch, self.instruction)

    @property
    def vector(self) -> Vector:
        """The input, with the oracle's result."""
        return Vector.computed(self.op, self.a, self.b, self.c, extra={"dispute": self.name})

    @property
    def ours(self) -> int:
        """The oracle's result."""
        return self.vector.d


DISPUTES = (
    Dispute(
        name="subnormal-c-exponent",
        question="Does a subnormal f16 c keep the smallest normal exponent, or is it normalised?",
        arch="Hopper",
        instruction="mma.m16n8k16.f16.f16.f16.f16",
        a=(0x0C00, 0x0008),
        b=(0x0800, 0x0008),
        c=0x0002,
        theirs=0x0003,
        neighbour="normalised-c",
    ),
    Dispute(
        name="negative-underflow",
        question="Is a negative sum that rounds to zero +0 or -0?",
        arch="Hopper",
        instruction="mma.m16n8k16.f32.bf16.bf16.f32",
        a=(0x9A00,),
        b=(0x1A00,),
        c=0,
        theirs=0x80000000,
        neighbour="signed-underflow",
    ),
    Dispute(
        name="tf32-low-payload",
        question="Is a NaN whose payload lies in the 13 bits that tf32 drops infinite, or NaN?",
        arch="Hopper",
        instruction="mma.m16n8k8.f32.tf32.tf32.f32",
        a=(0x7F800001,),
        b=(0x3F800000,),
        c=0,
        theirs=0x7FFFFFFF,
        neighbour="low-payload-nan",
    ),
    Dispute(
        name="floor-before-rounding",
        question="Is the total rounded down to 31 bits before it is rounded to f32?",
        arch="CDNA3",
        instruction="v_mfma_f32_32x32x8_f16",
        a=(0x1000, 0x0200),
        b=(0x1000, 0x0100),
        c=0x3FFFFFFF,
        theirs=0x40000001,
        neighbour="single-rounding",
    ),
    Dispute(
        name="sum-bits",
        question="Does the sum of the products keep 32 bits or 31 when it meets c?",
        arch="CDNA3",
        instruction="v_mfma_f32_32x32x8_f16",
        a=(0x8E00, 0x0100),
        b=(0x0C00, 0x0100),
        c=0x3F800000,
        theirs=0x3F7FFFFE,
        neighbour="sum_bits=31",
    ),
    Dispute(
        name="bf16-block-size",
        question="Do the bf16 instructions without _1k add blocks of 2 products or of 4?",
        arch="CDNA2",
        instruction="v_mfma_f32_16x16x8bf16",
        a=(0x3F80, 0, 0x3F80, 0),
        b=(0x3F80,) * 4,
        c=0x4B800000,
        theirs=0x4B800001,
        neighbour="block_size=4",
    ),
)
