"""What PyTorch and the libraries behind it do on a GPU, outside the matrix unit.

docs/guides/pytorch.md gives the evidence for each choice.
"""

from typing import Any, Literal

import torch

from mmaspec.units.instruction import Instruction

Flag = Literal["matmul", "convolution"]
"""Which of PyTorch's two settings allows tf32."""

_TF32_ROUNDING = {"wgmma": "tf32-even", "tcgen05.mma": "tf32-even", "v_mfma": None}
_FP8_PROMOTION = {"Ada Lovelace": 128, "Hopper": 128}


def allows_tf32(flag: Flag) -> bool:
    """The setting now. `fp32_precision` reflects the older ones, which raise if it was used."""
    backends: Any = torch.backends
    older = backends.cuda.matmul if flag == "matmul" else backends.cudnn
    newer = older if flag == "matmul" else getattr(older, "conv", None)
    precision = getattr(newer, "fp32_precision", None)
    return bool(older.allow_tf32 if precision is None else precision == "tf32")


def tf32_rounding(op: Instruction) -> str | None:
    """How f32 operands are rounded for a tf32 instruction. None leaves it to truncate them."""
    return _TF32_ROUNDING.get(op.family, "tf32-away")


def fp8_promotion(op: Instruction) -> int | None:
    """How often an fp8 product's accumulator is promoted, unless use_fast_accum is set."""
    return _FP8_PROMOTION.get(op.arch)
