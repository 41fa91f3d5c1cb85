"""DGX Spark: taken for RTX Blackwell."""

from mmaspec.architectures import evidence, rtx_blackwell
from mmaspec.architectures.definition import Architecture

ARCHITECTURE = Architecture(
    name="DGX Spark",
    vendor="NVIDIA",
    generation=10,
    targets=("sm_121a", "sm_121"),
    products="GB10, Spark",
    forms=rtx_blackwell.ARCHITECTURE.forms,
    source=evidence.assumed("it computes as RTX Blackwell, whose opcodes it has"),
)
