"""What the tables of `nv_ptx` and `amd` share: kernels named and called as mmasim's are."""

import re
from functools import cached_property
from typing import Any

from mmaspec import amd, nv_ptx
from mmaspec.architectures.definition import Form
from mmaspec.units.catalog import architecture
from mmaspec.units.mmasim_style import MmasimStyle
from mmaspec_gpu.calls import kernel

_FAMILIES: dict[type[MmasimStyle], tuple[str, bool]] = {
    nv_ptx.MMA: ("mma.sync", False),
    nv_ptx.MMABlockScale: ("mma.sync", True),
    nv_ptx.WGMMA: ("wgmma", False),
    nv_ptx.TCGen05MMA: ("tcgen05.mma", False),
    nv_ptx.TCGen05MMABlockScale: ("tcgen05.mma", True),
    amd.MFMA: ("v_mfma", False),
}
"""Each class's family of instructions, and whether they are scaled."""


class MmasimKernel:
    """An object of `mmaspec.nv_ptx` or `mmaspec.amd` that computes on a GPU.

    It has that object's attributes. It needs no GPU until it is called, and then compiles for the
    one that holds A, or for GPU 0.
    """

    def __init__(self, kind: type[MmasimStyle], arch: str, suffix: str) -> None:
        self._kind, self._arch, self._suffix = kind, arch, suffix
        self._compiled: dict[int, MmasimStyle] = {}

    @cached_property
    def _model(self) -> MmasimStyle:
        return self._kind(self._arch, self._suffix)

    def __repr__(self) -> str:
        return f"<{self._model!r} on a GPU>"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._model, name)

    def __call__(self, A: Any, B: Any, C: Any, scale_A: Any = None, scale_B: Any = None) -> Any:
        """D = A·B + C, from the real instruction."""
        return self._beside(A)(A, B, C, scale_A, scale_B)

    def dpa(self, a: Any, b: Any, c: Any, alpha: Any = None, beta: Any = None) -> Any:
        """Dot products, from the real instruction."""
        return self._beside(a).dpa(a, b, c, alpha, beta)

    def _beside(self, operand: Any) -> MmasimStyle:
        # Torch says "cuda" of AMD's GPUs too.
        index = operand.device.index if getattr(operand, "is_cuda", False) else 0
        if index not in self._compiled:
            self._compiled[index] = kernel(self._model, device=index)
        return self._compiled[index]


def kernels(kind: type[MmasimStyle], arch: str) -> dict[str, MmasimKernel]:
    """A kernel for each of mmasim's suffixes of one class on one architecture."""
    suffixes = (
        _suffix(form).format(m=m, n=n)
        for form in architecture(arch).forms
        if (form.family, bool(form.arithmetic.scale_format)) == _FAMILIES[kind]
        if _in_mmasim(form, arch)
        for m, n in form.shapes
    )
    return {suffix: MmasimKernel(kind, arch, suffix) for suffix in suffixes}


def _in_mmasim(form: Form, arch: str) -> bool:
    """mmasim has the floating-point forms that are one native instruction, with no options."""
    rule = form.arithmetic
    if rule.integer or rule.compiled or form.variant or re.search(r"\.r[zmp]\.", form.spelling):
        return False
    return not ("Blackwell" in arch and rule.a_format.width == 64 and form.shapes != ((8, 8),))


def _suffix(form: Form) -> str:
    if form.family == "v_mfma":
        return form.spelling.removeprefix("v_mfma_")
    name = re.sub(r"^.*?\.(?=m[\d{])|\.row\.col", "", form.spelling)
    return re.sub(r"block_scale\.scale_vec::\dX", f"block{form.arithmetic.scale_block}", name)
