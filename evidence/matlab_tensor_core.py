"""The validation data of Khattak and Mikaitis's MATLAB-tensor-core, read from its own files.

A set is in `model_validation/GPU/TYPE/LETTER_GPU_TYPE.txt`, one dot product to a line. Every
value is written as an f32 word: in hex for a and b, and in binary for c and d.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import mmaspec

RESULTS_IN_A_SET = 5000

_FORMATS = {"fp16": "f16", "bf16": "bf16", "tf32": "tf32", "E4M3": "e4m3", "E5M2": "e5m2"}
_LENGTHS = {
    "V100": {"fp16": 4},
    **{gpu: {"fp16": 8, "bf16": 8, "tf32": 4} for gpu in ("A100", "A2")},
    **{
        gpu: {"fp16": k, "bf16": k, "tf32": 4, "E4M3": 32, "E5M2": 32}
        for gpu, k in {"Ada": 8, "L40S": 8, "H100": 16, "H200": 16, "B200": 16}.items()
    },
}
"""The number of products in a result, for each GPU and operand type that has a folder."""


@dataclass(frozen=True)
class CapturedSet:
    """One GPU's results for one operand type and result type, named as the repository does."""

    gpu: str
    operands: str
    result: str

    @property
    def instruction(self) -> mmaspec.Instruction:
        """An instruction with the arithmetic of the one that was run.

        The 16-bit and tf32 sets were run through wmma. The instructions of the fp8 sets are
        inferred from the authors' CUDA sources, and from which rule reproduces them.
        """
        k, ab = _LENGTHS[self.gpu][self.operands], _FORMATS[self.operands]
        d = self.result.replace("fp", "f")
        if (self.gpu in ("H100", "H200"), k, d) == (True, 32, "f32"):
            return mmaspec.instruction(self.gpu, f"wgmma.m64n8k32.f32.{ab}.{ab}")
        shape = "m8n8" if self.gpu == "V100" else "m16n8"
        return mmaspec.instruction(self.gpu, f"mma.{shape}k{k}.{d}.{ab}.{ab}.{d}")

    def paths(self, clone: Path) -> list[Path]:
        """The files of a, b, c and d."""
        folder = clone / "model_validation" / self.gpu / self.operands
        types = (self.operands, self.operands, "fp32", self.result)
        return [folder / f"{x}_{self.gpu}_{t}.txt" for x, t in zip("abcd", types, strict=True)]

    def read(self, clone: Path) -> tuple[NDArray[Any], ...]:
        """a, b, c and d as f32, with the c that the instruction was given."""
        op, paths = self.instruction, self.paths(clone)
        a, b = (_words(path, 16, op.k) for path in paths[:2])
        c, d = (_words(path, 2, 1)[:, 0] for path in paths[2:])
        if not len(a) == len(b) == len(c) == len(d) > 0:
            counts = ", ".join(str(len(one)) for one in (a, b, c, d))
            raise mmaspec.InputError(f"{paths[0].parent}: a, b, c and d have {counts} lines")
        # The authors ran wgmma from zero, whatever the file holds, and rounded an f16 c first.
        c = np.zeros_like(c) if op.family == "wgmma" else mmaspec.round_to(c, op.c_format)
        return a, b, c, d


def captured_sets() -> Iterator[CapturedSet]:
    """Every set that the pinned commit has."""
    for gpu, lengths in _LENGTHS.items():
        for operands in lengths:
            yield CapturedSet(gpu, operands, "fp32")
            if operands == "fp16" or (operands in ("E4M3", "E5M2") and gpu != "L40S"):
                yield CapturedSet(gpu, operands, "fp16")


def _words(path: Path, base: int, in_a_line: int) -> NDArray[np.float32]:
    digits, words = {16: 8, 2: 32}[base], []
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        try:
            row = [int(word, base) for word in line.split() if len(word) == digits]
        except ValueError:
            row = []
        if line.strip() and not len(row) == len(line.split()) == in_a_line:
            raise mmaspec.InputError(
                f"{path}, line {number}: expected {in_a_line} × {digits} digits in base {base}"
            )
        words += row
    return np.array(words, np.uint32).reshape(-1, in_a_line).view(np.float32)
