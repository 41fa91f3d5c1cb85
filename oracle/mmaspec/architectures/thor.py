"""Thor: taken for Blackwell. Before CUDA 13 its target was called sm_101."""

from mmaspec.architectures import blackwell, evidence
from mmaspec.architectures.definition import Architecture

ARCHITECTURE = Architecture(
    name="Thor",
    vendor="NVIDIA",
    generation=9,
    targets=("sm_110a", "sm_110"),
    products="Jetson Thor, Jetson T4000, Jetson T5000, DRIVE Thor, sm_101, sm_101a",
    forms=blackwell.ARCHITECTURE.forms,
    source=evidence.assumed("it computes as Blackwell, whose opcodes it has"),
)
