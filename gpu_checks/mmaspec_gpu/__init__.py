"""The specification's instructions, run on a real GPU; and any unit, simulated on one."""

from typing import TYPE_CHECKING, Any

from mmaspec_gpu.errors import DeviceError

if TYPE_CHECKING:
    from mmaspec_gpu.calls import Kernel, kernel
    from mmaspec_gpu.simulation.product import gemm

__all__ = ["DeviceError", "Kernel", "gemm", "kernel"]


def __getattr__(name: str) -> Any:
    # The layouts, and the process that drives a device, need none of what these import.
    if name == "gemm":
        from mmaspec_gpu.simulation.product import gemm

        return gemm
    if name in __all__:
        from mmaspec_gpu import calls

        return getattr(calls, name)
    raise AttributeError(f"module 'mmaspec_gpu' has no attribute {name!r}")
