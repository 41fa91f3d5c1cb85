"""Blackwell Ultra: taken for Blackwell. Its target has no tcgen05 kind::i8."""

from mmaspec.architectures import blackwell, evidence
from mmaspec.architectures.definition import Architecture

ARCHITECTURE = Architecture(
    name="Blackwell Ultra",
    vendor="NVIDIA",
    generation=8,
    targets=("sm_103a", "sm_103"),
    products="B300, GB300",
    forms=tuple(form for form in blackwell.ARCHITECTURE.forms if form.kind != "i8"),
    source=evidence.assumed("it computes as Blackwell, whose opcodes it has"),
)
