"""RDNA3.5, in Ryzen AI processors: taken for RDNA3."""

from mmaspec.architectures import evidence, rdna3
from mmaspec.architectures.definition import Architecture

ARCHITECTURE = Architecture(
    name="RDNA3.5",
    vendor="AMD",
    generation=6,
    targets=("gfx1151", "gfx1150", "gfx1152", "gfx1153"),
    products="Strix Halo, Strix Point, Radeon 840M, Radeon 860M, Radeon 880M, Radeon 890M, "
    "Radeon 8040S, Radeon 8050S, Radeon 8060S",
    forms=rdna3.ARCHITECTURE.forms,
    source=evidence.assumed("it computes as RDNA3, whose instructions it has"),
)
