"""NVIDIA's instructions, named and called as in mmasim."""

from mmaspec.units.catalog import ArchLike
from mmaspec.units.mmasim_style import MmasimStyle, ScaledMmasimStyle

__all__ = ["MMA", "WGMMA", "MMABlockScale", "TCGen05MMA", "TCGen05MMABlockScale"]


class _Ptx(MmasimStyle):
    def __init__(self, arch: ArchLike, shape_and_type: str) -> None:
        super().__init__(arch, shape_and_type)
        self.shape_and_type = shape_and_type


class MMA(_Ptx):
    """mma.sync, such as `MMA("Ampere", "m16n8k16.f32.f16.f16.f32")`."""

    _prefix = "mma.sync."


class MMABlockScale(_Ptx, ScaledMmasimStyle):
    """Scaled mma.sync, such as "m16n8k64.kind::mxf4nvf4.block16.f32.e2m1.e2m1.f32.ue4m3"."""

    _prefix = "mma.sync."


class WGMMA(_Ptx):
    """wgmma, such as `WGMMA("Hopper", "m64n8k32.f32.e4m3.e4m3")`."""

    _prefix = "wgmma."


class TCGen05MMA(_Ptx):
    """tcgen05.mma, such as `TCGen05MMA("Blackwell", "m64n8k16.kind::f16.f32.f16.f16")`."""

    _prefix = "tcgen05.mma."


class TCGen05MMABlockScale(_Ptx, ScaledMmasimStyle):
    """Scaled tcgen05.mma, such as "m128n8k32.kind::mxf8f6f4.block32.f32.e4m3.e2m1.ue8m0"."""

    _prefix = "tcgen05.mma."
