"""AMD's instructions, named and called as in mmasim."""

from mmaspec.units.catalog import ArchLike
from mmaspec.units.mmasim_style import MmasimStyle

__all__ = ["MFMA"]


class MFMA(MmasimStyle):
    """v_mfma, such as `MFMA("CDNA3", "f32_16x16x16_f16")`."""

    _prefix = "v_mfma_"

    def __init__(self, arch: ArchLike, suffix: str) -> None:
        super().__init__(arch, suffix)
        self.suffix = suffix
