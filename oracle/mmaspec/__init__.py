"""The executable specification of GPU matrix multiply-accumulate arithmetic."""

import importlib
from typing import TYPE_CHECKING, Any

from mmaspec.errors import InputError, InputTypeError, MmaspecError
from mmaspec.units.catalog import architecture_names, instruction, instructions
from mmaspec.units.custom import custom_unit, load_unit
from mmaspec.units.defaults import default_instruction
from mmaspec.units.instruction import Instruction

__version__ = "0.2.0"

__all__ = ["InputError", "InputTypeError", "Instruction", "MmaspecError", "architecture_names"]
__all__ += ["custom_unit", "default_instruction", "instruction", "instructions", "load_unit"]

# The other names load on first use, which keeps `import mmaspec` quick.
_LAZY = {
    "workloads.advice": ["advise"],
    "identifying.characterisation": ["characterise"],
    "workloads.error_analysis": ["accuracy"],
    "explaining.explanation": ["explain"],
    "exporting": ["export"],
    "identifying.identification": ["identify"],
    "identifying.orders.finding": ["find_order"],
    "values.arrays": ["round_to"],
    "conformance": ["conformance_suite"],
    "files.units": ["save_unit"],
    "files.vectors": ["Vector", "read_vectors", "write_vectors"],
    "matmul": ["gemm"],
    "matmul.order": ["Order"],
    "matmul.quantisation": ["dequantise", "nvfp4_tensor_scale", "quantise"],
}
__all__ += ["Vector", "accuracy", "advise", "characterise", "conformance_suite", "dequantise"]
__all__ += ["explain", "export", "gemm", "identify", "nvfp4_tensor_scale", "quantise"]
__all__ += ["read_vectors"]
__all__ += ["Order", "find_order", "round_to", "save_unit", "write_vectors"]

if TYPE_CHECKING:
    from mmaspec.conformance import conformance_suite
    from mmaspec.explaining.explanation import explain
    from mmaspec.exporting import export
    from mmaspec.files.units import save_unit
    from mmaspec.files.vectors import Vector, read_vectors, write_vectors
    from mmaspec.identifying.characterisation import characterise
    from mmaspec.identifying.identification import identify
    from mmaspec.identifying.orders.finding import find_order
    from mmaspec.matmul import gemm
    from mmaspec.matmul.order import Order
    from mmaspec.matmul.quantisation import dequantise, nvfp4_tensor_scale, quantise
    from mmaspec.values.arrays import round_to
    from mmaspec.workloads.advice import advise
    from mmaspec.workloads.error_analysis import accuracy


def __getattr__(name: str) -> Any:
    if name in ("amd", "nv_ptx", "testing", "torch"):
        return importlib.import_module(f"mmaspec.{name}")
    for module, names in _LAZY.items():
        if name in names:
            return getattr(importlib.import_module(f"mmaspec.{module}"), name)
    raise AttributeError(f"module 'mmaspec' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
