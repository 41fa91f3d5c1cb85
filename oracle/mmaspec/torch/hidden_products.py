"""Recognising operators that hold matrix products which can't be emulated."""

import re
from functools import cache

_TRANSPARENT_NAMESPACES = {"aten", "prim", "prims", "profiler", "c10d", "_c10d_functional"}
_ONLY_MOVES_DATA = re.compile(
    r"prepack|unpack|reorder|convert|upsample|linalg_(check_errors|vector_norm|cross)"
)
_REASONS = {
    r"(cslt_sparse|semi_structured)_(mm|addmm|linear)": "2:4 sparse products are not emulated",
    r"conv": "this kind of convolution is not emulated",
    r"rnn|lstm|gru": "fused recurrent layers are not emulated",
    r"scaled_dot_product": (
        "attention is emulated on the CPU, outside torch.func, in a type that has an instruction "
        "(for f32, use autocast, or tf32=True where there is tf32)"
    ),
    r"attention|transformer": "this fused kernel is not emulated",
    r"linalg_|solve|cholesky|geqrf|ormqr": "factorisations and solvers are not emulated",
    r"(mm|mv|dot)(?![a-z])|matmul|einsum|linear|cdist|euclidean|affine_grid": (
        "this operator is not emulated"
    ),
}


@cache
def why_not_emulated(namespace: str, name: str) -> str | None:
    """The reason to report an operator that is not emulated, or None if it has no product."""
    if _ONLY_MOVES_DATA.search(name):
        return None
    for pattern, reason in _REASONS.items():
        if re.search(pattern, name):
            return reason
    if namespace in _TRANSPARENT_NAMESPACES:
        return None
    return "any products inside a custom operator can't be seen"
